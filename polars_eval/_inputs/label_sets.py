"""Reads multilabel inputs: a truth with any number of labels a row, and its prediction.

Either column may be *listed*, where a row lists the labels that apply, or *wide*, where a row has
an indicator or a score for every label.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import polars as pl

from polars_eval._inputs import class_probabilities, labels, numbers
from polars_eval._inputs.arguments import is_integer
from polars_eval._inputs.columns import Column, is_text
from polars_eval._inputs.errors import InputError, UnfitPrediction, listing
from polars_eval._inputs.rows import Rows
from polars_eval._messages import CAST, arg, kwarg, python

_item = pl.element()


class LabelSets:
    """The actual and predicted labels as Lists without repeats, null in rows that do not count.

    Attributes
    ----------
    known
        All labels, if a wide column or `classes` declares them, and otherwise None. If they are
        known, the Lists hold positions in `known` instead of the labels themselves.
    """

    def __init__(self, rows: Rows) -> None:
        inputs = rows.inputs
        assert inputs.truth is not None
        self._rows = rows
        self._truth, self._pred = (
            replace(column, checks=rows.checks) for column in (inputs.truth, inputs.pred)
        )
        self._require_multilabel_inputs()
        self._wide = [c for c in (self._pred, self._truth) if not self._is_listed(c)]
        self._listed_type = _listed_type(
            [c for c in (self._truth, self._pred) if self._is_listed(c)]
        )
        self._names = self._declared_names()
        self.known = None if self._names is None else self._as_labels(self._names)

    @property
    def label_type(self) -> pl.DataType:
        return (self._listed_type or pl.String()) if self.known is None else self.known.dtype

    @cached_property
    def actual(self) -> pl.Expr:
        return self._as_set(self._truth)

    @cached_property
    def predicted(self) -> pl.Expr:
        """The predicted labels: those listed, those marked 1, or those above the threshold."""
        pred, has_threshold = self._pred, self._rows.inputs.threshold is not None
        if self._is_listed(pred) or self._holds_booleans(pred):
            return self._as_set(pred)
        if not has_threshold and all(dtype.is_integer() for dtype in pred.inner_types):
            return self._as_set(pred)
        threshold = self._rows.threshold(self.scores.arr.min(), self.scores.arr.max())
        return self._rows.stage(self._positions_above_zero(self.scores - threshold))

    @cached_property
    def scores(self) -> pl.Expr:
        """The predicted scores, as an Array in the order of `known`."""
        if self._is_listed(self._pred) or self._holds_booleans(self._pred):
            raise self._pred.wrong_type(
                "a score for each label, as a Struct or Array",
                "pass the model's scores",
                *self._pred.fixes_for_ids,
                kind=UnfitPrediction,
            )
        return self._as_array(self._pred)

    @cached_property
    def outcomes(self) -> dict[str, pl.Expr]:
        """Each row's true positive, false positive and false negative labels, as three Lists."""
        actual, predicted = self.actual, self.predicted
        found = {
            "tp": actual.list.set_intersection(predicted),
            "fp": predicted.list.set_difference(actual),
            "fn": actual.list.set_difference(predicted),
        }
        return {cell: self._rows.stage(values) for cell, values in found.items()}

    @property
    def repeats_a_label(self) -> list[pl.Expr]:
        """One expression per listed column, true in the rows that list a label twice."""
        repeats = []
        if self._is_listed(self._truth):
            repeats.append(self._as_list(self._truth).list.len() > self.actual.list.len())
        if self._is_listed(self._pred):
            repeats.append(self._as_list(self._pred).list.len() > self.predicted.list.len())
        return repeats

    def _require_multilabel_inputs(self) -> None:
        """Raises if the prediction has one value a row, or if `positive` was given."""
        if not self._pred.is_nested:
            raise self._pred.wrong_type(
                f"a List of labels, or a Struct or Array, since {self._truth.name!r} has "
                "several labels a row",
                python(
                    "put a model's columns together, as in pred=pl.struct('cat', 'dog')",
                    arrays="predict a matrix",
                ),
            )
        if self._rows.inputs.positive is not None:
            raise self._truth.error(
                "has several labels a row, so " + kwarg("positive") + " does not apply",
                python("use class_report for each label's figures"),
            )

    def _is_listed(self, column: Column) -> bool:
        """Whether a column lists labels, rather than holding a value for every label.

        An Array lists labels only if it holds text. A List does unless it holds floats or Booleans.
        """
        [inner, *_] = column.inner_types
        if isinstance(column.dtype, pl.Array):
            return is_text(inner)
        return isinstance(column.dtype, pl.List) and not (inner.is_float() or inner == pl.Boolean)

    def _holds_booleans(self, column: Column) -> bool:
        return all(dtype == pl.Boolean for dtype in column.inner_types)

    def _names_of(self, column: Column) -> list[str]:
        """The label name of each position in a wide column.

        If both columns are wide, neither is a Struct and one is an Array, the default names are 0,
        1, 2 and so on.
        """
        classes = self._rows.inputs.classes
        if classes is None and len(self._wide) == 2:
            sizes = [c.dtype.size for c in self._wide if isinstance(c.dtype, pl.Array)]
            if sizes and not any(isinstance(c.dtype, pl.Struct) for c in self._wide):
                size = column.dtype.size if isinstance(column.dtype, pl.Array) else sizes[0]
                classes = range(size)
        return class_probabilities.names_of(column, classes)

    def _declared_names(self) -> list[str] | None:
        """The label names that the wide columns or `classes` give, or None if there are none."""
        if not self._wide:
            classes = self._rows.inputs.classes
            return None if classes is None else [labels.as_text(label) for label in classes]
        first, *others = map(self._names_of, self._wide)
        for names in others:
            if differ := sorted(set(first) ^ set(names)):
                raise self._pred.error(
                    f"and {self._truth.name!r} differ in the labels {listing(differ)}",
                    "give both the same labels, and name each field after its label",
                )
        return first

    def _as_labels(self, names: Sequence[str]) -> pl.Series:
        """Converts the declared names to labels: integers if labels are numbered, else text."""
        known = pl.Series(names, dtype=pl.String)
        classes = self._rows.inputs.classes
        are_numbered = all(map(is_integer, classes)) if classes else not self._has_fields
        if self._listed_type == pl.Int64 or (self._listed_type is None and are_numbered):
            numbered = known.cast(pl.Int64, strict=False)
            if numbered.has_nulls():
                raise InputError(
                    f"The label {known.filter(numbered.is_null())[0]!r} cannot match the whole "
                    f"numbers in {self._truth.name!r} or {self._pred.name!r}",
                    "name each field after its label",
                    "pass " + kwarg("classes"),
                )
            known = numbered
        if known.is_empty() or known.is_duplicated().any():
            raise InputError(arg("classes") + f" must list distinct labels, got {listing(names)}.")
        return known

    @property
    def _has_fields(self) -> bool:
        return any(isinstance(column.dtype, pl.Struct) for column in self._wide)

    def _as_array(self, column: Column) -> pl.Expr:
        assert self.known is not None
        counted = self._rows.counted
        values = class_probabilities.as_array(column, len(self.known), counted, "values", "labels")
        values = self._rows.stage(values)
        numbers.check_finite(column, values.arr.sum())
        return values

    def _as_set(self, column: Column) -> pl.Expr:
        read = self._from_list if self._is_listed(column) else self._from_indicators
        return self._rows.stage(read(column))

    def _positions_above_zero(self, values: pl.Expr) -> pl.Expr:
        """Lists the positions at which each row's Array is above 0.

        It uses only elementwise operations, since `arg_true` would take one call per row.
        """
        assert self.known is not None
        size = len(self.known)
        from_one = pl.int_range(1, size + 1, dtype=pl.Int32, eager=True).reshape((1, size))
        marked = values.arr.eval((_item > 0).cast(pl.Int32)) * pl.lit(from_one).first()
        return marked.arr.to_list().list.filter(_item > 0).list.eval(_item.cast(pl.Int64) - 1)

    def _from_indicators(self, column: Column) -> pl.Expr:
        """Turns a wide column of 0/1 or Booleans into Lists of positions in `known`."""
        values = self._as_array(column)
        if not self._holds_booleans(column):
            advice = (
                "pass " + kwarg("threshold") + " for scores"
                if column is self._pred
                else "compare them first"
            )
            stray = values.arr.eval((_item * (_item - 1)).abs()).arr.arg_max()
            example = replace(column, values=values.arr.get(stray, null_on_oob=True))
            example.forbid(
                ~example.values.is_in([0.0, 1.0]) & self._rows.counted,
                "but an indicator is 0 or 1",
                advice,
            )
        positions, own = self._positions_above_zero(values), self._names_of(column)
        if self._names is None or own == self._names:
            return positions
        place = {name: at for at, name in enumerate(self._names)}
        return _recoded(positions, pl.Series([place[name] for name in own]).arg_sort())

    def _as_list(self, column: Column) -> pl.Expr:
        return self._rows.masked(column.values).cast(pl.List(self.label_type))

    def _from_list(self, column: Column) -> pl.Expr:
        """Drops a listed column's repeats, and turns its labels into positions if `known`."""
        given = self._as_list(column)
        distinct = self._rows.stage(given.list.unique())
        if self.label_type == pl.Int64:
            _refuse_indicators(column, given, distinct, is_truth=column is self._truth)
        else:
            replace(column, values=pl.lit(""), dtype=pl.String()).forbid(
                distinct.list.contains(""),
                "as splitting an empty text gives",
                python("drop it with list.filter(pl.element() != '')"),
                noun="the empty label",
            )
        if self.known is None:
            return distinct
        positions = self._rows.stage(_recoded(distinct, self.known))
        first_unknown = positions.list.eval(_item.is_null()).list.arg_max()
        example = distinct.list.get(first_unknown, null_on_oob=True)
        replace(column, values=example, dtype=self.label_type).forbid(
            positions.list.drop_nulls().list.len() < positions.list.len(),
            f"which is not among {listing(self.known)}",
            "add it to the fields",
            "to " + kwarg("classes"),
            noun="the label",
        )
        return positions


