"""A confidence interval for every metric."""

from typing import Unpack

import polars as pl

from polars_eval._inference.estimator import Estimator
from polars_eval._inference.methods import FOR_INTERVALS, IntervalMethod
from polars_eval._inputs.arguments import checked
from polars_eval._inputs.columns import IntoColumn
from polars_eval._jobs.counts import counts_as_weight
from polars_eval._jobs.evaluation import Evaluation
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics
from polars_eval._jobs.request import ForMetrics, Request

_COLUMNS = {
    "metric": pl.String,
    **dict.fromkeys(("value", "lower", "upper"), pl.Float64),
    "method": pl.String,
    "n": pl.Int64,
    "note": pl.String,
}


@verb
def intervals(
    frame: pl.LazyFrame,
    *,
    metrics: Metrics,
    level: float = 0.95,
    method: IntervalMethod = "auto",
    cluster: IntoColumn | None = None,
    resamples: int = 1000,
    seed: int = 0,
    counts: IntoColumn | None = None,
    **shared: Unpack[ForMetrics],
) -> Job:
    """Each metric with a confidence interval, per group and model.

    The interval covers the sampling of the test rows, not retraining. Weights are sampling
    weights. Arguments that are not listed here are those of `report`.

    Parameters
    ----------
    level
        How often such an interval should hold the true value.
    method
        "auto" takes "wilson" for proportions, "delong" for roc_auc, and otherwise "bootstrap".
    cluster
        Rows that share this value (a user, a patient) are resampled together.
    resamples, seed
        For the bootstrap. Below 200 resamples the interval is symmetric.

    Returns
    -------
    The keys, `metric`, `value`, `lower`, `upper`, `method`, `n` and `note`, which says why the
    bounds are null or should not be trusted.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [1] * 263, "p": [1] * 81 + [0] * 182})
    >>> found = df.eval.intervals(truth="y", pred="p", metrics="recall")
    >>> found.select(pl.col("value", "lower", "upper").round(4), "method").row(0)
    (0.308, 0.2553, 0.3662, 'wilson')
    """
    request = Request(frame, **counts_as_weight(shared, counts))
    cards = {model: [card] for model, card in Evaluation(request, metrics).scorecards().items()}
    method = checked("method", method, IntervalMethod)
    estimator = Estimator(
        request, cards, FOR_INTERVALS, method, level, cluster, resamples, seed, counts is not None
    )
    return Job(request, _COLUMNS, lambda summary: estimator.result(summary, "intervals"))
