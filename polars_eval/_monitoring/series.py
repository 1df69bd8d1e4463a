"""The estimates that the alert rule tests, and their sampling variances.

A summary by segment, period and jackknife bucket becomes arrays with a row per series and a column
per period. `alerts.py` states the test.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._formulas.proportions import share_and_size
from polars_eval._formulas.scales import Arcsine, Scale
from polars_eval._inference.streaming.one_pass import Estimand, OnePass
from polars_eval._monitoring.alerts import WINDOW, AlertRule, ScaledEstimate
from polars_eval._statistics.entries import BUCKET, GROUP, N_BUCKETS
from polars_eval._statistics.summary import GroupSummary

SEGMENT, STEP = "_segment", "_step"  # the number of a series, and of a period in order
_MOST_INFLATION = 4  # a multiple of a period's own variance; a choice of ours


class Grid:
    """A summary rolled up by SEGMENT and STEP, from which metrics are read as 2-D arrays.

    Both keys are numbered from 0, and index the rows and the columns. A cell without data is NaN.
    """

    def __init__(self, summary: GroupSummary, shape: tuple[int, int], one_pass: OnePass) -> None:
        self.summary, self._shape = summary, shape
        self.pooled = summary.roll_up([SEGMENT, STEP])
        self._places = tuple(self.pooled.frame[key].to_numpy() for key in (SEGMENT, STEP))
        self._jackknife = one_pass.jackknife(summary, self.pooled)

    def of(self, value: pl.Expr) -> Floats:
        """Evaluates an expression over the statistics of each cell."""
        column = self.pooled.values.with_columns(_value=value.cast(pl.Float64))["_value"]
        return self._placed(column.to_numpy())

    def estimate(self, estimand: Estimand) -> "SampleEstimate":
        """Returns a metric's value in each cell, with what its sampling variance needs."""
        value, sums = self.of(estimand.metrics[0].value), estimand.sums
        if estimand.method != "streaming":
            _, size = share_and_size(*(self.of(sums[name]) for name in list(sums)[1:]))
            return SampleEstimate(value, size)
        spread = self._jackknife.spread(estimand.metrics, sums["counted"])
        influence = np.nan_to_num(spread.influence) * spread.error[:, None]
        n_rarest = self.of(sums["class"]) if "class" in sums else None
        influence, n_buckets = self._placed(influence), self._placed(spread.n_buckets)
        return SampleEstimate(value, self.of(sums["rows"]), influence, n_buckets, n_rarest)

    def _placed(self, values: Floats) -> Floats:
        """Arranges values that come in the order of the pooled summary's groups on the grid."""
        placed = np.full((*self._shape, *values.shape[1:]), np.nan)
        placed[self._places] = values
        return placed


@dataclass(frozen=True)
class SampleEstimate:
    """Metric values with their effective sample sizes and, for the jackknife, each bucket's part.

    A proportion of independent rows has a variance in closed form, and needs only `value` and
    `size`.

    Attributes
    ----------
    size
        The effective sample size. Without weights, it is the number of rows that the metric counts.
    influence
        Each bucket's contribution to the error, along a third axis. Its squares sum to the
        delete-a-group jackknife variance, (B − 1) / B × Σ (θ_b − mean θ_b)², where θ_b is the
        metric without bucket b.
    n_buckets
        B, the number of buckets that hold rows.
    n_rarest
        The number of rows of the rarest class, if the metric depends on that.
    """

    value: Floats
    size: Floats
    influence: Floats | None = None
    n_buckets: Floats | None = None
    n_rarest: Floats | None = None

    def over_windows(self, value: Floats) -> "SampleEstimate":
        """Returns the estimates for the windows of `WINDOW` periods that end at each period.

        `value` is the metric of each window's pooled rows. Sample sizes add up. A bucket's
        contribution is the mean of its contributions in the periods, weighted by their sizes. That
        is a linear approximation to the jackknife of the pooled rows.
        """

        def summed(values: Floats) -> Floats:
            running = np.nan_to_num(values).cumsum(axis=1)
            running[:, WINDOW:] -= running[:, :-WINDOW].copy()
            return running

        if self.influence is None or self.n_buckets is None:
            return SampleEstimate(value, summed(self.size))
        # A cluster has the same bucket in every period, so its contributions add up.
        size = np.where(np.isnan(self.influence[..., 0]), 0.0, self.size)
        influence = summed(self.influence * size[..., None]) / summed(size)[..., None]
        filled = np.minimum((abs(influence) > 0).sum(axis=2), N_BUCKETS).astype(np.float64)
        n_rarest = None if self.n_rarest is None else summed(self.n_rarest)
        return SampleEstimate(
            value, summed(size), influence, np.fmax(filled, self.n_buckets), n_rarest
        )

    def on_scale(self, scale: Scale, pooled: Self | None = None, bins: int = 0) -> ScaledEstimate:
        """Returns the values with their sampling variance on `scale`.

        In closed form that is 1 / (4n), the variance of arcsin √p at an effective sample size n.
        Otherwise it is the jackknife variance times the squared slope of the scale (the delta
        method), with B − 1 degrees of freedom, and three adjustments of ours apply:

        - At an end of the metric's range, the jackknife shows no spread. The variance is then
          1 / (4n) on the arcsine scale, with n no more than `n_rarest`, and 0 on any other scale.
        - A small sample may underestimate its variance by chance. So the variance is raised to that
          of the `pooled` reference at this sample size: its variance × its size / this size. Except
          on the arcsine scale, it is raised by a factor of `_MOST_INFLATION` at most.
        - A calibration error sums the absolute gaps of `bins` bins, so noise biases it upwards. The
          allowance for that is √`bins` standard errors.
        """
        if self.influence is None or self.n_buckets is None:
            return ScaledEstimate(self.value, 1 / (4 * self.size))
        error = np.sqrt((self.influence**2).sum(axis=2))
        variance = (error * scale.slope(self.value)) ** 2
        is_at_end = ((self.value <= scale.low) | (self.value >= scale.high)) & ~np.isnan(error)
        n = self.size if self.n_rarest is None else np.fmax(np.fmin(self.n_rarest, self.size), 1)
        variance = np.where(is_at_end, isinstance(scale, Arcsine) / (4 * n), variance)
        if pooled is not None:
            expected = pooled.on_scale(scale).variance * pooled.size / self.size
            if not isinstance(scale, Arcsine):  # an outlier in the reference must not hide a change
                expected = np.minimum(expected, _MOST_INFLATION * variance)
            variance = np.maximum(variance, expected)
        degrees = np.where(self.n_buckets > 1, self.n_buckets - 1, np.nan)
        return ScaledEstimate(self.value, variance, degrees, np.sqrt(bins) * error)


