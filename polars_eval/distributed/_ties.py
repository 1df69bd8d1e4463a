"""A ranking with its ties tallied: exact, and only as large as its distinct scores."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_eval._statistics.entries import WEIGHT, Entries, Ints
from polars_eval._statistics.ranking import Ranking, RankingTable


@dataclass(frozen=True)
class TalliedRankingTable(RankingTable):
    @property
    def compacts(self) -> bool:
        return True

    def compact(self, entries: Entries) -> Entries:
        return tally_ties(entries)


def tally_ties(entries: Entries) -> Entries:
    """One entry per score and class, by falling score. Further fields become weighted means.

    It does what `tally` does, with the ranking's much faster sort. Without weights, the new
    weights are integers.
    """
    ranking, order, score = Ranking.with_order(entries)
    ends = np.flatnonzero(ranking.ends_step)
    step: Ints = np.cumsum(ranking.ends_step) - ranking.ends_step
    cell = 2 * step + ranking.positive
    weight = np.bincount(cell, ranking.weight)
    filled = np.flatnonzero(weight)
    columns = {"score": score[ends[filled // 2]], "positive": filled % 2 == 1}
    for name in entries.frame.drop(*columns, WEIGHT, strict=False).columns:
        values = entries.frame[name].to_numpy()[order]
        weighted = values if ranking.weight is None else values * ranking.weight
        columns[name] = np.bincount(cell, weighted)[filled] / weight[filled]
    weight_type = pl.Int64 if ranking.weight is None else entries.frame[WEIGHT].dtype
    frame = pl.DataFrame(columns).with_columns(pl.Series(WEIGHT, weight[filled], weight_type))
    return Entries(frame, np.searchsorted(filled, 2 * np.searchsorted(ends, entries.offsets)))
