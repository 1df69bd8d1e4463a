"""Asks `intervals` and `compare` about the page's criteria, by methods that its size affords."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from polars_eval._dashboard.facts.criteria import COST, Criterion
from polars_eval._dashboard.facts.model import Model, named
from polars_eval._dashboard.facts.study import Study
from polars_eval._inference.compare import compare
from polars_eval._inference.intervals import intervals
from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.predictions import Inputs

GROUP, ARM = "_page_group", "_page_arm"  # columns that the page adds to its rows
SIGNIFICANT = 0.05
SMALL = 10_000  # predictions, up to which the verbs choose their own method
LARGE = 200_000  # predictions, beyond which the page does without its slowest extras
DRAWS, FEWEST_RESAMPLES, MOST_RESAMPLES = 10_000_000, 50, 990  # draws are predictions × resamples


@dataclass(frozen=True)
class Figure:
    """A value with the bounds of its 95% interval, and the verb's reason to doubt it."""

    value: float | None = None
    lower: float | None = None
    upper: float | None = None
    remark: str | None = None

    @classmethod
    def of(cls, row: Mapping[str, Any], value: str = "value") -> Self:
        return cls(row[value], row["lower"], row["upper"], row["remark"])

    def excludes(self, value: float) -> bool:
        if self.lower is None or self.upper is None:
            return False
        return not self.lower <= value <= self.upper


def estimate(study: Study, model: Model, criteria: Sequence[Criterion], **own: Any) -> pl.DataFrame:
    """The result of `intervals` for one model, on those of the criteria that fit it."""

    def run(some: Sequence[Criterion], options: dict[str, Any]) -> pl.DataFrame:
        scored = as_scored(study, model, some[0], own.get("by"))
        return study.run(scored, intervals, metrics=_by_name(some), **options, **own)

    return _by_method(study, [c for c in criteria if c.fits(model)], run, is_paired=False)


def differences(
    study: Study, leader: Model, rivals: Sequence[Model], criteria: Sequence[Criterion], **own: Any
) -> pl.DataFrame:
    """The result of `compare` for each rival against the leader, with its `verdict`."""

    def run(some: Sequence[Criterion], options: dict[str, Any]) -> pl.DataFrame:
        models = [as_scored(study, m, some[0], own.get("by")) for m in (leader, *rivals)]
        arguments = own | together(study, models, own.get("by"))
        arguments |= {"reference": leader.name, "margin": 0, "paired": study.paired}
        return study.run(models[0], compare, metrics=_by_name(some), **options, **arguments)

    return _by_method(study, criteria, run, is_paired=study.paired)


def between_parts(
    study: Study, model: Model, criteria: Sequence[Criterion], is_inside: pl.Expr, *by: str
) -> pl.DataFrame:
    """The result of `compare` for a model's rows inside a condition, against those outside it.

    Rows where the condition is null are in neither part. The result is empty if the verb cannot
    set the parts against each other, as when they cut through queries or differ between repeats.
    """
    rows = study.rows_of(model).with_columns(is_inside.cast(pl.String).alias(ARM)).drop_nulls(ARM)
    keys = {key: key for key in by} | {"model": ARM}
    fixed: dict[str, Any] = {"frame": rows, "by": keys, "reference": "false", "paired": False}

    def run(some: Sequence[Criterion], options: dict[str, Any]) -> pl.DataFrame:
        return study.run(model, compare, metrics=_by_name(some), margin=0, **options, **fixed)

    try:
        return _by_method(study, criteria, run, is_paired=False)
    except InputError:
        return pl.DataFrame(schema={"p_value": pl.Float64})


def together(study: Study, models: Sequence[Model], by: str | None = None) -> dict[str, Any]:
    """The arguments that hand a verb all these models: side by side, or else in long form."""
    thresholds = {model.name: model.threshold for model in models if model.threshold is not None}
    if study.paired and not (study.is_long and study.design.units):
        pred = {model.name: named(model.inputs.pred) for model in models}
        return {"frame": study.rows, "pred": pred, "threshold": thresholds or None}
    is_mixed = 0 < len(thresholds) < len(models)
    stacked = (
        study.rows_of(model).with_columns(
            (model.is_flagged if is_mixed else model.inputs.pred.values).alias("_page_pred"),
            pl.lit(model.name).alias(ARM),
        )
        for model in models
    )
    return {
        "frame": pl.concat(stacked, how="vertical_relaxed"),
        "pred": pl.col("_page_pred").alias(models[0].inputs.pred.name),
        "by": ({by: by} if by else {}) | {"model": ARM},
        "threshold": None if is_mixed else thresholds or None,
    }


def as_scored(study: Study, model: Model, criterion: Criterion, by: str | None = None) -> Model:
    """The model itself, or for the cost a stand-in whose mean prediction is that cost.

    It is the total of each group if the models share their rows, and else the cost of a row.
    """
    if criterion is not COST:
        return model

    def price(cell: str) -> pl.Expr:
        given = (study.cost or {}).get(cell, 0.0)
        return (given.values if isinstance(given, Column) else pl.lit(given)).cast(pl.Float64)

    if_positive = pl.when(model.is_flagged).then(price("tp")).otherwise(price("fn"))
    if_negative = pl.when(model.is_flagged).then(price("fp")).otherwise(price("tn"))
    cost = pl.when(model.is_positive).then(if_positive).otherwise(if_negative)
    if study.paired:
        total = pl.when(model.is_used).then(study.design.row_weight).sum()
        cost *= total.over(by) if by else total
    column = Column(pl.when(model.is_used).then(cost), pl.Float64(), "cost")
    return replace(model, inputs=Inputs(None, column, model.inputs.weight))


def n_predictions(study: Study) -> int:
    """The rows, or units, times the models. That sets how long resampling takes."""
    design = study.design
    size = max(study.rows.height, study.n_given)
    if design.units:
        return study.rows.n_unique(design.units.keys) * len(study.models)
    return size if study.is_long else size * len(study.models)


def affordable(study: Study) -> dict[str, Any]:
    """The option that limits a verb's resamples, if the page is too large for the default."""
    size = n_predictions(study)
    resamples = max(FEWEST_RESAMPLES, min(MOST_RESAMPLES, DRAWS // max(size, 1)))
    return {} if size <= SMALL else {"resamples": resamples}


def _by_method(
    study: Study,
    criteria: Sequence[Criterion],
    run: Callable[[Sequence[Criterion], dict[str, Any]], pl.DataFrame],
    *,
    is_paired: bool,
) -> pl.DataFrame:
    """Runs a verb once for each set of criteria that share a method, and stacks the results.

    On a page that is not small, the delta method takes the place of resampling where it can.
    """
    limit, design = affordable(study), study.design
    is_independent = not (design.cluster or design.time or design.units)
    batches = defaultdict(list)
    for criterion in criteria:
        methods, form = criterion.declared.methods, criterion.declared.form
        is_closed = "delong" in methods or (
            not is_paired and (form == "proportion" or "per_bin" in methods)
        )
        is_delta = bool(limit) and not (is_closed and is_independent)
        batches[criterion is COST, is_delta].append(criterion)

    def of_batch(some: Sequence[Criterion], is_delta: bool) -> pl.DataFrame:
        try:
            return run(some, {"method": "delta"} if is_delta else limit)
        except InputError:
            if not is_delta:
                raise
        return run(some, limit)  # a median, for one, has no influence values

    return pl.concat(of_batch(some, is_delta) for (_, is_delta), some in batches.items())


def _by_name(criteria: Sequence[Criterion]) -> dict[str, Any]:
    return {criterion.name: criterion.metric for criterion in criteria}
