"""The nested training sets of a learning curve, in which each set holds all smaller ones."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polars_eval._fitting.training import Training
from polars_eval._inputs.arguments import PartShare, checked, is_integer
from polars_eval._inputs.errors import InputError, listing
from polars_eval._splits.columns import Integers, codes_of
from polars_eval._splits.dealing import shuffle_within
from polars_eval._splits.division import Division
from polars_eval._splits.scheme import read_groups
from polars_eval._splits.strata import Strata
from polars_eval._splits.timeline import Timeline
from polars_eval._statistics.hashing import another_seed

_MOST_SIZES = 1000


def read_shares(train_sizes: int | Sequence[float] | None) -> list[float]:
    """Turns `train_sizes` into ascending shares of each fold's training rows."""
    if train_sizes is None:
        return [1.0]
    given: Any = train_sizes
    if is_integer(given) and 1 <= given <= _MOST_SIZES:
        return [nth / int(given) for nth in range(1, given + 1)]
    if np.ndim(given) != 1 or not 1 <= len(given) <= _MOST_SIZES:
        raise InputError(
            "`train_sizes` must be a list of shares such as [0.1, 0.5, 1.0], or a count of them "
            f"from 1 to {_MOST_SIZES:,}; got {given!r:.60}."
        )
    return sorted({float(checked("train_sizes", share, PartShare)) for share in given})


class TrainingSets:
    """Chooses the rows that each fold trains on at each share of its training rows.

    If the folds follow time, a smaller set keeps the latest rows. Otherwise it keeps random rows,
    or whole groups, in proportion from each stratum.
    """

    def __init__(self, training: Training, division: Division, has_classes: bool) -> None:
        self._training, self._division, self._has_classes = training, division, has_classes
        self._ranked = lru_cache(maxsize=4)(self._rank)
        self._layout = lru_cache(maxsize=1)(self._read_layout)

    def rows(self, repeat: int, fold: int, share: float) -> tuple[Integers, Integers]:
        """The fold's training row numbers at about this share, and all its test row numbers."""
        train, test = self._division.repeats[repeat].rows(fold)
        train = self._training.trainable(train)
        if share == 1 or not len(train):
            return train, test
        ranks, sizes = self._ranked(repeat, fold)
        return train[ranks <= np.abs(sizes - share * len(train)).argmin()], test

    def check(self, share: float) -> None:
        """Raises if this share leaves a fold no rows, or loses a class that the fold trains on."""
        if share == 1:
            return
        truth = self._training.truth
        classes = codes_of(truth) if self._has_classes else np.zeros(len(truth), dtype=np.int64)
        for repeat, fold in self._division.folds():
            (some, _), (every, _) = (self.rows(repeat, fold, size) for size in (share, 1))
            where = f"train_sizes={share:g} of the {len(every)} training rows of "
            where += self._division.describe(repeat, fold)
            if share * len(every) < 0.5:
                raise InputError(f"{where} is no row at all", "start from a larger share")
            n_kept = np.bincount(classes[some], minlength=classes.max() + 1)
            if len(lost := every[n_kept[classes[every]] == 0]):
                raise InputError(
                    f"{where} is too small for the classes: it has no row where {truth.name!r} "
                    f"is {listing(truth[lost].unique().sort())}",
                    "start from a larger share",
                )

    def _rank(self, repeat: int, fold: int) -> tuple[Integers, Integers]:
        """Ranks a fold's training rows in the order in which they join the growing set.

        Returns each row's rank, and the size of the set once each rank has joined. Rows of one time
        or one group share a rank.
        """
        train, _ = self.rows(repeat, fold, 1)
        times, groups, strata = self._layout()
        if times is not None:
            turns = np.unique(times[train], return_inverse=True)[1]
            ranks = turns.max() - turns
        else:
            units = np.arange(len(train))
            if groups is not None:
                units = np.unique(groups[train], return_inverse=True)[1]
            seed = another_seed(another_seed(self._division.seed) + (repeat << 32) + fold)
            ranks = _stratified_ranks(units, strata[train], seed)[units]
        return ranks, np.bincount(ranks).cumsum()

    def _read_layout(self) -> tuple[NDArray[Any] | None, Integers | None, Integers]:
        """Reads each row's time, group and stratum. Times and groups are None if unused."""
        source, options = self._training.source, self._division.options
        times = groups = None
        if "time" in options:
            times = Timeline(source.read_one(options["time"], "time")).ticks
        elif self._division.follows_row_order:
            times = np.arange(source.height)
        if (group := options.get("group", options.get("key"))) is not None:
            groups = read_groups(source.frame_for(group=group), group, fewest=1)
        strata = np.zeros(source.height, dtype=np.int64)
        if (stratify := options.get("stratify")) is not None:
            strata = Strata.of(source.frame_for(stratify=stratify), stratify).cells
        elif self._has_classes:
            strata = codes_of(self._training.truth)
        return times, groups, strata


def _stratified_ranks(units: Integers, strata: Integers, seed: int) -> Integers:
    """Ranks the units (rows or groups) at random, so that the first few are a stratified sample.

    However many units are taken, each stratum has about its share of their rows. A unit that spans
    several strata counts for the rarest of them.
    """
    sizes = np.bincount(units)
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    stratum = np.full(len(sizes), len(rarity))
    np.minimum.at(stratum, units, rarity[strata])

    shuffled = shuffle_within(stratum, seed)
    stratum, sizes = stratum[shuffled], sizes[shuffled]
    totals = np.bincount(stratum, weights=sizes)
    before_stratum = (totals.cumsum() - totals)[stratum]
    share_reached = (sizes.cumsum() - sizes / 2 - before_stratum) / totals[stratum]
    turns = np.empty(len(sizes), dtype=np.int64)
    turns[shuffled[np.argsort(share_reached, kind="stable")]] = np.arange(len(sizes))
    return turns
