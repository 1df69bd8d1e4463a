"""The class table as a frame: cell by cell, or class by class."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.labels import Label
from polars_eval._inputs.rows import Rows
from polars_eval._metrics.binding import over_counts, reason_over_counts
from polars_eval._metrics.declaration import Metric
from polars_eval._reports.chosen import note
from polars_eval._reports.job import Job, verb
from polars_eval._reports.request import Columns, Request, Threshold
from polars_eval._statistics.class_table import class_table, per_class
from polars_eval._statistics.entries import GROUP, WEIGHT
from polars_eval._statistics.plan import Plan

_Cells = dict[str | None, pl.DataFrame]


@verb
def confusion_matrix(
    frame: pl.LazyFrame,
    *,
    truth: IntoColumn,
    pred: Columns,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    positive: Label | None = None,
    threshold: Threshold | None = None,
    classes: Sequence[Label] | None = None,
) -> Job:
    """The `count` of every pair of `actual` and `predicted` class, zeros too.

    With scores, or with `positive`, the classes are False and True, so the order is TN, FP, FN, TP.
    The arguments are those of `report`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.2, 0.3, 0.8]})
    >>> df.eval.confusion_matrix(truth="y", pred="p")["count"].to_list()
    [2, 0, 1, 1]
    """
    request = Request(
        frame,
        truth=truth,
        pred=pred,
        by=by,
        weight=weight,
        positive=positive,
        threshold=threshold,
        classes=classes,
    )
    plan, label_type, cells_of = _class_tables(request)

    def finish(summary: pl.DataFrame) -> pl.DataFrame:
        cells = cells_of(summary)
        labels = _all_labels(cells, label_type)
        grid = pl.DataFrame({GROUP: pl.int_range(summary.height, dtype=pl.UInt32, eager=True)})
        for side in ("actual", "predicted"):
            grid = grid.join(labels.to_frame(side), how="cross", maintain_order="left_right")

        def filled(found: pl.DataFrame) -> pl.DataFrame:
            joined = grid.join(found, on=grid.columns, how="left", maintain_order="left")
            return joined.select(*grid.columns, count=pl.col(WEIGHT).fill_null(0.0))

        return request.assemble(summary, [(model, filled(found)) for model, found in cells.items()])

    columns = {"actual": label_type, "predicted": label_type, "count": request.count_type}
    return Job(request, plan, columns, finish)


@verb
def class_report(
    frame: pl.LazyFrame,
    *,
    truth: IntoColumn,
    pred: Columns,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    positive: Label | None = None,
    threshold: Threshold | None = None,
    classes: Sequence[Label] | None = None,
) -> Job:
    """`support`, `precision`, `recall` and `f1` of each `label` in a group's truth or predictions.

    The arguments are those of `report`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": ["cat", "cat", "dog"], "p": ["cat", "cat", "cat"]})
    >>> df.eval.class_report(truth="y", pred="p").row(1)
    ('p', 'dog', 1, None, 0.0, 0.0, 'precision: nothing flagged')
    """
    request = Request(
        frame,
        truth=truth,
        pred=pred,
        by=by,
        weight=weight,
        positive=positive,
        threshold=threshold,
        classes=classes,
    )
    plan, label_type, cells_of = _class_tables(request)
    metrics = {name: Metric(name) for name in ("precision", "recall", "f1")}

    def rows_of(cells: pl.DataFrame) -> pl.DataFrame:
        return per_class(cells).select(
            GROUP,
            "label",
            support=pl.col("tp") + pl.col("fn"),
            **{name: over_counts(metric, weighted=True) for name, metric in metrics.items()},
            note=note({name: reason_over_counts(metric) for name, metric in metrics.items()}),
        )

    def finish(summary: pl.DataFrame) -> pl.DataFrame:
        parts = [(model, rows_of(cells)) for model, cells in cells_of(summary).items()]
        return request.assemble(summary, parts)

    columns: dict[str, Any] = {"label": label_type, "support": request.count_type}
    return Job(
        request, plan, columns | dict.fromkeys(metrics, pl.Float64) | {"note": pl.String}, finish
    )


def _class_tables(request: Request) -> tuple[Plan, pl.DataType, Callable[[pl.DataFrame], _Cells]]:
    """A plan, the labels' type, and a function from the plan's summary to each model's cells."""
    plan = Plan()
    readings = {model: Rows(inputs, plan.stage) for model, inputs in request.models.items()}
    # All models share the result's label columns, so if one is binary they all are.
    binary = any(rows.is_binary for rows in readings.values())
    tables, types = {}, []
    for model, rows in readings.items():
        actual, predicted, dtype = (
            (rows.is_positive(), rows.is_flagged(), pl.Boolean()) if binary else rows.labels()
        )
        request.check_positive_occurs(rows)
        tables[model] = plan.table(class_table(actual, predicted, rows.weight))
        types.append(dtype)
    watch = plan.watch(check for rows in readings.values() for check in rows.checks)
    label_type = types[0]
    if any(dtype != label_type for dtype in types):
        label_type = pl.Int64() if label_type.is_integer() else pl.String()

    def cells_of(summary: pl.DataFrame) -> _Cells:
        watch.judge(plan.extremes(summary))
        labels = pl.col("actual", "predicted").cast(label_type)
        return {
            model: plan.entries(summary, table).weighted().with_columns(labels)
            for model, table in tables.items()
        }

    return plan, label_type, cells_of


def _all_labels(cells: _Cells, dtype: pl.DataType) -> pl.Series:
    """The same labels for every group and model, so that their matrices line up."""
    if isinstance(dtype, pl.Enum):
        return dtype.categories.cast(dtype)
    if dtype == pl.Boolean:
        return pl.Series([False, True])
    sides = [found[side] for found in cells.values() for side in ("actual", "predicted")]
    labels = pl.concat(sides).unique().sort()
    if dtype.is_integer():
        for binary in ([0, 1], [-1, 1]):
            if set(labels) <= set(binary):
                return pl.Series(binary, dtype=dtype)
    return labels
