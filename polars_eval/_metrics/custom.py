"""Metrics that users define."""

import inspect
import math
from collections.abc import Callable
from typing import Any, Literal

import polars as pl

from polars_eval._inputs import numbers
from polars_eval._inputs.columns import Column, is_row_by_row
from polars_eval._inputs.errors import InputError
from polars_eval._metrics import families
from polars_eval._metrics.declaration import DECLARED, Better, Declaration
from polars_eval._metrics.functions import publish
from polars_eval._metrics.options import checked
from polars_eval._metrics.views import Probabilities, Totals
from polars_eval._statistics.class_table import Counts

_COUNTS = ("tp", "fp", "fn", "tn")
_RESERVED = {"truth", "pred", "weight", "positive", "threshold", "classes", "average"}
_Task = Literal["regression", "probability", "text"]


def define_metric(
    *,
    better: Better,
    task: _Task | None = None,
    name: str | None = None,
    bounds: tuple[float, float] = (-math.inf, math.inf),
) -> Callable[[Callable[..., pl.Expr]], Callable[..., pl.Expr]]:
    """Make a metric of a function of Polars expressions.

    The function's arguments say what it is. With `truth` and `pred` it gives a value per row, and
    the metric is their weighted mean. With any of `tp`, `fp`, `fn` and `tn` it is a formula over
    those counts. Keyword-only arguments become options. The metric then works wherever a built-in
    one does. Defining a name again replaces it, unless it is built in.

    Parameters
    ----------
    better
        "higher", "lower", or "zero" for nearer to zero.
    task
        For a value per row. With "probability", `truth` is 1.0 or 0.0 (the metric takes
        `positive=`) and `pred` is checked to lie in [0, 1]. Otherwise numbers come as Float64 and
        other types as they are; "text" only files the metric under that task in the catalogue.
    name
        By default the function's.
    bounds
        The lowest and highest value that the metric can take; intervals stay within them.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> @pe.define_metric(better="higher")
    ... def within(truth, pred, *, margin=1.0):
    ...     return (pred - truth).abs() <= margin
    >>> df = pl.DataFrame({"y": [1, 2, 3, 4], "p": [1, 5, 2, 6]})
    >>> df.select(pl.col("p").eval.within("y", margin=2)).item()
    0.75
    """
    checked("better", better, Better)
    checked("task", task, _Task | None)

    def define(function: Callable[..., pl.Expr]) -> Callable[..., pl.Expr]:
        label = name or function.__name__
        if not label.isidentifier() or label.startswith("_"):
            raise InputError(
                f"{label!r} cannot name a metric; pass a plain name= such as 'my_loss'."
            )
        if label in DECLARED and not DECLARED[label].is_custom:
            raise InputError(f"{label!r} is a built-in metric; choose another name.")
        parameters = inspect.signature(function).parameters.values()
        options = [p for p in parameters if p.kind is p.KEYWORD_ONLY]
        reads = [p.name for p in parameters if p not in options]
        if _RESERVED & {option.name for option in options}:
            raise InputError(f"An option of {label} has a name that all metrics use; rename it.")

        formula: Callable[..., pl.Expr]
        if set(reads) == {"truth", "pred"}:
            family, formula = _FAMILIES[task or "regression"], _mean_of(function)
        elif reads and set(reads) <= set(_COUNTS):
            family, formula = families.AVERAGED_COUNTS, _over_counts(function, reads)
        else:
            raise InputError(
                f"{label} takes ({', '.join(reads)}); a metric takes (truth, pred) or some of "
                "(tp, fp, fn, tn), and then its options after a *."
            )
        view = inspect.Parameter("view", inspect.Parameter.POSITIONAL_ONLY)
        formula.__dict__["__signature__"] = inspect.Signature([view, *options])
        declared = Declaration(
            label,
            family,
            formula,
            better,
            bounds,
            undefined="the formula gives no finite number",
            form=None if family.task == "decision" else "mean",
            doc=inspect.getdoc(function) or "",
            is_custom=True,
        )
        return publish(label, declared)

    return define


_FAMILIES = {
    "regression": families.NUMBERS,
    "probability": families.PROBABILITIES,
    "text": families.Family("text", {}, families.NUMBERS.over_rows),
}


def _mean_of(function: Callable[..., pl.Expr]) -> Callable[..., pl.Expr]:
    def formula(view: Totals, **options: Any) -> pl.Expr:
        rows = view.rows
        if isinstance(view, Probabilities):
            given = {"truth": rows.is_positive().cast(pl.Float64), "pred": rows.probability()}
            types: dict[str, pl.DataType] = dict.fromkeys(given, pl.Float64())
        else:
            given = {"truth": _plain(rows.truth), "pred": _plain(rows.pred)}
            types = {"truth": _plain_type(rows.truth), "pred": _plain_type(rows.pred)}
        on_columns = _expression(function, **{name: pl.col(name) for name in given}, **options)
        if others := set(on_columns.meta.root_names()) - set(given):
            raise InputError(
                f"{function.__name__} reads the column {min(others)!r}; a metric sees only its "
                "arguments, so pass more columns in a Struct, as truth=pl.struct(…)."
            )
        if not is_row_by_row(on_columns, types):
            raise InputError(
                f"{function.__name__} must give one value per row, from that row alone; "
                "leave out mean() and the like, since the metric takes the mean itself."
            )
        per_row = _expression(function, **given, **options)
        # A null would drop out of the sum and flatter the mean; NaN makes it undefined.
        return view.mean(rows.masked(per_row.cast(pl.Float64).fill_null(math.nan)))

    return formula


def _over_counts(function: Callable[..., pl.Expr], reads: list[str]) -> Callable[..., pl.Expr]:
    def formula(counts: Counts, **options: Any) -> pl.Expr:
        return _expression(function, **{name: getattr(counts, name) for name in reads}, **options)

    return formula


def _plain_type(column: Column) -> pl.DataType:
    return pl.Float64() if column.is_number else pl.String() if column.is_text else column.dtype


def _plain(column: Column) -> pl.Expr:
    return numbers.number(column) if column.is_number else column.values.cast(_plain_type(column))


def _expression(function: Callable[..., pl.Expr], /, **arguments: Any) -> pl.Expr:
    result = function(**arguments)
    if not isinstance(result, pl.Expr):
        raise InputError(f"{function.__name__} must return a Polars expression, got {result!r}.")
    return result
