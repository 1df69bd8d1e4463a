"""The row of a sweep that best meets an objective, and an honest estimate of what it achieves."""

from dataclasses import dataclass, replace
from math import isfinite
from typing import Any, Unpack

import polars as pl

from polars_eval._inputs import numbers
from polars_eval._inputs.columns import IntoColumn, as_expr
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import IntoMetric, Metrics, as_metric
from polars_eval._jobs.notes import join_notes, note
from polars_eval._jobs.repeats import Repeats, mean_if_all
from polars_eval._jobs.request import ForScores, Request
from polars_eval._jobs.score_series import ScoreSeries
from polars_eval._jobs.sweeper import COUNTS, Cost, Sweeper, Thresholds
from polars_eval._metrics.mechanism.binding import reason_over_counts
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._reports.threshold_sweep import (
    DEFAULT_METRICS,
    add_metric,
    sweep_columns,
    sweep_metrics,
    sweep_values,
)
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries, per_group
from polars_eval._statistics.summary import Summary
from polars_eval._statistics.sweep import FOLD, IF_FLAGGED, IF_PASSED

_ROUNDING = 1e-12  # values this close, relatively, are equally good
_SUMMED_ROUNDING = 1e-11  # of a running sum of weights


@verb
def best_threshold(
    frame: pl.LazyFrame,
    *,
    maximize: IntoMetric | None = None,
    minimize: IntoMetric | None = None,
    where: pl.Expr | None = None,
    folds: IntoColumn | None = None,
    repeats: IntoColumn | None = None,
    thresholds: Thresholds | None = None,
    metrics: Metrics = DEFAULT_METRICS,
    cost: Cost | None = None,
    approx_bins: int | None = None,
    **shared: Unpack[ForScores],
) -> Job:
    """The best row of `threshold_sweep`, per group and model; among equals, the highest threshold.

    Parameters
    ----------
    maximize, minimize
        The objective: a decision metric or "cost". By default it maximises "f1".
    where
        A constraint on the sweep's columns or any decision metric, such as
        `pl.col("precision") >= 0.9`. If no threshold meets it, the row is null, with a `note`.
    folds
        A fold column. Adds `held_out`, the objective when each fold is scored at the threshold
        chosen on the others. The row's own values are optimistic, as they chose the threshold.
    repeats
        The column that numbers the repeats of a cross-validation. One threshold is chosen for all,
        and the counts, the cost and `held_out` are means over them.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.25, 0.5, 1.0]})
    >>> sure = pl.col("precision") >= 0.9
    >>> best = df.eval.best_threshold(truth="y", pred="p", maximize="recall", where=sure)
    >>> best.select("threshold", "precision", "recall").row(0)
    (0.75, 1.0, 0.5)
    """
    if maximize is not None and minimize is not None:
        raise InputError("Pass `maximize` or `minimize`, not both; put the other in `where`.")
    if where is not None and not isinstance(where, pl.Expr):
        raise InputError("`where` must be an expression, such as pl.col('precision') >= 0.9.")
    request = Request(frame, **shared, approx_bins=approx_bins)
    repeated = Repeats(request, repeats)
    if repeats is not None:
        request.weighted = True  # a mean of counts need not be whole
        if folds is not None:
            parts = {"folds": folds, "repeats": repeats}
            fold, repeat = (as_expr(part, name) for name, part in parts.items())
            request.column(folds, "folds")  # for its errors
            folds = pl.when(fold.is_not_null()).then(pl.struct(fold=fold, repeat=repeat))
    sweeper = Sweeper(request, thresholds=thresholds, cost=cost, folds=folds)
    shown = sweep_metrics(metrics)

    def column_of(given: IntoMetric) -> str:
        if given == "cost" and cost is None:
            raise InputError("There is no cost to go by; pass cost={'fp': …, 'fn': …}.")
        if isinstance(given, str) and given in (*shown, "cost", "threshold"):
            return given
        metric = as_metric(given)
        add_metric(shown, metric.name, metric)
        return metric.name

    objective = column_of(minimize or maximize or "f1")
    needed = {objective}
    if where is not None:
        for name in where.meta.root_names():
            column_of(name)
        _check_constraint(where, {"threshold": pl.Float64, **sweep_columns(shown, sweeper)})
        needed |= shown.keys()  # a selector may read any of them
    if objective == "threshold" and folds is not None:
        raise InputError(
            "A threshold has no held-out value; optimise a metric, or leave out `folds`."
        )
    values = sweep_values(shown, sweeper)
    goal = _Goal(objective, minimize is not None, where, {n: values[n] for n in needed & {*values}})

    def rows_of(series: ScoreSeries, entries: Entries) -> pl.DataFrame:
        counts = sweeper.counts(series, entries)
        best = per_group(goal.best(counts), entries.n_groups).with_row_index(GROUP)
        notes = [_notes(goal, shown, per_group(goal.prospects(counts), entries.n_groups))]
        if folds is not None:
            held_out = (_held_out if repeats is None else _held_out_in_repeats)(
                goal, sweeper, series, entries
            )
            best = best.with_columns(held_out["held_out"])
            notes.append(note({"held_out": pl.lit(held_out["reason"])}))
        return best.with_columns(**values, note=join_notes(notes))

    extra: dict[str, Any] = {} if folds is None else {"held_out": pl.Float64}
    job = sweeper.job({**sweep_columns(shown, sweeper), **extra, "note": pl.String}, rows_of)

    def finish(summary: Summary) -> pl.DataFrame:
        repeated.check(summary)
        rows = job.from_summary(summary if repeats is None else _mean_repeat(summary, request.keys))
        return rows.with_columns(note=join_notes([pl.col("note"), repeated.note(summary)]))

    return replace(job, from_summary=finish, finer_keys=repeated.keys)


