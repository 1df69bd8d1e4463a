"""Totals: one number per group, from a native Polars aggregation."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import polars as pl


class Total(ABC):
    """The row expressions that a total holds are null in the rows that do not count."""

    @property
    def streams(self) -> bool:
        """Whether Polars' streaming engine can aggregate it without holding the rows."""
        return True

    @abstractmethod
    def aggregate(self) -> pl.Expr:
        """The total of a group's rows."""

    @abstractmethod
    def merge(self, parts: pl.Expr) -> pl.Expr:
        """The total of a group, from the totals of its parts."""

    def value(self, total: pl.Expr) -> pl.Expr:
        """The number that a formula gets."""
        return total


@dataclass(frozen=True)
class Sum(Total):
    values: pl.Expr

    def aggregate(self) -> pl.Expr:
        return self.values.sum()

    def merge(self, parts: pl.Expr) -> pl.Expr:
        return parts.sum()

    def value(self, total: pl.Expr) -> pl.Expr:
        return total.cast(pl.Float64)


@dataclass(frozen=True)
class Count(Sum):
    """A number of rows. Polars' own Boolean sum would wrap around at 2^32, in silence."""

    where: pl.Expr

    def aggregate_quickly(self) -> pl.Expr:
        """Free on rows in memory; beyond 2^32 rows Polars raises an error, as for `pl.len()`."""
        return pl.when(self.where).then(self.where).count()


def count(where: pl.Expr, weight: pl.Expr | None = None) -> Sum:
    """The weight of the rows where a condition holds."""
    # A mask keeps the aggregation streaming, as filter() would not.
    return (
        Count(where.cast(pl.Int64), where) if weight is None else Sum(pl.when(where).then(weight))
    )


@dataclass(frozen=True)
class Min(Total):
    values: pl.Expr

    def aggregate(self) -> pl.Expr:
        return self.values.min()

    def merge(self, parts: pl.Expr) -> pl.Expr:
        return parts.min()


@dataclass(frozen=True)
class Max(Total):
    """The maximum, or NaN if there is one."""

    values: pl.Expr

    def aggregate(self) -> pl.Expr:
        return self.values.nan_max()

    def merge(self, parts: pl.Expr) -> pl.Expr:
        return parts.nan_max()


@dataclass(frozen=True)
class Covariance(Total):
    """The population covariance, kept as centred moments: sums of squares cancel near 1e8."""

    x: pl.Expr
    y: pl.Expr
    weight: pl.Expr | None

    @property
    def streams(self) -> bool:
        return self.weight is None and self.x.meta.eq(self.y)

    def aggregate(self) -> pl.Expr:
        weight = self.x.is_not_null().cast(pl.Float64) if self.weight is None else self.weight
        if self.streams:
            mean = self.x.mean()
            return pl.struct(weight=weight.sum(), x=mean, y=mean, covariance=self.x.var(ddof=0))
        return _moments(self.x, self.y, weight, within=pl.lit(0.0))

    def merge(self, parts: pl.Expr) -> pl.Expr:
        part = parts.struct.field
        weight = pl.when(part("weight") > 0).then(part("weight"))
        return _moments(part("x"), part("y"), weight, within=part("covariance"))

    def value(self, total: pl.Expr) -> pl.Expr:
        return total.struct.field("covariance")


def _moments(x: pl.Expr, y: pl.Expr, weight: pl.Expr, within: pl.Expr) -> pl.Expr:
    def mean(values: pl.Expr) -> pl.Expr:
        return (weight * values).sum() / weight.sum()

    covariance = mean(within + (x - mean(x)) * (y - mean(y)))
    return pl.struct(weight=weight.sum(), x=mean(x), y=mean(y), covariance=covariance)
