"""Logistic recalibration, which gives the calibration slope and intercept of all groups at once.

The model is P(positive) = 1 / (1 + exp(−(intercept + slope × logit))), where `positive` and `logit`
are fields of the entries. It is fitted by weighted maximum likelihood, with no penalty.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._statistics.entries import Entries, offsets_of

# These limits are our choices.
_MOST_STEPS = 100
_STEP_TOLERANCE = 1e-7  # each step squares the error, so one this small leaves only rounding
_LEAST_CURVATURE = 1e-12  # per unit of the rarer class's weight; a flatter fit is NaN


@dataclass(frozen=True)
class _Groups:
    """The entries of the groups that are still being fitted, none of which is empty.

    `number` and `lengths` give each group's index among all groups, and its number of entries. The
    other arrays have a value per entry: `sign` is 1 for a positive and -1 for a negative.
    """

    number: Ints
    lengths: Ints
    x: Floats
    sign: Floats
    weight: Floats

    @classmethod
    def of(cls, entries: Entries) -> Self:
        x, lengths = entries.frame["logit"].to_numpy(), np.diff(entries.offsets)
        sign = 2.0 * entries.frame["positive"].to_numpy() - 1
        weight = np.ones(len(x)) if entries.weight is None else entries.weight
        return cls(np.flatnonzero(lengths), lengths[lengths > 0], x, sign, weight)

    @cached_property
    def starts(self) -> Ints:
        return offsets_of(self.lengths)[:-1]

    @cached_property
    def class_weights(self) -> tuple[Floats, Floats]:
        """The weight of each group's positives, and that of its negatives."""
        return self.sum(self.weight * (self.sign > 0)), self.sum(self.weight * (self.sign < 0))

    def sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def mean(self, values: Floats) -> Floats:
        return self.sum(self.weight * values) / self.sum(self.weight)

    def spread(self, per_group: NDArray[Any]) -> NDArray[Any]:
        """Repeats each group's value for each of its entries."""
        return np.repeat(per_group, self.lengths)

    def only(self, keep: Bools) -> "_Groups":
        if keep.all():
            return self
        rows = self.spread(keep)
        of_rows = (values[rows] for values in (self.x, self.sign, self.weight))
        return _Groups(self.number[keep], self.lengths[keep], *of_rows)

    def has_above(self, sign: int) -> Bools:
        """Whether, in each group, an entry of this class has a higher `x` than one of the other."""
        highest = np.maximum.reduceat(np.where(self.sign == sign, self.x, -np.inf), self.starts)
        lowest = np.minimum.reduceat(np.where(self.sign == sign, np.inf, self.x), self.starts)
        return np.greater(highest, lowest)


@np.errstate(all="ignore")
def fit_slope(entries: Entries) -> pl.DataFrame:
    """Fits intercept and slope together, and returns each group's `slope` and `intercept`.

    Both are NaN unless the classes' logits overlap, since otherwise no finite fit exists.
    """
    groups = _Groups.of(entries)
    groups = groups.only(groups.has_above(1) & groups.has_above(-1))
    centre = groups.mean(groups.x)
    centred = groups.x - groups.spread(centre)
    scale = np.sqrt(groups.mean(centred**2))
    x = centred / groups.spread(scale)
    standard = _Groups(groups.number, groups.lengths, x, groups.sign, groups.weight)
    log_odds = np.log(np.divide(*groups.class_weights))
    start = np.stack([log_odds, np.zeros_like(log_odds)])
    intercept, slope = _best_fit(standard, start, entries.n_groups, has_free_slope=True)
    slope[groups.number] /= scale
    intercept[groups.number] -= slope[groups.number] * centre
    return pl.DataFrame({"slope": slope, "intercept": intercept})


@np.errstate(all="ignore")
def fit_intercept(entries: Entries) -> pl.DataFrame:
    """Fits each group's `intercept` with the slope held at 1; NaN unless both classes occur."""
    groups = _Groups.of(entries)
    groups = groups.only(np.minimum(*groups.class_weights) > 0)
    start = np.outer([0.0, 1.0], np.ones(len(groups.number)))
    intercept, _ = _best_fit(groups, start, entries.n_groups, has_free_slope=False)
    return pl.DataFrame({"intercept": intercept})


def _best_fit(groups: _Groups, start: Floats, n_groups: int, *, has_free_slope: bool) -> Floats:
    """Minimises each group's log loss by Newton's method, halving any step that raises the loss.

    Returns a row of intercepts and a row of slopes, with NaN where the fit does not converge.
    """
    found = np.full((2, n_groups), np.nan)
    least_curvature = _LEAST_CURVATURE * np.minimum(*groups.class_weights)
    best, step, least_loss = start, np.zeros_like(start), np.full(start.shape[1], np.inf)
    for _ in range(_MOST_STEPS):
        if not len(groups.number):
            break
        loss, curvature, onward = _newton(groups, best + step, has_free_slope)
        is_better = loss <= least_loss * (1 + ROUNDING)
        best, least_loss = np.where(is_better, best + step, best), np.fmin(loss, least_loss)
        # Where the loss is nearly straight, a full step would land far beyond the minimum.
        size, reach = abs(onward).max(axis=0), 2 + abs(best).max(axis=0)
        step = np.where(is_better, onward * np.minimum(1, reach / size), step / 2)

        has_ended = is_better & (size <= _STEP_TOLERANCE * reach)
        is_found = has_ended & (curvature > least_curvature)
        found[:, groups.number[is_found]] = (best + step)[:, is_found]
        goes_on = ~has_ended & np.isfinite(step).all(axis=0) & np.isfinite(least_loss)
        groups, best, step = groups.only(goes_on), best[:, goes_on], step[:, goes_on]
        least_loss, least_curvature = least_loss[goes_on], least_curvature[goes_on]
    return found


def _newton(groups: _Groups, at: Floats, has_free_slope: bool) -> tuple[Floats, Floats, Floats]:
    """The log loss, its curvature in the intercept, and the Newton step, at the parameters `at`."""
    margin = groups.sign * (groups.spread(at[0]) + groups.spread(at[1]) * groups.x)
    odds = np.exp(-abs(margin))
    loss = groups.sum(groups.weight * (np.log1p(odds) - np.minimum(margin, 0)))
    weighted_likelier = groups.weight / (1 + odds)
    residual = groups.sign * weighted_likelier * np.where(margin > 0, odds, 1.0)
    variance = weighted_likelier * odds / (1 + odds)
    curvature = groups.sum(variance)
    shift = groups.sum(residual) / curvature
    if not has_free_slope:
        return loss, curvature, np.stack([shift, np.zeros_like(shift)])
    centre = groups.sum(variance * groups.x) / curvature
    x = groups.x - groups.spread(centre)
    tilt = groups.sum(residual * x) / groups.sum(variance * x * x)
    return loss, curvature, np.stack([shift - centre * tilt, tilt])
