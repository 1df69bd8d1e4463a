"""Gaps in a history: times that its own rhythm calls for, but that have no row."""

import numpy as np
import polars as pl

from polars_eval._forecasts.clock import as_clock
from polars_eval._statistics.entries import Ints

# In steps. Months, and local days when clocks change, are within a quarter of their usual length.
_USUAL, _SKIPPED = (0.75, 1.25), 1.75
_LONGEST_HOLIDAY = pl.duration(days=5)  # from Thursday to the Tuesday after Easter

_length, _series, _start = pl.col("length"), pl.col("series"), pl.col("start")


def first_gaps(times: pl.Series, offsets: Ints, season: int) -> pl.DataFrame:
    """The `series` that have a gap, each with the `row` that comes before its first.

    Series `s` has the ascending `times[offsets[s]:offsets[s + 1]]`. Its step is its median distance
    between rows. It has none, and so no gaps, unless most distances are about one step and nearly
    all the others are two or more.
    """
    none = pl.DataFrame(schema={"series": pl.Int64, "row": pl.Int64})
    if len(times) < 3 or (clock := as_clock(times)) is None:
        return none
    steps = _steps_of_uneven_series(clock, offsets, season)
    if steps.is_empty():
        return none
    step = _length.quantile(0.5, "lower").over(_series)
    size = _length / step
    steps = steps.with_columns(is_usual=size.is_between(*_USUAL), is_gap=size >= _SKIPPED)
    is_usual, is_gap = pl.col("is_usual"), pl.col("is_gap")
    has_step = (is_usual.mean() >= 0.5) & ((is_usual | is_gap).mean() >= 0.9)
    irregular = steps.group_by(_series).agg(has_step=has_step).filter(~pl.col("has_step"))
    # Among many series of irregular events, a few have a step by chance.
    if 2 * irregular.height > np.count_nonzero(np.diff(offsets) > max(season, 2)):
        return none
    steps = steps.join(irregular, on="series", how="anti")
    if clock.dtype == pl.Datetime:
        steps = steps.with_columns(is_gap=is_gap & ~_is_closure(season))
    return steps.filter(is_gap).group_by(_series).agg(pl.min("row")).sort(_series)


def _steps_of_uneven_series(clock: pl.Series, offsets: Ints, season: int) -> pl.DataFrame:
    """A row for each pair of neighbours, in the series that have a scale and may have a gap."""
    lengths = np.diff(clock.to_physical().to_numpy(), append=0).astype(np.float64)
    lengths[offsets[1:] - 1] = np.nan  # from one series to the next
    shortest, longest = (each.reduceat(lengths, offsets[:-1]) for each in (np.fmin, np.fmax))
    sizes = np.diff(offsets)
    is_uneven = (longest >= _SKIPPED * shortest) & (shortest > 0) & (sizes > season)
    rows = np.flatnonzero(np.repeat(is_uneven, sizes) & ~np.isnan(lengths))
    start, end = clock[rows], clock[rows + 1]
    if clock.dtype == pl.Datetime:  # opening hours go by the local clock
        start, end = (each.dt.replace_time_zone(None) for each in (start, end))
    series = np.searchsorted(offsets, rows, side="right") - 1
    return pl.DataFrame(
        {"series": series, "row": rows, "length": lengths[rows], "start": start, "end": end}
    )


def _is_closure(season: int) -> pl.Expr:
    """True for a pause that belongs to the series' calendar, such as a night or a weekend."""
    end = pl.col("end")
    pause, day, time = end - _start, _start.dt.weekday(), _start.dt.time()

    def recurs(*moment: pl.Expr, cycle: pl.Expr) -> pl.Expr:
        """No shorter pause ever follows this moment of the cycle, and this one comes again."""
        is_shortest = pause == pause.min().over(_series, *moment)
        return is_shortest & (pause < cycle) & (is_shortest.sum().over(_series, *moment) > 1)

    is_on_weekdays = (pl.max_horizontal(day, end.dt.weekday()).max() <= 5).over(_series)
    is_weekend = (day == 5) & (end.dt.weekday() == 1) & (pause <= pl.duration(days=3))
    # After a market's holiday the naive forecast is the last trading day, so no lag is off.
    is_holiday = (season == 1) & pause.is_between(pl.duration(days=1), _LONGEST_HOLIDAY)
    return (
        recurs(time, cycle=pl.duration(days=1))
        | recurs(day, time, cycle=pl.duration(days=7))
        | (is_on_weekdays & (is_weekend | (is_holiday & is_weekend.any().over(_series))))
    )
