"""The metrics that a page shows, and the one among them that ranks the models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from polars_eval._dashboard.facts.model import Model, named
from polars_eval._inputs.task import Task
from polars_eval._jobs.metric_set import Metrics, metric_set
from polars_eval._jobs.request import Request
from polars_eval._metrics.mechanism.declaration import (
    BUILT_IN,
    Declaration,
    Metric,
    built_in,
    oriented,
)

# Gaps below these are not worth a warning, however clear they are. All three are our choice.
NOTABLE_IN_SHARE, NOTABLE_IN_SCORE, NOTABLE_PART = 0.05, 0.02, 0.1


@dataclass(frozen=True)
class Criterion:
    """A metric on the page.

    Attributes
    ----------
    name
        What the verbs' results call it.
    is_renamed
        Whether the caller gave it that name, in a dict.
    is_optional
        Whether it came from a preset, and so is left out if it suits no model.
    fits_all
        Whether it is asked of every model, so that the verbs may score it or say why they cannot.
    """

    name: str
    metric: Metric
    is_renamed: bool = field(default=False, compare=False)
    is_optional: bool = field(default=True, compare=False)
    fits_all: bool = field(default=False, compare=False)

    @property
    def declared(self) -> Declaration:
        return self.metric._declared

    @property
    def is_share(self) -> bool:
        return self.declared.form == "proportion" or self.metric.name == "balanced_accuracy"

    @property
    def has_direction(self) -> bool:
        """Whether more or less is better, rather than being near a target."""
        return self.declared.better in ("higher", "lower")

    def fits(self, model: Model) -> bool:
        if model.kind == "rule":
            return self is COST
        needs = {"probability": model.has_probabilities, "ranking": model.has_scores}
        is_open = self.fits_all or model.kind == "numbers"
        return is_open or needs.get(self.declared.family.task, True)

    def gain(self, value: float, other: float) -> float:
        """How much better the first value is than the other. It is negative if it is worse."""
        return oriented(self.declared.better, value) - oriented(self.declared.better, other)

    def notable_gap(self, value: float) -> float:
        """The least difference from this value that a reader should hear of."""
        if self.is_share:
            return NOTABLE_IN_SHARE
        is_score = self.declared.value_range[1] == 1 and self.declared.better == "higher"
        return NOTABLE_IN_SCORE if is_score else NOTABLE_PART * abs(value)


def _mean_cost() -> Metric:
    """The metric `mean`, for values of which less is better."""
    metric = built_in("mean")
    metric._set_up("mean", replace(BUILT_IN["mean"], better="lower"), {})
    return metric


def _plain(*names: str) -> list[Criterion]:
    return [Criterion(name, built_in(name)) for name in names]


COST = Criterion("total cost", _mean_cost())
AUC, RECALL, PRECISION, SPECIFICITY = _plain("roc_auc", "recall", "precision", "specificity")
F1, ACCURACY, LOG_LOSS, ECE, MAE, BIAS = _plain("f1", "accuracy", "log_loss", "ece", "mae", "bias")
_MACRO_F1 = Criterion("f1", built_in("f1", average="macro"))
_USUAL: dict[Task, list[Criterion]] = {
    "binary": [
        *(AUC, RECALL, PRECISION, SPECIFICITY, F1, ACCURACY, LOG_LOSS),
        *_plain("average_precision", "brier"),
    ],
    "multiclass": [ACCURACY, *_plain("balanced_accuracy"), _MACRO_F1, *_plain("mcc"), LOG_LOSS],
    "regression": [MAE, *_plain("rmse", "r2"), BIAS],
}


def coverage_for(criteria: Sequence[Criterion], levels: Sequence[float] | None) -> Criterion | None:
    """The coverage of a quantile forecast's range: as it was asked for, or else of the widest."""
    own = [c.metric.options for c in criteria if c.metric.name == "coverage"]
    named_levels = (c.metric.options.get("quantiles") for c in criteria)
    levels = next(filter(None, named_levels), levels)
    if not levels or len(levels) < 2:
        return None
    return Criterion("coverage", built_in("coverage", **{"quantiles": levels, **(own or [{}])[0]}))


def nominal_of(coverage: Criterion, levels: Sequence[float] | None) -> float:
    """The share of the actual values that a range is meant to hold."""
    options = coverage.metric.options
    held = options.get("quantiles") or levels or [0]
    return float(options.get("nominal") or max(held) - min(held))


def asked_for(metrics: Metrics, request: Request) -> list[Criterion]:
    """The caller's metrics. Any further column that they read is added to the request's."""
    criteria = []
    for name, member in metric_set(metrics).items():
        metric = member.metric
        columns = {o: named(request.column(given, o)) for o, given in metric._columns.items()}
        if columns:
            make = Metric if metric._is_custom else built_in
            metric = make(metric.name, **{**metric.options, **columns})
        is_renamed = isinstance(metrics, Mapping) and name != metric.name
        criteria.append(Criterion(name, metric, is_renamed, member.preset is not None))
    return criteria


def criteria_for(
    task: Task | None, asked: Sequence[Criterion], models: Sequence[Model], *, has_cost: bool
) -> list[Criterion]:
    """The page's criteria. The first is the one that ranks the models."""
    if asked:
        names = {criterion.name for criterion in asked}
        rates = [c for c in (RECALL, PRECISION, SPECIFICITY) if c.name not in names]
        wanted = [*asked, *[COST] * has_cost, *(rates if task == "binary" else [])]
    else:
        assert task is not None
        wanted = [COST] * has_cost + _USUAL[task]
        # Labels have no AUC, and whoever sets every threshold will ship those decisions.
        is_decided = all(model.threshold is not None for model in models)
        if task == "binary" and not has_cost and (is_decided or not all(map(AUC.fits, models))):
            wanted.sort(key=lambda criterion: criterion != F1)
    kept = [c for c in wanted if not c.is_optional or any(map(c.fits, models))] or wanted[:1]
    return [c if c is COST or any(map(c.fits, models)) else replace(c, fits_all=True) for c in kept]
