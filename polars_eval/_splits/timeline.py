"""A time column as plain numbers: where to cut it, and how to step back along it."""

import re
from collections.abc import Sequence
from datetime import timedelta
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_eval._inputs.errors import InputError
from polars_eval._splits.columns import refuse_nan, refuse_nulls

Duration: TypeAlias = str | timedelta | float

_CALENDAR_DURATION = re.compile(r"(\d+(ns|us|ms|s|mo|m|h|d|w|q|y))+")
_INDEX_DURATION = re.compile(r"\d+i")


class Timeline:
    """`ticks` holds each row's time as a number."""

    def __init__(self, column: pl.Series) -> None:
        dtype = column.dtype
        if not (dtype.is_numeric() or isinstance(dtype, pl.Date | pl.Datetime)):
            raise InputError(
                f"The time column {column.name!r} is {dtype}; convert it to a Date, a Datetime "
                "or a number (text converts with str.to_datetime())."
            )
        refuse_nulls(column, "time")
        refuse_nan(column, "time")
        if dtype == pl.Date:
            column = column.cast(pl.Datetime("ms"))  # or a gap of "12h" would be rounded
        elif dtype.is_decimal() or dtype.is_float():
            column = column.cast(pl.Float64)
        self.name = column.name
        self.dtype = column.dtype
        self.ticks: NDArray[Any] = column.to_physical().to_numpy()

    def cuts(self, rows_before: Sequence[int]) -> list[float]:
        """Ascending ticks, each with about the given number of rows before it.

        A cut falls between distinct times, and leaves rows between itself and its neighbours.
        """
        times, counts = np.unique(self.ticks, return_counts=True)
        if len(times) <= len(rows_before):
            raise InputError(
                f"The time column {self.name!r} has {len(times)} distinct values, but this split "
                f"needs {len(rows_before) + 1}; use fewer folds or a finer time."
            )
        earlier = counts.cumsum() - counts
        chosen = [0]
        for nth, wanted in enumerate(rows_before):
            after = int(np.searchsorted(earlier, wanted).clip(1, len(times) - 1))
            nearest = after - int(wanted - earlier[after - 1] <= earlier[after] - wanted)
            latest = len(times) - (len(rows_before) - nth)
            chosen.append(min(max(nearest, chosen[-1] + 1), latest))
        return list(times[chosen[1:]].tolist())

    def step_back(self, ticks: list[float], duration: Duration, argument: str) -> list[float]:
        """The ticks that lie `duration` earlier, by the calendar if the column has one."""
        step = parse_duration(duration, argument)
        if isinstance(step, str) != self.dtype.is_temporal():
            example = "a duration such as '7d'" if self.dtype.is_temporal() else "a number"
            raise InputError(
                f"{argument}={duration!r} does not suit the time column {self.name!r}; pass "
                f"{example}."
            )
        if not isinstance(step, str):
            return [tick - step for tick in ticks]
        moments = pl.Series(ticks, dtype=pl.Int64).cast(self.dtype)
        return moments.dt.offset_by(f"-{step}").to_physical().to_list()


def parse_duration(duration: object, argument: str) -> str | float:
    """A Polars duration string, or a number for a numeric time column."""
    if isinstance(duration, timedelta) and duration >= timedelta(0):
        return f"{duration // timedelta(microseconds=1)}us"
    if isinstance(duration, str) and _CALENDAR_DURATION.fullmatch(duration):
        return duration
    if isinstance(duration, str) and _INDEX_DURATION.fullmatch(duration):
        return int(duration[:-1])
    if isinstance(duration, Real) and not isinstance(duration, bool) and float(duration) >= 0:
        return int(float(duration)) if float(duration).is_integer() else float(duration)
    raise InputError(
        f"{argument}={duration!r} is not a duration of zero or more; pass a Polars duration such "
        "as '7d' or '1mo', a timedelta, or a number for a numeric time column."
    )