@dataclass(frozen=True)
class AlertTests:
    """The results of the two tests of each series and period.

    Attributes
    ----------
    lower, upper
        Bounds on the difference between the period alone and the reference.
    alone
        Whether the period alerts by itself.
    together
        Whether the window that ends with the period alerts. It is false until a window is full.
    n_periods
        The number of reference periods from which the variance between periods was estimated.
    is_correlated
        Whether those periods are clearly not independent.
    """

    lower: Floats
    upper: Floats
    alone: Bools
    together: Bools
    n_periods: Floats
    is_correlated: Bools


@dataclass(frozen=True)
class MetricSeries:
    """All the estimates of one metric that the alert rule needs.

    Attributes
    ----------
    reference
        The reference periods pooled, in a single column.
    reference_periods
        Each reference period by itself, for the variance between periods.
    periods
        Each period that is tested.
    window_values
        The metric of the pooled rows of the window that ends at each tested period.
    """

    reference: SampleEstimate
    reference_periods: SampleEstimate
    periods: SampleEstimate
    window_values: Floats

    def test(self, rule: AlertRule, models: Ints, bins: int = 0) -> AlertTests:
        """Tests each period against the reference, both alone and as the end of a window.

        `models` numbers the model of each series. `bins` is the number of bins of a calibration
        error, and 0 for any other metric.
        """
        scale, pooled = rule.scale, self.reference
        between = rule.period_variance(self.reference_periods.on_scale(scale), models)
        reference = pooled.on_scale(scale)
        periods = self.periods.on_scale(scale, pooled, bins)
        lower, upper, alone = rule.test(periods, reference, between, 1)
        windowed = self.periods.over_windows(self.window_values).on_scale(scale, pooled, bins)
        *_, together = rule.test(windowed, reference, between, WINDOW)
        together[:, : WINDOW - 1] = False
        n_periods = np.broadcast_to(between.n_periods, alone.shape)
        is_correlated = np.broadcast_to(between.is_correlated, alone.shape)
        return AlertTests(lower, upper, alone, together, n_periods, is_correlated)


def windows(summary: GroupSummary, n_steps: int) -> GroupSummary:
    """Pools each STEP with the `WINDOW` − 1 steps before it.

    The result gives values only: it has no buckets, and no table that the formulas do not read.
    """
    shifts = pl.DataFrame({"_shift": np.arange(WINDOW)})
    unread = [name for name in summary.plan.tables if name not in summary.plan.readings]
    frame = summary.frame.drop(*unread, GROUP, BUCKET, strict=False).join(shifts, how="cross")
    frame = frame.with_columns(pl.col(STEP) + pl.col("_shift")).filter(pl.col(STEP) < n_steps)
    return replace(summary, frame=frame).roll_up([SEGMENT, STEP])
