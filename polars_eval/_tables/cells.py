"""Formats a result's values as text, with each pair of bounds beside its estimate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polars_eval._formatting import table_number

NOTE = "note"

_MISSING = "–"
_CONTROL_CODES = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_ESTIMATES = {"value", "diff", "tpr", "precision", "observed"}
_SIGNS_OF_A_DIFFERENCE = {"reference", "reference_value", "rest_value", "p_value", "p_adjusted"}
_SIZES = {"n", "n_units", "n_train", "support"}


@dataclass(frozen=True)
class TextColumn:
    """A column whose values have been formatted. Numeric columns are aligned to the right."""

    name: str
    cells: Sequence[str]
    numeric: bool = False


def text_columns(result: pl.DataFrame, digits: int) -> list[TextColumn]:
    """The result's columns as text, with an estimate and its bounds merged into one column."""
    # Thresholds are not rounded, since people copy them and a rounded one decides differently.
    # Nor are group keys, which stand before `model`, since two groups must not look like one.
    exact = {"threshold"}
    if "model" in result.columns[:-1]:
        exact.update(result.columns[: result.columns.index("model")])
    columns = [_as_text(column, None if column.name in exact else digits) for column in result]
    if (at := _bounded_position(result)) is not None:
        columns[at : at + 3] = [_with_bounds(*columns[at : at + 3])]
    return columns


def count_keys(result: pl.DataFrame) -> int:
    """The number of leading columns that identify a row, such as its group, model and metric."""
    figures = (at for at, c in enumerate(result) if c.dtype.is_float() or c.name in _SIZES)
    after_model = result.columns.index("model") + 1 if "model" in result.columns else 1
    return max(next(figures, 1), after_model)


def _bounded_position(result: pl.DataFrame) -> int | None:
    """The position of the estimate that `lower` and `upper` bound, or None if there is none.

    Every verb puts the bounds right after their estimate, but a user may have moved them. So
    `value` does not count in a result that compares, where the bounds are those of a difference.
    """
    names = result.columns
    for at, name in enumerate(names):
        if name in _ESTIMATES and names[at + 1 : at + 3] == ["lower", "upper"]:
            of_another = name == "value" and not _SIGNS_OF_A_DIFFERENCE.isdisjoint(names)
            are_numbers = all(dtype.is_numeric() for dtype in result.dtypes[at : at + 3])
            return at if are_numbers and not of_another else None
    return None


def _with_bounds(estimate: TextColumn, lower: TextColumn, upper: TextColumn) -> TextColumn:
    cells = [
        _MISSING if value == low == high == _MISSING else f"{value} [{low}, {high}]"
        for value, low, high in zip(estimate.cells, lower.cells, upper.cells, strict=True)
    ]
    return TextColumn(f"{estimate.name} [lower, upper]", cells, numeric=True)


def _as_text(column: pl.Series, digits: int | None) -> TextColumn:
    """Format a column, with floats rounded to `digits` decimals, or in full if that is None."""

    def text(value: object) -> str:
        if isinstance(value, float) and digits is not None:
            return table_number(value, digits)
        return printable(str(value))

    missing = "" if column.name == NOTE else _MISSING
    cells = [missing if value is None else text(value) for value in column.to_list()]
    return TextColumn(printable(column.name), cells, column.dtype.is_numeric())


def printable(text: str) -> str:
    """Escape line breaks and control codes, which would break a row or drive a terminal."""
    return _CONTROL_CODES.sub(lambda code: repr(code[0])[1:-1], text)
