"""A family says what its formulas are written over, and which options they all take."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval._metrics import class_views, options
from polars_eval._metrics.class_views import TwoClasses, all_classes
from polars_eval._metrics.views import Numbers, Probabilities, Totals
from polars_eval._statistics.class_table import Counts

Formula: TypeAlias = Callable[[Any], pl.Expr]

_ONE_OR_ALL = "positive= picks one class and average= takes all; pass only one."


@dataclass(frozen=True)
class Family:
    task: Literal["regression", "probability", "decision", "ranking", "text"]
    options: Mapping[str, Any]  # name and kind; each may be None, and is by default
    over_rows: Callable[[Formula, Totals, str | None], pl.Expr]  # also gets `average`
    over_counts: Callable[[Formula, Counts, str | None], pl.Expr] | None = None  # for sweeps
    has_truth: bool = True


def _view(view: type[Totals]) -> Callable[[Formula, Totals, str | None], pl.Expr]:
    return lambda formula, totals, _: formula(view(totals.rows, totals.plan))


def _counts(formula: Formula, counts: Counts, average: str | None) -> pl.Expr:
    return formula(counts) if average is None else TwoClasses(counts).average(formula, average)


def _counts_of_rows(formula: Formula, totals: Totals, average: str | None) -> pl.Expr:
    if average is None:
        return formula(totals.counts())
    if totals.rows.inputs.positive is not None and not totals.rows.predicts_score:
        raise InputError(_ONE_OR_ALL)
    return all_classes(totals).average(formula, average)


def _averaged_ranking(formula: Formula, totals: Totals, average: str | None) -> pl.Expr:
    if average and totals.rows.inputs.positive is not None:
        raise InputError(_ONE_OR_ALL)
    default = "macro" if totals.rows.has_many_classes else None
    return class_views.ranked(formula, totals, average or default)


_SCORED = {"positive": options.Positive, "classes": options.Classes}
_CUT = {**_SCORED, "threshold": options.Number}

NUMBERS = Family("regression", {}, _view(Numbers))
PROBABILITIES = Family("probability", _SCORED, _view(Probabilities))
CLASS_PROBABILITIES = Family("probability", {"classes": options.Classes}, _view(Probabilities))
COUNTS = Family("decision", _CUT, _counts_of_rows, _counts)
AVERAGED_COUNTS = Family(
    "decision", {**_CUT, "average": Literal["macro", "weighted", "micro"]}, _counts_of_rows, _counts
)
ALL_CLASSES = Family(
    "decision",
    _CUT,
    lambda formula, totals, _: formula(all_classes(totals)),
    lambda formula, counts, _: formula(TwoClasses(counts)),
)
RANKING = Family("ranking", _SCORED, class_views.ranked)
AVERAGED_RANKING = Family(
    "ranking", {**_SCORED, "average": Literal["macro", "weighted"]}, _averaged_ranking
)
PAIRWISE_RANKING = Family(
    "ranking", {**_SCORED, "average": Literal["macro", "weighted", "hand_till"]}, _averaged_ranking
)
GRADED_RANKING = Family("ranking", {}, _view(Numbers))
TOKENS = Family("text", {}, _view(Totals), has_truth=False)
