"""An estimator may decide at a threshold of its own, which its probabilities do not show."""

import math
from collections.abc import Sequence
from numbers import Real
from statistics import median
from typing import Any

from polars_eval._fitting.classes import Classes
from polars_eval._fitting.nesting import decider
from polars_eval._inputs.errors import warn


def own_threshold(fitted: Any, classes: Classes) -> float | None:
    """The estimator's own decision threshold, on the scale of its `cross_predict` column.

    The result is None if there is no such threshold. It is NaN if the threshold applies to
    `decision_function` while the column holds probabilities.
    """
    last = decider(fitted)
    threshold = getattr(last, "best_threshold_", getattr(last, "threshold", None))
    if not (hasattr(last, "response_method") and isinstance(threshold, Real)):
        return None
    own_positive = getattr(last, "pos_label", None)
    if own_positive is None and hasattr(last, "_curve_scorer"):  # tuned for its scorer's class
        own_positive = getattr(last._curve_scorer, "_kwargs", {}).get("pos_label")
    if own_positive is None:
        own_positive = last.classes_[1]
    is_reversed = classes.positive not in (None, own_positive)
    if not hasattr(last, "predict_proba"):
        return -float(threshold) if is_reversed else float(threshold)
    if last.response_method == "decision_function":
        return math.nan
    return 1 - float(threshold) if is_reversed else float(threshold)


def warn_of_thresholds(name: str, thresholds: Sequence[float | None], classes: Classes) -> None:
    """Warns if a model's thresholds, one for each fold, differ from the usual 0.5."""
    own = [threshold for threshold in thresholds if threshold is not None]
    if set(own) <= {0.5}:
        return
    start = f"Model {name!r} decides at a threshold of its own, but its column holds scores"
    exactly = "cross_validate, which scores the model's own decisions"
    positive = "positive= and " if classes.positive is None else ""
    if math.isnan(own[0]):
        advice = f" on another scale; use {exactly}"
    elif min(own) == max(own):
        advice = f"; pass {positive}threshold={own[0]:g} to the verbs that evaluate it"
    else:
        advice = (
            f"; pass {positive}about threshold={median(own):.3g} (the folds chose {min(own):.3g} "
            f"to {max(own):.3g}), or use {exactly}"
        )
    warn(f"{start}{advice}.")
