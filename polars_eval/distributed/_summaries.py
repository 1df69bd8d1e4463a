"""What workers do with a job's plan: summarise a partition, and merge summaries."""

import copy
from typing import NamedTuple

import polars as pl

from polars_eval._jobs.job import Job
from polars_eval._statistics.entries import GROUP, Entries
from polars_eval._statistics.gather import summarise
from polars_eval._statistics.ranking_table import TalliedRankingTable, tally_ties
from polars_eval._statistics.summary import GroupSummary
from polars_eval.distributed._partitions import Partition, Reader
from polars_eval.distributed._ranges import Cut, choose_cuts, sample


class PartitionSummary(NamedTuple):
    """The statistics of one partition.

    Its exact rankings are kept apart in `rankings`, and `summary` has only a sample of each.
    """

    summary: pl.DataFrame
    rankings: dict[str, pl.DataFrame]  # GROUP is a row of this summary


class Summariser:
    """The part of a job that is sent to the workers. Its summaries travel as bare frames.

    Summaries are sorted by their keys, so that a group keeps its number when Dask redoes the work
    of a lost worker.

    Attributes
    ----------
    shuffled
        The names of the tables that are read range by range. These are the exact rankings from
        which metrics take readings.
    """

    def __init__(self, job: Job, reader: Reader) -> None:
        self._reader, self._keys, self._selected = reader, job.keys, job.request.selected
        self._prepare = job.prepare
        plan = self._plan = copy.copy(job.request.plan)
        exact = {name: table for name, table in plan.tables.items() if table.reads_in_ranges}
        self.shuffled = [name for name in exact if name in plan.readings]
        plan.tables = plan.tables | {  # a curve needs every distinct score
            name: TalliedRankingTable(table.fields, table.weight)
            for name, table in exact.items()
            if name not in plan.readings
        }

    def read(self, partition: Partition, seed: int) -> PartitionSummary:
        """Summarises one partition. `seed` is its number, which also seeds its samples."""
        with self._reader.rows(partition) as rows:
            rows = self._prepare(rows.select(self._selected), seed)
            summary = summarise(self._plan, rows, self._keys).sorted().frame
        rankings = {}
        for name in self.shuffled:
            entries = tally_ties(Entries.from_lists(summary[name]).counted())
            summary = summary.with_columns(sample(entries, seed).to_lists().alias(name))
            rankings[name] = _narrowed(entries.grouped())
        return PartitionSummary(summary, rankings)

    def merge(self, *frames: pl.DataFrame) -> pl.DataFrame:
        summaries = (GroupSummary(self._plan, self._keys, frame) for frame in frames)
        return GroupSummary.merge(*summaries).sorted().frame

    def cuts(self, summary: pl.DataFrame, table: str, size: int, fewest: int) -> list[Cut]:
        """Chooses the cuts of a ranking from its samples in the merged summary."""
        return choose_cuts(Entries.from_lists(summary[table]), size, fewest)

    def without_samples(self, summary: pl.DataFrame) -> pl.DataFrame:
        return summary.with_columns(pl.col(name).list.head(0) for name in self.shuffled)

    def groups(self, summary: pl.DataFrame) -> pl.DataFrame:
        """Returns the keys of the merged summary, with each group's number as GROUP."""
        return summary.with_row_index(GROUP).select(GROUP, *self._keys)

    def piece(self, part: PartitionSummary, groups: pl.DataFrame, table: str) -> pl.DataFrame:
        """Returns a partition's ranking, with its groups renumbered as in `groups`.

        The ranking stays in order, because both numberings follow the sorted keys.
        """
        ranking = part.rankings[table]
        if self._keys:
            own = part.summary.select(self._keys).join(
                groups, on=self._keys, how="left", nulls_equal=True, maintain_order="left"
            )
            ranking = ranking.with_columns(own[GROUP].gather(ranking[GROUP]))
        return _narrowed(ranking)

    def distinct(self, partition: Partition, values: pl.Expr) -> pl.Series:
        """Returns the distinct non-null values of an expression in one partition."""
        with self._reader.rows(partition) as rows:
            found = rows.select(self._selected).select(values.drop_nulls().unique())
            return found.collect(engine="streaming").to_series()


def _narrowed(frame: pl.DataFrame) -> pl.DataFrame:
    """Shrinks each integer column to the smallest type that fits, to save network traffic."""
    return frame.with_columns(c.shrink_dtype() for c in frame if c.dtype.is_integer())
