"""Totals: one number per group, from a native Polars aggregation."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._statistics.entries import (
    Entries,
    reduce_groups,
    spread_groups,
)
from polars_eval._statistics.units import OfResamples, Units


@dataclass(frozen=True)
class Total(ABC):
    """A statistic that aggregates `values` to one number per group, and merges across batches.

    `values`, like any other row expression in a total, is null in the rows that do not count.
    """

    values: pl.Expr

    @property
    def streams(self) -> bool:
        """Whether Polars' streaming engine can aggregate it without holding the rows."""
        return True

    @property
    def inputs(self) -> list[pl.Expr]:
        """The per-row values that `reweighted` needs, as they are for a row of weight 1."""
        return [self.values.cast(pl.Float64).fill_null(0.0)]

    @abstractmethod
    def aggregate(self) -> pl.Expr:
        """The aggregation that computes this total from a group's rows."""

    @abstractmethod
    def merge(self, parts: pl.Expr) -> pl.Expr:
        """The aggregation that computes a group's total from the totals of its parts."""

    @abstractmethod
    def reweighted(self, units: Units, *inputs: Floats) -> OfResamples:
        """Returns a function that computes this total's `value` in resamples of the units."""

    @abstractmethod
    def linearised(self, rows: Entries, *inputs: Floats) -> tuple[Floats, Floats | None]:
        """Its `value` in each group of these rows, and the derivative of that by each row's weight.

        The derivative is None if a small change of weights does not move the value.
        """

    def without(self, total: pl.Expr) -> pl.Expr:
        """Takes one row out of its group's `total`, in a frame that has both.

        An extreme stays as it is, since the next one is not known.
        """
        return total

    def value(self, total: pl.Expr) -> pl.Expr:
        """Extracts the number that a formula gets from the stored total."""
        return total

    def from_value(self, value: pl.Expr) -> pl.Expr:
        """Wraps a number in just enough of a stored total for `value` to read it back."""
        return value


class Sum(Total):
    """The sum of `values`, which formulas get as Float64."""

    def aggregate(self) -> pl.Expr:
        return self.values.sum()

    def merge(self, parts: pl.Expr) -> pl.Expr:
        return parts.sum()

    def reweighted(self, units: Units, *inputs: Floats) -> OfResamples:
        return units.sum_by_part(*inputs)

    def linearised(self, rows: Entries, *inputs: Floats) -> tuple[Floats, Floats | None]:
        return rows.weighted_sums(*inputs), inputs[0]

    def without(self, total: pl.Expr) -> pl.Expr:
        return total - self.inputs[0]

    def value(self, total: pl.Expr) -> pl.Expr:
        return total.cast(pl.Float64)


@dataclass(frozen=True)
class Count(Sum):
    """The number of rows where a condition holds.

    It is summed as Int64, because Polars' Boolean sum silently wraps around at 2^32.
    """

    where: pl.Expr

    def aggregate_quickly(self) -> pl.Expr:
        """Counts with `count()`, which costs next to nothing for rows in memory.

        Beyond 2^32 rows Polars raises an error, as it does for `pl.len()`.
        """
        return pl.when(self.where).then(self.where).count()


def count(where: pl.Expr, weight: pl.Expr | None = None) -> Sum:
    """Makes the total of the weights, or the number, of the rows where a condition holds."""
    # A mask keeps the aggregation streaming, as filter() would not.
    return (
        Count(where.cast(pl.Int64), where) if weight is None else Sum(pl.when(where).then(weight))
    )


class Min(Total):
    """The minimum of `values`."""

    def aggregate(self) -> pl.Expr:
        return self.merge(self.values)

    def merge(self, parts: pl.Expr) -> pl.Expr:
        return parts.min()

    def reweighted(self, units: Units, *inputs: Floats) -> OfResamples:
        return _extreme(np.fmin, units, *inputs)

    def linearised(self, rows: Entries, *inputs: Floats) -> tuple[Floats, Floats | None]:
        return reduce_groups(np.minimum, inputs[0], rows.offsets), None


