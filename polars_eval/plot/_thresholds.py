"""Formats a curve's thresholds, and detects from them whether rows have been removed."""

import numpy as np
import polars as pl

from polars_eval._formatting import threshold_text
from polars_eval._formulas.arrays import Floats
from polars_eval.plot._thinning import Indices


def floats(column: pl.Series) -> Floats:
    """The column as Float64, with NaN for null."""
    return column.cast(pl.Float64).to_numpy()


def threshold_labels(thresholds: Floats, rows: Indices) -> list[str]:
    """The text of the thresholds at `rows`, out of all a curve's thresholds in descending order.

    Rounding moves each by at most 1/10,000 of its size and of the gap to its nearest neighbour.
    """
    labels = []
    for row in rows:
        neighbours = thresholds[max(row - 1, 0) : row + 2]
        gap = np.abs(np.diff(neighbours)).min(initial=abs(thresholds[row]))
        text = threshold_text(float(thresholds[row]), within=float(gap) / 10_000)
        sign = {np.inf: "∞", -np.inf: "−∞"}.get(thresholds[row])
        labels.append(f"{sign} ({text})" if sign else text)
    return labels


def has_both_ends(thresholds: Floats) -> bool:
    """Whether descending thresholds run from +inf to -inf."""
    return len(thresholds) >= 2 and thresholds[0] == np.inf and thresholds[-1] == -np.inf


def is_complete(thresholds: Floats) -> bool:
    """Whether descending thresholds run from +inf to -inf with no sign of a missing row.

    Each threshold lies halfway between two scores, so the gap between neighbours is the sum of
    their distances to the score they share: g[i] = d[i] + d[i + 1]. Any alternating sum
    g[i] - g[i + 1] + … + g[j] then comes to d[i] + d[j + 1], which cannot be negative. Taking
    rows out breaks that, unless what remains is smoothly spaced.
    """
    if not has_both_ends(thresholds):
        return False
    finite = thresholds[1:-1]
    if len(finite) < 4:
        return True
    gaps = -np.diff(finite)
    # Rounding has moved each threshold a little, and moves the running sums too.
    slack = 4 * (_spacing(finite)[1:] + np.spacing(finite[0] - finite[-1]))
    rounding = np.r_[0, np.cumsum(slack)]
    gaps[1::2] *= -1
    alternating = np.r_[0, np.cumsum(gaps)]
    for first, sums in ((0, alternating), (1, -alternating)):
        highest_start = np.maximum.accumulate((sums + rounding)[first::2])
        ends = (sums + rounding)[first + 1 :: 2]
        if (ends < highest_start[: len(ends)]).any():
            return False
    return True


def _spacing(thresholds: Floats) -> Floats:
    """How far rounding may have moved each threshold, in Float32 if all fit that type exactly."""
    with np.errstate(over="ignore"):
        single = thresholds.astype(np.float32)
    own_type = single if (single == thresholds).all() else thresholds
    size = np.abs(own_type)
    return np.spacing(np.maximum(size, np.roll(size, 1))).astype(np.float64)
