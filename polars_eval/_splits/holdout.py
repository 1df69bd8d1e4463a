"""The scheme with a single test set."""

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from polars_eval._inputs.arguments import is_integer
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError, no_effect, warn
from polars_eval._messages import Message
from polars_eval._splits.balancing import place_groups
from polars_eval._splits.columns import Integers, IntoColumns, read_one
from polars_eval._splits.dealing import draw_test_rows
from polars_eval._splits.folds import NEVER_TESTED, Folds
from polars_eval._splits.randomness import hash_keys
from polars_eval._splits.scheme import Scheme, read_groups
from polars_eval._splits.strata import Strata
from polars_eval._splits.timeline import Timeline
from polars_eval._statistics.hashing import as_fractions


@dataclass(frozen=True, eq=False, repr=False)
class Holdout(Scheme):
    """One test set, which is fold 0. The training rows are never tested, so their fold is null.

    It takes the same parameters as `train_test_split`, and makes the same split.

    Examples
    --------
    >>> import polars as pl
    >>> import polars_eval as pe
    >>> df = pl.DataFrame({"year": [2024, 2021, 2023, 2022]})
    >>> pe.with_folds(df, pe.Holdout(0.5, time="year"))["fold"].to_list()
    [0, None, 0, None]
    """

    test_size: float = 0.25
    _: KW_ONLY
    stratify: IntoColumns | None = None
    group: IntoColumns | None = None
    key: IntoColumn | None = None
    time: IntoColumn | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        size: object = self.test_size
        is_share = isinstance(size, Real) and 0 < self.test_size < 1
        if not (is_share or (is_integer(size) and self.test_size > 0)):
            raise InputError(
                f"test_size={size!r} is not a size",
                "pass a share between 0 and 1, or a positive integer number of rows",
            )
        if self.key is not None and not is_share:
            raise InputError(
                f"key= cannot give exactly test_size={size} rows, because a row's side may not "
                "depend on other rows",
                "pass a share",
            )
        if self.time is not None and self.seed != 0:
            reason = "with time= the latest rows are always the test set"
            warn(Message(no_effect("seed", reason), "leave it out."))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds, which is always 1."""
        return 1

    def _folds(self, frame: pl.DataFrame) -> Folds:
        return Folds(self._tested_in(frame), range(1))

    def _tested_in(self, frame: pl.DataFrame) -> Integers:
        """Returns 0 for each test row, and `NEVER_TESTED` for each training row."""
        if self.key is not None:
            return self._folds_of_keys(read_one(frame, self.key, "key"))
        n_test = self._test_rows(frame.height)
        if self.time is not None:
            timeline = Timeline(read_one(frame, self.time, "time"))
            (start,) = timeline.cuts([frame.height - n_test])
            return np.where(timeline.ticks >= start, 0, NEVER_TESTED)
        strata = Strata.of(frame, self.stratify)
        if self.group is not None:
            groups = read_groups(frame, self.group, fewest=2)
            shares = np.array([n_test, frame.height - n_test]) / frame.height
            return np.where(place_groups(groups, strata, shares, self.seed) == 0, 0, NEVER_TESTED)
        tested_in = np.full(frame.height, NEVER_TESTED)
        tested_in[draw_test_rows(strata, n_test, self.seed)] = 0
        return tested_in

    def _folds_of_keys(self, keys: pl.Series) -> Integers:
        is_test = as_fractions(hash_keys(keys, self.seed)) < float(self.test_size)
        return np.where(is_test, 0, NEVER_TESTED)

    def _test_rows(self, n_rows: int) -> int:
        """The number of test rows. A share is rounded to the nearest row, and a half upwards."""
        size = self.test_size
        n_test = int(size) if is_integer(size) else math.floor(float(size) * n_rows + 0.5)
        if not 0 < n_test < n_rows:
            raise InputError(
                f"test_size={size} asks for {n_test} of {n_rows} rows",
                "choose a size that leaves at least one row on each side",
            )
        return n_test
