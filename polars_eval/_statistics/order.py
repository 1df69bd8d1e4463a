"""Weighted quantiles, ranks and bins of entries. A weight counts as a number of copies."""

import numpy as np
import polars as pl

from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._inputs.numbers import comparable_threshold
from polars_eval._statistics.entries import GROUP, WEIGHT, offsets_of
from polars_eval._statistics.ranking import running_sum
from polars_eval._statistics.sorting import sort_order

_weight = pl.col(WEIGHT)


def by_value(entries: pl.DataFrame) -> pl.DataFrame:
    return entries.sort(GROUP, "value")


def mean(values: pl.Expr) -> pl.Expr:
    return (values * _weight).sum() / _weight.sum()


def quantile(level: float, weight: pl.Expr = _weight) -> pl.Expr:
    """The weighted quantile, as an aggregation over entries that are sorted with `by_value`.

    It is the first value at which the cumulative share of the weight reaches `level`. If that share
    equals `level`, it is the midpoint of this value and the next.
    """
    value, share = pl.col("value"), weight.cum_sum() / weight.sum()
    lower = value.filter(share >= level - ROUNDING).first().fill_null(value.last())
    upper = value.filter(share > level + ROUNDING).first().fill_null(value.last())
    return lower / 2 + upper / 2


def with_ranks(entries: pl.DataFrame, field: str) -> pl.DataFrame:
    """Sorts each group by `field`, and adds the weight `below` each value and `tied` with it."""
    offsets = offsets_of(entries[GROUP].rle().struct.field("len").to_numpy())
    order, values = sort_order(-entries[field].to_numpy(), offsets)
    entries = entries[order]
    weight = entries[WEIGHT].to_numpy()
    below, is_new = np.roll(running_sum(weight, offsets), 1), values != np.roll(values, 1)
    below[offsets[:-1]], is_new[offsets[:-1]] = 0.0, True
    starts, tie = np.flatnonzero(is_new), np.cumsum(is_new) - 1
    return entries.with_columns(below=below[starts][tie], tied=np.add.reduceat(weight, starts)[tie])


def uniform_bin(probability: pl.Expr, bins: int, stored_as: pl.DataType | None = None) -> pl.Expr:
    """Numbers bins of equal width from 0. A probability on an edge belongs to the lower bin.

    If the probabilities were `stored_as` Float16 or Float32, the edges are rounded to that type.
    """
    number = (probability * bins).round(9).ceil() - 1
    if stored_as is not None and stored_as != pl.Float64:
        number -= probability == comparable_threshold(number / bins, stored_as)
    return number.clip(0, bins - 1).cast(pl.Int64, strict=False)


def with_quantile_bins(entries: pl.DataFrame, field: str, bins: int) -> pl.DataFrame:
    """Adds a `bin` column that divides each group into bins of about equal weight, by `field`.

    The edges are NumPy's default quantiles, so tied values stay together.
    """
    span = (_weight.sum() - _weight.min().clip(upper_bound=1.0)).over(GROUP)
    share_below = (pl.col("below") / span).fill_nan(0.0)
    return with_ranks(entries, field).with_columns(bin=uniform_bin(share_below, bins))
