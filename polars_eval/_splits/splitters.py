"""Turns a scikit-learn splitter, or given pairs of row numbers, into repeats of folds."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeAlias, TypeGuard

import numpy as np

from polars_eval._inputs.errors import InputError, warn
from polars_eval._messages import Message
from polars_eval._splits.columns import Integers
from polars_eval._splits.folds import NEVER_TESTED, Folds
from polars_eval._splits.scheme import Scheme


class Splitter(Protocol):
    """Anything that serves as `cv=` in scikit-learn."""

    def split(self, X: Any, y: Any = ..., groups: Any = ...) -> Iterable[Any]: ...


Pairs: TypeAlias = Iterable[Any]  # (train, test) row numbers


def is_splitter(cv: object) -> TypeGuard[Splitter | Pairs]:
    """Whether `cv` is a foreign splitter or (train, test) pairs, which give their own rows."""
    if isinstance(cv, str | bytes | type | Scheme | Mapping):
        return False
    return hasattr(cv, "split") or isinstance(cv, Iterable)


def name_of(cv: object) -> str:
    """The name by which a message refers to a splitter or to pairs."""
    return type(cv).__name__ if hasattr(cv, "split") else "[(train, test), …]"


def repeats_of(cv: Splitter | Pairs, n_rows: int, X: Any, y: Any, groups: Any) -> list[Folds]:
    """Collects the splits into repeats. A split that tests a row again begins a new repeat."""
    _check_groups(cv, given=groups is not None)
    repeats: list[_Repeat] = []
    for train, test in _splits(cv, n_rows, np.zeros((n_rows, 1)) if X is None else X, y, groups):
        if not repeats or (repeats[-1].tested_in[test] != NEVER_TESTED).any():
            repeats.append(_Repeat(n_rows))
        repeats[-1].add(train, test)
    if not repeats:
        spent = "a generator can be read once, so keep its pairs in a list"
        fix = spent if isinstance(cv, Iterator) else "pass one that tests some rows"
        raise InputError(f"cv={name_of(cv)} gave no split", fix)
    if any(repeat.tests_a_row_twice for repeat in repeats):
        cause = f"cv={name_of(cv)} lists a test row more than once in a fold, but it is tested once"
        warn(Message(cause, "to make a row count for more, pass weight=."))
    return [repeat.folds() for repeat in repeats]


class _Repeat:
    """Builds the `Folds` of one repeat, a split at a time."""

    def __init__(self, n_rows: int) -> None:
        self.tested_in = np.full(n_rows, NEVER_TESTED)
        self.tests_a_row_twice = False
        self._count = 0
        self._own_training: dict[int, Integers] = {}

    def add(self, train: Integers, test: Integers) -> None:
        fold, self._count = self._count, self._count + 1
        self.tested_in[test] = fold
        self.tests_a_row_twice |= bool(np.count_nonzero(self.tested_in == fold) < len(test))
        if (self.tested_in[train] == fold).any():
            raise InputError(
                f"Fold {fold} of cv= trains on rows that it tests", "keep each row on one side"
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


def _splits(cv: Any, n_rows: int, *arrays: Any) -> Iterator[tuple[Integers, Integers]]:
    """Yields the (train, test) row numbers of each split, and words any failure as an InputError.

    The `arrays` are the `X`, `y` and `groups` for a splitter.
    """
    is_given = not hasattr(cv, "split")
    try:
        for nth, pair in enumerate(cv if is_given else cv.split(*arrays)):
            if np.isscalar(pair) or len(sides := list(pair)) != 2:
                raise ValueError(
                    f"split {nth} is not a pair; pass a list of (train, test) row numbers, or put "
                    "each row's fold in a column"
                )
            train, test = (_row_numbers(side, n_rows, nth) for side in sides)
            yield train, test
    except (ValueError, TypeError, IndexError) as error:
        lacks_truth = arrays[1] is None and not is_given
        fix = "; to stratify without a truth, use pe.KFold(stratify=)" if lacks_truth else "."
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"cv={name_of(cv)} cannot split these rows: {cause}{fix}") from error


def _row_numbers(side: Any, n_rows: int, nth: int) -> Integers:
    """Checks one side of split `nth`, and returns it as row numbers from 0.

    As in NumPy, a Boolean mask serves too, and a negative number counts from the end.
    """
    rows = np.asarray(side)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        raise ValueError(f"split {nth} has no rows on one side")
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        raise ValueError(
            f"a side of split {nth} is {rows.dtype} of shape {rows.shape}; pass a list of (train, "
            f"test) pairs, with integer row numbers or a Boolean for each of the {n_rows} rows"
        )
    if len(outside := rows[(rows < -n_rows) | (rows >= n_rows)]):
        raise ValueError(
            f"split {nth} has the row {outside[0]}; pass positions from 0 to {n_rows - 1}, not "
            "the labels of an index"
        )
    return rows.astype(np.int64) % n_rows


def _check_groups(splitter: Any, given: bool) -> None:
    """Raises if a splitter lacks groups that it needs, or would ignore given ones and so leak.

    Only scikit-learn's own splitters are checked, because they say whether they read groups.
    """
    if not (hasattr(splitter, "split") and type(splitter).__module__.startswith("sklearn.")):
        return
    wanted = bool(splitter.get_metadata_routing().consumes("split", ["groups"]))
    if wanted and not given:
        raise InputError(f"cv={name_of(splitter)} needs groups", "name their column with group=")
    if given and not wanted:
        raise InputError(
            f"cv={name_of(splitter)} ignores group=, so a group would be on both sides",
            "use GroupKFold or pe.KFold",
            "drop group=",
        )
