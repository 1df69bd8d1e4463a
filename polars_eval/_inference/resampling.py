"""Draws resamples, a bounded batch at a time. See `reweighting` for the layout of `times`."""

from collections.abc import Iterator

import numpy as np

from polars_eval._inference.cells import Cells
from polars_eval._statistics.entries import Floats, Ints

_BATCH_VALUES = 1 << 18
_DRAWS_PER_BINOMIAL = 16  # what a binomial variate costs, in uniform draws


def batches(total: int, values_each: int) -> Iterator[range]:
    size = max(1, _BATCH_VALUES // max(1, values_each))
    return (range(start, min(start + size, total)) for start in range(0, total, size))


def as_observed(cells: Cells) -> Iterator[Floats]:
    yield cells.copies[:, None].astype(np.float64)


def with_replacement(cells: Cells, resamples: int, rng: np.random.Generator) -> Iterator[Floats]:
    """As many units as the data has, drawn with replacement."""
    copies, n = cells.copies, int(cells.copies.sum())
    if len(copies) * _DRAWS_PER_BINOMIAL < n:
        for batch in batches(resamples, len(cells.unit)):
            yield rng.multinomial(n, copies / n, len(batch)).T.astype(np.float64, order="C")
        return
    units = _each_copy(cells)
    for batch in batches(resamples, max(n, len(cells.unit))):
        drawn = rng.integers(n, size=(n, len(batch)))
        yield _tally(drawn if n == len(copies) else units[drawn], len(copies))


def leaving_out(cells: Cells, blocks: int, rng: np.random.Generator) -> Iterator[Floats]:
    """The jackknife: the units are dealt into blocks at random, and each block is left out once."""
    units, n_units = rng.permutation(_each_copy(cells)), len(cells.copies)
    for batch in batches(blocks, len(cells.unit)):
        left_out = [np.bincount(units[block::blocks], minlength=n_units) for block in batch]
        yield np.subtract(cells.copies[:, None], np.column_stack(left_out), dtype=np.float64)


def _each_copy(cells: Cells) -> Ints:
    return np.repeat(np.arange(len(cells.copies)), cells.copies)


def _tally(drawn: Ints, n_units: int) -> Floats:
    """How often each unit occurs in each column."""
    width = drawn.shape[1]
    places = drawn if width == 1 else drawn * width + np.arange(width)
    counts = np.bincount(places.ravel(), minlength=n_units * width)
    return counts.astype(np.float64).reshape(n_units, width)
