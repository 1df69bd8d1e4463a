"""LightGBM ends the whole process when a Polars frame has a column that is no plain number."""

import sys
from typing import Any

import polars as pl

from polars_eval._fitting.nesting import candidates, first_to_read, is_pipeline, predictors
from polars_eval._inputs.errors import InputError, listing

_PLAIN = {pl.Boolean, pl.Float32, pl.Float64}
_PLAIN |= {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}


class WouldAbort(InputError):
    """It is the input's fault, even when it is found in the middle of a fit."""


def guard(estimator: Any, X: Any) -> None:
    """Refuse such features. A pipeline may encode them, so a step is added that checks."""
    if "lightgbm" not in sys.modules or not _others(X):
        return
    if _is_read_by_lightgbm(estimator):
        _refuse_others(X)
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
    check = (f"check_{len(earlier)}_for_lightgbm", FunctionTransformer(_refuse_others))
    pipeline.steps = [*earlier, check, last]


def _others(X: Any) -> dict[str, pl.DataType]:
    schema = X.schema if isinstance(X, pl.DataFrame) else {}
    return {name: dtype for name, dtype in schema.items() if dtype.base_type() not in _PLAIN}


def _refuse_others(X: Any) -> Any:
    if others := _others(X):
        kinds = " or ".join(dict.fromkeys(dtype.base_type().__name__ for dtype in others.values()))
        raise WouldAbort(
            f"LightGBM cannot read the feature {listing(others)} ({kinds}) from a Polars frame; "
            "pass features_as='pandas' with text as categories, or make it a plain number."
        )
    return X
