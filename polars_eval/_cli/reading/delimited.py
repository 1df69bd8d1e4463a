"""Splits CSV and TSV into cells.

Polars is fast but trusting: it pads short rows, and when only some columns are selected it cuts
long rows and loses the rows between two stray quotes. So it scans a file in place only when every
line is blank or plainly one row. Any other file is first copied through Python's `csv`.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import polars as pl

from polars_eval._cli.reading.cells import LINE, Cells
from polars_eval._cli.reading.header import Header, find_header
from polars_eval._cli.reading.request import ReadRequest
from polars_eval._cli.reading.source import LONGEST_LINE, Source
from polars_eval._cli.reading.values import with_types
from polars_eval._inputs.errors import InputError

_Row = tuple[int, list[str]]  # the line it starts on, and its cells

_TOTAL = re.compile(r"(?i)^\W*(grand total|totals?|sum)[\s:]*([\",;\t|]|$)")
_WIDEST_IN_PLACE = 10_000  # columns; the pattern for a wider row takes gigabytes to compile


def scan_delimited(source: Source, encoding: str, request: ReadRequest) -> pl.LazyFrame:
    """Scans the wanted columns of a CSV or TSV file, and gives them their types."""
    csv.field_size_limit(LONGEST_LINE)  # a quote left open would take in the rest of the file
    with source.open_text(encoding) as lines:
        header = find_header(lines, request)
    positions = request.positions_in(header.names)
    if header.line > 1:
        source.note(f"the header is on line {header.line}; the lines above it were skipped.")
    may_be_plain = encoding == "utf-8" and len(header.names) <= _WIDEST_IN_PLACE
    blank_lines = _blank_lines_if_plain(source, header) if may_be_plain else None
    if blank_lines is None:
        frame = _scan_copy(source, encoding, header, positions)
    else:
        frame = _scan_in_place(source, header, positions).remove(pl.col(LINE).is_in(blank_lines))
    source.heeded.add("decimal")
    return with_types(Cells(frame, source.note), request, header.separator)


def _blank_lines_if_plain(source: Source, header: Header) -> list[int] | None:
    """Returns the numbers of the blank lines if Polars can scan the file in place, or else None.

    It can if each line below the header is blank or one full row, and none is a row of totals or
    the header again.
    """
    separator = rf"\x{ord(header.separator):02x}"
    cell = rf'(?:[^"\r{separator}]*|"(?:[^"\r]|"")*")'
    names = rf'"?{separator} *"?'.join(map(pl.escape_regex, header.names))
    matches = pl.col("text").str.contains
    is_header = matches(rf'^\ufeff?"?{names}"?$')
    is_row = matches(rf"^(?:{cell}(?:{separator}{cell}){{{len(header.names) - 1}}}| *)$")
    is_data = is_row & ~(is_header | matches(_TOTAL.pattern) | matches(r"^\ufeff"))
    is_blank = matches(rf'^(?:" *")?(?:\s|{separator}(?:" *")?)*$')
    odd_lines = (
        pl.scan_lines(source.path, name="text", glob=False)
        .with_row_index(LINE, offset=1)
        .filter(pl.col(LINE) >= header.line)
        .with_columns(plain=pl.when(pl.col(LINE) == header.line).then(is_header).otherwise(is_data))
        .filter(is_blank | ~pl.col("plain"))
        .drop("text")
    )
    try:
        found = odd_lines.collect()
    except pl.exceptions.ComputeError:  # so many columns that the pattern is too large
        return None
    return found[LINE].to_list() if found["plain"].all() else None


def _scan_in_place(source: Source, header: Header, positions: dict[str, int]) -> pl.LazyFrame:
    """Scans the wanted columns of the file itself as text, with each row's line number."""
    frame = pl.scan_csv(
        source.path,
        separator=header.separator,
        has_header=False,
        skip_lines=header.line,
        schema={str(i): pl.String for i in range(len(header.names))},
        missing_columns="insert",  # the first line may be blank
        glob=False,
    )
    wanted = frame.select(pl.nth(i).alias(name) for name, i in positions.items())
    return wanted.with_row_index(LINE, offset=header.line + 1)


def _scan_copy(
    source: Source, encoding: str, header: Header, positions: dict[str, int]
) -> pl.LazyFrame:
    """Copies the wanted columns through Python's `csv`, checks each row, and scans the copy."""
    path = source.scratch_file()
    with source.open_text(encoding) as lines, path.open("w", encoding="utf-8", newline="") as copy:
        rows = _without_total(_of_one_width(_data_rows(lines, header), header))
        csv.writer(copy).writerows(
            [line, *(cells[i] for i in positions.values())] for line, cells in rows
        )
    schema = pl.Schema({LINE: pl.Int64(), **dict.fromkeys(positions, pl.String())})
    return pl.scan_csv(path, has_header=False, schema=schema, glob=False)


def _data_rows(lines: Iterable[str], header: Header) -> Iterator[_Row]:
    """Yields the rows below the header, except blank ones and repeats of it, as `cat` leaves."""
    table = (line.removeprefix("\ufeff") for line in islice(lines, header.line - 1, None))
    reader = csv.reader(table, delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line
    try:
        for cells in reader:
            if "".join(cells).strip() and cells != header.names:
                yield line, cells
            line = header.line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"line {line} has a quote that does not enclose a whole cell ({error}). "
            "Put the cell in quotes, and double the quotes inside it."
        ) from error


def _of_one_width(rows: Iterable[_Row], header: Header) -> Iterator[_Row]:
    """Yields the rows, and refuses one of another width, since its cells would be shifted.

    All rows may alike end in extra separators.
    """
    named = max(i + 1 for i, name in enumerate(header.names) if name.strip())
    width = None
    for line, cells in rows:
        width = width or len(cells)
        if len(cells) != width or width < named or "".join(cells[len(header.names) :]).strip():
            found, expected = len(cells), len(header.names)
            against = f"the header has {expected}" if found != expected else f"others have {width}"
            fix = f"Complete or delete the line, and quote cells that hold {header.separator!r}."
            if found == width == expected + 1:  # from the first row on
                fix = (
                    "If rows begin with their names, as R's write.table leaves them, save with "
                    f"row.names = FALSE; or else quote cells that hold {header.separator!r}."
                )
            raise InputError(
                f"line {line} has {found} {'cell' if found == 1 else 'cells'}, but {against}. {fix}"
            )
        yield line, cells


def _without_total(rows: Iterable[_Row]) -> Iterator[_Row]:
    """Yields the rows, and raises an error if the last alone looks like a row of totals.

    A spreadsheet's closing row of sums would pass for one very large prediction.
    """
    first_total = line = None
    for line, cells in rows:
        if first_total is None and _TOTAL.match(cells[0] or ",".join(cells)):
            first_total = line
        yield line, cells
    if first_total is not None and first_total == line:
        raise InputError(
            f"line {line}, the last, looks like a row of totals. "
            "Delete it or, if it is data, move it up."
        )
