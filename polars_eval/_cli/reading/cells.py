"""A file's cells before they have types, and how to point at one in a message."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from polars_eval._inputs.columns import exactly

LINE = "__line__"


@dataclass(frozen=True)
class Cells:
    """The wanted columns, with each row's place in the file in the column `LINE`.

    `unit` is the word for that place in a message: "line" or "record".
    """

    frame: pl.LazyFrame
    note: Callable[[str], None]
    unit: str = "line"

    def first(self, column: str, where: pl.Expr) -> str | None:
        """Describes the first cell that meets a condition, as in "'abc' on line 7", if any does."""
        found = self.frame.filter(where).select(LINE, exactly(column)).head(1).collect()
        if found.is_empty():
            return None
        line, text = found.row(0)
        return f"{shortened(text, 40)!r} on {self.unit} {line}"


def shortened(text: str, longest: int = 200) -> str:
    return text if len(text) <= longest else text[:longest] + "…"


def trimmed(column: str) -> pl.Expr:
    """Selects a column without the spaces around its cells, and with null for an empty cell."""
    return null_if(exactly(column).str.strip_chars(), [""])


def null_if(cell: pl.Expr, words: list[str]) -> pl.Expr:
    return pl.when(~cell.is_in(words)).then(cell)
