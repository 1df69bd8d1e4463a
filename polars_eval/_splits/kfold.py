"""Schemes that test every row exactly once."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any

import numpy as np
import polars as pl

from polars_eval._inputs.arguments import checked, whole
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._splits.balancing import place_groups
from polars_eval._splits.columns import Integers, IntoColumns, read_one
from polars_eval._splits.dealing import deal_in_turn
from polars_eval._splits.folds import Folds
from polars_eval._splits.randomness import hash_keys, seeds_from
from polars_eval._splits.scheme import Scheme, check_fold_count, read_groups
from polars_eval._splits.strata import Strata

_Repeats = Annotated[int, whole(1, 1000)]


@dataclass(frozen=True, eq=False, repr=False)
class KFold(Scheme):
    """Shuffle the rows into `k` folds, whose sizes differ by at most one row.

    Parameters
    ----------
    k
        The number of folds.
    stratify
        Columns or expressions whose distribution each fold keeps. A continuous column is binned
        by quantile.
    group
        Columns or expressions; rows that agree on them share a fold. Folds are then balanced by
        rows as far as whole groups allow, and none is empty.
    key
        An integer or string id. A row's fold depends only on its id and the seed, so it survives
        reordering and appended rows. Sizes are then approximate.
    repeats
        How often to shuffle and split, at most 1,000. Repeat 0 is the split without repeats. With
        more, `cross_predict` and `with_folds` return the rows once for each, with the columns
        `repeat` and `row` (the position in the input).
    seed
        A given seed makes the same folds on every machine and in every release.

    Examples
    --------
    >>> import polars as pl
    >>> import polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 0, 0, 0, 1, 1]})
    >>> for train, test in pe.KFold(2, stratify="y").split(df):
    ...     print(train, test)
    [1 3 5] [0 2 4]
    [0 2 4] [1 3 5]
    """

    k: int = 10
    _: KW_ONLY
    stratify: IntoColumns | None = None
    group: IntoColumns | None = None
    key: IntoColumn | None = None
    repeats: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_fold_count(self.k, fewest=2)
        checked("repeats", self.repeats, _Repeats)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds, over all repeats."""
        return self.k * self.repeats

    def _repeats(self, frame: pl.DataFrame) -> list[Folds]:
        seeds = seeds_from(self.seed, self.repeats)
        return [replace(self, seed=seed)._folds(frame) for seed in seeds]

    def _folds(self, frame: pl.DataFrame) -> Folds:
        return Folds(self._tested_in(frame), range(self.k))

    def _tested_in(self, frame: pl.DataFrame) -> Integers:
        """The number of the fold that tests each row."""
        if self.key is not None:
            return self._folds_of_keys(read_one(frame, self.key, "key"))
        strata = Strata.of(frame, self.stratify)
        if self.group is not None:
            groups = read_groups(frame, self.group, fewest=self.k)
            return place_groups(groups, strata, np.full(self.k, 1 / self.k), self.seed)
        if frame.height < self.k:
            raise InputError(
                f"Cannot make {self.k} folds from {frame.height} rows", "use fewer folds"
            )
        return deal_in_turn(strata.cells, int(self.k), self.seed)

    def _folds_of_keys(self, keys: pl.Series) -> Integers:
        # A holdout uses the hash's high bits, and folds use its remainder. So the training rows of
        # a keyed holdout still fill all folds evenly under the same seed.
        return (hash_keys(keys, self.seed) % np.uint64(self.k)).astype(np.int64)


@dataclass(frozen=True, eq=False, repr=False)
class LeaveOneOut(Scheme):
    """Test each row, or each group, in a fold of its own.

    Parameters
    ----------
    group
        Columns or expressions; each distinct value is one fold, numbered in sorted order.

    Examples
    --------
    >>> import polars as pl
    >>> import polars_eval as pe
    >>> df = pl.DataFrame({"site": ["b", "a", "b"]})
    >>> for train, test in pe.LeaveOneOut(group="site").split(df):
    ...     print(train, test)
    [0 2] [1]
    [1] [0 2]
    """

    group: IntoColumns | None = None

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds, which is the number of rows or of groups."""
        if X is None and groups is None:
            raise InputError("LeaveOneOut has a fold for each row or group", "pass X to count them")
        return len(self._repeats_of_arrays(groups if X is None else X, y, groups)[0])

    def _folds(self, frame: pl.DataFrame) -> Folds:
        if self.group is not None:
            groups = read_groups(frame, self.group, fewest=2)
            return Folds(groups, range(groups.max() + 1))
        if frame.height < 2:
            raise InputError(f"Cannot leave one out of {frame.height} rows", "pass two or more")
        return Folds(np.arange(frame.height), range(frame.height))
