"""Draws resamples, a batch of bounded size at a time.

A batch is an array `times`, with a row per unit and a column per resample, that says how often each
unit is drawn. The order of the random numbers is fixed, so that a seed keeps its results.
"""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_eval._formulas.arrays import Floats, Ints
from polars_eval._statistics.units import Units

_Block: TypeAlias = tuple[Ints, Floats | float]  # its units, and how many copies of each

_BATCH_VALUES = 1 << 18
_WORTH_A_THREAD = 1 << 23  # values in all
_SHORTFALL = 5  # in standard deviations


def batches(total: int, values_each: int) -> Iterator[range]:
    """Cuts `total` resamples into runs that each fit in the cache, at so many values a resample."""
    size = max(1, _BATCH_VALUES // max(1, values_each))
    return (range(start, min(start + size, total)) for start in range(0, total, size))


def ahead(drawn: Iterator[Floats], values: int) -> Iterator[Floats]:
    """Passes the batches on. In a long run, a second thread draws the next one meanwhile."""
    if values < _WORTH_A_THREAD or pl.thread_pool_size() == 1:
        yield from drawn
        return
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, drawn, None)
        while (times := coming.result()) is not None:
            coming = thread.submit(next, drawn, None)
            yield times


def as_observed(units: Units) -> Iterator[Floats]:
    """Yields the one resample that is the data itself."""
    yield units.copies[:, None].astype(np.float64)


def with_replacement(units: Units, resamples: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Yields bootstrap resamples: as many units as the data has, drawn with replacement."""
    n = int(units.copies.sum())
    for batch in batches(resamples, units.height):
        if n == len(units.copies):
            yield _evenly(n, len(batch), rng)
        else:
            yield rng.multinomial(n, units.copies / n, len(batch)).T.astype(np.float64, order="C")


def leaving_out(units: Units, blocks: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Yields the grouped jackknife, which leaves out each random block of units once."""
    dealt = (_dealt_in_turn if units.can_be_listed else _dealt_by_chance)(units.copies, blocks, rng)
    [observed] = as_observed(units)
    for batch in batches(blocks, len(units.unit)):
        times = observed.repeat(len(batch), axis=1)
        for column in times.T:
            np.subtract.at(column, *next(dealt))
        yield times


def _dealt_in_turn(copies: Ints, blocks: int, rng: np.random.Generator) -> Iterator[_Block]:
    """Shuffles all copies of all units, and deals them into blocks of equal size."""
    pack = np.repeat(np.arange(len(copies)), copies)
    rng.shuffle(pack)
    return ((pack[block::blocks], 1.0) for block in range(blocks))


def _dealt_by_chance(copies: Ints, blocks: int, rng: np.random.Generator) -> Iterator[_Block]:
    """Lets each copy pick its block, for too many to list. The blocks come out all but equal."""
    for blocks_left in range(blocks, 0, -1):
        taken = rng.binomial(copies, 1 / blocks_left)
        copies = copies - taken
        yield np.arange(len(copies)), taken.astype(np.float64)


def _evenly(n: int, resamples: int, rng: np.random.Generator) -> Floats:
    """Counts how often each of `n` units is hit by `n` draws, three times as fast as drawing them.

    Independent Poisson counts are multinomial given their sum. Their mean is set so that the sum
    falls just short of `n`, and plain draws make up the rest.
    """
    table = _poisson_table(max(0.0, 1 - _SHORTFALL / math.sqrt(n)))
    size = n * resamples
    random = rng.bit_generator.random_raw(size // 4 + 1).view(np.uint16)[:size]
    counts = table.take(random, mode="wrap").reshape(n, resamples)
    short = (n - counts.sum(axis=0, dtype=np.int64)).clip(min=0)
    column = np.repeat(np.arange(resamples), short)
    times = counts.astype(np.float64)
    np.add.at(times.ravel(), rng.integers(n, size=len(column)) * resamples + column, 1.0)
    return times


@lru_cache(maxsize=1)
def _poisson_table(mean: float) -> NDArray[np.uint8]:
    """Tabulates the Poisson count that each 16-bit random number stands for."""
    from scipy.special import pdtr

    counts = np.arange(16, dtype=np.uint8)
    edges = np.rint(pdtr(counts.astype(np.float64), mean) * 2**16).astype(np.int64)
    return np.repeat(counts, np.diff(edges, prepend=0))
