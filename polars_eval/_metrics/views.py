"""What formulas are written over. A view asks the plan for statistics, and hides the weights."""

from collections.abc import Callable
from functools import cached_property

import polars as pl

from polars_eval._inputs import labels, numbers
from polars_eval._inputs.rows import Rows
from polars_eval._statistics.class_table import Counts
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.tables import Listing, Tally
from polars_eval._statistics.totals import Covariance, Max, Min, Sum, count


class Totals:
    """Weighted aggregates of a group's rows."""

    def __init__(self, rows: Rows, plan: Plan) -> None:
        self.rows, self.plan = rows, plan

    @property
    def total(self) -> pl.Expr:
        return self.count(self.rows.counted)

    def count(self, where: pl.Expr) -> pl.Expr:
        return self.plan.total(count(where, self.rows.weight))

    def sum(self, values: pl.Expr) -> pl.Expr:
        weight = self.rows.weight
        return self.plan.total(Sum(values if weight is None else values * weight))

    def mean(self, values: pl.Expr) -> pl.Expr:
        return self.sum(values) / self.total

    def max(self, values: pl.Expr) -> pl.Expr:
        return self.plan.total(Max(values))

    def varies(self, values: pl.Expr) -> pl.Expr:
        """Exact, where a variance of constant values may round to just above 0."""
        return self.plan.total(Min(values)) < self.max(values)

    def covariance(self, x: pl.Expr, y: pl.Expr) -> pl.Expr:
        return self.plan.total(Covariance(x, y, self.rows.weight))

    def variance(self, values: pl.Expr) -> pl.Expr:
        return self.covariance(values, values)

    def listed(
        self,
        fields: dict[str, pl.Expr],
        arrange: Callable[[pl.DataFrame], pl.DataFrame],
        aggregate: pl.Expr,
        keys: tuple[str, ...] = (),
    ) -> pl.Expr:
        """An aggregate that needs the rows themselves, or a tally of them by `keys`."""
        weight = self.rows.weight
        table = Tally(fields, weight, arrange, keys) if keys else Listing(fields, weight, arrange)
        return self.plan.reading(table, aggregate)

    def counts(self) -> Counts:
        actual, flagged = self.rows.is_positive(), self.rows.is_flagged()
        return Counts(
            tp=self.count(actual & flagged),
            fp=self.count(~actual & flagged),
            fn=self.count(actual & ~flagged),
            tn=self.count(~actual & ~flagged),
        )


class Numbers(Totals):
    """A numeric truth and prediction."""

    @cached_property
    def truth(self) -> pl.Expr:
        return numbers.number(self.rows.truth)

    @cached_property
    def pred(self) -> pl.Expr:
        return numbers.number(self.rows.pred)

    @property
    def error(self) -> pl.Expr:
        return self.pred - self.truth


class Probabilities(Totals):
    """A true class, and a probability for the positive class or for each class."""

    @property
    def of_true_class(self) -> pl.Expr:
        if self.rows.has_many_classes:
            read = self.rows.class_probabilities
            return read.of(read.actual)
        pred = self.rows.probability()
        return pl.when(self.rows.is_positive()).then(pred).otherwise(1 - pred)

    @property
    def soft_truth(self) -> pl.Expr:
        """The truth as a number from 0 to 1."""
        if self.rows.truth.is_fractional and self.rows.inputs.positive is None:
            return labels.soft_truth(self.rows.truth)
        return self.rows.is_positive().cast(pl.Float64)

    def forecast_and_outcome(self) -> tuple[pl.Expr, pl.Expr]:
        """Of the positive class; or, among many classes, of the likeliest."""
        if self.rows.has_many_classes:
            read = self.rows.class_probabilities
            return read.of(read.predicted), (read.predicted == read.actual).cast(pl.Float64)
        return self.rows.probability(), self.rows.is_positive().cast(pl.Float64)
