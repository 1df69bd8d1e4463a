"""Finds the header of a delimited file, and with it the separator."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from polars_eval._cli.reading.request import ReadRequest
from polars_eval._inputs.errors import InputError

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 100
_LONGEST_HEADER = 500_000  # characters


@dataclass(frozen=True)
class Header:
    """A header's column names, its separator, and the line that it starts on, counted from 1."""

    names: list[str]
    separator: str
    line: int


def find_header(lines: Iterable[str], request: ReadRequest) -> Header:
    """Finds the first row that names the most of the wanted columns, under any separator.

    The names are known, so there is no need to guess from the shape of the rows. If none of them
    is there, the widest row stands in, to list the file's columns in the error.
    """
    top, too_long = [], None
    for number, line in enumerate(islice(lines, _LINES_SEARCHED), start=1):
        if len(line) > _LONGEST_HEADER:
            too_long = number
            break
        top.append(line)
    best = max(_rows(top), key=lambda row: (request.count_in(row.names), -row.line), default=None)
    if best and request.count_in(best.names):
        return best
    if too_long:
        raise InputError(
            f"line {too_long} is longer than a header can be, {_LONGEST_HEADER:,} characters. "
            "Save fewer columns, or save the table as Parquet."
        )
    if any(request.count_in(row.names) == len(request.columns) for row in _rows(top, " ")):
        raise InputError(
            "the cells are separated by spaces. Use commas or tabs", "in R, write.csv does"
        )
    return max(_rows(top), key=lambda row: (len(row.names), -row.line))


def _rows(lines: list[str], separators: str = _SEPARATORS) -> Iterator[Header]:
    """Yields each row, as each separator splits it, as a candidate for the header."""
    for separator in separators:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        line = 1
        for names in reader:
            yield Header(names, separator, line)
            line = reader.line_num + 1
