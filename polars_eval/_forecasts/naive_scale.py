"""The `naive_scale` verb: the errors of the seasonal naive forecast on each series' history."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, overload

import numpy as np
import polars as pl

from polars_eval._forecasts.gaps import first_gap
from polars_eval._forecasts.history import SeriesHistory, which_series
from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._inputs import arguments, numbers
from polars_eval._inputs.columns import Column, IntoColumn
from polars_eval._inputs.errors import key_clash, warn
from polars_eval._inputs.frames import EagerFrame, Frame, as_lazy
from polars_eval._jobs.request import Columns, SelectedColumns
from polars_eval._messages import Message, kwarg
from polars_eval._periods import check_time_type
from polars_eval._statistics.gather import as_a_whole
from polars_eval._statistics.sorting import BLOCK, side_by_side

_COLUMNS = {"mae_scale": pl.Float64(), "mse_scale": pl.Float64(), "n": pl.Int64()}
# A change below this share of a series' largest value is rounding error. The multiples are our
# choice, and that of Float64 leaves room for values that come from a long calculation.
_ROUNDING = {np.float64: 256 * np.finfo(np.float64).eps, np.float32: 4 * np.finfo(np.float32).eps}


@overload
def naive_scale(
    frame: pl.LazyFrame,
    *,
    truth: IntoColumn,
    time: IntoColumn,
    by: Columns | None = None,
    season: int = 1,
) -> pl.LazyFrame: ...
@overload
def naive_scale(
    frame: EagerFrame,
    *,
    truth: IntoColumn,
    time: IntoColumn,
    by: Columns | None = None,
    season: int = 1,
) -> pl.DataFrame: ...
def naive_scale(
    frame: Frame, *, truth: IntoColumn, time: IntoColumn, by: Columns | None = None, season: int = 1
) -> pl.LazyFrame | pl.DataFrame:
    """The scales for `mase` and `rmsse`: how much each series changes over a season.

    The change y[t] − y[t − season] is the error of the seasonal naive forecast, by whose mean size
    Hyndman and Koehler (2006) scale a model's errors. It assumes evenly spaced times. Pass the
    history that the models were fitted on, and join the result to their forecasts.

    Parameters
    ----------
    truth
        The series' values. A null keeps its place in time; changes to or from it are left out.
    time
        Orders each series, so the rows may come in any order. It may not repeat within a series.
    by
        The columns that tell the series apart.
    season
        The lag, in rows: 1 for the naive forecast, 7 for the same weekday of daily values.
        A gap in the times would shift it, and so draws a warning.

    Returns
    -------
    The keys; `mae_scale` and `mse_scale`, the mean absolute and squared change, which are null if
    the history is flat (but for rounding) or no longer than `season`; and `n`, the number of
    values.

    Notes
    -----
    Times may be dates, datetimes, numbers, pandas periods, or periods such as `2024 Q1`, `2024-W09`
    and the integer `202403`. Other text serves if it starts with the year, or counts up without a
    gap, as `d_12` does. A null time is an error. A history is flat if it moves by at most 6e-14 of
    its largest value, or 5e-7 in Float32.

    A series' step is its median distance between rows, and a gap is a distance of about two steps
    or more. These draw no warning:

    - months, month ends and local days across daylight saving, which are within a quarter of the
      step;
    - weekends, nights or a weekly closing day, unless `season` counts the closed times, as 7 does
      for five business days;
    - holidays among business days, with `season=1`;
    - irregular events, or a series that lacks rows at more than half of its steps.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> history = pl.DataFrame({"week": [3, 1, 2], "sold": [11, 10, 14]})
    >>> history.eval.naive_scale(truth="sold", time="week").to_dicts()
    [{'mae_scale': 3.5, 'mse_scale': 12.5, 'n': 3}]
    """
    season = arguments.checked("season", season, arguments.Count)
    selection = SelectedColumns(as_lazy(frame, [truth, time, by]))
    keys = {} if by is None else selection.columns(by, "by")
    values, times = selection.column(truth, "truth"), selection.column(time, "time")
    for name in keys.keys() & _COLUMNS:
        raise key_clash(name)
    check_time_type(times)
    rows = selection.select(selection.source).with_columns(numbers.number(values))

    def finish(rows: pl.DataFrame) -> pl.DataFrame:
        return _scales(rows, keys, values, times, season)

    if not isinstance(frame, pl.LazyFrame):
        return finish(rows.collect(engine="in-memory"))
    schema = {name: column.dtype for name, column in keys.items()} | _COLUMNS
    return as_a_whole(rows, finish, schema)


def _scales(
    rows: pl.DataFrame, keys: Mapping[str, Column], truth: Column, time: Column, season: int
) -> pl.DataFrame:
    """Computes the result of `naive_scale` from the collected rows, sorted by the keys."""
    for check in truth.checks:
        check.judge(*rows.select(values.sum() for values in check.summed).row(0))
    history = SeriesHistory.of(rows, list(keys.values()), time, truth)
    values, offsets = history.values.to_numpy(), history.offsets
    _warn_of_gaps(history, list(keys.values()), time, season)
    floats = np.float32 if truth.dtype == pl.Float32 else np.float64

    # Work on whole series, about a block of rows at a time, so that the changes stay in the cache.
    cuts = np.unique([0, *np.searchsorted(offsets, range(0, len(values), BLOCK)), len(offsets) - 1])
    blocks = [offsets[first : last + 1] for first, last in pairwise(cuts)]
    sums = side_by_side(lambda block: _sums(values, block, season, floats), blocks, len(values))
    absolute, squared, n_changes, n = np.concatenate([np.empty((4, 0)), *sums], axis=1)

    def scale(total: Floats) -> pl.Series:
        means = np.divide(total, n_changes, out=np.full(len(n), np.nan), where=total > 0)
        return pl.Series(means, nan_to_null=True)

    found = pl.DataFrame(
        dict(zip(_COLUMNS, [scale(absolute), scale(squared), n.astype(np.int64)], strict=True))
    )
    found = found.hstack(history.keys)
    if keys:
        found = found.sort(history.keys.columns, nulls_last=True)
    return found.select(*(column.values.alias(name) for name, column in keys.items()), *_COLUMNS)


def _warn_of_gaps(history: SeriesHistory, by: Sequence[Column], time: Column, season: int) -> None:
    if (gap := first_gap(history.times, history.offsets, season)) is None:
        return
    series, row, n_series = gap
    others = f" (and in {n_series - 1:,} more series)" if n_series > 1 else ""
    cause = (
        f"Column {time.name!r} has a gap between {history.times[row]} and {history.times[row + 1]}"
        f"{which_series(history.keys, by, series)}{others}. "
        + kwarg("season", season)
        + " counts rows, so across a gap it compares the wrong times"
    )
    fix = "add a row for each missing time, with a null value, or 0 if nothing happened"
    warn(Message(cause, fix))


def _sums(values: Floats, offsets: Ints, season: int, floats: Any) -> Floats:
    """Returns four rows with a column per series: Σ|change|, Σchange², changes, and values.

    The last two are counts. Both sums are 0 for a series that changes only by rounding error.
    """
    values, starts = values[offsets[0] : offsets[-1]], offsets[:-1] - offsets[0]
    lengths, change = np.diff(offsets), np.zeros(len(values))
    if len(values) == 0:
        return np.zeros((4, len(starts)))
    np.subtract(values[season:], values[:-season], out=change[season:])

    # The first season of a series has nothing before it.
    heads = np.minimum(lengths, season)
    change[np.repeat(starts - np.cumsum(heads) + heads, heads) + np.arange(heads.sum())] = 0.0
    n_changes, n = lengths - heads, lengths
    if (is_null := np.isnan(values)).any():
        is_gap = np.isnan(change)
        change[is_gap] = 0.0
        n_changes, n = n_changes - _count(is_gap, starts), n - _count(is_null, starts)
    absolute = np.add.reduceat(np.abs(change, out=change), starts)
    is_flat = _is_rounding(np.maximum.reduceat(change, starts), values, starts, floats)
    squared = np.add.reduceat(np.square(change, out=change), starts)
    absolute[is_flat] = squared[is_flat] = 0.0
    return np.stack([absolute, squared, n_changes, n])


def _is_rounding(largest_change: Floats, values: Floats, starts: Ints, floats: Any) -> Bools:
    """Whether each series' changes are so small that they are only rounding error.

    A change of 1 or more is real, as long as the float type holds the series' whole numbers
    exactly.
    """
    size = np.fmax.reduceat(np.abs(values), starts)
    is_counted = (largest_change >= 1) & (size <= 2 / np.finfo(floats).eps)
    return np.asarray((largest_change <= _ROUNDING[floats] * size) & ~is_counted)


def _count(where: Bools, starts: Ints) -> Ints:
    """Counts the true values in each series."""
    return np.add.reduceat(where, starts, dtype=np.int64)
