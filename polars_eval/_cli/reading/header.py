"""Find the header of a delimited file, and with it the separator."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from polars_eval._cli.reading.request import Request

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 100


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    line: int


def find_header(lines: Iterable[str], request: Request) -> Header:
    """The first row that names most of the wanted columns, under any separator.

    The names are known, so there is no need to guess from the shape of the rows. If none of them
    is there, the widest row stands in, to list the file's columns in the error.
    """
    top = list(islice(lines, _LINES_SEARCHED))
    candidates = [row for separator in _SEPARATORS for row in _rows(top, separator)]
    best = max(candidates, key=lambda row: (request.count_in(row.names), -row.line))
    if request.count_in(best.names):
        return best
    return max(candidates, key=lambda row: (len(row.names), -row.line))


def _rows(lines: list[str], separator: str) -> Iterator[Header]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for names in reader:
        yield Header(names, separator, line)
        line = reader.line_num + 1
