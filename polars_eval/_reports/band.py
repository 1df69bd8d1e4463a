"""Pointwise confidence bands, which `level=` adds to a curve."""

from dataclasses import replace

import polars as pl

from polars_eval._inputs.arguments import Fraction, checked
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import warn
from polars_eval._jobs.counts import expect_counts, hint_at_counts
from polars_eval._jobs.job import Job
from polars_eval._jobs.notes import NO_NOTE
from polars_eval._jobs.request import Request
from polars_eval._jobs.score_series import ScoreSeries
from polars_eval._statistics.curve_bounds import Bounds
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.sweep import OWN_WEIGHT


class Band:
    """A curve's `level` and `counts` arguments, and what they add to its job.

    Attributes
    ----------
    level
        The confidence level, or None if no band was asked for.
    is_weighted
        Whether there is a band, and it must allow for sampling weights.
    """

    def __init__(self, request: Request, level: float | None, counts: IntoColumn | None) -> None:
        self.level: float | None = checked("level", level, Fraction | None)
        self._has_counts = counts is not None
        self.is_weighted = level is not None and request.weighted and not self._has_counts
        self._hints: list[pl.Expr] = []

    def fields(self, series: ScoreSeries) -> dict[str, pl.Expr]:
        """Returns the extra fields that a series' entries need for the band.

        It also plans the check that counts are whole, or the hint that weights look like counts.
        """
        if self._has_counts:
            expect_counts(series.totals)
        weight = series.totals.rows.weight
        if weight is None or not self.is_weighted:
            return {}
        self._hints.append(hint_at_counts(series.totals, series.positive, series.label))
        return {OWN_WEIGHT: weight}

    def added_to(self, job: Job) -> Job:
        """Returns the job with the columns `lower` and `upper` declared, if there is a band.

        That job also warns of weights that look like counts.
        """

        def finish(summary: GroupSummary) -> pl.DataFrame:
            hint = summary.values.select(pl.coalesce(*self._hints, NO_NOTE).max()).item()
            if hint:  # a curve has no column for notes
                warn(hint)
            return job.from_summary(summary)

        if self.level is None:
            return job
        columns = {**job.columns, "lower": pl.Float64, "upper": pl.Float64}
        return replace(job, columns=columns, from_summary=finish)


def with_bounds(curve: pl.DataFrame, bounds: Bounds) -> pl.DataFrame:
    """Adds the bounds as `lower` and `upper`, clipped to [0, 1] and with null for NaN."""
    lower, upper = (pl.Series(each.clip(0, 1), nan_to_null=True) for each in bounds)
    return curve.with_columns(lower=lower, upper=upper)
