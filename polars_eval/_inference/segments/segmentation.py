"""Segments that do not overlap, and sums over each of them and over its rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._formulas.distributions import t_over_z
from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._formulas.weights import effective_size
from polars_eval._inference.error_terms import Cells
from polars_eval._inference.segments.levels import ColumnLevels


@dataclass(frozen=True)
class Segmentation:
    """A division of the rows into segments that do not overlap.

    Attributes
    ----------
    names, sizes
        Each segment's name, and its number of rows.
    part
        The segment of each row that counts. A row in none of them has the number after the last.
    copies
        How often each of those rows counts in a sum.
    design_effect
        How many times as much each segment's difference varies as it would with independent rows.
    """

    names: list[str]
    sizes: Ints
    part: Ints
    copies: Ints
    design_effect: Floats | float = 1.0

    @classmethod
    def of(
        cls, columns: Sequence[ColumnLevels], counted: Bools, copies: Ints, min_rows: int
    ) -> Self:
        """Makes a segment of each combination of the columns' levels.

        It leaves out those under `min_rows`, and those with the same rows as a single level.
        """
        levels = reduce(ColumnLevels.crossed, columns)
        within = columns if len(columns) > 1 else []
        sizes = np.bincount(levels.of_row, copies).astype(np.int64)
        level, copies = levels.of_row[counted], copies[counted]
        counts = np.bincount(level, copies, len(sizes))
        is_kept = (counts >= min_rows) & (counts < copies.sum())
        for wider in (column.of_row[counted] for column in within):
            is_kept[level[np.bincount(wider, copies)[wider] == counts[level]]] = False
        [kept] = is_kept.nonzero()
        part = np.where(is_kept, is_kept.cumsum() - 1, len(kept))[level]
        return cls([levels.name(at) for at in kept.tolist()], sizes[kept], part, copies)

    def __len__(self) -> int:
        return len(self.names)

    def sums(self, values: Floats | Bools | float) -> Floats:
        """Sums the values in each segment, for the first row, and in its rest, for the second."""
        inside = np.bincount(self.part, values * self.copies, len(self) + 1)
        # Subtracting from the total would leave rounding errors where the rest has nothing.
        before = np.append(0.0, inside[:-1].cumsum())
        after = np.append(inside[:0:-1].cumsum()[::-1], 0.0)
        return np.stack([inside, before + after])[:, :-1]

    def means_by_row(self, values: Floats) -> Floats:
        """Gives each row the mean of the values in its segment."""
        sums, sizes = (np.bincount(self.part, each * self.copies) for each in (values, 1))
        return np.asarray(sums / sizes.clip(min=1))[self.part]

    def in_clusters(self, cluster: Ints, influence: Floats, weight: Floats, level: float) -> Self:
        """Adds the design effects of rows that depend on each other within these clusters.

        Each is the larger of two, and at least 1. One is measured on the segment's own contrast.
        The other, which is steadier in a small segment, is Kish's 1 + (m − 1)ρ for the segment's
        cluster size m and the correlation ρ of all rows. Both are rough if the clusters are few, so
        the effect grows as much as Student's t would widen an interval at this `level`.
        """
        size = weight * (influence != 0)
        share = self.sums(size)[0] / (size * self.copies).sum()
        cells = Cells.of(self.part, cluster, len(self) + 1)

        def effects(values: Floats) -> tuple[Floats, float]:
            """Each contrast's variance by clusters over that by rows, and the same for all rows."""
            of_clusters = np.bincount(cluster, values * self.copies)
            inside, beside = cells.sums(values * self.copies), np.zeros(len(cells.size))
            beside[cells.of_row] = of_clusters[cluster]
            own = cells.total(inside**2)[:-1]
            crossed = cells.total(inside * beside)[:-1]
            total, squares = (of_clusters**2).sum(), self.sums(values**2)
            by_clusters = own - 2 * share * crossed + share**2 * total
            by_rows = (1 - share) ** 2 * squares[0] + share**2 * squares[1]
            return by_clusters / by_rows, total / squares[:, 0].sum()

        (measured, overall), (sizes, overall_size) = effects(influence), effects(size)
        correlation = (overall - 1) / (overall_size - 1) if overall_size > 1 + ROUNDING else 0.0
        expected = 1 + (sizes - 1) * np.clip(correlation, 0, 1)
        degrees = max(int(np.count_nonzero(np.bincount(cluster))) - 1, 1)
        widening = t_over_z(level, degrees) ** 2
        return replace(self, design_effect=widening * np.fmax(np.fmax(measured, expected), 1.0))

    def lacking(self, kind: Ints, weight: Floats) -> tuple[Ints, Floats]:
        """Counts the classes that each segment lacks, and gives their share of its rest's weight.

        `kind` is each row's class, numbered from 0.
        """
        totals = np.bincount(kind, weight * self.copies)
        part, held = np.divmod(np.unique(self.part * len(totals) + kind), len(totals))
        n_held, covered = (np.bincount(part, w, len(self) + 1)[:-1] for w in (None, totals[held]))
        return len(totals) - n_held, (totals.sum() - covered) / self.sums(weight)[1]

    def effective_sizes(self, weight: Floats) -> Floats:
        """The effective sample size of each segment, in the first row, and of its rest."""
        return effective_size(self.sums(weight), self.sums(weight**2))
