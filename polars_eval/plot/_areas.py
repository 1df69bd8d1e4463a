"""The area under a curve, and what its points prove about the curve between them.

A step that passes both positives and negatives is either a tie, or a stretch whose points were
left out, as by `approx_bins`. The frame does not always show which. Either way the true curve
lies between the best order of that step's rows and the worst.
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
    """`value` holds if no point was left out; `low` and `high` hold in any case."""

    name: str
    value: float
    low: float
    high: float

    @classmethod
    def under_roc(cls, curve: pl.DataFrame) -> Self:
        width, tpr = np.diff(floats(curve["fpr"])), floats(curve["tpr"])
        low, high = float(width @ tpr[:-1]), float(width @ tpr[1:])
        return cls("AUC", (low + high) / 2, low, high)

    @classmethod
    def under_pr(cls, curve: pl.DataFrame) -> Self:
        recall, precision = floats(curve["recall"]), floats(curve["precision"])
        steps = np.flatnonzero(np.diff(recall) != 0)
        before, after, reached = recall[steps], recall[steps + 1], precision[steps + 1]
        width, started_at = after - before, precision[steps]
        with np.errstate(divide="ignore", invalid="ignore"):
            # False positives per positive. Until a positive is found, precision does not tell.
            false_before = np.where(before > 0, before / started_at - before, 0)
            false_after = after / reached - after
            worst = np.where(false_after > 0, before / (before + false_after), 1)
            best = after / (after + false_before)
        value, low, high = (float(width @ each) for each in (reached, worst, best))
        return cls("AP", value, low, high)


@dataclass(frozen=True)
class Caption:
    """What a curve may claim. `area` is None unless the text gives it as one figure."""

    text: str
    area: Area | None = None

    @classmethod
    def of(cls, curve: pl.DataFrame, area: Area, binned: bool) -> Self:
        thresholds = floats(curve["threshold"])
        if not has_both_ends(thresholds):
            return cls("partial curve")
        if math.isnan(area.value):
            return cls("undefined: one class")
        if binned or not is_complete(thresholds):
            return cls(f"area {_down(area.low):.3f} to {_up(area.high):.3f}")
        return cls(f"{area.name} {number(area.value)}", area)


def _down(value: float) -> float:
    return math.floor(round(value * 1000, 6)) / 1000


def _up(value: float) -> float:
    return math.ceil(round(value * 1000, 6)) / 1000
