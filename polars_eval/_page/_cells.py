"""Formats a frame's values as the text of a page's table cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import polars as pl

from polars_eval._formatting import table_number

MISSING = "–"
MAX_CELL_LENGTH = 400


@dataclass(frozen=True)
class TableColumn:
    """One column of a table. Numeric columns are aligned to the right.

    Each of the `details` goes in small print under the cell at the same position. There may be
    fewer details than cells.
    """

    name: str
    cells: list[str]
    numeric: bool
    details: Sequence[str] = ()

    @cached_property
    def long(self) -> bool:
        """Whether any cell is long enough that the column needs room to wrap its text."""
        return any(len(cell) > 20 for cell in self.cells)


def format_column(column: pl.Series) -> TableColumn:
    """The column as text, with a dash for null."""
    to_text = _formatter(column)
    cells = [MISSING if value is None else to_text(value) for value in column.to_list()]
    return TableColumn(column.name, cells, column.dtype.is_numeric())


def _formatter(column: pl.Series) -> Callable[[Any], str]:
    """The function that turns this column's non-null values into text."""
    if column.dtype.is_float():
        # People copy thresholds into production, where a rounded one decides differently.
        return (
            repr
            if column.name == "threshold"
            else partial(table_number, decimals=4, group_thousands=True)
        )
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= 10_000).any():
        return "{:,}".format  # only in columns of large numbers, so that a year stays 2024
    return _shortened


def _shortened(value: object) -> str:
    text = str(value)
    return text if len(text) <= MAX_CELL_LENGTH else text[:MAX_CELL_LENGTH] + "…"
