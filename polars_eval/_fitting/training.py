"""Checks the models and their training data once, and fits a model on chosen rows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from polars_eval._fitting.classes import Classes
from polars_eval._fitting.estimators import fit_copy, is_estimator, kind_of
from polars_eval._fitting.features import Features, FeaturesAs
from polars_eval._fitting.lightgbm_guard import WouldAbort
from polars_eval._fitting.predictions import as_predictions
from polars_eval._inputs.arguments import checked
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError, listing, no_effect, warn
from polars_eval._messages import Message
from polars_eval._splits.columns import Integers, IntoColumns, refuse_nan, sources_of
from polars_eval._splits.source import SplitSource


class Training:
    """The models, and the rows with their truth, features and weights."""

    def __init__(
        self,
        source: SplitSource,
        models: Mapping[str, Any],
        truth: IntoColumn,
        features: IntoColumns | None,
        features_as: FeaturesAs,
        weight: IntoColumn | None,
        positive: object,
    ) -> None:
        _check_models(models, has_features=features is not None)
        checked("features_as", features_as, FeaturesAs)
        self.source, self.models = source, models
        self.truth = _read_truth(source, truth)
        self._truth_sources = sources_of(source.frame_for(truth=truth), truth, "truth")
        self.weight = None if weight is None else _read_weight(source, weight)
        self.classes = Classes(self.truth, positive)
        if self.truth.dtype.is_nested():
            self._check_several_values(positive)
        self.classes.check_positive(positive)
        if "outlier_detector" in map(kind_of, models.values()):
            self.classes.warn_if_outliers_are_in_doubt()
        self._is_trainable = self.truth.is_not_null().to_numpy()
        if self.weight is not None:
            self._is_trainable = self._is_trainable & self.weight.is_not_null().to_numpy()

        self.features = None if features is None else Features(source, features, features_as)
        if self.features is not None:
            if leaked := [name for name in self.features.sources if name in self._truth_sources]:
                raise InputError(
                    f"The truth column {listing(leaked)} is among the features, so a model would "
                    "be given the answer",
                    "remove it from features=",
                )
            estimators = {name: model for name, model in models.items() if is_estimator(model)}
            for name, estimator in estimators.items():
                self.features.check_model(name, estimator)
            if estimators:
                self.features.warn_of_lost_categories()
        if not any(map(is_estimator, models.values())):
            _warn_of_unread_features(features, features_as)

    @property
    def table(self) -> Any:
        """The features of all rows in the form that estimators get, or None without features."""
        return None if self.features is None else self.features.table

    def trainable(self, train: Integers) -> Integers:
        """Leaves out the training rows whose truth or weight is null."""
        return np.compress(self._is_trainable[train], train)

    def inputs(self, estimator: Any, rows: Integers) -> Any:
        """The `X` that this estimator gets for these rows."""
        assert self.features is not None
        return self.features.for_model(estimator, rows)

    def fit(self, estimator: Any, X: Any, train: Integers) -> Any:
        """Returns a copy of the estimator, fitted on `X` with the truth and weights of `train`."""
        weight = None if self.weight is None else self.weight[train]
        return fit_copy(estimator, X, self.truth[train], weight)

    def call(self, function: Any, train: Integers, test: Integers) -> object:
        """Calls a model that is a function. Its test rows come without the truth."""
        return function(self.source.rows[train], self._rows_without_truth[test])

    def as_predictions(self, model: Any, returned: object, rows: Integers, who: str) -> pl.Series:
        """Converts what a model returned to a Series with a value for each row.

        A function may give several values a row if the truth has several.
        """
        has_several = self.truth.dtype.is_nested()
        try:
            return as_predictions(returned, len(rows), who, has_several and not is_estimator(model))
        except InputError as error:
            if has_several and is_estimator(model):
                raise self._estimator_needs_one_value() from error
            raise

    @contextmanager
    def naming_failures(self, model: Any, who: str) -> Iterator[None]:
        """Turns an error into a RuntimeError that names `who`, unless the input is at fault."""
        try:
            yield
        except WouldAbort:
            raise
        except Exception as error:
            # A nested truth is not refused earlier, since a survival model takes event and time.
            if self.truth.dtype.is_nested() and is_estimator(model):
                raise self._estimator_needs_one_value() from error
            raise RuntimeError(f"{who} failed: {type(error).__name__}: {error}") from error

    def several_values_error(self, problem: str, *other_fixes: str) -> InputError:
        """The error for a truth that has several labels or targets a row."""
        return InputError(
            f"The truth column {self.truth.name!r} is {self.truth.dtype}, with several labels or "
            f"targets a row, but {problem}",
            "pass one of them at a time as truth=",
            *other_fixes,
        )

    def _estimator_needs_one_value(self) -> InputError:
        fix = "wrap the estimator in a function (train, test) -> predictions"
        return self.several_values_error("an estimator is validated on one", fix)

    def _check_several_values(self, positive: object) -> None:
        if "classifier" in map(kind_of, self.models.values()):
            raise self._estimator_needs_one_value()
        if positive is not None:
            raise self.several_values_error("positive= names a class of one", "drop positive=")

    @cached_property
    def _rows_without_truth(self) -> pl.DataFrame:
        return self.source.rows.drop(cs.by_name(self._truth_sources, require_all=False))


def _warn_of_unread_features(features: IntoColumns | None, features_as: FeaturesAs) -> None:
    given = {"features": features is not None, "features_as": features_as != "polars"}
    for argument in filter(given.get, given):
        reason = "every model is a function, which gets Polars frames of all columns"
        fix = "leave it out, and choose the features in the function."
        warn(Message(no_effect(argument, reason), fix))


def _check_models(models: object, has_features: bool) -> None:
    if not (isinstance(models, Mapping) and models and all(isinstance(n, str) for n in models)):
        raise InputError(
            "models must be a dict that names each model's column, such as {'logit': model}."
        )
    for name, model in models.items():
        if isinstance(model, type) or not (is_estimator(model) or callable(model)):
            raise InputError(
                f"Model {name!r} is {model!r}",
                "pass an estimator instance with fit and predict, or a function (train, test) "
                "-> predictions",
            )
        if is_estimator(model) and not has_features:
            raise InputError(f"Model {name!r} is an estimator", "list its columns in features=")


def _read_truth(source: SplitSource, truth: IntoColumn) -> pl.Series:
    column = source.read_one(truth, "truth")
    refuse_nan(column, "truth")
    return column.cast(pl.Float64) if column.dtype.is_decimal() else column


def _read_weight(source: SplitSource, weight: IntoColumn) -> pl.Series:
    column = source.read_one(weight, "weight")
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        raise InputError(
            f"The weight column {column.name!r} is {column.dtype}", "cast it to a number"
        )
    refuse_nan(column, "weight")
    column = column.cast(pl.Float64)
    if not column.is_between(0, np.inf, closed="left").all():
        raise InputError(
            f"The weight column {column.name!r} has negative or infinite values",
            "weights must be finite, and zero or more",
        )
    return column
