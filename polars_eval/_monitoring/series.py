"""A summary by segment, period and bucket, as arrays with a row per segment."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._formulas.proportions import share_and_size
from polars_eval._formulas.scales import Arcsine, Scale
from polars_eval._inference.streaming.one_pass import Estimand, OnePass
from polars_eval._monitoring.alerts import WINDOW, AlertRule, Measured
from polars_eval._statistics.entries import BUCKET, GROUP, N_BUCKETS
from polars_eval._statistics.summary import GroupSummary

SEGMENT, STEP = "_segment", "_step"
_MOST_RAISED = 4  # times a period's own variance


class Grid:
    """The roll-up of a summary to its SEGMENT and STEP, which are numbered from 0."""

    def __init__(self, summary: GroupSummary, shape: tuple[int, int], one_pass: OnePass) -> None:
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
        rarer = self.of(sums["class"]) if "class" in sums else None
        influence, n_buckets = self._placed(influence), self._placed(spread.n_buckets)
        return Sampled(value, self.of(sums["rows"]), influence, n_buckets, rarer)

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
    rarer: Floats | None = None  # the rows of the rarest class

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
        rarer = None if self.rarer is None else summed(self.rarer)
        return Sampled(value, summed(size), influence, np.fmax(filled, self.n_buckets), rarer)

    def on(self, scale: Scale, like: "Sampled | None" = None, bins: int = 0) -> Measured:
        """Few rows may vary too little by chance, so they vary at least as `like` would."""
        if self.influence is None or self.n_buckets is None:
            return Measured(self.value, 1 / (4 * self.size))
        error = np.sqrt((self.influence**2).sum(axis=2))
        variance = (error * scale.slope(self.value)) ** 2
        # At an end of its range a value shows no spread, so take that of a share of as many rows.
        is_at_end = ((self.value <= scale.low) | (self.value >= scale.high)) & ~np.isnan(error)
        rarer = self.size if self.rarer is None else np.fmax(np.fmin(self.rarer, self.size), 1)
        variance = np.where(is_at_end, isinstance(scale, Arcsine) / (4 * rarer), variance)
        if like is not None:
            usual = like.on(scale).variance * like.size / self.size
            if not isinstance(scale, Arcsine):  # an outlier in the reference must not blind us
                usual = np.minimum(usual, _MOST_RAISED * variance)
            variance = np.maximum(variance, usual)
        degrees = np.where(self.n_buckets > 1, self.n_buckets - 1, np.nan)
        return Measured(self.value, variance, degrees, np.sqrt(bins) * error)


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

    def judged(self, rule: AlertRule, models: Ints, bins: int = 0) -> Judged:
        """`models` numbers each series' model. `bins` are those of a calibration error."""
        scale, whole = rule.scale, self.whole
        excess, n_periods = rule.excess(self.before.on(scale), models)
        of_mean = excess / np.fmax(n_periods, 1)
        reference = whole.on(scale)
        periods = self.after.on(scale, whole, bins)
        lower, upper, alone = rule.test(periods, reference, excess + of_mean)
        joint = self.after.over_windows(self.windows).on(scale, whole, bins)
        *_, together = rule.test(joint, reference, excess / WINDOW + of_mean)
        together[:, : WINDOW - 1] = False
        return Judged(lower, upper, alone, together, np.broadcast_to(n_periods, alone.shape))


def windows(summary: GroupSummary, n_steps: int) -> GroupSummary:
    """Without buckets, and with each STEP's rows also in the steps just after it."""
    shifts = pl.DataFrame({"_shift": np.arange(WINDOW)})
    unread = [name for name in summary.plan.tables if name not in summary.plan.readings]
    frame = summary.frame.drop(*unread, GROUP, BUCKET, strict=False).join(shifts, how="cross")
    frame = frame.with_columns(pl.col(STEP) + pl.col("_shift")).filter(pl.col(STEP) < n_steps)
    return replace(summary, frame=frame).roll_up([SEGMENT, STEP])
