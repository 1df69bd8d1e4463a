"""Rows as a resampler sees them: alike ones merged, in an order that only their values decide."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from polars_eval._statistics.entries import WEIGHT, Floats, Ints

CLUSTER = "_cluster"
PART = "_part"
_COPIES = "_copies"


@dataclass(frozen=True)
class Cells:
    """The distinct rows of one group. A *unit* is what is drawn: a cell, or a whole cluster.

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
        frame = rows.group_by(keys).len(_COPIES).sort(keys)
        weight, copies = frame[WEIGHT].to_numpy(), frame[_COPIES].to_numpy().astype(np.int64)
        part = frame[PART].to_numpy() if PART in frame else np.zeros(frame.height)
        offsets = np.searchsorted(part, np.arange(n_parts + 1))
        if CLUSTER not in frame:
            return cls(frame, offsets, weight, np.arange(frame.height), copies)
        unit = frame[CLUSTER].rle_id().to_numpy().astype(np.int64)
        return cls(frame, offsets, weight * copies, unit, np.ones(unit[-1] + 1, dtype=np.int64))

    @classmethod
    def unmerged(cls, rows: pl.DataFrame, offsets: Ints) -> Self:
        """A cell per row, in the order given."""
        ones = np.ones(rows.height, dtype=np.int64)
        return cls(rows, offsets, rows[WEIGHT].to_numpy(), np.arange(rows.height), ones)

    @property
    def n_parts(self) -> int:
        return len(self.offsets) - 1

    @property
    def part(self) -> Ints:
        return np.repeat(np.arange(self.n_parts), np.diff(self.offsets))

    def values(self, name: str) -> Floats:
        return self.frame[name].to_numpy()
