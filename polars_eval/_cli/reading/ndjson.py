"""Read newline-delimited JSON."""

import glob
import json
from pathlib import Path

import polars as pl

from polars_eval._cli.reading.cells import LINE, Cells
from polars_eval._cli.reading.request import Request
from polars_eval._cli.reading.source import Source
from polars_eval._cli.reading.values import with_types
from polars_eval._inputs.errors import InputError


def scan_ndjson(source: Source, encoding: str, request: Request) -> pl.LazyFrame:
    try:
        path, schema = source.path, _schema(source.path)
    except pl.exceptions.ComputeError:
        path = _strict_copy(source, encoding)
        schema = _schema(path)
    positions = request.positions_in(schema.names())
    wanted = [schema.names()[i] for i in positions.values()]
    if not _parses(_scan(path, schema), wanted):
        # Polars infers a number for `true` beside 0, and then cannot parse it. As text it can.
        mixed = [name for name in wanted if not _parses(_scan(path, schema), [name])]
        schema = pl.Schema({**schema, **dict.fromkeys(mixed, pl.String())})
    frame = _scan(path, schema).select(pl.nth(i).alias(name) for name, i in positions.items())
    # One "NA" among the numbers makes Polars read them all as text.
    cells = Cells(frame.with_row_index(LINE, offset=1), source.note, unit="record")
    return with_types(cells, request, separator=None)


def _schema(path: Path) -> pl.Schema:
    """Types come from every record: one inferred as Int64 would truncate a later 0.5."""
    return _scan(path, None).collect_schema()


def _scan(path: Path, schema: pl.Schema | None) -> pl.LazyFrame:
    pattern = glob.escape(str(path))  # this scan, unlike the others, has no glob=False
    return pl.scan_ndjson(pattern, schema=schema, infer_schema_length=None)


def _parses(frame: pl.LazyFrame, names: list[str]) -> bool:
    try:
        frame.select(pl.selectors.by_name(names).null_count()).collect(engine="streaming")
    except pl.exceptions.ComputeError:
        return False
    return True


def _strict_copy(source: Source, encoding: str) -> Path:
    """The records in UTF-8, with null for the bare NaN that Python writes and Polars refuses."""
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
