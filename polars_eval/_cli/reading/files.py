"""Finds the files, reads each by its format, and stacks them."""

import glob
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from polars_eval._cli.reading.delimited import scan_delimited
from polars_eval._cli.reading.folders import folder_columns
from polars_eval._cli.reading.ndjson import scan_ndjson
from polars_eval._cli.reading.request import ReadRequest
from polars_eval._cli.reading.settings import allowing_unusual_types
from polars_eval._cli.reading.source import Source
from polars_eval._cli.reading.status import status_line
from polars_eval._cli.reading.zones import in_known_zones
from polars_eval._inputs.columns import exactly, is_text
from polars_eval._inputs.errors import InputError, listing

STDIN = "-"

_READ_ERRORS = (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException)
_FORMATS = "Save it as CSV, TSV, NDJSON, Parquet or Arrow IPC."
_CONTROL_CHARACTER = re.compile("[\x00-\x08]")
_JSON_RECORD = re.compile(r'^\{"\w[^\t\n]*\}\r?$', re.MULTILINE)


@contextmanager
def read_files(
    patterns: Sequence[str], request: ReadRequest, scratch: Path, note: Callable[[str], None]
) -> Iterator[pl.LazyFrame]:
    """Yields the wanted columns of all the files as one frame, under the names asked for.

    Collect inside the block, so that a damaged file is named. The result may scan copies kept in
    `scratch`. What had to be assumed goes to `note`.
    """
    frames, heeded = {}, set[str]()
    with allowing_unusual_types():
        with status_line() as status:
            for name in _expand(patterns):
                status.name = name
                source = Source(Path(name).absolute(), scratch, _about(name, note), status)
                frames[name] = _read_file(name, source, request)
                heeded |= source.heeded
        if request.encoding and "encoding" not in heeded:
            note("--encoding has no effect, since no file is CSV, TSV or NDJSON.")
        if request.decimal and "decimal" not in heeded:
            note("--decimal has no effect, since no file holds its numbers as text.")
        with _naming_damaged(frames):
            if request.may_be_blank:
                frames = {name: _untyped_blanks(each, request) for name, each in frames.items()}
            stacked = _stack(frames, request)
            if stacked.head(1).collect().is_empty():
                raise InputError(f"There are no data rows in {listing(frames)}.")
            schema = stacked.collect_schema()
            blank = [column for column in request.values if schema[column] == pl.Null]
            if blank and not request.may_be_blank:
                raise InputError(f"Column {blank[0]!r} has no values in {listing(frames)}.")
            for column in blank:
                note(f"column {column!r} has no values in {listing(frames)}.")
            numbers = [column for column in blank if column in (request.weight, *request.numbers)]
            yield stacked.with_columns(exactly(column).cast(pl.Float64) for column in numbers)


@contextmanager
def _naming_damaged(frames: dict[str, pl.LazyFrame]) -> Iterator[None]:
    """Turns a read error within the block into an `InputError` that names the damaged file."""
    try:
        yield
    except _READ_ERRORS:
        for name, frame in frames.items():  # Polars does not say which file failed
            try:
                frame.sink_batches(lambda _: None)
            except _READ_ERRORS as error:
                raise InputError(
                    f"{name} is damaged; write it again, or leave it out.\n{error}"
                ) from error
        raise


def _expand(patterns: Sequence[str]) -> list[str]:
    """Lists the files that match the patterns, each once, so that no rows count twice."""
    names: dict[Path, str] = {}
    for pattern in patterns:
        if pattern == STDIN or Path(pattern).exists():
            matches = [pattern]
        else:
            matches = sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207 (may be absolute)
        files = [name for name in matches if not Path(name).is_dir()]
        if not matches:
            raise InputError(f"No file matches {pattern!r}.")
        if not files:
            example = str(Path(pattern) / "**" / "*.parquet")
            raise InputError(f"{pattern!r} is a folder. Name its files, as in {example!r}.")
        for name in files:
            names.setdefault(Path(name).resolve(), name)
    return list(names.values())


def _about(name: str, note: Callable[[str], None]) -> Callable[[str], None]:
    """Wraps `note` so that each note starts with the file's name."""
    return lambda text: note(f"{name}: {text}")


