"""Views for formulas over all classes, and over rankings, with their averages over classes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self, TypeAlias

import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._inputs.errors import InputError, UnfitPrediction
from polars_eval._messages import arg, kwarg, python
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.class_table import Counts, class_table
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries
from polars_eval._statistics.ranking import NEGATIVES, POSITIVES, Ranking, Slopes, Term
from polars_eval._statistics.ranking_table import RankingTable
from polars_eval._statistics.tables import Linearised, Table

OfCounts: TypeAlias = Callable[[Counts], pl.Expr]


class AllClasses(ABC):
    """The view of a decision among classes, in which each class is counted against the rest."""

    @abstractmethod
    def sum(self, of_class: OfCounts) -> pl.Expr:
        """A sum over the classes that occur in the group's truth or predictions."""

    @property
    @abstractmethod
    def share_correct(self) -> pl.Expr: ...

    def average(self, formula: OfCounts, average: str) -> pl.Expr:
        """The "micro", "macro" or "weighted" average of the formula over the classes."""
        if average == "samples":
            raise _only_multilabel(average)
        if average == "micro":
            pooled = [lambda c: c.tp, lambda c: c.fp, lambda c: c.fn, lambda c: c.tn]
            return formula(Counts(*map(self.sum, pooled)))

        def weight(c: Counts) -> pl.Expr:
            occurs = c.positives + c.flagged > 0
            return c.positives if average == "weighted" else occurs.cast(pl.Float64)

        def term(c: Counts) -> pl.Expr:
            # An undefined value counts as 0 for a class that is never predicted or never true,
            # so that such a class cannot raise the score.
            unmatched = (c.positives == 0) | (c.flagged == 0)
            value = formula(c)
            return weight(c) * pl.when(unmatched).then(value.fill_nan(0.0)).otherwise(value)

        return self.sum(term) / self.sum(weight)


@dataclass(frozen=True)
class TwoClasses(AllClasses):
    """A positive and a negative class, whose counts mirror each other."""

    counts: Counts

    def sum(self, of_class: OfCounts) -> pl.Expr:
        return of_class(self.counts) + of_class(self.counts.flipped())

    @property
    def share_correct(self) -> pl.Expr:
        return (self.counts.tp + self.counts.tn) / self.counts.total


class ManyClasses(AllClasses):
    """Any number of classes, whose counts come from a table of actual and predicted labels."""

    def __init__(self, totals: Totals) -> None:
        self.totals = totals
        self.actual, self.predicted, self.label_type = totals.rows.labels()

    def aggregate(self, over_classes: pl.Expr) -> pl.Expr:
        """An aggregate over rows of `label`, `tp`, `fp`, `fn` and `tn`, in label order."""
        table = class_table(self.actual, self.predicted, self.totals.rows.weight)
        return self.totals.read(table, "classes", over_classes)

    def sum(self, of_class: OfCounts) -> pl.Expr:
        return self.aggregate(of_class(Counts.columns()).sum())

    @property
    def share_correct(self) -> pl.Expr:
        return self.totals.count(self.actual == self.predicted, "correct") / self.totals.total


def all_classes(totals: Totals) -> AllClasses:
    return TwoClasses(totals.counts()) if totals.rows.is_binary else ManyClasses(totals)


@dataclass(frozen=True)
class Ranked:
    """The view of a ranking: sums and maxima over its steps, from the highest score down.

    A step holds the rows that share one score.
    """

    read: Callable[[Term], pl.Expr]

    @classmethod
    def of(cls, table: Table[Term], totals: Totals, name: str = "ranking") -> Self:
        return cls(partial(totals.read, table, name))

    def sum(
        self, of_steps: Callable[..., Floats], *arguments: float, slopes: Slopes | None = None
    ) -> pl.Expr:
        """Sums a function over the steps. With its `slopes`, the metric has influence values."""
        return self.read(Term(of_steps, "sum", arguments, slopes))

    def max(self, of_steps: Callable[..., Floats], *arguments: float) -> pl.Expr:
        return self.read(Term(of_steps, "max", arguments))

    @property
    def positives(self) -> pl.Expr:
        return self.read(POSITIVES)

    @property
    def negatives(self) -> pl.Expr:
        return self.read(NEGATIVES)


