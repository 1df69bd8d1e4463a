"""Takes a regression of several targets apart, so that each target is scored alone."""

import polars as pl

from polars_eval._inputs.errors import InputError, listing
from polars_eval._metrics.mechanism import families
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._metrics.mechanism.expression import expression

_ONE_AT_A_TIME = "score one target at a time, in a call or a scoring function of your own"


def each_target(frame: pl.DataFrame, metric: Metric) -> list[pl.DataFrame]:
    """Returns a frame for each target of a regression.

    For any other metric a matrix does not hold targets, so the one frame is returned as it is.
    """
    declared = metric._declared
    if not _has_targets(frame, metric):
        return [frame]
    if declared.family is families.QUANTILES or metric.options.get("quantiles"):
        raise InputError(
            "`truth` has several values a row, but quantiles forecast one", _ONE_AT_A_TIME
        )
    truth = _targets(frame["truth"])
    if declared.form in ("sum", "maximum") and len(truth) > 1:
        raise InputError(
            f"`truth` has {len(truth)} targets, but {metric.name} is a {declared.form} of "
            "errors, which has no mean over targets",
            _ONE_AT_A_TIME,
            "choose a metric such as mae",
        )
    matrices = ["pred", *(name for name in metric._columns if frame[name].dtype.is_nested())]
    columns = {name: _matched_targets(frame[name], frame["truth"], len(truth)) for name in matrices}
    return [
        frame.with_columns(truth=target, **{name: each[nth] for name, each in columns.items()})
        for nth, target in enumerate(truth)
    ]


def _has_targets(frame: pl.DataFrame, metric: Metric) -> bool:
    """Whether the truth holds several regression targets that the metric must score one by one."""
    family = metric._declared.family
    if family.task != "regression" or not frame["truth"].dtype.is_nested():
        return False
    if not metric._is_custom:
        return True
    try:  # a user's formula may be written for whole rows of values
        frame.head(1).select(expression(metric, "pred", "truth", None))
    except pl.exceptions.PolarsError:
        return frame["pred"].dtype.is_nested()
    return False


def _targets(column: pl.Series) -> list[pl.Series]:
    """Splits a Struct, an Array or equally long lists into a Series for each target."""
    if isinstance(column.dtype, pl.Struct):
        return column.struct.unnest().get_columns()
    if not column.dtype.is_nested():
        return [column]
    lists = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
    widths = lists.list.len().drop_nulls().unique().sort()
    if len(widths) > 1 or 0 in widths:
        raise InputError(
            f"The rows of `{column.name}` have {listing(widths)} values",
            "give each row one for every target, with None for a missing one",
        )
    return [lists.list.get(nth) for nth in range(widths[0] if len(widths) else 1)]


def _matched_targets(column: pl.Series, truth: pl.Series, n_targets: int) -> list[pl.Series]:
    """Splits a column into targets in the truth's order: by name if both have the same names."""
    targets = _targets(column)
    if len(targets) != n_targets:
        raise InputError(
            f"`truth` has {n_targets} targets and `{column.name}` has {len(targets)}",
            "give both a column for each target",
        )
    if not (isinstance(column.dtype, pl.Struct) and isinstance(truth.dtype, pl.Struct)):
        return targets
    names, wanted = column.struct.fields, truth.struct.fields
    if set(names) == set(wanted):
        return [targets[names.index(name)] for name in wanted]
    if any(name in wanted and name != meant for name, meant in zip(names, wanted, strict=True)):
        raise InputError(
            f"`truth` has the targets {listing(wanted)} and `{column.name}` has {listing(names)}",
            "give both the same names, or the same order",
        )
    return targets
