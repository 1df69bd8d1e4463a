"""The scale on which a metric has no ends, and so varies about evenly to both sides."""

import math
from dataclasses import dataclass

import numpy as np

from polars_eval._formulas.arrays import Floats


@dataclass(frozen=True)
class Scale:
    """The logit between two ends, the log from one end, or else the metric's own."""

    low: float
    high: float

    def to(self, value: Floats) -> Floats:
        if math.isinf(self.low) and math.isinf(self.high):
            return value
        above = np.log(value - self.low) if math.isfinite(self.low) else 0.0
        return np.asarray(above - (np.log(self.high - value) if math.isfinite(self.high) else 0.0))

    def back(self, scaled: Floats) -> Floats:
        if math.isfinite(self.low) and math.isfinite(self.high):
            return np.asarray(self.low + (self.high - self.low) / (1 + np.exp(-scaled)))
        if math.isfinite(self.low):
            return self.low + np.exp(scaled)
        return self.high - np.exp(-scaled) if math.isfinite(self.high) else scaled

    def slope(self, value: Floats) -> Floats:
        slope = 1 / (value - self.low) + 1 / (self.high - value)
        return np.where(slope == 0, 1.0, slope)

    def bounds(self, value: Floats, margin: Floats) -> tuple[Floats, Floats]:
        """`margin` is on the metric's own scale, which also serves a value that is at an end."""
        reach = np.array([-margin, margin])
        ends = self.back(self.to(value) + reach * self.slope(value))
        lower, upper = np.where(
            np.isfinite(ends) & np.isfinite(self.to(value)), ends, value + reach
        )
        return lower, upper


class Arcsine(Scale):
    """Keeps both ends. A proportion's variance there is 1 / 4n, whatever its value."""

    def to(self, value: Floats) -> Floats:
        return np.asarray(np.arcsin(np.sqrt((value - self.low) / (self.high - self.low))))

    def back(self, scaled: Floats) -> Floats:
        share: Floats = np.sin(scaled.clip(0, math.pi / 2)) ** 2
        return self.low + (self.high - self.low) * share

    def slope(self, value: Floats) -> Floats:
        return 0.5 / np.sqrt((value - self.low) * (self.high - value))


class Untransformed(Scale):
    """For a metric that noise holds off its end, where a log would say that noise is everything."""

    def to(self, value: Floats) -> Floats:
        return value

    def back(self, scaled: Floats) -> Floats:
        return scaled.clip(self.low, self.high)

    def slope(self, value: Floats) -> Floats:
        return np.ones_like(value)
