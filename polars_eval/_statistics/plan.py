"""The plan: all that some formulas ask of the rows, each thing once, and how to get it.

A formula asks for a total or a reading and gets back a column of the *summary*, a frame with one
row per group. Summaries of parts of the data merge into the summary of the whole.
"""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

import polars as pl

from polars_eval._inputs.columns import Check
from polars_eval._inputs.errors import UnfitPrediction
from polars_eval._statistics.entries import GROUP, Entries
from polars_eval._statistics.tables import Reading, Table
from polars_eval._statistics.totals import Max, Min, Sum, Total

T = TypeVar("T")
_BATCH_ROWS = 250_000
_ROWS_PER_GROUP = 20  # with fewer, a batch's summary is no smaller than the batch


class Named(dict[str, T], Generic[T]):
    """Things by column name, where equal things share a name."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix
        self._names: dict[Hashable, str] = {}

    def add(self, thing: T) -> str:
        name = self._names.setdefault(_identity(thing), f"{self._prefix}{len(self)}")
        self.setdefault(name, thing)
        return name

    def __reduce__(self) -> tuple[Any, ...]:
        # The index cannot be pickled, and a plan that travels is complete.
        return dict, (dict(self),)


class Plan:
    def __init__(self, approx_bins: int | None = None) -> None:
        self.approx_bins = approx_bins
        self.stages = Named[pl.Expr]("_stage")
        self.totals = Named[Total]("_total")
        self.probes = Named[Total]("_probe")  # the totals that value checks look at
        self.tables = Named[Table[Any]]("_table")
        self.readings: dict[str, Named[Any]] = {}

    def stage(self, values: pl.Expr) -> pl.Expr:
        """A column of the rows that is computed once, however often it is used."""
        return pl.col(self.stages.add(values))

    def total(self, total: Total) -> pl.Expr:
        return total.value(pl.col(self.totals.add(total)))

    def table(self, table: Table[Any]) -> str:
        return self.tables.add(table)

    def reading(self, table: Table[Reading], reading: Reading) -> pl.Expr:
        name = self.table(table)
        return pl.col(self.readings.setdefault(name, Named(f"{name}_reading")).add(reading))

    def watch(self, checks: Iterable[Check]) -> "Watch":
        def probes(check: Check) -> list[str]:
            totals = [*map(Min, check.lowest), *map(Max, check.highest), *map(Sum, check.summed)]
            return [self.probes.add(total) for total in totals]

        return Watch([(check, probes(check)) for check in checks])

    @property
    def streams(self) -> bool:
        """Whether a native group-by streams. If not, `fold` needs less memory and time."""
        return not self.tables and all(total.streams for total in self.totals.values())

    def aggregations(self) -> list[pl.Expr]:
        return _aggregates({**self.totals, **self.probes, **self.tables})

    def staged(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        for name, values in self.stages.items():
            rows = rows.with_columns(values.alias(name))
        return rows

    def aggregate(self, rows: pl.LazyFrame, keys: Sequence[str]) -> pl.LazyFrame:
        """The summary of the rows, before `compact`."""
        return _per_group(self.staged(rows), keys, self.aggregations())

    def compact(self, summary: pl.DataFrame) -> pl.DataFrame:
        return summary.with_columns(
            table.compact(self.entries(summary, name)).to_lists().alias(name)
            for name, table in self.tables.items()
            if table.compacts
        )

    def summarise(self, rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
        if not keys:
            return self.compact(self.aggregate(rows.lazy(), keys).collect(engine="in-memory"))
        # Each aggregate would gather its groups' rows anew; laid end to end, they are slices.
        exprs = [*self.stages.values(), *self.aggregations()]
        read = {name for expr in exprs for name in expr.meta.root_names()}
        groups = rows.group_by(keys).agg(_rows=pl.struct(n for n in rows.columns if n in read))
        in_order = Entries.from_lists(groups["_rows"]).grouped().lazy()
        summary = (
            self.staged(in_order).group_by(GROUP, maintain_order=True).agg(self.aggregations())
        )
        return self.compact(
            groups.select(keys).hstack(summary.collect(engine="in-memory").drop(GROUP))
        )

    def merge(self, summaries: Sequence[pl.DataFrame], keys: Sequence[str]) -> pl.DataFrame:
        totals = [
            t.merge(pl.col(name)).alias(name) for name, t in (self.totals | self.probes).items()
        ]
        tables = [pl.col(name).explode(empty_as_null=False).implode() for name in self.tables]
        merged = _per_group(pl.concat(summaries).lazy(), keys, totals + tables)
        return self.compact(merged.collect(engine="in-memory"))

    def fold(self, rows: pl.LazyFrame, keys: Sequence[str]) -> pl.DataFrame:
        """The summary, from one batch of rows at a time."""
        parts, waiting = [self.summarise(rows.clear().collect(), keys)], []
        could_free = held = 0.0

        def take(batch: pl.DataFrame) -> None:
            nonlocal parts, waiting, could_free, held
            waiting.append(batch)
            if sum(map(len, waiting)) < _ROWS_PER_GROUP * max(parts[0].height, parts[-1].height):
                return
            parts.append(self.summarise(pl.concat(waiting), keys))
            waiting = []
            could_free += self._shrinkable(parts[-1])
            held += parts[-1].estimated_size()
            # Merging only when it could halve what is held keeps the total work linear.
            if could_free >= held / 2:
                parts = [self.merge(parts, keys)]
                could_free, held = 0.0, parts[0].estimated_size()

        # Not collect_batches(), which ends quietly when the scan panics.
        rows.sink_batches(take, chunk_size=_BATCH_ROWS, engine="streaming")
        if waiting:
            parts.append(self.summarise(pl.concat(waiting), keys))
        return self.merge(parts, keys) if len(parts) > 1 else parts[0]

    def _shrinkable(self, summary: pl.DataFrame) -> float:
        kept_whole = [name for name, table in self.tables.items() if not table.compacts]
        return summary.drop(kept_whole).estimated_size()

    def extremes(self, summary: pl.DataFrame) -> dict[str, Any]:
        """Each probe over all groups, for `Watch.judge`."""
        merged = summary.select(total.merge(pl.col(name)) for name, total in self.probes.items())
        return merged.row(0, named=True) if self.probes else {}

    def at_once(self, rows: Entries, watch: "Watch") -> pl.DataFrame:
        """A summary that has been judged and read, of rows that lie in memory, group by group."""
        staged = Entries(self.staged(rows.frame.lazy()).collect(engine="in-memory"), rows.offsets)
        probed = staged.frame.select(_aggregates(self.probes))
        watch.judge(probed.row(0, named=True) if self.probes else {})
        parts = [staged.aggregated(_aggregates(self.totals))] if self.totals else []
        for name, table in self.tables.items():
            entries = Entries(staged.frame.select(table.columns()), rows.offsets).counted()
            parts.append(table.read(table.compact(entries), self.readings[name]))
        return pl.DataFrame([column for part in parts for column in part])

    def entries(self, summary: pl.DataFrame, table: str) -> Entries:
        return Entries.from_lists(summary[table]).counted()

    def read(self, summary: pl.DataFrame) -> pl.DataFrame:
        """The summary with each table's readings in its place. A table that is gone was read."""
        unread = [name for name in summary.columns if name in self.readings]
        values = [self.tables[n].read(self.entries(summary, n), self.readings[n]) for n in unread]
        return pl.DataFrame([column for part in (summary.drop(unread), *values) for column in part])


