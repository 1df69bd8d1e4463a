"""The `monitor` verb: has a model become worse than it was in a reference period?

This module splits the data into periods, sets the level of each test, and words the result.
`alerts.py` states the test and its assumptions, and `series.py` the sampling variances.
"""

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
from polars_eval._jobs.request import Columns, ForMetrics, Request
from polars_eval._messages import Message, arg, kwarg
from polars_eval._monitoring.alerts import FEW_PERIODS, AlertRule
from polars_eval._monitoring.reference import check_periods
from polars_eval._monitoring.series import SEGMENT, STEP, Grid, MetricSeries, windows
from polars_eval._periods import in_order
from polars_eval._reports.report import row_counts
from polars_eval._statistics.entries import BUCKET, GROUP
from polars_eval._statistics.summary import GroupSummary

# These limits are choices of ours. They decide only when a row gets a note.
_FEW_ROWS, _FEW_BUCKETS = 100, 20
_MORE_MISSING = 0.1  # a period's share of missing rows, less the reference's
_UNORDERED = Message(
    "the periods are names with no known order, so each is tested only alone", "use dates"
)
_CORRELATED = Message(
    "neighbouring periods of the reference are alike, as in a trend or a season, so false alerts "
    "are more likely",
    "use longer periods",
    "set a " + arg("margin") + " that covers such swings",
)
_NUMBERS = ("value", "reference_value", "diff", "lower", "upper")
_FINDINGS = ("alone", "together", "is_small", "is_correlated")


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
    cluster: Columns | None = None,
    approx_bins: int | None = None,
    counts: None = None,
    **shared: Unpack[ForMetrics],
) -> Job:
    """Compares each period with a reference, and alerts where a metric is clearly worse.

    Each period gets two t tests against its segment's pooled reference: alone, and together with
    the three periods before it. The variance is that of sampling, plus the variance between the
    reference's periods beyond sampling. Each test is at the Bonferroni level (1 − `level`) /
    (2 × `horizon` × segments × models × metrics). The tests assume independent rows or clusters,
    and periods that vary independently, so a season that the reference lacks counts as a change.

    The columns that are read are held in memory. For long logs, `summarize` each day and call
    `Summary.monitor`.

    Parameters
    ----------
    period
        The column that identifies and orders periods, such as `pl.col("day").dt.truncate("1w")`.
    reference_rows
        A condition that picks whole periods, in which the model was as it should be. The periods
        after the last of them are tested.
    counts
        Not supported, since a row that stands for many cannot be split among jackknife buckets.
    margin
        How much worse a metric may become, in its own units; or {metric: number}.
    horizon, level
        A stable model should raise no alert at all in `horizon` periods with probability `level`.

    Returns
    -------
    The keys, `period`, `metric`, `value`, `reference_value`, their `diff` with its `lower` and
    `upper` bound, `alert`, `n`, `n_missing` and `note`. `alert` is true if the period, or it and
    the three before it together, is worse by more than `margin`. For `flag_rate`, a change either
    way counts as worse.

    Notes
    -----
    A segment is taken to vary between periods at least as much as the median segment does. A few
    periods show that variation only roughly. So with 6 or more in the reference, a cautious test,
    which allows for this as Student's t does, must also find the period worse, whatever the margin.
    A shorter reference gets a note instead. `lower` and `upper` are that test's bounds on the
    period's own `diff`, at the adjusted level, drawn in by the margin as far as those of the first
    test, so that they agree with `alert`.

    Proportions and scores such as AUC are tested as arcsin √p, with exact binomial bounds under 25
    hits or misses. Losses are tested on the log scale, or the logit scale if they have an upper end
    too. A metric that is best at 0 or 1 is tested on both sides.

    Dates are the safest periods. Week numbers start again each year, so a note names the numbered
    periods that were left out. Text is ordered if it is a date, or by its number, as in `W9`.
    Periods with other names are all tested, each alone.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> payments = pe.datasets.payments()  # synthetic
    >>> watch = {"period": "week", "reference_rows": pl.col("week") < pl.date(2024, 3, 4)}
    >>> found = payments.eval.monitor(truth="fraud", pred="old", metrics="roc_auc", **watch)
    >>> found["alert"].to_list()
    [False, False, False, True, True, True, True]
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
    clusters = request.cluster(cluster)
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
    alpha = level_of_one_test(level, horizon)

    def finish(summary: GroupSummary) -> pl.DataFrame:
        grids = _PeriodGrids(summary, request, periods, reference, one_pass)
        n_series = grids.n_known_segments * len(cards) * len(allowed)
        parts = []
        for model, card in cards.items():
            for name, outcome in card.outcomes(summary).items():
                rows = grids.values(outcome, sizes[model])
                estimand = estimands.get((model, name))
                if estimand and estimand.metrics[0].view.asker not in (summary.unfit or {}):
                    declared = estimand.metrics[0].declared
                    rule = AlertRule.of(declared, allowed[name], alpha / n_series)
                    rows = grids.tested(rows, estimand, rule)
                parts.append((model, _result_rows(rows, name)))
        rows = request.assemble(grids.segments, parts)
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


def level_of_one_test(level: float, horizon: int) -> float:
    """Applies Bonferroni's correction for two tests a period. Divide by the number of series."""
    chance: float = 1 - checked("level", level, Fraction)
    return chance / (2 * int(checked("horizon", horizon, Count)))


