"""Metrics that users define."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import polars as pl

from polars_eval._inputs import numbers, predictions
from polars_eval._inputs.arguments import checked
from polars_eval._inputs.columns import Column, is_row_by_row
from polars_eval._inputs.errors import InputError
from polars_eval._messages import kwarg, python
from polars_eval._metrics.mechanism import families
from polars_eval._metrics.mechanism.declaration import Better, Declaration
from polars_eval._metrics.mechanism.functions import publish
from polars_eval._metrics.mechanism.views import Probabilities, Totals
from polars_eval._statistics.class_table import Counts

_COUNTS = ("tp", "fp", "fn", "tn")
_RESERVED = {"truth", "pred", "weight", "positive", "threshold", "classes", "average"}
# Users cannot redefine the metrics of version 0.1. They can redefine any later built-in metric,
# since their own metric of that name may be the older one.
_FIRST_BUILT_INS = """
accuracy average_precision balanced_accuracy bias brier cohen_kappa cross_entropy deviance ece
explained_variance f1 fbeta flag_rate fn fnr fp fpr gamma_deviance gini huber jaccard
kl_divergence ks lift_at_k log_likelihood log_loss mae mape max_error mcc median_ae mse ndcg
negative_likelihood_ratio npv pearson perplexity pinball poisson_deviance
positive_likelihood_ratio precision precision_at_k precision_at_recall r2 recall recall_at_k
recall_at_precision rmse rmsle roc_auc sensitivity smape spearman specificity sse tn
token_perplexity top_k_accuracy tp tweedie_deviance wape youden_j
"""
_TRIAL_COUNTS = {"tp": [7, 40, 900], "fp": [3, 170, 20], "fn": [2, 90, 310], "tn": [11, 2300, 50]}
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
    those counts. Keyword-only arguments become options; one that is given as an expression is a
    further column. The metric then works wherever a built-in one does. Defining a name again
    replaces it, except for the built-in metrics of version 0.1.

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

    Notes
    -----
    Numbers are checked for NaN and infinity, and text arrives as String. The truth may be a Struct
    of several columns. A row where a further column is null is missing, for every metric of that
    call. If a row's value is null, NaN or infinite, the metric is null with a note. Values are
    clipped to `bounds`, so give them only if they hold.

    The function is called anew for each query, so it sees the current value of any variable that it
    reads. A saved summary that was made with another definition is refused.

    Your metric may take the name of one that was added after version 0.1. It then wins in `.eval`
    and in `metrics`, while presets keep the built-in one.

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
        return publish(label, declare_custom(function, label, better, task, bounds))

    return define


def declare_custom(
    function: Callable[..., pl.Expr],
    label: str,
    better: Better,
    task: _Task | None,
    bounds: tuple[float, float],
) -> Declaration:
    """Declares a user's function as the metric `label`, without adding it to the catalogue."""
    if not label.isidentifier() or label.startswith("_"):
        raise InputError(
            f"{label!r} cannot name a metric",
            "pass a plain " + kwarg("name") + " such as 'my_loss'",
        )
    if label in _FIRST_BUILT_INS.split():
        raise InputError(f"{label!r} is a built-in metric", "choose another name")
    parameters = inspect.signature(function).parameters.values()
    options = [p for p in parameters if p.kind is p.KEYWORD_ONLY]
    reads = [p.name for p in parameters if p not in options]
    if _RESERVED & {option.name for option in options}:
        raise InputError(f"An option of {label} has a name that all metrics use", "rename it")

    formula: Callable[..., pl.Expr]
    facts: dict[str, Any] = {"form": "mean"}
    if set(reads) == {"truth", "pred"}:
        family, formula = _FAMILIES[task or "regression"], _mean_of(function)
    elif reads and set(reads) <= set(_COUNTS):
        family, formula = families.AVERAGED_COUNTS, _over_counts(function, reads)
        facts = {"with_options": partial(_size_dependence, formula)}
    else:
        raise InputError(
            f"{label} takes ({', '.join(reads)})",
            "a metric takes (truth, pred) or some of (tp, fp, fn, tn), and then its "
            "options after a *",
        )
    view = inspect.Parameter("view", inspect.Parameter.POSITIONAL_ONLY)
    formula.__dict__["__signature__"] = inspect.Signature([view, *options])
    return Declaration(
        label,
        family,
        formula,
        better,
        bounds,
        undefined="the formula gives no finite number",
        best_constant="unknown",
        doc=inspect.getdoc(function) or "",
        definition=(function, label, better, task, bounds),
        **facts,
    )