@dataclasses.dataclass(frozen=True)
class Watch:
    """Value checks, each with the totals that it looks at."""

    checks: Sequence[tuple[Check, Sequence[str]]]

    def judge(self, extremes: Mapping[str, Any]) -> None:
        """Raises for bad values, and only after that for a prediction that is merely unfit."""
        unfit = None
        for check, names in self.checks:
            values = [extremes[name] for name in names]
            try:
                if None not in values:
                    check.judge(*values)
            except UnfitPrediction as error:
                unfit = unfit or error
        if unfit:
            raise unfit


def _aggregates(parts: Mapping[str, Total | Table[Any]]) -> list[pl.Expr]:
    return [part.aggregate().alias(name) for name, part in parts.items()]


def _per_group(rows: pl.LazyFrame, keys: Sequence[str], exprs: list[pl.Expr]) -> pl.LazyFrame:
    return rows.group_by(keys).agg(exprs) if keys else rows.select(exprs)


def _identity(thing: Any) -> Any:
    """`==` on expressions builds another expression; `meta` compares them, but hashes poorly."""
    if isinstance(thing, pl.Expr):
        return str(thing), thing.meta
    if isinstance(thing, Mapping):
        return tuple((name, _identity(value)) for name, value in thing.items())
    if dataclasses.is_dataclass(thing):
        fields = dataclasses.fields(thing)
        return type(thing), *(_identity(getattr(thing, field.name)) for field in fields)
    return type(thing), thing
