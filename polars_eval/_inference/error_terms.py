"""Adds up the rows' influences into terms that are independent, given how the rows were sampled.

An estimate's error is about the sum of these terms, so the sum of their squares is its variance.
Independent rows are a term each. A cluster is one term, and so is a block of neighbouring times.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats, Ints
from polars_eval._formulas.distributions import heavy_tail_degrees
from polars_eval._formulas.weights import effective_size
from polars_eval._statistics.entries import GROUP, spread_groups, sum_groups
from polars_eval._statistics.units import CLUSTER, COPIES, copies_of

TIME = "_time"
_FEWEST_BLOCKS, _MOST_BLOCKS = 4, 32
_NUDGE = 1e-6  # so that rounding does not decide the run of a cell on a border


@dataclass(frozen=True)
class Cells:
    """A division of each group's rows into cells, such as its clusters.

    Attributes
    ----------
    of_row
        The cell of each row. Cells are numbered through all groups, in the order of the groups.
    offsets
        Where each group's cells start, and where the last one's end.
    size
        How much of its group each cell should be expected to make up, in any unit.
    """

    of_row: Ints
    offsets: Ints
    size: Floats

    @classmethod
    def of(cls, group: Ints, ids: Ints, n_groups: int) -> Self:
        """Makes a cell of each id that occurs in a group. The ids are numbers from 0."""
        width = int(ids.max(initial=0)) + 1
        keys = ids.astype(np.int64) if n_groups == 1 else group.astype(np.int64) * width + ids
        if n_groups * width <= 4 * len(ids):  # counting is much quicker than sorting
            occurs = np.bincount(keys) > 0
            distinct = np.flatnonzero(occurs)
            of_row = keys if occurs.all() else (occurs.cumsum() - 1)[keys]
        else:
            distinct, of_row = np.unique(keys, return_inverse=True)
        offsets = np.searchsorted(distinct, np.arange(n_groups + 1) * width)
        return cls(of_row, offsets, np.ones(len(distinct)))

    @property
    def counts(self) -> Ints:
        """The number of cells in each group."""
        return np.diff(self.offsets)

    @cached_property
    def group(self) -> Ints:
        """The group of each cell."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def sums(self, values: Floats) -> Floats:
        """Sums a value of each row in each cell."""
        return np.bincount(self.of_row, values, len(self.size)).astype(np.float64)

    def total(self, of_cells: Floats) -> Floats:
        """Sums a value of each cell in each group."""
        return sum_groups(of_cells, self.offsets)

    def effective_counts(self, of_cells: Floats) -> Floats:
        """Kish's effective number of cells in each group, for cells with these weights."""
        return np.asarray(effective_size(self.total(of_cells), self.total(of_cells**2)))

    def in_runs(self, n_runs: Ints, weight: Floats | None = None) -> "Cells":
        """Joins each group's neighbouring cells into so many runs of about equal weight.

        Without a `weight` for each cell, the runs are of about equal length.
        """
        weight = np.ones(len(self.size)) if weight is None else weight
        share = np.nan_to_num(weight / self.total(weight)[self.group])
        through = share.cumsum()
        middle = through - share / 2 - (through - share)[self.offsets[self.group]]
        run = (middle * n_runs[self.group] + _NUDGE).astype(np.int64)
        runs = Cells.of(self.group, run.clip(0, n_runs[self.group] - 1), len(self.counts))
        return Cells(runs.of_row[self.of_row], runs.offsets, runs.sums(self.size))


def cells_of(rows: pl.DataFrame, column: str, n_groups: int) -> Cells:
    """Makes a cell of each value of a column that has been numbered from 0."""
    return Cells.of(rows[GROUP].to_numpy(), rows[column].to_numpy(), n_groups)


@np.errstate(divide="ignore", invalid="ignore")
def blocks_of(times: Cells, bearing: Floats) -> Cells:
    """Cuts each group's T distinct times into T^⅔ / 5 blocks, but from 4 to 32.

    Longer blocks are more nearly independent, and more blocks give more power. This rule is our
    own, and benchmarks/dependence.py measures both. The blocks share the rows' `bearing` equally.
    If that crowds into a part of the time, as positives do in an outbreak, T is only that part.
    """

    def n_blocks(n_times: Floats | Ints) -> Ints:
        found = np.floor(np.cbrt(n_times) ** 2 / 5).clip(_FEWEST_BLOCKS, _MOST_BLOCKS)
        return np.asarray(found, dtype=np.int64)

    even = times.in_runs(n_blocks(times.counts))
    evenness = even.effective_counts(even.sums(bearing)) / even.effective_counts(even.size)
    n_times = np.rint(times.counts * np.nan_to_num(evenness).clip(max=1))
    return times.in_runs(n_blocks(n_times), times.sums(bearing))


