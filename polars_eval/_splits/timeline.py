"""A time column as plain numbers: where to cut it, and how to step back along it."""

import math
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
    """A checked time column, whose `ticks` hold each row's time as a number.

    The ticks of a Date or Datetime count time units since the epoch. A number is its own tick.
    """

    def __init__(self, column: pl.Series) -> None:
        dtype = column.dtype
        if not (dtype.is_numeric() or isinstance(dtype, pl.Date | pl.Datetime)):
            raise InputError(
                f"The time column {column.name!r} is {dtype}",
                "convert it to a Date, a Datetime or a number (text converts with "
                "str.to_datetime())",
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
        """Chooses ascending ticks to cut at, each with about the given number of rows before it.

        A cut falls between distinct times, and leaves rows between itself and its neighbours.
        """
        times, counts = self._distinct(len(rows_before) + 1)
        earlier = counts.cumsum() - counts
        chosen = [0]
        for nth, wanted in enumerate(rows_before):
            after = int(np.searchsorted(earlier, wanted).clip(1, len(times) - 1))
            nearest = after - int(wanted - earlier[after - 1] <= earlier[after] - wanted)
            latest = len(times) - (len(rows_before) - nth)
            chosen.append(min(max(nearest, chosen[-1] + 1), latest))
        return list(times[chosen[1:]].tolist())

    def last_blocks(self, count: int, length: Duration) -> list[float]:
        """The starting ticks of `count` adjacent blocks of this length, which end with the data."""
        times, _ = self._distinct(count + 1)
        step = self._step(length, "test_size")
        end = self._just_after(times, step)
        starts: list[float] = []
        for back in range(1, count + 1):
            # Step from the end each time, or 31 March would lead via 28 February to 28 January.
            (start,) = self.step_back([end], _multiplied(step, back), "test_size")
            start = start if self.dtype.is_float() else math.ceil(start)
            if start <= times[0]:
                raise InputError(
                    f"{count} blocks of test_size={length!r} leave no rows of the time column "
                    f"{self.name!r} to train on",
                    "shorten it or use fewer folds",
                )
            following = starts[-1] if starts else end
            if start > times[-1] or times[np.searchsorted(times, start)] >= following:
                raise InputError(
                    f"With test_size={length!r}, fold {count - back} has no rows in the time "
                    f"column {self.name!r}",
                    "lengthen it: it is a length of time, not a share",
                )
            starts.append(start)
        return starts[::-1]

    def step_back(self, ticks: list[float], duration: Duration, argument: str) -> list[float]:
        """The ticks that lie `duration` earlier, by the calendar if the column has one."""
        step = self._step(duration, argument)
        if not isinstance(step, str):
            return [tick - step for tick in ticks]
        try:
            return self._as_datetimes(ticks).dt.offset_by(f"-{step}").to_physical().to_list()
        except pl.exceptions.ComputeError as error:
            raise InputError(
                f"{argument}={duration!r} leads out of the calendar of the time column "
                f"{self.name!r}",
                "shorten it",
                "convert the column to UTC",
            ) from error

    def _just_after(self, times: NDArray[Any], step: str | float) -> float:
        """The tick at which the last block ends, which is just after the latest time.

        If all times are midnights, the last one lasts a whole day, so that months stay whole.
        """
        latest: float = times[-1].item()
        if not isinstance(step, str):
            if self.dtype.is_float():  # a margin, so that rounding moves no time across a start
                return latest + max(step * 1e-9, 4 * math.ulp(latest))
            return latest + 1
        datetimes = self._as_datetimes(times)
        if (datetimes == datetimes.dt.truncate("1d")).all():
            return int(datetimes.tail(1).dt.offset_by("1d").to_physical().item())
        return latest + 1

    def _distinct(self, fewest: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The sorted distinct ticks and their counts. Raises if there are fewer than `fewest`."""
        times, counts = np.unique(self.ticks, return_counts=True)
        if len(times) < fewest:
            raise InputError(
                f"The time column {self.name!r} has {len(times)} distinct values, but this split "
                f"needs {fewest}",
                "use fewer folds or a finer time",
            )
        return times, counts

    def _as_datetimes(self, ticks: Any) -> pl.Series:
        return pl.Series(ticks, dtype=pl.Int64).cast(self.dtype)

    def _step(self, duration: Duration, argument: str) -> str | float:
        """Parses a duration, and raises unless it suits the type of the time column."""
        step = parse_duration(duration, argument)
        if isinstance(step, str) != self.dtype.is_temporal():
            example = "a duration such as '7d'" if self.dtype.is_temporal() else "a number"
            raise InputError(
                f"{argument}={duration!r} does not suit the time column {self.name!r}",
                f"pass {example}",
            )
        return step


def _multiplied(step: str | float, factor: int) -> str | float:
    """Multiplies a duration, so that "1mo2d" times 3 is "3mo6d"."""
    if isinstance(step, str):
        return re.sub(r"\d+", lambda number: str(int(number[0]) * factor), step)
    return step * factor


def parse_duration(duration: object, argument: str) -> str | float:
    """Converts a duration to a Polars duration string, or to a number for a numeric column."""
    if isinstance(duration, timedelta) and duration >= timedelta(0):
        return f"{duration // timedelta(microseconds=1)}us"
    if isinstance(duration, str) and _CALENDAR_DURATION.fullmatch(duration):
        return duration
    if isinstance(duration, str) and _INDEX_DURATION.fullmatch(duration):
        return int(duration[:-1])
    if isinstance(duration, Real) and not isinstance(duration, bool) and float(duration) >= 0:
        return int(float(duration)) if float(duration).is_integer() else float(duration)
    raise InputError(
        f"{argument}={duration!r} is not a duration of zero or more",
        "pass a Polars duration such as '7d' or '1mo', a timedelta, or a number for a numeric "
        "time column",
    )
