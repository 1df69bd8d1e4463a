"""Prepares rows for resampling: identical rows may be merged, and the order depends only on values.

A *unit* is what a resample draws: a row, or a whole cluster. Resamples come as `times`, a matrix of
units × resamples that says how often each unit is drawn. A *part* is a subset of the rows that gets
a value of its own. A statistic of many resamples is a flat array, ordered by resample and then by
part.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeAlias

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._statistics.entries import GROUP, WEIGHT, offsets_of

OfResamples: TypeAlias = Callable[[Floats], Floats]

CLUSTER = "_cluster"
COPIES = "_copies"  # how many identical rows a row stands for; 1 if there is no such column
PART = "_part"

# These limits are our choices.
_MOST_LISTED = 1 << 22  # copies that may be listed one by one, however few rows are held
# At this many copies per distinct row, drawing a count costs about as much as drawing each copy.
_FEWEST_COPIES_TO_MERGE = 16


@dataclass(frozen=True)
class Units:
    """The rows of one group and the units that they form, merged if few rows are distinct.

    Attributes
    ----------
    offsets
        Part `p` has the rows `offsets[p]:offsets[p + 1]`, and gets a value of its own.
    weight, unit
        What each row weighs when its unit is drawn once, and which unit that is.
    copies
        How often each unit occurs in the data.
    height
        The number of rows by which a batch of resamples is sized. Batches decide the order of the
        random numbers, so clusters of rows with COPIES count the rows that they stand for, if
        those can be listed.
    can_be_listed
        Whether the copies are few enough to hold in an array with one item for each.
    """

    frame: pl.DataFrame
    offsets: Ints
    weight: Floats
    unit: Ints
    copies: Ints
    height: int
    can_be_listed: bool = True

    @classmethod
    def of(cls, rows: pl.DataFrame, inputs: Sequence[str], n_parts: int = 1) -> "Units":
        """Builds units from rows with the `inputs`, a WEIGHT, and perhaps CLUSTER, PART or COPIES.

        Rows with COPIES give the same units as those rows repeated.
        """
        return cls.by_group(rows.with_columns(pl.lit(0).alias(GROUP)), inputs, n_parts)(0)

    @classmethod
    def by_group(
        cls, rows: pl.DataFrame, inputs: Sequence[str], n_parts: int = 1
    ) -> Callable[[int], "Units"]:
        """Sorts the rows once, and returns a function that gives the units of any one GROUP."""
        keys = [GROUP, *(key for key in (PART, CLUSTER) if key in rows), *inputs, WEIGHT]
        rows = rows.select(*keys, *([COPIES] if COPIES in rows else [])).sort(keys)
        group, copies, rows = rows[GROUP].to_numpy(), copies_of(rows), rows.select(keys)
        alike = pl.col(GROUP, CLUSTER) if CLUSTER in rows else pl.all()
        is_new = rows.select(pl.any_horizontal(alike.ne_missing(alike.shift()))).to_series()
        begins, rows = is_new.to_numpy(), rows.drop(GROUP)
        offsets = np.searchsorted(group, np.arange(int(group[-1]) + 2))

        def of_group(number: int) -> Units:
            own = slice(*offsets[number : number + 2].tolist())
            return cls._of_sorted(rows[own], n_parts, begins[own], copies[own])

        return of_group

    @classmethod
    def _of_sorted(cls, rows: pl.DataFrame, n_parts: int, is_new: Bools, copies: Ints) -> Self:
        """Builds the units of one group from its sorted rows.

        `is_new` marks the first row of each cluster or, without clusters, of each run of identical
        rows.
        """
        starts, total = np.flatnonzero(is_new), int(copies.sum())
        can_be_listed = total <= max(_MOST_LISTED, rows.height)
        if CLUSTER in rows:
            unit = np.cumsum(is_new, dtype=np.int64) - 1
            clusters = cls._of(rows, n_parts, unit, np.ones_like(starts))
            height = total if can_be_listed else rows.height
            return replace(clusters, weight=clusters.weight * copies, height=height)
        if len(starts) * _FEWEST_COPIES_TO_MERGE > total:
            if total > rows.height:
                rows = rows[np.arange(rows.height).repeat(copies)]
            return cls.in_order(rows, n_parts)
        unit, copies = np.arange(len(starts)), np.add.reduceat(copies, starts)
        return replace(cls._of(rows[starts], n_parts, unit, copies), can_be_listed=can_be_listed)

    @classmethod
    def side_by_side(cls, groups: Sequence["Units"]) -> Self:
        """Joins several groups into one `Units`, each as a part with units of its own."""
        first_units = offsets_of(np.array([len(each.copies) for each in groups]))
        frame = pl.concat([each.frame for each in groups], rechunk=True)
        return cls(
            frame,
            offsets_of(np.array([len(each.unit) for each in groups])),
            np.concatenate([each.weight for each in groups]),
            np.concatenate([each.unit + first_units[at] for at, each in enumerate(groups)]),
            np.concatenate([each.copies for each in groups]),
            frame.height,
        )

    @classmethod
    def in_order(cls, rows: pl.DataFrame, n_parts: int) -> Self:
        """Makes each row a unit, in the given order. The rows must already be sorted by PART."""
        return cls._of(rows, n_parts, np.arange(rows.height), np.ones(rows.height, dtype=np.int64))

    @classmethod
    def _of(cls, frame: pl.DataFrame, n_parts: int, unit: Ints, copies: Ints) -> Self:
        offsets = np.array([0, frame.height])
        if PART in frame:
            offsets = np.searchsorted(frame[PART].to_numpy(), np.arange(n_parts + 1))
        return cls(frame, offsets, frame[WEIGHT].to_numpy(), unit, copies, frame.height)

    @property
    def n_parts(self) -> int:
        return len(self.offsets) - 1

    @property
    def part(self) -> Ints:
        """The part that each row belongs to."""
        return np.repeat(np.arange(self.n_parts), np.diff(self.offsets))

    def sum_into(self, values: Floats | float, into: Ints, size: int) -> OfResamples:
        """Returns a function of `times` that sums the rows' weighted values into `size` slots.

        `into` gives each row's slot. The result has `size` sums for each resample in turn.
        """
        from scipy.sparse import csc_array

        terms = (self.weight * values, (into.astype(np.int32), self.unit.astype(np.int32)))
        matrix = csc_array(terms, shape=(size, len(self.copies)))
        return lambda times: (matrix @ times).T.ravel()

    def sum_by_part(self, values: Floats | float) -> OfResamples:
        """Returns a function of `times` that sums the rows' weighted values in each part."""
        if self.n_parts > 1:
            return self.sum_into(values, self.part, self.n_parts)
        # Unlike a BLAS product, einsum adds in the same order at any thread count.
        of_unit = np.bincount(self.unit, self.weight * values)
        if (of_unit == 1).all():  # a count of the rows, which most metrics ask for
            return partial(np.einsum, "ur->r")
        return partial(np.einsum, "u,ur->r", of_unit)


def copies_of(rows: pl.DataFrame) -> Ints:
    """The number of identical rows that each row stands for."""
    return rows[COPIES].to_numpy() if COPIES in rows else np.ones(rows.height, dtype=np.int64)


def copies_in(rows: pl.DataFrame) -> pl.Expr:
    """The number of identical rows that each row stands for, as a Float64 expression."""
    return pl.col(COPIES).cast(pl.Float64) if COPIES in rows else pl.lit(1.0)


def drawn_entries(weight: Floats, offsets: Ints) -> tuple[Ints, Ints]:
    """Finds the entries that resamples have drawn, which are those with a weight above 0.

    `weight` holds every entry's weight for each resample in turn, and `offsets` the parts of one
    resample. Returns the indices of the drawn entries, and the offsets among them of each
    resample's parts.
    """
    drawn = np.flatnonzero(weight > 0)
    starts = np.add.outer(np.arange(0, len(weight), offsets[-1]), offsets[:-1])
    return drawn, np.searchsorted(drawn, np.append(starts, len(weight)))
