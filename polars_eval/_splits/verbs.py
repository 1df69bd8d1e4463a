"""The frame verbs that divide rows: `train_test_split` and `with_folds`."""

from typing import overload

import polars as pl

from polars_eval._inputs.arguments import is_integer
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import EagerFrame, Frame, as_eager
from polars_eval._splits.columns import IntoColumns
from polars_eval._splits.folds import NEVER_TESTED, check_name_is_free, with_fold_columns
from polars_eval._splits.holdout import Holdout
from polars_eval._splits.kfold import KFold
from polars_eval._splits.lazy import with_lazy_folds
from polars_eval._splits.scheme import Scheme
from polars_eval._splits.time_folds import TimeFolds

_SIDE = "__polars_eval_side__"


@overload
def train_test_split(
    frame: pl.LazyFrame,
    *,
    test_size: float = ...,
    stratify: IntoColumns | None = ...,
    group: IntoColumns | None = ...,
    key: IntoColumn | None = ...,
    time: IntoColumn | None = ...,
    seed: int = ...,
) -> tuple[pl.LazyFrame, pl.LazyFrame]: ...
@overload
def train_test_split(
    frame: EagerFrame,
    *,
    test_size: float = ...,
    stratify: IntoColumns | None = ...,
    group: IntoColumns | None = ...,
    key: IntoColumn | None = ...,
    time: IntoColumn | None = ...,
    seed: int = ...,
) -> tuple[pl.DataFrame, pl.DataFrame]: ...
def train_test_split(
    frame: Frame,
    *,
    test_size: float = 0.25,
    stratify: IntoColumns | None = None,
    group: IntoColumns | None = None,
    key: IntoColumn | None = None,
    time: IntoColumn | None = None,
    seed: int = 0,
) -> tuple[pl.LazyFrame, pl.LazyFrame] | tuple[pl.DataFrame, pl.DataFrame]:
    """Divide the rows into a training and a test set, each in the frame's order.

    Parameters
    ----------
    frame
        A LazyFrame gives two LazyFrames. If its rows change sides between collects, as they can
        after `group_by`, `unique` or `join`, the later collect raises `InputError`.
    test_size
        A share of the rows, rounded to the nearest row, or an integer number of rows.
    stratify
        Columns or expressions whose distribution both sides keep. A continuous column is binned
        by quantile. A class with two or more rows reaches both sides.
    group
        Columns or expressions; rows that agree on them stay on one side. The size is then as
        close as whole groups allow.
    key
        An integer or string id. A row's side depends only on its id and the seed, so it survives
        reordering and appended rows. The size is then approximate.
    time
        A Date, Datetime or numeric column; the latest rows are the test set. Equal times are
        never parted, so the size moves to the nearest change of time.
    seed
        Gives the same split on every machine and in every release.

    Returns
    -------
    train, test

    Examples
    --------
    >>> import polars as pl
    >>> import polars_eval as pe
    >>> df = pl.DataFrame({"y": [0] * 18 + [1] * 2})
    >>> train, test = pe.train_test_split(df, test_size=0.2, stratify="y")
    >>> train.height, test["y"].to_list()
    (16, [0, 0, 0, 1])
    """
    holdout = Holdout(test_size, stratify=stratify, group=group, key=key, time=time, seed=seed)
    if isinstance(frame, pl.LazyFrame):
        folded = with_lazy_folds(frame, holdout, _SIDE)
        is_train = pl.col(_SIDE).is_null()
        return folded.filter(is_train).drop(_SIDE), folded.filter(~is_train).drop(_SIDE)
    rows = as_eager(frame)
    is_test = pl.Series(holdout._folds(rows).tested_in != NEVER_TESTED)
    return rows.filter(~is_test), rows.filter(is_test)


@overload
def with_folds(frame: pl.LazyFrame, cv: int | Scheme = ..., *, name: str = ...) -> pl.LazyFrame: ...
@overload
def with_folds(frame: EagerFrame, cv: int | Scheme = ..., *, name: str = ...) -> pl.DataFrame: ...
def with_folds(
    frame: Frame, cv: int | Scheme = 10, *, name: str = "fold"
) -> pl.LazyFrame | pl.DataFrame:
    """Add an Int32 column with the fold that tests each row: 0, 1, …, or null if none does.

    Parameters
    ----------
    frame
        A LazyFrame gives a LazyFrame, guarded as in `train_test_split`.
    cv
        A number of folds, or a `KFold`, `Holdout` or `LeaveOneOut`. With repeats, the rows come
        back once for each, with the columns `repeat` and `row` (the position in the input).
    name
        The new column's name.

    Examples
    --------
    >>> import polars as pl
    >>> import polars_eval as pe
    >>> df = pl.DataFrame({"patient": ["a", "a", "b", "c", "c", "d"]})
    >>> pe.with_folds(df, pe.KFold(2, group="patient"))["fold"].to_list()
    [0, 0, 1, 1, 1, 0]
    """
    scheme = as_scheme(cv)
    if isinstance(scheme, TimeFolds):
        raise InputError(
            "with_folds cannot take TimeFolds, because a bare fold column would later train on "
            "the future; pass it as cv= to cross_predict, or use its split() method."
        )
    if isinstance(frame, pl.LazyFrame):
        check_name_is_free(name, frame.collect_schema().names(), fix="pass another name=")
        return with_lazy_folds(frame, scheme, name)
    rows = as_eager(frame)
    check_name_is_free(name, rows.columns, fix="pass another name=")
    return with_fold_columns(rows, scheme._repeats(rows), name)


def as_scheme(cv: int | Scheme) -> Scheme:
    if isinstance(cv, Scheme):
        return cv
    if is_integer(cv):
        return KFold(cv)
    raise InputError(
        f"cv={cv!r} is not a scheme; pass a number of folds, or pe.KFold(...), pe.Holdout(...), "
        "pe.LeaveOneOut(...) or pe.TimeFolds(...)."
    )