def _listed_type(columns: Sequence[Column]) -> pl.DataType | None:
    """The common type of the labels in these listed columns: String or Int64.

    It is None if there are no such columns, or their items have the type Null, as in a List that is
    always empty.
    """
    types: set[pl.DataType] = set()
    for column in columns:
        item = replace(column, dtype=column.inner_types[0])
        if item.dtype != pl.Null and not (item.is_text or item.dtype.is_integer()):
            raise column.wrong_type("labels: text or whole numbers", CAST + " it")
        types |= set() if item.dtype == pl.Null else {pl.String() if item.is_text else pl.Int64()}
    if len(types) > 1:
        truth, pred = columns
        raise pred.error(
            f"is {pred.dtype} and {truth.name!r} is {truth.dtype}, so their labels never match",
            CAST + " or recode one of them",
        )
    return next(iter(types), None)


def _recoded(lists: pl.Expr, known: pl.Series) -> pl.Expr:
    """Replaces each item of the Lists by its position in `known`, or by null if it is absent."""
    positions = pl.int_range(len(known), eager=True)
    return lists.list.eval(
        _item.replace_strict(known, positions, default=None, return_dtype=pl.Int64)
    )


def _refuse_indicators(
    column: Column, given: pl.Expr, distinct: pl.Expr, *, is_truth: bool
) -> None:
    """Adds a check that a List of integers holds labels, and not 0/1 indicators.

    Read as labels, [0, 1, 1, 0] would mean the labels 0 and 1, and so would both [0, 1] and [1, 0].
    So a column of only 0 and 1 is refused if a row repeats a value, or if it is the truth and every
    row holds both.
    """

    def judge(low: int, shortest: int, high: int, repeats: bool) -> None:
        if low >= 0 and high <= 1 and (repeats or (is_truth and shortest == 2)):
            raise column.error(
                "is a List, so it holds labels, yet its rows of 0 and 1 look like indicators",
                python("make it an Array with list.to_array(number of labels)"),
            )

    length = distinct.list.len()
    lowest, highest = distinct.list.min(), distinct.list.max()
    column.check(judge, lowest=[lowest, length], highest=[highest, length < given.list.len()])
