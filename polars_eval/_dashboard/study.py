"""The rows and the models that a page is about, read once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self, get_args

import polars as pl

from polars_eval._dashboard.calendar import with_periods
from polars_eval._dashboard.criteria import CRITERIA, LEADS, Criterion
from polars_eval._dashboard.design import PageDesign
from polars_eval._dashboard.model import Model, named
from polars_eval._dashboard.naming import described, model_names, sources
from polars_eval._inputs.columns import Column, IntoColumn
from polars_eval._inputs.errors import InputError, listing, warn
from polars_eval._inputs.predictions import Inputs
from polars_eval._inputs.task import Task, infer_task
from polars_eval._jobs.counts import counts_as_weight
from polars_eval._jobs.request import ForClasses, Request
from polars_eval._jobs.sweeper import Cost
from polars_eval._messages import arg, kwarg, python
from polars_eval.plot._text import distinct, one_line, shortened

MAX_MODELS = 20
CELLS = {
    "fp": "false positive",
    "fn": "false negative",
    "tp": "true positive",
    "tn": "true negative",
}


@dataclass(frozen=True)
class Words:
    """What the page calls the user's columns and prices."""

    truth: str
    weight: str
    prices: list[str]


@dataclass(frozen=True)
class Study:
    """Its `rows` have private column names, so that no name of the user's can clash.

    Attributes
    ----------
    models
        Those that have rows to judge. The others are named in `absent`.
    paired
        Whether the models share their rows, as they do unless the data is in long form.
    time, period_length
        The name of the `by` column that holds periods, and what too many were pooled into.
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
    design: PageDesign
    words: Words
    time: str | None
    period_length: str | None

    @classmethod
    def of(
        cls,
        frame: pl.LazyFrame,
        shared: ForClasses,
        *,
        task: Task | None,
        cost: Cost | None,
        folds: IntoColumn | None,
        repeats: IntoColumn | None,
        counts: IntoColumn | None,
    ) -> Self:
        shared = counts_as_weight(shared, counts)
        request = Request(frame, **shared)
        inputs = list(request.models.values())
        _refuse_multilabel(inputs[0])
        prices = None if cost is None else _prices(cost, request)
        columns = PageDesign.columns(request, folds=folds, repeats=repeats)
        rows = request.select(request.source).collect()
        design = PageDesign.of(request, rows, columns, has_counts=counts is not None)
        if design.folds and rows[design.folds.key].has_nulls():  # those rows were never tested
            is_tested = design.folds.values.is_not_null()
            rows = rows.with_columns(pl.when(is_tested).then(each.pred.values) for each in inputs)
        _refuse_quantiles(rows, inputs, task)
        chosen = _task(rows, inputs, task, cost=cost)
        for note in request.notes.values():
            warn(note)
        rows, time, period_length = with_periods(rows, request.by, len(inputs))
        names = model_names((each.pred for each in inputs), shared["pred"])
        models = [Model.of(*part, chosen, design) for part in _parts(request, rows, names)]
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
            design=design,
            words=_words(inputs[0], shared, prices or {}, cost or {}),
            time=time,
            period_length=period_length,
        )

    @property
    def size(self) -> int:
        """The number of predictions, which sets how long things take."""
        return sum(model.rows.height for model in self.models)

    @cached_property
    def rows_differ(self) -> bool:
        """Whether the models' own totals are of different rows."""
        if len(self.models) < 2 or not self.paired:
            return len(self.models) > 1
        n = self.rows.select(pl.all_horizontal(m.is_used for m in self.models).sum()).item()
        return any(model.rows.height != n for model in self.models)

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
        names = self.short_names
        model = pl.col("model").replace_strict(names, return_dtype=pl.Enum(list(names.values())))
        return pl.concat([each.with_columns(model) for each in results], how="diagonal_relaxed")

    @property
    def short_names(self) -> dict[str, str]:
        """For charts. They are shortened together, so that one alone cannot pass for another."""
        names = [model.name for model in self.models]
        return dict(zip(names, distinct(shortened([*map(one_line, names)])), strict=True))