_ANYTHING = replace(families.NUMBERS, options={}, kinds=[predictions.ANYTHING])
_FAMILIES = {
    "regression": _ANYTHING,
    "probability": families.PROBABILITIES,
    "text": replace(_ANYTHING, task="text"),
}


def _mean_of(function: Callable[..., pl.Expr]) -> Callable[..., pl.Expr]:
    """Turns a user's function of one row into a formula for its weighted mean."""

    def formula(view: Totals, **options: Any) -> pl.Expr:
        rows = view.rows
        if isinstance(view, Probabilities):
            given = {"truth": rows.is_positive().cast(pl.Float64), "pred": rows.probability()}
            types: dict[str, pl.DataType] = dict.fromkeys(given, pl.Float64())
        else:
            given = {"truth": _plain(rows.truth), "pred": _plain(rows.pred)}
            types = {"truth": _plain_type(rows.truth), "pred": _plain_type(rows.pred)}
        for name in [name for name, value in options.items() if isinstance(value, Column)]:
            given[name], types[name] = _plain(options[name]), _plain_type(options.pop(name))
        on_columns = _call_for_expression(
            function, **{name: pl.col(name) for name in given}, **options
        )
        if others := set(on_columns.meta.root_names()) - set(given):
            raise InputError(
                f"{function.__name__} reads the column {min(others)!r}",
                python(
                    "a metric sees only its arguments, so pass more columns as options, or in a "
                    "Struct, as truth=pl.struct(…)"
                ),
            )
        if not is_row_by_row(on_columns, types):
            raise InputError(
                f"{function.__name__} must give one value per row, from that row alone",
                python("leave out mean() and the like, since the metric takes the mean itself"),
            )
        per_row = _call_for_expression(function, **given, **options)
        # A null would drop out of the sum and flatter the mean; NaN makes it undefined.
        return view.mean(rows.masked(per_row.cast(pl.Float64).fill_null(math.nan)), "sum")

    return formula


def _over_counts(function: Callable[..., pl.Expr], reads: list[str]) -> Callable[..., pl.Expr]:
    """Turns a user's function of some of tp, fp, fn and tn into a formula over `Counts`."""

    def formula(counts: Counts, **options: Any) -> pl.Expr:
        return _call_for_expression(
            function, **{name: getattr(counts, name) for name in reads}, **options
        )

    return formula


def _size_dependence(
    formula: Callable[..., pl.Expr], options: Mapping[str, Any]
) -> dict[str, bool]:
    """Finds the fact `grows_with_rows`, by testing whether doubled counts change the value."""
    own = {name: value for name, value in options.items() if name not in _RESERVED}
    if any(isinstance(value, pl.Expr) and value.meta.root_names() for value in own.values()):
        raise InputError("A formula over counts sees no rows, so its options cannot be columns.")
    value, counts = formula(Counts.columns(), **own).cast(pl.Float64), pl.DataFrame(_TRIAL_COUNTS)
    once, twice = ((counts * times).select(value).to_numpy() for times in (1, 2))
    return {"grows_with_rows": not np.allclose(once, twice, rtol=1e-6, atol=1e-12, equal_nan=True)}


def _plain_type(column: Column) -> pl.DataType:
    return pl.Float64() if column.is_number else pl.String() if column.is_text else column.dtype


def _plain(column: Column) -> pl.Expr:
    """The column as a user's function gets it: numbers as Float64, and text as String."""
    return numbers.number(column) if column.is_number else column.values.cast(_plain_type(column))


def _call_for_expression(function: Callable[..., pl.Expr], /, **arguments: Any) -> pl.Expr:
    result = function(**arguments)
    if not isinstance(result, pl.Expr):
        raise InputError(f"{function.__name__} must return a Polars expression, got {result!r}.")
    return result
