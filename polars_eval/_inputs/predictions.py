"""The kinds of prediction. A metric declares those that it takes, and reads the first that fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from polars_eval._inputs import class_probabilities
from polars_eval._inputs.columns import Column
from polars_eval._inputs.labels import Label


def _nothing_null(inputs: "Inputs") -> list[pl.Expr]:
    """The conditions that a row has its truth and its whole prediction."""
    pred = inputs.pred
    present = [column.values.is_not_null() for column in (inputs.truth, pred) if column]
    # A list of token log-probabilities may have gaps; class probabilities may not.
    if isinstance(pred.dtype, pl.Struct) or (
        pred.is_nested and (inputs.classes or inputs.quantiles)
    ):
        present.append(class_probabilities.is_complete(pred))
    return present


def _retrieved_or_judged(inputs: "Inputs") -> list[pl.Expr]:
    """The condition that a row has a relevance judgement, or a score from a compared model."""
    columns = (inputs.truth, *(inputs.rivals or [inputs.pred]))
    return [pl.any_horizontal(column.values.is_not_null() for column in columns if column)]


def _whole_label_sets(inputs: "Inputs") -> list[pl.Expr]:
    """The conditions that neither multilabel column is null in a row, or holds a null there."""
    columns = [column for column in (inputs.truth, inputs.pred) if column]
    return [
        class_probabilities.is_complete(c) if c.is_nested else c.values.is_not_null()
        for c in columns
    ]


def _is_label(inputs: "Inputs") -> bool:
    """Whether the prediction is read as a label rather than as a score."""
    if inputs.threshold is not None:
        return not inputs.pred.is_number
    return inputs.floats_are_labels or not inputs.pred.is_fractional


@dataclass(frozen=True, eq=False)
class Kind:
    """One way to read a prediction, such as a number, a label or class probabilities.

    `fits` says whether the columns' types and the options allow this reading. `present` gives the
    conditions that a row must meet, or else it counts as missing.
    """

    name: str
    fits: Callable[["Inputs"], bool] = lambda _: True
    present: Callable[["Inputs"], list[pl.Expr]] = _nothing_null


NUMBER = Kind("a number")
LABEL = Kind("a label", _is_label)
SCORE = Kind("a score for the positive class")
CLASS_PROBABILITIES = Kind("a probability for each class", lambda inputs: inputs.pred.is_nested)
QUANTILES = Kind("some quantiles", lambda inputs: bool(inputs.quantiles) and inputs.pred.is_nested)
RETRIEVED = Kind("a score, or null for a row that was not retrieved", present=_retrieved_or_judged)
LABEL_SET = Kind("any number of labels, or a score for each", present=_whole_label_sets)
TOKENS = Kind("log-probabilities of tokens")
ANYTHING = Kind("whatever a user's formula reads")

SCORES = (CLASS_PROBABILITIES, SCORE)
DECISIONS = (CLASS_PROBABILITIES, LABEL, SCORE)
READING_OPTIONS = ("positive", "threshold", "classes", "quantiles")


@dataclass(frozen=True)
class Inputs:
    """The columns of one model, and the options that say how to read them."""

    truth: Column | None
    pred: Column
    weight: Column | None = None
    positive: Label | None = None
    threshold: float | pl.Expr | None = None  # in long form, an expression for each row's model
    classes: Sequence[Label] | None = None
    floats_are_labels: bool = False
    kinds: Sequence[Kind] = DECISIONS  # the first that fits is used; the last is the fallback
    only: Sequence[pl.Expr] = ()  # further conditions; a row that fails one counts as missing
    quantiles: Sequence[float] | None = None
    rivals: Sequence[Column] = ()  # all predictions compared on the same rows, including `pred`
    looks_like_search: bool = False  # whether notes should point to the rules of retrieval

    @property
    def is_multilabel(self) -> bool:
        return self.truth is not None and self.truth.is_nested

    @property
    def kind(self) -> Kind:
        return next(kind for kind in self.kinds if kind.fits(self))

    def reason_to_ignore(self, option: str) -> str | None:
        """Says why this option cannot apply to a prediction of this type, or None if it can."""
        pred = self.pred
        if option in ("classes", "quantiles") and not pred.is_nested:
            return f"{pred.name!r} holds one value a row, and not a Struct, List or Array"
        if option == "threshold":
            [item, *_] = pred.inner_types
            lists_labels = self.is_multilabel and isinstance(pred.dtype, pl.List)
            if not (item.is_numeric() or item == pl.Null) or (lists_labels and not item.is_float()):
                return f"{pred.name!r} holds labels, not scores"
        return None
