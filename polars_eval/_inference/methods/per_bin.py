"""An interval for the ECE, a sum of absolute gaps, which noise inflates.

The method is our own, and benchmarks/hard_cases.py measures its coverage. It assumes independent
rows, and that each bin's signed gap is about normal.
"""

import math

import polars as pl

from polars_eval._formulas.distributions import normal_quantile
from polars_eval._inference.methods.estimate import NO_SPREAD
from polars_eval._inference.sample import SQUARES, Sample, table_fields
from polars_eval._statistics.entries import GROUP, WEIGHT, per_group
from polars_eval._statistics.order import with_quantile_bins

_CLEAR = 4  # standard errors; beyond, a gap's sign is known, and noise shrinks it just as often
# The first three cumulants of a standard normal variable's absolute value.
_MEAN = math.sqrt(2 / math.pi)
_VARIANCE = 1 - _MEAN**2
_THIRD = _MEAN * (2 * _MEAN**2 - 1)


def per_bin(sample: Sample, level: float) -> pl.DataFrame:
    """Bounds the true ECE from each side.

    Noise adds at most |ε| to a bin whose gap is within _CLEAR standard errors of 0, and ε to any
    other. The lower bound takes off the upper quantile of the sum of those terms, by the
    Cornish–Fisher expansion of its first three cumulants. The upper bound is a score bound on the
    sum of the gaps.
    """
    gap, error = pl.col("gap").abs(), pl.col("error")
    folded = pl.when(gap < _CLEAR * error).then(error).otherwise(0.0)
    sums = (
        _bins(sample)
        .group_by(GROUP)
        .agg(
            value=gap.sum(),
            error=(error**2).sum().sqrt(),
            one_row=pl.sum(SQUARES) / pl.sum(WEIGHT) ** 2,
            mean=_MEAN * folded.sum(),
            variance=(error**2 - (1 - _VARIANCE) * folded**2).sum(),
            third=_THIRD * (folded**3).sum(),
        )
    )
    z, value, variance = normal_quantile(level), pl.col("value"), pl.col("variance")
    for_skew = (z**2 - 1) / 6 * pl.col("third") / variance  # Cornish and Fisher's term
    noise = pl.col("mean") + z * variance.sqrt() + for_skew
    # As for a Poisson count: with more of a rare outcome than was seen, the error would be larger.
    pull = z**2 * pl.col("one_row") / 2
    return per_group(sums, sample.n_groups).select(
        lower=pl.when(error > 0).then(value - noise),
        upper=pl.when(error > 0).then(value + pull + (pull**2 + (z * error) ** 2).sqrt()),
        caveat=pl.when(error == 0).then(pl.lit(NO_SPREAD)),
    )


def _bins(sample: Sample) -> pl.DataFrame:
    """Gives each bin's signed contribution to the ECE as `gap`, and its standard `error`.

    The variance is the larger of the one that is seen and the one that a calibrated model has.
    """
    [metric] = sample.metrics
    rows = sample.rows.select(GROUP, **table_fields(metric), **sample.weights)
    if "bin" not in rows:
        rows = with_quantile_bins(rows, "forecast", metric.declared.n_bins)
    gap, weight, squares = pl.col("gap"), pl.col(WEIGHT), pl.col(SQUARES)
    bins = rows.group_by(GROUP, "bin").agg(
        weight.sum(),
        squares.sum(),
        gap=(weight * gap).sum(),
        first=(squares * gap).sum(),
        second=(squares * gap**2).sum(),
        # A row's gap is p or p − 1, so this is p(1 − p): it counts outcomes that did not turn up.
        if_calibrated=(squares * gap.abs() * (1 - gap.abs())).sum(),
    )
    total = weight.sum().over(GROUP)
    mean = gap / total
    seen = pl.col("second") - 2 * mean * pl.col("first") + mean**2 * squares.sum().over(GROUP)
    error = pl.max_horizontal(seen, "if_calibrated").sqrt() / total
    return bins.select(GROUP, WEIGHT, SQUARES, gap=mean, error=error)
