"""The area under a ROC or precision-recall curve, with bounds for when points are missing.

A step of the curve that passes both positives and negatives is either a tie, or a stretch whose
points were left out, as by `approx_bins`. The frame does not always show which. Either way, the
true curve lies between those of the best and the worst ordering of that step's rows.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from polars_eval._formatting import number
from polars_eval.plot._thresholds import floats, has_both_ends, is_complete


@dataclass(frozen=True)
class Area:
    """An area under a curve, named "AUC" or "AP".

    `value` is exact if no point was left out. The area lies between `low` and `high` in any case.
    """

    name: str
    value: float
    low: float
    high: float

    @classmethod
    def under_roc(cls, curve: pl.DataFrame) -> Self:
        """The AUC by the trapezoidal rule, bounded by the lower and the upper rectangle sums."""
        width, tpr = np.diff(floats(curve["fpr"])), floats(curve["tpr"])
        low, high = float(width @ tpr[:-1]), float(width @ tpr[1:])
        return cls("AUC", (low + high) / 2, low, high)

    @classmethod
    def under_pr(cls, curve: pl.DataFrame) -> Self:
        """The average precision, Σ (recall[i] − recall[i − 1]) × precision[i].

        The bounds give each step the lowest and the highest precision that it could pass through:
        with all its negatives ranked first, or with all its positives first.
        """
        recall, precision = floats(curve["recall"]), floats(curve["precision"])
        steps = np.flatnonzero(np.diff(recall) != 0)
        before, after, reached = recall[steps], recall[steps + 1], precision[steps + 1]
        width, started_at = after - before, precision[steps]
        with np.errstate(divide="ignore", invalid="ignore"):
            # False positives over all positives. At zero recall they are unknown, so 0 is used.
            false_before = np.where(before > 0, before / started_at - before, 0)
            false_after = after / reached - after
            worst = np.where(false_after > 0, before / (before + false_after), 1)
            best = after / (after + false_before)
        value, low, high = (float(width @ each) for each in (reached, worst, best))
        return cls("AP", value, low, high)


@dataclass(frozen=True)
class Caption:
    """The text that describes a curve's area. `area` is set only if the text gives one value."""

    text: str
    area: Area | None = None

    @classmethod
    def of(cls, curve: pl.DataFrame, area: Area, binned: bool) -> Self:
        """The exact area for a complete curve, else its bounds, or the reason why it has none."""
        thresholds = floats(curve["threshold"])
        if not has_both_ends(thresholds):
            return cls("partial curve")
        if math.isnan(area.value):
            return cls("undefined: one class")
        if binned or not is_complete(thresholds):
            return cls(f"area {_rounded_down(area.low):.3f} to {_rounded_up(area.high):.3f}")
        return cls(f"{area.name} {number(area.value)}", area)


def _rounded_down(value: float) -> float:
    return math.floor(round(value * 1000, 6)) / 1000


def _rounded_up(value: float) -> float:
    return math.ceil(round(value * 1000, 6)) / 1000
