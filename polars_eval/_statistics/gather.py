"""Computes a plan's statistics from rows: in one Polars query, batch by batch, or in memory."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

from polars_eval._statistics.entries import GROUP, Entries
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.tables import Table
from polars_eval._statistics.totals import Total

_BATCH_ROWS = 250_000
_ROWS_PER_GROUP = 20  # with fewer, a batch's summary is no smaller than the batch


def summarise(
    plan: Plan, rows: pl.LazyFrame, keys: Sequence[str], n_rows: float = math.inf
) -> GroupSummary:
    """Computes the plan's statistics for each group of `keys`.

    `n_rows` is the number of rows, if that is known. Small inputs are summarised in memory.
    """
    if n_rows <= _BATCH_ROWS // 10:  # too few to be worth starting the streaming engine
        return summarise_batch(plan, rows.collect(engine="in-memory"), keys)
    if _is_one_query(plan, keys):
        return GroupSummary(plan, keys, _query(plan, rows, keys).collect())
    return _summarise_in_batches(plan, rows, keys)


def summarise_lazily(
    plan: Plan,
    rows: pl.LazyFrame,
    keys: Sequence[str],
    finish: Callable[[GroupSummary], pl.DataFrame],
    schema: pl.Schema,
) -> pl.LazyFrame:
    """A LazyFrame that summarises the rows, and applies `finish` to the summary.

    No later filter, slice or selection is pushed down into it, where it could change the result.
    """
    if not _is_one_query(plan, keys):
        return deferred(lambda: finish(_summarise_in_batches(plan, rows, keys)), schema)
    query = _query(plan, rows, keys)
    return as_a_whole(query, lambda frame: finish(GroupSummary(plan, keys, frame)), schema)


def deferred(compute: Callable[[], pl.DataFrame], schema: pl.Schema) -> pl.LazyFrame:
    """A LazyFrame that calls `compute` when it is collected."""
    # Even a finished result needs this step: Polars 2.1 would filter it ahead of a head().
    return as_a_whole(pl.defer(compute, schema=schema), lambda frame: frame, schema)


def as_a_whole(
    query: pl.LazyFrame,
    function: Callable[[pl.DataFrame], pl.DataFrame],
    schema: Mapping[str, pl.DataType],
) -> pl.LazyFrame:
    """Applies `function` to the query's whole result. No later step is pushed down past it."""
    return query.map_batches(
        function,
        schema=schema,
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
    )


def summarise_batch(plan: Plan, rows: pl.DataFrame, keys: Sequence[str]) -> GroupSummary:
    """Summarises rows that are in memory, and compacts the tables."""
    if not keys:
        frame = _query(plan, rows.lazy(), keys).collect(engine="in-memory")
        return GroupSummary(plan, keys, frame).compacted()
    # Put each group's rows together once. Otherwise every aggregate would gather them again.
    aggregates = _aggregates(plan.totals, plan.probes, plan.tables)
    read = {
        name for expr in (*plan.stages.values(), *aggregates) for name in expr.meta.root_names()
    }
    groups = rows.group_by(keys).agg(_rows=pl.struct(n for n in rows.columns if n in read))
    in_order = staged(plan, Entries.from_lists(groups["_rows"]).grouped().lazy())
    frame = (
        in_order.group_by(GROUP, maintain_order=True).agg(aggregates).collect(engine="in-memory")
    )
    return GroupSummary(plan, keys, groups.select(keys).hstack(frame.drop(GROUP))).compacted()


def summarise_groups(plan: Plan, rows: Entries) -> GroupSummary:
    """Summarises rows that are in memory and already arranged by group.

    The value checks run at once, and the summary holds each table's readings instead of the table.
    """
    rows = Entries(staged(plan, rows.frame.lazy()).collect(engine="in-memory"), rows.offsets)

    def select(exprs: list[pl.Expr]) -> pl.DataFrame:
        if rows.frame.height < _BATCH_ROWS:
            return rows.frame.select(exprs)
        return rows.frame.lazy().select(exprs).collect(engine="in-memory")  # computes masks once

    probes = select(_aggregates(plan.probes))
    unfit = plan.judge(probes.row(0, named=True) if plan.probes else {})
    parts = [rows.aggregated(_aggregates(plan.totals))] if plan.totals else []
    for name, table in plan.tables.items():
        entries = Entries(select(table.columns()), rows.offsets).counted()
        parts.append(table.read(table.compact(entries), plan.readings[name]))
    return GroupSummary(
        plan, (), pl.DataFrame([column for part in parts for column in part]), unfit
    )


def staged(plan: Plan, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Adds the plan's staged columns, which several statistics share, to the rows."""
    for name, values in plan.stages.items():
        rows = rows.with_columns(values.alias(name))
    return rows


def _is_one_query(plan: Plan, keys: Sequence[str]) -> bool:
    """Whether one streaming Polars query can compute all of the plan's statistics.

    Every total must stream, and tables must be ungrouped and need no compacting: the streaming
    engine is quick to gather all rows in one list, but not in many.
    """
    tables_stream = all(not keys and not table.compacts for table in plan.tables.values())
    return tables_stream and all(total.streams for total in plan.totals.values())


def _query(plan: Plan, rows: pl.LazyFrame, keys: Sequence[str]) -> pl.LazyFrame:
    rows, aggregates = staged(plan, rows), _aggregates(plan.totals, plan.probes, plan.tables)
    return rows.group_by(keys).agg(aggregates) if keys else rows.select(aggregates)


def _summarise_in_batches(plan: Plan, rows: pl.LazyFrame, keys: Sequence[str]) -> GroupSummary:
    """Streams the rows, summarises them a batch at a time, and merges the summaries."""
    parts, waiting = [summarise_batch(plan, rows.clear().collect(), keys)], []
    kept_whole = [name for name, table in plan.tables.items() if not table.compacts]
    could_free = held = 0.0

    def take(batch: pl.DataFrame) -> None:
        nonlocal parts, waiting, could_free, held
        waiting.append(batch)
        if sum(map(len, waiting)) < _ROWS_PER_GROUP * max(len(parts[0]), len(parts[-1])):
            return
        parts.append(summarise_batch(plan, pl.concat(waiting), keys))
        waiting = []
        could_free += parts[-1].frame.drop(kept_whole).estimated_size()
        held += parts[-1].frame.estimated_size()
        # Merging only when it could halve what is held keeps the total work linear.
        if could_free >= held / 2:
            parts = [GroupSummary.merge(*parts)]
            could_free, held = 0.0, parts[0].frame.estimated_size()

    for_each_batch(rows, take)
    if waiting:
        parts.append(summarise_batch(plan, pl.concat(waiting), keys))
    return GroupSummary.merge(*parts) if len(parts) > 1 else parts[0]


def for_each_batch(rows: pl.LazyFrame, take: Callable[[pl.DataFrame], None]) -> None:
    """Streams the rows, and hands them to `take` in their order, a batch at a time."""
    # Not collect_batches(), which ends quietly when the scan panics.
    rows.sink_batches(take, chunk_size=_BATCH_ROWS, engine="streaming")


def _aggregates(*statistics: Mapping[str, Total | Table[Any]]) -> list[pl.Expr]:
    return [each.aggregate().alias(name) for some in statistics for name, each in some.items()]
