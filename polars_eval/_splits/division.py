"""Resolves the arguments `cv` and `group` into folds, whatever form `cv` takes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_eval._inputs.arguments import is_integer
from polars_eval._inputs.errors import InputError, warn
from polars_eval._messages import Message
from polars_eval._splits.columns import Integers, IntoColumns, codes_of, is_whole
from polars_eval._splits.folds import NEVER_TESTED, REPEAT_COLUMNS, Folds, separates_a_group
from polars_eval._splits.kfold import KFold
from polars_eval._splits.scheme import Scheme, read_groups
from polars_eval._splits.source import SplitSource
from polars_eval._splits.splitters import Pairs, Splitter, is_splitter, name_of, repeats_of

IntoFolds: TypeAlias = int | str | Scheme | Splitter | Pairs


@dataclass(frozen=True)
class Division:
    """The folds of a cross-validation, and how they were made.

    Attributes
    ----------
    repeats
        The folds of each repeat.
    options
        The column arguments that shaped the folds, out of `stratify`, `group`, `key` and `time`.
    seed
        The scheme's seed, from which a learning curve also draws its training sets.
    column
        The user's own fold column, if `cv` named one.
    follows_row_order
        Whether `cv` is a splitter that trains only on rows above its test rows, so that the order
        of the rows stands for time.
    """

    repeats: list[Folds]
    options: dict[str, Any]
    seed: int = 0
    column: pl.Series | None = None
    follows_row_order: bool = False

    def folds(self) -> list[tuple[int, int]]:
        """The (repeat, fold) numbers of every fold."""
        return [(r, fold) for r, folds in enumerate(self.repeats) for fold in range(len(folds))]

    def describe(self, repeat: int, fold: int) -> str:
        """Names a fold for a message, as in "fold 2 of repeat 1"."""
        of_repeat = f" of repeat {repeat}" if len(self.repeats) > 1 else ""
        return f"fold {self.repeats[repeat].labels[fold]!r}{of_repeat}"


def divide(
    source: SplitSource,
    cv: IntoFolds,
    group: IntoColumns | None,
    truth: pl.Series | None = None,
    features: Any = None,
) -> Division:
    """Divides the rows into the folds that `cv` asks for, and checks them against `group`.

    The `truth` and `features` are passed to a scikit-learn splitter. The `truth` also helps to
    recognise a frame that holds each row once for every repeat.
    """
    repeat_of = None if truth is None else _repeat_of_each_row(source, truth)
    grouped = {} if group is None else {"group": group}
    if isinstance(cv, str):
        column = source.read_one(cv, "cv")
        folds = Folds.from_column(column)
        repeats = [folds] if repeat_of is None else _within_repeats(folds, repeat_of)
        if _separates_a_group(repeats, source, group):
            raise InputError(
                f"The cv column {cv!r} parts a group of group=",
                "pass cv=pe.KFold(...)",
                "drop group=",
            )
        return Division(repeats, grouped, column=column)
    if is_splitter(cv):
        groups = None if group is None else _groups_for_splitter(source, group)
        repeats = _run_splitter(cv, source.height, features, truth, groups)
        if _separates_a_group(repeats, source, group):
            cause = f"cv={name_of(cv)} puts a group of group= on both sides of a fold"
            warn(Message(cause, "pass cv=pe.KFold(...) to keep groups together", "drop group=."))
        division = Division(repeats, grouped, follows_row_order=_trains_on_earlier_rows(repeats))
    else:
        scheme = as_scheme(cv, group)
        options = scheme._column_options()
        repeats = scheme._repeats(source.frame_for(**options))
        division = Division(repeats, options, getattr(scheme, "seed", 0))
    if repeat_of is not None and not division.options.keys() & {"group", "key", "time"}:
        raise InputError(
            "The frame holds each `row` once per `repeat`, so new folds would train on copies "
            "of their test rows",
            "pass its fold column as cv=, or the frame without the repeats",
        )
    return division


def as_scheme(cv: object, group: IntoColumns | None = None) -> Scheme:
    """Turns a number of folds or a scheme into a scheme that keeps any `group` together."""
    scheme: Any = KFold(cv) if is_integer(cv) else cv  # type: ignore[arg-type]
    if not isinstance(scheme, Scheme):
        raise InputError(
            f"cv={cv!r:.60} is not a scheme",
            "pass a number of folds, pe.KFold(...), pe.Holdout(...), pe.LeaveOneOut(...), "
            "pe.TimeFolds(...), a scikit-learn splitter, or a list of (train, test) row numbers",
        )
    if group is None:
        return scheme
    if "group" in scheme._column_options():
        raise InputError("The scheme names its groups already", "drop group=")
    if not hasattr(scheme, "group"):
        raise InputError(f"{type(scheme).__name__} cannot keep groups together", "drop group=")
    changes: dict[str, Any] = {"group": group}
    return replace(scheme, **changes)


def _repeat_of_each_row(source: SplitSource, truth: pl.Series) -> Integers | None:
    """Returns each row's repeat if the frame holds repeated rows from `with_folds`, or else None.

    Such a frame has unique pairs of integers in `repeat` and `row`, and the copies of a `row` agree
    on the truth.
    """
    if not all(source.names.count(name) == 1 for name in REPEAT_COLUMNS):
        return None
    numbers = source.frame_for(cv=list(REPEAT_COLUMNS)).select(*REPEAT_COLUMNS)
    if not all(dtype.is_integer() for dtype in numbers.dtypes) or numbers.is_duplicated().any():
        return None
    n_rows = numbers["row"].n_unique()
    are_copies = n_rows == numbers.with_columns(repeat=truth).n_unique() < numbers.height
    return codes_of(numbers["repeat"]) if are_copies else None


def _within_repeats(folds: Folds, repeat_of: Integers) -> list[Folds]:
    """Separates a fold column by repeat, so that no fold trains on copies of its test rows."""

    def trains_on(tested_in: Integers, repeat: int, fold: int) -> Integers:
        return np.flatnonzero((repeat_of == repeat) & (tested_in != fold))

    repeats = []
    for repeat in range(repeat_of.max() + 1):
        is_tested = (repeat_of == repeat) & (folds.tested_in != NEVER_TESTED)
        tested_in = np.full(len(repeat_of), NEVER_TESTED)
        present, tested_in[is_tested] = np.unique(folds.tested_in[is_tested], return_inverse=True)
        labels = [folds.labels[fold] for fold in present]
        repeats.append(Folds(tested_in, labels, partial(trains_on, tested_in, repeat)))
    return repeats


def _separates_a_group(
    repeats: list[Folds], source: SplitSource, group: IntoColumns | None
) -> bool:
    if group is None:
        return False
    return separates_a_group(repeats, read_groups(source.frame_for(group=group), group, fewest=2))


def _run_splitter(
    cv: Splitter | Pairs, n_rows: int, features: Any, truth: pl.Series | None, groups: Any
) -> list[Folds]:
    """Runs a splitter, and explains its failure to stratify by a truth of several values a row."""
    try:
        return repeats_of(cv, n_rows, features, _truth_for_splitter(truth), groups)
    except InputError as error:
        if truth is None or not truth.dtype.is_nested() or "Stratified" not in name_of(cv):
            raise
        raise InputError(
            f"The truth column {truth.name!r} has several values a row, so cv={name_of(cv)} "
            "cannot stratify by it",
            f"use pe.KFold(stratify={truth.name!r}), or a column of one label",
        ) from error


def _groups_for_splitter(source: SplitSource, group: IntoColumns) -> Any:
    """The `groups` array for a scikit-learn splitter.

    It holds the column's own values if the splitter can sort them, and group numbers otherwise.
    Nulls form one group.
    """
    frame = source.frame_for(group=group)
    codes = read_groups(frame, group, fewest=2)
    first, *others = source.read(group, "group")
    return codes if others or first.has_nulls() or first.dtype.is_nested() else first.to_numpy()


def _truth_for_splitter(truth: pl.Series | None) -> Any:
    """The `y` array for a scikit-learn splitter.

    Null labels would stop a stratified splitter, so they are numbered as a class of their own.
    """
    if truth is None:
        return None
    has_gaps = truth.has_nulls() and not (truth.dtype.is_float() and not is_whole(truth))
    return codes_of(truth) if has_gaps else truth.to_numpy()


def _trains_on_earlier_rows(repeats: list[Folds]) -> bool:
    """Whether, in every fold, all training rows come before all test rows in the frame."""
    sides = (folds.rows(fold) for folds in repeats for fold in range(len(folds)))
    return all(train.max() < test.min() for train, test in sides)
