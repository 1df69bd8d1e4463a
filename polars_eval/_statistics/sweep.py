"""The four counts at many thresholds: at every distinct one, or at those of a grid."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_eval._statistics.entries import GROUP, Entries, Floats, Ints
from polars_eval._statistics.ranking import Ranking, RankingTable, Steps, running_sum
from polars_eval._statistics.tables import tally

# Optional fields: what an entry costs, per unit of weight, on each side of the threshold.
IF_FLAGGED, IF_PASSED = "cost_if_flagged", "cost_if_passed"
FOLD = "fold"


@dataclass(frozen=True)
class GridTable(RankingTable):
    """Tells scores apart only as far as the thresholds of `grid` (ascending) do."""

    grid: tuple[float, ...]

    @property
    def compacts(self) -> bool:
        return True

    def compact(self, entries: Entries) -> Entries:
        tops = np.array([*self.grid, np.inf])
        score = tops[np.searchsorted(tops[:-1], entries.frame["score"].to_numpy())]
        keys = [name for name in ("score", "positive", FOLD) if name in entries.frame]
        return tally(Entries(entries.frame.with_columns(score=score), entries.offsets), keys)


def at_every_threshold(entries: Entries, score_type: pl.DataType) -> pl.DataFrame:
    """GROUP, `threshold`, `tp`, `fp`, `fn`, `tn` and any `cost`, from +inf down to -inf.

    Entries that stand for a range of scores give its lower end in `low`.
    """
    if entries.frame.is_empty():
        return at_grid(entries, np.empty(0), np.empty(0))
    ranking, order, score = Ranking.with_order(entries)
    steps = Steps(ranking, 0, len(order), (0.0, 0.0))
    ends = slice(None) if ranking.ends_step.all() else np.flatnonzero(ranking.ends_step)
    high = score[ends]
    low = entries.frame["low"].to_numpy()[order[ends]] if "low" in entries.frame else high
    lengths = np.diff(steps.offsets)
    firsts, lasts = steps.offsets[:-1][lengths > 0], steps.offsets[1:][lengths > 0] - 1
    rows_per_group = lengths[lengths > 0] + 1

    def above_and_below(running: Floats) -> tuple[Floats, Floats]:
        above = np.insert(running, firsts, 0.0)
        below = np.repeat(running[lasts], rows_per_group)
        return above, np.subtract(below, above, out=below)

    threshold = np.append(_between(high[1:], low[:-1], score_type), -np.inf)
    threshold[lasts] = -np.inf
    groups = (steps.groups.start + np.flatnonzero(lengths)).astype(np.uint32)
    (tp, fn), (fp, tn) = above_and_below(steps.tp), above_and_below(steps.fp)
    columns = {GROUP: np.repeat(groups, rows_per_group)}
    sweep = pl.DataFrame(columns).with_columns(
        threshold=np.insert(threshold, firsts, np.inf), tp=tp, fp=fp, fn=fn, tn=tn
    )
    if IF_FLAGGED not in entries.frame:
        return sweep
    flagged, passed = (
        above_and_below(running_sum(_weighted(entries, name)[order], entries.offsets)[ends])
        for name in (IF_FLAGGED, IF_PASSED)
    )
    return sweep.with_columns(cost=flagged[0] + passed[1])


def at_grid(entries: Entries, shown: Floats, grid: Floats) -> pl.DataFrame:
    """As `at_every_threshold`, at the ascending `grid`; `shown` is the grid as the user gave it."""
    lengths = np.diff(entries.offsets)
    groups, size = np.flatnonzero(lengths).astype(np.uint32), len(grid) + 1
    cell: Ints = np.repeat(np.arange(len(groups)) * size, lengths[groups])
    cell += len(grid) - np.searchsorted(grid, entries.frame["score"].to_numpy())

    def above_and_below(values: Floats) -> tuple[Floats, Floats]:
        sums = np.bincount(cell, values, len(groups) * size).astype(np.float64).reshape(-1, size)
        from_the_top, from_the_bottom = sums.cumsum(axis=1), sums[:, ::-1].cumsum(axis=1)[:, ::-1]
        return from_the_top[:, :-1].ravel(), from_the_bottom[:, 1:].ravel()

    positive = entries.frame["positive"].to_numpy()
    weight = np.ones(len(positive)) if entries.weight is None else entries.weight
    (tp, fn), (fp, tn) = above_and_below(weight * positive), above_and_below(weight * ~positive)
    sweep = pl.DataFrame({GROUP: np.repeat(groups, len(grid))}).with_columns(
        threshold=np.tile(shown[::-1], len(groups)), tp=tp, fp=fp, fn=fn, tn=tn
    )
    if IF_FLAGGED not in entries.frame:
        return sweep
    flagged, passed = (above_and_below(_weighted(entries, n)) for n in (IF_FLAGGED, IF_PASSED))
    return sweep.with_columns(cost=flagged[0] + passed[1])


def _weighted(entries: Entries, field: str) -> Floats:
    values: Floats = entries.frame[field].to_numpy()
    return values if entries.weight is None else values * entries.weight


def _between(low: Floats, high: Floats, score_type: pl.DataType) -> Floats:
    """Halfway, in the scores' own type; or the lower score, if no number lies between."""
    own_type: Any = np.float32 if score_type == pl.Float32 else np.float64
    middle: Floats = low.astype(own_type, copy=False) / 2
    middle += high.astype(own_type, copy=False) / 2
    stuck = (middle <= low) | (middle >= high)
    middle[stuck] = low[stuck]
    return middle.astype(np.float64, copy=False)
