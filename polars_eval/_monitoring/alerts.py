"""The alert rule, for one metric of many series at once.

Arrays have a row per series and a column per period, in order. NaN stands for no value.
"""

from dataclasses import dataclass

import numpy as np

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._formulas.distributions import (
    t_critical_value,
)
from polars_eval._formulas.scales import Arcsine, Scale, Untransformed
from polars_eval._formulas.tolerances import SUMMED_ROUNDING
from polars_eval._metrics.mechanism.declaration import Better, Declaration, oriented

WINDOW = 4


def scale_for(declared: Declaration) -> Scale:
    """The arcsine for a share or a score between two ends, and the log for a loss."""
    if declared.n_bins:
        return Untransformed(*declared.bounds)
    is_loss = declared.form == "mean" and declared.better == "lower"
    is_share = np.isfinite(declared.bounds).all() and not is_loss
    return (Arcsine if is_share else Scale)(*declared.bounds)


@dataclass(frozen=True)
class Measured:
    """`variance` is on the rule's scale. `floor` is how far noise alone raises the value."""

    value: Floats
    variance: Floats
    degrees: Floats | float = np.inf
    floor: Floats | float = 0.0


@dataclass(frozen=True)
class AlertRule:
    """`chance` is that of a false alarm in one test."""

    scale: Scale
    better: Better
    margin: float
    chance: float

    @property
    def _is_log(self) -> bool:
        return type(self.scale) is Scale and bool(
            np.isfinite([self.scale.low, self.scale.high]).any()
        )

    def excess(self, periods: Measured, models: Ints) -> tuple[Floats, Floats]:
        """How much the reference's periods vary beyond their sampling, and how many show it.

        Among many segments, one will have had a calm reference by luck, and would then raise false
        alarms. So each gets at least what is usual for the segments of its model.
        """
        scaled = self.scale.to(periods.value)
        is_known = ~np.isnan(scaled) & np.isfinite(periods.variance)
        n = is_known.sum(axis=1, keepdims=True).astype(np.float64)

        def mean(values: Floats) -> Floats:
            means: Floats = np.where(is_known, values, 0).sum(axis=1, keepdims=True) / n
            return means

        variance = periods.variance
        if self._is_log:  # as multiples of the mean: a period with next to no loss has no log
            size = np.exp(scaled if np.isfinite(self.scale.low) else -scaled)
            scaled = size / mean(size)
            variance = variance * scaled**2
        between = mean((scaled - mean(scaled)) ** 2) * n / (n - 1)
        sampling = mean(variance)
        excess = np.fmax(between - sampling, 0.0)
        for model in np.unique(models):
            peers = (models == model)[:, None] & (n > 1) & (sampling > 0)
            if peers.any():
                own, noise = excess[peers], sampling[peers]
                # The smaller of two readings, so that segments of another size do not mislead.
                usual = np.minimum(np.median(own), np.median(own / noise) * noise)
                excess[peers] = np.maximum(own, usual)
        return excess, n

    def test(
        self, tested: Measured, reference: Measured, excess: Floats
    ) -> tuple[Floats, Floats, Bools]:
        """Bounds on the difference from the reference, and whether all between them is too bad."""
        has_target = self.better not in ("higher", "lower")
        quantile = t_critical_value(
            self.chance / (2 if has_target else 1), np.minimum(tested.degrees, 1e9)
        )
        of_reference = reference.variance
        if self._is_log:
            # Its own standard errors: on a log scale, one outlier in it would excuse any rise.
            of_reference = (np.log1p(quantile * np.sqrt(of_reference)) / quantile) ** 2
        variance = tested.variance + of_reference + excess
        reach = np.multiply.outer([-1, 1], quantile * np.sqrt(variance))
        # Each side moves by its share of the variance: the scale has another slope at each.
        share = np.nan_to_num(of_reference / variance)
        own, its = self.scale.to(tested.value), self.scale.to(reference.value)
        moved = np.nan_to_num(self.scale.back(its - share * reach) - reference.value)
        lower, upper = self.scale.back(own + (1 - share) * reach) - moved
        lower = np.minimum(lower, tested.value)
        lower = np.maximum(lower - tested.floor, np.minimum(lower, self.scale.low))
        upper = np.maximum(upper, tested.value)
        ideal = {"higher": np.inf, "lower": -np.inf, "zero": 0.0, "one": 1.0}[self.better]
        at_best = oriented(self.better, np.clip(ideal, lower, upper))
        allowed = self.margin + SUMMED_ROUNDING * abs(reference.value)
        is_worse = at_best < oriented(self.better, reference.value) - allowed
        return lower - reference.value, upper - reference.value, is_worse
