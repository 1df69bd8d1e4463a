"""Folds: which rows each round of a validation trains on, and which it tests."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval._splits.columns import Integers, codes_of, refuse_nan

NEVER_TESTED = -1
REPEAT_COLUMNS = {"repeat": pl.Int32(), "row": pl.Int64()}


@dataclass(frozen=True)
class Folds:
    """The folds of one repeat, in which a row is tested at most once.

    Attributes
    ----------
    tested_in
        The number of the fold that tests each row, or `NEVER_TESTED`.
    labels
        What each fold is called in results and messages.
    trains_on
        Gives the training row numbers of a fold. Without it, a fold trains on all other rows.
    """

    tested_in: Integers
    labels: Sequence[object]
    trains_on: Callable[[int], Integers] | None = None

    @classmethod
    def from_column(cls, column: pl.Series) -> Self:
        """Makes a fold of each distinct value. Rows with a null are only ever trained on."""
        refuse_nan(column, "cv")
        tested_in = np.where(column.is_null().to_numpy(), NEVER_TESTED, codes_of(column))
        codes, first_rows = np.unique(tested_in, return_index=True)
        if len(codes) < 2:
            raise InputError(
                f"The cv column {column.name!r} does not divide the rows",
                "it needs two or more folds, or one fold and nulls for the training rows",
            )
        return cls(tested_in, column.gather(first_rows[codes != NEVER_TESTED]).to_list())

    def __len__(self) -> int:
        return len(self.labels)

    def trains_on_all_others(self) -> bool:
        """Whether each fold trains on every row that it does not test, as a fold column implies."""
        sides = () if self.trains_on is None else map(self.rows, range(len(self)))
        return all(len(np.union1d(*rows)) == len(self.tested_in) for rows in sides)

    def rows(self, fold: int) -> tuple[Integers, Integers]:
        """The fold's training and test row numbers. The test rows are in ascending order."""
        is_test = self.tested_in == fold
        train = np.flatnonzero(~is_test) if self.trains_on is None else self.trains_on(fold)
        if not (len(train) and is_test.any()):
            side = "training" if is_test.any() else "test"
            raise InputError(
                f"Fold {self.labels[fold]!r} has no {side} rows; with key= that happens when "
                "there are few ids, or when an earlier split used the same seed. Use fewer "
                "folds, another seed, or group= instead."
            )
        return train, np.flatnonzero(is_test)


def separates_a_group(repeats: Sequence[Folds], groups: Integers) -> bool:
    """Whether any fold trains on a group that it tests."""
    sides = (folds.rows(fold) for folds in repeats for fold in range(len(folds)))
    return any(np.isin(groups[test], groups[train]).any() for train, test in sides)


def with_fold_columns(rows: pl.DataFrame, repeats: Sequence[Folds], name: str) -> pl.DataFrame:
    """Adds the fold column to the rows.

    With several repeats, the rows are returned once for each, with the columns `repeat` and `row`.
    """
    fold = fold_column(np.concatenate([folds.tested_in for folds in repeats])).alias(name)
    if len(repeats) == 1:
        return rows.with_columns(fold)
    check_repeat_names_are_free([*rows.columns, name])
    repeat, row = np.divmod(np.arange(len(fold)), max(rows.height, 1))
    numbers = pl.DataFrame({"repeat": repeat, "row": row}, schema=REPEAT_COLUMNS)
    return rows[row].with_columns(*numbers, fold)


def check_name_is_free(name: str, taken: Collection[str], fix: str) -> None:
    """Raises if a column that is to be added exists already. `fix` is the other way out."""
    if name in taken:
        raise InputError(f"The column name {name!r} is already taken", "drop that column", fix)


def check_repeat_names_are_free(taken: Collection[str]) -> None:
    for name in REPEAT_COLUMNS:
        check_name_is_free(name, taken, fix="rename it: repeated folds add `repeat` and `row`")


def fold_column(tested_in: Integers) -> pl.Series:
    """The fold column of a result, which is null for a row that is never tested."""
    column = pl.Series("fold", tested_in.astype(np.int32))
    if tested_in.min(initial=0) > NEVER_TESTED:
        return column
    return pl.select(fold=pl.when(column != NEVER_TESTED).then(column)).to_series()
