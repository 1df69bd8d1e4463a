"""The table for retrieval metrics: each query's results and their gains, sorted by score."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats, Ints
from polars_eval._statistics.entries import Entries
from polars_eval._statistics.ranking import running_sum
from polars_eval._statistics.sorting import sort_order
from polars_eval._statistics.tables import Table

NOT_RETRIEVED = -np.inf


@dataclass(frozen=True)
class Ties:
    """The runs of equal scores that hold a relevant row. Each array has one value per run.

    Attributes
    ----------
    group
        The query that the run belongs to.
    size, relevant, gain
        The weight of the run's rows, the weight of its relevant rows, and their weighted gain.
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
    def of(cls, score: Floats, gain: Floats, weight: Floats | None, offsets: Ints) -> Self:
        """Sorts each query's rows by score, and finds its runs. A gain above 0 means relevant."""
        order, score = sort_order(score, offsets)
        begins = np.ones(len(score) + 1, dtype=np.bool_)
        np.not_equal(score[1:], score[:-1], out=begins[1:-1])
        begins[offsets] = True

        # The rest works on the relevant rows alone, which are usually few.
        rows = np.flatnonzero((gain > 0).take(order))
        start, stop = rows.copy(), rows + 1
        if (is_tied := ~(begins[start] & begins[stop])).any():
            edges = np.flatnonzero(begins)
            after = np.searchsorted(edges, rows[is_tied], side="right")
            start[is_tied], stop[is_tied] = edges[after - 1], edges[after]
        firsts = np.flatnonzero(np.diff(start, prepend=-1))
        start, stop, of_rows = start[firsts], stop[firsts], order[rows]
        ties_of_groups = np.searchsorted(start, offsets)
        group = np.repeat(np.arange(len(offsets) - 1), np.diff(ties_of_groups))

        if weight is None:
            relevant = np.diff(firsts, append=len(rows)).astype(np.float64)
            gains = np.add.reduceat(gain[of_rows], firsts)
            size, ahead = (stop - start) * 1.0, (start - offsets[group]) * 1.0
        else:
            relevant = np.add.reduceat(weight[of_rows], firsts)
            gains = np.add.reduceat(weight[of_rows] * gain[of_rows], firsts)
            weight = weight[order]
            size = np.add.reduceat(np.append(weight, 0.0), np.ravel([start, stop], "F"))[::2]
            ahead = np.where(start > offsets[group], running_sum(weight, offsets)[start - 1], 0.0)

        found = np.empty(0)
        if len(group):
            found = running_sum(relevant, ties_of_groups, whole=weight is None)
        all_relevant = found[ties_of_groups[group + 1] - 1]
        columns = size, relevant, gains, ahead, found - relevant, all_relevant
        is_retrieved = score[start] > NOT_RETRIEVED
        kept = slice(None) if is_retrieved.all() else is_retrieved
        return cls(group[kept], *(column[kept] for column in columns))

    def within(self, k: float | Floats) -> Floats:
        """The weight of each run that lies within the top `k` positions."""
        return np.clip(k - self.ahead, 0.0, self.size)


@dataclass(frozen=True)
class OverTies:
    """A reading: the sum over a query's runs of `of_ties(ties, k)`.

    Rows are in the model's order or, if `is_ideal`, in order of falling gain.
    """

    of_ties: Callable[[Ties, float], Floats]
    k: float
    is_ideal: bool


@dataclass(frozen=True)
class ResultList(Table[OverTies]):
    """A table of entries with a `gain` of 0 or more, and a `score` that may be NOT_RETRIEVED."""

    def read(self, entries: Entries, readings: Mapping[str, OverTies]) -> pl.DataFrame:
        score, gain = (entries.frame[name].to_numpy() for name in ("score", "gain"))
        weight, offsets = entries.weight, entries.offsets
        orders = {False: Ties.of(score, gain, weight, offsets)}
        if any(reading.is_ideal for reading in readings.values()):
            rows = np.flatnonzero(gain > 0)
            gain, weight = gain[rows], None if weight is None else weight[rows]
            orders[True] = Ties.of(gain, gain, weight, np.searchsorted(rows, offsets))

        def summed(reading: OverTies) -> Floats:
            ties = orders[reading.is_ideal]
            sums = np.bincount(ties.group, reading.of_ties(ties, reading.k), entries.n_groups)
            return sums.astype(np.float64)

        return pl.DataFrame({name: summed(reading) for name, reading in readings.items()})
