"""Tests each segment against its rest, for metrics that are a proportion or a mean.

An array with two rows holds the segments in the first and their rests in the second. The tests use
the variance that a segment would have if it were like all rows, since a small segment that happens
to be all bad has no variance of its own. Rows that depend on each other
count as fewer, by the `design_effect`.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.distributions import (
    normal_tail,
    t_quantile,
    t_tail,
)
from polars_eval._formulas.proportions import (
    difference_bounds,
    share_and_size,
)
from polars_eval._formulas.weights import effective_size
from polars_eval._inference.row_kinds import OF_ROW
from polars_eval._inference.segments.segmentation import Segmentation
from polars_eval._metrics.mechanism.declaration import Better, oriented
from polars_eval._statistics.entries import WEIGHT

LEVEL = 0.95
_TARGETS = {"zero": 0.0, "one": 1.0}
_SKEW_MARGIN = 1.2  # three moments understate the far tail; tuned by benchmarks/simulation.py


@dataclass(frozen=True)
class Contrast:
    """The `values` of both sides, bounds on their difference, and a one-sided p-value.

    The null hypothesis is that the segment is no worse than its rest.
    """

    values: Floats
    lower: Floats
    upper: Floats
    p_value: Floats


def worse_direction(better: Better, values: Floats) -> Floats:
    """Gives +1 for each segment that is worse if its value is higher, and −1 if it is lower."""
    if better in _TARGETS:
        return np.where(values[0] < _TARGETS[better], -1.0, 1.0)
    return np.full(values.shape[1], 1.0 if better == "lower" else -1.0)


def allow_for_direction(p_value: Floats, better: Better, values: Floats) -> Floats:
    """Doubles the p-values of a metric with a target, whose direction the data chose.

    A segment that is nearer to the target than its rest gets a p-value of 1.
    """
    if better not in _TARGETS:
        return p_value
    own, of_rest = oriented(better, values)
    return np.where(own >= of_rest, 1.0, np.minimum(2 * p_value, 1.0))


def contrast_proportions(
    rows: pl.DataFrame, segmentation: Segmentation, better: Better
) -> Contrast:
    """Fisher's exact test on the effective counts, with Newcombe's interval for the difference."""
    from scipy.stats import hypergeom

    outcome, weight = rows[OF_ROW].to_numpy(), rows[WEIGHT].to_numpy()
    sums = (
        segmentation.sums(w * (outcome == side)) for w in (weight, weight**2) for side in (1, 0)
    )
    share, size = share_and_size(*sums)

    n = np.minimum(size, segmentation.effective_sizes(weight * ~np.isnan(outcome)))
    n, size = np.rint(n / segmentation.design_effect), size / segmentation.design_effect
    bad = np.rint(n * (share if better == "lower" else 1 - share))
    p_value = hypergeom.sf(bad[0] - 1, n.sum(axis=0), bad.sum(axis=0), n[0])
    return Contrast(share, *difference_bounds(share, size, LEVEL), p_value)


def contrast_means(rows: pl.DataFrame, segmentation: Segmentation, better: Better) -> Contrast:
    """Tests a difference of means with the pooled variance, and a tail that allows for skew.

    Under the null hypothesis both sides have the variance and third moment of all rows, which give
    those of the difference. The interval is a t interval with the larger of that variance and
    Welch's, which takes each side's own. A metric with a target must pass that t-test too.
    """
    value, weight = rows[OF_ROW].to_numpy(), rows[WEIGHT].to_numpy()
    total, squares, cubes = (segmentation.sums(weight**power) for power in (1, 2, 3))
    means = segmentation.sums(weight * value) / total
    diff, direction = means[0] - means[1], worse_direction(better, means)

    def average(values: Floats, power: int) -> float:
        """The mean of these values over all rows, weighted by this power of the rows' weights."""
        return float(np.average(values, weights=weight**power * segmentation.copies))

    overall = average(value, 1)
    centred, offset, inflation = value - overall, means - overall, segmentation.design_effect
    effective = effective_size(total, squares) / inflation
    pooled = np.sqrt(average(centred**2, 2) * (1 / effective).sum(axis=0))
    third = average(centred**3, 3) * -np.diff(cubes / total**3, axis=0)[0] * inflation**2
    p_value = _skewed_tail(direction * diff / pooled, direction * third / pooled**3)

    first, second = (segmentation.sums(weight**2 * centred**power) for power in (1, 2))
    own = (second - 2 * offset * first + offset**2 * squares).clip(min=0) / total**2 * inflation
    error = np.fmax(np.sqrt((own * effective / (effective - 1)).sum(axis=0)), pooled)
    degrees = (effective.min(axis=0) - 1).clip(min=1)
    margin = error * t_quantile(LEVEL, degrees)
    if better in _TARGETS:  # a segment may vary more and yet have no bias
        p_value = np.maximum(p_value, t_tail(direction * diff / error, degrees))
    return Contrast(
        means, diff - margin, diff + margin, allow_for_direction(p_value, better, means)
    )


def _skewed_tail(z: Floats, skew: Floats) -> Floats:
    """The chance that a standardised lognormal variable exceeds `z`.

    Its skew is the given one times _SKEW_MARGIN. A gamma (Pearson III) tail is too light for losses
    with outliers. A negative skew is not trusted, since it would end the tail altogether.
    """
    variation = 2 * np.sinh(np.arcsinh(np.fmax(_SKEW_MARGIN * skew, 1e-6) / 2) / 3)
    log_variance = np.log1p(variation**2)
    logged = np.log1p((z * variation).clip(min=-1.0))
    tail: Floats = normal_tail((logged + log_variance / 2) / np.sqrt(log_variance))
    return tail