class _PeriodGrids:
    """A summary arranged by segment and period in the four ways that the tests need.

    Those are the pooled reference, each reference period, each tested period, and each window of
    tested periods. Only the `n_known_segments` segments that occur in the reference count in the
    correction for multiple tests, so a new segment does not change earlier results.
    """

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
        frame, self._has_order, self._order_note = _with_steps(summary.frame, period, reference)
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
        """Returns the values and counts of each segment and later period, and of its reference.

        Only periods with data get a row. The columns of the tests are null until `tested` fills
        them.
        """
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
            **dict.fromkeys(_FINDINGS, pl.lit(None, pl.Boolean)),
            n_periods=pl.lit(None, pl.Int64),
            order_note=pl.lit(self._order_note, pl.String),
        )

    def tested(self, rows: pl.DataFrame, estimand: Estimand, rule: AlertRule) -> pl.DataFrame:
        """Runs the tests, and fills their bounds and alerts into the rows from `values`."""
        metric = estimand.metrics[0]
        with np.errstate(all="ignore"):
            grids = (self._reference, self._before, self._after)
            reference, before, periods = (grid.estimate(estimand) for grid in grids)
            series = MetricSeries(reference, before, periods, self._windows.of(metric.value))
            tests = series.test(rule, self._models, metric.declared.n_bins)
        is_small = np.zeros_like(tests.alone)
        if periods.n_buckets is not None:
            is_small = (periods.size < _FEW_ROWS) | (periods.n_buckets < _FEW_BUCKETS)
        found = {
            **vars(tests),
            "is_small": is_small,
            "together": tests.together & self._has_order,
            "is_correlated": tests.is_correlated & self._has_order,
        }
        at = rows[SEGMENT].to_numpy(), rows[STEP].to_numpy()
        rows = rows.with_columns(pl.Series(n, v[at], nan_to_null=True) for n, v in found.items())
        low, high = metric.declared.value_range
        return rows.with_columns(pl.col("lower", "upper").clip(low - high, high - low))


def _with_steps(
    frame: pl.DataFrame, period: Column, reference: Column
) -> tuple[pl.DataFrame, bool, str | None]:
    """Numbers the periods in the column STEP, from 0 within the reference and from 0 outside it.

    If the periods have an order, those outside the reference that precede its end are dropped.
    Returns the frame, whether the periods have an order, and a note about that order if one is due.
    """
    order = in_order(frame[period.key])
    place = (frame[period.key].cast(pl.String) if order is None else order).rank("dense")
    frame, remark = frame.with_columns(place.alias(STEP)), None
    step, is_reference = pl.col(STEP), reference.values
    if order is None:
        remark = str(_UNORDERED) if frame.filter(~is_reference)[STEP].n_unique() > 1 else None
    else:
        is_earlier = ~is_reference & (step < step.filter(is_reference).max())
        earlier, frame = frame.filter(is_earlier), frame.filter(~is_earlier)
        if earlier.height and not period.dtype.is_temporal():  # week numbers restart each year
            names = listing(earlier.unique(STEP).sort(STEP)[period.key], 3)
            remark = f"the periods {names} sort before the end of the reference, and are left out"
        if remark and frame[reference.key].all():
            raise period.error(f"has no period after the reference: {remark}", "use dates")
    steps = (step.rank("dense").over(is_reference) - 1).cast(pl.Int64)
    return frame.with_columns(steps), order is not None, remark


def _result_rows(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Gives the rows of the metric `name` their final columns, with `diff`, `alert` and `note`.

    `alert` is null where the period cannot be tested, unless its window alerts.
    """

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
        pl.when(has_bounds & (n_periods < FEW_PERIODS)).then(
            pl.format(
                "the reference has few periods ({}), so their usual variation is poorly known",
                n_periods,
            )
        ),
        pl.when(has_bounds & pl.col("is_correlated")).then(pl.lit(str(_CORRELATED))),
        pl.when(diff.is_not_null()).then(pl.col("caveat")),
        pl.col("order_note"),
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
