"""Finds gaps in time series: times that a series' regular spacing calls for, but that it lacks.

The rules are heuristics that only decide whether to warn. Their thresholds are our own choices.
"""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._periods import as_clock

# Distances between rows, in steps: the range that counts as one step, and the least that is a gap.
# Months, and local days when clocks change, are within a quarter of their usual length.
_ONE_STEP, _SHORTEST_GAP = (0.75, 1.25), 1.75
_LONGEST_HOLIDAY = timedelta(days=5)  # from Thursday to the Tuesday after Easter

_series, _is_gap = pl.col("series"), pl.col("is_gap")
# A time may be a number that spells a year and then a month, a week or a day. It jumps at the turn
# of the year, as from 2412 to 2501 or from 11152 to 11201, and that is no gap.
_IS_NEW_YEAR = (
    (pl.col("start") > 1000)
    & (pl.col("start") % 100).cast(pl.Float64).is_in([12.0, 52.0, 53.0, 65.0, 66.0])
    & (pl.col("end") % 100 == 1)
)


class Gap(NamedTuple):
    """The first gap that was found, and how many series have one."""

    series: int
    row_before: int
    n_series: int


def first_gap(times: pl.Series, offsets: Ints, season: int) -> Gap | None:
    """Finds the first gap in any series, or returns None.

    Series `s` has the ascending times `times[offsets[s]:offsets[s + 1]]`. Its *step* is the median
    distance between its rows. It has no step, and so no gaps, unless most of the distances are
    about one step and nearly all the others are about two or more. A series that is no longer than
    `season` is not examined.
    """
    if len(times) < 3 or _is_evenly_spaced(times, offsets) or (clock := as_clock(times)) is None:
        return None
    ticks = clock.to_physical()
    lengths = np.append(np.diff(ticks.to_numpy()), np.nan)
    lengths[offsets[1:] - 1] = np.nan  # from one series to the next
    shortest, longest = (each.reduceat(lengths, offsets[:-1]) for each in (np.fmin, np.fmax))
    has_scale = np.diff(offsets) > season
    is_uneven = has_scale & (shortest > 0) & (longest >= _SHORTEST_GAP * shortest)
    if not is_uneven.any():
        return None

    # Series often share their times, and then the first of them is examined for all.
    digests = np.add.reduceat(ticks.hash().to_numpy(), offsets[:-1])
    _, firsts, kind = np.unique(digests, return_index=True, return_inverse=True)
    first_alike = firsts[kind]
    steps = _steps(clock, lengths, offsets, is_uneven & (first_alike == np.arange(len(kind))))

    def count(series: pl.Series) -> int:
        return int(np.isin(first_alike, series.unique().to_numpy()).sum())

    irregular, regular = (steps.filter(has_step=value) for value in (False, True))
    # Among many series of irregular events, a few have a step by chance.
    if 2 * count(irregular["series"]) > has_scale.sum():
        return None
    is_regular_pause = _is_closure(season) if clock.dtype == pl.Datetime else _IS_NEW_YEAR
    gaps = regular.filter(_is_gap & ~is_regular_pause)
    return (
        None if gaps.is_empty() else Gap(gaps["series"][0], gaps["row"][0], count(gaps["series"]))
    )


def _is_evenly_spaced(times: pl.Series, offsets: Ints) -> bool:
    """Whether all series have exactly the same step throughout, which is usual and quick to see."""
    if not (times.dtype.is_temporal() or times.dtype in (pl.Int32, pl.Int64)):
        return False
    ticks = times.to_physical().to_numpy()
    lengths = np.diff(ticks)
    is_other = lengths != lengths[0]
    is_other[offsets[1:-1] - 1] = False  # from one series to the next
    return not is_other.any()


def _steps(clock: pl.Series, lengths: Floats, offsets: Ints, chosen: Bools) -> pl.DataFrame:
    """Returns a row for each pair of consecutive times in the chosen series.

    `is_gap` says whether the pair is too far apart, and `has_step` whether its series is regular.
    """
    rows = np.flatnonzero(np.repeat(chosen, np.diff(offsets)) & ~np.isnan(lengths))
    start, end = clock[rows], clock[rows + 1]
    if clock.dtype == pl.Datetime:  # opening hours go by the local clock
        start, end = (each.dt.replace_time_zone(None) for each in (start, end))
    series = np.searchsorted(offsets, rows, side="right") - 1
    steps = pl.DataFrame(
        {"series": series, "row": rows, "length": lengths[rows], "start": start, "end": end}
    )
    size = pl.col("length") / pl.col("length").quantile(0.5, "lower").over(_series)
    steps = steps.with_columns(is_usual=size.is_between(*_ONE_STEP), is_gap=size >= _SHORTEST_GAP)
    is_usual = pl.col("is_usual")
    least_share = pl.when(pl.len() < 10).then(0.66).otherwise(0.5)  # a few may agree by chance
    has_step = (is_usual.mean() >= least_share) & ((is_usual | _is_gap).mean() >= 0.9)
    return steps.with_columns(has_step=has_step.over(_series))


def _is_closure(season: int) -> pl.Expr:
    """Tests whether a pause belongs to the series' calendar, as a night or a weekend does.

    Such a pause is still a gap if `season` assumes that there is none, as 7 does for a week of six
    rows.
    """
    start, end = pl.col("start"), pl.col("end")
    pause, day, time = end - start, start.dt.weekday(), start.dt.time()

    def recurs(*moment: pl.Expr, cycle: pl.Expr) -> pl.Expr:
        """Whether this pause is the shortest that follows this moment of the cycle, and repeats."""
        is_shortest = pause == pause.min().over(_series, *moment)
        return is_shortest & (pause < cycle) & (is_shortest.sum().over(_series, *moment) > 1)

    is_on_weekdays = (pl.max_horizontal(day, end.dt.weekday()).max() <= 5).over(_series)
    is_weekend = (day == 5) & (end.dt.weekday() == 1) & (pause <= pl.duration(days=3))
    # After a market's holiday the naive forecast is the last trading day, so no lag is off.
    is_holiday = (season == 1) & pause.is_between(pl.duration(days=1), _LONGEST_HOLIDAY)
    one_day, one_week = pl.duration(days=1), pl.duration(days=7)
    is_weekly = recurs(day, time, cycle=one_week) | (
        is_on_weekdays & (is_weekend | (is_holiday & is_weekend.any().over(_series)))
    )
    is_nightly = recurs(time, cycle=one_day)
    lag = season * pause.quantile(0.5, "lower").over(_series).dt.total_seconds()
    is_miscounted = (lag == one_week.dt.total_seconds()) | (
        is_nightly & (lag == one_day.dt.total_seconds())
    )
    return (is_weekly | is_nightly) & ~is_miscounted
