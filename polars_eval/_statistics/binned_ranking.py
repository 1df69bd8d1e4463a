"""An approximate ranking in bounded memory, in which neighbouring scores share a bin.

While rows stream by, scores are counted in the cells of a grid over their bit patterns. The grid's
resolution is halved whenever too many cells are occupied, so it adapts to any range of scores, and
the order of the rows cannot change it. At the end, cells are joined into bins of about equal
weight. Each bin records its lowest and highest score, and the best and worst order within bins
bound the error.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_eval._formulas.arrays import Floats
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries
from polars_eval._statistics.ranking import Ranking, Steps, Term
from polars_eval._statistics.ranking_table import RankingTable
from polars_eval._statistics.sorting import ordered_bits
from polars_eval._statistics.tables import tally

_CELLS_PER_BIN = 8  # our choice: spare cells let the final bins have nearly equal weights
BEST, WORST = "_best", "_worst"


@dataclass(frozen=True)
class BinnedRankingTable(RankingTable):
    """A ranking table that is read with at most `bins` bins per group.

    Compacted, it has an entry per grid cell and class. `score` and `low` are the highest and the
    lowest score in that entry, and `shift` is the number of low bits that the grid drops.
    """

    bins: int

    @property
    def compacts(self) -> bool:
        return True

    @property
    def pools_buckets(self) -> bool:
        return True

    def compact(self, entries: Entries) -> Entries:
        frame = entries.frame
        if "low" not in frame:
            frame = frame.with_columns(low="score", shift=pl.lit(0, pl.UInt8))
        position, shift = grid_position(frame), frame["shift"].to_numpy()
        lengths = np.diff(entries.offsets)
        filled = entries.offsets[:-1][lengths > 0]
        shift = np.repeat(np.maximum.reduceat(shift, filled), lengths[lengths > 0])
        most_cells = self.bins * _CELLS_PER_BIN
        for group in np.flatnonzero(lengths > most_cells):
            rows = slice(*entries.offsets[group : group + 2])
            shift[rows] = max(shift[rows.start], smallest_shift(position[rows], most_cells))
        cells = tally(
            Entries(frame.with_columns(shift=shift, cell=position >> shift), entries.offsets),
            ["cell", "positive"],
            score=pl.max("score"),
            low=pl.min("low"),
            shift=pl.max("shift"),
        )
        return Entries(cells.frame.drop("cell"), cells.offsets)

    def binned(self, entries: Entries) -> Entries:
        """Joins cells into bins, and widens each entry's `score` and `low` to its bin's ends."""
        frame = entries.grouped()
        frame = frame.with_columns(cell=grid_position(frame) >> frame["shift"].to_numpy())
        # Both classes get the same total weight here, so that a rare one is finely binned too.
        share = pl.col(WEIGHT) / pl.col(WEIGHT).sum().over(GROUP, "positive")
        middle = (pl.col("share").cum_sum() - pl.col("share") / 2) / pl.col("share").sum()
        equal_weights = (middle * self.bins).round(9).floor().clip(0, self.bins - 1)
        bins = (
            frame.with_columns(share=share)
            .group_by(GROUP, "cell")
            .agg(pl.sum("share"))
            .sort(GROUP, "cell")
            .with_columns(
                bin=pl.when(pl.len() > self.bins)
                .then(equal_weights)
                .otherwise(pl.int_range(pl.len()))
                .over(GROUP)
            )
        )
        widened = frame.join(bins, on=[GROUP, "cell"], maintain_order="left").with_columns(
            pl.max("score").over(GROUP, "bin"), pl.min("low").over(GROUP, "bin")
        )
        return Entries(widened.select(entries.frame.columns), entries.offsets)

    def read(self, entries: Entries, readings: Mapping[str, Term]) -> pl.DataFrame:
        """Bins the entries, and takes the readings with their bounds: see `read_with_bounds`."""
        return read_with_bounds(self.binned(entries), readings)


def read_with_bounds(binned: Entries, readings: Mapping[str, Term]) -> pl.DataFrame:
    """Takes each reading three times, from entries whose `score` and `low` are their bin's ends.

    The plain column treats each bin as a tie. The column with the suffix BEST puts a bin's
    positives above its negatives, and that with WORST puts them below.
    """

    def ordered(first: pl.Expr, kind: type[Ranking]) -> dict[str, Floats]:
        score = pl.when(first).then("score").otherwise("low")
        moved = Entries(binned.frame.with_columns(score=score), binned.offsets)
        return kind.of(moved).read(readings)

    best, worst = ordered(pl.col("positive"), Ranking), ordered(~pl.col("positive"), _UntiedRanking)
    return pl.DataFrame(
        Ranking.of(binned).read(readings)
        | {name + BEST: values for name, values in best.items()}
        | {name + WORST: values for name, values in worst.items()}
    )


class _UntiedSteps(Steps):
    """Steps whose precision is a lower bound, for the worst order within bins.

    A bin's positives need not be tied, and then the first of them has a lower precision than the
    last. So a step of only positives gets the precision from just before that step.
    """

    @cached_property
    def precision(self) -> Floats:
        tp = self.tp - self.positives * (self.negatives == 0)
        return np.where(self.fp > 0, tp / (tp + self.fp), 1.0)


class _UntiedRanking(Ranking):
    """A ranking whose steps are `_UntiedSteps`."""

    step_type = _UntiedSteps


def binning_error(values: pl.DataFrame, value: pl.Expr) -> pl.Expr:
    """An upper bound on the error that binning causes in a metric's `value`.

    Whatever the order within bins, the exact value lies between those of the best and the worst
    order. The bound is the distance to the farther of the two.
    """

    def in_order(suffix: str) -> pl.Expr:
        readings = [values[n + suffix].alias(n) for n in values.columns if n + suffix in values]
        return pl.lit(values.with_columns(readings).with_columns(_value=value)["_value"])

    return pl.max_horizontal((in_order(suffix) - value).abs() for suffix in (BEST, WORST))


def grid_position(frame: pl.DataFrame) -> NDArray[np.uint64]:
    """Maps each `score` to an unsigned integer, in an order-preserving way.

    Floats are dense near 0 but not near 1, where probabilities also crowd. So above 0.5, a term
    from the bits of 1 − score is added, which gives scores near 1 as fine a grid.
    """
    score = frame["score"].to_numpy()
    to_one = np.clip(1 - score, 2.0**-54, 0.5).view(np.uint64)
    position = (ordered_bits(score) >> 1) + ((np.float64(0.5).view(np.uint64) - to_one) >> 1)
    return np.asarray(position, dtype=np.uint64)


def smallest_shift(position: NDArray[np.uint64], most_cells: int) -> int:
    """The fewest low bits to drop from the positions, so that at most `most_cells` differ."""
    position = np.sort(position)
    change = position[1:] ^ position[:-1]
    # Neighbours share a cell once their highest differing bit is dropped. The bit below that one
    # is cleared, or the conversion to float could round up to the next power of 2.
    bit_length = np.frexp((change & ~(change >> 1)).astype(np.float64))[1]
    cells = len(position) - np.cumsum(np.bincount(bit_length, minlength=65))
    return int(np.argmax(cells <= most_cells))
