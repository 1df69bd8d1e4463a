"""Registers the `.eval` namespace on expressions and frames.

Its methods only forward to the package's typed functions.
"""

import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any

import polars as pl

from polars_eval._help import complete_help
from polars_eval._inputs.errors import did_you_mean
from polars_eval._metrics.mechanism.declaration import DECLARED
from polars_eval._metrics.mechanism.functions import function_of
from polars_eval._metrics.mechanism.help.signature import written

VERBS: dict[str, Callable[..., Any]] = {}


@pl.api.register_expr_namespace("eval")
class Metrics:
    """The `.eval` namespace of an expression, with a method for each metric in `pe.catalog()`.

    For example, `pl.col("pred").eval.mae("truth")`.
    """

    def __init__(self, pred: pl.Expr) -> None:
        self._pred = pred

    def __dir__(self) -> list[str]:
        return list(DECLARED)

    def __getattr__(self, name: str) -> Callable[..., pl.Expr]:
        if name not in DECLARED:
            raise AttributeError(
                f"There is no metric {name!r}. {did_you_mean(name, DECLARED)}".strip()
            )
        return MethodType(_as_expression_method(function_of(name)), self)


@pl.api.register_dataframe_namespace("eval")
@pl.api.register_lazyframe_namespace("eval")
class Verbs:
    """The `.eval` namespace of a frame: `frame.eval.report(...)` is `pe.report(frame, ...)`."""

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame = frame

    def __dir__(self) -> list[str]:
        return list(VERBS)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        raise AttributeError(f"There is no verb {name!r}. {did_you_mean(name, VERBS)}".strip())


def register(*verbs: Any) -> None:
    """Makes each verb a method of `frame.eval`, and completes its help."""
    for verb in verbs:
        verb.__doc__ = complete_help(verb)
        VERBS[verb.__name__] = verb
        setattr(Verbs, verb.__name__, _as_frame_method(verb))


def _as_expression_method(function: Callable[..., pl.Expr]) -> Callable[..., pl.Expr]:
    def method(self: Metrics, /, truth: Any = None, **options: Any) -> pl.Expr:
        return function(self._pred, truth=truth, **options)

    return _described_as(function, method)


def _as_frame_method(verb: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Verbs, /, *args: Any, **kwargs: Any) -> Any:
        return verb(self._frame, *args, **kwargs)

    return _described_as(verb, method)


def _described_as(function: Callable[..., Any], method: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the method the function's name, help and signature, with `self` in the first place."""
    signature = inspect.signature(function)
    first, *others = signature.parameters.values()
    if first.name == "pred":  # a metric's method takes the truth by position too
        others = [
            p.replace(kind=p.POSITIONAL_OR_KEYWORD) if p.name == "truth" else p for p in others
        ]
    parameters = [
        inspect.Parameter("self", first.POSITIONAL_ONLY),
        *(
            p if p.annotation is p.empty else p.replace(annotation=written(p.annotation))
            for p in others
        ),
    ]
    method.__name__ = method.__qualname__ = function.__name__
    method.__module__, method.__doc__ = "polars_eval", function.__doc__
    method.__dict__["__signature__"] = inspect.Signature(parameters)
    return method
