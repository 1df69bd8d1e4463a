"""Keeps columns that are not plain numbers from LightGBM, which would abort the whole process."""

import sys
from typing import Any

import polars as pl

from polars_eval._fitting.nesting import candidates, first_to_read, is_pipeline, predictors
from polars_eval._inputs.errors import InputError, listing

_PLAIN = {pl.Boolean, pl.Float32, pl.Float64}
_PLAIN |= {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}


class WouldAbort(InputError):
    """LightGBM was about to get a column that it cannot read.

    The input is at fault, so this is not reported as a model's failure, even in the middle of a
    fit.
    """


def guard(estimator: Any, X: Any) -> None:
    """Raises `WouldAbort` if LightGBM would get features that it cannot read.

    A pipeline may encode such features first, so it is changed in place to check before its last
    step.
    """
    if "lightgbm" not in sys.modules or not _unreadable_columns(X):
        return
    if _is_read_by_lightgbm(estimator):
        _refuse_unreadable(X)
    for part in list(predictors(estimator)):
        if is_pipeline(part) and _is_read_by_lightgbm(part.steps[-1][1]):
            _check_before_last_step(part)
        elif any(map(_is_read_by_lightgbm, candidates(part))) and is_pipeline(part.estimator):
            _check_before_last_step(part.estimator)


def _is_read_by_lightgbm(estimator: Any) -> bool:
    model = getattr(sys.modules["lightgbm"], "LGBMModel", ())
    return any(isinstance(each, model) for each in first_to_read(estimator))


def _check_before_last_step(pipeline: Any) -> None:
    from sklearn.preprocessing import FunctionTransformer

    *earlier, last = pipeline.steps
    check = (f"check_{len(earlier)}_for_lightgbm", FunctionTransformer(_refuse_unreadable))
    pipeline.steps = [*earlier, check, last]


def _unreadable_columns(X: Any) -> dict[str, pl.DataType]:
    """The names and types of a Polars frame's columns that are not plain numbers or Booleans."""
    schema = X.schema if isinstance(X, pl.DataFrame) else {}
    return {name: dtype for name, dtype in schema.items() if dtype.base_type() not in _PLAIN}


def _refuse_unreadable(X: Any) -> Any:
    """Raises if LightGBM cannot read `X`, and otherwise returns it, as a pipeline's step must."""
    if unreadable := _unreadable_columns(X):
        kinds = " or ".join(
            dict.fromkeys(dtype.base_type().__name__ for dtype in unreadable.values())
        )
        raise WouldAbort(
            f"LightGBM cannot read the feature {listing(unreadable)} ({kinds}) from a Polars frame",
            "pass features_as='pandas' with text as categories",
            "make it a plain number",
        )
    return X
