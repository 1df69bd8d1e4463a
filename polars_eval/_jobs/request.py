"""The arguments that all frame verbs share, resolved against the frame's schema."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cached_property
from typing import Any, Required, TypeAlias, TypedDict

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Ints
from polars_eval._inputs import arguments, labels
from polars_eval._inputs.arguments import checked
from polars_eval._inputs.columns import Column, IntoColumn, as_expr
from polars_eval._inputs.errors import InputError, key_clash, listing, no_effect
from polars_eval._inputs.labels import Label
from polars_eval._inputs.predictions import LABEL, READING_OPTIONS, Inputs
from polars_eval._inputs.quantiles import not_packed
from polars_eval._messages import CAST, Message, Words, arg, python
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.totals import Max

Columns: TypeAlias = IntoColumn | Sequence[IntoColumn] | Mapping[str, IntoColumn]
Threshold: TypeAlias = float | Mapping[str, float]
Distinct: TypeAlias = Callable[[pl.Expr], pl.Series]  # reads a column's distinct non-null values

MODEL = "model"

# Whether a column that the call does not name may be read, to look for dependence in it.
_MAY_READ: ContextVar[Callable[[str], bool]] = ContextVar("may_read", default=lambda _: False)


@contextmanager
def reading_unnamed(may_read: Callable[[str], bool] = lambda _: True) -> Iterator[None]:
    """Lets the verbs that are planned within it read such columns, as for a frame in memory."""
    token = _MAY_READ.set(may_read)
    try:
        yield
    finally:
        _MAY_READ.reset(token)


class _Shared(TypedDict, total=False):
    """The arguments that every verb over predictions takes."""

    pred: Required[Columns]
    by: Columns | None
    weight: IntoColumn | None
    positive: Label | None
    classes: Sequence[Label] | None


class ForScores(_Shared):
    """The shared arguments of a verb that reads scores and takes no `threshold`, as curves do."""

    truth: IntoColumn


class ForClasses(ForScores, total=False):
    """The shared arguments of a verb over actual and predicted classes."""

    threshold: Threshold | None


class ForMetrics(_Shared, total=False):
    """The shared arguments of a verb that takes any metric."""

    truth: IntoColumn | None
    threshold: Threshold | None
    quantiles: Sequence[float] | None


class SelectedColumns:
    """The columns that a verb reads from its source, under private names."""

    def __init__(self, source: pl.LazyFrame) -> None:
        self.source = source
        self.selected: list[pl.Expr] = []
        self.derived: list[pl.Expr] = []  # further columns, computed from the selected ones
        self.by_argument: dict[str, list[Column]] = {}

    def column(self, column: IntoColumn, argument: str) -> Column:
        """Adds the column of an argument to those that are read. It must select exactly one."""
        found = self._expand(column, argument)
        if len(found) != 1:
            raise InputError(arg(argument) + f" selects {len(found)} columns", "it must select one")
        return found[0]

    def columns(self, given: Columns, argument: str) -> dict[str, Column]:
        """Adds all columns of an argument to those that are read, and returns them by name."""
        if isinstance(given, Mapping):
            return {str(name): self.column(column, argument) for name, column in given.items()}
        found: dict[str, Column] = {}
        for item in given if isinstance(given, list | tuple) else [given]:
            for column in self._expand(item, argument):
                if found.setdefault(column.name, column) is not column:
                    raise InputError(
                        "Two columns of " + arg(argument) + f" are named {column.name!r}",
                        python(f"name them with a dict, {argument}={{name: column, …}}"),
                    )
        return found

    def cluster(self, given: Columns | None) -> Column | None:
        """Selects `cluster=`. Several columns name a cluster together, and none may be null."""
        if given is None:
            return None
        apart = SelectedColumns(self.source)
        names, parts = list(apart.columns(given, "cluster")), apart.selected
        if not names:
            raise InputError(
                arg("cluster") + " selects no column", "name what dependent rows share"
            )
        joint = pl.when(pl.all_horizontal(part.is_not_null() for part in parts)).then(
            pl.struct(parts)
        )
        return self.column(
            (parts[0] if len(names) == 1 else joint).alias(" and ".join(names)), "cluster"
        )

    def unnamed(self, wanted: Callable[[str, pl.DataType], bool]) -> Iterator[str]:
        """Yields the wanted columns that no argument reads, if they may be read all the same."""
        used = {name for expr in self.selected for name in expr.meta.root_names()}
        used |= {column.name for columns in self.by_argument.values() for column in columns}
        for name, dtype in self.source_schema.items():
            if name not in used and wanted(name, dtype) and _MAY_READ.get()(name):
                yield name

    def select(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """Selects the columns that the verb needs, from the source or from a part of it."""
        rows = frame.select(self.selected)
        return rows.with_columns(self.derived) if self.derived else rows

    @cached_property
    def source_schema(self) -> pl.Schema:
        return self.source.collect_schema()

    def _expand(self, given: object, argument: str) -> list[Column]:
        """Adds the columns of one name, expression or selector, each under a private name."""
        expr = as_expr(given, argument, self.source_schema)
        try:
            schema = self.source.select(expr).collect_schema()
        except pl.exceptions.ColumnNotFoundError:
            arguments.require_columns(expr.meta.root_names(), self.source_schema, argument)
            raise
        prefix = f"_{argument}{len(self.selected)}_"
        only = expr.alias(prefix + schema.names()[0]) if len(schema) == 1 else None
        self.selected.append(expr.name.prefix(prefix) if only is None else only)
        found = [Column(pl.col(prefix + name), dtype, name) for name, dtype in schema.items()]
        for column in found:
            if column.dtype == pl.Object and argument not in ("truth", "pred", "over"):
                raise column.error(
                    "holds mixed or unknown objects", CAST + " it to one type, such as text"
                )
        self.by_argument.setdefault(argument, []).extend(found)
        return found


class Request(SelectedColumns):
    """What a verb over predictions was asked: its columns, its plan, and the keys of its result.

    Attributes
    ----------
    by
        The user's grouping columns, without a `model` column that serves as the model key.
    long_form
        That `model` column, if the models are stacked in rows with a single `pred`.
    models
        Each model's inputs. In long form there is one entry, whose key is None.
    notes
        Notes on the call as a whole, by the argument that each concerns.
    """

    def __init__(
        self,
        source: pl.LazyFrame,
        *,
        truth: IntoColumn | None = None,
        pred: Columns,
        by: Columns | None = None,
        weight: IntoColumn | None = None,
        positive: Label | None = None,
        threshold: Threshold | None = None,
        classes: Sequence[Label] | None = None,
        quantiles: Sequence[float] | None = None,
        approx_bins: int | None = None,
    ) -> None:
        super().__init__(source)
        self._positives: list[tuple[pl.Expr, Label, list[Column]]] = []
        keys = {} if by is None else self.columns(by, "by")
        preds = self.columns(pred, "pred")
        if not preds:
            raise InputError(
                arg("pred") + " selects no column", "name at least one model's predictions"
            )
        self.long_form = keys.pop(MODEL) if MODEL in keys and len(preds) == 1 else None
        self.by = keys

        shared = Inputs(
            truth=None if truth is None else self.column(truth, "truth"),
            pred=next(iter(preds.values())),
            weight=None if weight is None else self.column(weight, "weight"),
            positive=checked("positive", positive, arguments.Positive | None),
            classes=checked("classes", classes, arguments.Classes | None),
            quantiles=checked("quantiles", quantiles, arguments.Quantiles | None),
        )
        if shared.quantiles and not any(column.is_nested for column in preds.values()):
            raise not_packed(shared.pred)
        thresholds = self._thresholds(threshold, preds)
        self.models = {
            None if self.long_form else name: replace(
                shared, pred=column, threshold=thresholds[name]
            )
            for name, column in preds.items()
        }
        self.plan = Plan(
            checked("approx_bins", approx_bins, arguments.Count | None),
            truth=shared.truth and shared.truth.name,
            weight=shared.weight and shared.weight.name,
            positive=shared.positive,
            threshold=threshold,
            classes=shared.classes,
            quantiles=shared.quantiles,
        )
        self.weighted = weight is not None
        self.count_type = pl.Float64() if self.weighted else pl.Int64()
        self.notes: dict[str, Message | Words] = {}
        for option in self.options:
            reasons = [inputs.reason_to_ignore(option) for inputs in self._models_with(option)]
            # A threshold that names its model draws a note even if the other models use theirs.
            if option == "threshold" and isinstance(threshold, Mapping):
                reasons = [reason for reason in reasons if reason]
            if reasons and all(reasons):
                self.ignore(option, str(reasons[0]))

    @property
    def options(self) -> list[str]:
        """The names of the given arguments that say how to read a prediction."""
        return [option for option in READING_OPTIONS if self._models_with(option)]

    def _models_with(self, option: str) -> list[Inputs]:
        return [inputs for inputs in self.models.values() if getattr(inputs, option) is not None]

    def ignore(self, argument: str, reason: Words) -> None:
        """Notes that an argument was given, but has no effect in this call."""
        self.notes.setdefault(argument, no_effect(argument, reason))

    @property
    def key_columns(self) -> dict[str, Column]:
        """The columns to group by, under the user's names: `by`, and in long form `model`."""
        return self.by | ({MODEL: self.long_form} if self.long_form else {})

    @property
    def keys(self) -> list[str]:
        """The private names of the columns to group by."""
        return [column.key for column in (*self.by.values(), self.long_form) if column]

    def schema(self, columns: Mapping[str, Any]) -> pl.Schema:
        """Returns the result's schema: the `by` columns, `model`, and then these columns."""
        for name in self.by.keys() & {MODEL, *columns}:
            raise key_clash(name)
        by = {name: column.dtype for name, column in self.by.items()}
        return pl.Schema({**by, MODEL: pl.String(), **columns})

    def positions(self, groups: pl.DataFrame) -> Ints:
        """Returns each group's position in the result, which is sorted by its keys."""
        if not self.keys:
            return np.zeros(1, dtype=np.int64)
        order = groups.select(pl.arg_sort_by(self.keys, nulls_last=True)).to_series()
        return np.argsort(order.to_numpy())

    def assemble(
        self, groups: pl.DataFrame, parts: Iterable[tuple[str | None, pl.DataFrame]]
    ) -> pl.DataFrame:
        """Stacks the models' result rows, adds `model` and the `by` columns, and sorts by group.

        Each part is a model's name and its rows, in which GROUP is a row number of `groups`.
        """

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

    def expect_positive(self, view: Totals) -> None:
        """Asks the plan whether the label `positive` occurs, for `check_positives` to read."""
        inputs = view.rows.inputs
        if inputs.positive is not None and inputs.truth is not None:
            columns = [inputs.truth, inputs.pred] if view.rows.kind is LABEL else [inputs.truth]
            matches = [labels.is_positive(replace(c, checks=[]), inputs.positive) for c in columns]
            occurs = view.ask(Max(pl.any_horizontal(matches).fill_null(False)), "has positive")
            self._positives.append((occurs, inputs.positive, columns))

    def check_positives(self, summary: GroupSummary, distinct: Distinct | None = None) -> None:
        """Raises if the label `positive` never occurs, although several other labels do.

        A misspelt label would make every row negative, and most metrics would still look plausible.
        The source is read again, for its `distinct` labels, only if the label is absent.
        """
        for occurs, positive, columns in self._positives:
            if summary.frame.select(occurs.max()).item() is False:
                found = {each for c in columns for each in (distinct or self._distinct)(c.values)}
                if len(found) > 1:
                    raise labels.no_such_positive(columns[0].name, positive, sorted(found))

    def _distinct(self, values: pl.Expr) -> pl.Series:
        return self.select(self.source).select(values.drop_nulls().unique()).collect().to_series()

    def _thresholds(
        self, threshold: Threshold | None, preds: Mapping[str, Column]
    ) -> dict[str, float | pl.Expr | None]:
        """Returns each model's threshold. In long form, a dict becomes a threshold per row."""
        if not isinstance(threshold, Mapping):
            return dict.fromkeys(preds, checked("threshold", threshold, arguments.Number | None))
        given = {name: checked("threshold", t, arguments.Number) for name, t in threshold.items()}
        if self.long_form:
            model = self.long_form.values.cast(pl.String)
            per_row = model.replace_strict(
                {str(name): float(t) for name, t in given.items()},
                default=None,
                return_dtype=pl.Float64,
            )
            return dict.fromkeys(preds, per_row)
        for name in given.keys() - preds.keys():
            raise InputError(
                arg("threshold") + f" names {name!r}, but the models are {listing(preds)}."
            )
        return {name: given.get(name) for name in preds}
