"""The `threshold_sweep` verb, and the helpers that it shares with `best_threshold`."""

from collections.abc import Mapping
from typing import Any, Unpack

import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics, metric_set
from polars_eval._jobs.request import ForScores, Request
from polars_eval._jobs.sweeper import COUNTS, Cost, Sweeper, Thresholds
from polars_eval._messages import kwarg, python
from polars_eval._metrics.mechanism.binding import TWO_CLASSES, over_counts, result_type
from polars_eval._metrics.mechanism.declaration import Metric

DEFAULT_METRICS = ("accuracy", "precision", "recall", "specificity", "f1")


@verb
def threshold_sweep(
    frame: pl.LazyFrame,
    *,
    thresholds: Thresholds | None = None,
    metrics: Metrics = DEFAULT_METRICS,
    cost: Cost | None = None,
    approx_bins: int | None = None,
    **shared: Unpack[ForScores],
) -> Job:
    """The confusion counts and the metrics at each threshold, from the highest to the lowest.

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

    Notes
    -----
    Each row equals the metrics at that row's threshold. A gain is a negative cost, and a column of
    costs may be null only in rows that cannot incur it.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 1], "p": [0.4, 0.3, 0.9], "amount": [10, 80, 20]})
    >>> cost = {"fp": 5, "fn": "amount"}
    >>> sweep = df.eval.threshold_sweep(truth="y", pred="p", thresholds=[0.2, 0.5], cost=cost)
    >>> sweep.select("threshold", "recall", "cost").rows()
    [(0.5, 0.5, 80.0), (0.2, 1.0, 5.0)]
    """
    request = Request(frame, **shared, approx_bins=approx_bins)
    sweeper = Sweeper(request, thresholds=thresholds, cost=cost)
    shown = sweep_metrics(metrics, request)
    values = sweep_values(shown, sweeper)
    return sweeper.job(
        sweep_columns(shown, sweeper),
        lambda series, entries: sweeper.counts(series, entries).with_columns(**values),
    )


def sweep_metrics(metrics: Metrics, request: Request) -> dict[str, Metric]:
    """Returns the metrics that every sweep has, followed by those that were asked for.

    A preset contributes only the metrics that can be computed from the counts.
    """
    shown = {name: Metric(name) for name in (*COUNTS, "flag_rate")}
    taken = ("label", "threshold", "cost", "held_out", "note")
    members = metric_set(metrics, taken)
    kept = {
        name: member.metric
        for name, member in members.items()
        if member.preset is None or member.metric._declared.family.over_counts
    }
    if members and not kept:
        request.notes["metrics"] = (
            kwarg("metrics") + " adds no column, since none of them has a threshold"
        )
    for name, metric in kept.items():
        add_metric(shown, name, metric, request)
    return shown


def add_metric(shown: dict[str, Metric], name: str, metric: Metric, request: Request) -> None:
    """Adds a metric to `shown`. Raises if its name is taken, or if a sweep forbids its options."""
    for option in metric._declared.for_many_classes:
        if metric.options.get(option):
            request.ignore(option, TWO_CLASSES)
    for option in ("threshold", "positive", "classes"):
        if metric.options.get(option) is not None:
            raise InputError(
                f"In a sweep, {name} cannot have its own " + kwarg(option), "leave that out"
            )
    if shown.setdefault(name, metric) != metric:
        raise InputError(
            f"Two metrics are named {name!r}",
            python("name them with a dict, metrics={name: metric, …}"),
        )


def sweep_values(shown: Mapping[str, Metric], sweeper: Sweeper) -> dict[str, pl.Expr]:
    """Returns each metric as an expression over the columns `tp`, `fp`, `fn` and `tn`."""
    weighted = sweeper.request.weighted
    return {name: over_counts(metric, weighted=weighted) for name, metric in shown.items()}


def sweep_columns(shown: Mapping[str, Metric], sweeper: Sweeper) -> dict[str, Any]:
    """Returns the name and type of each result column that follows `threshold`."""
    types = {n: result_type(m, weighted=sweeper.request.weighted) for n, m in shown.items()}
    return {**types, **({"cost": pl.Float64} if sweeper.has_cost else {})}
