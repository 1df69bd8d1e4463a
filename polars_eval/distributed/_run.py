"""Runs a job on a cluster: reads the footers, summarises each partition, and ranks any scores."""

from collections.abc import Sequence

import polars as pl

from polars_eval._jobs.job import Job
from polars_eval._statistics.entries import per_group
from polars_eval._statistics.summary import GroupSummary
from polars_eval.distributed._files import File
from polars_eval.distributed._partitions import Reader
from polars_eval.distributed._shuffle import read_exactly
from polars_eval.distributed._summaries import PartitionSummary, Summariser
from polars_eval.distributed._tasks import Kept, Task, Tasks

RANGE_ENTRIES = 4_000_000  # about how many entries of an exact ranking one task sorts
_FEWEST_RANGES = 4  # so that the ranking of a small source is shared out too


class Run:
    """One run of a job over some files. Creating it checks the files and divides them."""

    def __init__(self, job: Job, files: Sequence[File], reader: Reader, tasks: Tasks) -> None:
        self._job, self._tasks = job, tasks
        self._work = Summariser(job, reader)
        footers = [tasks.add(reader.divide, file=file) for file in files]
        divided = tasks.fetch("Checking files", footers, footers)
        self._partitions = [partition for of_file in divided for partition in of_file]

    def summary(self) -> GroupSummary:
        """Returns the checked summary of all partitions."""
        tasks, work = self._tasks, self._work
        parts = [
            tasks.add(work.read, partition=partition, seed=at)
            for at, partition in enumerate(self._partitions)
        ]
        summaries = [tasks.add(_summary, part) for part in parts]
        merged = tasks.tree(work.merge, summaries)
        if not work.shuffled:
            return self._checked(*tasks.fetch("Reading", [merged], summaries))
        return self._with_rankings(*tasks.keep("Reading", [merged, *parts], summaries))

    def _with_rankings(self, merged: Kept, *parts: Kept) -> GroupSummary:
        """Completes the merged summary with the readings of its exact rankings.

        The samples in the summary decide the cuts. Each range is then gathered on one worker and
        read there.
        """
        tasks, work = self._tasks, self._work
        fewest = min(len(parts), _FEWEST_RANGES)
        choices = [
            tasks.add(work.cuts, merged, table=table, size=RANGE_ENTRIES, fewest=fewest)
            for table in work.shuffled
        ]
        totals = tasks.add(work.without_samples, merged)
        summary, *all_cuts = tasks.fetch("Choosing ranges", [totals, *choices], choices)
        self._checked(summary)  # so that bad values fail before the costly shuffle

        groups = tasks.add(work.groups, merged)
        readings: list[Task] = []
        ranges: list[Task] = []
        for table, cuts in zip(work.shuffled, all_cuts, strict=True):
            pieces = [tasks.add(work.piece, part, groups, table=table) for part in parts]
            of_table, its_ranges = read_exactly(
                tasks, pieces, cuts, self._job.request.plan.readings[table]
            )
            readings.append(of_table)
            ranges += its_ranges
        for values in tasks.fetch("Ranking", readings, ranges):
            summary = summary.hstack(per_group(values, summary.height))
        return self._checked(summary.drop(work.shuffled))

    def _checked(self, frame: pl.DataFrame) -> GroupSummary:
        return self._job.check(
            GroupSummary(self._job.request.plan, self._job.keys, frame), self._distinct
        )

    def _distinct(self, values: pl.Expr) -> pl.Series:
        """Reads all partitions again for a column's distinct values, to check `positive`."""
        tasks = self._tasks
        found = [
            tasks.add(self._work.distinct, partition=partition, values=values)
            for partition in self._partitions
        ]
        (labels,) = tasks.fetch("Listing labels", [tasks.tree(_union, found)], found)
        return pl.Series(labels)


def _summary(part: PartitionSummary) -> pl.DataFrame:
    return part.summary


def _union(*parts: pl.Series) -> pl.Series:
    return pl.concat(parts).unique()
