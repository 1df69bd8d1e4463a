"""Rankings that hold the numbers of grid cells and their weights, but no actual score.

A score's cell is its `grid_position` without the last `shift` bits. All entries of a group have the
same shift: the smallest allowed one that leaves few enough cells. So the tables give the same
result in whatever order they are merged.

An entry's *kind* is 2 × its bucket, plus 1 if it is positive. Without buckets it is 0 or 1.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats, Ints
from polars_eval._statistics.binned_ranking import grid_position, read_with_bounds, smallest_shift
from polars_eval._statistics.entries import BUCKET, GROUP, N_BUCKETS, WEIGHT, Entries, offsets_of
from polars_eval._statistics.hashing import UInt64s
from polars_eval._statistics.ranking import Ranking, Term
from polars_eval._statistics.ranking_table import RankingTable
from polars_eval._statistics.tables import Table

_CellEntries: TypeAlias = tuple[UInt64s, Ints, Floats]  # cells, kinds and weights

BITS_PER_DOUBLING = 51  # a doubling of a score below 0.5 spans 2^51 grid positions

# These sizes are our choices.
_CELLS_PER_BIN = 4
_MOST_NODES = 160  # cell boundaries per group in a BucketTable
_GROUPS_AT_ONCE = 256  # limits the memory of `leaving_out`
_SAMPLE = 1024  # rows from which a large group's shift is first estimated


def hiding_shift(bins: int) -> int:
    """The smallest shift that a stored summary uses, so that it reveals no exact score.

    On that grid, each doubling of a score spans about `bins` cells, and at most 2^19.
    """
    return BITS_PER_DOUBLING - min(19, math.ceil(math.log2(bins)))


def without_scores(table: Table[Any], bins: int) -> Table[Any]:
    """Replaces a ranking table by the grid table that is stored for it. Others are unchanged."""
    if BUCKET in table.fields:
        return BucketTable(table.fields, table.weight, _MOST_NODES, hiding_shift(bins))
    if table.ranks_scores:
        return CellTable(table.fields, table.weight, bins * _CELLS_PER_BIN, hiding_shift(bins))
    return table


@dataclass(frozen=True)
class CellTable(RankingTable):
    """A ranking of at most `most_cells` grid cells per group, with at least `least_shift`.

    Compacted entries have the fields `cell`, `shift`, `positive` and the weight. Within a group
    they are sorted by cell, and then by kind.
    """

    most_cells: int
    least_shift: int

    @property
    def compacts(self) -> bool:
        return True

    @property
    def pools_buckets(self) -> bool:
        return True

    def compact(self, entries: Entries) -> Entries:
        cells, shifts, kinds, weights = (
            [np.empty(0, np.uint64)],
            [],
            [np.empty(0, np.int64)],
            [np.empty(0)],
        )
        for position, shift, kind, weight in self._groups(entries):
            # A sample never needs a coarser grid than all rows do, so its shift is a safe start.
            if len(position) > 4 * _SAMPLE:
                sample = position[:: len(position) // _SAMPLE]
                shift = max(shift, smallest_shift(sample, self.most_cells))
                position, kind, weight = self._tabulate(position, shift, kind, weight)
                position <<= np.uint64(shift)
            if len(position):
                shift = self._shift_for(_distinct(position), shift)
                position, kind, weight = self._tabulate(position, shift, kind, weight)
            cells.append(position)
            shifts.append(shift)
            kinds.append(kind)
            weights.append(weight)
        lengths = np.array([len(each) for each in cells[1:]], dtype=np.int64)
        kind = np.concatenate(kinds)
        columns = {
            "cell": np.concatenate(cells).astype(
                np.uint32 if self.least_shift >= 32 else np.uint64
            ),
            "shift": np.repeat(np.array(shifts, dtype=np.uint8), lengths),
            "positive": kind % 2 == 1,
            **({BUCKET: (kind // 2).astype(np.uint8)} if BUCKET in self.fields else {}),
            WEIGHT: np.concatenate(weights),
        }
        return Entries(pl.DataFrame(columns), offsets_of(lengths))

    def read(self, entries: Entries, readings: Mapping[str, Term]) -> pl.DataFrame:
        """Takes the readings and their bounds with each cell as a bin: see `read_with_bounds`."""
        low = pl.col("cell").rank("dense").cast(pl.Float64)
        ranked = entries.frame.with_columns(low=low, score=low + 0.5)
        return read_with_bounds(Entries(ranked, entries.offsets), readings)

    def _groups(self, entries: Entries) -> Iterator[tuple[UInt64s, int, Ints, Floats]]:
        """Yields each group's grid positions, smallest possible shift, kinds and weights."""
        frame = entries.frame
        if "score" in frame:
            shift = np.full(frame.height, self.least_shift, dtype=np.uint8)
            position = grid_position(frame) >> shift << shift
        else:
            shift = frame["shift"].to_numpy()
            position = frame["cell"].to_numpy().astype(np.uint64) << shift
        kind = frame["positive"].to_numpy().astype(np.int64)
        if BUCKET in frame:
            kind += 2 * frame[BUCKET].to_numpy()
        weight = np.ones(frame.height) if entries.weight is None else entries.weight
        for rows in (slice(*ends) for ends in pairwise(entries.offsets.tolist())):
            yield position[rows], int(shift[rows].max(initial=0)), kind[rows], weight[rows]

    def _shift_for(self, distinct: UInt64s, least: int) -> int:
        """The smallest shift, from `least` up, at which these positions fit in the table."""
        return max(least, smallest_shift(distinct, self.most_cells))

    def _tabulate(self, position: UInt64s, shift: int, kind: Ints, weight: Floats) -> _CellEntries:
        """Sums the weights by cell and kind, on the grid with this shift."""
        cells, row = _distinct_with_inverse(position >> np.uint64(shift))
        return _nonzero_entries(cells, _sums(2 * row + kind, weight, 2 * len(cells)))


