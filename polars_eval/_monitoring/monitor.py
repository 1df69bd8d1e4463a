"""Has a model become worse than it was in a reference period?"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from polars_eval._inference.streaming.buckets import Buckets
from polars_eval._inference.streaming.one_pass import Estimand, OnePass
from polars_eval._inference.verdict import Margin, margins
from polars_eval._inputs.arguments import Count, Fraction, checked
from polars_eval._inputs.columns import Column, IntoColumn
from polars_eval._inputs.errors import InputError, listing
from polars_eval._jobs.counts import refuse_counts
from polars_eval._jobs.evaluation import Evaluation, Outcome
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics
from polars_eval._jobs.notes import join_notes, note
from polars_eval._jobs.request import ForMetrics, Request
from polars_eval._messages import (
    Message,
    arg,
    kwarg,
)
from polars_eval._monitoring.alerts import AlertRule, scale_for
from polars_eval._monitoring.reference import check_periods
from polars_eval._monitoring.series import SEGMENT, STEP, Course, Grid, windows
from polars_eval._periods import in_order
from polars_eval._reports.report import row_counts
from polars_eval._statistics.entries import BUCKET, GROUP
from polars_eval._statistics.summary import GroupSummary

_FEW_PERIODS, _FEW_ROWS, _FEW_BUCKETS = 6, 100, 20
_MORE_MISSING = 0.1  # of the rows, beyond the reference's share
_UNORDERED = Message(
    "the periods are names with no known order, so each is tested only alone", "use dates"
)
_NUMBERS = ("value", "reference_value", "diff", "lower", "upper")


@verb
def monitor(
    frame: pl.LazyFrame,
    *,
    metrics: Metrics,
    period: IntoColumn,
    reference_rows: IntoColumn,
    margin: Margin = 0,
    horizon: int = 52,
    level: float = 0.95,
    cluster: IntoColumn | None = None,
    approx_bins: int | None = None,
    counts: None = None,
    **shared: Unpack[ForMetrics],
) -> Job:
    """Each period against the reference, with an alert where a metric is clearly worse.

    It holds the columns that it reads in memory. For long logs, `summarize` each day and call
    `Summary.monitor`.

    Parameters
    ----------
    period
        What tells the periods apart and sorts them, such as `pl.col("day").dt.truncate("1w")`.
    reference_rows
        A condition that picks whole periods, in which the model was as it should be. The periods
        after the last of them are tested.
    counts
        Refused, since rows that stand for many cannot be dealt into buckets.
    margin
        How much worse a metric may become, in its own units; or {metric: number}.
    horizon, level
        Over `horizon` periods, a stable model raises no alert at all as often as `level` says.

    Returns
    -------
    The keys, `period`, `metric`, `value`, `reference_value`, their `diff` with its `lower` and
    `upper` bound, `alert`, `n`, `n_missing` and `note`. `alert` is true if the period, or it and
    the three before it together, is worse by more than `margin`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> right = [1] * 90 + [0] * 10
    >>> df = pl.DataFrame({"week": [1] * 100 + [2] * 100 + [3] * 100, "y": 1})
    >>> df = df.with_columns(p=pl.Series(right + right + [0, 1] * 50))
    >>> before = pl.col("week") == 1
    >>> found = df.eval.monitor(
    ...     truth="y", pred="p", metrics="accuracy", period="week", reference_rows=before
    ... )
    >>> found.select("period", "value", "alert").rows()
    [(2, 0.9, False), (3, 0.5, True)]
    """
    refuse_counts(counts)
    request = Request(frame, **shared, approx_bins=approx_bins)
    periods, reference = (
        request.column(period, "period"),
        request.column(reference_rows, "reference_rows"),
    )
    if not reference.is_boolean:
        raise reference.wrong_type(
            "a condition for " + arg("reference_rows") + ", such as pl.col('day') < launch"
        )
    clusters = None if cluster is None else request.column(cluster, "cluster")
    evaluation, one_pass = Evaluation(request, metrics), OnePass(request.plan, clusters)
    for name, member in evaluation.members.items():
        if member.metric._declared.depends_on_size:
            raise InputError(
                f"{name!r} depends on the number of rows, so a period cannot be compared with "
                "the reference",
                "name a rate or a mean in " + arg("metrics"),
                "give " + kwarg("k") + " as a share",
            )
    cards, allowed = evaluation.scorecards(), margins(margin, evaluation.members)
    sizes = {model: row_counts(card.view, None) for model, card in cards.items()}
    estimands = {
        (model, name): one_pass.expect(name, [bound])
        for model, card in cards.items()
        for name, bound in card.bound.items()
    }
    # Two tests in each period: of the period, and of its window.
    chance = (1 - checked("level", level, Fraction)) / (2 * checked("horizon", horizon, Count))

    def finish(summary: GroupSummary) -> pl.DataFrame:
        history = _History(summary, request, periods, reference, one_pass)
        n_series = history.n_known_segments * len(cards) * len(allowed)
        parts = []
        for model, card in cards.items():
            for name, outcome in card.outcomes(summary).items():
                rows = history.values(outcome, sizes[model])
                estimand = estimands.get((model, name))
                if estimand and estimand.metrics[0].view.asker not in (summary.unfit or {}):
                    declared = estimand.metrics[0].declared
                    rule = AlertRule(
                        scale_for(declared), declared.better, allowed[name], chance / n_series
                    )
                    rows = history.tested(rows, estimand, rule)
                parts.append((model, _finished(rows, name)))
        rows = request.assemble(history.segments, parts)
        series = pl.struct(pl.nth(rows.columns.index(n)) for n in (*request.by, "model")).rle_id()
        return rows.sort(series, STEP, maintain_order=True)

    columns = {"period": periods.dtype, "metric": pl.String, **dict.fromkeys(_NUMBERS, pl.Float64)}
    columns |= {"alert": pl.Boolean, "n": pl.Int64, "n_missing": pl.Int64, "note": pl.String}
    # Positions count within a period, so that a later one cannot move a row to another bucket.
    within = [column.key for column in (*request.by.values(), periods)]
    buckets = Buckets(clusters, 0, within, request.long_form)
    if all(estimand.method != "streaming" for estimand in estimands.values()):
        return Job(request, columns, finish, [periods.key, reference.key])
    return Job(request, columns, finish, [periods.key, reference.key, BUCKET], buckets)


class _History:
    """The reference as a whole and period by period, and the other periods alone and in windows."""

    def __init__(
        self,
        summary: GroupSummary,
        request: Request,
        period: Column,
        reference: Column,
        one_pass: OnePass,
    ) -> None:
        check_periods(summary.frame.select(period=period.values, is_reference=reference.values))
        keys = request.keys
        segment = pl.struct(keys).rank("dense") - 1 if keys else pl.lit(0)
        frame, self._has_order, self._on_order = _with_steps(summary.frame, period, reference)
        frame = frame.with_columns(segment.cast(pl.Int64).alias(SEGMENT))
        self.segments = frame.unique(SEGMENT).sort(SEGMENT).select(SEGMENT, *keys)
        model = pl.struct(request.long_form.key).rank("dense") if request.long_form else pl.lit(0)
        self._models = self.segments.with_columns(_model=model)["_model"].to_numpy()
        before, after = frame.filter(reference.values), frame.filter(~reference.values)
        self.n_known_segments = before[SEGMENT].n_unique()
        self._periods = after.unique(STEP).sort(STEP)[period.key]

        def grid(rows: pl.DataFrame) -> Grid:
            shape = self.segments.height, rows[STEP].n_unique()
            return Grid(replace(summary, frame=rows), shape, one_pass)

        self._reference = grid(before.with_columns(pl.lit(0, pl.Int64).alias(STEP)))
        self._before, self._after = grid(before), grid(after)
        self._windows = grid(windows(self._after.pooled, len(self._periods)).frame)

    def values(self, outcome: Outcome, sizes: Mapping[str, pl.Expr]) -> pl.DataFrame:
        """A row per segment and later period that has rows, with all that needs no test."""
        own = {"value": outcome.number, "reason": outcome.reason, "caveat": outcome.caveat, **sizes}
        rows, reference = (
            grid.pooled.values.with_columns(**own).select(SEGMENT, STEP, *own)
            for grid in (self._after, self._reference)
        )
        reference = reference.drop(STEP).rename(
            lambda name: name if name == SEGMENT else f"reference_{name}"
        )
        return rows.join(reference, on=SEGMENT, how="left").with_columns(
            pl.col(SEGMENT).cast(pl.UInt32).alias(GROUP),
            period=pl.lit(self._periods).gather(pl.col(STEP)),
            **dict.fromkeys(("lower", "upper"), pl.lit(None, pl.Float64)),
            **dict.fromkeys(("alone", "together", "is_small"), pl.lit(None, pl.Boolean)),
            n_periods=pl.lit(None, pl.Int64),
            on_order=pl.lit(self._on_order, pl.String),
        )

    def tested(self, rows: pl.DataFrame, estimand: Estimand, rule: AlertRule) -> pl.DataFrame:
        metric = estimand.metrics[0]
        with np.errstate(all="ignore"):
            grids = (self._reference, self._before, self._after)
            whole, before, periods = (grid.sampled(estimand) for grid in grids)
            course = Course(whole, before, periods, self._windows.of(metric.value))
            judged = course.judged(rule, self._models, metric.declared.n_bins)
        is_small = np.zeros_like(judged.alone)
        if periods.n_buckets is not None:
            is_small = (periods.size < _FEW_ROWS) | (periods.n_buckets < _FEW_BUCKETS)
        found = {
            **vars(judged),
            "is_small": is_small,
            "together": judged.together & self._has_order,
        }
        at = rows[SEGMENT].to_numpy(), rows[STEP].to_numpy()
        rows = rows.with_columns(pl.Series(n, v[at], nan_to_null=True) for n, v in found.items())
        low, high = metric.declared.value_range
        return rows.with_columns(pl.col("lower", "upper").clip(low - high, high - low))


def _with_steps(
    frame: pl.DataFrame, period: Column, reference: Column
) -> tuple[pl.DataFrame, bool, str | None]:
    """The reference and what follows it, with STEP; whether periods have an order; and a note."""
    order = in_order(frame[period.key])
    place = (frame[period.key].cast(pl.String) if order is None else order).rank("dense")
    frame, said = frame.with_columns(place.alias(STEP)), None
    step, is_reference = pl.col(STEP), reference.values
    if order is None:
        said = str(_UNORDERED) if frame.filter(~is_reference)[STEP].n_unique() > 1 else None
    else:
        is_earlier = ~is_reference & (step < step.filter(is_reference).max())
        earlier, frame = frame.filter(is_earlier), frame.filter(~is_earlier)
        if earlier.height and not period.dtype.is_temporal():  # numbers of weeks start again
            names = listing(earlier.unique(STEP).sort(STEP)[period.key], 3)
            said = f"the periods {names} sort before the end of the reference, and are left out"
        if said and frame[reference.key].all():
            raise period.error(f"has no period after the reference: {said}", "use dates")
    return (
        frame.with_columns((step.rank("dense").over(is_reference) - 1).cast(pl.Int64)),
        (order is not None),
        said,
    )


def _finished(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    def missing(prefix: str) -> pl.Expr:
        return pl.col(f"{prefix}n_missing") / (pl.col(f"{prefix}n") + pl.col(f"{prefix}n_missing"))

    def percent(share: pl.Expr) -> pl.Expr:
        return (100 * share).round().cast(pl.Int64, strict=False)

    diff, has_bounds = pl.col("value") - pl.col("reference_value"), pl.col("lower").is_not_null()
    n_periods = pl.col("n_periods").cast(pl.Int64)
    reason = pl.coalesce(
        pl.when(pl.col("reference_n").is_null()).then(pl.lit("the reference lacks this segment")),
        "reason",
        pl.col("reference_reason") + " (reference)",
        pl.when(~has_bounds).then(pl.lit("too few rows for a test")),
    )
    warnings = [
        pl.when(pl.col("together") & ~pl.col("alone")).then(
            pl.lit("the alert is for this period and the three before it together")
        ),
        reason,
        pl.when(missing("") > missing("reference_") + _MORE_MISSING).then(
            pl.format(
                "{}% of the rows lack a label or a prediction, against {}% in the reference, so "
                "the rest may not be typical",
                percent(missing("")),
                percent(missing("reference_")),
            )
        ),
        pl.when(has_bounds & pl.col("is_small")).then(
            pl.lit("few rows or clusters, so the test is rough")
        ),
        pl.when(has_bounds & (n_periods < _FEW_PERIODS)).then(
            pl.format(
                "the reference has few periods ({}), so their usual variation is poorly known",
                n_periods,
            )
        ),
        pl.when(diff.is_not_null()).then(pl.col("caveat")),
        pl.col("on_order"),
    ]
    return rows.select(
        GROUP,
        STEP,
        "period",
        "value",
        "reference_value",
        "n",
        "n_missing",
        pl.when(diff.is_not_null()).then(pl.col("lower", "upper")),
        metric=pl.lit(name),
        diff=diff,
        alert=pl.when(reason.is_null() | pl.col("together")).then(
            pl.col("alone") | pl.col("together")
        ),
        note=note({name: join_notes(warnings)}),
    )
