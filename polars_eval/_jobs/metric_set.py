"""Resolves the `metrics` argument of a verb, with its presets, into named metrics."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast

import polars as pl

from polars_eval._inputs.errors import InputError, did_you_mean
from polars_eval._jobs.request import MODEL
from polars_eval._messages import python
from polars_eval._metrics.mechanism.declaration import DECLARED, Metric, built_in
from polars_eval._metrics.mechanism.spelling import bare_name

IntoMetric: TypeAlias = str | Metric | Callable[..., pl.Expr]
Metrics: TypeAlias = IntoMetric | Sequence[IntoMetric] | Mapping[str, IntoMetric]
T = TypeVar("T")

PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "regression": {"mae": {}, "rmse": {}, "r2": {}},
    "binary": {
        name: {}
        for name in (
            *("roc_auc", "average_precision", "log_loss", "brier"),
            *("accuracy", "precision", "recall", "specificity", "f1"),
        )
    },
    "multiclass": {"accuracy": {}, "balanced_accuracy": {}, "f1": {"average": "macro"}, "mcc": {}},
    "retrieval": {
        "ndcg": {"k": 10, "retrieval": True},
        "average_precision": {"retrieval": True},
        "reciprocal_rank": {},
        "recall_at_k": {"k": 100, "retrieval": True},
    },
    "quantile": {
        name: {} for name in ("crps", "coverage", "interval_width", "interval_score", "mae")
    },
}


@dataclass(frozen=True)
class Member:
    """One of a call's metrics, with the name of the preset that it came from, if any."""

    metric: Metric
    preset: str | None = None


def as_metric(given: IntoMetric) -> Metric:
    """Converts a metric's name, perhaps with options, or its function to a `Metric`."""
    if isinstance(given, Metric):
        return given
    if isinstance(given, str):
        if "(" in given and is_preset(bare_name(given)):
            raise InputError(
                f"The preset {bare_name(given)!r} takes no options", "name each metric"
            )
        if not _names_one_metric(given) and (hint := did_you_mean(given, PRESETS)):
            where = python("A preset stands alone or in a list.")
            raise InputError(f"There is no metric {given!r}.", hints=[hint, where])
        return Metric(given)
    if hasattr(given, "_metric"):
        return cast(Metric, given._metric())
    raise InputError(
        f"A metric is given by its name or as a pe.Metric, got {type(given).__name__}."
    )


def metric_set(metrics: Metrics, taken: Collection[str] = ()) -> dict[str, Member]:
    """Returns the metrics by the name of their result column, with presets expanded.

    A column has its metric's name, without options. Only where several metrics have one name do
    those that are given as text, such as "ndcg(k=10)", keep that text.

    It raises if two metrics still share a name, or if one is named "model" or anything in `taken`.
    """
    members: dict[str, Member] = {}
    if isinstance(metrics, Mapping):
        members = {name: Member(as_metric(given)) for name, given in metrics.items()}
    else:
        listed = metrics if isinstance(metrics, list | tuple) else [metrics]
        expanded = [(given, member) for given in listed for member in _expand_preset(given)]
        uses = Counter(member.metric.name for _, member in expanded if not member.preset)
        for given, new in expanded:
            name = new.metric.name
            if isinstance(given, str) and not new.preset and uses[name] > 1:
                name = given
            old = members.get(name)
            # A metric that is named explicitly replaces the preset's, with its own options.
            if old is None or (old.preset and not new.preset):
                members[name] = new
            elif not new.preset or (old.preset and old.metric != new.metric):
                raise InputError(
                    f"Two metrics are named {name!r}",
                    python("name them with a dict, metrics={column name: metric, …}"),
                )
    for name in members.keys() & {MODEL, *taken}:
        raise InputError(f"The result has its own column {name!r}", "give the metric another name")
    return members


def by_result_name(values: T, members: Mapping[str, Member]) -> T:
    """Renames keys such as "ndcg(k=10)" after the member that they spell, if this is a mapping."""

    def name_of(key: str) -> str:
        if key in members or "(" not in str(key) or not _names_one_metric(key):
            return key
        return next((name for name, each in members.items() if each.metric == Metric(key)), key)

    if isinstance(values, Mapping):
        return cast(T, {name_of(key): value for key, value in values.items()})
    return values


def names_metrics(text: str) -> bool:
    """Whether this is the name of a preset, or that of a metric with or without options."""
    return is_preset(text) or _names_one_metric(text)


def _names_one_metric(text: str) -> bool:
    return text in DECLARED or bare_name(text) in DECLARED


def is_preset(given: object) -> bool:
    """Whether this is the name of a preset.

    A user's metric of the same name takes precedence, except over the three presets that version
    0.1 had.
    """
    if not isinstance(given, str) or given not in PRESETS:
        return False
    return given not in DECLARED or given in ("regression", "binary", "multiclass")


def _expand_preset(given: Any) -> list[Member]:
    """Lists the members of a preset. Any other metric gives a list of one."""
    if is_preset(given):
        return [Member(built_in(name, **own), given) for name, own in PRESETS[given].items()]
    return [Member(as_metric(given))]
