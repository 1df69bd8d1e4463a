"""Where does the model fail?"""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Literal, Unpack

import numpy as np
import polars as pl

from polars_eval._inference.design import Design
from polars_eval._inference.methods.choice import no_influence
from polars_eval._inference.sample import COUNTED
from polars_eval._inference.segments.levels import ColumnLevels, check_has_levels
from polars_eval._inference.segments.search import COLUMNS, Search
from polars_eval._inference.segments.segmentation import Segmentation
from polars_eval._inference.undeclared import first_dependence, plausible
from polars_eval._inputs.arguments import Count, Seed, checked
from polars_eval._inputs.columns import Column, IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.counts import expect_counts, hint_at_counts
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import IntoMetric
from polars_eval._jobs.notes import NO_NOTE, as_note, join_notes
from polars_eval._jobs.request import Columns, ForMetrics, Request
from polars_eval._messages import (
    arg,
    kwarg,
)
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._progress import Progress, progress_bar
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.units import copies_of


@verb
def weak_segments(
    frame: pl.LazyFrame,
    *,
    metric: IntoMetric,
    over: Columns,
    depth: Literal[1, 2] = 1,
    min_rows: int = 30,
    seed: int = 0,
    counts: IntoColumn | None = None,
    cluster: Columns | None = None,
    method: Literal["auto", "bootstrap"] = "auto",
    **shared: Unpack[ForMetrics],
) -> Job:
    """Each segment of the rows against the rest, worst first.

    Keep those with `p_adjusted` below 0.05, which come first: among many segments, some look bad
    by chance.

    Parameters
    ----------
    metric
        One metric that does not grow with the number of rows.
    over
        Columns whose levels are the segments. Numbers are cut at quintiles and dates into
        periods; null is a level.
    depth
        2 adds the segments of each pair of columns.
    min_rows
        Smaller segments are left out. A segment is tested only if it and the rest have this many
        of what the metric needs: positives for recall, and of each class for roc_auc. Uneven
        weights count for fewer rows.
    seed
        For the metrics that are neither a proportion nor a mean, which are resampled.
    counts
        In place of `weight`: each row stands for that many independent rows.
    cluster
        What rows that depend on each other share, such as a patient. They then count as fewer.
    method
        Where a segment's variance comes from, for a metric that is resampled. "auto" takes it from
        the rows' influences in a group of 20,000 rows or more, and "bootstrap" never does.

    Returns
    -------
    The keys, `segment`, `metric`, `value`, `rest_value`, their `diff` with its 95% `lower` and
    `upper` bound, `p_adjusted` (one-sided; Benjamini and Hochberg's, per group and model), `n`
    and `note`.

    Notes
    -----
    Each value is a level in a column of text or Booleans, or of at most 10 numbers. Other numbers
    and durations are cut at their quintiles, and times of day into hours. Dates take the shortest
    of hour, day, week, month, quarter and year that gives at most 24 periods, with most rows in
    periods of `min_rows` or more. Null and NaN are a level each. Untested segments come last.

    The test depends on the metric:

    - A proportion gets Fisher's exact test, with weights on the effective counts.
    - A mean of row losses takes the variance of all rows, with a lognormal tail for their skew.
    - Any other gets a t test, with the larger of the segment's own variance and that of random
      segments of its size, less the difference that size alone causes.

    With `cluster`, each variance is multiplied by its design effect, which needs a metric with
    influence values. The bounds are not adjusted for having picked the worst, and except for
    proportions they err on the wide side.

    Values over different classes are not comparable. So a segment whose truth lacks a class of the
    rest is not tested for a macro average or balanced_accuracy. For a weighted average, mcc and
    cohen_kappa, that holds when the classes that it lacks make up over 10% of the rest. Merge rare
    classes, or use accuracy.

    Metrics that depend on the number of rows are refused: counts, sums, max_error, ndcg, a `k` that
    counts rows, and a formula of your own that changes when all four counts double.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> payments = pe.datasets.payments()  # synthetic
    >>> over = ["country", "device"]
    >>> found = payments.eval.weak_segments(truth="fraud", pred="new", metric="recall", over=over)
    >>> found.filter(pl.col("p_adjusted") < 0.05)["segment"].to_list()
    ['country = BR']
    """
    design = Design(
        frame, {**shared, "counts": counts, "cluster": cluster}, metric, takes_repeats=False
    )
    request, evaluation = design.request, design.evaluation
    method = checked("method", method, Literal["auto", "bootstrap"])
    columns = _segment_columns(request, over)
    depth, min_rows = checked("depth", depth, Literal[1, 2]), checked("min_rows", min_rows, Count)
    if depth > len(columns):
        request.ignore("depth", arg("over") + " names one column, and so no pair")
    name, seed = evaluation.only_metric(), checked("seed", seed, Seed)
    design.look_for_dependence(takes_time=False)
    retained, cards = design.retained_rows(), evaluation.scorecards()
    searches = {
        model: Search(name, _comparable(card.bound[name], name, design), min_rows, seed, method)
        for model, card in cards.items()
    }
    hints = {}
    for model, card in cards.items():
        if counts is None:
            hint = hint_at_counts(card.view, card.positives)
        else:
            expect_counts(card.view)
            hint = NO_NOTE
        hints[model] = join_notes([*card.bound[name].view.caveats, hint])

    def cut(used: pl.DataFrame, progress: Progress) -> Iterator[Segmentation]:
        """Yields the segments of each column in `over`, and then of each pair of them."""
        counted, copies = used[COUNTED].to_numpy(), copies_of(used)
        levels = [
            ColumnLevels.of(at, used.select(c.values).to_series(), copies * counted, min_rows)
            for at, c in columns.items()
        ]
        crossings = [some for size in range(depth) for some in combinations(levels, size + 1)]
        for some in progress.over(crossings):
            yield Segmentation.of(some, counted, copies, min_rows)

    def of_model(
        search: Search, rows: pl.DataFrame, hint: pl.Series, progress: Progress
    ) -> pl.DataFrame:
        """Tests one model's segments in every group. `hint` holds each group's extra note."""
        sample = retained.sample(rows, len(hint), search.metric)
        used = retained.used(rows, search.metric).partition_by(GROUP, as_dict=True)
        suspects = plausible(design.suspects, rows) if sample.has_influence else {}
        # A weak segment makes the errors of its users alike, which is no reason for a note.
        residuals = sample.contrast.copy() if suspects else np.empty(0)

        def segmentations(group: int) -> Iterator[Segmentation]:
            own = residuals[sample.offsets[group] : sample.offsets[group + 1]]
            for each in cut(used[group,], progress):
                if suspects:
                    own -= each.means_by_row(own)
                yield each

        found = [
            search(counted, segmentations(group), hint[group]).with_columns(
                pl.lit(group).alias(GROUP)
            )
            for group, counted in progress.over(list(enumerate(sample.groups())))
            if counted.height
        ]
        suspect = first_dependence(suspects, lambda _: sample, len(cards), lambda _: residuals)
        undeclared = as_note(suspect.note()) if suspect else NO_NOTE
        segments = pl.concat([pl.DataFrame([], {**COLUMNS, GROUP: pl.Int32}), *found])
        return segments.with_columns(note=join_notes([pl.col("note"), undeclared]))

    def finish(summary: GroupSummary) -> pl.DataFrame:
        rows = retained.of(summary)
        said = {model: summary.values.with_columns(hint=h)["hint"] for model, h in hints.items()}
        with progress_bar("weak_segments") as progress:
            parts = [
                (model, of_model(search, rows, said[model], progress))
                for model, search in progress.over(list(searches.items()))
            ]
        return request.assemble(summary.frame, parts)

    return Job(request, COLUMNS, finish)


def _segment_columns(request: Request, over: Columns) -> Mapping[str, Column]:
    columns = request.columns(over, "over")
    if not columns:
        raise InputError(
            arg("over") + " selects no column", "name those whose levels are the segments"
        )
    for column in columns.values():
        check_has_levels(column)
    return columns


def _comparable(metric: BoundMetric, name: str, design: Design) -> BoundMetric:
    """Refuses a metric whose value in a small segment cannot be compared with a large rest."""
    if metric.declared.depends_on_size:
        raise InputError(
            arg("metric")
            + f" {name!r} depends on the number of rows, so a segment cannot be compared with "
            "the rest",
            "use a rate or a mean",
            "give " + kwarg("k") + " as a share",
        )
    if design.cluster and not metric.has_influence:
        raise no_influence(name, arg("cluster"), "use a rate, a mean, roc_auc or average_precision")
    return metric
