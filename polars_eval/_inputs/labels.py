"""Reads a column as class labels: which rows are positive, and which labels match."""

from collections.abc import Iterable
from typing import TypeAlias

import polars as pl

from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import InputError, listing
from polars_eval._inputs.numbers import number, within_unit
from polars_eval._messages import CAST, Words, kwarg, python

Label: TypeAlias = str | int | float | bool

BINARY_CODINGS = ((0, 1), (-1, 1))
_NAME_POSITIVE = (
    "name the positive class with " + kwarg("positive"),
    "use " + kwarg("average") + " for several classes",
)


def binary_coding(labels: Iterable[object]) -> tuple[int, int] | None:
    """The negative and positive label, if these are among 0/1 (or Booleans) or among -1/1."""
    found = set(labels)
    return next((coding for coding in BINARY_CODINGS if found <= set(coding)), None)


def is_binary_range(low: float, high: float, has_zero: bool) -> bool:
    """Whether integer labels fit 0/1 or -1/1, given their extremes and whether 0 occurs."""
    return binary_coding([low, high, 0 if has_zero else low]) is not None


def check_type(column: Column) -> None:
    """Raises unless the column's type can hold one label a row: text, Booleans or numbers."""
    if column.is_nested:
        raise column.wrong_type(
            "one label a row here",
            "a multilabel truth works in class_report, and with precision, recall, f1, fbeta, "
            "jaccard, roc_auc, average_precision, accuracy and hamming_loss",
            *column.fixes_for_ids,
        )
    if not (column.is_text or column.is_boolean or column.is_number):
        raise column.wrong_type("labels: text, Booleans or whole numbers", CAST + " it")


def is_positive(column: Column, positive: Label | None) -> pl.Expr:
    """An expression that is true where the column holds the positive class.

    `positive` may be None for Boolean, 0/1 and -1/1 labels, whose positive class is True or 1.
    """
    check_type(column)
    if column.dtype == pl.Null:
        return column.values.cast(pl.Boolean)
    if column.is_text:
        return _equals_text(column, positive)
    if isinstance(positive, str) or (column.is_boolean and positive not in (None, 0, 1)):
        raise column.error(
            f"is {column.dtype}, so " + kwarg("positive", positive) + " matches nothing",
            "pass one of its labels",
        )
    if column.is_boolean:
        return ~column.values if positive == 0 else column.values
    if column.is_fractional:
        _check_whole(column, "threshold or " + CAST + " it")
    if positive is None:
        _check_binary(column)
        return column.values == 1
    return column.values == (int(positive) if positive == int(positive) else positive)


def soft_truth(column: Column) -> pl.Expr:
    """Reads a truth that is itself a probability. Labels of -1/1 are accepted, and become 0/1."""
    values = number(column)

    def judge(low: float, high: float, other_than_signs: bool) -> None:
        if other_than_signs and not within_unit(low, high):
            raise column.error(f"runs from {low:g} to {high:g}, but must lie in [0, 1]", "scale it")

    column.check(judge, lowest=[values], highest=[values, values.abs() != 1])
    return values.clip(0.0, 1.0)


def check_same_kind(truth: Column, pred: Column) -> None:
    """Raises unless both columns hold labels, and either both or neither hold text."""
    check_type(truth)
    check_type(pred)
    if truth.is_text != pred.is_text and pl.Null not in (truth.dtype, pred.dtype):
        raise pred.error(
            f"is {pred.dtype} and {truth.name!r} is {truth.dtype}, so their labels never match",
            CAST + " or recode one of them",
        )


def comparable(truth: Column, pred: Column) -> tuple[pl.Expr, pl.Expr, pl.DataType]:
    """The actual and the predicted labels, cast to a common type, and that type."""
    check_same_kind(truth, pred)
    dtype = _common_type(truth, pred)
    for column in (truth, pred):
        if column.is_fractional:
            _check_whole(column, "pass " + kwarg("threshold") + " to cut scores")
    if dtype.is_signed_integer():
        _check_same_coding(truth, pred)
    # A value that does not cast is refused by the checks above.
    return truth.values.cast(dtype, strict=False), pred.values.cast(dtype, strict=False), dtype


def as_text(label: Label) -> str:
    """A label as the name of its class: 1.0 and 1 are both "1"."""
    if isinstance(label, bool):
        return str(label).lower()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def _common_type(truth: Column, pred: Column) -> pl.DataType:
    if truth.is_text or pred.is_text:
        same_enum = isinstance(truth.dtype, pl.Enum) and truth.dtype == pred.dtype
        return truth.dtype if same_enum else pl.String()
    if truth.dtype == pred.dtype and not truth.is_fractional and truth.dtype != pl.Null:
        return truth.dtype
    wide = {truth.dtype, pred.dtype} & {pl.UInt64, pl.Int128, pl.UInt128}
    return pl.Int128() if wide else pl.Int64()


def _equals_text(column: Column, positive: Label | None) -> pl.Expr:
    if positive is None:
        raise column.error("holds text labels", *_NAME_POSITIVE)
    if not isinstance(positive, str):
        raise column.error(
            "holds text, so " + kwarg("positive", positive) + " matches nothing", "pass a string"
        )
    if isinstance(column.dtype, pl.Enum) and positive not in column.dtype.categories:
        raise no_such_positive(column.name, positive, column.dtype.categories.to_list())
    return column.values == positive


def no_such_positive(column: str, positive: Label, labels: list[Label]) -> InputError:
    return InputError(
        f"Column {column!r} has no label {positive!r}",
        "set " + kwarg("positive") + f" to one of {listing(labels)}",
    )


def _check_whole(column: Column, fix: Words) -> None:
    values = number(column)
    column.forbid(
        (values != values.floor()) | (values.abs() >= 2.0**63),
        "but a label must be a whole number",
        fix,
    )


def _check_binary(column: Column) -> None:
    def judge(low: float, high: float, has_zero: bool) -> None:
        if not is_binary_range(low, high, has_zero):
            raise column.error(
                f"holds labels from {low:g} to {high:g}, not 0/1 or -1/1", *_NAME_POSITIVE
            )

    column.check(judge, lowest=[column.values], highest=[column.values, column.values == 0])


def _check_same_coding(truth: Column, pred: Column) -> None:
    """Adds a check that the columns do not mix -1/1 with 0/1 labels.

    Such a mix would count every true negative as a mistake.
    """

    def judge(low: int, pred_low: int, high: int, pred_high: int, *has_zero: bool) -> None:
        codings = {(low, high, has_zero[0]), (pred_low, pred_high, has_zero[1])}
        if codings == {(-1, 1, False), (0, 1, True)}:
            raise pred.error(
                f"and {truth.name!r} mix -1/1 and 0/1 labels",
                "pass " + kwarg("positive", 1),
                python("cast both to String", shell="pass --text for both")
                + " if these are three classes",
            )

    both = [truth.values, pred.values]
    pred.check(judge, lowest=both, highest=[*both, *(values == 0 for values in both)])
