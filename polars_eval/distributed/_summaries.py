"""What workers do with a job's plan: summarise a partition, and merge summaries."""

import copy
from typing import NamedTuple

import polars as pl

from polars_eval._reports.job import Job
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.ranking import RankingTable
from polars_eval.distributed._partitions import Partition, Reader
from polars_eval.distributed._ranges import Cut, choose_cuts, sample
from polars_eval.distributed._ties import TalliedRankingTable, tally_ties


class Part(NamedTuple):
    """One partition. Its exact rankings stay apart, and the summary has only a sample of each."""

    summary: pl.DataFrame
    rankings: dict[str, pl.DataFrame]  # GROUP is a row of this summary


class Summariser:
    """The share of a job that goes to the workers. Its summaries are sorted by their keys.

    Attributes
    ----------
    shuffled
        The tables that are read range by range: exact rankings of which metrics need readings.
    """

    def __init__(self, job: Job, reader: Reader) -> None:
        self._reader, self._keys = reader, job.keys
        self._request, self._plan = copy.copy(job.request), copy.copy(job.plan)
        self._plan.tables = copy.copy(job.plan.tables)
        self.shuffled = []
        for name, table in job.plan.tables.items():
            if type(table) is RankingTable and name in job.plan.readings:
                self.shuffled.append(name)
            elif type(table) is RankingTable:  # a curve, which needs every distinct score
                self._plan.tables[name] = TalliedRankingTable(table.fields, table.weight)

    def read(self, partition: Partition, seed: int) -> Part:
        plan = self._plan
        with self._reader.rows(partition) as prepared:
            rows = self._request.select(prepared)
            if plan.streams:
                summary = plan.aggregate(rows, self._keys).collect(engine="streaming")
            else:
                summary = plan.fold(rows, self._keys)
        summary, rankings = self._sorted(summary), {}
        for name in self.shuffled:
            entries = tally_ties(plan.entries(summary, name))
            summary = summary.with_columns(sample(entries, seed).to_lists().alias(name))
            rankings[name] = _narrowed(entries.grouped())
        return Part(summary, rankings)

    def merge(self, *summaries: pl.DataFrame) -> pl.DataFrame:
        return self._sorted(self._plan.merge(summaries, self._keys))

    def cuts(self, summary: pl.DataFrame, table: str, size: int, fewest: int) -> list[Cut]:
        return choose_cuts(self._plan.entries(summary, table), size, fewest)

    def without_samples(self, summary: pl.DataFrame) -> pl.DataFrame:
        return summary.with_columns(pl.col(name).list.head(0) for name in self.shuffled)

    def groups(self, summary: pl.DataFrame) -> pl.DataFrame:
        """The keys, and their GROUP."""
        return summary.with_row_index(GROUP).select(GROUP, *self._keys)

    def piece(self, part: Part, groups: pl.DataFrame, table: str) -> pl.DataFrame:
        """A part's ranking, with GROUP as in `groups`. It stays in order: both are sorted."""
        ranking = part.rankings[table]
        if self._keys:
            own = part.summary.select(self._keys).join(
                groups, on=self._keys, how="left", nulls_equal=True, maintain_order="left"
            )
            ranking = ranking.with_columns(own[GROUP].gather(ranking[GROUP]))
        return _narrowed(ranking)

    def distinct(self, partition: Partition, values: pl.Expr) -> pl.Series:
        with self._reader.rows(partition) as rows:
            found = self._request.select(rows).select(values.drop_nulls().unique())
            return found.collect(engine="streaming").to_series()

    def _sorted(self, summary: pl.DataFrame) -> pl.DataFrame:
        """So that a group keeps its number when Dask redoes the work of a lost worker."""
        return summary.sort(self._keys) if self._keys else summary


def _narrowed(frame: pl.DataFrame) -> pl.DataFrame:
    """Integers in as few bytes as they need, since they will cross the network."""
    return frame.with_columns(c.shrink_dtype() for c in frame if c.dtype.is_integer())
