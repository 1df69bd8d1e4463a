"""Reads a Struct, List or Array column as one probability per class, matched to classes by name."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from polars_eval._inputs import labels
from polars_eval._inputs.columns import Column, is_text
from polars_eval._inputs.errors import listing
from polars_eval._inputs.labels import Label
from polars_eval._inputs.numbers import check_finite, within_unit
from polars_eval._messages import CAST, kwarg, python, shell

_SUM_TOLERANCE = 0.0201  # chosen to allow a few probabilities rounded to two decimals
_MOST_FIELDS_TO_UNNEST = 100
_NAME_FIELDS = python("name each field after its class", shell="name each class as the truth does")


@dataclass(frozen=True)
class ClassProbabilities:
    """A prediction with one probability per class, and the position of the true class."""

    names: list[str]
    classes: list[Label]  # comparable with the truth
    values: pl.Expr  # an Array in the order of `classes`
    actual: pl.Expr  # the true class's position in `classes`

    def of(self, position: int | pl.Expr) -> pl.Expr:
        """The probability of the class at this position, clipped to [0, 1]."""
        return self.values.arr.get(position, null_on_oob=True).clip(0.0, 1.0)

    @property
    def predicted(self) -> pl.Expr:
        """The position of the most probable class. A tie goes to the first."""
        return self.values.arr.arg_max().cast(pl.Int64)

    @property
    def natural_positive(self) -> Label | None:
        """The default positive class: 1 if the classes are Booleans, 0/1 or -1/1, else None."""
        return 1 if labels.binary_coding(self.classes) else None


def is_complete(pred: Column) -> pl.Expr:
    """An expression that is false where the row, or one of its probabilities, is null."""
    if isinstance(pred.dtype, pl.Struct):
        return _across_fields(pred, _all_present, pl.Boolean())
    if isinstance(pred.dtype, pl.Array):
        return pred.values.is_not_null() & (pred.values.arr.count_matches(None) == 0)
    lists = pred.values
    return (lists.list.drop_nulls().list.len() == lists.list.len()).fill_null(False)


def read(
    truth: Column,
    pred: Column,
    classes: Sequence[Label] | None,
    stage: Callable[[pl.Expr], pl.Expr],
) -> ClassProbabilities:
    """Reads `pred` as class probabilities, and adds value checks to both columns.

    `truth` must be null in the rows that do not count. `stage` turns an expression into a column
    that is computed once for all its uses.
    """
    named = classes_of(truth, pred, classes)
    names, known = list(named), list(named.values())
    values = stage(as_array(pred, len(names), truth.values.is_not_null()))
    check_values(pred, values)
    label = truth.values.cast(pl.String if truth.is_text else pl.Float64)
    actual = stage(
        label.replace_strict(known, range(len(known)), default=None, return_dtype=pl.Int64)
    )
    if truth.dtype.is_float():
        check_finite(truth, label)
    truth.forbid(
        actual.is_null(),
        f"which has no probability in {pred.name!r}",
        python("add it to that column's classes", shell="add its --class-probability to the others")
        + f" ({listing(names)})",
        noun="the label",
    )
    return ClassProbabilities(names, known, values, actual)


def classes_of(truth: Column, pred: Column, classes: Sequence[Label] | None) -> dict[str, Label]:
    """Maps each class's name to its label as the truth would hold it: text or a number."""
    labels.check_type(truth)
    if not isinstance(pred.dtype, pl.Struct) and is_text(pred.inner_types[0]):
        raise pred.error(
            f"holds several labels a row, and {truth.name!r} one",
            "for multilabel metrics, "
            + python(
                f"make the truth a List too, as in truth=pl.concat_list({truth.name!r})",
                arrays="make the truth lists too",
            ),
            *pred.fixes_for_ids,
        )
    names = names_of(pred, classes)
    known = [name if truth.is_text else as_number(name, truth, pred) for name in names]
    if len(set(known)) < max(2, len(known)):
        raise pred.error(f"needs two or more distinct classes, got {listing(names)}.")
    return dict(zip(names, known, strict=True))


def names_of(pred: Column, classes: Sequence[Label] | None) -> list[str]:
    """The class name of each position in `pred`, from a Struct's fields or from `classes`.

    If a Struct's fields name the same classes as `classes`, the fields' order holds. If they name
    none of them, `classes` is matched to the fields by position. A partial match is an error.
    """
    given = None if classes is None else [labels.as_text(label) for label in classes]
    if isinstance(pred.dtype, pl.Struct):
        fields = [field.name for field in pred.dtype.fields]
        asked, named = (
            {_number_or_name(name) for name in names} for names in (given or [], fields)
        )
        if given is None or asked == named:
            return fields
        if asked & named or len(given) != len(fields):
            raise pred.error(
                f"has the fields {listing(fields)}, which do not match "
                + kwarg("classes")
                + listing(given),
                _NAME_FIELDS,
            )
    if given is None:
        raise pred.error(
            f"is {pred.dtype}",
            "name the class of each position with " + kwarg("classes"),
            shell("use a --class-probability per class"),
            *pred.fixes_for_ids,
        )
    if isinstance(pred.dtype, pl.Array) and pred.dtype.size != len(given):
        raise pred.error(f"has {pred.dtype.size} values a row", "pass as many " + kwarg("classes"))
    return given


