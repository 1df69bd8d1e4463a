"""The `best_threshold` verb, which picks the row of a sweep that best meets an objective."""

from dataclasses import replace
from typing import Any, Unpack

import polars as pl

from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._inputs.arguments import Fraction, checked
from polars_eval._inputs.columns import IntoColumn, as_expr
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import IntoMetric, Metrics, as_metric
from polars_eval._jobs.notes import as_note, join_notes, note
from polars_eval._jobs.repeats import Repeats
from polars_eval._jobs.request import ForScores, Request
from polars_eval._jobs.score_series import ScoreSeries
from polars_eval._jobs.sweeper import Cost, Sweeper, Thresholds
from polars_eval._messages import Message, arg, kwarg, python
from polars_eval._metrics.mechanism.binding import reason_over_counts
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._reports.goal import Goal
from polars_eval._reports.held_out import held_out, held_out_in_repeats
from polars_eval._reports.limits import Constraint, unmet
from polars_eval._reports.threshold_sweep import (
    DEFAULT_METRICS,
    add_metric,
    sweep_columns,
    sweep_metrics,
    sweep_values,
)
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries, per_group
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.sweep import OWN_WEIGHT


@verb
def best_threshold(
    frame: pl.LazyFrame,
    *,
    maximize: IntoMetric | None = None,
    minimize: IntoMetric | None = None,
    where: pl.Expr | None = None,
    level: float | None = None,
    folds: IntoColumn | None = None,
    repeats: IntoColumn | None = None,
    thresholds: Thresholds | None = None,
    metrics: Metrics = DEFAULT_METRICS,
    cost: Cost | None = None,
    approx_bins: int | None = None,
    **shared: Unpack[ForScores],
) -> Job:
    """The best row of `threshold_sweep`, per group and model. Ties go to the highest threshold.

    Parameters
    ----------
    maximize, minimize
        The objective: a decision metric or "cost". By default it maximises "f1", also if there is
        a `cost`; a note then names any threshold that is cheaper.
    where
        A constraint on the sweep's columns or any decision metric, such as
        `pl.col("precision") >= 0.9`. If no threshold meets it, the row is null, with a `note`.
        A note also says when it is met so narrowly that it may fail on new data.
    level
        How surely `where` must hold on new data, such as 0.95. `where` may then only compare
        proportions (such as recall, but not f1) or the threshold with numbers, joined by &. Each
        proportion is taken at its one-sided bound, which assumes independent rows.
    folds
        A fold column. Adds `held_out`, the objective when each fold is scored at the threshold
        chosen on the others. The row's other values are optimistic, since the threshold was chosen
        on the same rows.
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
        raise InputError(
            "Pass " + arg("maximize") + " or " + arg("minimize") + ", not both",
            "put the other in " + arg("where"),
        )
    if where is not None and not isinstance(where, pl.Expr):
        raise InputError(
            arg("where") + " must be an expression, such as pl.col('precision') >= 0.9."
        )
    request = Request(frame, **shared, approx_bins=approx_bins)
    repeated = Repeats(request, repeats)
    if repeats is not None:
        request.weighted = True  # a mean of counts need not be whole
        if folds is not None:
            parts = {"folds": folds, "repeats": repeats}
            fold, repeat = (
                as_expr(part, name, request.source_schema) for name, part in parts.items()
            )
            request.column(folds, "folds")  # raises if it is not one valid column
            folds = pl.when(fold.is_not_null()).then(pl.struct(fold=fold, repeat=repeat))

    def own_weight(series: ScoreSeries) -> dict[str, pl.Expr]:
        """The field from which bounds on the constraint get their squared weights."""
        weight = series.totals.rows.weight
        return {} if where is None or weight is None else {OWN_WEIGHT: weight}

    sweeper = Sweeper(
        request, thresholds=thresholds, cost=cost, folds=folds, extra_fields=own_weight
    )
    shown = sweep_metrics(metrics, request)

    def column_of(given: IntoMetric) -> str:
        """Returns the name of a metric's column, and adds that to the sweep if it is absent."""
        if given == "cost" and cost is None:
            raise InputError("There is no cost to go by", python("pass cost={'fp': …, 'fn': …}"))
        if isinstance(given, str) and given in (*shown, "cost", "threshold"):
            return given
        metric = as_metric(given)
        add_metric(shown, metric.name, metric, request)
        return metric.name

    objective = column_of(minimize or maximize or "f1")
    needed = {objective}
    if where is not None:
        for name in where.meta.root_names():
            column_of(name)
        _check_constraint(where, {"threshold": pl.Float64, **sweep_columns(shown, sweeper)})
        needed |= shown.keys()  # a selector may read any of them
    constraint, level = Constraint(where, shown), checked("level", level, Fraction | None)
    if level:
        constraint.check_can_hold()
        if not constraint.limits:
            request.ignore("level", arg("where") + " sets no limit on a proportion")
    if objective == "threshold" and folds is not None:
        raise InputError(
            "A threshold has no held-out value", "optimise a metric", "leave out " + arg("folds")
        )
    values = sweep_values(shown, sweeper)
    goal = Goal(objective, minimize is not None, where, {n: values[n] for n in needed & {*values}})
    goal = replace(goal, limits=constraint.limits, level=level) if level else goal
    is_cost_ignored = cost is not None and maximize is minimize is None

    def rows_of(series: ScoreSeries, entries: Entries) -> pl.DataFrame:
        counts = sweeper.counts(series, entries)
        best = per_group(goal.best(counts), entries.n_groups).with_row_index(GROUP)
        diagnosis = per_group(goal.diagnose(counts), entries.n_groups)
        notes = [_notes(goal, shown, diagnosis, unmet(best, level))]
        if level:
            notes += constraint.notes_if_by_chance(counts, best, level)
        else:
            notes += constraint.notes_if_narrow(best)
        if is_cost_ignored:
            cheapest = replace(goal, objective="cost", lower_is_better=True).best(counts)
            notes.append(_note_if_cheaper(best, per_group(cheapest, entries.n_groups)))
        if folds is not None:
            estimate = held_out if repeats is None else held_out_in_repeats
            unseen = estimate(goal, sweeper, series, entries)
            best = best.with_columns(unseen["held_out"])
            notes.append(note({"held_out": pl.lit(unseen["reason"])}))
        return best.with_columns(**values, note=join_notes(notes))

    extra: dict[str, Any] = {} if folds is None else {"held_out": pl.Float64}
    job = sweeper.job({**sweep_columns(shown, sweeper), **extra, "note": pl.String}, rows_of)

    def finish(summary: GroupSummary) -> pl.DataFrame:
        repeated.check(summary)
        rows = job.from_summary(
            summary if repeats is None else _mean_of_repeats(summary, request.keys)
        )
        return rows.with_columns(note=join_notes([pl.col("note"), repeated.note(summary)]))

    return replace(job, from_summary=finish, finer_keys=repeated.keys)


