"""Where does the model fail?"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Literal

import polars as pl

from polars_eval._inference.measure import Measure
from polars_eval._inference.methods import Seed
from polars_eval._inference.progress import Progress, progress_bar
from polars_eval._inference.sample import COUNTED, Keeper
from polars_eval._inference.segments.levels import Levels, check_has_levels
from polars_eval._inference.segments.partition import Partition
from polars_eval._inference.segments.search import COLUMNS, Search
from polars_eval._inputs.columns import Column, IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.labels import Label
from polars_eval._metrics.families import GRADED_RANKING
from polars_eval._metrics.options import Count, checked
from polars_eval._reports.chosen import IntoMetric, Scorecard, choose
from polars_eval._reports.job import Job, verb
from polars_eval._reports.request import Columns, Request, Threshold
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.plan import Plan


@verb
def weak_segments(
    frame: pl.LazyFrame,
    *,
    truth: IntoColumn | None = None,
    pred: Columns,
    metric: IntoMetric,
    over: Columns,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    positive: Label | None = None,
    threshold: Threshold | None = None,
    classes: Sequence[Label] | None = None,
    depth: Literal[1, 2] = 1,
    min_rows: int = 30,
    seed: int = 0,
) -> Job:
    """Each segment of the rows against the rest, worst first.

    Keep those with `p_adjusted` below 0.05, which come first: among many segments, some look bad
    by chance. Arguments that are not listed here are those of `report`.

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

    Returns
    -------
    The keys, `segment`, `metric`, `value`, `rest_value`, their `diff` with its 95% `lower` and
    `upper` bound, `p_adjusted` (one-sided; Benjamini and Hochberg's, per group and model), `n`
    and `note`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"os": ["ios", "web"] * 40, "y": 1, "p": [1, 1, 0, 1] * 20})
    >>> found = df.eval.weak_segments(truth="y", pred="p", metric="accuracy", over="os")
    >>> found.filter(pl.col("p_adjusted") < 0.05).select("segment", "value", "rest_value").rows()
    [('os = ios', 0.5, 1.0)]
    """
    request = Request(
        frame,
        truth=truth,
        pred=pred,
        by=by,
        weight=weight,
        positive=positive,
        threshold=threshold,
        classes=classes,
    )
    columns = _segment_columns(request, over)
    depth, min_rows = checked("depth", depth, Literal[1, 2]), checked("min_rows", min_rows, Count)
    plan, chosen = Plan(), choose(metric)
    if len(chosen) != 1:
        raise InputError(f"`metric` names {len(chosen)} metrics; name one, such as 'accuracy'.")
    [name], keeper = chosen, Keeper(request, plan)
    cards = {
        model: Scorecard(chosen, inputs, request, plan) for model, inputs in request.models.items()
    }
    searches = {
        model: Search(name, _comparable(card, name, plan), min_rows, checked("seed", seed, Seed))
        for model, card in cards.items()
    }

    def cut(used: pl.DataFrame, progress: Progress) -> Iterator[Partition]:
        counted = used[COUNTED]
        levels = [
            Levels.of(at, used.select(c.values).to_series(), counted, min_rows)
            for at, c in columns.items()
        ]
        crossings = [some for size in range(depth) for some in combinations(levels, size + 1)]
        for some in progress.over(crossings):
            yield Partition.of(some, counted.to_numpy(), min_rows)

    def of_model(
        search: Search, rows: pl.DataFrame, n_groups: int, progress: Progress
    ) -> pl.DataFrame:
        sample = keeper.sample(rows, n_groups, search.measure)
        used = keeper.used(rows, search.measure).partition_by(GROUP, as_dict=True)
        found = [
            search(counted, cut(used[group,], progress)).with_columns(pl.lit(group).alias(GROUP))
            for group, counted in progress.over(list(enumerate(sample.groups())))
            if counted.height
        ]
        return pl.concat([pl.DataFrame([], {**COLUMNS, GROUP: pl.Int32}), *found])

    def finish(summary: pl.DataFrame) -> pl.DataFrame:
        extremes, rows = plan.extremes(summary), keeper.rows(summary)
        for card in cards.values():
            card.outcomes(extremes)
        with progress_bar("weak_segments") as progress:
            parts = [
                (model, of_model(search, rows, summary.height, progress))
                for model, search in progress.over(list(searches.items()))
            ]
        return request.assemble(summary, parts)

    return Job(request, plan, COLUMNS, finish)


def _segment_columns(request: Request, over: Columns) -> Mapping[str, Column]:
    columns = request.columns(over, "over")
    if not columns:
        raise InputError("`over` selects no column; name those whose levels are the segments.")
    for column in columns.values():
        check_has_levels(column)
    return columns


def _comparable(card: Scorecard, name: str, plan: Plan) -> Measure:
    measure = Measure(card.bound[name], plan)
    is_total = measure.declared.form in ("count", "sum") or measure.scales_with_counts
    is_one_query = measure.declared.family is GRADED_RANKING
    if is_total or is_one_query or measure.top_rows or measure.is_extreme:
        raise InputError(
            f"`metric` {name!r} depends on the number of rows, so a segment cannot be compared "
            "with the rest; use a rate or a mean, or give k= as a share."
        )
    return measure
