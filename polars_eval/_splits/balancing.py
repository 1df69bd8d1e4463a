"""Assigns whole groups to parts (folds or sides), so that each gets its share of every stratum.

The best assignment is NP-hard to find. This one is greedy: it places groups in roughly descending
size, and keeps the best of several attempts whose order is perturbed by the seed.
"""

import numpy as np
from numpy.typing import NDArray

from polars_eval._formulas.arrays import Floats
from polars_eval._inputs.errors import InputError, listing
from polars_eval._splits.columns import Integers
from polars_eval._splits.dealing import shuffle_within
from polars_eval._splits.strata import Strata
from polars_eval._statistics.hashing import another_seed, as_fractions, random_words

# These limits were chosen to bound the running time; no benchmark tunes them.
_BUNDLES = 1024
_BUNDLES_IN_SMALLEST_PART = 8
_MOST_ATTEMPTS = 32
_MOST_CELLS = 2000


def place_groups(groups: Integers, strata: Strata, shares: Floats, seed: int) -> Integers:
    """Returns each row's part, aiming to give part `i` the fraction `shares[i]` of the rows.

    No part is empty, provided that there are at least as many groups as parts.
    """
    count = max(_BUNDLES, int(_BUNDLES_IN_SMALLEST_PART / shares.min()))
    bundles = _bundle(groups, strata.classes, count, seed)[groups]
    if strata.cells.max() >= _MOST_CELLS:
        raise InputError(
            f"Stratifying by {listing(strata.names)} makes more than {_MOST_CELLS} strata, too "
            "many to balance over groups",
            "stratify by fewer columns or merge rare classes",
        )
    by_class = _cross_count(bundles, strata.classes)
    sizes = by_class.sum(axis=1)
    loads = np.column_stack([sizes, _cross_count(bundles, strata.cells)])

    attempts = min(max(_BUNDLES // len(sizes), 1), _MOST_ATTEMPTS)
    noise = as_fractions(random_words(attempts * len(sizes), seed)).reshape(attempts, -1)
    orders = np.argsort(-sizes * (1 + noise), axis=1, kind="stable")
    placements = (_place_in_order(order, loads, by_class > 0, shares) for order in orders)
    _, parts = min(placements, key=lambda placement: placement[0])
    return parts[bundles]


def _place_in_order(
    order: Integers, loads: Floats, has_class: NDArray[np.bool_], shares: Floats
) -> tuple[tuple[int, float], Integers]:
    """Places each bundle in turn in the part that suits it best. Returns the cost and the parts.

    A bundle's load is its number of rows, followed by its number in each stratum. The cost is a
    pair: the number of classes that are confined to one part, then the imbalance. Imbalance is
    sum(placed² / target), which is Pearson's chi-square of the parts' loads, up to a constant.
    """
    targets = shares[:, None] * np.maximum(loads.sum(axis=0), 1)
    placed = np.zeros_like(targets)
    reached = np.zeros((len(shares), has_class.shape[1]), dtype=bool)
    to_come = has_class.sum(axis=0)
    parts = np.empty(len(order), dtype=np.int64)

    for done, bundle in enumerate(order):
        load, classes = loads[bundle], has_class[bundle]
        to_come -= classes
        imbalance = (load * (2 * placed + load) / targets).sum(axis=1)
        overflow = np.maximum(placed[:, 0] + load[0] - targets[:, 0], 0)
        # A class's last bundle must go elsewhere if all its others are in one part.
        last_chance = classes & (to_come == 0) & (reached.sum(axis=0) == 1)
        n_confined = reached[:, last_chance].sum(axis=1)
        is_empty = placed[:, 0] == 0
        leaves_a_part_empty = ~is_empty & (is_empty.sum() >= len(order) - done)

        rising_in_importance = (imbalance, overflow, n_confined, leaves_a_part_empty)
        part = parts[bundle] = np.lexsort(rising_in_importance)[0]
        placed[part] += load
        reached[part] |= classes

    n_left_confined = int(np.count_nonzero(reached.sum(axis=0) == 1))
    return (n_left_confined, float((placed * placed / targets).sum())), parts


def _bundle(groups: Integers, classes: Integers, count: int, seed: int) -> Integers:
    """Merges groups into at most `3 * count` bundles, and returns each group's bundle.

    This bounds the greedy loop, however many groups there are. The `count` largest groups stay
    alone, and so do `count` random ones, for fine adjustment. The rest are dealt to `count` bundles
    in the order of their rarest class, which spreads that class out.
    """
    sizes = np.bincount(groups)
    if len(sizes) <= 3 * count:
        return np.arange(len(sizes))
    seed = another_seed(seed)
    shuffled = shuffle_within(np.zeros_like(sizes), seed)
    largest = np.argsort(-sizes[shuffled], kind="stable")[:count]
    others = np.delete(shuffled, largest)
    alone, rest = np.concatenate([shuffled[largest], others[:count]]), others[count:]

    rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    rarest = np.full(len(sizes), len(rarity))
    np.minimum.at(rarest, groups, rarity[classes])

    bundles = np.empty(len(sizes), dtype=np.int64)
    bundles[alone] = np.arange(len(alone))
    by_rarest = rest[np.argsort(rarest[rest], kind="stable")]
    bundles[by_rarest] = len(alone) + np.arange(len(rest)) % count
    return bundles


def _cross_count(rows: Integers, columns: Integers) -> Floats:
    """The contingency table of two arrays of codes."""
    height, width = rows.max() + 1, columns.max() + 1
    counts = np.bincount(rows * width + columns, minlength=height * width)
    return counts.reshape(height, width).astype(np.float64)
