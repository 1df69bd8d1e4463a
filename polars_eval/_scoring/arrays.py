"""Converts arrays, lists and Series to the columns of one frame."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from polars_eval._inputs.arguments import FurtherColumn
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import as_eager
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._scoring.choice import MetricChoice


def as_frame(
    choice: MetricChoice, truth: Any, pred: Any, weight: Any
) -> tuple[pl.DataFrame, Metric]:
    """Returns a frame of the given arrays, and the metric that reads it.

    Each column is named after its argument, such as `truth`, `pred` or `scale`.
    """
    if truth is None and choice.declared.family.has_truth:
        raise InputError(f"{choice.name} needs truth=, the actual values.")
    columns = {"pred": as_column("pred", pred, is_wide="quantiles" in choice.options)}
    size, further = len(columns["pred"]), _further_columns(choice, len(columns["pred"]))
    for name, values in {"truth": truth, "weight": weight, **further}.items():
        if values is not None:
            columns[name] = as_column(name, values)
            if len(columns[name]) != size:
                raise InputError(
                    f"`{name}` has {len(columns[name]):,} values and `pred` has {size:,}",
                    "give one of each for every row",
                )
    choice = choice.with_options(**{name: pl.col(name) for name in further})
    if truth is not None and choice.takes("classes") and choice.options.get("classes") is None:
        choice = choice.with_options(classes=_evident_classes(columns["truth"], columns["pred"]))
    return pl.DataFrame(columns), choice.metric()


def _further_columns(choice: MetricChoice, size: int) -> dict[str, Any]:
    """The metric's options that have a value for each row, such as `scale`, by name."""
    declared, found = choice.declared, {}
    for name, option in declared.options.items():
        value: Any = choice.options.get(name)
        is_users_own = declared.is_custom and name not in declared.family.options
        if option.annotation is FurtherColumn:
            if value is None or isinstance(value, str | pl.Expr):
                raise InputError(f"{choice.name} needs {name}=: a number, or one for each row.")
            found[name] = np.full(size, value) if np.isscalar(value) else value
        elif is_users_own and getattr(value, "shape", None) == (size,):
            found[name] = value
    return found


def as_column(name: str, values: Any, *, is_wide: bool = False) -> pl.Series:
    """Converts the values of the argument `name` to a Series.

    A frame becomes a Struct and a matrix an Array, unless it has just one column. With `is_wide`, a
    NumPy matrix of one column stays an Array too.
    """
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, str | bytes | set | Mapping | pl.Expr | pl.LazyFrame | None):
        raise InputError(
            f"`{name}` must hold the values, as an array, a list or a Series, got "
            f"{type(values).__name__}",
            "for columns of a frame, use pe.report",
        )
    if type(values).__module__.partition(".")[0] == "pandas" or hasattr(values, "iloc"):
        values = sys.modules["pandas"].DataFrame(values).reset_index(drop=True)
    if hasattr(values, "columns"):
        frame = as_eager(values)
        return frame.to_series() if frame.width == 1 else frame.to_struct()
    if hasattr(values, "__arrow_c_array__") or hasattr(values, "__arrow_c_stream__"):
        return pl.Series(values)
    if isinstance(values, list | tuple):
        return _as_matrix(_from_items(name, values))
    if np.ma.is_masked(values):
        return as_column(name, values.tolist())
    array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    if array.ndim not in (1, 2):
        raise InputError(f"`{name}` has the shape {array.shape}", "give a value or a row per case")
    if array.shape[1:] == (1,) and not is_wide:
        array = array.ravel()
    return _from_items(name, array.tolist()) if array.dtype == object else pl.Series(array)


def _from_items(name: str, items: Any) -> pl.Series:
    """Builds a Series from Python values, in a type that fits them all.

    Polars would take the type from the first item, and cut [[1, 0], [0.5, 0.5]] to integers.
    """
    values = [item if type(item) in (int, float, str, bool) else _plain(item) for item in items]
    is_nested = any(isinstance(value, list) for value in values)
    leaves = (x for value in values for x in (value if isinstance(value, list) else [value]))
    types = set(map(type, leaves)) - {type(None)}
    if is_nested and not all(isinstance(value, list | None) for value in values):
        types.add(list)
    if len(types) < 2:
        return pl.Series(values)
    if types <= {bool, int, float}:
        dtype = pl.Float64 if float in types else pl.Int64
        return pl.Series(values, dtype=pl.List(dtype) if is_nested else dtype, strict=False)
    raise InputError(
        f"`{name}` mixes {' and '.join(sorted(kind.__name__ for kind in types))}",
        "give values of one type, with None for a missing one",
    )


def _as_matrix(column: pl.Series) -> pl.Series:
    """Converts equally long lists of 0 and 1, of Booleans or of floats to an Array.

    Any other lists are lists of labels, and stay as they are.
    """
    if not isinstance(column.dtype, pl.List):
        return column
    inner, widths = column.dtype.inner, column.list.len().drop_nulls().unique()
    if len(widths) != 1 or widths[0] < 2:
        return column
    matrix = column.list.to_array(widths[0])
    are_indicators = inner.is_integer() and matrix.arr.explode().is_between(0, 1).all()
    return matrix if are_indicators or inner.is_float() or inner == pl.Boolean else column


def _plain(item: Any) -> Any:
    """Converts NumPy values and containers to plain Python values and lists."""
    if isinstance(item, set | tuple | list | pl.Series):
        return [_plain(each) for each in item]
    return item.tolist() if hasattr(item, "tolist") else item


def _evident_classes(truth: pl.Series, pred: pl.Series) -> list[Any] | None:
    """The class of each column of a matrix, or None if the truth leaves them in doubt.

    Text labels always leave doubt, because their order is not evident.
    """
    if isinstance(truth.dtype, pl.Array):  # label indicators
        return None if isinstance(pred.dtype, pl.Struct) else list(range(truth.dtype.size))
    if isinstance(truth.dtype, pl.Struct):
        return truth.struct.fields if isinstance(pred.dtype, pl.Array) else None
    has_order = truth.dtype.is_numeric() or truth.dtype == pl.Boolean
    if not has_order or not isinstance(pred.dtype, pl.Array | pl.List):
        return None
    labels = truth.drop_nulls().unique().sort()
    labels = labels.filter(labels.is_finite()) if labels.dtype.is_float() else labels
    width = pred.dtype.size if isinstance(pred.dtype, pl.Array) else pred.list.len().max()
    return labels.to_list() if len(labels) == width else None
