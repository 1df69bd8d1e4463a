"""Binds a metric to the columns of one model, within a plan."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval._inputs.rows import Inputs, Rows
from polars_eval._metrics.declaration import Metric
from polars_eval._metrics.views import Totals
from polars_eval._statistics.class_table import Counts
from polars_eval._statistics.plan import Plan, Watch


@dataclass(frozen=True)
class Bound:
    """`value`, and `reason` (why the value is null), are expressions over the plan's summary."""

    metric: Metric
    rows: Rows
    watch: Watch
    value: pl.Expr
    reason: pl.Expr


def bind(metric: Metric, inputs: Inputs, plan: Plan, *, value_only: bool = False) -> Bound:
    totals = Totals(Rows(_with_own_options(inputs, metric), plan.stage), plan)
    family = metric._declared.family
    value = family.over_rows(_formula(metric), totals, metric.options.get("average"))
    # Readings of an empty table are undefined already, so only the reason would need this total.
    has_rows = pl.lit(True) if value_only and not plan.totals else totals.total > 0
    value = _finished(metric, pl.when(has_rows).then(value), weighted=inputs.weight is not None)
    reason = (
        pl.when(value.is_not_null())
        .then(None)
        .when(has_rows)
        .then(_undefined(metric))
        .otherwise(pl.lit("no rows"))
    )
    return Bound(metric, totals.rows, plan.watch(totals.rows.checks), value, reason)


def over_counts(metric: Metric, *, weighted: bool) -> pl.Expr:
    """The metric of a frame with the columns tp, fp, fn and tn."""
    apply = metric._declared.family.over_counts
    if apply is None:
        raise InputError(
            f"{metric.name} does not depend on a threshold; use report() for it, "
            "and here a metric whose task in pe.catalog() is 'decision'."
        )
    value = apply(_formula(metric), Counts.columns(), metric.options.get("average"))
    if metric._declared.form == "proportion":  # in range as it stands, and curves are long
        return value.fill_nan(None)
    return _finished(metric, value, weighted=weighted)


def reason_over_counts(metric: Metric) -> pl.Expr:
    return pl.when(over_counts(metric, weighted=True).is_null()).then(_undefined(metric))


def _undefined(metric: Metric) -> pl.Expr:
    return pl.lit(metric._declared.undefined or "not a finite number")


def result_type(metric: Metric, *, weighted: bool) -> pl.DataType:
    return pl.Int64() if metric._declared.form == "count" and not weighted else pl.Float64()


def _formula(metric: Metric) -> Callable[[Any], pl.Expr]:
    shared = metric._declared.family.options
    own = {name: value for name, value in metric.options.items() if name not in shared}
    return partial(metric._declared.formula, **own)


def _finished(metric: Metric, value: pl.Expr, *, weighted: bool) -> pl.Expr:
    value = value.cast(pl.Float64)
    # Rounding may take a value a hair beyond its bounds.
    finite = pl.when(value.is_finite()).then(value.clip(*metric._declared.bounds) + 0.0)
    return finite.cast(result_type(metric, weighted=weighted))


def _with_own_options(inputs: Inputs, metric: Metric) -> Inputs:
    """A verb's options reach only the metrics that take them, and a metric's own come first."""
    takes, own = metric._declared.family.options, metric.options
    chosen: dict[str, Any] = {
        name: (getattr(inputs, name) if own.get(name) is None else own[name])
        if name in takes
        else None
        for name in ("positive", "threshold", "classes")
    }
    if own.get("average"):
        has_scores = inputs.pred.is_number or inputs.pred.is_nested
        cuts_scores = has_scores and chosen["threshold"] is not None
        chosen["positive"] = chosen["positive"] if cuts_scores else own.get("positive")
        chosen["floats_are_labels"] = True
    return replace(inputs, **chosen)
