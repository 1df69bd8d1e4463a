"""The methods that need no resampling, and the metrics that each serves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import polars as pl

from polars_eval._inference.delong import delong
from polars_eval._inference.proportions import mcnemar, wilson
from polars_eval._inference.sample import Sample
from polars_eval._metrics.mechanism.binding import BoundMetric

IntervalMethod: TypeAlias = Literal["auto", "wilson", "delong", "bootstrap", "streaming"]
CompareMethod: TypeAlias = Literal[
    "auto", "mcnemar", "delong", "bootstrap", "streaming", "corrected_t"
]


@dataclass(frozen=True)
class ClosedForm:
    serves: str
    fits: Callable[[BoundMetric], bool]
    estimate: Callable[[Sample, float], pl.DataFrame]
    suits_small_samples: bool
    takes_weights: bool = True


def _is_proportion(metric: BoundMetric) -> bool:
    return metric.declared.form == "proportion"


def _is_accuracy(metric: BoundMetric) -> bool:
    return metric.declared.closed_form == "accuracy"


def _is_plain_auc(metric: BoundMetric) -> bool:
    return metric.declared.closed_form == "auc" and metric.positives is not None


_DELONG = ClosedForm("the whole roc_auc of two classes", _is_plain_auc, delong, False)
FOR_INTERVALS = {
    "wilson": ClosedForm("proportions", _is_proportion, wilson, True),
    "delong": _DELONG,
}
FOR_DIFFERENCES = {
    "mcnemar": ClosedForm("unweighted accuracy", _is_accuracy, mcnemar, True, takes_weights=False),
    "delong": _DELONG,
}
