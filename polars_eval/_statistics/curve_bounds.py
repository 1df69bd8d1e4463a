"""Pointwise confidence bounds for the height of a ROC or precision-recall curve at a given x.

The height has two sources of error: y is a proportion estimated at a threshold, and so is x. The
first gets a Wilson interval. The second is read off the curve itself, as its height at both ends of
an interval for x, which needs neither a slope nor resamples. The two errors are taken as
independent, so on each side the margin is sqrt(margin₁² + margin₂²). Rows are assumed to be
independent. benchmarks/bands.py measures the coverage.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats, Ints
from polars_eval._formulas.distributions import normal_quantile
from polars_eval._formulas.proportions import share_and_size, wilson_bounds
from polars_eval._statistics.entries import GROUP, offsets_of

Bounds: TypeAlias = tuple[Floats, Floats]

_TP, _FP, _FN, _TN = map(pl.col, ("tp", "fp", "fn", "tn"))


@dataclass(frozen=True)
class Sweep:
    """The four counts at every threshold, as sums of weights and of their squares."""

    counts: pl.DataFrame
    squares: pl.DataFrame

    @cached_property
    def offsets(self) -> Ints:
        return offsets_of(self.counts[GROUP].rle().struct.field("len").to_numpy())

    @cached_property
    def ends(self) -> Ints:
        """The indices of each group's first and last row, which flag nothing and everything.

        Their x is the same in every sample.
        """
        return np.concatenate([self.offsets[:-1], self.offsets[1:] - 1])

    def share(self, hits: pl.Expr, misses: pl.Expr) -> tuple[Floats, Floats]:
        """The proportion hits / (hits + misses) per threshold, and its effective sample size."""
        weights, squares = (
            [column.to_numpy() for column in frame.select(hits=hits, misses=misses)]
            for frame in (self.counts, self.squares)
        )
        if self.squares is not self.counts:
            return share_and_size(*weights, *squares)
        total = weights[0] + weights[1]
        return weights[0] / total, total

    def to_each_side(self, height: Floats, place: Floats, size: Floats, level: float) -> Bounds:
        """The height of a rising curve at both ends of an interval for each point's x.

        `place` is x, a proportion with the effective sample size `size`. Its interval is the union
        of the Wilson and the Wald interval.
        """
        # Wilson's interval leans towards 0.5, but an x near 0 or 1 may truly lie at that end.
        margin = normal_quantile(level) * np.sqrt(place * (1 - place) / size)
        low, high = wilson_bounds(place, size, level)
        sides = np.stack([np.minimum(low, place - margin), np.maximum(high, place + margin)])
        for start, stop in pairwise(self.offsets.tolist()):
            own = slice(start, stop)
            sides[:, own] = np.interp(sides[:, own], place[own], height[own])
        sides[:, self.ends] = height[self.ends]
        return sides[0], sides[1]


@np.errstate(divide="ignore", invalid="ignore")
def roc_bounds(sweep: Sweep, level: float) -> Bounds:
    """Confidence bounds for the true positive rate, at each point's false positive rate."""
    (tpr, positives), (fpr, negatives) = sweep.share(_TP, _FN), sweep.share(_FP, _TN)
    beside = sweep.to_each_side(tpr, fpr, negatives, level)
    lower, upper = _add_in_quadrature(tpr, wilson_bounds(tpr, positives, level), beside)
    lower[sweep.ends] = upper[sweep.ends] = tpr[sweep.ends]
    lower[np.isnan(fpr)] = upper[np.isnan(fpr)] = np.nan
    return lower, upper


@np.errstate(divide="ignore", invalid="ignore")
def pr_bounds(sweep: Sweep, level: float) -> Bounds:
    """Confidence bounds for the precision, at each point's recall.

    Precision is recall / (recall + r), where r is the number of false positives per positive in the
    data. With recall held fixed, only r varies. Its errors are combined on the scale of sqrt(r),
    where they are nearly even.
    """

    def root_odds(share: Floats) -> Floats:
        return np.sqrt(share / (1 - share))

    recall, positives = sweep.share(_TP, _FN)
    false, size = sweep.share(_FP, _TP + _FN)
    height, (low, high) = root_odds(false), wilson_bounds(false, size, level)
    beside = sweep.to_each_side(height**2, recall, positives, level)
    fewest, most = _add_in_quadrature(
        height, (root_odds(low), root_odds(high)), (np.sqrt(beside[0]), np.sqrt(beside[1]))
    )
    lower, upper = (recall / (recall + each.clip(min=0) ** 2) for each in (most, fewest))
    # Those bounds are unreliable near a recall of 0, so they are widened to include the Wilson
    # interval of the precision at a fixed threshold.
    low, high = wilson_bounds(*sweep.share(_TP, _FP), level)
    lower, upper = np.minimum(lower, low), np.maximum(upper, high)
    return np.where(recall > 0, lower, low), np.where(recall > 0, upper, high)


def _add_in_quadrature(value: Floats, first: Bounds, second: Bounds) -> Bounds:
    """Combines two intervals around `value` by adding their margins in quadrature on each side."""
    below, above = (np.hypot(a - value, b - value) for a, b in zip(first, second, strict=True))
    return value - below, value + above
