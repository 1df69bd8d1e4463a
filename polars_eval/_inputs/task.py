"""Infers from the data whether a task is binary, multiclass or regression."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import polars as pl

from polars_eval._inputs.columns import Column, IntoColumn, as_expr
from polars_eval._inputs.labels import BINARY_CODINGS, Label

Task: TypeAlias = Literal["binary", "multiclass", "regression"]

_MOST_INTEGER_CLASSES = 50  # our choice: more distinct integers are taken for counts


def infer_task(
    frame: pl.LazyFrame,
    truth: IntoColumn,
    pred: Sequence[IntoColumn],
    positive: Label | None = None,
    threshold: object = None,
) -> Task:
    """Infers the task from the options and column types, and reads values only if it must."""
    if positive is not None or threshold is not None:
        return "binary"
    names = frame.collect_schema()
    models = {f"pred_{n}": as_expr(column, "pred", names) for n, column in enumerate(pred)}
    rows = frame.select(truth=as_expr(truth, "truth", names), **models)
    actual, *predicted = (Column(pl.col(n), t, n) for n, t in rows.collect_schema().items())
    if actual.is_boolean or any(column.is_boolean for column in predicted):
        return "binary"
    if nested := [column for column in predicted if column.is_nested]:
        return (
            "binary" if actual.is_number and all(map(_has_binary_fields, nested)) else "multiclass"
        )
    if not all(column.is_number for column in (actual, *predicted)):
        # Text labels with scores are binary, and the report then asks for positive=.
        return "binary" if any(column.is_number for column in predicted) else "multiclass"

    y, *ps = (column.values.cast(pl.Float64).fill_nan(None) for column in (actual, *predicted))
    binary, whole, probabilities = (
        rows.select(
            binary=pl.any_horizontal(y.is_in([*map(float, both)]).all() for both in BINARY_CODINGS),
            whole=pl.all_horizontal((values == values.floor()).all() for values in (y, *ps)),
            probabilities=pl.all_horizontal(
                (y == y.floor()).all(), *(p.is_between(0, 1).all() for p in ps)
            ),
        )
        .collect()
        .row(0)
    )
    if binary:
        return "binary"
    if not (whole or probabilities):
        return "regression"
    n_classes = rows.select(y.drop_nulls().n_unique()).collect().item()
    if whole:
        return "multiclass" if n_classes <= _MOST_INTEGER_CLASSES else "regression"
    # Probabilities for classes coded 1 and 2, say. The report then asks for positive=.
    return "binary" if n_classes == 2 else "regression"


def _has_binary_fields(column: Column) -> bool:
    """Whether the column is a Struct whose fields are named 0 and 1, or -1 and 1."""
    fields = column.dtype.fields if isinstance(column.dtype, pl.Struct) else []
    return {field.name for field in fields} in [set(map(str, both)) for both in BINARY_CODINGS]
