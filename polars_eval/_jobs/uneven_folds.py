"""Detects folds whose class shares differ enough to bias a pooled ranking metric.

A model learns the class shares of its training folds. So it gives lower scores to a test fold with
more positives, and across folds the pooled scores rank the rows backwards.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from polars_eval._inputs.columns import Column
from polars_eval._jobs.notes import NO_NOTE, as_note
from polars_eval._jobs.score_series import ScoreSeries, score_series
from polars_eval._messages import Message
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._statistics.entries import GROUP, WEIGHT
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.tables import Tally

POOLING_BIAS = Message(
    "class shares differ between folds, which biases a pooled ranking metric", "stratify them"
)
_TOLERATED_BIAS = 0.02  # how far below 0.5 a constant model's pooled AUC may be; our choice


class UnevenFolds:
    """Checks whether uneven folds bias one metric.

    It keeps its own tally of the classes per fold, so the fold need not be a key of the summary.
    """

    def __init__(self, bound: BoundMetric, fold: Column) -> None:
        self._tables, self._is_biased = list[str](), [pl.lit(False)]
        for series in pooled_rankings(bound):
            fields = {"positive": series.positive, "fold": fold.values}
            table = Tally(fields, bound.rows.weight, _by_fold, tuple(fields))
            name = f"folds of {series.label}"
            self._tables.append(bound.view.keep(table, name))
            is_biased = pooling_is_biased(pl.col("p"), pl.col("n"))
            self._is_biased.append(bound.view.read(table, name, is_biased))

    def note(self, summary: GroupSummary, repeats: Sequence[str]) -> pl.Expr:
        """Returns a note if the folds of any repeat are uneven enough to bias the metric.

        The shares are taken over all groups together, since those are what the models learnt.
        """
        if not self._tables:
            return NO_NOTE
        tables = summary.checked().frame.select(*repeats, *map(pl.selectors.by_name, self._tables))
        whole = replace(summary, frame=tables).roll_up(repeats).values
        is_biased = whole.select(pl.any_horizontal(self._is_biased).any()).item()
        return as_note(POOLING_BIAS) if is_biased else NO_NOTE


def pooled_rankings(bound: BoundMetric) -> list[ScoreSeries]:
    """Lists the series of scores that a metric ranks.

    The list is empty for a metric that ranks no scores, and for a nested truth.
    """
    is_ranking = bound.declared.family.bins_scores and not bound.rows.truth.is_nested
    return list(score_series(bound.view)) if is_ranking else []


def _by_fold(entries: pl.DataFrame) -> pl.DataFrame:
    """Sums the weights of the positives (`p`) and negatives (`n`) in each group and fold."""
    weight, positive = pl.col(WEIGHT), pl.col("positive")
    return entries.group_by(GROUP, "fold").agg(
        p=(weight * positive).sum(), n=(weight * ~positive).sum()
    )


def pooling_is_biased(positives: pl.Expr, negatives: pl.Expr) -> pl.Expr:
    """Aggregates each fold's positive and negative weight into whether pooling is biased.

    The test is the pooled AUC of a model that predicts only its training share of positives. With
    the folds in rising order of their own share, that is Σ nᵢ (p₁ + … + pᵢ − pᵢ / 2) / (Σp Σn). It
    shows a bias if it is more than `_TOLERATED_BIAS` below 0.5. Folds count as stratified, and pass
    anyway, if each has both classes and is within 1 of its expected weight of positives.
    """
    share = (positives / (positives + negatives)).fill_nan(0.0)
    p, n = (weight.sort_by(share) for weight in (positives, negatives))
    constant_auc = (n * (p.cum_sum() - p / 2)).sum() / (p.sum() * n.sum())
    expected = (positives + negatives) * positives.sum() / (positives + negatives).sum()
    is_even = ((positives - expected).abs() <= 1) & (positives * negatives > 0)
    return (constant_auc < 0.5 - _TOLERATED_BIAS) & ~is_even.all()