def _note_if_cheaper(chosen: pl.DataFrame, cheapest: pl.DataFrame) -> pl.Expr:
    """Words a note for each group in which the default objective passed over a lower cost."""
    notes = [
        str(
            Message(
                f"this threshold has the best f1, but the cheapest is {threshold:.6g}, which "
                f"costs {least:,.10g} instead of {cost:,.10g}",
                "to choose it, pass " + kwarg("minimize", "cost"),
            )
        )
        if cost is not None and least < cost - ROUNDING * abs(cost)
        else None
        for cost, least, threshold in zip(
            chosen["cost"], cheapest["cost"], cheapest["threshold"], strict=True
        )
    ]
    return pl.lit(pl.Series(notes, dtype=pl.String))


def _mean_of_repeats(by_repeat: GroupSummary, keys: list[str]) -> GroupSummary:
    """Merges each group's repeats so that its counts are means over them.

    Each row's weight is divided by the number of the group's repeats that have rows.
    """
    frame = by_repeat.frame
    for table in by_repeat.plan.tables:
        entries = by_repeat.entries(table)
        has_rows = pl.lit(pl.Series(entries.offsets).diff(null_behavior="drop") > 0)
        counted = frame.with_columns(_n=has_rows)
        n_repeats = counted.with_columns(pl.sum("_n").over(keys) if keys else pl.sum("_n"))["_n"]
        share = pl.col(WEIGHT) / pl.lit(n_repeats).gather(pl.col(GROUP))
        shared = entries.weighted().with_columns(share).drop(GROUP)
        frame = frame.with_columns(Entries(shared, entries.offsets).to_lists().alias(table))
    return replace(by_repeat, frame=frame).roll_up(keys)


def _check_constraint(where: pl.Expr, columns: dict[str, Any]) -> None:
    """Raises unless `where` is a single condition on the sweep's columns."""
    try:
        types = pl.LazyFrame(schema=columns).select(where).collect_schema().dtypes()
    except pl.exceptions.ColumnNotFoundError as error:
        raise InputError(
            arg("where") + " reads a column that the sweep lacks",
            "add it to " + arg("metrics"),
            hints=[f"\n{error}"],
        ) from None
    if types != [pl.Boolean]:
        raise InputError(
            arg("where") + " must be one condition, such as pl.col('precision') >= 0.9."
        )


def _notes(
    goal: Goal, shown: dict[str, Metric], diagnosis: pl.DataFrame, if_unmet: Message
) -> pl.Expr:
    """Words each group's note: why no threshold was chosen, or what is odd about the chosen one."""
    defined, both_classes = (pl.lit(diagnosis[name]) for name in ("defined", "both_classes"))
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
        .then(as_note(if_unmet))
        .otherwise(
            join_notes([warning, note({n: reason_over_counts(m) for n, m in shown.items()})])
        )
    )