def ranking_table(
    score: pl.Expr, positive: pl.Expr, totals: Totals, **more: pl.Expr
) -> RankingTable:
    fields = {"score": score, "positive": positive, **more}
    return totals.plan.ranking(fields, totals.rows.weight)


def ranked(formula: Callable[[Ranked], pl.Expr], totals: Totals, average: str | None) -> pl.Expr:
    """Applies the formula to the positive class's ranking, or averages it over the true classes."""
    rows, plan = totals.rows, totals.plan
    if average is None:
        return formula(Ranked.of(ranking_table(rows.score(), rows.is_positive(), totals), totals))
    if average in ("micro", "samples"):
        raise _only_multilabel(average)
    if not rows.has_class_probabilities:
        raise rows.pred.wrong_type(
            "class probabilities "
            + python("(a Struct)", shell="(--class-probability)")
            + " for "
            + kwarg("average"),
            "for one score, leave it out",
            kind=UnfitPrediction,
        )
    if average == "hand_till" and plan.approx_bins:
        raise InputError(
            kwarg("average", "hand_till") + " is exact only", "leave out " + arg("approx_bins")
        )

    read = rows.class_probabilities
    terms, weights = [], []
    for position in range(len(read.classes)):
        table: Table[Term] = ranking_table(read.of(position), read.actual == position, totals)
        if average == "hand_till":
            table = _EvenClassesTable({**table.fields, "actual": read.actual}, rows.weight)
        one_class = Ranked.of(table, totals, f"ranking of {read.names[position]}")
        present = one_class.positives > 0
        weight = one_class.positives if average == "weighted" else present.cast(pl.Float64)
        terms.append(pl.when(present).then(weight * formula(one_class)).otherwise(0.0))
        weights.append(weight)
    return pl.sum_horizontal(terms, ignore_nulls=False) / pl.sum_horizontal(weights)


def _only_multilabel(average: str) -> InputError:
    return InputError(
        "For this metric, "
        + kwarg("average", average)
        + " needs a truth with several labels a row (a List, Struct or Array)",
        "use 'macro' or 'weighted'",
    )


@dataclass(frozen=True)
class _EvenClassesTable(Table[Term]):
    """A ranking in which every true class has the same total weight.

    The AUC of one class against the rest is then its mean AUC against each other class. The mean of
    those over the classes is the measure of Hand and Till (2001).
    """

    def read(self, entries: Entries, readings: Mapping[str, Term]) -> pl.DataFrame:
        return pl.DataFrame(Ranking.of(_evened(entries)).read(readings))

    def has_slopes(self, readings: Iterable[Term]) -> bool:
        return all(term.slopes for term in readings)

    def linearised(self, entries: Entries, readings: Mapping[str, Term]) -> Linearised:
        """More weight for one row leaves less for the others of its class."""
        even = _evened(entries)
        of_even = RankingTable({}, None).linearised(even, readings)

        def slopes(coefficients: Mapping[str, Floats]) -> Floats:
            rows = even.frame.with_columns(slope=of_even.slopes(coefficients))
            mean = (pl.col(WEIGHT) * pl.col("slope")).sum().over(GROUP, "actual")
            return (
                rows.select((pl.col("slope") - mean) / pl.col("of_class"))
                .to_series()
                .to_numpy(writable=True)
            )

        return Linearised(of_even.values, slopes)


def _evened(entries: Entries) -> Entries:
    """Divides each weight by that of its whole class, which is kept as `of_class`."""
    rows = entries.weighted().with_columns(of_class=pl.sum(WEIGHT).over(GROUP, "actual"))
    return Entries(rows.with_columns(pl.col(WEIGHT) / pl.col("of_class")), entries.offsets)
