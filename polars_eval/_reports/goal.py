"""Chooses the best row of a threshold sweep, by an objective and an optional constraint."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

import polars as pl

from polars_eval._formulas.tolerances import ROUNDING, SUMMED_ROUNDING
from polars_eval._reports.limits import Limit
from polars_eval._statistics.entries import GROUP


@dataclass(frozen=True)
class Goal:
    """What `best_threshold` optimises.

    Attributes
    ----------
    objective
        The name of the sweep's column to maximise or minimise.
    where
        The constraint that a row must meet, if any.
    needed
        The metrics that the objective and the constraint read, as expressions over the counts.
    limits, level
        Parts of the constraint that must all hold on new data, and how surely they must.
    """

    objective: str
    lower_is_better: bool
    where: pl.Expr | None
    needed: dict[str, pl.Expr]
    limits: Sequence[Limit] = ()
    level: float = 0.0

    def gains(self, counts: pl.DataFrame) -> pl.Series:
        """Returns each row's objective, signed so that more is better.

        The result is null in a row that does not meet the constraint.
        """
        rows = counts.with_columns(**self.needed)
        gain = -rows[self.objective] if self.lower_is_better else rows[self.objective]
        if self.where is None:
            return gain
        for limit in _numbers_in(self.where):
            # A value within rounding error of a limit counts as equal to that limit.
            values = (pl.selectors.float() - pl.selectors.by_name("threshold")).as_expr()
            is_off = (values - limit).abs() > SUMMED_ROUNDING * abs(limit)
            rows = rows.with_columns(
                pl.when(is_off | values.is_null()).then(values).otherwise(limit)
            )
        is_allowed = rows.select(self.where.over(GROUP)).to_series().fill_null(False)
        for each in self.limits:  # Bonferroni's rule shares the chance of an error among them
            holds = each.holds(counts.filter(is_allowed), 1 - (1 - self.level) / len(self.limits))
            is_allowed = is_allowed.scatter(is_allowed.arg_true(), pl.Series(holds))
        return pl.select(pl.when(is_allowed).then(gain)).to_series()

    def best(self, counts: pl.DataFrame) -> pl.DataFrame:
        """Returns each group's best row of `counts`, if any row is allowed.

        Among rows that tie but for rounding, the first wins, which has the highest threshold.
        """
        rows, gain = counts.with_columns(_gain=self.gains(counts)), pl.col("_gain")
        top = gain.max().over(GROUP)
        near_top = (gain == top) | (gain >= top - ROUNDING * top.abs())
        return rows.filter(near_top).unique(GROUP, keep="first").select(counts.columns)

    def diagnose(self, counts: pl.DataFrame) -> pl.DataFrame:
        """Returns two facts about each group that has rows, for the notes.

        `defined` says whether the objective has a value at any threshold, and `both_classes`
        whether there are both positives and negatives.
        """
        objective = self.needed.get(self.objective, pl.col(self.objective))
        positives, negatives = pl.col("tp") + pl.col("fn"), pl.col("fp") + pl.col("tn")
        rows = counts.with_columns(objective.alias(self.objective))
        return rows.group_by(GROUP).agg(
            defined=pl.col(self.objective).is_not_null().any(),
            both_classes=(positives * negatives).first() > 0,
        )


def _numbers_in(expr: pl.Expr) -> list[float]:
    """Lists the finite, non-zero numbers that appear as literals in an expression."""
    if not expr.meta.is_literal():
        return [number for part in expr.meta.pop() for number in _numbers_in(part)]
    given = pl.select(expr).to_series()
    return (
        [x for x in given.cast(pl.Float64) if x and isfinite(x)] if given.dtype.is_numeric() else []
    )
