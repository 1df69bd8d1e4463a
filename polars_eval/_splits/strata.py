"""Strata: the classes and quantile bins whose shares a split keeps alike on every side."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_eval._splits.columns import (
    Integers,
    IntoColumns,
    codes_of,
    is_whole,
    joint_codes,
    read,
    refuse_nan,
)

# Both numbers are our own choice; no benchmark tunes them.
_QUANTILE_BINS = 10
_MOST_WHOLE_NUMBER_CLASSES = 1000


@dataclass(frozen=True)
class Strata:
    """The stratum of each row.

    Attributes
    ----------
    names
        The names of the `stratify` columns.
    classes
        Each row's combination of the discrete columns, as a number.
    cells
        Each row's combination of its class and the quantile bins of the continuous columns.
    """

    names: list[str]
    classes: Integers
    cells: Integers

    @classmethod
    def of(cls, frame: pl.DataFrame, stratify: IntoColumns | None) -> Self:
        """Reads the strata from the `stratify` columns. Without any, all rows are in one class."""
        columns = [] if stratify is None else read(frame, stratify, "stratify")
        discrete, binned = [], []
        for column in columns:
            refuse_nan(column, "stratify")
            if _is_continuous(column):
                binned.append(_quantile_bins(column))
            else:
                discrete.append(codes_of(column))
        classes = joint_codes(discrete) if discrete else np.zeros(frame.height, dtype=np.int64)
        return cls([column.name for column in columns], classes, joint_codes([classes, *binned]))


def _is_continuous(column: pl.Series) -> bool:
    """Whether the column holds measurements, which are binned, rather than classes.

    Numbers or times count as measurements if they have more distinct values than there are bins.
    The exception is class ids: a limited set of whole numbers, of which at most a quarter occur
    once.
    """
    if not (column.dtype.is_numeric() or column.dtype.is_temporal()):
        return False
    counts = np.unique(_as_numbers(column.drop_nulls()), return_counts=True)[1]
    if len(counts) <= _QUANTILE_BINS:
        return False
    mostly_repeat = 4 * np.count_nonzero(counts == 1) <= len(counts)
    return not (mostly_repeat and len(counts) <= _MOST_WHOLE_NUMBER_CLASSES and is_whole(column))


def _quantile_bins(column: pl.Series) -> Integers:
    """Returns each row's quantile bin. Equal values share a bin, and nulls have an extra one."""
    ordered = np.sort(_as_numbers(column.drop_nulls()))
    upper_edges = ordered[np.arange(1, _QUANTILE_BINS) * len(ordered) // _QUANTILE_BINS - 1]
    bins = np.searchsorted(upper_edges, _as_numbers(column))
    bins[column.is_null().to_numpy()] = _QUANTILE_BINS
    return bins


def _as_numbers(column: pl.Series) -> NDArray[np.float64]:
    return column.to_physical().cast(pl.Float64).to_numpy()
