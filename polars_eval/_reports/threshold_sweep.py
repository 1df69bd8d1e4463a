"""Counts, metrics and cost at each threshold."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.labels import Label
from polars_eval._metrics.binding import over_counts, result_type
from polars_eval._metrics.declaration import Metric
from polars_eval._reports.chosen import Metrics, choose
from polars_eval._reports.job import Job, verb
from polars_eval._reports.request import Columns, Request
from polars_eval._reports.sweeper import COUNTS, Cost, Sweeper, Thresholds

DEFAULT_METRICS = ("accuracy", "precision", "recall", "specificity", "f1")


@verb
def threshold_sweep(
    frame: pl.LazyFrame,
    *,
    truth: IntoColumn,
    pred: Columns,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    positive: Label | None = None,
    classes: Sequence[Label] | None = None,
    thresholds: Thresholds | None = None,
    metrics: Metrics = DEFAULT_METRICS,
    cost: Cost | None = None,
    approx_bins: int | None = None,
) -> Job:
    """A row per threshold, from high to low, that equals the metrics at that threshold.

    Parameters
    ----------
    thresholds
        None for every distinct one, a list, or a count for an even grid on [0, 1].
    metrics
        Decision metrics, given as for `report`.
    cost
        What a row costs as a "tp", "fp", "fn" or "tn": a number, a column or an expression.
    approx_bins
        Keep about this many thresholds, each exact, in bounded memory.

    Returns
    -------
    The keys, `threshold`, `tp`, `fp`, `fn`, `tn`, `flag_rate`, a column per metric, and the
    weighted total `cost` if asked.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 1], "p": [0.4, 0.3, 0.9], "amount": [10, 80, 20]})
    >>> cost = {"fp": 5, "fn": "amount"}
    >>> sweep = df.eval.threshold_sweep(truth="y", pred="p", thresholds=[0.2, 0.5], cost=cost)
    >>> sweep.select("threshold", "recall", "cost").rows()
    [(0.5, 0.5, 80.0), (0.2, 1.0, 5.0)]
    """
    request = Request(
        frame, truth=truth, pred=pred, by=by, weight=weight, positive=positive, classes=classes
    )
    sweeper = Sweeper(request, thresholds=thresholds, cost=cost, approx_bins=approx_bins)
    shown = sweep_metrics(metrics)
    values = sweep_values(shown, sweeper)
    return sweeper.job(
        sweep_columns(shown, sweeper),
        lambda scored, entries: sweeper.counts(scored, entries).with_columns(**values),
    )


def sweep_metrics(metrics: Metrics) -> dict[str, Metric]:
    """The metrics that every sweep has, then those that were asked for."""
    shown = {name: Metric(name) for name in (*COUNTS, "flag_rate")}
    taken = ("label", "threshold", "cost", "held_out", "note")
    for name, choice in choose(metrics, taken).items():
        if choice.preset is None or choice.metric._declared.family.over_counts:
            add_metric(shown, name, choice.metric)
    return shown


def add_metric(shown: dict[str, Metric], name: str, metric: Metric) -> None:
    for option in ("threshold", "positive", "classes"):
        if metric.options.get(option) is not None:
            raise InputError(f"In a sweep, {name} cannot have its own {option}=; leave that out.")
    if shown.setdefault(name, metric) != metric:
        raise InputError(
            f"Two metrics are named {name!r}; name them with a dict, metrics={{name: metric, …}}."
        )


def sweep_values(shown: Mapping[str, Metric], sweeper: Sweeper) -> dict[str, pl.Expr]:
    weighted = sweeper.request.weighted
    return {name: over_counts(metric, weighted=weighted) for name, metric in shown.items()}


def sweep_columns(shown: Mapping[str, Metric], sweeper: Sweeper) -> dict[str, Any]:
    types = {n: result_type(m, weighted=sweeper.request.weighted) for n, m in shown.items()}
    return {**types, **({"cost": pl.Float64} if sweeper.has_cost else {})}
