"""A summary by segment, period and bucket, as arrays with a row per segment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polars_eval._inference.streaming.one_pass import Estimand, OnePass
from polars_eval._inference.streaming.scale import Scale
from polars_eval._monitoring.alerts import WINDOW, Measured, Rule
from polars_eval._statistics.entries import BUCKET, GROUP, N_BUCKETS, Bools, Floats, Ints
from polars_eval._statistics.shares import share_and_size
from polars_eval._statistics.summary import Summary

SEGMENT, STEP = "_segment", "_step"


class Grid:
    """The roll-up of a summary to its SEGMENT and STEP, which are numbered from 0."""

    def __init__(self, summary: Summary, shape: tuple[int, int], one_pass: OnePass) -> None:
        self.summary, self._shape = summary, shape
        self.pooled = summary.roll_up([SEGMENT, STEP])
        self._places = tuple(self.pooled.frame[key].to_numpy() for key in (SEGMENT, STEP))
        self._jackknife = one_pass.jackknife(summary, self.pooled)

    def of(self, value: pl.Expr) -> Floats:
        column = self.pooled.values.with_columns(_value=value.cast(pl.Float64))["_value"]
        return self._placed(column.to_numpy())

    def sampled(self, estimand: Estimand) -> "Sampled":
        value, sums = self.of(estimand.metrics[0].value), estimand.sums
        if estimand.method != "streaming":
            _, size = share_and_size(*(self.of(sums[name]) for name in list(sums)[1:]))
            return Sampled(value, size)
        spread = self._jackknife.spread(estimand.metrics, sums["counted"])
        influence = np.nan_to_num(spread.influence) * spread.error[:, None]
        return Sampled(
            value, self.of(sums["rows"]), self._placed(influence), self._placed(spread.n_buckets)
        )

    def _placed(self, values: Floats) -> Floats:
        placed = np.full((*self._shape, *values.shape[1:]), np.nan)
        placed[self._places] = values
        return placed


@dataclass(frozen=True)
class Sampled:
    """Values, the rows that they are worth, and each bucket's share unless in closed form."""

    value: Floats
    size: Floats
    influence: Floats | None = None
    n_buckets: Floats | None = None

    def __getitem__(self, steps: slice | Sequence[int]) -> "Sampled":
        parts = (self.value, self.size, self.influence, self.n_buckets)
        value, size, influence, n_buckets = (None if p is None else p[:, steps] for p in parts)
        assert value is not None
        assert size is not None
        return Sampled(value, size, influence, n_buckets)

    def over_windows(self, value: Floats) -> "Sampled":
        """Of each period and those just before it, whose joint `value` is given."""

        def summed(values: Floats) -> Floats:
            running = np.nan_to_num(values).cumsum(axis=1)
            running[:, WINDOW:] -= running[:, :-WINDOW].copy()
            return running

        if self.influence is None or self.n_buckets is None:
            return Sampled(value, summed(self.size))
        # A cluster has the same bucket in every period, so its shares add up.
        size = np.where(np.isnan(self.influence[..., 0]), 0.0, self.size)
        influence = summed(self.influence * size[..., None]) / summed(size)[..., None]
        filled = np.minimum((abs(influence) > 0).sum(axis=2), N_BUCKETS).astype(np.float64)
        return Sampled(value, summed(size), influence, np.fmax(filled, self.n_buckets))

    def on(self, scale: Scale, like: "Sampled | None" = None, bins: int = 0) -> Measured:
        """Few rows may vary too little by chance, so they vary at least as `like` would."""
        if self.influence is None or self.n_buckets is None:
            return Measured(self.value, 1 / (4 * self.size))
        # A value at an end of its range has no place on the scale; move it in by half a row.
        step = 0.5 / self.size * min(scale.high - scale.low, 1.0)
        value = np.where(self.value <= scale.low, scale.low + step, self.value)
        value = np.where(self.value >= scale.high, scale.high - step, value)
        error = np.sqrt((self.influence**2).sum(axis=2))
        variance = (error * scale.slope(value)) ** 2
        if like is not None:
            variance = np.maximum(variance, like.on(scale).variance * like.size / self.size)
        degrees = np.where(self.n_buckets > 1, self.n_buckets - 1, np.nan)
        return Measured(value, variance, degrees, np.sqrt(bins) * error)


@dataclass(frozen=True)
class Judged:
    """Bounds on each period's difference; whether it alerts alone, and with those before it."""

    lower: Floats
    upper: Floats
    alone: Bools
    together: Bools
    n_periods: Floats  # of the reference


@dataclass(frozen=True)
class Course:
    """One metric: the reference whole and by period, the later periods, and their windows."""

    whole: Sampled
    before: Sampled
    after: Sampled
    windows: Floats

    def judged(self, rule: Rule, models: Ints, bins: int = 0) -> Judged:
        """`models` numbers each series' model. `bins` are those of a calibration error."""
        scale, whole = rule.scale, self.whole
        excess, n_periods = rule.excess(self.before.on(scale), models)
        of_mean = excess / np.fmax(n_periods, 1)
        reference = replace(whole.on(scale), value=whole.value)
        periods = self.after.on(scale, whole, bins)
        lower, upper, alone = rule.test(periods, reference, excess + of_mean)
        joint = self.after.over_windows(self.windows).on(scale, whole, bins)
        *_, together = rule.test(joint, reference, excess / WINDOW + of_mean)
        together[:, : WINDOW - 1] = False
        return Judged(lower, upper, alone, together, np.broadcast_to(n_periods, alone.shape))


def windows(summary: Summary, n_steps: int) -> Summary:
    """Without buckets, and with each STEP's rows also in the steps just after it."""
    shifts = pl.DataFrame({"_shift": np.arange(WINDOW)})
    unread = [name for name in summary.plan.tables if name not in summary.plan.readings]
    frame = summary.frame.drop(*unread, GROUP, BUCKET, strict=False).join(shifts, how="cross")
    frame = frame.with_columns(pl.col(STEP) + pl.col("_shift")).filter(pl.col(STEP) < n_steps)
    return replace(summary, frame=frame).roll_up([SEGMENT, STEP])
