"""Frames in and out: lazy stays lazy, and everything else comes back as a DataFrame."""

import sys
from typing import Any, Protocol, TypeAlias

import polars as pl

from polars_eval._inputs.errors import InputError


class ArrowStream(Protocol):
    """A Polars DataFrame, a PyArrow table, a pandas frame, or any other Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


EagerFrame: TypeAlias = pl.DataFrame | ArrowStream
Frame: TypeAlias = pl.LazyFrame | EagerFrame


def as_lazy(frame: Frame) -> pl.LazyFrame:
    """The frame as a LazyFrame. In a pandas frame NaN means missing, so it becomes null."""
    if isinstance(frame, pl.LazyFrame | pl.DataFrame):
        return frame.lazy()
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(frame, pandas.DataFrame):
        return pl.DataFrame(
            [_from_pandas(str(name), column) for name, column in frame.items()]
        ).lazy()
    if hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pl.Series):
        return pl.DataFrame(frame).lazy()
    raise InputError(
        f"Expected a Polars frame, a PyArrow table or a pandas frame, got {type(frame).__name__}; "
        "wrap the columns in pl.DataFrame(...)."
    )


def _from_pandas(name: str, column: Any) -> pl.Series:
    """A column of mixed objects is kept as it is: it is an error only if a verb reads it."""
    try:
        return pl.Series(name, column, nan_to_null=True)
    except (TypeError, ValueError):
        return pl.Series(name, column.tolist(), dtype=pl.Object)


def as_eager(frame: Frame) -> pl.DataFrame:
    """The frame as a DataFrame, collected if it is lazy."""
    return frame if isinstance(frame, pl.DataFrame) else as_lazy(frame).collect()