def _number_or_name(name: str) -> float | str:
    """The number that a class name spells, or else the name. So "True", "1" and "1.0" match."""
    try:
        number = float({"true": "1", "false": "0"}.get(name.lower(), name))
    except ValueError:
        return name
    return number if math.isfinite(number) else name


def as_number(name: str, truth: Column, pred: Column) -> float:
    """The number that a class name spells, to match a numeric truth. Other names are an error."""
    if isinstance(number := _number_or_name(name), str):
        raise pred.error(
            f"has the class {name!r}, but {truth.name!r} is {truth.dtype}",
            _NAME_FIELDS,
            "pass " + kwarg("classes"),
        )
    return number


def as_array(
    pred: Column, size: int, counted: pl.Expr, held: str = "probabilities", of: str = "classes"
) -> pl.Expr:
    """Converts a Struct, List or Array to an Array of `size` Float64s, null unless `counted`.

    `held` and `of` are the nouns in errors, as in "a row of 2 probabilities for 3 classes". If `of`
    is "labels", Booleans are accepted too.
    """
    dtype = pred.dtype
    assert isinstance(dtype, pl.Struct | pl.List | pl.Array)
    also = (pl.Null, pl.Boolean) if of == "labels" else (pl.Null,)
    if not all(part.is_numeric() or part in also for part in pred.inner_types):
        raise pred.wrong_type(f"a number for each of the {of}", CAST + " it")
    if isinstance(dtype, pl.Struct):
        # Masked last, or Polars would mask the whole Struct once for each field.
        return pl.when(counted).then(
            _across_fields(pred, _fields_as_array, pl.Array(pl.Float64, size))
        )
    values: pl.Expr = pl.when(counted).then(pred.values)
    if isinstance(dtype, pl.List):

        def judge(shortest: int, longest: int) -> None:
            if shortest != size or longest != size:
                found = longest if shortest == size else shortest
                raise pred.error(
                    f"has a row of {found} {held} for {size} {of}", "give one for each"
                )

        pred.check_range(values.list.len(), judge)
        values = pl.when(values.list.len() == size).then(values).list.to_array(size)
    return values.cast(pl.Array(pl.Float64, size))


def _all_present(fields: pl.Expr) -> pl.Expr:
    return pl.all_horizontal(fields.is_not_null())


def _fields_as_array(fields: pl.Expr) -> pl.Expr:
    return pl.concat_arr(fields.cast(pl.Float64))


def _across_fields(pred: Column, combine: Callable[..., pl.Expr], dtype: pl.DataType) -> pl.Expr:
    """Applies `combine` to all fields of a Struct, giving one value of type `dtype` per row.

    Polars takes quadratic time to plan `unnest()` in an expression, so a Struct with many fields is
    unnested as a Series instead.
    """
    assert isinstance(pred.dtype, pl.Struct)
    if len(pred.dtype.fields) <= _MOST_FIELDS_TO_UNNEST or not pred.values.meta.is_column():
        return combine(pred.fields.unnest())
    return _across_fields_of_series(pred.key, combine, dtype)


@lru_cache(maxsize=32)  # a plan shares a UDF between metrics only if it is the same object
def _across_fields_of_series(
    name: str, combine: Callable[..., pl.Expr], dtype: pl.DataType
) -> pl.Expr:
    return pl.col(name).map_batches(
        lambda struct: struct.struct.unnest().select(combine(pl.all())).to_series(),
        dtype,
        is_elementwise=True,
    )


def check_values(pred: Column, values: pl.Expr) -> None:
    """Adds the checks that probabilities are finite, lie in [0, 1] and sum to 1 in each row."""

    def judge(low: float, low_sum: float, high: float, high_sum: float) -> None:
        if not within_unit(low, high):
            raise pred.error(
                f"runs from {low:g} to {high:g}, but a probability lies in [0, 1]",
                "apply a softmax to logits first",
            )
        if abs((total := max(low_sum, high_sum, key=lambda s: abs(s - 1))) - 1) > _SUM_TOLERANCE:
            raise pred.error(
                f"has a row whose probabilities sum to {total:g}, not 1",
                "include every class",
                "divide each row by its sum",
            )

    total = values.arr.sum()
    check_finite(pred, total)
    pred.check(judge, lowest=[values.arr.min(), total], highest=[values.arr.max(), total])
