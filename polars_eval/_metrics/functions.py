"""The decorator that declares a metric and turns its formula into the public function."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol, Unpack, cast

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._metrics.declaration import DECLARED, Better, Declaration, Metric
from polars_eval._metrics.expression import expression
from polars_eval._metrics.families import Family
from polars_eval._metrics.options import Options

ANY = (-math.inf, math.inf)
NON_NEGATIVE = (0.0, math.inf)
UNIT = (0.0, 1.0)
SIGNED_UNIT = (-1.0, 1.0)


class MetricFunction(Protocol):
    __name__: str

    def __call__(
        self,
        pred: IntoColumn,
        *,
        truth: IntoColumn,
        weight: IntoColumn | None = None,
        **options: Unpack[Options],
    ) -> pl.Expr: ...


def metric(
    family: Family,
    better: Better,
    bounds: tuple[float, float],
    *,
    undefined: str = "",
    form: Literal["proportion", "mean", "count", "sum"] | None = None,
    best_quantile: Callable[[Mapping[str, Any]], float] | None = None,
) -> Callable[[Callable[..., pl.Expr]], MetricFunction]:
    """Declares a formula as a metric. `Declaration` explains the arguments."""

    def declare(formula: Callable[..., pl.Expr]) -> MetricFunction:
        name, doc = formula.__name__, inspect.getdoc(formula) or ""
        facts = (better, bounds, undefined, form, best_quantile, doc)
        return publish(name, Declaration(name, family, formula, *facts))

    return declare


def alias(name: str, function: MetricFunction) -> MetricFunction:
    return publish(name, DECLARED[function.__name__])


def publish(name: str, declared: Declaration) -> MetricFunction:
    DECLARED[name] = declared
    return function_of(name)


def function_of(name: str) -> MetricFunction:
    declared = DECLARED[name]

    def function(pred: IntoColumn, **options: Any) -> pl.Expr:
        truth, weight = options.pop("truth", None), options.pop("weight", None)
        if truth is None and declared.family.has_truth:
            raise TypeError(f"{name}() needs the keyword argument truth=")
        return expression(Metric(name, **options), pred, truth, weight)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        inspect.Parameter("pred", inspect.Parameter.POSITIONAL_OR_KEYWORD),
        *([inspect.Parameter("truth", keyword)] if declared.family.has_truth else []),
        inspect.Parameter("weight", keyword, default=None),
        *(option.replace(annotation=option.empty) for option in declared.options.values()),
    ]
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = declared.formula.__module__, declared.doc
    function.__dict__.update(__signature__=inspect.Signature(parameters), _is_metric=True)
    return cast(MetricFunction, function)


def catalog() -> pl.DataFrame:
    """Every metric: its `name`, its `task`, which way is `better`, and a `summary`.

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
