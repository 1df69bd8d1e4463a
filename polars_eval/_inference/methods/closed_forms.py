"""The methods that need no resampling, and the metrics that each serves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import polars as pl

from polars_eval._inference.methods.delong import delong
from polars_eval._inference.methods.kolmogorov import kolmogorov
from polars_eval._inference.methods.newcombe import newcombe
from polars_eval._inference.methods.per_bin import per_bin
from polars_eval._inference.methods.per_class import is_mean_of_rates, per_class
from polars_eval._inference.methods.proportions import mcnemar, wilson
from polars_eval._inference.sample import Sample
from polars_eval._metrics.mechanism.binding import BoundMetric

IntervalMethod: TypeAlias = Literal[
    "auto",
    "wilson",
    "delong",
    "newcombe",
    "kolmogorov",
    "per_bin",
    "per_class",
    "bootstrap",
    "streaming",
]
CompareMethod: TypeAlias = Literal[
    "auto", "mcnemar", "delong", "bootstrap", "streaming", "corrected_t"
]


@dataclass(frozen=True)
class ClosedForm:
    """A method, for the metrics that it `fits`.

    Attributes
    ----------
    estimate
        Some of the COLUMNS, for each group. With a column `is_apt`, "auto" leaves the groups where
        that is false to the next method.
    holds_from
        How much of what the metric needs it takes. Below "two" there are no bounds, and below
        "many" there is a note.
    """

    serves: str
    fits: Callable[[BoundMetric], bool]
    estimate: Callable[[Sample, float], pl.DataFrame]
    holds_from: Literal["one", "two", "many"]
    takes_weights: bool = True


def _is_proportion(metric: BoundMetric) -> bool:
    return metric.declared.form == "proportion"


def _declares(method: str) -> Callable[[BoundMetric], bool]:
    return lambda metric: method in metric.declared.methods


def _is_binary_auc(metric: BoundMetric) -> bool:
    return "delong" in metric.declared.methods and metric.positives is not None


_AUC = "the whole roc_auc of two classes"
_MEANS = "balanced_accuracy and the macro average of recall or f1"
_DELONG = ClosedForm(_AUC, _is_binary_auc, delong, "many")
# In the order in which "auto" tries them.
FOR_INTERVALS = {
    "wilson": ClosedForm("proportions", _is_proportion, wilson, "one"),
    "delong": _DELONG,
    "newcombe": ClosedForm(_AUC, _is_binary_auc, newcombe, "two"),
    "kolmogorov": ClosedForm("ks", _declares("kolmogorov"), kolmogorov, "two"),
    "per_bin": ClosedForm("ece", _declares("per_bin"), per_bin, "two"),
    "per_class": ClosedForm(_MEANS, is_mean_of_rates, per_class, "two"),
}
FOR_DIFFERENCES = {
    "mcnemar": ClosedForm(
        "unweighted accuracy", _declares("mcnemar"), mcnemar, "one", takes_weights=False
    ),
    "delong": _DELONG,
}
