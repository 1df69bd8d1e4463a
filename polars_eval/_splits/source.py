"""Reads the frame that is to be split, whichever library it comes from."""

import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import polars as pl

from polars_eval._inputs.arguments import require_columns
from polars_eval._inputs.errors import listing, warn
from polars_eval._inputs.frames import Frame, as_eager, as_foreign, names_in
from polars_eval._messages import Message
from polars_eval._splits.columns import IntoColumns, expressions, read, read_one


class SplitSource:
    """A Polars, pandas or other frame, whose columns are converted to Polars as they are needed.

    A level of a pandas index can be used by name, but no selector matches it. The attribute
    `pandas` is the original frame if that came from pandas, and None otherwise.
    """

    def __init__(self, frame: Frame) -> None:
        is_polars = isinstance(frame, pl.DataFrame | pl.LazyFrame)
        self._frame = frame
        self._foreign = None if is_polars else as_foreign(frame)
        self.pandas: Any = frame if hasattr(frame, "itertuples") else None

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The whole frame as a Polars DataFrame."""
        return self._foreign.whole() if self._foreign else as_eager(self._frame)

    @property
    def names(self) -> list[str]:
        return self._foreign.names if self._foreign else self.rows.columns

    @property
    def height(self) -> int:
        return self._foreign.height if self._foreign else self.rows.height

    def has(self, name: str) -> bool:
        """Whether the frame has a column or an index level of this name."""
        return name in self.names or bool(self._foreign and name in self._foreign.levels)

    def frame_for(
        self, added: Sequence[pl.Series] = (), /, **arguments: IntoColumns
    ) -> pl.DataFrame:
        """A Polars frame on which these arguments can be evaluated, with the `added` columns.

        From another library's frame, only the named columns are converted, unless there is a
        selector.
        """
        if (foreign := self._foreign) is None:
            return self.rows.with_columns(added) if added else self.rows
        known = [*foreign.names, *foreign.levels, *(column.name for column in added)]
        has_selector = False
        for argument, columns in arguments.items():
            for expression in expressions(columns, argument):
                require_columns(expression.meta.root_names(), known, argument)
                has_selector |= expression.meta.has_multiple_outputs()
        named = (name for name in dict.fromkeys(names_in(arguments)) if self.has(name))
        found = [*(foreign.column(name).kept() for name in named), *added]
        if (time := arguments.get("time")) is not None:
            found = [_as_time(foreign, column, time) for column in found]
        if has_selector:
            return self.rows.with_columns(found)
        return pl.DataFrame(found or None, height=foreign.height)

    def read(self, columns: IntoColumns, argument: str) -> list[pl.Series]:
        return read(self.frame_for(**{argument: columns}), columns, argument)

    def read_one(self, column: Any, argument: str) -> pl.Series:
        return read_one(self.frame_for(**{argument: column}), column, argument)

    def warn_of_losses(self) -> None:
        """Warns that a result which holds the rows loses the index, or renames repeated columns."""
        if self._foreign and (levels := self._foreign.levels):
            cause = f"The result drops the index {listing(levels)}"
            warn(Message(cause, "call reset_index() first to keep it as columns."))
        if self._foreign and (repeated := self._foreign.repeated):
            warn(
                f"Several columns are named {listing(repeated)}, so the result numbers them, as "
                f"in '{repeated[0]}_duplicated_0'; rename them first to choose their names."
            )


def _as_time(foreign: Any, column: pl.Series, time: IntoColumns) -> pl.Series:
    """Replaces pandas' periods or intervals by their starts, if this column is the `time`.

    Otherwise they would reach Polars as text. Any other column is returned as it is.
    """
    name = time.meta.output_name() if isinstance(time, pl.Expr) and time.meta.is_column() else time
    pandas = sys.modules.get("pandas")
    if pandas is None or not (isinstance(name, str) and name == column.name):
        return column
    values = foreign.column(name).values
    if not (isinstance(values, pandas.Series) and isinstance(column.dtype, pl.Enum)):
        return column
    spans = pandas.Categorical(values).categories  # in the order of the Enum's own
    if not isinstance(spans, pandas.PeriodIndex | pandas.IntervalIndex):
        return column
    starts = spans.start_time if isinstance(spans, pandas.PeriodIndex) else spans.left
    table = as_foreign(pandas.DataFrame({"start": starts}))
    return table.column("start").read().gather(column.alias("").to_physical()).alias(name)
