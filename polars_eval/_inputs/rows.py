"""The rows that a metric sees. Nulls, weights and what a prediction means are settled here."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import polars as pl

from polars_eval._inputs import class_probabilities, labels, numbers, quantiles
from polars_eval._inputs.class_probabilities import ClassProbabilities
from polars_eval._inputs.columns import Check, Column
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.predictions import CLASS_PROBABILITIES, LABEL, SCORE, Inputs
from polars_eval._messages import arg, kwarg, python, shell

DEFAULT_THRESHOLD = 0.5


class Rows:
    """One model's inputs as checked expressions, null in rows that are missing or weigh 0.

    Attributes
    ----------
    used
        True in the rows that are not missing.
    counted
        True in the used rows that weigh more than 0.
    stage
        Turns an expression into a column that is computed once for all its uses.
    checks
        The value checks so far. The list grows as expressions are requested from these rows.
    """

    def __init__(self, inputs: Inputs, stage: Callable[[pl.Expr], pl.Expr] = lambda e: e) -> None:
        self.inputs, self.kind, self.stage = inputs, inputs.kind, stage
        self.checks: list[Check] = []

        has_weight = [] if inputs.weight is None else [inputs.weight.values.is_not_null()]
        used = pl.all_horizontal(*self.kind.present(inputs), *has_weight, *inputs.only)
        self.used = self.counted = stage(used) if inputs.pred.is_nested else used
        self.weight: pl.Expr | None = None
        if inputs.weight is not None:
            weight = numbers.weight(replace(inputs.weight, checks=self.checks), self.used)
            self.counted = self.used & (weight > 0)
            self.weight = self.masked(weight)
        self.pred = self.column(inputs.pred)

    def masked(self, values: pl.Expr) -> pl.Expr:
        """Sets `values` to null in the rows that are not counted."""
        return pl.when(self.counted).then(values)

    def column(self, column: Column) -> Column:
        """A masked copy of a column, whose checks are added to those of these rows."""
        return replace(column, values=self.masked(column.values), checks=self.checks)

    @cached_property
    def truth(self) -> Column:
        if self.inputs.truth is None:
            raise InputError(
                "This metric compares with the truth", "name that column with " + kwarg("truth")
            )
        return self.column(self.inputs.truth)

    @cached_property
    def class_probabilities(self) -> ClassProbabilities:
        pred = replace(self.inputs.pred, checks=self.checks)
        return class_probabilities.read(self.truth, pred, self.inputs.classes, self.stage)

    @cached_property
    def quantiles(self) -> quantiles.Quantiles:
        pred = replace(self.inputs.pred, checks=self.checks)
        if self.inputs.quantiles is None:
            raise pred.error(
                "must be declared to hold quantiles",
                python("pass a Struct, List or Array of them, with their levels as ")
                + kwarg("quantiles", [0.1, 0.5, 0.9]),
                shell(f"name {quantiles.LEVELS_OF_LIST}")
                if pred.is_nested
                else quantiles.GIVE_COLUMNS,
            )
        return quantiles.read(pred, self.inputs.quantiles, self.counted, self.stage)

    @property
    def has_class_probabilities(self) -> bool:
        return self.kind is CLASS_PROBABILITIES

    @property
    def has_many_classes(self) -> bool:
        """Whether the prediction is class probabilities with no class singled out as positive."""
        if not self.has_class_probabilities or self.inputs.positive is not None:
            return False
        return self.class_probabilities.natural_positive is None

    @property
    def predicts_score(self) -> bool:
        """Whether a decision comes from a threshold, not from a label or the likeliest class."""
        has_threshold = self.inputs.threshold is not None
        return self.kind is SCORE or (self.has_class_probabilities and has_threshold)

    @property
    def is_binary(self) -> bool:
        """Whether a metric that also handles many classes should treat these rows as binary."""
        if self.inputs.positive is not None or self.predicts_score:
            return True
        # Booleans match 0/1 and -1/1 labels through the positive class.
        return self.truth.is_boolean != self.pred.is_boolean and self.kind is LABEL

    def is_positive(self) -> pl.Expr:
        """An expression that is true where the truth is the positive class."""
        return labels.is_positive(self.truth, self.inputs.positive)

    def is_positive_unmasked(self) -> pl.Expr:
        """Does what `is_positive` does, without value checks and without the mask.

        Rows of weight 0 need a value here, because they still count in `n_positive`.
        """
        assert self.inputs.truth is not None
        return labels.is_positive(replace(self.inputs.truth, checks=[]), self.inputs.positive)

    def score(self) -> pl.Expr:
        """The predicted score of the positive class."""
        return (
            self._probability_of_positive()
            if self.has_class_probabilities
            else numbers.score(self.pred)
        )

    def probability(self) -> pl.Expr:
        """The predicted probability of the positive class."""
        if self.has_class_probabilities:
            return self._probability_of_positive()
        return numbers.probability(self.pred)

    def decisions(self) -> tuple[pl.Expr, pl.Expr]:
        """Two Boolean expressions: whether the truth is positive, and whether the prediction is."""
        if self.kind is SCORE and self.inputs.threshold is self.inputs.positive is None:
            self._check_scores_are_not_labels()
        return self.is_positive(), self.is_flagged()

    def is_flagged(self) -> pl.Expr:
        """An expression that is true where the model predicts the positive class."""
        if self.predicts_score:
            return self._above_threshold()
        if self.has_class_probabilities:
            return self.class_probabilities.predicted == self._positive_position()
        labels.check_same_kind(self.truth, self.pred)
        if self.pred.dtype.is_integer() and self.inputs.positive is None:
            self.pred.check_range(self.pred.values, self._refuse_integer_scores)
        if self.truth.is_boolean and self.inputs.positive == 0:  # False matches -1 as well as 0
            return ~labels.is_positive(self.pred, None)
        return labels.is_positive(self.pred, self.inputs.positive)

    def labels(self) -> tuple[pl.Expr, pl.Expr, pl.DataType]:
        """The actual and the predicted labels, cast to a common type, and that type."""
        if self.is_binary:
            return *self.decisions(), pl.Boolean()
        pred = self.pred
        if self.has_class_probabilities:
            read = self.class_probabilities
            dtype = self._class_type()
            classes = pl.Series(read.classes).cast(dtype)
            label = read.predicted.replace_strict(range(len(classes)), classes, return_dtype=dtype)
            pred = replace(pred, values=label, dtype=dtype)
        return labels.comparable(self.truth, pred)

    def _check_scores_are_not_labels(self) -> None:
        """Adds a check for multiclass labels that were predicted as floats, and read as scores.

        Without it, the error would blame the truth for not being binary, when the fault is the
        prediction's type.
        """

        def judge(low: float, high: float, has_zero: bool) -> None:
            if low % 1 == high % 1 == 0 and not labels.is_binary_range(low, high, has_zero):
                raise self.pred.error(
                    f"is {self.pred.dtype}, so it is one class's score, but "
                    f"{self.truth.name!r} holds labels from {low:g} to {high:g}, not 0/1 or -1/1",
                    python(
                        f"cast {self.pred.name!r} to integers",
                        shell=f"write {self.pred.name!r} as integers",
                    )
                    + " if it holds labels",
                    "else name its class with " + kwarg("positive"),
                )

        if self.truth.is_number:
            truth = self.truth.values
            self.pred.check(judge, lowest=[truth], highest=[truth, truth == 0])

    def _above_threshold(self) -> pl.Expr:
        score = self.score()
        return score > self.threshold(score, score)

    def threshold(self, lowest: pl.Expr, highest: pl.Expr) -> pl.Expr:
        """The decision threshold, rounded to the scores' type.

        `lowest` and `highest` are each row's extreme scores. The default threshold is allowed only
        if they lie in [0, 1].
        """
        threshold = self.inputs.threshold
        if threshold is None:
            self.pred.check(self._refuse_logits, lowest=[lowest], highest=[highest])
            threshold = DEFAULT_THRESHOLD
        if isinstance(threshold, pl.Expr):
            replace(self.pred, values=lowest).forbid(
                threshold.is_null(), "for a model with no " + arg("threshold"), "list them all"
            )
        else:
            threshold = pl.lit(float(threshold), pl.Float64)
        return numbers.comparable_threshold(threshold, self.score_type)

    @property
    def score_type(self) -> pl.DataType:
        """The scores' own type if that is Float16 or Float32, and otherwise Float64."""
        parts = self.pred.inner_types
        narrow = (t for t in (pl.Float16(), pl.Float32()) if all(part == t for part in parts))
        return next(narrow, pl.Float64())

    def _refuse_logits(self, low: float, high: float) -> None:
        if not numbers.within_unit(low, high):
            raise self.pred.error(
                f"runs from {low:g} to {high:g}, so the default threshold of 0.5 does not fit",
                "pass " + kwarg("threshold") + " (0 for logits)",
                python("cast labels to integers", shell="write labels as integers"),
            )

    def _refuse_integer_scores(self, low: int, high: int) -> None:
        if low < -1 or high > 1:
            raise self.pred.error(
                f"holds integers from {low} to {high}",
                "pass " + kwarg("threshold") + " if they are scores",
                "pass " + kwarg("positive") + " if they are labels",
                "use " + kwarg("average") + " for several classes",
            )

    def _class_type(self) -> pl.DataType:
        """The type in which the most probable class is compared with the truth."""
        dtype = self.truth.dtype
        if isinstance(dtype, pl.Enum) and set(self.class_probabilities.names) <= {
            *dtype.categories
        }:
            return dtype
        return pl.String() if self.truth.is_text else dtype if self.truth.is_boolean else pl.Int64()

    def _positive_position(self) -> int:
        """The position of the positive class among the class probabilities."""
        read, positive = self.class_probabilities, self.inputs.positive
        if positive is None and (positive := read.natural_positive) is None:
            raise self.pred.error(
                "holds class probabilities",
                "name one class with " + kwarg("positive"),
                "use " + kwarg("average"),
            )
        if positive not in read.classes:
            raise labels.no_such_positive(self.pred.name, positive, list(read.names))
        return read.classes.index(positive)

    def _probability_of_positive(self) -> pl.Expr:
        return self.class_probabilities.of(self._positive_position())