class BucketTable(CellTable):
    """A coarse ranking per bucket, from which the jackknife gets a ranking metric's variance.

    It is too coarse to give the metric's value. A row's weight is split between the two boundaries
    (*nodes*) of its cell in proportion to how near it is to each, which is linear binning. So
    models whose scores differ a little also differ only a little here.
    """

    @classmethod
    def beside(cls, table: Table[Any]) -> "BucketTable":
        """Makes the bucket table that accompanies a ranking table."""
        fields = {**table.fields, BUCKET: pl.col(BUCKET)}
        return cls(fields, table.weight, _MOST_NODES, least_shift=0)

    def leaving_out(self, entries: Entries, readings: Mapping[str, Term]) -> dict[str, Floats]:
        """The leave-one-bucket-out readings, with N_BUCKETS + 1 values for each group in turn.

        A group's last value is the reading with no bucket left out.
        """
        parts = []
        for first in range(0, max(entries.n_groups, 1), _GROUPS_AT_ONCE):
            offsets = entries.offsets[first : first + _GROUPS_AT_ONCE + 1]
            some = Entries(entries.frame[offsets[0] : offsets[-1]], offsets - offsets[0])
            parts.append(Ranking.of(_without_each_bucket(some)).read(readings))
        return {name: np.concatenate([part[name] for part in parts]) for name in readings}

    def _shift_for(self, distinct: UInt64s, least: int) -> int:
        for shift in range(super()._shift_for(distinct, least), 64):
            below, is_inside = distinct >> np.uint64(shift), distinct & np.uint64(2**shift - 1) > 0
            if len(_distinct(np.append(below, below[is_inside] + np.uint64(1)))) <= self.most_cells:
                break
        return shift

    def _tabulate(self, position: UInt64s, shift: int, kind: Ints, weight: Floats) -> _CellEntries:
        cells, row = _distinct_with_inverse(position >> np.uint64(shift))
        nodes, width = _distinct(np.append(cells, cells + np.uint64(1))), 2 * N_BUCKETS
        slot, size = (width * np.searchsorted(nodes, cells)).take(row) + kind, width * len(nodes)
        upper = weight * ((position & np.uint64(2**shift - 1)).view(np.int64) / 2.0**shift)
        return _nonzero_entries(
            nodes, _sums(slot, weight - upper, size) + _sums(slot + width, upper, size)
        )


def _nonzero_entries(cells: UInt64s, weights: Floats) -> _CellEntries:
    """Lists the cell, kind and weight of each non-zero item in a flat cells × kinds table."""
    table = weights.reshape(len(cells), -1)
    row, kind = table.nonzero()
    return cells[row], kind, table[row, kind]


def _distinct_with_inverse(words: UInt64s) -> tuple[UInt64s, Ints]:
    """The sorted distinct values, and the index of each input among them.

    A lookup table replaces the sort if the values span a narrow range.
    """
    low = words.min()
    span = int(words.max() - low) + 1
    if span > 4 * len(words):
        distinct = _distinct(words)
        return distinct, np.searchsorted(distinct, words)
    above, occurs = (words - low).view(np.int64), np.zeros(span, dtype=np.int64)
    occurs[above] = 1
    return np.flatnonzero(occurs).astype(np.uint64) + low, (occurs.cumsum() - 1).take(above)


def _distinct(words: UInt64s) -> UInt64s:
    words = np.sort(words)
    distinct: UInt64s = words[np.append(True, words[1:] != words[:-1])]
    return distinct


def _sums(slot: Ints, weight: Floats, size: int) -> Floats:
    return np.bincount(slot, weight, size).astype(np.float64, copy=False)


def _without_each_bucket(entries: Entries) -> Entries:
    """Expands each group into N_BUCKETS + 1 groups: one without each bucket, and one with all.

    Each new group has an entry for every node and class that has weight.
    """
    frame = entries.grouped()
    node = frame.select(pl.struct(GROUP, "cell").rle_id()).to_series().to_numpy().astype(np.int64)
    slot = 2 * node + frame["positive"].to_numpy()
    offsets = 2 * np.append(node, node.max(initial=-1) + 1)[entries.offsets]
    table = np.zeros((offsets[-1], N_BUCKETS))
    table[slot, frame[BUCKET].to_numpy()] = frame[WEIGHT].to_numpy()
    kept = np.einsum("sb,kb->ks", table, 1 - np.eye(N_BUCKETS + 1, N_BUCKETS))
    spans = list(pairwise(offsets.tolist()))
    weight = np.concatenate([np.empty(0), *(kept[:, a:b].ravel() for a, b in spans)])
    slots = np.concatenate([slot[:0], *(np.tile(np.arange(a, b), N_BUCKETS + 1) for a, b in spans)])
    columns = {"score": (slots // 2).astype(np.float64), "positive": slots % 2 == 1, WEIGHT: weight}
    every = Entries(pl.DataFrame(columns), offsets_of(np.repeat(np.diff(offsets), N_BUCKETS + 1)))
    return every.filter(every.frame[WEIGHT] > 0)
