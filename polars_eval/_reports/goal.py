"""What makes a row of a sweep the best: an objective, and perhaps a constraint."""

from dataclasses import dataclass
from math import isfinite

import polars as pl

from polars_eval._formulas.tolerances import ROUNDING, SUMMED_ROUNDING
from polars_eval._statistics.entries import GROUP


@dataclass(frozen=True)
class Goal:
    objective: str
    lower_is_better: bool
    where: pl.Expr | None
    needed: dict[str, pl.Expr]  # the metrics that the objective and the constraint read

    def gains(self, counts: pl.DataFrame) -> pl.Series:
        """The objective of each row, signed so that more is better; null unless it is allowed."""
        rows = counts.with_columns(**self.needed)
        gain = -rows[self.objective] if self.lower_is_better else rows[self.objective]
        if self.where is None:
            return gain
        for limit in _numbers_in(self.where):
            # A value that only rounding keeps from a limit is at that limit.
            values = (pl.selectors.float() - pl.selectors.by_name("threshold")).as_expr()
            is_off = (values - limit).abs() > SUMMED_ROUNDING * abs(limit)
            rows = rows.with_columns(
                pl.when(is_off | values.is_null()).then(values).otherwise(limit)
            )
        return rows.select(pl.when(self.where.over(GROUP)).then(gain)).to_series()

    def best(self, counts: pl.DataFrame) -> pl.DataFrame:
        """At most one row of `counts` per group."""
        rows, gain = counts.with_columns(_gain=self.gains(counts)), pl.col("_gain")
        top = gain.max().over(GROUP)
        near_top = (gain == top) | (gain >= top - ROUNDING * top.abs())
        return rows.filter(near_top).unique(GROUP, keep="first").select(counts.columns)

    def prospects(self, counts: pl.DataFrame) -> pl.DataFrame:
        """Per group with rows: whether the objective is ever defined, and both classes occur."""
        return (
            counts.with_columns(
                self.needed.get(self.objective, pl.col(self.objective)).alias(self.objective)
            )
            .group_by(GROUP)
            .agg(
                defined=pl.col(self.objective).is_not_null().any(),
                both_classes=((pl.col("tp") + pl.col("fn")) * (pl.col("fp") + pl.col("tn"))).first()
                > 0,
            )
        )


def _numbers_in(expr: pl.Expr) -> list[float]:
    if not expr.meta.is_literal():
        return [number for part in expr.meta.pop() for number in _numbers_in(part)]
    given = pl.select(expr).to_series()
    return (
        [x for x in given.cast(pl.Float64) if x and isfinite(x)] if given.dtype.is_numeric() else []
    )
