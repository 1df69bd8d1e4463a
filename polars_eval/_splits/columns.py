"""Reading the columns that an argument names, and numbering their values."""

from collections.abc import Container, Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_eval._inputs.arguments import require_columns
from polars_eval._inputs.columns import IntoColumn, as_expr, is_pattern, is_text
from polars_eval._inputs.errors import InputError, listing

IntoColumns: TypeAlias = IntoColumn | Sequence[IntoColumn]
Integers: TypeAlias = NDArray[np.int64]


def expressions(columns: IntoColumns, argument: str, names: Container[str] = ()) -> list[pl.Expr]:
    """Turns an argument into a list of expressions. A string in `names` is never a pattern."""
    items: list[Any] = list(columns) if isinstance(columns, list | tuple) else [columns]
    if not items or not all(isinstance(item, str | pl.Expr) for item in items):
        got = repr(columns) if isinstance(columns, list | tuple) else type(columns).__name__
        raise InputError(
            f"{argument}= takes column names or expressions, got {got[:60]}",
            "put the values in the frame and pass the column's name",
        )
    return [as_expr(item, argument, names) for item in items]


def named_in(columns: IntoColumns, argument: str) -> list[str]:
    """The names of the columns that the argument refers to, leaving out selectors."""
    names = (name for item in expressions(columns, argument) for name in item.meta.root_names())
    return list(dict.fromkeys(names))


def require(available: Sequence[str], columns: IntoColumns, argument: str) -> None:
    """Raises if the argument names a column that is not available."""
    require_columns(named_in(columns, argument), available, argument)


def sources_of(frame: pl.DataFrame, columns: IntoColumns, argument: str) -> list[str]:
    """The names of the frame's columns that the argument reads, by name or through a selector."""
    sources: set[str] = set()
    pending = expressions(columns, argument, frame.columns)
    while pending:
        expression = pending.pop()
        if inputs := expression.meta.pop(schema=frame.schema):
            pending += inputs
        elif expression.meta.is_column_selection():
            sources.update(frame.lazy().select(expression).collect_schema())
    return [name for name in frame.columns if name in sources]


def read(frame: pl.DataFrame, columns: IntoColumns, argument: str) -> list[pl.Series]:
    """Evaluates the argument like `select`, but refuses Object columns and gives working names."""
    found = select(frame, columns, argument)
    for column in found:
        if column.dtype == pl.Object:
            raise InputError(
                f"The {argument} column {column.name!r} holds Python objects of mixed or unknown "
                "types",
                "convert it to one type first, such as text",
            )
    return [column.alias(working_name(column.name)) for column in found]


def working_name(name: str) -> str:
    """A name that is safe for a Series, whose methods fail if its name looks like a pattern."""
    return f"{name} " if is_pattern(name) else name


def select(frame: pl.DataFrame, columns: IntoColumns, argument: str) -> list[pl.Series]:
    """Evaluates the argument to one Series for each column that it matches, under its own name."""
    require(frame.columns, columns, argument)
    items = expressions(columns, argument, frame.columns)
    found = [column for item in items for column in frame.select(item)]
    if not found:
        raise InputError(f"{argument}= matches no column", f"choose from {listing(frame.columns)}")
    for column in found:
        if len(column) != frame.height:
            raise InputError(
                f"The {argument} expression {column.name!r} gives {len(column)} values for "
                f"{frame.height} rows",
                "pass one that gives a value for each row",
            )
    return found


def read_one(frame: pl.DataFrame, column: IntoColumn, argument: str) -> pl.Series:
    found = read(frame, column, argument)
    require_one([column.name for column in found], argument)
    return found[0]


def require_one(names: Sequence[str], argument: str) -> None:
    if len(names) != 1:
        raise InputError(f"{argument}= matches the columns [{listing(names)}]", "pass exactly one")


def refuse_nulls(column: pl.Series, argument: str) -> None:
    if column.has_nulls():
        raise InputError(
            f"The {argument} column {column.name!r} has null values",
            "drop those rows or fill them in",
        )


def refuse_nan(column: pl.Series, argument: str) -> None:
    if column.dtype.is_float() and column.is_nan().any():
        raise InputError(
            f"The {argument} column {column.name!r} has NaN values",
            "use fill_nan(None) if they mean missing",
        )


def codes_of(column: pl.Series) -> Integers:
    """Numbers the distinct values 0, 1, 2, … in sorted order, with null last.

    The numbers depend neither on the order of the rows nor on how the values are stored.
    """
    if is_text(column.dtype):
        text = column.cast(pl.String)
        column = text.cast(pl.Enum(text.unique().drop_nulls().sort())).to_physical()
    elif column.dtype == pl.Boolean:
        column = column.cast(pl.UInt8)
    if not _is_small_whole_numbers(column):
        column = column.rank("dense")
    numbers = column.cast(pl.Int64)
    return _close_gaps(numbers.fill_null(len(column) + 1).to_numpy())


def joint_codes(codes: Sequence[Integers]) -> Integers:
    """Numbers the distinct combinations of codes 0, 1, 2, … in lexicographic order."""
    joint, *others = codes
    for other in others:
        joint = codes_of(pl.Series(joint * (other.max(initial=0) + 1) + other))
    return joint


def is_whole(column: pl.Series) -> bool:
    """Whether the column holds integers, or floats that have no fractional part."""
    dtype = column.dtype
    return dtype.is_integer() or (dtype.is_float() and (column == column.floor()).all())


def _is_small_whole_numbers(column: pl.Series) -> bool:
    """Whether the values can index an array, which is much faster than ranking them."""
    if not is_whole(column):
        return False
    extremes = pl.Series([column.min(), column.max()], dtype=column.dtype).cast(pl.Float64)
    return extremes.is_between(0, len(column)).all()


def _close_gaps(numbers: Integers) -> Integers:
    """Renumbers non-negative integers as 0, 1, 2, … and keeps their order."""
    occurs = np.bincount(numbers) > 0
    return numbers if occurs.all() else (occurs.cumsum() - 1)[numbers]
