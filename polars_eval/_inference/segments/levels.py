"""Cuts a column into levels that a reader can name, such as `31 < age <= 45`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Ints
from polars_eval._inputs.columns import Column
from polars_eval._messages import arg
from polars_eval._periods import period_name, pooling_lengths

_BINS = 5
_MOST_NUMBERS = 10  # a numeric column with no more distinct values is not binned
_MOST_PERIODS = 24


@dataclass(frozen=True)
class ColumnLevels:
    """The level of each row, numbered from 0, and a function that names a level."""

    of_row: Ints
    name: Callable[[int], str]

    @classmethod
    def of(cls, column: str, values: pl.Series, copies: Ints, min_rows: int) -> Self:
        """Cuts a column by its type: numbers at quintiles, dates into periods, the rest by value.

        In placing the cuts, each row counts as often as its `copies`, which may be 0.
        """
        if values.dtype.is_decimal():
            values = values.cast(pl.Float64)
        has_say = values.is_not_null() & pl.Series(copies > 0)
        if values.dtype.is_float():
            values, has_say = values + 0.0, has_say & values.is_finite()  # -0.0 becomes 0.0
        seen = pl.DataFrame({"value": values, "copies": copies}).filter(has_say)
        if values.dtype == pl.Duration or (
            values.dtype.is_numeric() and seen["value"].n_unique() > _MOST_NUMBERS
        ):
            return cls._binned(column, values, _edges(seen))
        if values.dtype == pl.Time:
            return cls._distinct(column, values.dt.hour(), "hour {}".format)
        if values.dtype.is_temporal():
            length = _period_length(seen, min_rows)
            starts = values.dt.truncate(length)
            return cls._distinct(column, starts, partial(period_name, length=length))
        return cls._distinct(column, values, partial(_text, dtype=values.dtype))

    @classmethod
    def _distinct(cls, column: str, values: pl.Series, text: Callable[[Any], str]) -> Self:
        """Makes a level of each distinct value, with null last."""
        levels = values.unique().sort(nulls_last=True)
        number = (values.rank("dense").cast(pl.Int64) - 1).fill_null(len(levels) - 1)

        def name(level: int) -> str:
            return f"{column} = {'null' if levels[level] is None else text(levels[level])}"

        return cls(number.to_numpy(), name)

    @classmethod
    def _binned(cls, column: str, values: pl.Series, edges: list[Any]) -> Self:
        """Makes a level of each bin between these edges, and one each for NaN and null."""
        bounds = [_text(edge, values.dtype) for edge in edges]
        names = [
            *(f"{column} <= {first}" for first in bounds[:1]),
            *(f"{low} < {column} <= {high}" for low, high in pairwise(bounds)),
            *(f"{column} > {last}" for last in bounds[-1:]),
            f"{column} = NaN",
            f"{column} = null",
        ]
        value = pl.col(values.name)
        level = sum(((value > edge).cast(pl.Int64) for edge in edges), pl.lit(0, pl.Int64))
        if values.dtype.is_float():
            level = pl.when(value.is_nan()).then(len(names) - 2).otherwise(level)
        level = pl.when(value.is_null()).then(len(names) - 1).otherwise(level)
        return cls(values.to_frame().select(level).to_series().to_numpy(), names.__getitem__)

    def crossed(self, other: "ColumnLevels") -> "ColumnLevels":
        """Makes a level of each pair of levels that occurs in the two columns."""
        width = int(other.of_row.max()) + 1
        pairs, of_row = np.unique(self.of_row * width + other.of_row, return_inverse=True)

        def name(level: int) -> str:
            ours, theirs = divmod(int(pairs[level]), width)
            return f"{self.name(ours)} & {other.name(theirs)}"

        return ColumnLevels(of_row, name)


def check_has_levels(column: Column) -> None:
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise column.wrong_type(
            "one plain value a row to serve in " + arg("over"), "pick a field of it"
        )


def _edges(seen: pl.DataFrame) -> list[Any]:
    """Finds the inner quintiles. Floats are rounded first, so that a bin's short name is exact."""
    if seen.is_empty():
        return []
    ordered, copies = seen.sort("value")
    through = copies.to_numpy().cumsum()
    places = [(int(through[-1]) - 1) * at // _BINS for at in range(_BINS + 1)]
    quantiles = ordered[np.searchsorted(through, places, side="right")].to_list()
    marks, inner = sorted(set(quantiles)), set(quantiles[1:-1])
    if inner == {marks[-1]} and len(marks) > 1:  # nearly all rows hold the maximum
        inner = {ordered.filter(ordered < marks[-1])[-1]}
    elif ordered.dtype.is_float():
        narrowest = min(high - low for low, high in pairwise(marks))
        inner = {round(edge, 1 - math.floor(math.log10(narrowest))) + 0.0 for edge in inner}
    return sorted(inner)


def _period_length(seen: pl.DataFrame, min_rows: int) -> str:
    """The shortest period that leaves few enough levels, with most rows in testable ones."""
    counts = seen.group_by("value").agg(pl.sum("copies"))
    lengths = pooling_lengths(counts["value"], _MOST_PERIODS)
    for length in lengths:
        n = counts.group_by(pl.col("value").dt.truncate(length)).agg(pl.sum("copies"))["copies"]
        if len(n) > 1 and 2 * n.filter(n >= min_rows).sum() > n.sum():
            return length
    return next(iter(lengths), "1y")


def _text(value: object, dtype: pl.DataType) -> str:
    """Writes a value for a segment's name, so that the text "null" differs from a null."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        value = float(pl.Series([value]).cast(dtype).cast(pl.String).item())  # a Float32's digits
        return "NaN" if math.isnan(value) else str(value).removesuffix(".0")
    return f'"{value}"' if value in ("null", "") else str(value)
