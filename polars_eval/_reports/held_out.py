"""Cross-validates the choice of a threshold, to estimate its objective without selection bias.

Each fold is classified at the threshold that is best on the other folds. The counts of all folds
are then pooled, and the objective is computed once from them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._inputs import numbers
from polars_eval._inputs.columns import is_row_by_row
from polars_eval._jobs.repeats import mean_if_all
from polars_eval._jobs.score_series import ScoreSeries
from polars_eval._jobs.sweeper import COUNTS, SQUARES, Sweeper
from polars_eval._reports.goal import Goal
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries, per_group
from polars_eval._statistics.sweep import FOLD, IF_FLAGGED, IF_PASSED, between


def held_out(goal: Goal, sweeper: Sweeper, series: ScoreSeries, entries: Entries) -> pl.DataFrame:
    """Returns each group's cross-validated objective, `held_out`, and the `reason` for a null."""
    entries = entries.filter(entries.frame[FOLD].is_not_null())
    # Number each fold by its first row, so that the type of the folds does not matter.
    numbered = entries.frame.with_row_index().select(pl.min("index").over(FOLD).alias(FOLD))
    entries = Entries(entries.frame.with_columns(numbered), entries.offsets)
    choose = _leave_one_out if _is_leave_one_out(goal, entries) else _fold_by_fold
    no_rows = entries.weighted().clear().with_columns(threshold=pl.lit(None, pl.Float64))
    tested = [no_rows, *choose(goal, sweeper, series, entries)]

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


def _fold_by_fold(
    goal: Goal, sweeper: Sweeper, series: ScoreSeries, entries: Entries
) -> Iterator[pl.DataFrame]:
    """Yields each fold's entries, with the `threshold` that is best on the other folds."""
    for fold in entries.frame[FOLD].unique():
        inside = entries.frame[FOLD] == fold
        picked = goal.best(sweeper.counts(series, entries.filter(~inside))).select(
            GROUP, "threshold"
        )
        yield entries.filter(inside).weighted().join(picked, on=GROUP, how="left")


def _is_leave_one_out(goal: Goal, entries: Entries) -> bool:
    """Whether the shortcut `_leave_one_out` is valid here, and needs fewer sweeps.

    It is valid if every entry is its own fold, no cost varies by row, and any constraint reads only
    the counts, cost and metrics of one threshold at a time.
    """
    rows, where = entries.weighted(), goal.where
    if IF_FLAGGED in rows or rows[FOLD].n_unique() < rows.height:
        return False
    columns = dict.fromkeys([*COUNTS, "cost", *goal.needed], pl.Float64())
    reads_only_values = where is None or (
        where.meta.root_names()
        and set(where.meta.root_names()) <= set(columns)
        and is_row_by_row(where, columns)
    )
    return bool(reads_only_values) and 4 * rows.n_unique([GROUP, "positive", WEIGHT]) < rows.height


def _leave_one_out(
    goal: Goal, sweeper: Sweeper, series: ScoreSeries, entries: Entries
) -> Iterator[pl.DataFrame]:
    """Does the work of `_fold_by_fold` where each entry is a fold, without a sweep per entry.

    Removing an entry takes its weight from one count: a count of passed rows at the thresholds
    above its score, and of flagged rows at those below. So two sweeps serve all entries of one
    class and weight.

    The `threshold` that it yields classifies the entry as the best one would, but may differ from
    that one: it is often just +inf or -inf.
    """
    score_type, rows = series.totals.rows.score_type, entries.weighted()
    sweeps = sweeper.counts(series, entries).partition_by(GROUP, as_dict=True)
    for (group,), own in rows.partition_by(GROUP, as_dict=True).items():
        sweep = sweeps[group,]
        cuts = (
            sweep.select(numbers.comparable_threshold(pl.col("threshold"), score_type))
            .to_series()
            .to_numpy()
        )
        scores, ties = np.unique(own["score"].to_numpy(), return_counts=True)
        for (positive, weight), alike in own.partition_by("positive", WEIGHT, as_dict=True).items():

            def gains(cell: str, sweep: pl.DataFrame = sweep, weight: Any = weight) -> Floats:
                """Returns the gain at each threshold, once this weight has left the cell."""
                taken = {cell: weight, SQUARES[cell]: weight**2}
                left = {name: pl.col(name) - own for name, own in taken.items() if name in sweep}
                counts = sweep.with_columns(
                    pl.when(rest > 1e-9 * pl.col(name)).then(rest).otherwise(0.0).alias(name)
                    for name, rest in left.items()
                )
                return (
                    goal.gains(sweeper.with_fixed_costs(counts))
                    .cast(pl.Float64)
                    .fill_null(-np.inf)
                    .to_numpy()
                )

            passed, flagged = map(gains, ("fn", "tp") if positive else ("tn", "fp"))
            if_passed = np.append(-np.inf, np.maximum.accumulate(passed))
            if_flagged = np.append(np.maximum.accumulate(flagged[::-1])[::-1], -np.inf)
            score = alike["score"].to_numpy()
            at = np.searchsorted(-cuts, -score, side="right")  # the first row that flags it
            top = np.maximum(if_passed[at], if_flagged[at])
            enough = top - ROUNDING * abs(top)
            threshold = np.where(if_passed[at] >= enough, np.inf, -np.inf)
            if sweeper.is_exact:
                # Removing an untied entry merges the two thresholds beside its score into one.
                place = np.searchsorted(scores, score)
                is_between = (ties[place] == 1) & (threshold > 0) & (if_passed[at - 1] < enough)
                around = np.r_[-np.inf, scores, np.inf]
                middle = between(around[place + 2], around[place], score_type)
                threshold = np.where(is_between, middle, threshold)
            is_chosen = np.isfinite(top) & (own.height > 1)
            yield alike.with_columns(
                threshold=pl.Series(np.where(is_chosen, threshold, np.nan), nan_to_null=True)
            )


def held_out_in_repeats(
    goal: Goal, sweeper: Sweeper, series: ScoreSeries, entries: Entries
) -> pl.DataFrame:
    """Computes `held_out` within each repeat of a cross-validation, and averages the results.

    Repeats must be kept apart, because the other repeats contain the rows of the held-out fold.
    """
    repeat, rows = pl.col(FOLD).struct.field("repeat"), entries.grouped().drop_nulls(FOLD)
    rows = rows.with_columns(pl.col(WEIGHT) * repeat.n_unique().over(GROUP), owner=GROUP)
    rows = rows.with_columns((pl.struct(GROUP, repeat).rank("dense") - 1).alias(GROUP)).sort(GROUP)
    owners = rows.unique(GROUP, maintain_order=True).select(pl.col("owner").alias(GROUP))
    each = held_out(goal, sweeper, series, Entries.from_grouped(rows.drop("owner"), owners.height))
    means = (
        owners.hstack(each).group_by(GROUP).agg(mean_if_all(pl.col("held_out")), pl.max("reason"))
    )
    no_folds = pl.when(pl.col("held_out").is_null()).then(pl.lit("fewer than two folds"))
    return per_group(means, entries.n_groups).with_columns(reason=pl.coalesce("reason", no_folds))
