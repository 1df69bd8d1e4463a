"""A column of a pandas frame or an Arrow table, whose type is known before it is converted."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from polars_eval._inputs.errors import InputError

_CONVERSION_ERRORS = (pa.ArrowException, TypeError, ValueError, OverflowError)
_MOST_DECIMAL_DIGITS = 38


class ForeignColumn(ABC):
    """A column from another library, which is converted to Polars only when it is read.

    A column that Polars cannot represent has the type Object, and is an error only if it is read.
    """

    def __init__(self, name: str, values: Any) -> None:
        self.name, self.values = name, values

    @cached_property
    def dtype(self) -> pl.DataType:
        if self._categories is not None:
            return pl.Enum(self._categories)
        if self._target_field is None:
            return pl.Object()
        return pl.DataFrame(pa.schema([self._target_field]).empty_table()).dtypes[0]

    def read(self) -> pl.Series:
        """Converts the column to a Series, or raises an InputError if Polars cannot hold it."""
        if self._converted is None:
            raise InputError(
                f"Column {self.name!r} holds {self._describe()}, which Polars cannot read as "
                "one type",
                "convert it first, such as to text",
            )
        return self._converted

    def kept(self) -> pl.Series:
        """Converts the column for a result that passes every input column through.

        If conversion would fail or lose data, the Series holds Python objects instead.
        """
        if self._converted is None or self._is_rounded:
            return pl.Series(self.name, self._objects(), dtype=pl.Object)
        return self._converted

    @cached_property
    def _converted(self) -> pl.Series | None:
        """The column as a Series, or None if it cannot be converted."""
        if self._categories is not None:
            return pl.Series(self.name, self._as_text()).cast(self.dtype)
        if self._target_field is None:
            return None
        try:
            values = self._as_arrow()
            if pa.types.is_dictionary(values.type) and not pa.types.is_dictionary(
                self._target_field.type
            ):
                values = values.cast(values.type.value_type)
            table = pa.table(
                [values.cast(self._target_field.type)], schema=pa.schema([self._target_field])
            )
        except _CONVERSION_ERRORS:
            return None
        return pl.DataFrame(table).to_series()

    @cached_property
    def _target_field(self) -> Any:
        """The Arrow field to cast to before Polars reads the column, or None if none fits."""
        readable = None if self._field is None else readable_type(self._field.type)
        return None if readable is None else self._field.with_type(readable)

    @property
    def _is_rounded(self) -> bool:
        """Whether the column holds decimals so long that they are converted to floats."""
        return self.dtype.is_float() and pa.types.is_decimal(self._field.type)

    @cached_property
    @abstractmethod
    def _field(self) -> Any:
        """The column's name and type as an Arrow field, or None if it has no Arrow type."""

    @cached_property
    @abstractmethod
    def _categories(self) -> list[str] | None:
        """The column's categories, if they have an order that plain text would lose."""

    @abstractmethod
    def _as_arrow(self) -> Any: ...

    @abstractmethod
    def _as_text(self) -> Any: ...

    @abstractmethod
    def _objects(self) -> list[object]: ...

    @abstractmethod
    def _describe(self) -> str: ...


class ArrowColumn(ForeignColumn):
    """A column of an Arrow table. An ordered dictionary of text becomes an Enum."""

    def __init__(self, field: Any, values: Any) -> None:
        super().__init__(field.name, values)
        self._given_field = field

    @cached_property
    def _field(self) -> Any:
        return self._given_field

    @cached_property
    def _categories(self) -> list[str] | None:
        kind = self._field.type
        if not (pa.types.is_dictionary(kind) and kind.ordered and _is_text(kind.value_type)):
            return None
        labels = (label for chunk in self.values.chunks for label in chunk.dictionary.to_pylist())
        return [label for label in dict.fromkeys(labels) if label is not None] or None

    def _as_arrow(self) -> Any:
        return self.values

    def _as_text(self) -> Any:
        return pl.DataFrame(pa.table([self.values], [self.name])).to_series().cast(pl.String)

    def _objects(self) -> list[object]:
        return list(self.values.to_pylist())

    def _describe(self) -> str:
        return str(self._field.type)


