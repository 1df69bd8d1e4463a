"""The weighted entries of many groups in one frame, with conversions from and to a List column."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_eval._formulas.arrays import Floats, Ints

GROUP = "_group"
WEIGHT = "weight"
# Rows are dealt into buckets, over which a jackknife gives intervals in one pass. We chose 32.
BUCKET, N_BUCKETS = "_bucket", 32


@dataclass(frozen=True)
class Entries:
    """The entries of all groups, laid end to end in one frame.

    Group `g` has the rows `offsets[g]:offsets[g + 1]`. If there is no WEIGHT column, each entry
    weighs 1.
    """

    frame: pl.DataFrame
    offsets: Ints

    @classmethod
    def from_lists(cls, lists: pl.Series) -> Self:
        """Unpacks a Series that holds one List of Structs per group."""
        if len(lists) == 1 and (only := lists[0]) is not None:
            return cls(only.struct.unnest(), np.array([0, len(only)]))
        lengths = lists.list.len().fill_null(0).to_numpy()
        frame = lists.explode(empty_as_null=False, keep_nulls=False).struct.unnest()
        return cls(frame, offsets_of(lengths))

    @classmethod
    def from_grouped(cls, frame: pl.DataFrame, n_groups: int) -> Self:
        """Builds entries from a frame that is sorted by its GROUP column."""
        offsets = np.searchsorted(frame[GROUP].to_numpy(), np.arange(n_groups + 1))
        return cls(frame.drop(GROUP), offsets)

    @property
    def n_groups(self) -> int:
        return len(self.offsets) - 1

    @property
    def weight(self) -> Floats | None:
        return self.frame[WEIGHT].to_numpy() if WEIGHT in self.frame else None

    def weighted_sums(self, values: Floats) -> Floats:
        """Each group's sum of these values, one for each entry, times the entries' weights."""
        return sum_groups(values, self.offsets, self.weight)

    def counted(self) -> "Entries":
        """Drops the entries of rows that do not count, which have a null in their first field."""
        first = self.frame.to_series()
        return self.filter(first.is_not_null()) if first.has_nulls() else self

    def filter(self, keep: pl.Series) -> "Entries":
        dropped = (~keep).arg_true().to_numpy()
        return Entries(
            self.frame.filter(keep), self.offsets - np.searchsorted(dropped, self.offsets)
        )

    def grouped(self) -> pl.DataFrame:
        """The frame with a GROUP column."""
        group = np.repeat(np.arange(self.n_groups, dtype=np.uint32), np.diff(self.offsets))
        return self.frame.with_columns(pl.Series(GROUP, group).set_sorted())

    def weighted(self) -> pl.DataFrame:
        """The frame with a GROUP and a WEIGHT column."""
        frame = self.grouped()
        return frame if WEIGHT in frame else frame.with_columns(pl.lit(1.0).alias(WEIGHT))

    def aggregated(self, aggregates: list[pl.Expr]) -> pl.DataFrame:
        """Evaluates the aggregates in each group, and returns a row per group.

        A group with no entries gets nulls or, if it is the only group, the aggregates of no rows.
        """
        if self.n_groups == 1:
            return self.frame.select(aggregates)
        return per_group(self.grouped().group_by(GROUP).agg(aggregates), self.n_groups)

    def to_lists(self) -> pl.Series:
        """Packs the entries into a Series with one List of Structs per group."""
        if self.n_groups == 1:
            return self.frame.to_struct().implode()
        return self.aggregated([pl.struct(self.frame.columns).implode()]).to_series().fill_null([])


def offsets_of(lengths: NDArray[np.integer]) -> Ints:
    """The boundaries of consecutive runs with these lengths: 0, then their cumulative sums."""
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def per_group(frame: pl.DataFrame, n_groups: int) -> pl.DataFrame:
    """Expands a frame with at most one row per GROUP to one row for each group, in order.

    Absent groups get nulls, and the GROUP column is dropped.
    """
    groups = pl.DataFrame({GROUP: np.arange(n_groups, dtype=np.uint32)})
    return groups.join(frame, on=GROUP, how="left", maintain_order="left").drop(GROUP)


def reduce_groups(combine: np.ufunc, values: Floats, offsets: Ints) -> Floats:
    """Reduces each group's values with `combine`, along the last axis. An empty group gets 0."""
    filled = offsets[1:] > offsets[:-1]
    reduced = np.zeros((*values.shape[:-1], len(filled)))
    reduced[..., filled] = combine.reduceat(values, offsets[:-1][filled], axis=-1)
    return reduced


def sum_groups(values: Floats, offsets: Ints, times: Floats | None = None) -> Floats:
    """Sums each group's values along the last axis, perhaps after multiplying them by `times`."""
    if times is not None and len(offsets) == 2:  # with no array of products
        return np.asarray(np.einsum("...i,...i->...", values, times))[..., None]
    values = values if times is None else values * times
    return reduce_groups(np.add, values, offsets)


def spread_groups(of_groups: Floats, offsets: Ints) -> Floats:
    """Gives each row its group's value. A single group's value is left for NumPy to broadcast."""
    return of_groups if len(offsets) == 2 else np.repeat(of_groups, np.diff(offsets), axis=-1)
