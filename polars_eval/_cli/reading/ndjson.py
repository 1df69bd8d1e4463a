"""Reads newline-delimited JSON."""

import glob
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import polars as pl

from polars_eval._cli.reading.cells import LINE, Cells
from polars_eval._cli.reading.request import ReadRequest
from polars_eval._cli.reading.source import Source
from polars_eval._cli.reading.values import with_types
from polars_eval._inputs.errors import InputError

_BLOCK = 1 << 15  # bytes
_MAY_BE_OMITTED = "If no record has a value for it, write the key with null."


def scan_ndjson(source: Source, encoding: str, request: ReadRequest) -> pl.LazyFrame:
    """Scans the wanted fields of a file, and gives them their types."""
    try:
        types = _field_types(source, request)
    except pl.exceptions.ComputeError as error:
        if "DepthLimitExceeded" in str(error):
            raise RecursionError from error  # as Python's own parser would
        source = replace(source, path=_strict_copy(source, encoding))
        types = _field_types(source, request)
    path, fields = source.path, list(types)
    common = {field: _common_type(seen) if seen else pl.Null() for field, seen in types.items()}
    if request.may_be_blank:
        request = replace(request, hints=dict.fromkeys(request.values, _MAY_BE_OMITTED))
    positions = request.positions_in(fields, list(common.values()))
    found = {name: fields[i] for name, i in positions.items()}
    schema = pl.Schema({field: common[field] for field in found.values()})
    wanted = schema.names()
    if not _parses(_scan(path, schema), wanted):
        # Polars infers a number for `true` beside 0, and then cannot parse it. As text it can.
        mixed = [name for name in wanted if not _parses(_scan(path, schema), [name])]
        schema = pl.Schema({**schema, **dict.fromkeys(mixed, pl.String())})
    frame = _scan(path, schema).select(
        pl.nth(wanted.index(field)).alias(name) for name, field in found.items()
    )
    if any(schema[found[name]] == pl.String for name in request.values if name in found):
        source.heeded.add("decimal")
    # One "NA" among the numbers makes Polars read them all as text.
    cells = Cells(frame.with_row_index(LINE, offset=1), source.note, unit="record")
    return with_types(cells, request, separator=None)


def _field_types(source: Source, request: ReadRequest) -> dict[str, list[pl.DataType]]:
    """Maps every field to the types that it takes, or to an empty list if it is not wanted.

    Types come from every record: one inferred as Int64 would truncate a later 0.5. They are
    inferred block by block, because Polars takes time in the square of the number of keys.
    """
    types: dict[str, list[pl.DataType]] = {}
    is_wanted = cache(request.may_want)
    with source.open_bytes() as file:
        while block := file.read(_BLOCK) + file.readline():
            if block.strip():
                schema = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
                for field, dtype in schema.items():
                    seen = types.setdefault(field, [])
                    if is_wanted(field) and dtype not in seen:
                        seen.append(dtype)
    return types


def _common_type(types: list[pl.DataType]) -> pl.DataType:
    """Returns the supertype of these types, or String if they have none."""
    empties = [pl.LazyFrame(schema={"field": dtype}) for dtype in types]
    try:
        return pl.concat(empties, how="vertical_relaxed").collect_schema()["field"]
    except pl.exceptions.PolarsError:
        return pl.String()


def _scan(path: Path, schema: pl.Schema) -> pl.LazyFrame:
    pattern = glob.escape(str(path))  # this scan, unlike the others, has no glob=False
    return pl.scan_ndjson(pattern, schema=schema)


def _parses(frame: pl.LazyFrame, names: list[str]) -> bool:
    """Whether Polars can read these fields in every record."""
    try:
        frame.select(pl.selectors.by_name(names).null_count()).collect(engine="streaming")
    except pl.exceptions.ComputeError:
        return False
    return True


def _strict_copy(source: Source, encoding: str) -> Path:
    """Copies the records to a scratch file that Polars can read, and returns its path.

    The copy is in UTF-8, and has null for the bare NaN that Python writes and Polars refuses.
    """
    decoder = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else word)
    path = source.scratch_file()
    with source.open_text(encoding) as lines, path.open("w", encoding="utf-8") as copy:
        for number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            try:
                record = decoder.decode(line)
            except json.JSONDecodeError:
                record = None
            if not isinstance(record, dict):
                raise InputError(
                    f"line {number} is not a whole JSON object. Write one object per line."
                )
            print(json.dumps(record), file=copy)
    return path
