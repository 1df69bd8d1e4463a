"""The `metrics` argument of a verb, and those metrics bound to a model."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import polars as pl

from polars_eval._inputs.errors import InputError, UnfitPrediction, did_you_mean
from polars_eval._inputs.rows import Inputs
from polars_eval._metrics.binding import Bound, bind, result_type
from polars_eval._metrics.declaration import DECLARED, Metric
from polars_eval._reports.request import MODEL, Request
from polars_eval._statistics.plan import Plan

IntoMetric: TypeAlias = str | Metric | Callable[..., pl.Expr]
Metrics: TypeAlias = IntoMetric | Sequence[IntoMetric] | Mapping[str, IntoMetric]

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
}


@dataclass(frozen=True)
class Chosen:
    metric: Metric
    preset: str | None = None


def as_metric(given: IntoMetric) -> Metric:
    if isinstance(given, Metric):
        return given
    if isinstance(given, str):
        if given not in DECLARED and (hint := did_you_mean(given, PRESETS)):
            raise InputError(
                f"There is no metric {given!r}.{hint} A preset stands alone or in a list."
            )
        return Metric(given)
    if getattr(given, "_is_metric", False):
        return Metric(given.__name__)
    raise InputError(
        f"A metric is given by its name or as a pe.Metric, got {type(given).__name__}."
    )


def choose(metrics: Metrics, taken: Collection[str] = ()) -> dict[str, Chosen]:
    """The metrics by column name. None may be named as a column in `taken`."""
    chosen: dict[str, Chosen] = {}
    if isinstance(metrics, Mapping):
        chosen = {name: Chosen(as_metric(given)) for name, given in metrics.items()}
    else:
        for given in metrics if isinstance(metrics, list | tuple) else [metrics]:
            for new in _members(given):
                old = chosen.get(new.metric.name)
                # Naming a preset's member asks for it by name, with the options given there.
                if old is None or (old.preset and not new.preset):
                    chosen[new.metric.name] = new
                elif not new.preset or (old.preset and old.metric != new.metric):
                    raise InputError(
                        f"Two metrics are named {new.metric.name!r}; name them with a dict, "
                        "metrics={column name: metric, …}."
                    )
    for name in chosen.keys() & {MODEL, *taken}:
        raise InputError(f"The result has its own column {name!r}; give the metric another name.")
    return chosen


def _members(given: Any) -> list[Chosen]:
    if isinstance(given, str) and given in PRESETS:
        return [Chosen(Metric(name, **options), given) for name, options in PRESETS[given].items()]
    return [Chosen(as_metric(given))]


@dataclass(frozen=True)
class Outcome:
    """A metric's value, and why it is null, as expressions over a summary that has been read."""

    value: pl.Expr
    reason: pl.Expr

    @classmethod
    def unfit(cls, dtype: pl.DataType, error: Exception) -> "Outcome":
        problem = str(error).partition(";")[0]
        return cls(pl.lit(None, dtype), pl.lit(problem[0].lower() + problem[1:]))


class Scorecard:
    """The chosen metrics of one model. A preset's member that it does not fit is null."""

    def __init__(
        self, chosen: Mapping[str, Chosen], inputs: Inputs, request: Request, plan: Plan
    ) -> None:
        if not chosen:
            raise InputError("`metrics` is empty; name at least one, or a preset such as 'binary'.")
        self.chosen, self.inputs = chosen, inputs
        self.bound: dict[str, Bound] = {}
        self._unfit: dict[str, UnfitPrediction] = {}
        for name, choice in chosen.items():
            read_as = replace(inputs, floats_are_labels=choice.preset == "multiclass")
            try:
                bound = bind(choice.metric, read_as, plan)
            except UnfitPrediction as error:
                self._unfit[name] = self._excused(name, error)
            else:
                request.check_positive_occurs(bound.rows)
                self.bound[name] = replace(bound, watch=plan.watch(bound.rows.checks))

    def outcomes(self, extremes: Mapping[str, Any]) -> dict[str, Outcome]:
        """Runs the value checks on the summary's extremes."""
        unfit = dict(self._unfit)
        for name, bound in self.bound.items():
            try:
                bound.watch.judge(extremes)
            except UnfitPrediction as error:
                unfit[name] = self._excused(name, error)
        weighted = self.inputs.weight is not None
        return {
            name: Outcome.unfit(result_type(choice.metric, weighted=weighted), unfit[name])
            if name in unfit
            else Outcome(self.bound[name].value, self.bound[name].reason)
            for name, choice in self.chosen.items()
        }

    def _excused(self, name: str, error: UnfitPrediction) -> UnfitPrediction:
        if self.chosen[name].preset is None:
            raise error
        return error


def note(reasons: Mapping[str, pl.Expr]) -> pl.Expr:
    """Joins the reasons that are not null, each after its name. Null if there are none."""
    return join_notes([pl.lit(f"{name}: ") + reason for name, reason in reasons.items()])


def join_notes(notes: Sequence[pl.Expr]) -> pl.Expr:
    return pl.concat_str(notes, separator="; ", ignore_nulls=True).replace("", None)
