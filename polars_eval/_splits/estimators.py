"""Fitting scikit-learn-style estimators, and reading their predictions by class label."""

import copy
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from typing import Any, cast

import numpy as np
import polars as pl

from polars_eval._inputs.columns import is_text
from polars_eval._inputs.errors import InputError, listing
from polars_eval._inputs.labels import binary_coding
from polars_eval._splits.columns import is_whole
from polars_eval._splits.lightgbm_guard import guard
from polars_eval._splits.weights import fit_with_weights


class Classes:
    """The labels of the whole truth column; a fold's classifier may have seen only some."""

    def __init__(self, truth: pl.Series, positive: object) -> None:
        self._truth = truth
        self.given_positive = positive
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
        if self.given_positive is not None or is_text(self._truth.dtype):
            return self.given_positive
        return 1 if self._is_binary else None

    @property
    def are_evident(self) -> bool:
        """Whether the truth holds classes, whatever the model."""
        return is_text(self._truth.dtype) or self.positive is not None

    @property
    def are_bare_signs(self) -> bool:
        """Whether the labels are -1 and 1, and no positive class was asked for."""
        return self.given_positive is None and self._are_signs

    @cached_property
    def outlier_and_inlier(self) -> tuple[object, object] | None:
        """Of two labels, -1 means an outlier, as in scikit-learn; or else the rarer one does."""
        if self._are_signs:
            return -1, 1
        if len(self.labels) != 2:
            return None
        first, second = self.labels
        is_rarer = 2 * (self._truth == first).sum() < self._truth.count()
        return (first, second) if is_rarer else (second, first)

    def as_column(self, labels: Any) -> pl.Series:
        """Predicted labels, in a type that compares with the truth. Floats would be scores."""
        array = np.asarray(labels).ravel()
        column = pl.Series(array.tolist() if array.dtype == object else array)
        if is_text(self._truth.dtype):
            return column.cast(self._truth.dtype)
        return column.cast(pl.Int64) if column.dtype.is_float() and is_whole(column) else column

    @property
    def _are_signs(self) -> bool:
        return self._is_binary and -1 in self.labels

    @cached_property
    def _is_binary(self) -> bool:
        # Listing a measurement's values as labels would be slow.
        return self._truth.head(100).n_unique() <= 3 and binary_coding(self.labels) is not None


def is_estimator(model: object) -> bool:
    can_predict = hasattr(model, "predict") or hasattr(model, "predict_proba")
    return hasattr(model, "fit") and can_predict


def kind_of(model: Any) -> str | None:
    """Such as "classifier", "regressor" or "outlier_detector", if the model says."""
    with suppress(AttributeError):
        return cast(str | None, model.__sklearn_tags__().estimator_type)
    return getattr(model, "_estimator_type", None)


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


def predict(fitted: Any, X: Any, classes: Classes) -> object:
    """Probabilities if there are any, else a score for the positive class, else `predict`."""
    if hasattr(fitted, "predict_proba"):
        return _probabilities(fitted, X, classes)
    if kind_of(fitted) == "outlier_detector" and classes.outlier_and_inlier:
        return _outlier_scores(fitted, X, classes)
    if _has_margins(fitted, classes) and classes.positive is not None:
        return _margins(fitted, X, classes, classes.positive)
    if hasattr(fitted, "classes_") and classes.positive is not None:
        # A ranking metric would read the labels themselves as scores, whichever is positive.
        return (np.asarray(fitted.predict(X)) == classes.positive).astype(np.float64)
    return fitted.predict(X)


def predict_ranks(fitted: Any, X: Any, classes: Classes) -> object:
    """Margins if there are any: probabilities round to 0 and 1, and then tie."""
    if not _has_margins(fitted, classes):
        return predict(fitted, X, classes)
    if classes.positive is not None:
        return _margins(fitted, X, classes, classes.positive)
    (_, first), (label, second) = classes.labels.items()
    ranks = pl.Series(_margins(fitted, X, classes, label)).rank()
    share = ranks / (len(ranks) + 1)  # class probabilities in the margins' order
    return pl.DataFrame({first: 1 - share, second: share})


def _has_margins(fitted: Any, classes: Classes) -> bool:
    is_binary = len(getattr(fitted, "classes_", ())) == 2 == len(classes.labels)
    return is_binary and hasattr(fitted, "decision_function")


def _margins(fitted: Any, X: Any, classes: Classes, label: object) -> Any:
    margins = np.asarray(fitted.decision_function(X))  # these speak for the second class
    return margins if _seen_labels(fitted, classes)[1] == label else -margins


def predict_labels(fitted: Any, X: Any, classes: Classes) -> object:
    """Its own decisions, as labels of the truth."""
    labels = fitted.predict(X)
    if kind_of(fitted) == "outlier_detector" and classes.outlier_and_inlier:
        labels = np.array(classes.outlier_and_inlier)[(np.asarray(labels) == 1).astype(np.intp)]
    return classes.as_column(labels)


def _outlier_scores(fitted: Any, X: Any, classes: Classes) -> object:
    if classes.positive is None:
        return predict_labels(fitted, X, classes)
    outlier, _ = classes.outlier_and_inlier or (None, None)
    if not hasattr(fitted, "decision_function"):
        return ((np.asarray(fitted.predict(X)) == -1) == (outlier == classes.positive)).astype(
            float
        )
    normality = np.asarray(fitted.decision_function(X))
    return -normality if outlier == classes.positive else normality


def callers_settings() -> Callable[[], AbstractContextManager[object]]:
    """Scikit-learn's settings belong to one thread; this carries the caller's over to workers."""
    if (sklearn := sys.modules.get("sklearn")) is None:
        return nullcontext
    settings = sklearn.get_config()
    return lambda: sklearn.config_context(**settings)


def _probabilities(fitted: Any, X: Any, classes: Classes) -> object:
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
