"""Assigns single rows to folds or to a test set, at random and in exact numbers."""

import numpy as np

from polars_eval._inputs.errors import InputError, listing
from polars_eval._splits.columns import Integers
from polars_eval._splits.strata import Strata
from polars_eval._statistics.hashing import another_seed, random_words


def shuffle_within(cells: Integers, seed: int) -> Integers:
    """Returns all row numbers, sorted by cell and in random order within each cell."""
    row_bits = len(cells).bit_length()
    cell_bits = int(cells.max(initial=0)).bit_length()
    # Sorting values is several times as fast as an argsort, so one word holds
    # [cell | random bits | row number].
    words = random_words(len(cells), seed)
    words >>= np.uint64(cell_bits + row_bits)
    if cell_bits:
        words |= cells.view(np.uint64) << np.uint64(64 - cell_bits - row_bits)
    words <<= np.uint64(row_bits)
    words |= np.arange(len(cells), dtype=np.uint64)
    words.sort()
    words &= np.uint64(2**row_bits - 1)
    return words.view(np.int64)


def deal_in_turn(cells: Integers, k: int, seed: int) -> Integers:
    """Returns each row's fold, by dealing the shuffled rows to the `k` folds like cards.

    Fold sizes differ by at most one row, both overall and within each cell.
    """
    # The narrowest type keeps the scattered writes in the processor's cache.
    turns = np.arange(k, dtype=np.min_scalar_type(k))
    folds = np.empty(len(cells), dtype=turns.dtype)
    folds[shuffle_within(cells, seed)] = np.tile(turns, len(cells) // k + 1)[: len(cells)]
    return folds.astype(np.int64)


def draw_test_rows(strata: Strata, n_test: int, seed: int) -> Integers:
    """Draws a stratified sample of exactly `n_test` row numbers.

    Each class fills its quota by systematic sampling: equal steps from a random start, through its
    rows in the order of their quantile bins. That spreads the quota evenly over the bins.
    """
    sizes = np.bincount(strata.classes)
    _check_room_for_classes(strata, sizes, n_test)
    random_bits = random_words(len(sizes), another_seed(seed))
    quotas = _quotas(sizes, n_test, tie_break=np.argsort(random_bits))
    offsets = (random_bits % sizes.astype(np.uint64)).astype(np.int64)

    def per_draw(per_class: Integers) -> Integers:
        return np.repeat(per_class, quotas)

    nth_draw = np.arange(n_test) - per_draw(quotas.cumsum() - quotas)
    place_in_class = (nth_draw * per_draw(sizes) + per_draw(offsets)) // per_draw(quotas)
    return shuffle_within(strata.cells, seed)[per_draw(sizes.cumsum() - sizes) + place_in_class]


def _quotas(sizes: Integers, n_test: int, tie_break: Integers) -> Integers:
    """Apportions `n_test` rows to the classes in proportion to size, by largest remainder.

    A class of two or more rows keeps at least one row on each side.
    """
    n_rows = sizes.sum()
    fewest = (sizes > 1).astype(np.int64)
    most = sizes - fewest
    quotas: Integers = np.clip(sizes * n_test // n_rows, fewest, most)
    while missing := n_test - int(quotas.sum()):
        direction = 1 if missing > 0 else -1
        room = most - quotas if missing > 0 else quotas - fewest
        remainder = direction * (sizes * n_test - quotas * n_rows)
        by_remainder = np.lexsort((tie_break, -remainder))
        chosen = by_remainder[room[by_remainder] > 0][: abs(missing)]
        quotas[chosen] += direction * np.minimum(room[chosen], abs(missing) // len(chosen))
    return quotas


def _check_room_for_classes(strata: Strata, sizes: Integers, n_test: int) -> None:
    """Raises unless both sides can hold a row of every class that has two or more."""
    n_classes = np.count_nonzero(sizes > 1)
    smaller_side = min(n_test, len(strata.classes) - n_test)
    if n_classes > smaller_side:
        raise InputError(
            f"Stratifying by {listing(strata.names)} needs a row of each of {n_classes} classes "
            f"on both sides, but one side has only {smaller_side} rows",
            "change test_size or merge rare classes",
        )
