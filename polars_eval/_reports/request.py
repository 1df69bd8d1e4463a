"""The arguments that all frame verbs share, resolved against the frame's schema."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_eval._inputs import labels
from polars_eval._inputs.columns import Column, IntoColumn, as_expr
from polars_eval._inputs.errors import InputError, did_you_mean, listing
from polars_eval._inputs.labels import Label
from polars_eval._inputs.rows import Inputs, Rows
from polars_eval._metrics import options
from polars_eval._metrics.options import checked
from polars_eval._statistics.entries import GROUP, Ints

Columns: TypeAlias = IntoColumn | Sequence[IntoColumn] | Mapping[str, IntoColumn]
Threshold: TypeAlias = float | Mapping[str, float]

MODEL = "model"


class Request:
    """The columns that a verb reads, under private names, and the keys of its result.

    Attributes
    ----------
    by
        The user's grouping columns, without a `model` column that serves as the model key.
    long_form
        That `model` column, if there is one.
    models
        Each model's inputs. In long form there is one, named None.
    """

    def __init__(
        self,
        source: pl.LazyFrame,
        *,
        truth: IntoColumn | None,
        pred: Columns,
        by: Columns | None = None,
        weight: IntoColumn | None = None,
        positive: Label | None = None,
        threshold: Threshold | None = None,
        classes: Sequence[Label] | None = None,
    ) -> None:
        self.source = source
        self._selected: list[pl.Expr] = []
        keys = {} if by is None else self.columns(by, "by")
        preds = self.columns(pred, "pred")
        if not preds:
            raise InputError("`pred` selects no column; name at least one model's predictions.")
        self.long_form = keys.pop(MODEL) if MODEL in keys and len(preds) == 1 else None
        self.by = keys

        shared = Inputs(
            truth=None if truth is None else self.column(truth, "truth"),
            pred=next(iter(preds.values())),
            weight=None if weight is None else self.column(weight, "weight"),
            positive=checked("positive", positive, options.Positive | None),
            classes=checked("classes", classes, options.Classes | None),
        )
        thresholds = self._thresholds(threshold, preds)
        self.models = {
            None if self.long_form else name: replace(
                shared, pred=column, threshold=thresholds[name]
            )
            for name, column in preds.items()
        }
        self.weighted = weight is not None
        self.count_type = pl.Float64() if self.weighted else pl.Int64()

    def column(self, column: IntoColumn, argument: str) -> Column:
        """Adds one column to those that are read."""
        found = self._expand(as_expr(column, argument), argument)
        if len(found) != 1:
            raise InputError(f"`{argument}` selects {len(found)} columns; it must select one.")
        return found[0]

    def columns(self, given: Columns, argument: str) -> dict[str, Column]:
        if isinstance(given, Mapping):
            return {str(name): self.column(column, argument) for name, column in given.items()}
        found: dict[str, Column] = {}
        for item in given if isinstance(given, list | tuple) else [given]:
            for column in self._expand(as_expr(item, argument), argument):
                if found.setdefault(column.name, column) is not column:
                    raise InputError(
                        f"Two columns of `{argument}` are named {column.name!r}; name them with "
                        f"a dict, {argument}={{name: column, …}}."
                    )
        return found

    def select(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """Only the columns that the verb needs, of the source or of a part of it."""
        return frame.select(self._selected)

    def distinct(self, values: pl.Expr) -> list[Any]:
        """Reads the source again, so it serves only to word an error."""
        found = self.select(self.source).select(values.drop_nulls().unique().sort()).collect()
        return found.to_series().to_list()

    @property
    def keys(self) -> list[str]:
        """The private names of the columns to group by."""
        keys = [*self.by.values(), *([self.long_form] if self.long_form else [])]
        return [column.values.meta.output_name() for column in keys]

    def schema(self, columns: Mapping[str, Any]) -> pl.Schema:
        """The result's schema: the keys, then these columns."""
        for name in self.by.keys() & {MODEL, *columns}:
            raise InputError(
                f"The `by` column {name!r} clashes with a column of the result; "
                f"rename it, as in by=pl.col({name!r}).alias({name + '_'!r})."
            )
        by = {name: column.dtype for name, column in self.by.items()}
        return pl.Schema({**by, MODEL: pl.String(), **columns})

    def positions(self, groups: pl.DataFrame) -> Ints:
        """Each group's place in the result."""
        if not self.keys:
            return np.zeros(1, dtype=np.int64)
        order = groups.select(pl.arg_sort_by(self.keys, nulls_last=True)).to_series()
        return np.argsort(order.to_numpy())

    def assemble(
        self, groups: pl.DataFrame, parts: Iterable[tuple[str | None, pl.DataFrame]]
    ) -> pl.DataFrame:
        """Puts the keys before each model's rows, and sorts. GROUP is a row of `groups`."""

        def key(column: Column) -> pl.Expr:
            return pl.lit(groups.select(column.values).to_series()).gather(pl.col(GROUP))

        def model(name: str | None) -> pl.Expr:
            named = key(self.long_form) if name is None and self.long_form else pl.lit(name)
            return named.cast(pl.String).alias(MODEL)

        result = pl.concat([part.with_columns(model(name)) for name, part in parts])
        if self.keys:
            result = result[np.argsort(self.positions(groups)[result[GROUP]], kind="stable")]
        keys = result.select(key(column).alias(name) for name, column in self.by.items())
        # A verb's working column may share a key's name; a result column cannot.
        return result.drop(GROUP, *self.by.keys() & result.columns).hstack(keys)

    def check_positive_occurs(self, rows: Rows) -> None:
        """A misspelt `positive` would make every row negative, and most metrics plausible."""
        positive, truth = rows.inputs.positive, rows.inputs.truth
        if positive is None or truth is None or rows.positives is None:
            return
        pred = rows.inputs.pred
        columns = [truth, pred] if rows.compares_labels else [truth]

        def judge(occurs: bool) -> None:
            if not occurs:
                found = {label for column in columns for label in self.distinct(column.values)}
                if len(found) > 1:
                    raise labels.no_such_positive(truth.name, positive, sorted(found))

        matches = [labels.is_positive(replace(column, checks=[]), positive) for column in columns]
        rows.truth.check(judge, highest=[pl.any_horizontal(matches).fill_null(False)])

    def _expand(self, expr: pl.Expr, argument: str) -> list[Column]:
        try:
            schema = self.source.select(expr).collect_schema()
        except pl.exceptions.ColumnNotFoundError:
            known = self.source.collect_schema().names()
            for name in expr.meta.root_names():
                if name not in known:
                    hint = did_you_mean(name, known) or f" The frame has {listing(known)}."
                    raise InputError(f"`{argument}`: there is no column {name!r}.{hint}") from None
            raise
        prefix = f"_{argument}{len(self._selected)}_"
        self._selected.append(expr.alias(prefix) if len(schema) == 1 else expr.name.prefix(prefix))
        private = self.source.select(self._selected[-1]).collect_schema()
        return [
            Column(pl.col(at), schema[name], name) for at, name in zip(private, schema, strict=True)
        ]

    def _thresholds(
        self, threshold: Threshold | None, preds: Mapping[str, Column]
    ) -> dict[str, float | pl.Expr | None]:
        if not isinstance(threshold, Mapping):
            return dict.fromkeys(preds, checked("threshold", threshold, options.Number | None))
        given = {name: checked("threshold", t, options.Number) for name, t in threshold.items()}
        if self.long_form:
            model = self.long_form.values.cast(pl.String)
            per_row = model.replace_strict(
                {str(name): float(t) for name, t in given.items()},
                default=None,
                return_dtype=pl.Float64,
            )
            return dict.fromkeys(preds, per_row)
        for name in given.keys() - preds.keys():
            raise InputError(f"`threshold` names {name!r}, but the models are {listing(preds)}.")
        return {name: given.get(name) for name in preds}
