"""Line simplification: chooses a few points of a long line that draw the same picture."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from polars_eval._formulas.arrays import Floats

Indices: TypeAlias = NDArray[np.intp]

# Tolerances: how far a thinned line may stray, as a share of a panel's side. We chose them to be a
# sixth of a pixel and one pixel, on a panel of 340 pixels.
FINEST, COARSEST = 0.0005, 0.003
POINTS_PER_CHART = 2000
LANDMARKS_PER_LINE = 50


def thin(lines: Sequence[tuple[Floats, Floats]]) -> list[Indices]:
    """The indices of the points to keep in each of a chart's lines, given as x and y from 0 to 1.

    The Douglas-Peucker algorithm keeps ends and corners. Some evenly spaced points, the landmarks,
    stay too, so that straight stretches have tooltips. The tolerance is `FINEST`, and grows up to
    `COARSEST` only when the chart would hold more than `POINTS_PER_CHART` points.
    """
    landmarks = min(LANDMARKS_PER_LINE, POINTS_PER_CHART // (4 * len(lines)))
    candidates = [_entering_or_leaving_a_cell(x, y) for x, y in lines]
    importances = []
    for (x, y), kept in zip(lines, candidates, strict=True):
        importance = _importance(x[kept], y[kept])
        importance[evenly_along(x[kept], y[kept], landmarks)] = np.inf
        importances.append(importance)
    ranked = np.sort(np.concatenate(importances))[::-1]
    tolerance = min(ranked[POINTS_PER_CHART], COARSEST) if len(ranked) > POINTS_PER_CHART else 0
    return [kept[each > tolerance] for kept, each in zip(candidates, importances, strict=True)]


def thin_together(lines: Sequence[tuple[Floats, Sequence[Floats]]]) -> list[Indices]:
    """Thin lines that each have several series of y, such as a curve and the edges of its band.

    A point is kept if `thin` keeps it for any of the line's series.
    """
    thinned = iter(thin([(x, np.nan_to_num(y)) for x, heights in lines for y in heights]))
    return [np.unique(np.concatenate([next(thinned) for _ in heights])) for _, heights in lines]


def evenly_along(x: Floats, y: Floats, count: int) -> Indices:
    """The indices of at most `count` points at equal distances along the line.

    A line with no more than `count` points keeps them all.
    """
    if len(x) <= count:
        return np.arange(len(x))
    travelled = np.r_[0, np.cumsum(np.hypot(np.diff(x), np.diff(y)))]
    return np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], count)))


def _entering_or_leaving_a_cell(x: Floats, y: Floats) -> Indices:
    """The indices of the first and last point of each visit to a cell of a fine grid.

    This is a fast first pass: what a line does within one cell is too small to see.
    """
    column, row = np.floor(x / FINEST), np.floor(y / FINEST)
    moves = (column[1:] != column[:-1]) | (row[1:] != row[:-1])
    return np.flatnonzero((np.r_[True, moves] | np.r_[moves, True])[: len(x)])


def _importance(x: Floats, y: Floats) -> Floats:
    """The largest tolerance at which the Douglas-Peucker algorithm keeps each point."""
    points = x + 1j * y
    importance = np.zeros(len(points))
    importance[:1] = importance[-1:] = np.inf
    spans = [(0, len(points) - 1, np.inf)]
    while spans:
        start, end, ceiling = spans.pop()
        if end - start < 2:
            continue
        chord, offsets = points[end] - points[start], points[start + 1 : end] - points[start]
        nearest = np.clip((offsets / chord).real, 0, 1) * chord if chord else 0
        distances = np.abs(offsets - nearest)
        farthest = start + 1 + int(distances.argmax())
        if (distance := min(distances.max(), ceiling)) > FINEST:
            importance[farthest] = distance
            spans += [(start, farthest, distance), (farthest, end, distance)]
    return importance
