"""The summary: a plan's statistics, in a row per group.

To work by fold, day or bucket, callers add that column as a further key, and then *roll up* to
fewer keys: `roll_up` merges the statistics, and `roll_up_values` aggregates values made from them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import polars as pl

from polars_eval._inputs.errors import InputError, UnfitPrediction, listing
from polars_eval._statistics.entries import BUCKET, GROUP, Entries
from polars_eval._statistics.names import Asker
from polars_eval._statistics.plan import Plan


@dataclass(frozen=True)
class GroupSummary:
    """The statistics of each group. Read them with `values` or `entries`, which run the checks.

    Attributes
    ----------
    frame
        A row per group, with the keys, the totals, and each table or else its readings. It also
        holds the probes until the value checks have run.
    unfit
        The askers that cannot use the prediction, and why. It is None until the checks have run.
    """

    plan: Plan
    keys: Sequence[str]
    frame: pl.DataFrame
    unfit: Mapping[Asker, UnfitPrediction] | None = None

    def __len__(self) -> int:
        return self.frame.height

    def checked(self) -> Self:
        """Runs the value checks, unless they have run, and returns the summary without probes.

        The checks are meant to see all groups at once, so call this before `filter`.
        """
        if self.unfit is not None:
            return self
        probes = self.plan.probes
        overall = self.frame
        if probes and len(self) != 1:
            overall = overall.select(total.merge(pl.col(name)) for name, total in probes.items())
        unfit = self.plan.judge({name: overall[name][0] for name in probes})
        rest = pl.DataFrame([column for column in self.frame if column.name not in probes])
        return replace(self, frame=rest, unfit=unfit)

    def errors(self) -> list[InputError | None]:
        """The error, or None, that each group's rows would give if they were checked alone.

        If the summary as a whole passes the checks, every item is None.
        """

        def error(judge: Callable[[], object]) -> InputError | None:
            try:
                judge()
            except InputError as found:
                return found
            return None

        if error(self.checked) is None:
            return [None] * len(self)
        probes = self.frame.select(self.plan.probes.keys()).iter_rows(named=True)
        return [error(partial(self.plan.judge, row)) for row in probes]

    @cached_property
    def values(self) -> pl.DataFrame:
        """The frame that formulas are evaluated on, with GROUP, keys, totals and readings."""
        frame, plan = self.checked().frame, self.plan
        unread = [name for name in frame.columns if name in plan.readings]
        read = [plan.tables[name].read(self.entries(name), plan.readings[name]) for name in unread]
        columns = [
            column for part in (frame, *read) for column in part if column.name not in unread
        ]
        return pl.DataFrame(columns).with_row_index(GROUP)

    def entries(self, table: str) -> Entries:
        """The entries of the table in this column, without the rows that do not count."""
        return Entries.from_lists(self.checked().frame[table]).counted()

    def merge(self, *others: "GroupSummary") -> Self:
        """Combines summaries into the summary of all their rows."""
        summaries: list[GroupSummary] = [self, *others]
        # Probes have no names, so they merge only within one plan.
        if any(each.unfit is not None or each.plan is not self.plan for each in summaries):
            summaries = [each.checked() for each in summaries]
        stacked = pl.concat([each._aligned_with(summaries[0]) for each in summaries])
        unfit = {asker: why for each in summaries for asker, why in (each.unfit or {}).items()}
        is_checked = summaries[0].unfit is not None
        return replace(self, frame=stacked, unfit=unfit if is_checked else None).roll_up(self.keys)

    def roll_up(self, keys: Sequence[str]) -> Self:
        """Merges groups into a summary by fewer keys. Groups come in order of their first row."""
        totals = (self.plan.totals | self.plan.probes).items()
        merged = [t.merge(pl.col(name)).alias(name) for name, t in totals if name in self.frame]
        tables = [name for name in self.plan.tables if name in self.frame]
        merged += [pl.col(name).explode(empty_as_null=False).implode() for name in tables]
        return replace(self, keys=keys, frame=_aggregate_by(self.frame, keys, merged)).compacted()

    def roll_up_values(
        self, keys: Sequence[str], columns: Mapping[str, pl.Expr], **aggregates: pl.Expr
    ) -> pl.DataFrame:
        """Adds `columns` to the `values`, and evaluates `aggregates` for each group of `keys`.

        The result has the same GROUP and keys as `roll_up` would give.
        """
        named = [aggregate.alias(name) for name, aggregate in aggregates.items()]
        return _aggregate_by(self.values.with_columns(**columns), keys, named).with_row_index(GROUP)

    def filter(self, keep: pl.Expr | pl.Series) -> Self:
        return replace(self, frame=self.frame.filter(keep))

    def sorted(self) -> Self:
        return (
            replace(self, frame=self.frame.sort(self.keys, nulls_last=True)) if self.keys else self
        )

    def compacted(self) -> Self:
        """Makes each table as small as it can be.

        If a table pools buckets, the entries of all a group's buckets go into the row of its first
        bucket.
        """
        tables = {n: t for n, t in self.plan.tables.items() if t.compacts and n in self.frame}
        frame, firsts = self.frame, None
        if BUCKET in self.keys and len(self) and any(t.pools_buckets for t in tables.values()):
            keys = [key for key in self.keys if key != BUCKET]
            frame = frame.sort(keys) if keys else frame
            is_first = pl.struct(keys).is_first_distinct() if keys else pl.int_range(pl.len()) == 0
            firsts = frame.select(is_first.arg_true()).to_series().to_numpy().astype(np.int64)

        def compact(name: str) -> pl.Series:
            table, entries = tables[name], Entries.from_lists(frame[name]).counted()
            if firsts is None or not table.pools_buckets:
                return table.compact(entries).to_lists()
            pooled = table.compact(Entries(entries.frame, entries.offsets[[*firsts, -1]]))
            offsets = pooled.offsets[np.searchsorted(firsts, np.arange(len(self) + 1))]
            return Entries(pooled.frame, offsets).to_lists()

        return replace(self, frame=frame.with_columns(compact(name).alias(name) for name in tables))

    def _aligned_with(self, other: "GroupSummary") -> pl.DataFrame:
        """This summary's frame with the column names and order of `other`, so that they stack.

        Column names depend on the order of the metrics, so columns are matched by StatisticName. It
        is an error if the keys, statistics or arguments differ.
        """
        ours, theirs = self.plan, other.plan
        if ours is theirs and self.keys == other.keys:
            return self.frame
        own, others = (each._must_match() for each in (self, other))
        for what in own:
            names = [n for n in own[what] | others[what] if own[what].get(n) != others[what].get(n)]
            if names:
                raise InputError(f"The summaries differ in their {what}: {listing(names)}.")
        source = {column: ours.columns[name] for column, name in theirs.names.items()}
        return pl.DataFrame([self.frame[source.get(n, n)].alias(n) for n in other.frame.columns])

    def _must_match(self) -> dict[str, dict[Any, object]]:
        """The keys, statistics and arguments, which must agree for two summaries to merge."""
        return {
            "keys": {name: self.frame.schema[name] for name in self.keys},
            "statistics": dict.fromkeys(self.plan.columns, True),
            "arguments": self.plan.settings,
        }


def _aggregate_by(frame: pl.DataFrame, keys: Sequence[str], exprs: list[pl.Expr]) -> pl.DataFrame:
    if not keys:
        return frame.select(exprs)
    return frame.lazy().group_by(keys, maintain_order=True).agg(exprs).collect(engine="in-memory")
