"""Which kind of page the data and the arguments call for."""

from collections.abc import Sequence
from typing import get_args

import polars as pl

from polars_eval._dashboard.facts.criteria import Criterion
from polars_eval._inputs.errors import InputError, listing
from polars_eval._inputs.predictions import RETRIEVED, Inputs
from polars_eval._inputs.task import Task, infer_task
from polars_eval._messages import kwarg, python


def task_of(
    rows: pl.DataFrame,
    models: Sequence[Inputs],
    task: Task | None,
    asked: Sequence[Criterion],
    *,
    has_cost: bool,
    has_units: bool,
) -> Task | None:
    """The task, or None for a page that goes by the caller's metrics alone."""
    if task not in (None, *get_args(Task)):
        raise InputError(
            f"There is no task {task!r}",
            "set " + kwarg("task") + f" to {listing(get_args(Task))}",
        )
    truth, positive = models[0].truth, models[0].positive
    threshold = next((each.threshold for each in models if each.threshold is not None), None)
    binary_only = {"cost": has_cost or None, "positive": positive, "threshold": threshold}
    given = [name for name, value in binary_only.items() if value is not None]
    if given and task not in (None, "binary"):
        raise InputError(
            kwarg(given[0]) + " serves a binary task, not " + kwarg("task", task),
            "leave one out",
        )
    is_plain = truth is not None and not truth.is_nested and not models[0].quantiles
    if asked and not (has_cost or (task and is_plain)):
        kinds = {criterion.declared.family.task for criterion in asked}
        by_unit = has_units and "decision" not in kinds
        if kinds == {"regression"} and is_plain and not any(m.pred.is_nested for m in models):
            return "regression"
        if not is_plain or by_unit or kinds & {"regression", "text"} or _rank_queries(asked):
            return None
        if _lack_true_negatives(rows, models):
            return None
    _refuse_without_metrics(rows, models, task)
    assert truth is not None
    preds = [each.pred.values for each in models]
    found = task or infer_task(rows.lazy(), truth.values, preds, positive, threshold)
    if given and found != "binary":
        raise InputError(
            kwarg(given[0]) + f" serves a binary task, but column {truth.name!r} suggests {found}",
            "leave it out",
            "name the positive class with " + kwarg("positive"),
        )
    # Metrics of classes may also be asked of a soft truth, or of very many classes.
    return None if asked and not task and found == "regression" else found


def is_retrieval(criteria: Sequence[Criterion]) -> bool:
    """Whether a null score means that a row was not retrieved, and not that it is missing."""
    return any(RETRIEVED in criterion.declared.family.kinds for criterion in criteria)


def _rank_queries(criteria: Sequence[Criterion]) -> bool:
    return is_retrieval(criteria) or any(each.declared.family.unit for each in criteria)


def _lack_true_negatives(rows: pl.DataFrame, models: Sequence[Inputs]) -> bool:
    """Whether each row is there because the truth or a model has it, as a tagger's spans are."""
    columns = [column for each in models for column in (each.truth, each.pred) if column]
    if not all(column.is_boolean for column in columns):
        return False
    return bool(rows.select(pl.any_horizontal(column.values for column in columns).all()).item())


def _refuse_without_metrics(
    rows: pl.DataFrame, models: Sequence[Inputs], task: Task | None
) -> None:
    """Refuses the inputs for which a page has no metrics of its own."""
    truth, name_them = models[0].truth, "name the metrics with " + kwarg("metrics")
    if truth is None:
        raise InputError(
            "A dashboard compares with the truth",
            "name that column with " + kwarg("truth"),
            "pass " + kwarg("metrics") + " that need none",
        )
    if truth.is_nested:
        raise truth.error(
            "holds several labels a row, which a dashboard cannot judge by itself",
            name_them,
            "pass one label's truth and score as expressions",
        )
    for each in models:
        if each.pred.is_nested and truth.is_number and _are_quantiles(rows, each, task):
            raise each.pred.error(
                "holds several numbers a row that are not the probabilities of classes",
                "for a quantile forecast, pass "
                + kwarg("quantiles")
                + " and "
                + kwarg("metrics", "quantile"),
                python("pass their median as pred="),
            )


def _are_quantiles(rows: pl.DataFrame, inputs: Inputs, task: Task | None) -> bool:
    """Several numbers a row are class probabilities only if they can be."""
    pred, truth = inputs.pred, inputs.truth
    assert truth is not None
    parts = pred.values.struct.unnest() if pred.dtype == pl.Struct else pred.values.explode()
    values, amounts = parts.cast(pl.Float64, strict=False), truth.values.cast(pl.Float64)
    signs = rows.select(
        whole=(amounts == amounts.floor()).all(), shares=pl.all_horizontal((values <= 1.01).all())
    )
    is_declared = inputs.classes is not None or inputs.positive is not None
    return task == "regression" or bool(inputs.quantiles) or not (is_declared or all(signs.row(0)))
