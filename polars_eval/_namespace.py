"""Registers `.eval` on expressions and frames. It only forwards to the typed functions."""

import inspect
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

import polars as pl

from polars_eval._inputs.errors import did_you_mean
from polars_eval._metrics.mechanism.declaration import DECLARED
from polars_eval._metrics.mechanism.functions import function_of

VERBS: dict[str, Callable[..., Any]] = {}


@pl.api.register_expr_namespace("eval")
class Metrics:
    """`pl.col("pred").eval.mae("truth")`, and so on for every metric in `pe.catalog()`."""

    def __init__(self, pred: pl.Expr) -> None:
        self._pred = pred

    def __dir__(self) -> list[str]:
        return list(DECLARED)

    def __getattr__(self, name: str) -> Callable[..., pl.Expr]:
        if name not in DECLARED:
            raise AttributeError(f"There is no metric {name!r}.{did_you_mean(name, DECLARED)}")
        function = function_of(name)

        def method(truth: Any = None, **options: Any) -> pl.Expr:
            return function(self._pred, truth=truth, **options)

        _, *parameters = inspect.signature(function).parameters.values()
        update_wrapper(method, function).__dict__["__signature__"] = inspect.Signature(
            [
                p.replace(kind=p.POSITIONAL_OR_KEYWORD) if p.name == "truth" else p
                for p in parameters
            ]
        )
        return method


@pl.api.register_dataframe_namespace("eval")
@pl.api.register_lazyframe_namespace("eval")
class Verbs:
    """`frame.eval.report(...)` is `pe.report(frame, ...)`, and so on for every verb."""

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame = frame

    def __dir__(self) -> list[str]:
        return list(VERBS)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in VERBS:
            raise AttributeError(f"There is no verb {name!r}.{did_you_mean(name, VERBS)}")
        method = partial(VERBS[name], self._frame)
        method.__doc__ = VERBS[name].__doc__
        return method


def register(*verbs: Any) -> None:
    VERBS.update({verb.__name__: verb for verb in verbs})
