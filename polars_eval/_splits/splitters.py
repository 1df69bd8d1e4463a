"""A scikit-learn splitter's splits, as repeats of folds."""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeGuard

import numpy as np

from polars_eval._inputs.errors import InputError
from polars_eval._splits.columns import Integers
from polars_eval._splits.folds import NEVER_TESTED, Folds
from polars_eval._splits.scheme import Scheme


class Splitter(Protocol):
    """Anything that serves as `cv=` in scikit-learn."""

    def split(self, X: Any, y: Any = ..., groups: Any = ...) -> Iterable[Any]: ...


def is_splitter(cv: object) -> TypeGuard[Splitter]:
    return hasattr(cv, "split") and not isinstance(cv, str | bytes | type | Scheme)


def repeats_of(splitter: Splitter, n_rows: int, X: Any, y: Any, groups: Any) -> list[Folds]:
    """A new repeat begins with each split that tests a row again."""
    _check_groups(splitter, given=groups is not None)
    repeats: list[_Repeat] = []
    for train, test in _splits(
        splitter, n_rows, np.zeros((n_rows, 1)) if X is None else X, y, groups
    ):
        if not repeats or (repeats[-1].tested_in[test] != NEVER_TESTED).any():
            repeats.append(_Repeat(n_rows))
        repeats[-1].add(train, test)
    if not repeats:
        raise InputError(f"cv={_name(splitter)} gave no split; pass one that tests some rows.")
    return [repeat.folds() for repeat in repeats]


class _Repeat:
    def __init__(self, n_rows: int) -> None:
        self.tested_in = np.full(n_rows, NEVER_TESTED)
        self._count = 0
        self._own_training: dict[int, Integers] = {}

    def add(self, train: Integers, test: Integers) -> None:
        fold, self._count = self._count, self._count + 1
        self.tested_in[test] = fold
        if (self.tested_in[train] == fold).any():
            raise InputError(
                f"Fold {fold} of cv= trains on rows that it tests; pass a splitter that parts them."
            )
        # Keeping every complement would take n² numbers for leave-one-out.
        if not np.array_equal(train, self._others(fold)):
            self._own_training[fold] = train

    def folds(self) -> Folds:
        return Folds(
            self.tested_in, range(self._count), self._train if self._own_training else None
        )

    def _train(self, fold: int) -> Integers:
        return self._own_training[fold] if fold in self._own_training else self._others(fold)

    def _others(self, fold: int) -> Integers:
        return np.flatnonzero(self.tested_in != fold)


def _splits(splitter: Splitter, n_rows: int, *arrays: Any) -> Iterator[tuple[Integers, Integers]]:
    positions = np.arange(n_rows)
    try:
        for train, test in splitter.split(*arrays):
            if not (len(train) and len(test)):
                raise ValueError("a split has no rows on one side")
            yield positions[train], positions[test]
    except (ValueError, TypeError, IndexError) as error:
        fix = "; to stratify without a truth, use pe.KFold(stratify=)" if arrays[1] is None else "."
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"cv={_name(splitter)} cannot split these rows: {cause}{fix}") from error


def _check_groups(splitter: Any, given: bool) -> None:
    """Scikit-learn's own splitters say whether they read groups. Ignored groups would leak."""
    if not type(splitter).__module__.startswith("sklearn."):
        return
    wanted = bool(splitter.get_metadata_routing().consumes("split", ["groups"]))
    if wanted and not given:
        raise InputError(f"cv={_name(splitter)} needs groups; name their column with group=.")
    if given and not wanted:
        raise InputError(
            f"cv={_name(splitter)} ignores group=, so a group would be on both sides; use "
            "GroupKFold or pe.KFold, or drop group=."
        )


def _name(splitter: object) -> str:
    return type(splitter).__name__
