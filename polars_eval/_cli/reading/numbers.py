"""Numbers written with a decimal point or a decimal comma."""

from collections.abc import Sequence

import polars as pl

from polars_eval._cli.reading.cells import Cells, trimmed
from polars_eval._inputs.errors import InputError

_FRACTION = r"^[+-]?\d*[.,]\d+([eE][+-]?\d+)?$"
_MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def decimal_mark(cells: Cells, columns: Sequence[str], separator: str | None) -> str:
    """Finds the decimal mark from the first unambiguous number, such as 0,25 but not 1,250.

    If there is none, the separator decides, and a number with the other mark is an error.
    """
    if not columns:
        return "."
    decisive = pl.coalesce(_if_decisive(trimmed(column)) for column in columns)
    found = cells.frame.select(decisive).drop_nulls().head(1).collect()
    if not found.is_empty():
        return "," if "," in found.item() else "."

    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    usual, other = (",", ".") if separator == ";" else (".", ",")
    for column in columns:
        cell = trimmed(column)
        unusual = cell.str.contains(_MAYBE_THOUSANDS) & cell.str.contains(other, literal=True)
        if doubtful := cells.first(column, unusual):
            raise InputError(
                f"column {column!r} has {doubtful}, where {other!r} could mark decimals or "
                f"thousands. Add --decimal {other!r}, or remove the thousands separators."
            )
    return usual


def as_number(cell: pl.Expr, decimal: str) -> pl.Expr:
    """Parses cells as Float64, with null for all but finite numbers with this decimal mark."""
    if decimal == ",":  # swapped, so that a point, which may mark thousands, does not parse
        cell = cell.str.replace_many([",", "."], [".", ","])
    number = cell.cast(pl.Float64, strict=False)
    return pl.when(number.is_finite()).then(number)


def _if_decisive(cell: pl.Expr) -> pl.Expr:
    """Keeps the cells whose point or comma can only be a decimal mark, and makes the rest null."""
    return pl.when(cell.str.contains(_FRACTION) & ~cell.str.contains(_MAYBE_THOUSANDS)).then(cell)
