"""Finds the `by` column that holds periods, and pools them if a page cannot hold them all."""

from collections.abc import Mapping

import polars as pl

from polars_eval._inputs.columns import Column
from polars_eval._periods import LENGTHS, are_numbered_periods, as_times, pooling_lengths

MAX_PERIODS, MAX_FIGURES = 1500, 6000
MAX_POOLED = 400


def with_periods(
    rows: pl.DataFrame, by: Mapping[str, Column], n_models: int
) -> tuple[pl.DataFrame, str | None, str | None]:
    """The rows, that column's name, and the length of its periods if they were pooled."""
    most = min(MAX_PERIODS, MAX_FIGURES // n_models)
    for name, column in by.items():
        times = as_times(rows[column.key])
        if times is None or len(seen := times.drop_nulls().unique()) < 2:
            continue
        if len(seen) <= most:
            return rows, name, None
        every = next(iter(pooling_lengths(seen, min(most, MAX_POOLED))), "1y")
        return rows.with_columns(times.dt.truncate(every)), name, LENGTHS[every].noun
    for name, column in by.items():
        values = rows[column.key]
        if are_numbered_periods(name, values.dtype) and 2 <= values.drop_nulls().n_unique() <= most:
            return rows, name, None
    return rows, None, None
