"""A family says what its formulas are written over, and which options they all take."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import polars as pl

from polars_eval._inputs import arguments, predictions
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.predictions import DECISIONS, SCORES, Inputs, Kind
from polars_eval._inputs.rows import Rows
from polars_eval._messages import (
    kwarg,
)
from polars_eval._metrics.mechanism.class_views import TwoClasses, all_classes, ranked
from polars_eval._metrics.mechanism.query_view import Query, warn_of_nulls
from polars_eval._metrics.mechanism.views import (
    Forecast,
    Numbers,
    Probabilities,
    Totals,
    has_soft_truth,
)
from polars_eval._statistics.class_table import Counts

Formula: TypeAlias = Callable[[Any], pl.Expr]

_ONE_OR_ALL = kwarg("positive") + " picks one class and " + kwarg("average") + " takes all"


@dataclass(frozen=True, eq=False)
class Family:
    """The functions here also get the option `average`.

    Attributes
    ----------
    options
        Name and kind. Each may be None, and is by default.
    kinds
        The kinds of prediction that it takes.
    over_rows, over_counts
        Apply a formula to a group's rows; and, if it has a threshold, to a sweep's four counts.
    has_positive
        Whether it sets one positive class against the rest, in these rows.
    bins_scores
        Whether `approx_bins` serves it.
    unit
        What one group of rows must be, if pooling several of them makes the value wrong.
    """

    task: Literal["regression", "probability", "decision", "ranking", "text"]
    options: Mapping[str, Any]
    kinds: Sequence[Kind]
    over_rows: Callable[[Formula, Totals, str | None], pl.Expr]
    has_positive: Callable[[Rows, str | None], bool] = lambda rows, average: False
    over_counts: Callable[[Formula, Counts, str | None], pl.Expr] | None = None
    has_truth: bool = True
    bins_scores: bool = False
    unit: Literal["query", "question"] | None = None

    def averaging(self, averages: Any, **changes: Any) -> "Family":
        return replace(self, options={**self.options, "average": averages}, **changes)

    def retrieving(self, *, is_graded: bool = False) -> "Family":
        """With the option `retrieval`, and a note where it is off but looks needed."""

        def over_rows(formula: Formula, totals: Totals, average: str | None) -> pl.Expr:
            value = self.over_rows(formula, totals, average)
            warn_of_nulls(totals, is_graded=is_graded)
            return value

        options = {**self.options, "retrieval": arguments.Switch}
        return replace(self, options=options, over_rows=over_rows)


def or_multilabel(
    family: Family, over_rows: Callable[[Formula, Totals, str | None], pl.Expr]
) -> Callable[[Inputs, Mapping[str, Any]], dict[str, Any]]:
    """A `with_inputs` under which a multilabel truth is read by `over_rows`."""
    switched = replace(
        family, kinds=[predictions.LABEL_SET], over_rows=over_rows, has_positive=lambda *_: False
    )

    def facts(inputs: Inputs, options: Mapping[str, Any]) -> dict[str, Any]:
        if not inputs.is_multilabel:
            return {}
        if (average := options.get("average")) is None:
            return {"family": switched}
        is_pooled = average == "micro" or family.task == "ranking"
        undefined = {} if is_pooled else {"undefined": "no true labels"}
        return {"family": switched, "class_weighting": None, "methods": (), **undefined}

    return facts


def _view(view: type[Totals]) -> Callable[[Formula, Totals, str | None], pl.Expr]:
    return lambda formula, totals, _: formula(view(**vars(totals)))


def _counts(formula: Formula, counts: Counts, average: str | None) -> pl.Expr:
    return formula(counts) if average is None else TwoClasses(counts).average(formula, average)


def _counts_of_rows(formula: Formula, totals: Totals, average: str | None) -> pl.Expr:
    if average is None:
        return formula(totals.counts())
    if totals.rows.inputs.positive is not None and not totals.rows.predicts_score:
        raise InputError(_ONE_OR_ALL, "pass only one")
    return all_classes(totals).average(formula, average)


def _averaged_ranking(formula: Formula, totals: Totals, average: str | None) -> pl.Expr:
    if average and totals.rows.inputs.positive is not None:
        raise InputError(_ONE_OR_ALL, "pass only one")
    default = "macro" if totals.rows.has_many_classes else None
    return ranked(formula, totals, average or default)


def _has_one_class(rows: Rows, average: str | None) -> bool:
    return average is None and not rows.has_many_classes


_SCORED = {"positive": arguments.Positive, "classes": arguments.Classes}
_CUT = {**_SCORED, "threshold": arguments.Number}

NUMBERS = Family(
    "regression",
    {"quantiles": arguments.Quantiles},
    [predictions.QUANTILES, predictions.NUMBER],
    _view(Numbers),
)
QUANTILES = replace(NUMBERS, over_rows=_view(Forecast))
PROBABILITIES = Family("probability", _SCORED, SCORES, _view(Probabilities), _has_one_class)
SOFT_PROBABILITIES = replace(
    PROBABILITIES, has_positive=lambda rows, _: not (rows.has_many_classes or has_soft_truth(rows))
)
CLASS_PROBABILITIES = Family(
    "probability", {"classes": arguments.Classes}, SCORES, _view(Probabilities)
)
COUNTS = Family(
    "decision",
    _CUT,
    DECISIONS,
    _counts_of_rows,
    lambda rows, average: average is None or rows.is_binary,
    _counts,
)
AVERAGED_COUNTS = COUNTS.averaging(Literal["macro", "weighted", "micro", "samples"])
ALL_CLASSES = replace(
    COUNTS,
    over_rows=lambda formula, totals, _: formula(all_classes(totals)),
    has_positive=lambda rows, _: rows.is_binary,
    over_counts=lambda formula, counts, _: formula(TwoClasses(counts)),
)
RANKING = Family("ranking", _SCORED, SCORES, ranked, _has_one_class, bins_scores=True)
AVERAGED_RANKING = RANKING.averaging(
    Literal["macro", "weighted", "micro", "samples"], over_rows=_averaged_ranking
)
PAIRWISE_RANKING = AVERAGED_RANKING.averaging(
    Literal["macro", "weighted", "micro", "samples", "hand_till"]
)
RETRIEVAL = Family("ranking", {}, [predictions.RETRIEVED], _view(Query), unit="query")
GRADED_RANKING = replace(RETRIEVAL, kinds=[predictions.SCORE]).retrieving(is_graded=True)
OUTCOMES = Family("text", {}, [predictions.NUMBER], _view(Numbers), has_truth=False)
SAMPLES = replace(OUTCOMES, unit="question")
TOKENS = Family("text", {}, [predictions.TOKENS], _view(Totals), has_truth=False)