def _mean_repeat(by_repeat: Summary, keys: list[str]) -> Summary:
    """The roll-up in which each row weighs its share of the group's repeats."""
    frame = by_repeat.frame
    n_repeats = frame.with_columns(_n=pl.len().over(keys) if keys else pl.len())["_n"]
    for table in by_repeat.plan.tables:
        entries = by_repeat.entries(table)
        share = pl.col(WEIGHT) / pl.lit(n_repeats).gather(pl.col(GROUP))
        shared = entries.weighted().with_columns(share).drop(GROUP)
        frame = frame.with_columns(Entries(shared, entries.offsets).to_lists().alias(table))
    return replace(by_repeat, frame=frame).roll_up(keys)


def _check_constraint(where: pl.Expr, columns: dict[str, Any]) -> None:
    try:
        types = pl.LazyFrame(schema=columns).select(where).collect_schema().dtypes()
    except pl.exceptions.ColumnNotFoundError as error:
        raise InputError(
            f"`where` reads a column that the sweep lacks; add it to `metrics`.\n{error}"
        ) from None
    if types != [pl.Boolean]:
        raise InputError("`where` must be one condition, such as pl.col('precision') >= 0.9.")


@dataclass(frozen=True)
class _Goal:
    objective: str
    lower_is_better: bool
    where: pl.Expr | None
    needed: dict[str, pl.Expr]  # the metrics that the objective and the constraint read

    def best(self, counts: pl.DataFrame) -> pl.DataFrame:
        """At most one row of `counts` per group."""
        gain = -pl.col(self.objective) if self.lower_is_better else pl.col(self.objective)
        rows = counts.with_columns(**self.needed)
        if self.where is not None:
            for_constraint = rows
            for limit in _numbers_in(self.where):
                # A value that only rounding keeps from a limit is at that limit.
                values = (pl.selectors.float() - pl.selectors.by_name("threshold")).as_expr()
                is_off = (values - limit).abs() > _SUMMED_ROUNDING * abs(limit)
                snapped = pl.when(is_off | values.is_null()).then(values).otherwise(limit)
                for_constraint = for_constraint.with_columns(snapped)
            rows = rows.filter(for_constraint.with_columns(_met=self.where.over(GROUP))["_met"])
        top = gain.max().over(GROUP)
        near_top = (gain == top) | (gain >= top - _ROUNDING * top.abs())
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


