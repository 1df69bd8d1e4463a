"""Recognising and fitting scikit-learn-style estimators."""

import copy
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, cast

import polars as pl

from polars_eval._fitting.lightgbm_guard import guard
from polars_eval._fitting.weights import fit_with_weights


def is_estimator(model: object) -> bool:
    can_predict = hasattr(model, "predict") or hasattr(model, "predict_proba")
    return hasattr(model, "fit") and can_predict


def kind_of(model: Any) -> str | None:
    """Such as "classifier", "regressor" or "outlier_detector", if the model says."""
    with suppress(AttributeError):
        return cast(str | None, model.__sklearn_tags__().estimator_type)
    return getattr(model, "_estimator_type", None)


def learnt_classes(fitted: Any) -> list[Any]:
    """A classifier's labels, in the order of its scores. Any other estimator has none."""
    # Some regressors have `classes_` too: empty, None, or a property that raises.
    with suppress(Exception):
        if kind_of(fitted) != "regressor":
            return [each.tolist() if hasattr(each, "tolist") else each for each in fitted.classes_]
    return []


def fit_copy(estimator: Any, X: Any, y: pl.Series, weight: pl.Series | None) -> Any:
    """Fit a fresh copy, so that nothing learnt in one fold reaches another."""
    sklearn = sys.modules.get("sklearn")
    fresh = copy.deepcopy(estimator) if sklearn is None else sklearn.clone(estimator, safe=False)
    guard(fresh, X)
    if weight is None:
        fresh.fit(X, y.to_numpy(writable=True))
    else:
        fit_with_weights(fresh, X, y.to_numpy(writable=True), weight.to_numpy(writable=True))
    return fresh


def callers_settings() -> Callable[[], AbstractContextManager[object]]:
    """Scikit-learn's settings belong to one thread; this carries the caller's over to workers."""
    if (sklearn := sys.modules.get("sklearn")) is None:
        return nullcontext
    settings = sklearn.get_config()
    return lambda: sklearn.config_context(**settings)
