"""A confidence interval for every metric."""

from typing import Unpack

import polars as pl

from polars_eval._inference.design import Design, ForInference
from polars_eval._inference.estimator import Estimator, bootstrap_of
from polars_eval._inference.methods.bootstrap import DEFAULT_RESAMPLES
from polars_eval._inference.methods.closed_forms import FOR_INTERVALS, IntervalMethod
from polars_eval._inputs.arguments import checked
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics
from polars_eval._progress import progress_bar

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
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
    approx_bins: int | None = None,
    **shared: Unpack[ForInference],
) -> Job:
    """Each metric with a confidence interval, per group and model.

    The interval covers the sampling of the test rows. Weights are sampling weights.

    Parameters
    ----------
    level
        How often such an interval should hold the true value.
    method
        "auto" takes "wilson" for proportions; "delong" for roc_auc, or "newcombe" if it is scarce
        or extreme; "per_bin" for ece, "kolmogorov" for ks, "per_class" for macro averages with rare
        classes; and otherwise "bootstrap". In a group of 20,000 rows or more, or with `time`,
        it takes "delta", which needs no resampling, unless `seed` or `resamples` is set.
        "streaming" takes one pass in flat memory; give it `approx_bins` for ranking metrics.
    counts
        In place of `weight`: each row stands for that many independent rows.
    folds, repeats
        The columns of a cross-validation. Naming them says that the predictions are out-of-fold,
        which makes the margins √2 times as wide. Repeats are averaged, never counted as more rows.
    per, if_undefined
        As for `report`. Units are then sampled, and `n_units` counts them.
    resamples, seed
        For the bootstrap. Below 200 resamples the interval is symmetric.

    Returns
    -------
    The keys, `metric`, `value`, `lower`, `upper`, `method`, `n` and `note`, which says why the
    bounds are null or should not be trusted.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> payments = pe.datasets.payments()  # synthetic
    >>> found = payments.eval.intervals(truth="fraud", pred="new", metrics="recall")
    >>> found.select(pl.col("value", "lower", "upper").round(3), "method").row(0)
    (0.459, 0.437, 0.481, 'wilson')
    """
    design = Design(frame, shared, metrics, approx_bins)
    cards = design.evaluation.scorecards()
    contrasts = [({model: card}, [model]) for model, card in cards.items()]
    method, bootstrap = (
        checked("method", method, IntervalMethod),
        bootstrap_of(level, resamples, seed),
    )

    design.look_for_dependence(method)

    def finish(estimator: Estimator) -> pl.DataFrame:
        work = [(model, name) for model in cards for name in design.evaluation.members]
        with progress_bar("intervals") as progress:
            parts = [
                (model, estimator.estimate({model: cards[model]}, name, [model], progress))
                for model, name in progress.over(work)
            ]
        return design.request.assemble(estimator.groups, parts)

    return Estimator(design, contrasts, FOR_INTERVALS, method, bootstrap).job(_COLUMNS, finish)
