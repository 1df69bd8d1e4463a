"""Fitting scikit-learn-style estimators, and reading their predictions by class label."""

import copy
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from polars_eval._inputs.columns import is_text
from polars_eval._inputs.errors import InputError, listing
from polars_eval._inputs.labels import binary_coding
from polars_eval._splits.columns import is_whole


class Classes:
    """The labels of the whole truth column; a fold's classifier may have seen only some."""

    def __init__(self, truth: pl.Series, positive: object) -> None:
        self._truth = truth
        self._positive = positive
        if positive is not None and positive not in self.labels:
            raise InputError(
                f"positive={positive!r} does not occur in the truth column {truth.name!r}; "
                f"choose from {listing(self.labels)}."
            )

    @cached_property
    def labels(self) -> dict[object, str]:
        """Each label, in sorted order, with its name as a Struct field."""
        labels = self._truth.drop_nulls().unique().sort()
        is_whole_float = labels.dtype.is_float() and is_whole(labels)
        names = (labels.cast(pl.Int64) if is_whole_float else labels).cast(pl.String)
        return dict(zip(labels, names, strict=True))

    @cached_property
    def positive(self) -> object:
        """The positive label, if it was given or is evident. True, 1 and 1.0 are equal here."""
        if self._positive is not None or is_text(self._truth.dtype):
            return self._positive
        return 1 if binary_coding(self.labels) else None


def is_estimator(model: object) -> bool:
    can_predict = hasattr(model, "predict") or hasattr(model, "predict_proba")
    return hasattr(model, "fit") and can_predict


def fit_copy(estimator: Any, X: pl.DataFrame, y: pl.Series, weight: pl.Series | None) -> Any:
    """Fit a fresh copy, so that nothing learnt in one fold reaches another."""
    sklearn = sys.modules.get("sklearn")
    fresh = copy.deepcopy(estimator) if sklearn is None else sklearn.clone(estimator, safe=False)
    options = {} if weight is None else {_weight_keyword(fresh): weight.to_numpy(writable=True)}
    fresh.fit(X, y.to_numpy(writable=True), **options)
    return fresh


def predict(fitted: Any, X: pl.DataFrame, classes: Classes) -> object:
    """Probabilities if there are any, else a score for the positive class, else `predict`."""
    if hasattr(fitted, "predict_proba"):
        return _probabilities(fitted, X, classes)
    is_binary = len(getattr(fitted, "classes_", ())) == 2 == len(classes.labels)
    if is_binary and hasattr(fitted, "decision_function") and classes.positive is not None:
        margins = np.asarray(fitted.decision_function(X))  # these speak for the second class
        return margins if _seen_labels(fitted, classes)[1] == classes.positive else -margins
    if hasattr(fitted, "classes_") and classes.positive is not None:
        # A ranking metric would read the labels themselves as scores, whichever is positive.
        return (np.asarray(fitted.predict(X)) == classes.positive).astype(np.float64)
    return fitted.predict(X)


def callers_settings() -> Callable[[], AbstractContextManager[object]]:
    """Scikit-learn's settings belong to one thread; this carries the caller's over to workers."""
    if (sklearn := sys.modules.get("sklearn")) is None:
        return nullcontext
    settings = sklearn.get_config()
    return lambda: sklearn.config_context(**settings)


def _probabilities(fitted: Any, X: pl.DataFrame, classes: Classes) -> object:
    matrix = np.asarray(fitted.predict_proba(X), dtype=np.float64)
    by_label = dict(zip(_seen_labels(fitted, classes), matrix.T, strict=True))
    unseen = np.zeros(len(matrix))
    if classes.positive is not None:
        return by_label.get(classes.positive, unseen)
    return pl.DataFrame(
        {name: by_label.get(label, unseen) for label, name in classes.labels.items()}
    )


def _seen_labels(fitted: Any, classes: Classes) -> list[object]:
    seen = list(np.asarray(fitted.classes_).tolist())
    if not classes.labels.keys() >= set(seen):
        raise ValueError(
            f"its classes_ are {listing(seen)}, but the truth has {listing(classes.labels)}"
        )
    return seen


def _weight_keyword(estimator: Any) -> str:
    """A pipeline takes the weights under its last step's name, unless it routes metadata."""
    sklearn = sys.modules.get("sklearn")
    if sklearn is not None and sklearn.get_config()["enable_metadata_routing"]:
        return "sample_weight"
    if hasattr(estimator, "steps"):
        name, last_step = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last_step)}"
    return "sample_weight"
