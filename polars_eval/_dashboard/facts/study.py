"""The rows and the models that a page is about, read once."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from polars_eval._dashboard.facts.criteria import Criterion, asked_for, criteria_for
from polars_eval._dashboard.facts.design import PageDesign
from polars_eval._dashboard.facts.model import Model, named
from polars_eval._dashboard.facts.naming import model_names
from polars_eval._dashboard.facts.task import is_retrieval, task_of
from polars_eval._inference.undeclared import suspects
from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import InputError, warn
from polars_eval._inputs.predictions import Inputs
from polars_eval._inputs.task import Task
from polars_eval._jobs.counts import counts_as_weight
from polars_eval._jobs.job import Verb
from polars_eval._jobs.metric_set import Metrics
from polars_eval._jobs.request import ForMetrics, Request, reading_unnamed
from polars_eval._jobs.sweeper import Cost
from polars_eval._messages import arg, kwarg, python
from polars_eval._reports.report import report

MAX_MODELS = 20


@dataclass(frozen=True)
class Study:
    """The rows under private column names, so that no name of the user's can clash.

    Attributes
    ----------
    given
        The caller's arguments, for the words of the page.
    models, absent
        The models that have rows to judge, and the names of the others.
    criteria, asked
        The page's metrics, of which the first ranks the models, and those that the caller named.
    paired
        Whether the models are judged on the same rows, or in long form on the same units.
    suspects
        Columns, under their own names, by which the rows may depend on each other undeclared.
    n_given
        The number of rows that the frame stands for, before any was left out.
    """

    rows: pl.DataFrame
    given: Mapping[str, Any]
    inputs: Inputs
    task: Task | None
    models: list[Model]
    absent: list[str]
    criteria: list[Criterion]
    asked: list[Criterion]
    is_long: bool
    paired: bool
    by: dict[str, Column]
    cost: dict[str, float | Column] | None
    design: PageDesign
    suspects: list[str]
    n_given: int

    @classmethod
    def of(cls, frame: pl.LazyFrame, given: Mapping[str, Any]) -> Self:
        """Reads the frame. `given` holds the arguments of `dashboard`."""
        shared: Any = {name: v for name, v in given.items() if name in ForMetrics.__annotations__}
        request = Request(frame, **counts_as_weight(shared, given.get("counts")))
        design, inputs = PageDesign.of(request, given), list(request.models.values())
        cost = _prices(given["cost"], request, design)
        metrics: Metrics | None = given["metrics"]
        if metrics is None and inputs[0].quantiles and inputs[0].truth:
            metrics = "quantile"
        before = len(request.selected)
        asked = [] if metrics is None else asked_for(metrics, request)
        if metrics is not None and not asked:
            raise InputError(arg("metrics") + " is empty", "name at least one", "leave it out")
        needed = [expr.meta.output_name() for expr in request.selected[before:]]
        needed += [design.folds.key] if design.folds else []
        found = suspects(request, design.folds, time=design.time, takes_time=True)
        keys = {each.column.name: each.column for each in found} | request.by
        rows = request.select(request.source).collect()
        rows = rows.with_columns(column.values.alias(name) for name, column in keys.items())
        if needed:  # a row with no fold was never tested, and one with no scale cannot be scored
            is_whole = pl.all_horizontal(rows[name].is_not_null() for name in needed)
            rows = rows.with_columns(pl.when(is_whole).then(each.pred.values) for each in inputs)

        has_cost, has_units = cost is not None, design.units is not None
        task = task_of(rows, inputs, given["task"], asked, has_cost=has_cost, has_units=has_units)
        for note in request.notes.values():
            warn(note)
        everyone = _models(request, rows, model_names((m.pred for m in inputs), given["pred"]))
        has_weight = design.row_weight != 0
        models = [m for m in everyone if rows.select((m.is_used & has_weight).any()).item()]
        absent = [model.name for model in everyone if model not in models]
        design = design.seen_in(rows)
        n_given = rows.select(design.n_rows(pl.repeat(True, pl.len()))).item()
        rows, paired = _on_shared_rows(rows, models, request, design, asked)
        models = [model.read_for(task, rows) for model in models]
        study = cls(
            rows=rows,
            given=given,
            inputs=inputs[0],
            task=task,
            models=models,
            absent=absent,
            criteria=criteria_for(task, asked, models, has_cost=has_cost),
            asked=asked,
            is_long=request.long_form is not None,
            paired=paired,
            by=request.by,
            cost=cost,
            design=design,
            suspects=list(keys),
            n_given=n_given,
        )
        return replace(study, models=[*map(study._with_whole_labels, models)])

    @property
    def lead(self) -> Criterion:
        """The one criterion that ranks the models."""
        return self.criteria[0]

    @property
    def is_retrieval(self) -> bool:
        return is_retrieval(self.asked)

    @property
    def pooled_unit(self) -> str | None:
        """What the metrics take all rows for, such as one "query", for want of `per=`."""
        units = [c.declared.family.unit for c in self.asked] + ["query"] * self.is_retrieval
        return None if self.design.units else next(filter(None, units), None)

    def without_time(self) -> Self:
        return replace(self, design=replace(self.design, time=None))

    @property
    def cost_argument(self) -> Cost | None:
        if self.cost is None:
            return None
        return {c: named(p) if isinstance(p, Column) else p for c, p in self.cost.items()}

    def with_columns(self, **columns: pl.Expr | pl.Series) -> Self:
        return replace(self, rows=self.rows.with_columns(**columns))

    def rows_of(self, model: Model) -> pl.DataFrame:
        return self.rows.filter(model.own_rows) if self.is_long else self.rows

    def run(
        self, model: Model, verb: Verb[...], *, suspicious: bool = False, **own: Any
    ) -> pl.DataFrame:
        """Calls a verb for one model, with those of the page's arguments that it takes.

        `own` adds or replaces arguments. If `suspicious`, the verb looks for undeclared dependence.
        """
        takes, inputs = inspect.signature(verb).parameters, model.inputs
        shared = {
            "truth": inputs.truth and named(inputs.truth),
            "pred": {model.name: named(inputs.pred)},
            **{n: getattr(inputs, n) for n in ("positive", "threshold", "classes", "quantiles")},
            **self.design.arguments(
                takes_counts="counts" in takes, takes_repeats="repeats" in takes
            ),
        }
        frame = own.pop("frame") if "frame" in own else self.rows_of(model)
        arguments = {name: value for name, value in shared.items() if name in takes} | own
        with reading_unnamed(lambda name: suspicious and name in self.suspects):
            job = verb._job(frame.lazy(), **arguments).with_working_columns()
        job.request.notes.clear()  # what this verb ignores, another part of the page may use
        return job.run(frame.lazy(), frame.height)

    def _with_whole_labels(self, model: Model) -> Model:
        """Among many classes, floats are labels. The report refuses any that is not whole."""
        pred = model.inputs.pred
        if self.task != "multiclass" or not pred.is_fractional:
            return model
        self.run(model, report, metrics="multiclass")
        whole = replace(pred, values=pred.values.cast(pl.Int64, strict=False), dtype=pl.Int64())
        return replace(model, inputs=replace(model.inputs, pred=whole))


def _prices(
    cost: Cost | None, request: Request, design: PageDesign
) -> dict[str, float | Column] | None:
    if cost is None:
        return None
    if not isinstance(cost, Mapping):
        raise InputError(
            arg("cost") + f" must be a dict such as {{'fp': 5, 'fn': 'amount'}}, got {cost!r}."
        )
    if design.units:
        raise InputError(
            "A " + arg("cost") + " is summed over rows, so it cannot be averaged " + arg("per"),
            "name those units with " + kwarg("cluster"),
        )
    return {
        cell: request.column(price, "cost") if isinstance(price, str | pl.Expr) else price
        for cell, price in cost.items()
    }


def _models(request: Request, rows: pl.DataFrame, names: list[str]) -> list[Model]:
    """Each model, whether it has a column or rows of its own."""
    key = request.long_form
    count = rows.select(key.values.n_unique()).item() if key else len(request.models)
    if count > MAX_MODELS:
        source = f"Column {key.name!r}" if key else "`pred`"
        raise InputError(
            f"{source} names {count:,} models, and a page holds {MAX_MODELS}",
            python("rank them with leaderboard(...), and pass the best"),
        )
    if key is None:
        return [Model(*each) for each in zip(names, request.models.values(), strict=True)]
    models, inputs = [], request.models[None]
    for value in rows.select(key.values.unique().sort(nulls_last=True).cast(pl.String)).to_series():
        is_own, threshold = key.values.cast(pl.String).eq_missing(value), inputs.threshold
        if isinstance(threshold, pl.Expr):
            threshold = rows.select(threshold.filter(is_own).first()).item()
            if threshold is None:
                cause = f"Column 'model' holds {value!r}, which has no " + arg("threshold")
                raise InputError(cause, "list all")
        name = "(missing)" if value is None else value
        models.append(Model(name, replace(inputs, threshold=threshold), is_own))
    return models


def _on_shared_rows(
    rows: pl.DataFrame,
    models: Sequence[Model],
    request: Request,
    design: PageDesign,
    asked: Sequence[Criterion],
) -> tuple[pl.DataFrame, bool]:
    """Blanks the predictions that not every model has, so that none leads by skipping hard rows.

    It also returns whether the models are then paired. Those that share nothing stay as they are.
    """
    units = design.units
    if len(models) < 2 or (request.long_form and not units):
        return rows, len(models) < 2
    if units and units.if_undefined is not None:  # a unit that a model lacks counts against it
        return rows, True
    if request.long_form and units:
        in_all = rows.filter(m.own_rows.any().over(units.keys) for m in models)
        return (in_all, True) if in_all.height else (rows, False)
    if is_retrieval(asked):
        return rows, True
    is_shared = rows.select(pl.all_horizontal(model.is_used for model in models)).to_series()
    if not is_shared.any():
        return rows, False
    preds = {model.inputs.pred.key for model in models}
    return rows.with_columns(pl.when(is_shared).then(rows[key]).alias(key) for key in preds), True
