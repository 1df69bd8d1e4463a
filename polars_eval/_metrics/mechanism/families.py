"""The families of metrics. A family fixes its metrics' view, kinds of prediction and options."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import polars as pl

from polars_eval._inputs import arguments, predictions
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.predictions import DECISIONS, SCORES, Inputs, Kind
from polars_eval._inputs.rows import Rows
from polars_eval._messages import kwarg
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
    """What a group of related metrics has in common.

    The last argument of `over_rows`, `over_counts` and `has_positive` is the option `average`.

    Attributes
    ----------
    options
        The type of each option that all these metrics take. Each option defaults to None.
    kinds
        The kinds of prediction that the metrics accept. The first that fits is used.
    over_rows
        Applies a formula to a group's rows, through the family's view.
    has_positive
        Tells whether the metric sets one positive class against the rest, for the given rows.
    over_counts
        Applies a formula to a sweep's four counts. It is None if the metrics have no threshold.
    bins_scores
        Whether `approx_bins` applies to the metrics.
    unit
        What one group of rows must be, if pooling several of them makes the value wrong.
    prediction
        How a metric's help describes the argument `pred`.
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
    prediction: str = "The values"

    def averaging(self, averages: Any, **changes: Any) -> "Family":
        """A copy of the family with the option `average`, whose choices are a Literal type."""
        return replace(self, options={**self.options, "average": averages}, **changes)

    def retrieving(self, *, is_graded: bool = False) -> "Family":
        """A copy of the family with the option `retrieval`.

        Its metrics add a note where that option is off but the nulls suggest that it is needed.
        """

        def over_rows(formula: Formula, totals: Totals, average: str | None) -> pl.Expr:
            value = self.over_rows(formula, totals, average)
            warn_of_nulls(totals, is_graded=is_graded)
            return value

        options = {**self.options, "retrieval": arguments.Switch}
        return replace(self, options=options, over_rows=over_rows)


def or_multilabel(
    family: Family, over_rows: Callable[[Formula, Totals, str | None], pl.Expr]
) -> Callable[[Inputs, Mapping[str, Any]], dict[str, Any]]:
    """Returns a `with_inputs` function that switches to `over_rows` for a multilabel truth."""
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


def _through_view(view: type[Totals]) -> Callable[[Formula, Totals, str | None], pl.Expr]:
    """Returns an `over_rows` function that hands the formula a view of this class."""
    return lambda formula, totals, _: formula(view(**vars(totals)))


def _apply_to_counts(formula: Formula, counts: Counts, average: str | None) -> pl.Expr:
    return formula(counts) if average is None else TwoClasses(counts).average(formula, average)


def _apply_to_counted_rows(formula: Formula, totals: Totals, average: str | None) -> pl.Expr:
    if average is None:
        return formula(totals.counts())
    if totals.rows.inputs.positive is not None and not totals.rows.predicts_score:
        raise InputError(_ONE_OR_ALL, "pass only one")
    return all_classes(totals).average(formula, average)


def _averaged_ranking(formula: Formula, totals: Totals, average: str | None) -> pl.Expr:
    """Applies a ranking formula; many classes are macro-averaged by default."""
    if average and totals.rows.inputs.positive is not None:
        raise InputError(_ONE_OR_ALL, "pass only one")
    default = "macro" if totals.rows.has_many_classes else None
    return ranked(formula, totals, average or default)


def _has_one_class(rows: Rows, average: str | None) -> bool:
    return average is None and not rows.has_many_classes


_CLASS_OPTIONS = {"positive": arguments.Positive, "classes": arguments.Classes}
_DECISION_OPTIONS = {**_CLASS_OPTIONS, "threshold": arguments.Number}
_RANKS_ROWS = "Scores, higher for the rows that should come first"

NUMBERS = Family(
    "regression",
    {"quantiles": arguments.Quantiles},
    [predictions.QUANTILES, predictions.NUMBER],
    _through_view(Numbers),
    prediction="The predicted numbers",
)
QUANTILES = replace(
    NUMBERS,
    over_rows=_through_view(Forecast),
    prediction="A Struct, List or Array of the predicted `quantiles`",
)
PROBABILITIES = Family(
    "probability",
    _CLASS_OPTIONS,
    SCORES,
    _through_view(Probabilities),
    _has_one_class,
    prediction="The positive class's probability, or a Struct, List or Array with each class's",
)
SOFT_PROBABILITIES = replace(
    PROBABILITIES, has_positive=lambda rows, _: not (rows.has_many_classes or has_soft_truth(rows))
)
CLASS_PROBABILITIES = replace(
    PROBABILITIES, options={"classes": arguments.Classes}, has_positive=lambda *_: False
)
COUNTS = Family(
    "decision",
    _DECISION_OPTIONS,
    DECISIONS,
    _apply_to_counted_rows,
    lambda rows, average: average is None or rows.is_binary,
    _apply_to_counts,
    prediction="Labels, scores to cut at `threshold`, or class probabilities",
)
AVERAGED_COUNTS = COUNTS.averaging(Literal["macro", "weighted", "micro", "samples"])
ALL_CLASSES = replace(
    COUNTS,
    over_rows=lambda formula, totals, _: formula(all_classes(totals)),
    has_positive=lambda rows, _: rows.is_binary,
    over_counts=lambda formula, counts, _: formula(TwoClasses(counts)),
)
RANKING = Family(
    "ranking",
    _CLASS_OPTIONS,
    SCORES,
    ranked,
    _has_one_class,
    bins_scores=True,
    prediction=_RANKS_ROWS,
)
AVERAGED_RANKING = RANKING.averaging(
    Literal["macro", "weighted", "micro", "samples"], over_rows=_averaged_ranking
)
PAIRWISE_RANKING = AVERAGED_RANKING.averaging(
    Literal["macro", "weighted", "micro", "samples", "hand_till"]
)
RETRIEVAL = Family(
    "ranking",
    {},
    [predictions.RETRIEVED],
    _through_view(Query),
    unit="query",
    prediction=_RANKS_ROWS,
)
GRADED_RANKING = replace(RETRIEVAL, kinds=[predictions.SCORE]).retrieving(is_graded=True)
OUTCOMES = Family("text", {}, [predictions.NUMBER], _through_view(Numbers), has_truth=False)
SAMPLES = replace(OUTCOMES, unit="question")
TOKENS = Family("text", {}, [predictions.TOKENS], _through_view(Totals), has_truth=False)
