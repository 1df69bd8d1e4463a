"""What verbs over scores share: one series of scores per model, or per class of each model."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_eval._inputs.rows import Rows
from polars_eval._metrics.views import Totals
from polars_eval._reports.job import Job
from polars_eval._reports.request import Request
from polars_eval._statistics.entries import Entries
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.tables import Table


@dataclass(frozen=True)
class Scored:
    """Scores for one class against the rest. `label` is None for the positive class."""

    totals: Totals
    label: str | None
    score: pl.Expr
    positive: pl.Expr


def scored_classes(
    totals: Totals, read: Callable[[Rows], pl.Expr] = Rows.score
) -> Iterator[Scored]:
    rows = totals.rows
    if rows.pred.is_nested and rows.inputs.positive is None:
        classes = rows.class_probabilities
        for position, name in enumerate(classes.names):
            yield Scored(totals, name, classes.of(position), classes.actual == position)
    else:
        yield Scored(totals, None, read(rows), rows.is_positive())


def scored_job(
    request: Request,
    plan: Plan,
    columns: Mapping[str, Any],
    table_of: Callable[[Scored], Table[Any]],
    rows_of: Callable[[Scored, Table[Any], Entries], pl.DataFrame],
    read: Callable[[Rows], pl.Expr] = Rows.score,
) -> Job:
    """A job that gathers a table for each series of scores, and makes result rows of each."""
    series, checks = [], []
    for model, inputs in request.models.items():
        rows = Rows(inputs, plan.stage)
        for scored in scored_classes(Totals(rows, plan), read):
            series.append((model, scored, plan.table(table_of(scored))))
        request.check_positive_occurs(rows)
        checks += rows.checks
    watch = plan.watch(checks)

    def finish(summary: pl.DataFrame) -> pl.DataFrame:
        watch.judge(plan.extremes(summary))
        parts = []
        for model, scored, table in series:
            rows = rows_of(scored, plan.tables[table], plan.entries(summary, table))
            parts.append((model, rows.with_columns(label=pl.lit(scored.label, pl.String))))
        return request.assemble(summary, parts)

    per_class = any(scored.label is not None for _, scored, _ in series)
    return Job(request, plan, {**({"label": pl.String} if per_class else {}), **columns}, finish)
