"""A cache of plans, since planning a call can take as long as running it on a small frame."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import polars as pl

from polars_eval._messages import current_audience
from polars_eval._metrics.mechanism.declaration import DECLARED, Metric
from polars_eval._metrics.mechanism.spelling import bare_name

T = TypeVar("T")
_MAX_ENTRIES = 64
_MAX_LIST_LENGTH = 256  # a longer list is not cached, so that no key keeps much memory alive


class PlanCache(Generic[T]):
    """A cache that is keyed by plain arguments, and is emptied when it is full.

    A call whose arguments are not plain data, or include a user's metric, is not cached.
    """

    def __init__(self) -> None:
        self._made: dict[Hashable, T] = {}

    def __call__(self, arguments: object, make: Callable[[], T]) -> T:
        """Returns what `make` gave for equal arguments, or calls it if they are new."""
        try:
            key = _cache_key(arguments), current_audience()  # a plan holds the words of its notes
        except TypeError:
            return make()
        if (made := self._made.get(key)) is None:
            if len(self._made) >= _MAX_ENTRIES:
                self._made.clear()
            made = self._made[key] = make()
        return made


def _cache_key(value: object) -> Hashable:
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
        return value.name, value._as_declared, _cache_key(dict(value.options))
    if isinstance(value, dict):
        return dict, _cache_key(tuple(value.items()))
    if isinstance(value, list | tuple) and len(value) <= _MAX_LIST_LENGTH:
        return type(value), *map(_cache_key, value)
    raise TypeError


def _is_custom_metric(value: object) -> bool:
    if isinstance(value, str):
        declared = DECLARED.get(value) or DECLARED.get(bare_name(value))
        return declared is not None and declared.is_custom
    return isinstance(value, Metric) and value._is_custom
