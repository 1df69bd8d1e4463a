"""`score`: one metric of plain arrays."""

import warnings
from typing import Any

from polars_eval._jobs.metric_set import IntoMetric
from polars_eval._reports.report import report
from polars_eval._scoring.arrays import as_frame
from polars_eval._scoring.choice import Choice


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
    **options
        The metric's. One that names a column elsewhere, such as `scale`, takes the values.

    Returns
    -------
    The value, or None if it is undefined. What a report would note about a value is a warning.

    Examples
    --------
    >>> import polars_eval as pe
    >>> pe.score("roc_auc", truth=[0, 1, 0, 1], pred=[0.1, 0.4, 0.5, 0.8])
    0.75
    """
    frame, chosen = as_frame(Choice.of(metric, options), truth, pred, weight)
    roles: dict[str, Any] = {name: name for name in ("truth", "pred", "weight") if name in frame}
    # A report, unlike an expression, refuses a `positive` that is in no row.
    column = chosen.name if not chosen._is_custom else "value"
    value, note = report(frame, metrics={column: chosen}, **roles).select(column, "note").row(0)
    if value is not None and note:
        warnings.warn(note, stacklevel=2)
    return None if value is None else float(value)