@dataclass(frozen=True)
class ErrorTerms:
    """Centred terms whose squares sum to an unbiased variance, laid end to end by group.

    Attributes
    ----------
    values
        A row for each metric, and a column for each term.
    counts
        The number of independent terms behind each group's variance.
    copies
        How often each term occurs, if the rows are counts.
    shows_shape
        Whether there can be enough terms for their third and fourth powers to mean something.
    """

    values: Floats
    offsets: Ints
    counts: Floats
    copies: Floats | None = None
    shows_shape: bool = True

    @classmethod
    def of_rows(cls, rows: pl.DataFrame, offsets: Ints, influence: Floats) -> Self:
        copies = copies_of(rows).astype(np.float64) if COPIES in rows else None
        n = np.diff(offsets).astype(np.float64) if copies is None else sum_groups(copies, offsets)
        total = sum_groups(influence, offsets, copies)
        values = influence - spread_groups(total / n, offsets)
        values *= spread_groups(np.sqrt(n / (n - 1)), offsets)
        return cls(values, offsets, n, copies)

    @classmethod
    def of_cells(cls, rows: pl.DataFrame, cells: Cells, influence: Floats) -> Self:
        """Sums the influences in each cell, which gives the usual cluster-robust variance."""
        summed = influence * copies_of(rows) if COPIES in rows else influence
        values, n = np.stack([cells.sums(each) for each in summed]), cells.counts.astype(np.float64)
        per_size = cells.total(values) / cells.total(cells.size)
        values -= cells.size * per_size[:, cells.group]
        return cls(values * np.sqrt(n / (n - 1))[cells.group], cells.offsets, n)

    def scaled(self, factor: Floats) -> Self:
        """Multiplies each group's terms by its factor."""
        return replace(self, values=self.values * spread_groups(factor, self.offsets))

    def of_contrast(self) -> Self:
        """The terms of the one metric, or of the first of two minus the second."""
        return replace(self, values=self.values[:1] - self.values[1:].sum(axis=0))

    @cached_property
    def variance(self) -> Floats:
        """The first metric's variance in each group."""
        return sum_groups(self._with_copies(self.values[0]), self.offsets, self.values[0])

    def _with_copies(self, values: Floats) -> Floats:
        return values if self.copies is None else values * self.copies

    def covariance(self, group: int) -> Floats:
        """The covariance matrix of the metrics' errors in one group."""
        own = slice(*self.offsets[group : group + 2].tolist())
        values = self.values[:, own]
        return np.asarray(
            np.einsum(
                "ik,jk->ij", values * (1 if self.copies is None else self.copies[own]), values
            )
        )

    @cached_property
    def moments(self) -> tuple[Floats, Floats, Floats]:
        """The first metric's variance, its skew and the variance's degrees of freedom, by group."""
        if not self.shows_shape:
            return self.variance, np.zeros_like(self.variance), self.counts - 1
        squares = np.square(self.values[0])
        squares /= spread_groups(self.variance, self.offsets)  # or fourth powers could overflow
        counted = self._with_copies(squares)
        third, fourth = (sum_groups(counted, self.offsets, by) for by in (self.values[0], squares))
        degrees = heavy_tail_degrees(fourth, self.counts, self.counts)
        return self.variance, third / np.sqrt(self.variance), degrees


class Dependence:
    """The clusters, the times and the blocks of time among a sample's rows. Each may be None.

    With times, `bearing` says about how much of the variance each row makes up. Blocks that have
    uneven parts of it count as fewer, and `effective_blocks` is that number in each group.
    """

    def __init__(self, rows: pl.DataFrame, offsets: Ints, bearing: Floats | None) -> None:
        self._rows, self._offsets, n_groups = rows, offsets, len(offsets) - 1
        self.clusters = cells_of(rows, CLUSTER, n_groups) if CLUSTER in rows else None
        self.times: Cells | None = None
        self.blocks: Cells | None = None
        self.effective_blocks = np.zeros(n_groups)
        if bearing is not None:
            self.times = cells_of(rows, TIME, n_groups)
            self.blocks = blocks_of(self.times, bearing)
            with np.errstate(invalid="ignore"):
                self.effective_blocks = self.blocks.effective_counts(self.blocks.sums(bearing))

    def terms(self, influence: Floats) -> list[ErrorTerms]:
        """Gives the terms of each source of error, from a row of influences for each metric."""
        if not (self.clusters or self.blocks):
            return [ErrorTerms.of_rows(self._rows, self._offsets, influence)]
        return self.sources(lambda cells: ErrorTerms.of_cells(self._rows, cells, influence))

    @np.errstate(divide="ignore", invalid="ignore")
    def sources(self, terms_of: Callable[[Cells], ErrorTerms]) -> list[ErrorTerms]:
        """Applies `terms_of` to the clusters and to the blocks. The variances that it gives add.

        Clusters add nothing in a group where each lies within one block, since the blocks then hold
        their dependence too.
        """
        if self.blocks is None:
            return [terms_of(self.clusters)] if self.clusters else []
        # Centring takes 1 / n of the variance of n terms, and more if the terms are uneven.
        effective, terms = self.effective_blocks, terms_of(self.blocks)
        correction = (1 - 1 / terms.counts) / (1 - 1 / effective)
        over_time = replace(
            terms.scaled(np.sqrt(correction)), counts=effective.clip(min=2), shows_shape=False
        )
        if self.clusters is None:
            return [over_time]
        a_block = np.empty(len(self.clusters.size), dtype=np.int64)
        a_block[self.clusters.of_row] = self.blocks.of_row
        strays = a_block[self.clusters.of_row] != self.blocks.of_row
        is_crossed = sum_groups(strays.astype(np.float64), self._offsets) > 0
        return [over_time, terms_of(self.clusters).scaled(is_crossed.astype(np.float64))]