def _read_file(name: str, source: Source, request: ReadRequest) -> pl.LazyFrame:
    """Scans one file, and puts its name in any error."""
    try:
        given = {} if name == STDIN else folder_columns(source.path, request, source.note)
        source.unpack(is_stdin=name == STDIN)
        frame = _scan(source, replace(request, optional=list(given)))
        own = frame.collect_schema()
        return frame.with_columns(value.alias(n) for n, value in given.items() if n not in own)
    except RecursionError as error:
        raise InputError(
            f"{name}: a value is nested more than 900 levels deep. Leave that field out."
        ) from error
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except UnicodeError as error:
        raise InputError(f"{name}: {error}. Name its encoding with --encoding.") from error
    except (EOFError, zlib.error, *_READ_ERRORS) as error:
        raise InputError(f"{name} cannot be read: {error}") from error


def _scan(source: Source, request: ReadRequest) -> pl.LazyFrame:
    """Scans a file in the format that its content shows.

    The extension is not used: pipes have none, and it can be wrong.
    """
    head = source.head()
    if head.startswith(b"PAR1"):
        frame = pl.scan_parquet(source.path, glob=False)
    elif head.startswith(b"ARROW1"):
        frame = pl.scan_ipc(source.path, glob=False)
    elif head.startswith(b"\xff\xff\xff\xff"):
        frame = pl.read_ipc_stream(source.path).lazy()
    else:
        return _scan_text(source, request)
    schema = frame.collect_schema()
    positions = request.positions_in(schema.names(), schema.dtypes())
    wanted = frame.select(pl.nth(i).alias(name) for name, i in positions.items())
    wanted = in_known_zones(wanted, source.note)
    return wanted.cast({pl.Binary: pl.String})  # older writers do not mark text as text


def _scan_text(source: Source, request: ReadRequest) -> pl.LazyFrame:
    """Scans a text file as NDJSON or as delimited text, according to how it starts."""
    encoding = request.encoding or source.encoding()
    source.heeded.add("encoding")
    start = source.head().decode(encoding, errors="ignore").lstrip("\ufeff \t\r\n")
    if not start:
        raise InputError("the file is empty.")
    if _CONTROL_CHARACTER.search(start):
        raise InputError(
            f"this is not text: it holds NUL or other control bytes. {_FORMATS} "
            "For UTF-16 without a byte-order mark, add --encoding utf-16-le."
        )
    if re.match(r"\[\s*\{", start):
        raise InputError("this is one JSON array. Write one object per line (NDJSON).")
    source.check_line_lengths()
    is_json = start.startswith("{") or _JSON_RECORD.search(start)  # perhaps below a log line
    scan = scan_ndjson if is_json else scan_delimited
    return scan(source, encoding, request)


def _untyped_blanks(frame: pl.LazyFrame, request: ReadRequest) -> pl.LazyFrame:
    """Gives the type Null to columns without a value, since their writer had to guess a type."""
    return frame.with_columns(
        pl.lit(None).alias(name)
        for name in request.values
        if frame.select(exactly(name)).drop_nulls().head(1).collect().is_empty()
    )


def _stack(frames: dict[str, pl.LazyFrame], request: ReadRequest) -> pl.LazyFrame:
    """Concatenates the files' frames.

    Numbers widen to a common type, and segments that differ in kind become text.
    """
    schemas = {name: frame.collect_schema() for name, frame in frames.items()}
    as_text = {name for each in schemas.values() for name in each} - {*request.columns}
    for name in [*as_text] if request.dates else ():
        [dtype, *others] = {each[name] for each in schemas.values() if name in each}
        as_text -= {name} if dtype.is_temporal() and not others else set()
    for column in request.columns:
        types = {name: schema[column] for name, schema in schemas.items()}
        kinds = {_kind(dtype): name for name, dtype in types.items() if dtype != pl.Null}
        if column in request.values and len(kinds) > 1 and set(kinds) != {"numbers", "Boolean"}:
            found = " but ".join(f"{kind} in {name}" for kind, name in kinds.items())
            raise InputError(f"Column {column!r} holds {found}. Write it the same way in each.")
        is_mixed = len(set(types.values())) > 1
        if (
            column in request.text
            or (is_mixed and "text" in kinds)
            or (column in request.segments and len(kinds) > 1)
        ):
            as_text.add(column)
    parts = [
        frame.with_columns(exactly(c).cast(pl.String) for c in as_text if c in schemas[name])
        for name, frame in frames.items()
    ]
    return pl.concat(parts, how="diagonal_relaxed")


def _kind(dtype: pl.DataType) -> str:
    """Names a type broadly, so that all numbers are one kind, and all text another."""
    if dtype.is_numeric():
        return "numbers"
    return "text" if is_text(dtype) else str(dtype)