def _words(
    inputs: Inputs, shared: ForClasses, prices: Mapping[str, float | Column], cost: Cost
) -> Words:
    def price(own: float | Column, given: float | IntoColumn) -> str:
        if not isinstance(own, Column):
            return f"{own:,}" if isinstance(own, Real) else str(own)
        read = sources(given) if isinstance(given, pl.Expr) else ""
        return f"an amount worked out from {read}" if read else f"its {own.name}"

    truth, weight = inputs.truth, inputs.weight
    return Words(
        described(truth, shared["truth"]) if truth else "",
        described(weight, shared.get("weight")) if weight else "",
        [f"a {CELLS.get(cell)} costs {price(own, cost[cell])}" for cell, own in prices.items()],
    )


def _refuse_multilabel(inputs: Inputs) -> None:
    if inputs.truth and inputs.truth.is_nested:
        raise inputs.truth.error(
            "holds several labels a row, which a dashboard cannot show",
            "pass one label's truth and score as expressions",
            python("use report(...) and class_report(...) for all labels"),
        )


def _refuse_quantiles(rows: pl.DataFrame, inputs: list[Inputs], task: Task | None) -> None:
    """Several numbers a row are class probabilities only if they can be."""
    for each in inputs:
        pred, truth = each.pred, each.truth
        if not (pred.is_nested and truth and truth.is_number):
            continue
        parts = pred.values.struct.unnest() if pred.dtype == pl.Struct else pred.values.explode()
        values, amounts = parts.cast(pl.Float64, strict=False), truth.values.cast(pl.Float64)
        signs = rows.select(
            whole=(amounts == amounts.floor()).all(),
            shares=pl.all_horizontal((values <= 1.01).all()),
        )
        is_declared = each.classes is not None or each.positive is not None
        if task == "regression" or not (is_declared or all(signs.row(0))):
            raise pred.error(
                "holds several numbers a row that are not the probabilities of classes. A "
                "dashboard cannot show quantiles",
                "pass their median as " + kwarg("pred"),
                python("use report(quantiles=...)"),
            )


def _prices(cost: Cost, request: Request) -> dict[str, float | Column]:
    if not isinstance(cost, Mapping):
        raise InputError(
            arg("cost") + f" must be a dict such as {{'fp': 5, 'fn': 'amount'}}, got {cost!r}."
        )
    return {
        cell: request.column(price, "cost") if isinstance(price, str | pl.Expr) else price
        for cell, price in cost.items()
    }


def _task(rows: pl.DataFrame, inputs: list[Inputs], task: Task | None, **others: Any) -> Task:
    if task not in (None, *get_args(Task)):
        raise InputError(
            f"There is no task {task!r}",
            "set " + kwarg("task") + f" to {listing(get_args(Task))}",
        )
    truth, positive = inputs[0].truth, inputs[0].positive
    if truth is None:
        raise InputError(
            "A dashboard compares with the truth", "name that column with " + kwarg("truth")
        )
    threshold = next((each.threshold for each in inputs if each.threshold is not None), None)
    binary_only = {"positive": positive, "threshold": threshold, **others}
    given = [name for name, value in binary_only.items() if value is not None]
    if given and task not in (None, "binary"):
        raise InputError(
            kwarg(given[0]) + " serves a binary task, not " + kwarg("task", task),
            "leave one out",
        )
    preds = [each.pred.values for each in inputs]
    task = task or infer_task(rows.lazy(), truth.values, preds, positive, threshold)
    if given and task != "binary":
        raise InputError(
            kwarg(given[0]) + f" serves a binary task, but column {truth.name!r} suggests {task}",
            "leave it out",
            "name the positive class with " + kwarg("positive"),
        )
    return task


def _parts(
    request: Request, rows: pl.DataFrame, names: list[str]
) -> Iterator[tuple[str, pl.DataFrame, Inputs]]:
    """Each model's name, rows and inputs, whether it has a column or rows of its own."""
    key = request.long_form
    count = rows.select(key.values.n_unique()).item() if key else len(request.models)
    if count > MAX_MODELS:
        source = f"Column {key.name!r}" if key else "`pred`"
        raise InputError(
            f"{source} names {count:,} models, and a page holds {MAX_MODELS}",
            python("rank them with leaderboard(...), and pass the best"),
        )
    if key is None:
        yield from ((n, rows, own) for n, own in zip(names, request.models.values(), strict=True))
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
            raise InputError(
                f"Column 'model' holds {value!r}, which has no " + arg("threshold"), "list all"
            )
        yield "(missing)" if value is None else value, own, replace(inputs, threshold=threshold)