class PandasColumn(ForeignColumn):
    """A pandas column, in which NaN means missing.

    Ordered categories, periods and intervals become an Enum.
    """

    @cached_property
    def _field(self) -> Any:
        import pandas as pd

        values = self.values
        try:
            if values.dtype != object:
                return pa.field(self.name, _to_arrow(values.iloc[:0]).type)
            if pd.api.types.infer_dtype(values).startswith("mixed") and self._is_mixed():
                return None
            return pa.field(self.name, pa.infer_type(values.to_numpy(), from_pandas=True))
        except _CONVERSION_ERRORS:
            return None

    @cached_property
    def _categories(self) -> list[str] | None:
        if self._categorical is None:
            return None
        labels = [str(label) for label in self._categorical.categories]
        return labels if len(set(labels)) == len(labels) else None

    @cached_property
    def _categorical(self) -> Any:
        """The values as a pandas Categorical, if they are periods, intervals or ordered text."""
        import pandas as pd

        spans, dtype = (pd.PeriodDtype, pd.IntervalDtype), self.values.dtype
        if isinstance(dtype, spans):
            return pd.Categorical(self.values)
        if not isinstance(dtype, pd.CategoricalDtype):
            return None
        is_text = dtype.categories.inferred_type == "string"
        has_order = isinstance(dtype.categories.dtype, spans) or (is_text and dtype.ordered)
        return self.values.array if has_order else None

    def _as_arrow(self) -> Any:
        return _to_arrow(self.values)

    def _as_text(self) -> Any:
        labels = pl.Series([*(self._categories or ()), None], dtype=self.dtype)
        return labels.gather(self._categorical.codes.astype(np.int64))  # missing is -1

    def _objects(self) -> list[object]:
        return list(self.values.tolist())

    def _describe(self) -> str:
        names = sorted(kind.__name__ for kind in self._types())
        return "huge integers" if names == ["int"] else f"{' and '.join(names)} values"

    def _types(self) -> set[type]:
        return set(map(type, self.values.dropna()))

    def _is_mixed(self) -> bool:
        """Whether the values have several Python types, unless all are numbers or all lists."""
        numbers, lists = (int, float, np.number), (list, tuple, np.ndarray)
        types = self._types()
        return len(types) > 1 and not any(
            all(issubclass(kind, alike) for kind in types) for alike in (numbers, lists)
        )


def _to_arrow(values: Any) -> Any:
    dense = values.sparse.to_dense() if hasattr(values, "sparse") else values
    return pa.array(dense, from_pandas=True)


def _is_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def readable_type(kind: Any) -> Any:
    """The nearest Arrow type that Polars can read without a panic, or None if there is none."""
    types = pa.types
    if types.is_timestamp(kind) and kind.tz and not _is_known_zone(kind.tz):
        return pa.timestamp(kind.unit, "UTC")
    if types.is_decimal256(kind):
        fits = kind.precision <= _MOST_DECIMAL_DIGITS
        return pa.decimal128(kind.precision, kind.scale) if fits else pa.float64()
    if types.is_dictionary(kind):
        return kind if _is_text(kind.value_type) else readable_type(kind.value_type)
    if types.is_union(kind) or types.is_interval(kind) or types.is_run_end_encoded(kind):
        return None
    if types.is_list_view(kind) or types.is_large_list_view(kind):
        return None
    inner = [kind.field(nth).type for nth in range(kind.num_fields)]
    as_they_are = (types.is_dictionary(each) or readable_type(each) == each for each in inner)
    return kind if all(as_they_are) else None


def _is_known_zone(zone: str) -> bool:
    try:
        pl.Series(dtype=pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)
    except pl.exceptions.PolarsError:
        return False
    return True
