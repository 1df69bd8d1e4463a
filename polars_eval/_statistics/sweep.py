"""The confusion counts (tp, fp, fn, tn) at every distinct threshold, or at those of a grid."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries, offsets_of
from polars_eval._statistics.ranking import Ranking, running_sum
from polars_eval._statistics.ranking_table import RankingTable
from polars_eval._statistics.sorting import gather, in_blocks, side_by_side
from polars_eval._statistics.tables import tally

# Optional fields: what an entry costs, per unit of weight, on each side of the threshold.
IF_FLAGGED, IF_PASSED = "cost_if_flagged", "cost_if_passed"
FOLD = "fold"
# A field that holds each row's weight. A merged entry holds the field's weighted mean, Σw² / Σw,
# so multiplying by the entry's weight gives the Σw² that an effective sample size needs.
OWN_WEIGHT = "own_weight"


@dataclass(frozen=True)
class GridTable(RankingTable):
    """A ranking table that merges the scores between neighbouring thresholds of `grid`.

    The grid is in ascending order.
    """

    grid: tuple[float, ...]

    @property
    def compacts(self) -> bool:
        return True

    def compact(self, entries: Entries) -> Entries:
        tops = np.array([*self.grid, np.inf])
        score = tops[np.searchsorted(tops[:-1], entries.frame["score"].to_numpy())]
        keys = [name for name in ("score", "positive", FOLD) if name in entries.frame]
        return tally(Entries(entries.frame.with_columns(score=score), entries.offsets), keys)


def square_weights(entries: Entries) -> Entries:
    """Returns the entries, each weighted by the sum of its rows' squared weights."""
    return Entries(entries.frame.with_columns(pl.col(WEIGHT) * pl.col(OWN_WEIGHT)), entries.offsets)


def at_every_threshold(entries: Entries, score_type: pl.DataType) -> pl.DataFrame:
    """The counts at a threshold between each two distinct scores, from +inf down to -inf.

    The columns are GROUP, `threshold`, `tp`, `fp`, `fn`, `tn` and, if the entries have costs,
    `cost`. An entry that stands for a range of scores gives the range's lower end in `low`.
    """
    if entries.frame.is_empty():
        return at_grid(entries, np.empty(0), np.empty(0))
    ranking, order, score = Ranking.with_order(entries)
    lengths = np.diff(entries.offsets)
    groups = np.flatnonzero(lengths).astype(np.uint32)
    # Each group gains a first entry of no weight: its row at +inf.
    firsts, offsets = entries.offsets[groups], offsets_of(lengths[groups] + 1)
    is_row = np.insert(ranking.ends_step, firsts, True)
    rows = slice(None) if is_row.all() else is_row
    rows_per_group = np.add.reduceat(is_row, offsets[:-1], dtype=np.int64)
    lasts = np.cumsum(rows_per_group) - 1

    def above_and_below(values: Floats | Bools) -> tuple[Floats, Floats]:
        weighted = values if ranking.weight is None else values * ranking.weight
        padded = np.insert(weighted, firsts, 0).astype(np.float64, copy=False)
        above = running_sum(padded, offsets, whole=weighted.dtype == np.bool_, out=padded)[rows]
        below = np.repeat(above[lasts], rows_per_group)
        return above, np.subtract(below, above, out=below)

    low = entries.frame["low"].to_numpy()[order] if "low" in entries.frame else score
    threshold = np.insert(_thresholds_below(low, score, score_type), firsts, np.inf)[rows]
    threshold[lasts] = -np.inf
    classes = (ranking.positive, ~ranking.positive)
    (tp, fn), (fp, tn) = side_by_side(above_and_below, classes, len(order))
    columns = {"threshold": threshold, "tp": tp, "fp": fp, "fn": fn, "tn": tn}
    sweep = pl.DataFrame({GROUP: np.repeat(groups, rows_per_group), **columns})
    if IF_FLAGGED not in entries.frame:
        return sweep
    flagged, passed = (
        above_and_below(gather(entries.frame[name].to_numpy(), order))
        for name in (IF_FLAGGED, IF_PASSED)
    )
    return sweep.with_columns(cost=flagged[0] + passed[1])


def at_grid(entries: Entries, shown: Floats, grid: Floats) -> pl.DataFrame:
    """The counts at each threshold of `grid`, with the columns of `at_every_threshold`.

    `grid` is ascending and rounded to the scores' type. `shown` holds the same thresholds as the
    user gave them, for the `threshold` column.
    """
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
    flagged, passed = (
        above_and_below(weight * entries.frame[name].to_numpy()) for name in (IF_FLAGGED, IF_PASSED)
    )
    return sweep.with_columns(cost=flagged[0] + passed[1])


def _thresholds_below(low: Floats, high: Floats, score_type: pl.DataType) -> Floats:
    """The threshold between each entry's `low` and the next one's `high`. The last is unset."""
    own_type, thresholds = pl.Series(dtype=score_type).to_numpy().dtype, np.empty(len(high))

    def fill(rows: slice) -> None:
        thresholds[rows] = _halfway(low[rows], high[rows.start + 1 : rows.stop + 1], own_type)

    in_blocks(fill, len(high) - 1)
    return thresholds


def between(upper: Floats, lower: Floats, score_type: pl.DataType) -> Floats:
    """The threshold between two scores. Infinity stands for no score on that side."""
    with np.errstate(invalid="ignore"):
        middle = _halfway(upper, lower, pl.Series(dtype=score_type).to_numpy().dtype)
    return np.where(np.isinf(upper), upper, middle)


def _halfway(upper: Floats, lower: Floats, own_type: np.dtype[np.floating]) -> Floats:
    """The midpoints, in the scores' own type, or the lower score if no number lies in between."""
    middle = lower.astype(own_type, copy=False) / 2 + upper.astype(own_type, copy=False) / 2
    return np.where((lower < middle) & (middle < upper), middle, lower)
