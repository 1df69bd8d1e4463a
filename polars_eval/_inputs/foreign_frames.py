"""A pandas frame or an Arrow table, of which only the columns that are read get converted."""

import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from polars_eval._inputs.errors import InputError
from polars_eval._inputs.foreign_columns import ArrowColumn, ForeignColumn, PandasColumn


class ForeignFrame:
    """The columns of a pandas frame or an Arrow table, and the named levels of a pandas index.

    An index level is left out if a column has the same name.
    """

    def __init__(self, frame: Any) -> None:
        self._columns: list[ForeignColumn]
        self._levels: list[ForeignColumn] = []
        pandas = sys.modules.get("pandas")
        if pandas is not None and isinstance(frame, pandas.DataFrame):
            self.height: int = len(frame)
            self._columns = [PandasColumn(str(name), values) for name, values in frame.items()]
            self._levels = [
                PandasColumn(str(name), pandas.Series(frame.index.get_level_values(nth)))
                for nth, name in enumerate(frame.index.names)
                if name is not None and str(name) not in self.names
            ]
        else:
            table = pa.table(frame)
            self.height = table.num_rows
            self._columns = list(map(_arrow_column, table.schema, table.columns))
        every = [*self._columns, *self._levels]
        self._by_name = {column.name: column for column in every}
        self._counts = Counter(column.name for column in every)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self._columns]

    @property
    def levels(self) -> list[str]:
        return [level.name for level in self._levels]

    @property
    def repeated(self) -> list[str]:
        """The names that more than one column or index level has."""
        return [name for name, count in self._counts.items() if count > 1]

    def column(self, name: str) -> ForeignColumn:
        if (count := self._counts[name]) > 1:
            raise InputError(
                f"There are {count} columns named {name!r}", "rename or drop the others"
            )
        return self._by_name[name]

    def scan(self, levels: Collection[str]) -> pl.LazyFrame:
        """A LazyFrame of the columns and these index levels, converted as queries need them."""
        schema = {name: self._by_name[name].dtype for name in (*self.names, *levels)}

        def batches(
            names: Sequence[str] | None, keep: pl.Expr | None, n_rows: int | None, _: int | None
        ) -> Iterator[pl.DataFrame]:
            columns = [self.column(name).read() for name in (schema if names is None else names)]
            rows = pl.DataFrame(columns or None, height=self.height).slice(0, n_rows)
            yield rows if keep is None else rows.filter(keep)

        return register_io_source(batches, schema=schema)

    def whole(self) -> pl.DataFrame:
        """Converts every column, whatever it holds. Repeated names get a numbered suffix."""
        seen: Counter[str] = Counter()
        columns = []
        for column in self._columns:
            name = column.name
            if self._counts[name] > 1:
                name = f"{name}_duplicated_{seen[name]}"
                seen[column.name] += 1
            columns.append(column.kept().alias(name))
        return pl.DataFrame(columns or None, height=self.height)


def _arrow_column(field: Any, values: Any) -> ForeignColumn:
    """Wraps a column of an Arrow table.

    Periods and intervals go through pandas: Arrow only stores them, and cannot print them.
    """
    is_coded = pa.types.is_dictionary(field.type)
    kind = field.type.value_type if is_coded else field.type
    if getattr(kind, "extension_name", "") not in ("pandas.period", "pandas.interval"):
        return ArrowColumn(field, values)
    if not is_coded:
        return PandasColumn(field.name, values.to_pandas())
    pandas = sys.modules["pandas"]
    parts = [
        pandas.Categorical.from_codes(chunk.indices.fill_null(-1), chunk.dictionary.to_pandas())
        for chunk in values.chunks
    ]
    return PandasColumn(field.name, pandas.concat(map(pandas.Series, parts or [[]])))
