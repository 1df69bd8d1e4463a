"""Rows as a resampler sees them: alike ones merged, in an order that only their values decide.

A resample is a column of `times`, which says how often it holds each unit. A statistic of many
resamples has one value per resample and part, a resample's parts together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeAlias

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._statistics.entries import GROUP, WEIGHT, offsets_of

OfTimes: TypeAlias = Callable[[Floats], Floats]

CLUSTER = "_cluster"
COPIES = "_copies"  # how many alike rows a row stands for; 1 if there is no such column
PART = "_part"
_MOST_LISTED = 1 << 22  # copies that may be listed one by one, beyond the rows that are held
_WORTH_MERGING = 16  # copies per row: drawing their number costs about as much as drawing each


@dataclass(frozen=True)
class Units:
    """The rows of one group, merged if few are distinct. A unit is a row, or a whole cluster.

    Attributes
    ----------
    offsets
        Part `p` has the rows `offsets[p]:offsets[p + 1]`, and gets a value of its own.
    weight, unit
        What each row weighs when its unit is drawn once, and which unit that is.
    copies
        How often each unit occurs in the data.
    height
        The rows that a batch of resamples makes room for. Batches decide the order of the random
        numbers, so clusters of counts make room for the rows that they stand for.
    can_be_listed
        Whether there is room for a list with an item per copy.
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
        """From rows with the `inputs`, a WEIGHT, and perhaps a CLUSTER, a PART or COPIES.

        Rows with COPIES give the same units as those rows repeated.
        """
        return cls.by_group(rows.with_columns(pl.lit(0).alias(GROUP)), inputs, n_parts)(0)

    @classmethod
    def by_group(
        cls, rows: pl.DataFrame, inputs: Sequence[str], n_parts: int = 1
    ) -> Callable[[int], "Units"]:
        """The units `of` any GROUP of the rows, which are sorted once for all."""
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
        """`is_new` marks the first row of each cluster, or else of each run of alike rows."""
        starts, total = np.flatnonzero(is_new), int(copies.sum())
        can_be_listed = total <= max(_MOST_LISTED, rows.height)
        if CLUSTER in rows:
            unit = np.cumsum(is_new, dtype=np.int64) - 1
            clusters = cls._of(rows, n_parts, unit, np.ones_like(starts))
            height = total if can_be_listed else rows.height
            return replace(clusters, weight=clusters.weight * copies, height=height)
        if len(starts) * _WORTH_MERGING > total:
            if total > rows.height:
                rows = rows[np.arange(rows.height).repeat(copies)]
            return cls.in_order(rows, n_parts)
        unit, copies = np.arange(len(starts)), np.add.reduceat(copies, starts)
        return replace(cls._of(rows[starts], n_parts, unit, copies), can_be_listed=can_be_listed)

    @classmethod
    def side_by_side(cls, groups: Sequence["Units"]) -> Self:
        """Each group as a part, with units of its own."""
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
        """A unit per row, of rows that are already sorted by PART."""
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
        return np.repeat(np.arange(self.n_parts), np.diff(self.offsets))

    def adder(self, values: Floats | float, into: Ints, size: int) -> OfTimes:
        """Adds each row's weighted value to its place `into` a result of that size."""
        from scipy.sparse import csc_array

        terms = (self.weight * values, (into.astype(np.int32), self.unit.astype(np.int32)))
        matrix = csc_array(terms, shape=(size, len(self.copies)))
        return lambda times: (matrix @ times).T.ravel()

    def summer(self, values: Floats | float) -> OfTimes:
        """Sums the rows' weighted values in each part."""
        if self.n_parts > 1:
            return self.adder(values, self.part, self.n_parts)
        # Unlike a BLAS product, einsum adds in the same order at any thread count.
        of_unit = np.bincount(self.unit, self.weight * values)
        if (of_unit == 1).all():  # a count of the rows, which most metrics ask for
            return partial(np.einsum, "ur->r")
        return partial(np.einsum, "u,ur->r", of_unit)


def copies_of(rows: pl.DataFrame) -> Ints:
    """How many alike rows each row stands for."""
    return rows[COPIES].to_numpy() if COPIES in rows else np.ones(rows.height, dtype=np.int64)


def copies_in(rows: pl.DataFrame) -> pl.Expr:
    """The same, as a factor in an expression."""
    return pl.col(COPIES).cast(pl.Float64) if COPIES in rows else pl.lit(1.0)


def with_weight(weight: Floats, offsets: Ints) -> tuple[Ints, Ints]:
    """The entries that resamples hold, and among them the offsets of each resample's parts."""
    drawn = np.flatnonzero(weight > 0)
    starts = np.add.outer(np.arange(0, len(weight), offsets[-1]), offsets[:-1])
    return drawn, np.searchsorted(drawn, np.append(starts, len(weight)))
