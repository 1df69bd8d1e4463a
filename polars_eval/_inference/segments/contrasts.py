"""Each segment against its rest, for proportions and means. Arrays of two rows hold both sides.

A segment's own variance is a poor guide: a small one that happens to be all bad has none. So the
tests ask how a segment would vary if it were like all rows.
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
from polars_eval._inference.sample import OF_ROW
from polars_eval._inference.segments.partition import Segmentation
from polars_eval._metrics.mechanism.declaration import Better, oriented
from polars_eval._statistics.entries import WEIGHT

LEVEL = 0.95
_TARGETS = {"zero": 0.0, "one": 1.0}
_SKEW_MARGIN = 1.2  # three moments understate the farthest tail


@dataclass(frozen=True)
class Contrast:
    """The `values` of both sides, bounds on their difference, and the p-value of "no worse"."""

    values: Floats
    lower: Floats
    upper: Floats
    p_value: Floats


def worse_way(better: Better, values: Floats) -> Floats:
    """+1 where a segment is worse for being higher, and −1 for being lower."""
    if better in _TARGETS:
        return np.where(values[0] < _TARGETS[better], -1.0, 1.0)
    return np.full(values.shape[1], 1.0 if better == "lower" else -1.0)


def of_either_sign(p_value: Floats, better: Better, values: Floats) -> Floats:
    """Where a target is best, the data chose the direction, which makes two tests."""
    if better not in _TARGETS:
        return p_value
    own, of_rest = oriented(better, values)
    return np.where(own >= of_rest, 1.0, np.minimum(2 * p_value, 1.0))


def of_proportions(rows: pl.DataFrame, partition: Segmentation, better: Better) -> Contrast:
    """Fisher's exact test, with Newcombe's interval from the two Wilson intervals."""
    from scipy.stats import hypergeom

    outcome, weight = rows[OF_ROW].to_numpy(), rows[WEIGHT].to_numpy()
    sums = (partition.sums(w * (outcome == side)) for w in (weight, weight**2) for side in (1, 0))
    share, size = share_and_size(*sums)

    n = np.rint(np.minimum(size, partition.worth(weight * ~np.isnan(outcome))))
    bad = np.rint(n * (share if better == "lower" else 1 - share))
    p_value = hypergeom.sf(bad[0] - 1, n.sum(axis=0), bad.sum(axis=0), n[0])
    return Contrast(share, *difference_bounds(share, size, LEVEL), p_value)


def of_means(rows: pl.DataFrame, partition: Segmentation, better: Better) -> Contrast:
    """The pooled variance with a skewed tail. The interval takes the larger variance."""
    value, weight = rows[OF_ROW].to_numpy(), rows[WEIGHT].to_numpy()
    total, squares, cubes = (partition.sums(weight**power) for power in (1, 2, 3))
    means = partition.sums(weight * value) / total
    diff, way = means[0] - means[1], worse_way(better, means)

    def average(values: Floats, power: int) -> float:
        return float(np.average(values, weights=weight**power * partition.copies))

    overall = average(value, 1)
    centred, offset, worth = value - overall, means - overall, effective_size(total, squares)
    pooled = np.sqrt(average(centred**2, 2) * (1 / worth).sum(axis=0))
    third = average(centred**3, 3) * -np.diff(cubes / total**3, axis=0)[0]
    p_value = _skewed_tail(way * diff / pooled, way * third / pooled**3)

    first, second = (partition.sums(weight**2 * centred**power) for power in (1, 2))
    own = (second - 2 * offset * first + offset**2 * squares).clip(min=0) / total**2
    error = np.fmax(np.sqrt((own * worth / (worth - 1)).sum(axis=0)), pooled)
    degrees = (worth.min(axis=0) - 1).clip(min=1)
    margin = error * t_quantile(LEVEL, degrees)
    if better in _TARGETS:  # a segment may vary more and yet have no bias
        p_value = np.maximum(p_value, t_tail(way * diff / error, degrees))
    return Contrast(means, diff - margin, diff + margin, of_either_sign(p_value, better, means))


def _skewed_tail(z: Floats, skew: Floats) -> Floats:
    """The chance that a standardised lognormal variable of that skew exceeds `z`.

    A gamma (Pearson III) tail is too light for losses with outliers. A negative skew is not
    trusted, since it would end the tail altogether.
    """
    variation = 2 * np.sinh(np.arcsinh(np.fmax(_SKEW_MARGIN * skew, 1e-6) / 2) / 3)
    log_variance = np.log1p(variation**2)
    logged = np.log1p((z * variation).clip(min=-1.0))
    tail: Floats = normal_tail((logged + log_variance / 2) / np.sqrt(log_variance))
    return tail
