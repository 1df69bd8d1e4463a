"""The rows that a metric sees. Nulls, weights and what a prediction means are settled here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from polars_eval._inputs import class_probabilities, labels, numbers
from polars_eval._inputs.class_probabilities import ClassProbabilities
from polars_eval._inputs.columns import Check, Column
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.labels import Label

DEFAULT_THRESHOLD = 0.5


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


class Rows:
    """Checked expressions over the inputs, null in every row that is left out or weighs 0.

    Each way of reading adds its value checks to `checks`.
    """

    def __init__(self, inputs: Inputs, stage: Callable[[pl.Expr], pl.Expr]) -> None:
        self.inputs = inputs
        self.checks: list[Check] = []
        self.positives: pl.Expr | None = None  # set once a reading needs the positive class
        self.compares_labels = False  # set once a reading takes the prediction for a label
        self._stage = stage

        self.used = self.counted = self._present()
        self.weight: pl.Expr | None = None
        if inputs.weight is not None:
            weight = numbers.weight(replace(inputs.weight, checks=self.checks), self.used)
            self.counted = self.used & (weight > 0)
            self.weight = self.masked(weight)
        self.pred = self.column(inputs.pred)

    def masked(self, values: pl.Expr) -> pl.Expr:
        return pl.when(self.counted).then(values)

    def column(self, column: Column) -> Column:
        return replace(column, values=self.masked(column.values), checks=self.checks)

    @cached_property
    def truth(self) -> Column:
        if self.inputs.truth is None:
            raise InputError("This metric compares with the truth; name that column with truth=.")
        return self.column(self.inputs.truth)

    @cached_property
    def class_probabilities(self) -> ClassProbabilities:
        pred = replace(self.inputs.pred, checks=self.checks)
        return class_probabilities.read(self.truth, pred, self.inputs.classes, self._stage)

    @property
    def has_many_classes(self) -> bool:
        """Whether the prediction is class probabilities with no class singled out as positive."""
        if not self.pred.is_nested or self.inputs.positive is not None:
            return False
        return self.class_probabilities.natural_positive is None

    @property
    def predicts_score(self) -> bool:
        """Whether a class metric cuts the prediction at a threshold, or reads it as a label."""
        if self.inputs.threshold is not None:
            return self.pred.is_number or self.pred.is_nested
        return self.pred.is_fractional and not self.inputs.floats_are_labels

    @property
    def is_binary(self) -> bool:
        """Whether a metric that also serves many classes has just positive and negative here."""
        if self.inputs.positive is not None or self.predicts_score:
            return True
        # Booleans match 0/1 and -1/1 labels through the positive class.
        return self.truth.is_boolean != self.pred.is_boolean and not self.pred.is_nested

    def is_positive(self) -> pl.Expr:
        positive = self.inputs.positive
        flags = labels.is_positive(self.truth, positive)
        assert self.inputs.truth is not None
        # A row of weight 0 still counts in n_positive; its value goes unchecked.
        self.positives = labels.is_positive(replace(self.inputs.truth, checks=[]), positive)
        return flags

    def score(self) -> pl.Expr:
        return self._of_positive() if self.pred.is_nested else numbers.score(self.pred)

    def probability(self) -> pl.Expr:
        return self._of_positive() if self.pred.is_nested else numbers.probability(self.pred)

    def is_flagged(self) -> pl.Expr:
        """True where the prediction is the positive class."""
        if self.predicts_score:
            return self._above_threshold()
        if self.pred.is_nested:
            return self.class_probabilities.predicted == self._positive_position()
        labels.check_same_kind(self.truth, self.pred)
        self.compares_labels = True
        if self.pred.dtype.is_integer() and self.inputs.positive is None:
            self.pred.check_range(self.pred.values, self._refuse_integer_scores)
        if self.truth.is_boolean and self.inputs.positive == 0:  # False matches -1 as well as 0
            return ~labels.is_positive(self.pred, None)
        return labels.is_positive(self.pred, self.inputs.positive)

    def labels(self) -> tuple[pl.Expr, pl.Expr, pl.DataType]:
        """Actual and predicted labels in one type, and that type."""
        if self.is_binary:
            return self.is_positive(), self.is_flagged(), pl.Boolean()
        pred = self.pred
        if pred.is_nested:
            read = self.class_probabilities
            dtype = self._class_type()
            classes = pl.Series(read.classes).cast(dtype)
            label = read.predicted.replace_strict(range(len(classes)), classes, return_dtype=dtype)
            pred = replace(pred, values=label, dtype=dtype)
        return labels.comparable(self.truth, pred)

    def _present(self) -> pl.Expr:
        truth, pred, weight = self.inputs.truth, self.inputs.pred, self.inputs.weight
        present = [column.values.is_not_null() for column in (truth, pred, weight) if column]
        # A list of token log-probabilities may have gaps; class probabilities may not.
        if isinstance(pred.dtype, pl.Struct) or (pred.is_nested and self.inputs.classes):
            return self._stage(pl.all_horizontal(*present, class_probabilities.is_complete(pred)))
        return pl.all_horizontal(present)

    def _above_threshold(self) -> pl.Expr:
        score, threshold = self.score(), self.inputs.threshold
        if threshold is None:
            self.pred.check_range(score, self._refuse_logits)
            threshold = DEFAULT_THRESHOLD
        if isinstance(threshold, pl.Expr):
            self.pred.forbid(threshold.is_null(), "has a model with no `threshold`; list them all.")
        else:
            threshold = pl.lit(float(threshold), pl.Float64)
        return score > numbers.comparable_threshold(threshold, self.score_type)

    @property
    def score_type(self) -> pl.DataType:
        """Float32 if the scores came as Float32, else Float64."""
        dtype = self.pred.dtype
        parts = [dtype.inner] if isinstance(dtype, pl.List | pl.Array) else [dtype]
        if isinstance(dtype, pl.Struct):
            parts = [field.dtype for field in dtype.fields]
        return pl.Float32() if all(part == pl.Float32 for part in parts) else pl.Float64()

    def _refuse_logits(self, low: float, high: float) -> None:
        if not numbers.within_unit(low, high):
            raise self.pred.error(
                f"runs from {low:g} to {high:g}, so the default threshold of 0.5 does not fit; "
                "pass threshold= (0 for logits), or cast labels to integers."
            )

    def _refuse_integer_scores(self, low: int, high: int) -> None:
        if low < -1 or high > 1:
            raise self.pred.error(
                f"holds integers from {low} to {high}; pass threshold= if they are scores, "
                "or positive= or average= if they are labels."
            )

    def _class_type(self) -> pl.DataType:
        dtype = self.truth.dtype
        if isinstance(dtype, pl.Enum) and set(self.class_probabilities.names) <= {
            *dtype.categories
        }:
            return dtype
        return pl.String() if self.truth.is_text else dtype if self.truth.is_boolean else pl.Int64()

    def _positive_position(self) -> int:
        read, positive = self.class_probabilities, self.inputs.positive
        if positive is None and (positive := read.natural_positive) is None:
            raise self.pred.error(
                "holds class probabilities; name one class with positive=, or use average=."
            )
        if positive not in read.classes:
            raise labels.no_such_positive(self.pred.name, positive, list(read.names))
        return read.classes.index(positive)

    def _of_positive(self) -> pl.Expr:
        return self.class_probabilities.of(self._positive_position())
