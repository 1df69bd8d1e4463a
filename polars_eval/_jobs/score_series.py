"""Shared code for verbs that read scores: one series per model, or per class of each model."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polars_eval._inputs.predictions import SCORES
from polars_eval._inputs.rows import Rows
from polars_eval._jobs.job import Job
from polars_eval._jobs.request import Request
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.entries import Entries
from polars_eval._statistics.names import Asker
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.tables import Table


@dataclass(frozen=True)
class ScoreSeries:
    """One model's scores for one class against the rest.

    `positive` is true in the rows of that class. `label` names the class if the model gives class
    probabilities, and is None if the series is that of the single positive class.
    """

    totals: Totals
    label: str | None
    score: pl.Expr
    positive: pl.Expr


def score_series(
    totals: Totals, read: Callable[[Rows], pl.Expr] = Rows.score
) -> Iterator[ScoreSeries]:
    """Yields a series per class for class probabilities without `positive`, or else just one.

    `read` gives the scores of that single series.
    """
    rows = totals.rows
    if rows.has_class_probabilities and rows.inputs.positive is None:
        classes = rows.class_probabilities
        for position, name in enumerate(classes.names):
            yield ScoreSeries(totals, name, classes.of(position), classes.actual == position)
    else:
        yield ScoreSeries(totals, None, read(rows), rows.is_positive())


def scores_job(
    request: Request,
    columns: Mapping[str, Any],
    table_of: Callable[[ScoreSeries], Table[Any]],
    rows_of: Callable[[ScoreSeries, Table[Any], Entries], pl.DataFrame],
    read: Callable[[Rows], pl.Expr] = Rows.score,
) -> Job:
    """Makes a job that gathers a table for each series of scores, and turns it into result rows.

    `table_of` says which table a series needs, and `rows_of` computes the `columns` from its
    entries. The result gains a `label` column if there is a series per class.
    """
    tables = []
    for model, inputs in request.models.items():
        view = Totals.of(replace(inputs, kinds=SCORES), request.plan, Asker(model))
        for series in score_series(view, read):
            tables.append(
                (model, series, view.keep(table_of(series), f"ranking of {series.label}"))
            )
        request.expect_positive(view)

    def finish(summary: GroupSummary) -> pl.DataFrame:
        parts = []
        for model, series, table in tables:
            rows = rows_of(series, request.plan.tables[table], summary.entries(table))
            parts.append((model, rows.with_columns(label=pl.lit(series.label, pl.String))))
        return request.assemble(summary.frame, parts)

    per_class = any(series.label is not None for _, series, _ in tables)
    return Job(request, {**({"label": pl.String} if per_class else {}), **columns}, finish)
