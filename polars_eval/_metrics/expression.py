"""A metric as an ordinary aggregating expression."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from polars_eval._inputs.columns import Column, IntoColumn, as_expr, with_columns_known
from polars_eval._inputs.rows import Inputs
from polars_eval._metrics.binding import Bound, bind, result_type
from polars_eval._metrics.declaration import Metric
from polars_eval._statistics.entries import GROUP, Entries, per_group
from polars_eval._statistics.plan import Plan


def expression(
    metric: Metric, pred: IntoColumn, truth: IntoColumn | None, weight: IntoColumn | None
) -> pl.Expr:
    given = {"pred": pred, "truth": truth, "weight": weight}
    exprs = {role: as_expr(column, role) for role, column in given.items() if column is not None}
    dtype = result_type(metric, weighted=weight is not None)

    def build(known: list[Column]) -> pl.Expr:
        columns = dict(zip(exprs, known, strict=True))
        route = _from_rows if columns["pred"].is_nested else _from_aggregates
        gathered, finish, holds_rows = route(metric, columns)
        # Marked elementwise, `finish` gets all groups in one call.
        value = gathered.map_batches(finish, dtype, is_elementwise=True)
        # Without first(), when/then would copy a group's rows to each of its rows.
        return (value.first() if holds_rows else value).alias(f"{known[0].name}_{metric.name}")

    return with_columns_known(list(exprs.values()), build)


_Route = tuple[pl.Expr, Callable[[pl.Series], pl.Series], bool]


def _from_aggregates(metric: Metric, columns: dict[str, Column]) -> _Route:
    """Polars aggregates; the checks and the formula see only the summary."""
    plan, bound = _planned(metric, columns)

    def finish(summary: pl.Series) -> pl.Series:
        return _value(plan, bound, plan.compact(summary.struct.unnest()))

    return pl.struct(plan.aggregations()), finish, bool(plan.tables)


def _from_rows(metric: Metric, columns: dict[str, Column]) -> _Route:
    """Nested columns are costly to unpack, and only a frame can do that once for all uses."""
    renamed = {role: replace(column, values=pl.col(role)) for role, column in columns.items()}
    plan, bound = _planned(metric, renamed)

    def finish(lists: pl.Series) -> pl.Series:
        summary = plan.summarise(Entries.from_lists(lists).grouped(), [GROUP])
        return _value(plan, bound, per_group(summary, len(lists)))

    rows = pl.struct(column.values.alias(role) for role, column in columns.items())
    return rows.implode(), finish, True


def _planned(metric: Metric, columns: dict[str, Column]) -> tuple[Plan, Bound]:
    plan = Plan()
    inputs = Inputs(columns.get("truth"), columns["pred"], columns.get("weight"))
    return plan, bind(metric, inputs, plan)


def _value(plan: Plan, bound: Bound, summary: pl.DataFrame) -> pl.Series:
    bound.watch.judge(plan.extremes(summary))
    return plan.read(summary).select(bound.value).to_series()
