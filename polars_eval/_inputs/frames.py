"""Accepts Polars, pandas and Arrow frames, and turns them into a LazyFrame or a DataFrame."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import polars as pl

from polars_eval._inputs.errors import InputError, warn
from polars_eval._messages import Message, python

if TYPE_CHECKING:
    from polars_eval._inputs.foreign_frames import ForeignFrame

_SPENT_STREAM = Message(
    "the frame is an Arrow stream, which can be read only once, and it gave no rows",
    python("if it was read before, keep its rows first, with pl.DataFrame(stream)"),
)


class ArrowStream(Protocol):
    """A Polars DataFrame, a PyArrow table, a pandas frame, or any other Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


EagerFrame: TypeAlias = pl.DataFrame | ArrowStream
Frame: TypeAlias = pl.LazyFrame | EagerFrame


def as_lazy(
    frame: Frame, arguments: object = None, say: Callable[[str], None] = warn
) -> pl.LazyFrame:
    """The frame as a LazyFrame. A pandas or Arrow column is converted only if a query reads it.

    The named levels of a pandas index become columns too. If the call's `arguments` are given, only
    the levels that they name do, so that a selector does not match the index. `say` receives a note
    if the frame is an empty Arrow stream, which may have been read before.
    """
    if isinstance(frame, pl.LazyFrame | pl.DataFrame):
        return frame.lazy()
    foreign = as_foreign(frame, say)
    named = foreign.levels if arguments is None else set(names_in(arguments))
    return foreign.scan([level for level in foreign.levels if level in named])


def as_eager(frame: Frame) -> pl.DataFrame:
    """All columns as a DataFrame, collected if the frame is lazy."""
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, pl.DataFrame) else as_foreign(frame).whole()


def as_foreign(frame: object, say: Callable[[str], None] = warn) -> "ForeignFrame":
    """Wraps a pandas frame or an Arrow table, and raises an InputError for what is no table."""
    is_table = hasattr(frame, "__arrow_c_stream__") and getattr(frame, "ndim", 2) == 2
    if isinstance(frame, pl.Series) or not (is_table or hasattr(frame, "itertuples")):
        raise InputError(
            "Expected a Polars frame, a PyArrow table or a pandas frame, got "
            f"{type(frame).__name__}",
            python("wrap the columns in pl.DataFrame(...)"),
        )
    from polars_eval._inputs.foreign_frames import ForeignFrame  # PyArrow is slow to import

    foreign = ForeignFrame(frame)
    if not foreign.height and not hasattr(frame, "__len__"):
        say(str(_SPENT_STREAM))
    return foreign


def names_in(arguments: object) -> Iterator[str]:
    """Every text in these arguments that could name a column."""
    if isinstance(arguments, str):
        yield arguments
    elif isinstance(arguments, pl.Expr):
        yield from arguments.meta.root_names()
        if arguments.meta.has_multiple_outputs():  # pl.col("a", "b") has no root names
            yield from re.findall(r"'([^']*)'", str(arguments))
    elif isinstance(arguments, Mapping | list | tuple):
        for item in arguments.values() if isinstance(arguments, Mapping) else arguments:
            yield from names_in(item)
    elif hasattr(arguments, "_columns"):  # a metric's further columns
        yield from names_in(arguments._columns)
