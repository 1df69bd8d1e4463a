"""Segments that do not overlap, and sums over each of them and over its rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from polars_eval._inference.segments.levels import Levels
from polars_eval._statistics.entries import Bools, Floats, Ints


@dataclass(frozen=True)
class Partition:
    """`part` is the segment of each row that counts; one past the last for a row in none."""

    names: list[str]
    sizes: Ints
    part: Ints

    @classmethod
    def of(cls, levels: Levels, counted: Bools, min_rows: int, *within: Levels) -> Self:
        """Without levels that are small, or that repeat all rows or a level `within`."""
        sizes = np.bincount(levels.of_row)
        is_kept = (sizes >= min_rows) & (sizes < len(counted))
        for wider in within:
            repeats = np.bincount(wider.of_row)[wider.of_row] == sizes[levels.of_row]
            is_kept[levels.of_row[repeats]] = False
        [kept] = is_kept.nonzero()
        part = np.where(is_kept, is_kept.cumsum() - 1, len(kept))[levels.of_row[counted]]
        return cls([levels.name(level) for level in kept.tolist()], sizes[kept], part)

    def __len__(self) -> int:
        return len(self.names)

    def sums(self, values: Floats | Bools) -> Floats:
        """Two rows: the sum in each segment, and in its rest."""
        inside = np.bincount(self.part, values, len(self) + 1)
        # Subtracting from the total would leave rounding errors where the rest has nothing.
        before = np.append(0.0, inside[:-1].cumsum())
        after = np.append(inside[:0:-1].cumsum()[::-1], 0.0)
        return np.stack([inside, before + after])[:, :-1]

    def worth(self, weight: Floats) -> Floats:
        """Two rows of Kish's effective counts."""
        return self.sums(weight) ** 2 / self.sums(weight**2)


def partitions(
    columns: Sequence[Levels], counted: Bools, depth: int, min_rows: int
) -> Iterator[Partition]:
    for levels in columns:
        yield Partition.of(levels, counted, min_rows)
    if depth == 2:
        for first, second in combinations(columns, 2):
            yield Partition.of(first.crossed(second), counted, min_rows, first, second)
