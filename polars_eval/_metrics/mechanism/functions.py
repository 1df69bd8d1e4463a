"""The decorator that declares a metric and turns its formula into the public function."""

import inspect
import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypeAlias

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._metrics.mechanism.declaration import (
    BUILT_IN,
    DECLARED,
    Better,
    Declaration,
    Metric,
    built_in,
)
from polars_eval._metrics.mechanism.expression import expression
from polars_eval._metrics.mechanism.families import Family
from polars_eval._metrics.mechanism.help.page import help_of
from polars_eval._metrics.mechanism.help.signature import signature_of

ANY = (-math.inf, math.inf)
NON_NEGATIVE = (0.0, math.inf)
UNIT = (0.0, 1.0)
SIGNED_UNIT = (-1.0, 1.0)


MetricFunction: TypeAlias = Callable[..., pl.Expr]


def metric(
    family: Family, better: Better, bounds: tuple[float, float], **facts: Any
) -> Callable[[Callable[..., pl.Expr]], MetricFunction]:
    """Declares a formula as a metric. `Declaration` explains the arguments, and lists the facts."""

    def declare(formula: Callable[..., pl.Expr]) -> MetricFunction:
        name, doc = formula.__name__, inspect.getdoc(formula) or ""
        return publish(name, Declaration(name, family, formula, better, bounds, doc=doc, **facts))

    return declare


def alias(name: str, function: MetricFunction) -> MetricFunction:
    """Publishes a built-in metric under a second name."""
    return publish(name, BUILT_IN[function.__name__])


def publish(name: str, declared: Declaration) -> MetricFunction:
    """Adds the declaration to the catalogue under this name, and returns its public function."""
    DECLARED[name] = declared
    if not declared.is_custom:
        BUILT_IN[name] = declared
    return function_of(name)


def function_of(name: str) -> MetricFunction:
    """The public function of the metric that has this name at present."""
    return _function(name, DECLARED[name])


@lru_cache(maxsize=256)
def _function(name: str, declared: Declaration) -> MetricFunction:
    with_options = partial(Metric if declared.is_custom else built_in, name)

    def function(pred: IntoColumn, **options: Any) -> pl.Expr:
        truth, weight = options.pop("truth", None), options.pop("weight", None)
        if truth is None and declared.family.has_truth:
            raise TypeError(f"{name}() needs the keyword argument truth=")
        return expression(with_options(**options), pred, truth, weight)

    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = declared.formula.__module__, help_of(name, declared)
    function.__dict__.update(
        __signature__=signature_of(declared), _metric=with_options, _declaration=declared
    )
    return function


def catalog() -> pl.DataFrame:
    """List every metric with its `name`, its `task`, which way is `better`, and a `summary`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> pe.catalog().filter(name="mae").row(0)
    ('mae', 'regression', 'lower', 'Mean absolute error.')
    """
    rows = [
        (name, d.family.task, d.better, d.summary if name == d.name else f"The same as {d.name}.")
        for name, d in DECLARED.items()
    ]
    return pl.DataFrame(rows, ["name", "task", "better", "summary"], orient="row")