class Max(Min):
    """The maximum of `values`, or NaN if any of them is NaN."""

    def merge(self, parts: pl.Expr) -> pl.Expr:
        return parts.nan_max()

    def reweighted(self, units: Units, *inputs: Floats) -> OfResamples:
        return _extreme(np.fmax, units, *inputs)

    def linearised(self, rows: Entries, *inputs: Floats) -> tuple[Floats, Floats | None]:
        return reduce_groups(np.maximum, inputs[0], rows.offsets), None


def _extreme(pick: np.ufunc, units: Units, values: Floats) -> OfResamples:
    """Returns a function that applies `pick` to the rows drawn in each part of each resample."""
    starts = units.offsets[:-1].clip(max=len(values) - 1)  # an empty part is undefined anyway
    return lambda times: pick.reduceat(
        np.where(times.T[:, units.unit] > 0, values, np.nan), starts, axis=1
    ).ravel()


@dataclass(frozen=True)
class Covariance(Total):
    """The weighted population covariance of `values` and `others`: Σ w (x − x̄)(y − ȳ) / Σ w.

    It is stored with the total weight and both means, so that parts can merge. Raw sums of squares
    would lose all precision to cancellation for values near 1e8.
    """

    others: pl.Expr
    weight: pl.Expr | None

    @property
    def streams(self) -> bool:
        return self.weight is None and self.values.meta.eq(self.others)

    @property
    def inputs(self) -> list[pl.Expr]:
        return [self.values, self.others]

    def aggregate(self) -> pl.Expr:
        x = self.values
        weight = x.is_not_null().cast(pl.Float64) if self.weight is None else self.weight
        if self.streams:
            return pl.struct(weight=weight.sum(), x=x.mean(), y=x.mean(), covariance=x.var(ddof=0))
        return _moments(x, self.others, weight, within=pl.lit(0.0))

    def merge(self, parts: pl.Expr) -> pl.Expr:
        part = parts.struct.field
        weight = pl.when(part("weight") > 0).then(part("weight"))
        return _moments(part("x"), part("y"), weight, within=part("covariance"))

    def reweighted(self, units: Units, *inputs: Floats) -> OfResamples:
        part = units.part
        x, y = (v - (np.bincount(part, v) / np.bincount(part).clip(min=1))[part] for v in inputs)
        sums = [units.sum_by_part(values) for values in (1.0, x, y, x * y)]

        def covariance(times: Floats) -> Floats:
            total, x, y, xy = (add(times) for add in sums)
            return xy / total - (x / total) * (y / total)

        return covariance

    def linearised(self, rows: Entries, *inputs: Floats) -> tuple[Floats, Floats | None]:
        total = rows.weighted_sums(np.ones(len(inputs[0])))
        x, y = (v - spread_groups(rows.weighted_sums(v) / total, rows.offsets) for v in inputs)
        x *= y
        covariance = rows.weighted_sums(x) / total
        x -= spread_groups(covariance, rows.offsets)
        return covariance, x / spread_groups(total, rows.offsets)

    def without(self, total: pl.Expr) -> pl.Expr:
        part = total.struct.field
        kept = 1 - (1.0 if self.weight is None else self.weight) / part("weight")
        product = (self.values - part("x")) * (self.others - part("y"))
        return self.from_value((part("covariance") - product * (1 - kept) / kept) / kept)

    def value(self, total: pl.Expr) -> pl.Expr:
        return total.struct.field("covariance")

    def from_value(self, value: pl.Expr) -> pl.Expr:
        return pl.struct(covariance=value)


def _moments(x: pl.Expr, y: pl.Expr, weight: pl.Expr, within: pl.Expr) -> pl.Expr:
    """The total weight, both means and the covariance, of rows or of parts.

    For parts, `x` and `y` are their means and `within` their own covariances, which combine by the
    law of total covariance. For rows, `within` is 0.
    """

    def mean(values: pl.Expr) -> pl.Expr:
        return (weight * values).sum() / weight.sum()

    covariance = mean(within + (x - mean(x)) * (y - mean(y)))
    return pl.struct(weight=weight.sum(), x=mean(x), y=mean(y), covariance=covariance)
