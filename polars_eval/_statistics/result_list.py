"""A query's results with their gains, sorted once for all readings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from polars_eval._statistics.entries import Entries, Floats, Ints
from polars_eval._statistics.ranking import running_sum
from polars_eval._statistics.sorting import sort_order
from polars_eval._statistics.tables import Table

NOT_RETRIEVED = -np.inf


@dataclass(frozen=True)
class Ties:
    """The runs of equal scores that hold a relevant row. Each array has one value per run.

    Attributes
    ----------
    size, relevant, gain
        The weight of its rows, of the relevant among them, and their weighted gain.
    ahead, relevant_ahead
        The weight of the rows with a higher score, and of the relevant among them.
    all_relevant
        The weight of the query's relevant rows, retrieved or not.
    """

    group: Ints
    size: Floats
    relevant: Floats
    gain: Floats
    ahead: Floats
    relevant_ahead: Floats
    all_relevant: Floats

    @classmethod
    def of(cls, entries: Entries, ranked_by: str) -> Self:
        offsets, weight = entries.offsets, entries.weight
        order, score = sort_order(entries.frame[ranked_by].to_numpy(), offsets)
        gain = entries.frame["gain"].to_numpy()[order]
        is_edge = np.ones(len(score) + 1, dtype=np.bool_)
        np.not_equal(score[1:], score[:-1], out=is_edge[1:-1])
        is_edge[offsets] = True
        edges, rows = np.flatnonzero(is_edge), np.flatnonzero(gain > 0)

        tie_of_row = np.searchsorted(edges, rows, side="right") - 1
        firsts = np.flatnonzero(np.diff(tie_of_row, prepend=-1))
        start, stop = edges[tie_of_row[firsts]], edges[tie_of_row[firsts] + 1]
        group = np.searchsorted(offsets, start, side="right") - 1
        if weight is None:
            own = np.ones(len(rows))
            size, ahead = (stop - start) * 1.0, (start - offsets[group]) * 1.0
        else:
            weight = weight[order]
            own, size = weight[rows], np.add.reduceat(weight, edges[:-1])[tie_of_row[firsts]]
            ahead = np.where(start > offsets[group], running_sum(weight, offsets)[start - 1], 0.0)

        relevant, gains = (np.add.reduceat(values, firsts) for values in (own, own * gain[rows]))
        ties_of_groups = np.searchsorted(group, np.arange(len(offsets)))
        found = np.empty(0)
        if len(group):
            found = running_sum(relevant, ties_of_groups, whole=weight is None)
        all_relevant = found[ties_of_groups[group + 1] - 1]
        columns = size, relevant, gains, ahead, found - relevant, all_relevant
        is_retrieved = score[start] > NOT_RETRIEVED
        return cls(group[is_retrieved], *(column[is_retrieved] for column in columns))

    def within(self, k: float | Floats) -> Floats:
        """How much of each run lies in the top `k`."""
        return np.clip(k - self.ahead, 0.0, self.size)


@dataclass(frozen=True)
class OverTies:
    """A reading: the sum of `of_ties(ties, k)`, in the model's order or in the ideal one."""

    of_ties: Callable[[Ties, float], Floats]
    k: float
    is_ideal: bool


@dataclass(frozen=True)
class ResultList(Table[OverTies]):
    """Entries with a `gain` of 0 or more, and a `score` that may be NOT_RETRIEVED."""

    def read(self, entries: Entries, readings: Mapping[str, OverTies]) -> pl.DataFrame:
        orders = {
            is_ideal: Ties.of(entries.filter(entries.frame["gain"] > 0), "gain")
            if is_ideal
            else Ties.of(entries, "score")
            for is_ideal in {reading.is_ideal for reading in readings.values()}
        }

        def summed(reading: OverTies) -> Floats:
            ties = orders[reading.is_ideal]
            sums = np.bincount(ties.group, reading.of_ties(ties, reading.k), entries.n_groups)
            return sums.astype(np.float64)

        return pl.DataFrame({name: summed(reading) for name, reading in readings.items()})
