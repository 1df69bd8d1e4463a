"""One model: its rows, what its predictions are good for, and how to hand it to a verb."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import polars as pl

from polars_eval._inputs.columns import Column
from polars_eval._inputs.numbers import within_unit
from polars_eval._inputs.predictions import CLASS_PROBABILITIES, Inputs
from polars_eval._inputs.rows import DEFAULT_THRESHOLD, Rows
from polars_eval._inputs.task import Task
from polars_eval._reports.report import report

Kind: TypeAlias = Literal["numbers", "labels", "scores", "probabilities", "class probabilities"]


def named(column: Column) -> pl.Expr:
    """A private column under the user's name for it, so that a verb's errors use that."""
    return column.values.alias(column.name)


@dataclass(frozen=True)
class Model:
    """`rows` are those with a truth, a prediction and a weight; `n_missing` counts the others."""

    name: str
    rows: pl.DataFrame
    n_missing: int
    inputs: Inputs
    kind: Kind

    @classmethod
    def of(cls, name: str, rows: pl.DataFrame, inputs: Inputs, task: Task) -> Self:
        if task == "binary" and inputs.pred.is_nested and inputs.positive is None:
            inputs = replace(inputs, positive=Rows(inputs).class_probabilities.natural_positive)
        is_used = rows.select(Rows(inputs).used).to_series()
        used = rows if is_used.all() else rows.filter(is_used)
        model = cls(name, used, rows.height - used.height, inputs, _kind(used, inputs, task))
        if task == "multiclass" and inputs.pred.is_fractional:
            model.run(report, metrics="multiclass")  # refuses floats that are not whole
            whole = replace(inputs.pred, values=inputs.pred.values.cast(pl.Int64, strict=False))
            return replace(model, inputs=replace(inputs, pred=whole))
        return model

    @property
    def has_rows(self) -> bool:
        weight = self.inputs.weight
        weighs = pl.len() > 0 if weight is None else (weight.values.cast(pl.Float64) != 0).any()
        return bool(self.rows.select(weighs).item())

    @property
    def is_used(self) -> pl.Expr:
        """Picks its `rows` from those that it was made of."""
        return Rows(self.inputs).used

    @property
    def ranks(self) -> bool:
        return self.kind == "scores" or self.gives_probabilities

    @property
    def gives_probabilities(self) -> bool:
        return self.kind in ("probabilities", "class probabilities")

    @property
    def decides(self) -> bool:
        """Logits and other scores have no default threshold."""
        return self.kind != "scores" or self.threshold is not None

    @property
    def threshold(self) -> float | None:
        given = self.inputs.threshold
        assert not isinstance(given, pl.Expr)
        return DEFAULT_THRESHOLD if given is None and self.kind == "probabilities" else given

    @property
    def flagged(self) -> pl.Expr:
        return Rows(self.inputs).is_flagged()

    @property
    def highest_score(self) -> float:
        return float(self.rows.select(Rows(self.inputs).score().max()).item())

    def is_judged_like(self, other: Self) -> bool:
        """Whether both have the same rows and the same metrics."""
        return self.rows is other.rows and (self.kind, self.decides) == (other.kind, other.decides)

    def run(self, verb: Callable[..., Any], **own: Any) -> pl.DataFrame:
        """Calls a verb with those of the shared arguments that it takes, and with its `own`."""
        truth, weight = self.inputs.truth, self.inputs.weight
        shared = {
            "frame": self.rows,
            "truth": truth and named(truth),
            "pred": {self.name: named(self.inputs.pred)},
            "weight": weight and named(weight),
            "positive": self.inputs.positive,
            "threshold": self.inputs.threshold,
            "classes": self.inputs.classes,
        }
        takes = inspect.signature(verb).parameters
        result: pl.DataFrame = verb(**{k: v for k, v in shared.items() if k in takes} | own)
        return result


def _kind(rows: pl.DataFrame, inputs: Inputs, task: Task) -> Kind:
    pred = inputs.pred
    if task == "regression":
        return "numbers"
    if inputs.kind is CLASS_PROBABILITIES:
        return "class probabilities"
    if task == "multiclass" or not pred.is_number:
        return "labels"
    values = pred.values.cast(pl.Float64)
    low, high = rows.select(low=values.min(), high=values.max()).fill_null(0).row(0)
    if pred.dtype.is_integer() and inputs.threshold is None:
        # The verbs take integers for labels. Where they could not, these are scores.
        has_number_labels = inputs.truth is not None and not inputs.truth.is_text
        if has_number_labels and (inputs.positive is not None or -1 <= low <= high <= 1):
            return "labels"
        return "scores"
    return "probabilities" if within_unit(low, high) else "scores"