def _notes(goal: _Goal, shown: dict[str, Metric], prospects: pl.DataFrame) -> pl.Expr:
    defined, both_classes = (pl.lit(prospects[name]) for name in ("defined", "both_classes"))
    threshold = pl.col("threshold")
    warning = (
        pl.when(~both_classes)
        .then(pl.lit("only one class"))
        .when(threshold == float("inf"))
        .then(pl.lit("the best is to flag nothing"))
        .when(threshold == float("-inf"))
        .then(pl.lit("the best is to flag everything"))
    )
    return (
        pl.when(defined.is_null())
        .then(pl.lit("no rows"))
        .when(~defined)
        .then(pl.lit(f"{goal.objective}: undefined at every threshold"))
        .when(threshold.is_null())
        .then(pl.lit("no threshold meets the constraint"))
        .otherwise(
            join_notes([warning, note({n: reason_over_counts(m) for n, m in shown.items()})])
        )
    )


def _held_out(goal: _Goal, sweeper: Sweeper, series: ScoreSeries, entries: Entries) -> pl.DataFrame:
    """`held_out`, and the `reason` if it is null, for each group."""
    entries = entries.filter(entries.frame[FOLD].is_not_null())
    # Its first row names a fold, whatever the folds' type.
    numbered = entries.frame.with_row_index().select(pl.min("index").over(FOLD).alias(FOLD))
    entries = Entries(entries.frame.with_columns(numbered), entries.offsets)
    tested = [entries.weighted().clear().with_columns(threshold=pl.lit(None, pl.Float64))]
    for fold in entries.frame[FOLD].unique():
        inside = entries.frame[FOLD] == fold
        picked = goal.best(sweeper.counts(series, entries.filter(~inside))).select(
            GROUP, "threshold"
        )
        tested.append(entries.filter(inside).weighted().join(picked, on=GROUP, how="left"))

    cut = numbers.comparable_threshold(pl.col("threshold"), series.totals.rows.score_type)
    flagged, positive, weight = pl.col("score") > cut, pl.col("positive"), pl.col(WEIGHT)
    cells = (positive & flagged, ~positive & flagged, positive & ~flagged, ~positive & ~flagged)
    sums = {name: (weight * cell).sum() for name, cell in zip(COUNTS, cells, strict=True)}
    if IF_FLAGGED in entries.frame:
        sums["cost"] = (weight * pl.when(flagged).then(IF_FLAGGED).otherwise(IF_PASSED)).sum()
    pooled = (
        pl.concat(tested)
        .group_by(GROUP)
        .agg(
            **sums,
            n_folds=pl.col(FOLD).n_unique(),
            all_chosen=pl.col("threshold").is_not_null().all(),
        )
    )
    pooled = per_group(
        sweeper.with_fixed_costs(pooled).with_columns(**goal.needed), entries.n_groups
    )
    return pooled.select(
        held_out=pl.when("all_chosen").then(goal.objective),
        reason=pl.when(pl.col("n_folds").fill_null(0) < 2)
        .then(pl.lit("fewer than two folds"))
        .when(~pl.col("all_chosen"))
        .then(pl.lit("for some fold, the others allow no threshold"))
        .when(pl.col(goal.objective).is_null())
        .then(pl.lit("undefined")),
    )


def _held_out_in_repeats(
    goal: _Goal, sweeper: Sweeper, series: ScoreSeries, entries: Entries
) -> pl.DataFrame:
    """Each repeat apart, since the others hold the rows of the fold that is held out."""
    repeat, rows = pl.col(FOLD).struct.field("repeat"), entries.grouped().drop_nulls(FOLD)
    rows = rows.with_columns(pl.col(WEIGHT) * repeat.n_unique().over(GROUP), owner=GROUP)
    rows = rows.with_columns((pl.struct(GROUP, repeat).rank("dense") - 1).alias(GROUP)).sort(GROUP)
    owners = rows.unique(GROUP, maintain_order=True).select(pl.col("owner").alias(GROUP))
    each = _held_out(goal, sweeper, series, Entries.from_grouped(rows.drop("owner"), owners.height))
    means = (
        owners.hstack(each).group_by(GROUP).agg(mean_if_all(pl.col("held_out")), pl.max("reason"))
    )
    no_folds = pl.when(pl.col("held_out").is_null()).then(pl.lit("fewer than two folds"))
    return per_group(means, entries.n_groups).with_columns(reason=pl.coalesce("reason", no_folds))
