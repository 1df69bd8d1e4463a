"""Arranges the rows of many time series end to end, with each series in order of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Ints
from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import listing
from polars_eval._messages import CAST, kwarg, python
from polars_eval._periods import in_order
from polars_eval._statistics.entries import GROUP, Entries


@dataclass(frozen=True)
class SeriesHistory:
    """The times and values of many series, laid end to end.

    Series `s` has row `s` of `keys`, and the slice `offsets[s]:offsets[s + 1]` of `times` and
    `values`.
    """

    keys: pl.DataFrame
    times: pl.Series
    values: pl.Series
    offsets: Ints

    @classmethod
    def of(cls, rows: pl.DataFrame, by: Sequence[Column], time: Column, truth: Column) -> Self:
        """Groups the rows into series and orders each. Raises if a time is missing or repeated.

        It sorts only if it must, since most histories are stored by series and time, or by time.
        """
        names, both = [column.key for column in by], [time.key, truth.key]
        if time.dtype in (pl.String, pl.Categorical):
            rows = rows.with_columns(_as_enum(rows[time.key], time))
        _refuse_missing(rows[time.key], time)
        keys, series = _split_if_contiguous(rows, names) or _group_by_series(rows, names, both)
        if _out_of_order(series, time) is not None:
            ordered = series.grouped().sort(GROUP, time.key)
            series = Entries(ordered, series.offsets)
            if (row := _out_of_order(series, time)) is not None:
                where = which_series(keys, by, ordered[GROUP][row])
                raise time.error(
                    f"holds {ordered[time.key][row]} twice{where}",
                    "name every column that tells the series apart in " + kwarg("by"),
                    "aggregate the repeats",
                )
        return cls(keys, series.frame[time.key], series.frame[truth.key], series.offsets)


def which_series(keys: pl.DataFrame, by: Sequence[Column], series: int) -> str:
    """Names a series for a message, as in ", for item 'a'". The text is empty without keys."""
    key = keys.row(series) if by else ()
    return "".join(f", for {c.name} {v!r}" for c, v in zip(by, key, strict=True))


def _split_if_contiguous(
    rows: pl.DataFrame, by: Sequence[str]
) -> tuple[pl.DataFrame, Entries] | None:
    """Returns each series' keys and rows without moving any, if its rows are already adjacent.

    It returns None if they are not, if there are no rows, or if the keys change at over half of
    them.
    """
    if not by:
        return pl.DataFrame(), Entries(rows, np.array([0, rows.height]))
    keys = rows.select(by)
    changes = [key[1:].ne_missing(key[:-1]) for key in keys]
    starts = pl.select(pl.any_horizontal(changes).arg_true() + 1).to_series().to_numpy()
    if len(starts) > rows.height / 2 or rows.is_empty():
        return None
    offsets = np.concatenate([[0], starts, [rows.height]]).astype(np.int64)
    keys = keys[offsets[:-1]]
    return (keys, Entries(rows, offsets)) if keys.n_unique() == keys.height else None


def _group_by_series(
    rows: pl.DataFrame, by: Sequence[str], columns: Sequence[str]
) -> tuple[pl.DataFrame, Entries]:
    """Returns each series' keys and rows, wherever those lie in the frame."""
    groups = rows.group_by(by).agg(_rows=pl.struct(columns))
    return groups.select(by), Entries.from_lists(groups["_rows"])


def _out_of_order(series: Entries, time: Column) -> int | None:
    """Finds the first row whose time is not before the next time in its series, if any."""
    times = series.frame[time.key].to_physical()
    if len(times) < 2:
        return None
    falls = (times[:-1] >= times[1:]).arg_true().to_numpy().astype(np.int64)
    within = falls[series.offsets[np.searchsorted(series.offsets, falls + 1)] != falls + 1]
    return int(within[0]) if len(within) else None


def _refuse_missing(times: pl.Series, time: Column) -> None:
    if times.has_nulls() or (times.dtype.is_float() and times.is_nan().any()):
        raise time.error("has rows with no time", "drop them", "fill it in")


def _as_enum(times: pl.Series, time: Column) -> pl.Series:
    """Turns text into an Enum whose order is that of time."""
    names = times.drop_nulls().unique().cast(pl.String).sort()
    order = in_order(names, strict=True)
    if order is None or order.n_unique() < len(names):
        raise time.error(
            f"holds text such as {listing(names, 3)}, which may not sort in order of time",
            python("parse it, as with str.to_date()"),
            CAST + " it to an Enum",
        )
    return times.cast(pl.String).cast(pl.Enum(names[order.arg_sort()]))
