"""The kinds of prediction. A metric declares those that it takes, and reads the first that fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from polars_eval._inputs import class_probabilities
from polars_eval._inputs.columns import Column
from polars_eval._inputs.labels import Label


def _nothing_null(inputs: "Inputs") -> list[pl.Expr]:
    pred = inputs.pred
    present = [column.values.is_not_null() for column in (inputs.truth, pred) if column]
    # A list of token log-probabilities may have gaps; class probabilities may not.
    if isinstance(pred.dtype, pl.Struct) or (pred.is_nested and inputs.classes):
        present.append(class_probabilities.is_complete(pred))
    return present


def _is_label(inputs: "Inputs") -> bool:
    if inputs.threshold is not None:
        return not inputs.pred.is_number
    return inputs.floats_are_labels or not inputs.pred.is_fractional


@dataclass(frozen=True, eq=False)
class Kind:
    """`fits` looks at types and options. A row is missing unless all of `present` hold."""

    name: str
    fits: Callable[["Inputs"], bool] = lambda _: True
    present: Callable[["Inputs"], list[pl.Expr]] = _nothing_null


NUMBER = Kind("a number")
LABEL = Kind("a label", _is_label)
SCORE = Kind("a score for the positive class")
CLASS_PROBABILITIES = Kind("a probability for each class", lambda inputs: inputs.pred.is_nested)
TOKENS = Kind("log-probabilities of tokens")
ANYTHING = Kind("whatever a user's formula reads")

SCORES = (CLASS_PROBABILITIES, SCORE)
DECISIONS = (CLASS_PROBABILITIES, LABEL, SCORE)


@dataclass(frozen=True)
class Inputs:
    """The columns of one model, and the options that say how to read them."""

    truth: Column | None
    pred: Column
    weight: Column | None = None
    positive: Label | None = None
    threshold: float | pl.Expr | None = None  # in long form, each row has its model's
    classes: Sequence[Label] | None = None
    floats_are_labels: bool = False
    kinds: Sequence[Kind] = DECISIONS  # the last takes whatever the others leave
    only: Sequence[pl.Expr] = ()  # further conditions that a row must meet, or be missing

    @property
    def kind(self) -> Kind:
        return next(kind for kind in self.kinds if kind.fits(self))
