"""The frame verbs that divide rows: `train_test_split` and `with_folds`."""

from typing import overload

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import EagerFrame, Frame
from polars_eval._splits.columns import IntoColumns
from polars_eval._splits.division import as_scheme, divide
from polars_eval._splits.folds import NEVER_TESTED, check_name_is_free, with_fold_columns
from polars_eval._splits.holdout import Holdout
from polars_eval._splits.lazy import with_lazy_folds
from polars_eval._splits.scheme import Scheme
from polars_eval._splits.source import SplitSource
from polars_eval._splits.splitters import Pairs, Splitter, is_splitter, name_of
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
        never separated, so the size moves to the nearest change of time.
    seed
        A given seed makes the same split on every machine and in every release.

    Returns
    -------
    train, test

    Notes
    -----
    With several `stratify` columns, a class is a combination of their values, and null is a value.
    A numeric or temporal column with more than 10 distinct values is binned into deciles, unless it
    looks like class ids: at most 1,000 whole numbers, of which three quarters or more repeat. To
    decide for yourself, cast it to String or pass your own bins.

    The nulls of `group` are one group. Splits by group take at most 2,000 strata, and are slowest
    when a tiny test set is drawn from very many groups. A `seed` beside `time` draws a warning.

    A pandas frame or an Arrow table gives Polars frames with all its columns. Values that Polars
    has no type for are kept as Python objects. Repeated names are numbered and a named index is
    dropped, each with a warning; call `reset_index()` first to keep it.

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
    source = SplitSource(frame)
    folds = holdout._folds(source.frame_for(**holdout._column_options()))
    is_test = pl.Series(folds.tested_in != NEVER_TESTED)
    source.warn_of_losses()
    return source.rows.filter(~is_test), source.rows.filter(is_test)


@overload
def with_folds(
    frame: pl.LazyFrame, cv: int | Scheme = ..., *, group: IntoColumns | None = ..., name: str = ...
) -> pl.LazyFrame: ...
@overload
def with_folds(
    frame: EagerFrame,
    cv: int | Scheme | Splitter | Pairs = ...,
    *,
    group: IntoColumns | None = ...,
    name: str = ...,
) -> pl.DataFrame: ...
def with_folds(
    frame: Frame,
    cv: int | Scheme | Splitter | Pairs = 10,
    *,
    group: IntoColumns | None = None,
    name: str = "fold",
) -> pl.LazyFrame | pl.DataFrame:
    """Add an Int32 column with the fold that tests each row: 0, 1, …, or null if none does.

    Parameters
    ----------
    frame
        A LazyFrame gives a LazyFrame. If its rows change folds between collects, the later collect
        raises `InputError`, as in `train_test_split`.
    cv
        A number of folds, a `KFold`, `Holdout` or `LeaveOneOut`, a scikit-learn splitter that needs
        no truth, or pairs of (train, test) row numbers. With repeats, the rows come back once for
        each, with the columns `repeat` and `row` (the position in the input).
    group
        Columns or expressions; rows that agree on them stay together. A scikit-learn splitter gets
        them as its `groups`.
    name
        The new column's name.

    Notes
    -----
    A fold column means "train on all the other folds". So `TimeFolds` is refused, and a splitter or
    pairs must train on all other rows, and need an eager frame.

    Examples
    --------
    >>> import polars as pl
    >>> import polars_eval as pe
    >>> df = pl.DataFrame({"patient": ["a", "a", "b", "c", "c", "d"]})
    >>> pe.with_folds(df, pe.KFold(2, group="patient"))["fold"].to_list()
    [0, 0, 1, 1, 1, 0]
    """
    if isinstance(cv, TimeFolds):
        raise _only_for_fitting("TimeFolds")
    if isinstance(frame, pl.LazyFrame):
        if is_splitter(cv):
            raise InputError(
                f"The columns that cv={name_of(cv)} adds depend on the rows",
                "collect the frame first",
                "use pe.KFold",
            )
        check_name_is_free(name, frame.collect_schema().names(), fix="pass another name=")
        return with_lazy_folds(frame, as_scheme(cv, group), name)
    source = SplitSource(frame)
    check_name_is_free(name, source.names, fix="pass another name=")
    repeats = divide(source, cv if is_splitter(cv) else as_scheme(cv), group).repeats
    if not all(folds.trains_on_all_others() for folds in repeats):
        raise _only_for_fitting(name_of(cv))
    source.warn_of_losses()
    return with_fold_columns(source.rows, repeats, name)


def _only_for_fitting(scheme: str) -> InputError:
    """The error for a scheme whose training rows a fold column cannot express."""
    return InputError(
        f"with_folds cannot take {scheme}, because a bare fold column would later train on the "
        "future, and all other rows",
        "pass it as cv= to cross_predict or cross_validate",
    )
