"""Turns a metric into an ordinary aggregating Polars expression."""

from dataclasses import replace

import polars as pl

from polars_eval._inputs.columns import (
    Column,
    IntoColumn,
    as_expr_of_any_frame,
    must_run_once,
    with_columns_known,
)
from polars_eval._inputs.errors import warn
from polars_eval._inputs.predictions import Inputs
from polars_eval._metrics.mechanism.binding import TRUTH_IS_NOT_READ, BoundMetric, bind, result_type
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._metrics.mechanism.plan_cache import PlanCache
from polars_eval._statistics.entries import Entries
from polars_eval._statistics.gather import summarise, summarise_groups
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.totals import Count

_EXPRESSION_CACHE = PlanCache[tuple[pl.Expr, list[str]]]()
_BINDING_CACHE = PlanCache[BoundMetric]()


def expression(
    metric: Metric, pred: IntoColumn, truth: IntoColumn | None, weight: IntoColumn | None
) -> pl.Expr:
    """The metric as an aggregating expression, which is built once the column types are known."""
    given = {"pred": pred, "truth": truth, "weight": weight, **metric._columns}
    exprs = {
        role: as_expr_of_any_frame(column, role)
        for role, column in given.items()
        if column is not None
    }
    dtype = result_type(metric, weighted=weight is not None)

    def build(known: list[Column]) -> tuple[pl.Expr, list[str]]:
        columns = dict(zip(exprs, known, strict=True))
        renamed = {role: replace(column, values=pl.col(role)) for role, column in columns.items()}
        bound = _bind_alone(metric, renamed)
        plan, runs_once = bound.view.plan, any(must_run_once(column.values) for column in known)
        if plan.tables or plan.stages or runs_once:
            value = _from_rows(bound, columns, dtype)
        else:
            value = _from_totals(_bind_alone(metric, columns), dtype)
        return value.alias(f"{known[0].name}_{metric.name}"), _notes(bound)

    def remembered(known: list[Column]) -> pl.Expr:
        key = metric, tuple(exprs), [(column.values, column.dtype) for column in known]
        value, notes = _EXPRESSION_CACHE(key, lambda: build(known))
        for note in notes:
            warn(note)
        return value

    return with_columns_known(list(exprs.values()), remembered)


def value_of(metric: Metric, rows: pl.DataFrame) -> float | None:
    """Computes the metric of a frame with the columns `pred`, and perhaps `truth` and `weight`.

    This runs in the caller's thread, so Polars adds nothing to an error's message.
    """
    given = {role: role for role in ("pred", "truth", "weight") if role in rows} | metric._columns
    rows = rows.select(**given)
    columns = {role: Column(pl.col(role), dtype, role) for role, dtype in rows.schema.items()}
    bound = _BINDING_CACHE(
        (metric, tuple(rows.schema.items())), lambda: _bind_alone(metric, columns)
    )
    for note in _notes(bound):
        warn(note)
    value: float | None = (
        summarise(bound.view.plan, rows.lazy(), (), rows.height).values.select(bound.value).item()
    )
    return value


def _notes(bound: BoundMetric) -> list[str]:
    """The warnings about arguments that have no effect."""
    notes = [*bound.ignored_options.values()]
    if bound.rows.inputs.truth is not None and not bound.declared.family.has_truth:
        notes.append(TRUTH_IS_NOT_READ)
    return [f"{bound.metric.name}: {note}" for note in notes]


def _from_totals(bound: BoundMetric, dtype: pl.DataType) -> pl.Expr:
    """The expression for a metric that needs only totals.

    Polars aggregates them, and can stream. The value checks and the formula see only the totals.
    """
    plan = bound.view.plan

    def finish(totals: pl.Series) -> pl.Series:
        return GroupSummary(plan, (), totals.struct.unnest()).values.select(bound.value).to_series()

    totals = [
        (total.aggregate_quickly() if isinstance(total, Count) else total.aggregate()).alias(name)
        for name, total in (plan.totals | plan.probes).items()
    ]
    # Marked elementwise, `finish` gets all groups in one call.
    return pl.struct(totals).map_batches(finish, dtype, is_elementwise=True)


def _from_rows(bound: BoundMetric, columns: dict[str, Column], dtype: pl.DataType) -> pl.Expr:
    """The expression for a metric that needs a table, or whose inputs must be computed once.

    Polars gathers each group's rows once, and hands over all groups in one call.
    """

    def finish(lists: pl.Series) -> pl.Series:
        summary = summarise_groups(bound.view.plan, Entries.from_lists(lists))
        return summary.values.select(bound.value).to_series()

    rows = pl.struct(column.values.alias(role) for role, column in columns.items()).implode()
    # Without first(), when/then would copy a group's rows to each of its rows.
    return rows.map_batches(finish, dtype, is_elementwise=True).first()


def _bind_alone(metric: Metric, columns: dict[str, Column]) -> BoundMetric:
    """Binds the metric in a plan of its own, with just the statistics that its value needs."""
    further = {option: columns[option] for option in metric._columns}
    only = [column.values.is_not_null() for column in further.values()]
    inputs = Inputs(columns.get("truth"), columns["pred"], columns.get("weight"), only=only)
    return bind(metric, inputs, Plan(), columns=further, value_only=True)
