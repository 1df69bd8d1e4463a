"""Transformations under which a bounded metric varies about evenly to both sides."""

import math
from dataclasses import dataclass

import numpy as np

from polars_eval._formulas.arrays import Floats


@dataclass(frozen=True)
class Scale:
    """The logit for a range with two ends, the log for one with one end, or else no change."""

    low: float
    high: float

    def to(self, value: Floats) -> Floats:
        """Transforms a metric's values to this scale."""
        if math.isinf(self.low) and math.isinf(self.high):
            return value
        above = np.log(value - self.low) if math.isfinite(self.low) else 0.0
        return np.asarray(above - (np.log(self.high - value) if math.isfinite(self.high) else 0.0))

    def back(self, scaled: Floats) -> Floats:
        """Transforms values on this scale back to the metric's own."""
        if math.isfinite(self.low) and math.isfinite(self.high):
            return np.asarray(self.low + (self.high - self.low) / (1 + np.exp(-scaled)))
        if math.isfinite(self.low):
            return self.low + np.exp(scaled)
        return self.high - np.exp(-scaled) if math.isfinite(self.high) else scaled

    def slope(self, value: Floats) -> Floats:
        """The derivative of `to`, by which the delta method multiplies a standard error."""
        slope = 1 / (value - self.low) + 1 / (self.high - value)
        return np.where(slope == 0, 1.0, slope)

    def bounds(self, value: Floats, margin: Floats) -> tuple[Floats, Floats]:
        """Makes an interval that is symmetric on this scale, from a margin on the metric's own.

        A value at an end of its range has no place on the scale, and just gets ± the margin.
        """
        reach = np.array([-margin, margin])
        ends = self.back(self.to(value) + reach * self.slope(value))
        lower, upper = np.where(
            np.isfinite(ends) & np.isfinite(self.to(value)), ends, value + reach
        )
        return lower, upper


class Arcsine(Scale):
    """The arcsine of the square root, on which a proportion's variance is 1 / 4n at any value.

    Unlike the logit, it has a place for both ends of the range.
    """

    def to(self, value: Floats) -> Floats:
        return np.asarray(np.arcsin(np.sqrt((value - self.low) / (self.high - self.low))))

    def back(self, scaled: Floats) -> Floats:
        share: Floats = np.sin(scaled.clip(0, math.pi / 2)) ** 2
        return self.low + (self.high - self.low) * share

    def slope(self, value: Floats) -> Floats:
        return 0.5 / np.sqrt((value - self.low) * (self.high - value))


class Untransformed(Scale):
    """The metric's own scale, for one such as the ECE that noise keeps away from its end.

    On a log scale, a change in that noise would look like a large change in the metric.
    """

    def to(self, value: Floats) -> Floats:
        return value

    def back(self, scaled: Floats) -> Floats:
        return scaled.clip(self.low, self.high)

    def slope(self, value: Floats) -> Floats:
        return np.ones_like(value)
