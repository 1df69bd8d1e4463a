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
    """Whether the model has `fit`, and either `predict` or `predict_proba`."""
    can_predict = hasattr(model, "predict") or hasattr(model, "predict_proba")
    return hasattr(model, "fit") and can_predict


def kind_of(model: Any) -> str | None:
    """The type that the model declares, such as "classifier" or "outlier_detector", or None."""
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
    """Fits and returns a fresh copy, so that nothing learnt in one fold reaches another."""
    sklearn = sys.modules.get("sklearn")
    fresh = copy.deepcopy(estimator) if sklearn is None else sklearn.clone(estimator, safe=False)
    guard(fresh, X)
    if weight is None:
        fresh.fit(X, y.to_numpy(writable=True))
    else:
        fit_with_weights(fresh, X, y.to_numpy(writable=True), weight.to_numpy(writable=True))
    return fresh


def callers_settings() -> Callable[[], AbstractContextManager[object]]:
    """Returns a function whose context applies this thread's scikit-learn settings in another.

    Scikit-learn keeps its settings per thread, so a worker would otherwise have the defaults.
    """
    if (sklearn := sys.modules.get("sklearn")) is None:
        return nullcontext
    settings = sklearn.get_config()
    return lambda: sklearn.config_context(**settings)
