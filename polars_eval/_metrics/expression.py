"""A metric as an ordinary aggregating expression."""

from dataclasses import replace

import polars as pl

from polars_eval._inputs.columns import Column, IntoColumn, as_expr, with_columns_known
from polars_eval._inputs.rows import Inputs
from polars_eval._metrics.binding import Bound, bind, result_type
from polars_eval._metrics.declaration import Metric
from polars_eval._statistics.entries import Entries
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.totals import Count


def expression(
    metric: Metric, pred: IntoColumn, truth: IntoColumn | None, weight: IntoColumn | None
) -> pl.Expr:
    given = {"pred": pred, "truth": truth, "weight": weight}
    exprs = {role: as_expr(column, role) for role, column in given.items() if column is not None}
    dtype = result_type(metric, weighted=weight is not None)

    def build(known: list[Column]) -> pl.Expr:
        columns = dict(zip(exprs, known, strict=True))
        plan, bound = _planned(metric, columns)
        needs_rows = plan.tables or plan.stages
        value = (
            _from_rows(metric, columns, dtype) if needs_rows else _from_totals(plan, bound, dtype)
        )
        return value.alias(f"{known[0].name}_{metric.name}")

    return with_columns_known(list(exprs.values()), build)


def _from_totals(plan: Plan, bound: Bound, dtype: pl.DataType) -> pl.Expr:
    """Polars aggregates, and can stream; the checks and the formula see only the summary."""

    def finish(totals: pl.Series) -> pl.Series:
        summary = totals.struct.unnest()
        bound.watch.judge(plan.extremes(summary))
        return summary.select(bound.value).to_series()

    totals = [
        (total.aggregate_quickly() if isinstance(total, Count) else total.aggregate()).alias(name)
        for name, total in (plan.totals | plan.probes).items()
    ]
    # Marked elementwise, `finish` gets all groups in one call.
    return pl.struct(totals).map_batches(finish, dtype, is_elementwise=True)


def _from_rows(metric: Metric, columns: dict[str, Column], dtype: pl.DataType) -> pl.Expr:
    """Polars gathers each group's rows once, and hands over all groups in one call."""
    renamed = {role: replace(column, values=pl.col(role)) for role, column in columns.items()}
    plan, bound = _planned(metric, renamed)

    def finish(lists: pl.Series) -> pl.Series:
        return plan.at_once(Entries.from_lists(lists), bound.watch).select(bound.value).to_series()

    rows = pl.struct(column.values.alias(role) for role, column in columns.items()).implode()
    # Without first(), when/then would copy a group's rows to each of its rows.
    return rows.map_batches(finish, dtype, is_elementwise=True).first()


def _planned(metric: Metric, columns: dict[str, Column]) -> tuple[Plan, Bound]:
    plan = Plan()
    inputs = Inputs(columns.get("truth"), columns["pred"], columns.get("weight"))
    return plan, bind(metric, inputs, plan, value_only=True)
