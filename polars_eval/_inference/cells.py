"""Rows as a resampler sees them: alike ones merged, in an order that only their values decide."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from polars_eval._statistics.entries import WEIGHT, Floats, Ints

CLUSTER = "_cluster"
PART = "_part"
_WORTH_MERGING = 16  # copies per cell: drawing their number costs about as much as drawing each


@dataclass(frozen=True)
class Cells:
    """The rows of one group, merged if few are distinct.

    A *unit* is what is drawn: a cell, or a whole cluster.

    Attributes
    ----------
    offsets
        Part `p` has the cells `offsets[p]:offsets[p + 1]`, and gets a value of its own.
    weight, unit
        What each cell weighs when its unit is drawn once, and which unit that is.
    copies
        How often each unit occurs in the data.
    """

    frame: pl.DataFrame
    offsets: Ints
    weight: Floats
    unit: Ints
    copies: Ints

    @classmethod
    def of(cls, rows: pl.DataFrame, inputs: Sequence[str], n_parts: int = 1) -> Self:
        """From rows with the `inputs`, a WEIGHT, and perhaps a CLUSTER or a PART."""
        keys = [*(key for key in (PART, CLUSTER) if key in rows), *inputs, WEIGHT]
        rows = rows.select(keys).sort(keys)
        if CLUSTER in rows:
            unit = rows[CLUSTER].rle_id().to_numpy().astype(np.int64)
            return cls._of(rows, n_parts, unit, np.ones(unit[-1] + 1, dtype=np.int64))
        is_new = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))
        starts = rows.select(is_new.arg_true()).to_series().to_numpy().astype(np.int64)
        if len(starts) * _WORTH_MERGING > rows.height:
            return cls.in_order(rows, n_parts)
        copies = np.diff(starts, append=rows.height)
        return cls._of(rows[starts], n_parts, np.arange(len(starts)), copies)

    @classmethod
    def in_order(cls, rows: pl.DataFrame, n_parts: int) -> Self:
        """A cell per row, of rows that are already sorted by PART."""
        return cls._of(rows, n_parts, np.arange(rows.height), np.ones(rows.height, dtype=np.int64))

    @classmethod
    def _of(cls, frame: pl.DataFrame, n_parts: int, unit: Ints, copies: Ints) -> Self:
        offsets = np.array([0, frame.height])
        if PART in frame:
            offsets = np.searchsorted(frame[PART].to_numpy(), np.arange(n_parts + 1))
        return cls(frame, offsets, frame[WEIGHT].to_numpy(), unit, copies)

    @property
    def n_parts(self) -> int:
        return len(self.offsets) - 1

    @property
    def part(self) -> Ints:
        return np.repeat(np.arange(self.n_parts), np.diff(self.offsets))

    def values(self, name: str) -> Floats:
        return self.frame[name].to_numpy()
