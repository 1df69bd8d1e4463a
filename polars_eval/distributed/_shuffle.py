"""The tasks that bring each range of a ranking together on one worker, and read it there."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.ranking import Term
from polars_eval.distributed._ranges import Cut, between, merge_readings, read_range, weights_around
from polars_eval.distributed._tasks import Task, Tasks, batched

# Cutting every piece for every range takes pieces × ranges tasks. So beyond this many ranges,
# entries travel in rounds: first to a band of ranges, then to a range within it.
MOST_BANDS = 64


def read_exactly(
    tasks: Tasks, pieces: Sequence[Task], cuts: Sequence[Cut], terms: Mapping[str, Term]
) -> tuple[Task, list[Task]]:
    """Adds the tasks that read a ranking from its sorted pieces.

    It returns the final task, which gives GROUP and the readings, and the task of each range.
    """
    around = tasks.tree(_add, [tasks.add(weights_around, piece, cuts=cuts) for piece in pieces])
    ranges: list[Task] = [
        tasks.add(_rank, around, *parts, at=at, start=cuts[at], stop=cuts[at + 1], terms=terms)
        for at, parts in enumerate(_ranges(tasks, pieces, cuts))
    ]
    return tasks.tree(merge_readings, ranges, terms=terms), ranges


def n_rounds(n_ranges: int) -> int:
    """Returns the number of rounds in which entries move between workers to reach their range."""
    return max(1, math.ceil(math.log2(n_ranges) / math.log2(MOST_BANDS)))


def _ranges(tasks: Tasks, pieces: Sequence[Task], cuts: Sequence[Cut]) -> Iterator[Sequence[Task]]:
    """Yields, for each range between these cuts in turn, the tasks that give its parts."""
    n_ranges = len(cuts) - 1
    n_bands = math.ceil(n_ranges ** (1 / n_rounds(n_ranges)))
    width = math.ceil(n_ranges / n_bands)
    for first in range(0, n_ranges, width):
        band = cuts[first : first + width + 1]
        parts = [tasks.add(between, piece, start=band[0], stop=band[-1]) for piece in pieces]
        if len(band) == 2:
            yield parts
        else:
            # Join the parts into about one piece per range, so that each is as large as a range.
            batches = batched(parts, math.ceil(len(parts) / (len(band) - 1)))
            yield from _ranges(tasks, [tasks.add(_join, *few) for few in batches], band)


def _add(*parts: Floats) -> Floats:
    total: Floats = np.sum(parts, axis=0)
    return total


def _join(*parts: pl.DataFrame) -> pl.DataFrame:
    """Stacks the parts into one sorted piece."""
    return _stacked(parts).sort(GROUP, "score", descending=[False, True])


def _rank(
    around: Floats, *parts: pl.DataFrame, at: int, start: Cut, stop: Cut, terms: Mapping[str, Term]
) -> pl.DataFrame:
    """Stacks the parts of range number `at`, and returns its contribution to each reading."""
    piece = _stacked(parts)
    by_group = piece if start.group == stop.group else piece.sort(GROUP)
    return read_range(by_group, start, stop, around[at : at + 2], terms)


def _stacked(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    # Each part has the narrowest integer types that fit its own values.
    return pl.concat(parts, how="vertical_relaxed")
