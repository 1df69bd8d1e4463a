"""A model that learns the other folds' class shares ranks the pooled folds backwards."""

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

BIASED = Message(
    "class shares differ between folds, which biases a pooled ranking metric", "stratify them"
)
_TOLERATED_BIAS = 0.02  # in a constant model's pooled AUC


class UnevenFolds:
    """Whether that spoils a metric, in a summary whose keys need not include the fold."""

    def __init__(self, bound: BoundMetric, fold: Column) -> None:
        self._tables, self._signs = list[str](), [pl.lit(False)]
        for series in pooled_rankings(bound):
            fields = {"positive": series.positive, "fold": fold.values}
            table = Tally(fields, bound.rows.weight, _by_fold, tuple(fields))
            name = f"folds of {series.label}"
            self._tables.append(bound.view.keep(table, name))
            self._signs.append(bound.view.read(table, name, is_biased(pl.col("p"), pl.col("n"))))

    def note(self, summary: GroupSummary, repeats: Sequence[str]) -> pl.Expr:
        """The shares in all groups together count, since those are what the models learnt."""
        if not self._tables:
            return NO_NOTE
        tables = summary.checked().frame.select(*repeats, *map(pl.selectors.by_name, self._tables))
        whole = replace(summary, frame=tables).roll_up(repeats).values
        return (
            as_note(BIASED)
            if whole.select(pl.any_horizontal(self._signs).any()).item()
            else NO_NOTE
        )


def pooled_rankings(bound: BoundMetric) -> list[ScoreSeries]:
    is_ranking = bound.declared.family.bins_scores and not bound.rows.truth.is_nested
    return list(score_series(bound.view)) if is_ranking else []


def _by_fold(entries: pl.DataFrame) -> pl.DataFrame:
    weight, positive = pl.col(WEIGHT), pl.col("positive")
    return entries.group_by(GROUP, "fold").agg(
        p=(weight * positive).sum(), n=(weight * ~positive).sum()
    )


def is_biased(positives: pl.Expr, negatives: pl.Expr) -> pl.Expr:
    """Aggregates the weights of the two classes in each fold."""
    share = (positives / (positives + negatives)).fill_nan(0.0)
    p, n = (weight.sort_by(share) for weight in (positives, negatives))
    constant_auc = (n * (p.cum_sum() - p / 2)).sum() / (p.sum() * n.sum())
    expected = (positives + negatives) * positives.sum() / (positives + negatives).sum()
    is_even = ((positives - expected).abs() <= 1) & (positives * negatives > 0)
    return (constant_auc < 0.5 - _TOLERATED_BIAS) & ~is_even.all()
