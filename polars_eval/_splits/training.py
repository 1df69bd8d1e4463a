"""What models learn from, checked once, and one model's round on one fold."""

from typing import Any

import numpy as np
import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError, listing
from polars_eval._splits.columns import (
    Integers,
    IntoColumns,
    expressions,
    read,
    read_one,
    refuse_nan,
)
from polars_eval._splits.estimators import Classes, fit_copy, is_estimator, predict


class Training:
    """The rows with their truth, features and weights."""

    def __init__(
        self,
        rows: pl.DataFrame,
        truth: IntoColumn,
        features: IntoColumns | None,
        weight: IntoColumn | None,
        positive: object,
    ) -> None:
        self.rows = rows
        self.truth = _read_truth(rows, truth)
        self.rows_without_truth = rows.drop(_sources(rows, truth, "truth"))
        self.features = pl.DataFrame() if features is None else self._read_features(features)
        self.weight = None if weight is None else _read_weight(rows, weight)
        self.classes = Classes(self.truth, positive)
        self.can_teach = self.truth.is_not_null().to_numpy()
        if self.weight is not None:
            self.can_teach = self.can_teach & self.weight.is_not_null().to_numpy()

    def fit_and_predict(self, model: Any, train: Integers, test: Integers) -> object:
        train = train[self.can_teach[train]]
        if not is_estimator(model):
            return model(self.rows[train], self.rows_without_truth[test])
        weight = None if self.weight is None else self.weight[train]
        fitted = fit_copy(model, self.features[train], self.truth[train], weight)
        return predict(fitted, self.features[test], self.classes)

    def _read_features(self, features: IntoColumns) -> pl.DataFrame:
        columns = read(self.rows, features, "features")
        allowed = self.rows_without_truth.columns
        sources = _sources(self.rows, features, "features")
        if leaked := [name for name in sources if name not in allowed]:
            raise InputError(
                f"The truth column {listing(leaked)} is among the features, so a model would be "
                "given the answer; remove it from features=."
            )
        names = pl.Series([column.name for column in columns])
        if repeated := names.filter(~names.is_first_distinct()).to_list():
            raise InputError(
                f"features= has the column {listing(repeated)} twice; drop one, or alias it."
            )
        return pl.DataFrame(columns)


def _sources(rows: pl.DataFrame, columns: IntoColumns, argument: str) -> list[str]:
    """The frame's columns that the expressions read, by name or through a selector."""
    sources: set[str] = set()
    pending = expressions(columns, argument)
    while pending:
        expression = pending.pop()
        if inputs := expression.meta.pop(schema=rows.schema):
            pending += inputs
        elif expression.meta.is_column_selection():
            sources.update(rows.lazy().select(expression).collect_schema())
    return [name for name in rows.columns if name in sources]


def _read_truth(rows: pl.DataFrame, truth: IntoColumn) -> pl.Series:
    column = read_one(rows, truth, "truth")
    refuse_nan(column, "truth")
    return column.cast(pl.Float64) if column.dtype.is_decimal() else column


def _read_weight(rows: pl.DataFrame, weight: IntoColumn) -> pl.Series:
    column = read_one(rows, weight, "weight")
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        raise InputError(
            f"The weight column {column.name!r} is {column.dtype}; cast it to a number."
        )
    refuse_nan(column, "weight")
    column = column.cast(pl.Float64)
    if not column.is_between(0, np.inf, closed="left").all():
        raise InputError(
            f"The weight column {column.name!r} has negative or infinite values; weights must be "
            "finite, and zero or more."
        )
    return column
