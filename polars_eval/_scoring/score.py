"""`score`: one metric of plain arrays."""

from statistics import fmean
from typing import Any

import polars as pl

from polars_eval._inputs.errors import warn
from polars_eval._jobs.metric_set import IntoMetric
from polars_eval._messages import addressing
from polars_eval._reports.report import report
from polars_eval._scoring.arrays import as_frame
from polars_eval._scoring.choice import MetricChoice
from polars_eval._scoring.targets import each_target


def score(
    metric: IntoMetric, *, truth: Any = None, pred: Any, weight: Any = None, **options: Any
) -> float | None:
    """One metric of arrays, lists or Series, which are matched by position.

    Parameters
    ----------
    metric
        A name, a `Metric` or a metric's function.
    truth, pred, weight
        A value for each row. None, and NaN in pandas, is missing, and leaves the row out. A matrix
        or a frame holds class probabilities, quantiles or label indicators. A matrix's columns are
        the classes in rising order if the truth is numbers and has them all; else pass `classes=`.
        For a regression metric, a truth with several columns holds several targets.
    **options
        The metric's options. One that elsewhere names a column, such as `scale`, takes an array.

    Returns
    -------
    The value, or None if it is undefined. What a report would note about a value is a warning.
    Several targets give the mean of their values, which is undefined if any of those is.

    Notes
    -----
    A frame's columns are matched to classes by name.

    Several targets are averaged as with scikit-learn's `multioutput="uniform_average"`. Two frames
    of them are matched by name if they have the same names, and otherwise by position. A missing
    value leaves its row out for that target only, and `scale` may be a matrix like the truth.
    max_error, sse and forecasts of quantiles take one target at a time.

    Examples
    --------
    >>> import polars_eval as pe
    >>> pe.score("roc_auc", truth=[0, 1, 0, 1], pred=[0.1, 0.4, 0.5, 0.8])
    0.75
    """
    choice = MetricChoice.of(metric, options)
    with addressing(choice.audience):
        frame, chosen = as_frame(choice, truth, pred, weight)
        roles: dict[str, Any] = {n: n for n in ("truth", "pred", "weight") if n in frame}
        # A report, unlike an expression, refuses a `positive` that is in no row.
        column = chosen.name if not chosen._is_custom else "value"
        reports = pl.concat(
            report(target, metrics={column: chosen}, **roles).select(column, "note")
            for target in each_target(frame, chosen)
        )
    if reports[column].has_nulls():
        return None
    for note in reports["note"].drop_nulls().unique(maintain_order=True):
        warn(note)
    return fmean(reports[column])
