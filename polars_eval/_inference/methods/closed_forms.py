"""The methods that need no resampling, and the metrics that each serves.

To add one, write its function in a file of this folder, list it in a table below and in the type of
`method`, and name it in the `methods` of the metrics that it serves.
"""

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
    "delta",
    "bootstrap",
    "streaming",
]
CompareMethod: TypeAlias = Literal[
    "auto", "mcnemar", "delong", "delta", "bootstrap", "streaming", "corrected_t"
]


@dataclass(frozen=True)
class ClosedForm:
    """A method that works out bounds by a formula.

    Attributes
    ----------
    serves, fits
        The metrics that it is for: in words for an error, and as a test.
    estimate
        Takes a sample and the level. It returns a row per group, with any of `lower`, `upper`,
        `p_value` and `caveat`. With a column `is_reliable`, "auto" leaves the groups where that is
        false to the next method.
    needs_rows
        How many rows it takes, of each kind that the metric needs. With "two" or "many", fewer than
        two give no bounds. With "many", fewer than 30 also give a note.
    """

    serves: str
    fits: Callable[[BoundMetric], bool]
    estimate: Callable[[Sample, float], pl.DataFrame]
    needs_rows: Literal["one", "two", "many"]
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
