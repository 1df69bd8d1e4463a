"""Thresholds in as few digits as leave every decision as it is."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polars_eval._formatting import threshold_text


@dataclass(frozen=True)
class Cuts:
    """`scores` ascend, and have the type in which they are compared with a threshold."""

    scores: NDArray[np.floating[Any]]

    def n_passed(self, threshold: float) -> int:
        """How many rows are not flagged."""
        with np.errstate(over="ignore"):
            return int(self.scores.searchsorted(self.scores.dtype.type(threshold), "right"))

    def shortest(self, threshold: float) -> float:
        """Of the numbers with the fewest digits that flag the same rows, the nearest."""
        passed = self.n_passed(threshold)
        for digits in range(1, 17) if math.isfinite(threshold) else ():
            ways = (Context(digits, rounding) for rounding in (ROUND_FLOOR, ROUND_CEILING))
            near = [float(way.create_decimal(repr(threshold))) for way in ways]
            if same := [value for value in near if self.n_passed(value) == passed]:
                return min(same, key=lambda value: abs(value - threshold))
        return threshold

    def write(self, threshold: float) -> str:
        return threshold_text(self.shortest(threshold))
