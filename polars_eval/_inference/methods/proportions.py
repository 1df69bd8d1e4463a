"""Applies Wilson's interval and McNemar's test to a sample, or to sums that were streamed."""

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats
from polars_eval._formulas.proportions import (
    exact_bounds,
    mcnemar_p_value,
    paired_difference_bounds,
    share_and_size,
    wilson_bounds,
)
from polars_eval._inference.methods.support import is_few
from polars_eval._inference.row_kinds import OF_ROW, POSITIVE
from polars_eval._inference.sample import Sample
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._statistics.entries import GROUP, WEIGHT, per_group, sum_groups
from polars_eval._statistics.units import COPIES, copies_of

_FEW_OF_AN_OUTCOME = 10
_THINNER = 2  # times the weight; our choice, measured in benchmarks/dependence.py
_UNEVEN = "uneven weights and few rows of one outcome, so the interval is likely too narrow"


def wilson(sample: Sample, level: float) -> pl.DataFrame:
    """Wilson's interval for a proportion in each group, at its effective sample size."""
    [metric], outcome = sample.metrics, sample.rows[OF_ROW].to_numpy()
    sides = [outcome == 1, outcome == 0]
    counts = _per_group(sample, *sides)
    if metric.rows.weight is None or COPIES in sample.rows:
        return wilson_of_sums(
            counts[0] + counts[1], counts[0], counts[1], counts[0], counts[1], level=level
        )
    weight = sample.rows[WEIGHT].to_numpy()
    sums = _per_group(sample, *(w * side for w in (weight, weight**2) for side in sides))
    ranges = None
    if splits_by_class(metric):
        of_classes = (pl.col(WEIGHT).filter(pl.col(POSITIVE) == own) for own in (True, False))
        ends = [end for weights in of_classes for end in (weights.min(), weights.max())]
        found = sample.rows.group_by(GROUP).agg(end.alias(str(at)) for at, end in enumerate(ends))
        ranges = hits_first(metric, per_group(found, sample.n_groups))
    return wilson_of_sums(counts[0] + counts[1], *sums, level=level, weight_ranges=ranges)


def splits_by_class(metric: BoundMetric) -> bool:
    """Whether a proportion's hits are all of one true class, and its misses all of the other."""
    return bool(metric.declared.predicted_class) and metric.positives is not None


def hits_first(metric: BoundMetric, weight_ranges: pl.DataFrame) -> Floats:
    """Reorders the ranges of the positives' and negatives' weights to the hits' and misses'."""
    ranges: Floats = weight_ranges.cast(pl.Float64).to_numpy().T.reshape(2, 2, -1)
    return ranges if metric.declared.predicted_class == "positive" else ranges[::-1]


def wilson_of_sums(
    n: Floats,
    hits: Floats,
    misses: Floats,
    hit_squares: Floats,
    miss_squares: Floats,
    *,
    level: float,
    weight_ranges: Floats | None = None,
) -> pl.DataFrame:
    """Wilson's interval from the denominator's `n` rows, their weights and squared weights.

    `weight_ranges` are the lowest and highest weight that a hit, and then a miss, could have. If
    one outcome was sampled far more thinly than the other and has few rows, the effective size says
    too little of the rows that were not seen. The bounds are then Clopper and Pearson's for the
    counts, with their odds multiplied by the ratio of the weights.
    """
    share, size = share_and_size(hits, misses, hit_squares, miss_squares)
    lower, upper = wilson_bounds(share, size, level)
    is_shaky = ~np.isclose(size, n) & (size * np.minimum(share, 1 - share) < _FEW_OF_AN_OUTCOME)
    if weight_ranges is not None:
        (lightest, heaviest), sums = weight_ranges.swapaxes(0, 1), np.stack([hits, misses])
        weight = np.where(sums > 0, np.stack([hit_squares, miss_squares]) / sums, heaviest)
        is_thin = ((lightest >= _THINNER * heaviest[::-1]) & is_few(sums / weight)).any(axis=0)
        exact = np.stack(exact_bounds(hits / weight[0], misses / weight[1], level))
        exact = exact * weight[0] / (exact * weight[0] + (1 - exact) * weight[1])
        (lower, upper), is_shaky = np.where(is_thin, exact, [lower, upper]), is_shaky & ~is_thin
    found = pl.DataFrame({"lower": lower, "upper": upper}, nan_to_null=True)
    return found.with_columns(caveat=pl.when(pl.Series(is_shaky)).then(pl.lit(_UNEVEN)))


def mcnemar(sample: Sample, level: float) -> pl.DataFrame:
    """McNemar's test of two models' accuracy in each group, with an interval for the difference."""
    lead = sample.rows.select(pl.col(OF_ROW) - sample.metrics[1].value).to_series().to_numpy()
    wins, losses, n = _per_group(sample, lead > 0, lead < 0, ~np.isnan(lead))
    return mcnemar_of_counts(wins, losses, n, level)


def mcnemar_of_counts(wins: Floats, losses: Floats, n: Floats, level: float) -> pl.DataFrame:
    """The same as `mcnemar`, from the numbers of the `n` rows that only one model gets right."""
    lower, upper = paired_difference_bounds(wins, losses, n, level)
    columns = {"lower": lower, "upper": upper, "p_value": mcnemar_p_value(wins, losses)}
    return pl.DataFrame(columns, nan_to_null=True)


def _per_group(sample: Sample, *values: Floats | Bools) -> list[Floats]:
    """Sums each of these values over a group's rows, with every copy of a row counted."""
    copies = copies_of(sample.rows).astype(np.float64) if COPIES in sample.rows else None
    return [
        sum_groups(np.asarray(each, dtype=np.float64), sample.offsets, copies) for each in values
    ]
