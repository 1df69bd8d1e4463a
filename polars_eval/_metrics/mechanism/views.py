"""The views that formulas are written over.

A view asks the plan for statistics and applies the weights, so that a formula need not.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import polars as pl

from polars_eval._inputs import labels, numbers
from polars_eval._inputs.errors import UnfitPrediction
from polars_eval._inputs.predictions import QUANTILES, Inputs
from polars_eval._inputs.quantiles import LEVELS_OF_LIST, Quantiles
from polars_eval._inputs.rows import Rows
from polars_eval._messages import Message, Words, kwarg, python
from polars_eval._statistics.class_table import Counts
from polars_eval._statistics.names import Asker, StatisticName
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.tables import Listing, Reading, Table, Tally
from polars_eval._statistics.totals import Covariance, Max, Min, Sum, Total, count


@dataclass
class Totals:
    """The basic view: weighted aggregates of a group's rows, asked of the plan for one `asker`.

    Each aggregate takes a name that says what it is, such as "squared error". Saved summaries are
    read by these names, so an asker may not use one name for two different statistics.

    Attributes
    ----------
    caveats, reasons
        Notes that the formula has added with `warn` and `explain`.
    explains
        Whether the result has a place for notes. An expression has none, and so need not ask for
        the statistics that only notes read.
    """

    rows: Rows
    plan: Plan
    asker: Asker
    caveats: list[pl.Expr] = field(default_factory=list)
    reasons: list[pl.Expr] = field(default_factory=list)
    explains: bool = True
    _columns: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, inputs: Inputs, plan: Plan, asker: Asker) -> Self:
        return cls(plan.rows(inputs, asker), plan, asker)

    def ask(self, total: Total, name: str) -> pl.Expr:
        """Adds a total to the plan, and returns its value as an expression over the summary."""
        column = self.plan.add_total(total, StatisticName(name, self.asker))
        return total.value(pl.col(self._named(name, column)))

    def keep(self, table: Table[Any], name: str) -> str:
        """Adds a table to the plan, and returns the name of its column in the summary."""
        return self._named(name, self.plan.add_table(table, StatisticName(name, self.asker)))

    def read(self, table: Table[Reading], name: str, reading: Reading) -> pl.Expr:
        """Adds a table to the plan, and returns one number that is read from it."""
        return self.plan.reading(self.keep(table, name), reading)

    def _named(self, name: str, column: str) -> str:
        """Returns the column, after checking that this name stands for no other statistic."""
        if self._columns.setdefault(name, column) != column:
            raise ValueError(f"{self.asker.call} gives the name {name!r} to two statistics.")
        return column

    def warn(self, condition: pl.Expr, cause: Words, *fixes: Words) -> None:
        """Adds a note to a defined value, in the groups that meet the condition."""
        self.caveats.append(pl.when(condition).then(pl.lit(str(Message(cause, *fixes)))))

    def explain(self, condition: pl.Expr, text: str) -> None:
        """Replaces the usual reason for a null value, in the groups that meet the condition."""
        self.reasons.append(pl.when(condition).then(pl.lit(text)))

    @property
    def total(self) -> pl.Expr:
        """The total weight of the rows that count."""
        return self.count(self.rows.counted, "weight")

    def count(self, where: pl.Expr, name: str) -> pl.Expr:
        """The weight of the rows that meet a condition."""
        return self.ask(count(where, self.rows.weight), name)

    def n(self, where: pl.Expr, name: str) -> pl.Expr:
        """The number of rows that meet a condition, whatever they weigh."""
        return self.ask(count(where), name).cast(pl.Int64)

    def sum(self, values: pl.Expr, name: str) -> pl.Expr:
        weight = self.rows.weight
        return self.ask(Sum(values if weight is None else values * weight), name)

    def mean(self, values: pl.Expr, name: str) -> pl.Expr:
        return self.sum(values, name) / self.total

    def max(self, values: pl.Expr, name: str) -> pl.Expr:
        return self.ask(Max(values), f"highest {name}")

    def varies(self, values: pl.Expr, name: str) -> pl.Expr:
        """Whether the values differ. A variance cannot tell, since it may round to just above 0."""
        return self.ask(Min(values), f"lowest {name}") < self.max(values, name)

    def covariance(self, x: pl.Expr, y: pl.Expr, name: str) -> pl.Expr:
        return self.ask(Covariance(x, y, self.rows.weight), f"moments of {name}")

    def variance(self, values: pl.Expr, name: str) -> pl.Expr:
        return self.covariance(values, values, name)

    def listed(
        self,
        fields: dict[str, pl.Expr],
        name: str,
        arrange: Callable[[pl.DataFrame], pl.DataFrame],
        aggregate: pl.Expr,
        keys: tuple[str, ...] = (),
    ) -> pl.Expr:
        """An aggregate of the rows themselves, or of a tally of them by `keys`.

        The `fields` of each row are kept, and `arrange` prepares them for `aggregate`.
        """
        weight = self.rows.weight
        table = Tally(fields, weight, arrange, keys) if keys else Listing(fields, weight, arrange)
        return self.read(table, name, aggregate)

    def counts(self) -> Counts:
        """The weights of the true and false positives and negatives."""
        actual, flagged = self.rows.decisions()
        return Counts(
            tp=self.count(actual & flagged, "tp"),
            fp=self.count(~actual & flagged, "fp"),
            fn=self.count(actual & ~flagged, "fn"),
            tn=self.count(~actual & ~flagged, "tn"),
        )


class Numbers(Totals):
    """The view of a numeric truth and prediction."""

    @cached_property
    def truth(self) -> pl.Expr:
        return numbers.number(self.rows.truth)

    @cached_property
    def pred(self) -> pl.Expr:
        """The predicted number. If the prediction holds quantiles, this is their median."""
        pred = self.rows.pred
        if self.rows.kind is QUANTILES:
            return self.quantiles.at(0.5, "a metric of one number", UnfitPrediction)
        if pred.is_nested and QUANTILES in self.rows.inputs.kinds:
            advice = "if these are quantiles, name " + python(
                "them with quantiles=", shell=LEVELS_OF_LIST
            )
            if self.rows.inputs.is_multilabel:
                per = kwarg("per")
                advice = "give each output a row of its own, and name its column with " + per
            raise pred.wrong_type("numbers", advice)
        return numbers.number(pred)

    @property
    def error(self) -> pl.Expr:
        return self.pred - self.truth

    @cached_property
    def quantiles(self) -> Quantiles:
        """The predicted quantiles. Reading them adds a note to the groups in which they cross."""
        read = self.rows.quantiles
        if self.explains:
            crossed = self.n(self.rows.stage(read.cross), "crossed")
            self.warn(crossed > 0, "some quantiles cross")
        return read


class Forecast(Numbers):
    """The view of a numeric truth and a forecast of its quantiles."""

    def pinball(self, *, alpha: float | None = None) -> pl.Expr:
        """The mean pinball loss of the `alpha` quantile, or by default of all the quantiles."""
        read = self.quantiles
        chosen = read.of if alpha is None else {alpha: read.at(alpha, f"alpha={alpha}")}
        losses = (pinball_loss(values - self.truth, level) for level, values in chosen.items())
        return self.mean(self.rows.stage(pl.mean_horizontal(losses)), "pinball loss")

    def interval(self, nominal: float | None) -> dict[float, pl.Expr]:
        """The lower and upper end of a prediction interval, keyed by their quantile levels.

        It is the central interval with coverage `nominal`, or else the outermost pair of quantiles.
        """
        read = self.quantiles
        if nominal is not None:
            levels = (1 - nominal) / 2, (1 + nominal) / 2
            return {level: read.at(level, f"nominal={nominal}") for level in levels}
        if len(read.of) < 2:
            raise read.column.error(
                "has one quantile", "an interval needs two", kind=UnfitPrediction
            )
        return {level: read.of[level] for level in (min(read.of), max(read.of))}


def pinball_loss(error: pl.Expr, level: float) -> pl.Expr:
    """The loss of a prediction of the `level` quantile, where `error` is prediction − truth."""
    return pl.max_horizontal(-level * error, (1 - level) * error)


class Probabilities(Totals):
    """The view of a true class, and a probability for the positive class or for each class."""

    @property
    def of_true_class(self) -> pl.Expr:
        """The probability that each row gives to its true class."""
        if self.rows.has_many_classes:
            read = self.rows.class_probabilities
            return read.of(read.actual)
        pred = self.rows.probability()
        return pl.when(self.rows.is_positive()).then(pred).otherwise(1 - pred)

    @property
    def soft_truth(self) -> pl.Expr:
        """The truth as a number from 0 to 1."""
        if has_soft_truth(self.rows):
            return labels.soft_truth(self.rows.truth)
        return self.rows.is_positive().cast(pl.Float64)

    def forecast_and_outcome(self) -> tuple[pl.Expr, pl.Expr]:
        """Each row's probability for one class, and 1.0 or 0.0 for whether that class is true.

        The class is the positive one or, among many classes, the row's likeliest.
        """
        if self.rows.has_many_classes:
            read = self.rows.class_probabilities
            return read.of(read.predicted), (read.predicted == read.actual).cast(pl.Float64)
        return self.rows.probability(), self.rows.is_positive().cast(pl.Float64)


def has_soft_truth(rows: Rows) -> bool:
    """Whether the truth is read as a probability: it is fractional, and `positive` is not set."""
    return rows.truth.is_fractional and rows.inputs.positive is None
