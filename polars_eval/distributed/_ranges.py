"""Computes ranking metrics exactly, from one range of the sorted scores at a time.

All entries stand in one order: by group, then by falling score. *Cuts* divide that order into
*ranges*, and never separate tied scores. Only a group that a cut runs through spans several ranges.
So all that a range needs from the others is, for each of its two cuts, the weight of each class
above the cut and in the cut's whole group.

A *piece* is a frame of entries: GROUP, `score`, `positive` and WEIGHT.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries
from polars_eval._statistics.ranking import Ranking, Steps, Term
from polars_eval._statistics.ranking_table import tally_ties

# The sample only balances the ranges, so its size does not affect the result.
_SAMPLED_SHARE = 1 / 8192
_SMALLEST_SAMPLE = 32
_ABOVE, _IN_GROUP = 0, 1


class Cut(NamedTuple):
    """A boundary between ranges, just before the entries of this group that have this score."""

    group: int
    score: float


def sample(entries: Entries, seed: int) -> Entries:
    """Draws a few entries at random, each weighted by the number of entries that it stands for."""
    n = entries.frame.height
    size = min(n, max(_SMALLEST_SAMPLE, round(n * _SAMPLED_SHARE)))
    rows = np.sort(np.random.default_rng(seed).choice(n, size, replace=False))
    frame = entries.frame[rows].with_columns(pl.lit(n / max(size, 1)).alias(WEIGHT))
    return Entries(frame, np.searchsorted(rows, entries.offsets))


def choose_cuts(samples: Entries, range_size: int, fewest_ranges: int) -> list[Cut]:
    """Chooses the cuts, including both ends, so that the ranges hold about equally many entries."""
    ordered = tally_ties(samples).grouped()
    total = float(ordered[WEIGHT].sum())
    n_ranges = max(fewest_ranges, math.ceil(total / range_size)) if total else 1
    rows = np.searchsorted(ordered[WEIGHT].cum_sum(), np.arange(1, n_ranges) * total / n_ranges)
    inner = [Cut(*row) for row in ordered.select(GROUP, "score")[rows].rows()]
    last_group = max(samples.n_groups - 1, 0)
    return [Cut(0, math.inf), *dict.fromkeys(inner), Cut(last_group, -math.inf)]


def weights_around(piece: pl.DataFrame, cuts: Sequence[Cut]) -> Floats:
    """Returns the weight of each class above each cut within its group, and in that whole group.

    The array's axes are cuts × [above, whole group] × [positives, negatives]. The piece must be
    sorted. The arrays of several pieces add up to that of their union.
    """
    around = []
    for group, own_cuts in groupby(cuts, key=lambda cut: cut.group):
        rows = between(piece, Cut(group, math.inf), Cut(group, -math.inf))
        weight, positive = rows[WEIGHT].to_numpy(), rows["positive"].to_numpy()
        running = np.zeros((2, rows.height + 1))
        for of_class, is_member in zip(running, (positive, ~positive), strict=True):
            np.cumsum(weight * is_member, dtype=np.float64, out=of_class[1:])
        around += [running[:, [_position(rows, cut), -1]].T for cut in own_cuts]
    return np.array(around)


def between(piece: pl.DataFrame, start: Cut, stop: Cut) -> pl.DataFrame:
    """Returns the entries of a sorted piece that lie between two cuts."""
    return piece[_position(piece, start) : _position(piece, stop)]


def read_range(
    piece: pl.DataFrame, start: Cut, stop: Cut, around: Floats, terms: Mapping[str, Term]
) -> pl.DataFrame:
    """Returns GROUP, and what one range contributes to each reading of the ranking.

    The piece holds all of the range's entries. `around` is `weights_around` for its two cuts,
    summed over all the data.
    """
    groups = np.arange(start.group, stop.group + 1, dtype=np.uint32)
    renumbered = piece.with_columns(pl.col(GROUP).cast(pl.UInt32) - start.group)
    entries = Entries.from_grouped(renumbered.cast({WEIGHT: pl.Float64}), len(groups))
    ranking = Ranking.of(entries)
    above, in_group = np.zeros((2, len(groups))), np.array(ranking.class_totals)
    above[:, 0] = around[0, _ABOVE]
    in_group[:, 0], in_group[:, -1] = around[:, _IN_GROUP]
    placed = {name: _within_whole(term, above, in_group) for name, term in terms.items()}
    return pl.DataFrame({GROUP: groups, **ranking.read(placed)})


def merge_readings(*parts: pl.DataFrame, terms: Mapping[str, Term]) -> pl.DataFrame:
    """Combines the contributions of ranges per group, by each term's sum or maximum."""
    merged = [
        pl.col(name).sum() if term.combine == "sum" else pl.col(name).nan_max()
        for name, term in terms.items()
    ]
    return pl.concat(parts).group_by(GROUP).agg(merged)


def _position(piece: pl.DataFrame, cut: Cut) -> int:
    """Counts the entries of a sorted piece that lie before the cut."""
    groups, scores = piece[GROUP], piece["score"]
    return bisect_left(
        range(piece.height), (cut.group, -cut.score), key=lambda row: (groups[row], -scores[row])
    )


def _within_whole(term: Term, above: Floats, in_group: Floats) -> Term:
    """Adapts a term so that it sees a range's steps with the counts of the whole ranking."""

    def of_steps(steps: Steps) -> Floats:
        return term.of_steps(_StepsOfWhole(steps, above, in_group), *term.arguments)

    return Term(of_steps, term.combine)


class _StepsOfWhole(Steps):
    """The steps of one range, with the counts that they have within the whole ranking.

    `above` is the weight in higher ranges, and `in_group` the weight in the whole group. The axes
    of each are [positives, negatives] × groups.
    """

    def __init__(self, own: Steps, above: Floats, in_group: Floats) -> None:
        self.positives, self.negatives = own.positives, own.negatives
        self._own, self._higher, self._in_group = own, above, in_group

    @cached_property
    def tp(self) -> Floats:
        return self._own.tp + self._per_step(self._higher[0])

    @cached_property
    def fp(self) -> Floats:
        return self._own.fp + self._per_step(self._higher[1])

    @cached_property
    def all_positives(self) -> Floats:
        return self._per_step(self._in_group[0])

    @cached_property
    def all_negatives(self) -> Floats:
        return self._per_step(self._in_group[1])

    def _per_step(self, per_group: Floats) -> Floats:
        return self._own.spread(per_group[self._own.groups])
