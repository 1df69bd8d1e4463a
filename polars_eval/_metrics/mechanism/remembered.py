"""Plans that are made again and again, from the same plain arguments, are made once."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import polars as pl

from polars_eval._messages import (
    current_audience,
)
from polars_eval._metrics.mechanism.declaration import DECLARED, Metric

T = TypeVar("T")
_MOST = 64
_LONGEST = 256  # items in a key's list; so nothing large is kept alive


class Remembered(Generic[T]):
    def __init__(self) -> None:
        self._made: dict[Hashable, T] = {}

    def __call__(self, arguments: object, make: Callable[[], T]) -> T:
        """Returns what `make` gave for equal arguments, or calls it if they are new."""
        try:
            key = _frozen(arguments), current_audience()  # a plan holds the words of its notes
        except TypeError:
            return make()
        if (made := self._made.get(key)) is None:
            if len(self._made) >= _MOST:
                self._made.clear()
            made = self._made[key] = make()
        return made


def _frozen(value: object) -> Hashable:
    """Makes a key that tells apart 1, 1.0 and True. Raises TypeError unless it is plain data."""
    if _is_custom_metric(value):  # the user's function may read a variable that has changed
        raise TypeError
    if value is None or isinstance(value, str | int | float):
        return type(value).__name__, repr(value)
    if isinstance(value, pl.DataType) and not isinstance(value, pl.Categorical | pl.Object):
        return value, repr(value)
    if isinstance(value, pl.Expr) and value.meta.is_column():
        return pl.Expr, value.meta.output_name()
    if isinstance(value, Metric):
        return value.name, value._as_declared, _frozen(dict(value.options))
    if isinstance(value, dict):
        return dict, _frozen(tuple(value.items()))
    if isinstance(value, list | tuple) and len(value) <= _LONGEST:
        return type(value), *map(_frozen, value)
    raise TypeError


def _is_custom_metric(value: object) -> bool:
    if isinstance(value, str):
        return value in DECLARED and DECLARED[value].is_custom
    return isinstance(value, Metric) and value._is_custom
