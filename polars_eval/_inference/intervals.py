"""A confidence interval for every metric."""

from collections.abc import Sequence

import polars as pl

from polars_eval._inference.measure import measures_of, rows_used
from polars_eval._inference.methods import (
    FOR_INTERVALS,
    Estimator,
    IntervalMethod,
    no_estimate,
    with_note,
)
from polars_eval._inference.progress import Progress, progress_bar
from polars_eval._inference.sample import Keeper
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.labels import Label
from polars_eval._metrics.options import checked
from polars_eval._reports.chosen import Metrics, Scorecard, choose
from polars_eval._reports.job import Job, verb
from polars_eval._reports.request import Columns, Request, Threshold
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.plan import Plan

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
    truth: IntoColumn | None = None,
    pred: Columns,
    metrics: Metrics,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    positive: Label | None = None,
    threshold: Threshold | None = None,
    classes: Sequence[Label] | None = None,
    level: float = 0.95,
    method: IntervalMethod = "auto",
    cluster: IntoColumn | None = None,
    resamples: int = 1000,
    seed: int = 0,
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
    clusters = None if cluster is None else request.column(cluster, "cluster")
    method = checked("method", method, IntervalMethod)
    estimator = Estimator(FOR_INTERVALS, method, level, resamples, seed, clustered=bool(clusters))
    plan, chosen = Plan(), choose(metrics)
    keeper = Keeper(request, plan, clusters)
    cards = {
        model: Scorecard(chosen, inputs, request, plan) for model, inputs in request.models.items()
    }
    sizes = {model: rows_used(card, plan) for model, card in cards.items()}
    measures = {model: measures_of(card, plan) for model, card in cards.items()}
    for of_model in measures.values():
        for name, measure in of_model.items():
            estimator.method_for(name, measure)

    def finish(summary: pl.DataFrame) -> pl.DataFrame:
        extremes = plan.extremes(summary)
        outcomes = {model: card.outcomes(extremes) for model, card in cards.items()}
        rows, summary = keeper.rows(summary), plan.read(summary).with_row_index(GROUP)

        def part(model: str | None, name: str, progress: Progress) -> pl.DataFrame:
            outcome = outcomes[model][name]
            values = summary.select(
                GROUP, value=outcome.value.cast(pl.Float64), reason=outcome.reason, n=sizes[model]
            )
            found, is_defined = no_estimate(summary.height), values["value"].is_not_null()
            if is_defined.any():
                sample = keeper.sample(rows, summary.height, measures[model][name])
                found = estimator.estimate(name, sample, is_defined, progress)
            return with_note(values.hstack(found), name)

        work = [(model, name) for model in cards for name in chosen]
        with progress_bar("intervals") as progress:
            parts = [(model, part(model, name, progress)) for model, name in progress.over(work)]
        return request.assemble(summary, parts)

    return Job(request, plan, _COLUMNS, finish)
