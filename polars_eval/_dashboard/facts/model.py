"""One model: its columns, what its predictions are good for, and where it is cut."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

import polars as pl

from polars_eval._inputs.columns import Column
from polars_eval._inputs.numbers import within_unit
from polars_eval._inputs.predictions import CLASS_PROBABILITIES, Inputs
from polars_eval._inputs.rows import Rows
from polars_eval._inputs.task import Task

# A "rule" flags nothing or everything. It stands beside the models when they are ranked by cost.
Kind: TypeAlias = Literal[
    "numbers", "labels", "scores", "probabilities", "class probabilities", "rule"
]


def named(column: Column) -> pl.Expr:
    """A private column under the user's name for it, so that a verb's errors use that."""
    return column.values.alias(column.name)


@dataclass(frozen=True, eq=False)
class Model:
    """A model's inputs. Their threshold is its operating point, once the page has settled that.

    Attributes
    ----------
    own_rows
        In long form, the condition that picks this model's rows.
    is_tuned
        Whether the page chose the threshold, and not the caller.
    """

    name: str
    inputs: Inputs
    own_rows: pl.Expr = field(default_factory=lambda: pl.lit(True))
    kind: Kind = "numbers"
    is_tuned: bool = False

    def read_for(self, task: Task | None, rows: pl.DataFrame) -> Self:
        """The model, with the kind of prediction that these rows show it to make."""
        inputs, pred = self.inputs, self.inputs.pred
        if task == "binary" and pred.is_nested and inputs.positive is None:
            inputs = replace(inputs, positive=Rows(inputs).class_probabilities.natural_positive)
        return replace(self, inputs=inputs, kind=_kind(rows.filter(self.own_rows), inputs, task))

    def tuned_to(self, threshold: float) -> Self:
        return replace(self, inputs=replace(self.inputs, threshold=threshold), is_tuned=True)

    @property
    def is_used(self) -> pl.Expr:
        """Whether a row is this model's, and has a truth, a prediction and a weight."""
        return self.own_rows & Rows(self.inputs).used

    @property
    def has_scores(self) -> bool:
        return self.kind == "scores" or self.has_probabilities

    @property
    def has_probabilities(self) -> bool:
        return self.kind in ("probabilities", "class probabilities")

    @property
    def threshold(self) -> float | None:
        given = self.inputs.threshold
        assert not isinstance(given, pl.Expr)
        return given

    @property
    def is_positive(self) -> pl.Expr:
        return Rows(self.inputs).is_positive()

    @property
    def is_flagged(self) -> pl.Expr:
        if self.kind == "rule":
            return pl.lit(self.threshold == float("-inf"))
        return Rows(self.inputs).is_flagged()


def _kind(rows: pl.DataFrame, inputs: Inputs, task: Task | None) -> Kind:
    pred = inputs.pred
    if task in (None, "regression"):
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
