"""Weighted quantiles, ranks and bins of listed entries, where a weight is a number of copies."""

import polars as pl

from polars_eval._statistics.entries import GROUP, WEIGHT

_weight = pl.col(WEIGHT)


def by_value(entries: pl.DataFrame) -> pl.DataFrame:
    return entries.sort(GROUP, "value")


def quantile(level: float) -> pl.Expr:
    """Aggregates entries that are sorted `by_value`. Between two values, it takes the middle."""
    value, share = pl.col("value"), _weight.cum_sum() / _weight.sum()
    lower = value.filter(share >= level - 1e-12).first().fill_null(value.last())
    upper = value.filter(share > level + 1e-12).first().fill_null(value.last())
    return lower / 2 + upper / 2


def with_ranks(entries: pl.DataFrame, field: str) -> pl.DataFrame:
    """Adds the weight `below` each entry's value of `field`, and the weight `tied` with it."""
    return (
        entries.sort(GROUP, field)
        .with_columns(below=_weight.cum_sum().shift(fill_value=0.0).over(GROUP))
        .with_columns(
            below=pl.col("below").first().over(GROUP, field), tied=_weight.sum().over(GROUP, field)
        )
    )


def uniform_bin(probability: pl.Expr, bins: int) -> pl.Expr:
    """A probability on an edge belongs to the lower bin."""
    return ((probability * bins).round(9).ceil() - 1).clip(0, bins - 1).cast(pl.Int64, strict=False)


def with_quantile_bins(entries: pl.DataFrame, field: str, bins: int) -> pl.DataFrame:
    """Adds `bin`. The edges are NumPy's default quantiles, so tied values stay together."""
    span = (_weight.sum() - _weight.min().clip(upper_bound=1.0)).over(GROUP)
    share_below = (pl.col("below") / span).fill_nan(0.0)
    return with_ranks(entries, field).with_columns(bin=uniform_bin(share_below, bins))
