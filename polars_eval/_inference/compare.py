"""Is a model really better than the reference?"""

from collections.abc import Mapping
from typing import Unpack

import polars as pl

from polars_eval._inference.adjustment import holm
from polars_eval._inference.estimator import Estimator
from polars_eval._inference.methods import FOR_DIFFERENCES, CompareMethod
from polars_eval._inputs.arguments import checked
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError, listing
from polars_eval._jobs.counts import counts_as_weight
from polars_eval._jobs.evaluation import Evaluation
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics
from polars_eval._jobs.request import Columns, ForMetrics, Request
from polars_eval._statistics.summary import Summary

_NUMBERS = ("value", "reference_value", "diff", "lower", "upper", "p_value", "p_adjusted")
_COLUMNS = {
    **dict.fromkeys(("reference", "metric"), pl.String),
    **dict.fromkeys(_NUMBERS, pl.Float64),
    "method": pl.String,
    "n": pl.Int64,
    "note": pl.String,
}


@verb
def compare(
    frame: pl.LazyFrame,
    *,
    metrics: Metrics,
    reference: str,
    level: float = 0.95,
    method: CompareMethod = "auto",
    cluster: IntoColumn | None = None,
    resamples: int = 1000,
    seed: int = 0,
    counts: IntoColumn | None = None,
    **shared: Unpack[ForMetrics],
) -> Job:
    """Each model against the `reference`, on the rows that both have, per group.

    Arguments that are not listed here are those of `intervals`.

    Parameters
    ----------
    reference
        One of the models in `pred`, or another column.
    method
        "auto" takes "delong" for roc_auc, "mcnemar" for unweighted accuracy, and otherwise
        "bootstrap". All are paired.

    Returns
    -------
    The keys, `reference`, `metric`, `value`, `reference_value`, their `diff` with its `lower` and
    `upper` bound, the two-sided `p_value`, `p_adjusted` (Holm's, over the result's rows), `method`,
    `n` and `note`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [1] * 10, "old": [1] * 4 + [0] * 6, "new": [1] * 10})
    >>> found = df.eval.compare(truth="y", pred="new", reference="old", metrics="accuracy")
    >>> found.select("model", "diff", pl.col("p_value").round(5), "method").row(0)
    ('new', 0.6, 0.03125, 'mcnemar')
    """
    given = Request(frame, pred=shared["pred"], by=shared.get("by"))
    shared["pred"] = _with_reference(given, shared["pred"], reference)
    request = Request(frame, **counts_as_weight(shared, counts))
    evaluation = Evaluation(request, metrics)
    cards = {m: evaluation.paired([m, reference]) for m in request.models if m != reference}
    method = checked("method", method, CompareMethod)
    estimator = Estimator(
        request, cards, FOR_DIFFERENCES, method, level, cluster, resamples, seed, counts is not None
    )

    def finish(summary: Summary) -> pl.DataFrame:
        rows = estimator.result(summary, "compare")
        return rows.with_columns(reference=pl.lit(reference), p_adjusted=holm(pl.col("p_value")))

    return Job(request, _COLUMNS, finish)


def _with_reference(given: Request, pred: Columns, reference: str) -> Columns:
    if given.long_form:
        raise InputError(
            "Column 'model' in `by` puts each model in rows of its own, which cannot be paired; "
            "give each model a column, as with pivot('model', index=<row id>, values=<pred>)."
        )
    if not isinstance(reference, str):
        raise InputError(f"`reference` must be the name of a model, got {reference!r}.")
    if list(given.models) == [reference]:
        raise InputError(f"`pred` holds only the reference {reference!r}; add a model to compare.")
    if reference in given.models:
        return pred
    if reference not in given.source.collect_schema():
        raise InputError(
            f"`reference`: there is no model or column {reference!r}; "
            f"the models are {listing(given.models)}."
        )
    if isinstance(pred, Mapping):
        return {**pred, reference: reference}
    return [pred, reference] if isinstance(pred, str | pl.Expr) else [*pred, reference]
