"""Works out from the data what kind of problem it is."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import polars as pl

from polars_eval._inputs.columns import Column, IntoColumn, as_expr
from polars_eval._inputs.labels import Label

Task: TypeAlias = Literal["binary", "multiclass", "regression"]

_MOST_INTEGER_CLASSES = 50  # beyond this, whole numbers are taken for counts


def infer_task(
    frame: pl.LazyFrame,
    truth: IntoColumn,
    pred: Sequence[IntoColumn],
    positive: Label | None = None,
    threshold: object = None,
) -> Task:
    """Reads the truth, and the first prediction, only where their types leave the task open."""
    if positive is not None or threshold is not None:
        return "binary"
    rows = frame.select(truth=as_expr(truth, "truth"), pred=as_expr(pred[0], "pred"))
    actual, predicted = (Column(pl.col(n), t, n) for n, t in rows.collect_schema().items())
    if predicted.is_nested:
        return "multiclass"
    if actual.is_boolean or predicted.is_boolean:
        return "binary"
    if not actual.is_number or not predicted.is_number:
        # Text labels with scores are binary, and the report then asks for positive=.
        return "binary" if predicted.is_number else "multiclass"

    y, p = (column.values.cast(pl.Float64).fill_nan(None) for column in (actual, predicted))
    binary, whole = (
        rows.select(
            binary=y.is_in([0.0, 1.0]).all() | y.is_in([-1.0, 1.0]).all(),
            whole=((y == y.floor()) & (p == p.floor())).all(),
        )
        .collect()
        .row(0)
    )
    if binary:
        return "binary"
    if whole and rows.select(y.drop_nulls().n_unique()).collect().item() <= _MOST_INTEGER_CLASSES:
        return "multiclass"
    return "regression"
