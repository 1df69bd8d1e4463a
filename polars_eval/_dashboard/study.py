"""The rows and the models that a page is about, read once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

import polars as pl

from polars_eval._dashboard.criteria import CRITERIA, LEADS, Criterion
from polars_eval._dashboard.model import Model, named
from polars_eval._inputs.columns import Column, IntoColumn
from polars_eval._inputs.errors import InputError, listing
from polars_eval._inputs.predictions import Inputs
from polars_eval._inputs.task import Task, infer_task
from polars_eval._jobs.request import Request
from polars_eval._jobs.sweeper import Cost

MAX_MODELS = 20


@dataclass(frozen=True)
class Study:
    """Its `rows` have private column names, so that no name of the user's can clash.

    Attributes
    ----------
    models
        Those that have rows to judge. The others are named in `absent`.
    paired
        Whether the models share their rows, as they do unless the data is in long form.
    """

    rows: pl.DataFrame
    inputs: Inputs
    task: Task
    task_was_given: bool
    models: list[Model]
    absent: list[str]
    paired: bool
    by: dict[str, Column]
    cost: dict[str, float | Column] | None
    folds: Column | None

    @classmethod
    def of(
        cls, request: Request, *, task: Task | None, cost: Cost | None, folds: IntoColumn | None
    ) -> Self:
        prices = None if cost is None else _prices(cost, request)
        fold = None if folds is None else request.column(folds, "folds")
        rows = request.select(request.source).collect()
        inputs = list(request.models.values())
        chosen = _task(rows, inputs, task, cost=cost, folds=folds)
        models = [Model.of(*part, chosen) for part in _parts(request, rows)]
        return cls(
            rows=rows,
            inputs=inputs[0],
            task=chosen,
            task_was_given=task is not None,
            models=[model for model in models if model.has_rows],
            absent=[model.name for model in models if not model.has_rows],
            paired=request.long_form is None,
            by=request.by,
            cost=prices,
            folds=fold,
        )

    @property
    def size(self) -> int:
        """The number of predictions, which sets how long things take."""
        return sum(model.rows.height for model in self.models)

    @property
    def criteria(self) -> list[Criterion]:
        """Those that at least one model can be judged by."""
        return [c for c in CRITERIA[self.task] if any(c.fits(model) for model in self.models)]

    @property
    def lead(self) -> Criterion:
        """The one criterion that sums a model up: the first choice among those that fit most."""
        return max(LEADS[self.task], key=lambda c: sum(map(c.fits, self.models)))

    @property
    def cost_argument(self) -> Cost | None:
        if self.cost is None:
            return None
        return {c: named(p) if isinstance(p, Column) else p for c, p in self.cost.items()}

    def stack(self, results: list[pl.DataFrame]) -> pl.DataFrame:
        """The models' results in one frame. As an Enum, a model has one colour in all charts."""
        names = pl.Enum([model.name for model in self.models])
        return pl.concat([each.cast({"model": names}) for each in results], how="diagonal_relaxed")


def _prices(cost: Cost, request: Request) -> dict[str, float | Column]:
    if not isinstance(cost, Mapping):
        raise InputError(
            f"`cost` must be a dict such as {{'fp': 5, 'fn': 'amount'}}, got {cost!r}."
        )
    return {
        cell: request.column(price, "cost") if isinstance(price, str | pl.Expr) else price
        for cell, price in cost.items()
    }


def _task(rows: pl.DataFrame, inputs: list[Inputs], task: Task | None, **others: Any) -> Task:
    if task not in (None, *get_args(Task)):
        raise InputError(f"There is no task {task!r}; set task= to {listing(get_args(Task))}.")
    truth, positive = inputs[0].truth, inputs[0].positive
    if truth is None:
        raise InputError("A dashboard compares with the truth; name that column with truth=.")
    threshold = next((each.threshold for each in inputs if each.threshold is not None), None)
    binary_only = {"positive": positive, "threshold": threshold, **others}
    given = [name for name, value in binary_only.items() if value is not None]
    if given and task not in (None, "binary"):
        raise InputError(f"{given[0]}= serves a binary task, not task={task!r}; leave one out.")
    preds = [each.pred.values for each in inputs]
    task = task or infer_task(rows.lazy(), truth.values, preds, positive, threshold)
    if given and task != "binary":
        raise InputError(
            f"{given[0]}= serves a binary task, but column {truth.name!r} suggests {task}; "
            "leave it out, or name the positive class with positive=."
        )
    return task


def _parts(request: Request, rows: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame, Inputs]]:
    """Each model's name, rows and inputs, whether it has a column or rows of its own."""
    key = request.long_form
    count = rows.select(key.values.n_unique()).item() if key else len(request.models)
    if count > MAX_MODELS:
        source = f"Column {key.name!r}" if key else "`pred`"
        raise InputError(
            f"{source} names {count:,} models, and a page holds {MAX_MODELS}; "
            "rank them with report(...), and pass the best."
        )
    if key is None:
        yield from ((str(name), rows, inputs) for name, inputs in request.models.items())
        return
    inputs = request.models[None]
    keys = rows.select(key.values.unique().sort(nulls_last=True).cast(pl.String)).to_series()
    for value in keys:
        own = rows.filter(key.values.cast(pl.String).eq_missing(value))
        threshold = inputs.threshold
        if (
            isinstance(threshold, pl.Expr)
            and (threshold := own[:1].select(threshold).item()) is None
        ):
            raise InputError(f"Column 'model' holds {value!r}, which has no `threshold`; list all.")
        yield "(missing)" if value is None else value, own, replace(inputs, threshold=threshold)
