"""The verbs `confusion_matrix` and `class_report`, which count actual and predicted classes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Unpack

import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval._inputs.labels import binary_coding
from polars_eval._inputs.predictions import LABEL_SET
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.notes import join_notes, note
from polars_eval._jobs.request import ForClasses, Request
from polars_eval._messages import arg, python
from polars_eval._metrics.mechanism.binding import (
    over_counts,
    reason_over_counts,
    warn_of_float_labels,
)
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._metrics.mechanism.label_views import ManyLabels
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.class_table import class_table, per_class
from polars_eval._statistics.entries import GROUP, WEIGHT
from polars_eval._statistics.label_tables import CELLS, per_label
from polars_eval._statistics.names import Asker
from polars_eval._statistics.summary import GroupSummary

_Counts = dict[str | None, pl.DataFrame]  # each model's counts, by (actual, predicted) or by label
# Each model's view, the type of the labels, and a function that reads the counts from a summary.
_PlannedCounts = tuple[list[Totals], pl.DataType, Callable[[GroupSummary], _Counts]]
_MOST_CLASSES, _MOST_CELLS = 5_000, 100_000_000


@verb
def confusion_matrix(frame: pl.LazyFrame, **shared: Unpack[ForClasses]) -> Job:
    """The `count` of every pair of `actual` and `predicted` class, including zeros.

    With scores, or with `positive`, the classes are False and True, so the order is TN, FP, FN, TP.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.2, 0.3, 0.8]})
    >>> df.eval.confusion_matrix(truth="y", pred="p")["count"].to_list()
    [2, 0, 1, 1]
    """
    request = Request(frame, **shared)
    _, label_type, pairs_of = _class_tables(request)

    def finish(summary: GroupSummary) -> pl.DataFrame:
        cells = pairs_of(summary)
        labels = _all_labels(cells, label_type)
        _check_size(len(labels), len(summary) * len(cells))
        grid = summary.values.select(GROUP)
        for side in ("actual", "predicted"):
            grid = grid.join(labels.to_frame(side), how="cross", maintain_order="left_right")

        def filled(found: pl.DataFrame) -> pl.DataFrame:
            joined = grid.join(found, on=grid.columns, how="left", maintain_order="left")
            return joined.select(*grid.columns, count=pl.col(WEIGHT).fill_null(0.0))

        return request.assemble(
            summary.frame, [(model, filled(found)) for model, found in cells.items()]
        )

    columns = {"actual": label_type, "predicted": label_type, "count": request.count_type}
    return Job(request, columns, finish)


@verb
def class_report(frame: pl.LazyFrame, **shared: Unpack[ForClasses]) -> Job:
    """The `support`, `precision`, `recall` and `f1` of each class.

    There is a row for each `label` in a group's truth or predictions. With a multilabel truth, the
    labels that are declared but never occur get a row too.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": ["cat", "cat", "dog"], "p": ["cat", "cat", "cat"]})
    >>> df.eval.class_report(truth="y", pred="p").row(1)
    ('p', 'dog', 1, None, 0.0, 0.0, 'precision: nothing flagged')
    """
    request = Request(frame, **shared)
    is_multilabel = next(iter(request.models.values())).is_multilabel
    views, label_type, counts_of = (_label_counts if is_multilabel else _class_counts)(request)
    metrics = {name: Metric(name) for name in ("precision", "recall", "f1")}

    def rows_of(counts: pl.DataFrame, caveat: pl.Series) -> pl.DataFrame:
        reasons = note({name: reason_over_counts(metric) for name, metric in metrics.items()})
        return counts.select(
            GROUP,
            "label",
            support=pl.col("tp") + pl.col("fn"),
            **{name: over_counts(metric, weighted=True) for name, metric in metrics.items()},
            note=join_notes([reasons, pl.lit(caveat).gather(pl.col(GROUP))]),
        )

    def finish(summary: GroupSummary) -> pl.DataFrame:
        parts = []
        for (model, counts), view in zip(counts_of(summary).items(), views, strict=True):
            caveat = summary.values.with_columns(note=join_notes(view.caveats))["note"]
            parts.append((model, rows_of(counts, caveat)))
        return request.assemble(summary.frame, parts)

    columns: dict[str, Any] = {"label": label_type, "support": request.count_type}
    return Job(request, columns | dict.fromkeys(metrics, pl.Float64) | {"note": pl.String}, finish)


def _class_counts(request: Request) -> _PlannedCounts:
    """Plans the counts of each class against the rest, for a truth with one class per row."""
    views, label_type, pairs_of = _class_tables(request)
    for view in views:
        warn_of_float_labels(view)
    return views, label_type, lambda s: {m: per_class(cells) for m, cells in pairs_of(s).items()}


def _label_counts(request: Request) -> _PlannedCounts:
    """Plans the counts of each label, for a multilabel truth."""
    models = {
        model: ManyLabels(Totals.of(replace(inputs, kinds=[LABEL_SET]), request.plan, Asker(model)))
        for model, inputs in request.models.items()
    }
    tables = {model: each.totals.keep(each.table, "labels") for model, each in models.items()}
    types = {each.sets.label_type for each in models.values()}
    label_type = types.pop() if len(types) == 1 else pl.String()

    def of_model(summary: GroupSummary, model: str | None) -> pl.DataFrame:
        counts, known = per_label(summary.entries(tables[model])), models[model].sets.known
        if known is not None:
            positions = pl.select(label=pl.int_range(len(known)))
            grid = summary.values.select(GROUP).join(positions, how="cross")
            counts = grid.join(counts, on=grid.columns, how="left").with_columns(
                pl.col(CELLS).fill_null(0.0), label=pl.lit(known).gather("label")
            )
        counts = counts.with_columns(pl.col("label").cast(label_type), tn=None)
        return counts.sort(GROUP, "label")

    views = [each.totals for each in models.values()]
    return views, label_type, lambda summary: {model: of_model(summary, model) for model in models}


def _class_tables(request: Request) -> _PlannedCounts:
    """Plans each model's table of weights by actual and predicted class."""
    views = [
        Totals.of(inputs, request.plan, Asker(model)) for model, inputs in request.models.items()
    ]
    # All models share the result's label columns, so if one is binary they all are.
    binary = any(view.rows.is_binary for view in views)
    tables, types = {}, []
    for model, view in zip(request.models, views, strict=True):
        rows = view.rows
        actual, predicted, dtype = (*rows.decisions(), pl.Boolean()) if binary else rows.labels()
        request.expect_positive(view)
        tables[model] = view.keep(class_table(actual, predicted, rows.weight), "classes")
        types.append(dtype)
    label_type = types[0]
    if any(dtype != label_type for dtype in types):
        label_type = pl.Int64() if label_type.is_integer() else pl.String()

    def pairs_of(summary: GroupSummary) -> _Counts:
        labels = pl.col("actual", "predicted").cast(label_type)
        return {m: summary.entries(t).weighted().with_columns(labels) for m, t in tables.items()}

    return views, label_type, pairs_of


def _all_labels(cells: _Counts, dtype: pl.DataType) -> pl.Series:
    """Lists the labels of all groups and models together, so that their matrices line up."""
    if isinstance(dtype, pl.Enum):
        return dtype.categories.cast(dtype)
    if dtype == pl.Boolean:
        return pl.Series([False, True])
    sides = [found[side] for found in cells.values() for side in ("actual", "predicted")]
    labels = pl.concat(sides).unique().sort()
    coding = binary_coding(labels) if dtype.is_integer() else None
    return pl.Series(coding, dtype=dtype) if coding else labels


def _check_size(n_classes: int, n_matrices: int) -> None:
    n_cells = n_matrices * n_classes**2
    if n_classes > _MOST_CLASSES or n_cells > _MOST_CELLS:
        columns = arg("truth") + " and " + arg("pred")
        raise InputError(
            columns + f" hold {n_classes:,} classes, which make {n_cells:,} cells, "
            f"and the limit is {_MOST_CLASSES:,} classes and {_MOST_CELLS:,} cells",
            python("use class_report, or report() if these are amounts"),
        )
