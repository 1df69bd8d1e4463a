"""Is a model really better than the reference?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from polars_eval._inference.adjustment import holm
from polars_eval._inference.measure import measures_of, rows_used
from polars_eval._inference.methods import (
    FOR_DIFFERENCES,
    CompareMethod,
    Estimator,
    no_estimate,
    with_note,
)
from polars_eval._inference.progress import Progress, progress_bar
from polars_eval._inference.sample import Keeper
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError, listing
from polars_eval._inputs.labels import Label
from polars_eval._inputs.rows import Inputs, Rows
from polars_eval._metrics.options import checked
from polars_eval._reports.chosen import Chosen, Metrics, Scorecard, choose
from polars_eval._reports.job import Job, verb
from polars_eval._reports.request import Columns, Request, Threshold
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.plan import Plan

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
    truth: IntoColumn | None = None,
    pred: Columns,
    metrics: Metrics,
    reference: str,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    positive: Label | None = None,
    threshold: Threshold | None = None,
    classes: Sequence[Label] | None = None,
    level: float = 0.95,
    method: CompareMethod = "auto",
    cluster: IntoColumn | None = None,
    resamples: int = 1000,
    seed: int = 0,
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
    request = Request(
        frame,
        truth=truth,
        pred=_with_reference(Request(frame, truth=None, pred=pred, by=by), pred, reference),
        by=by,
        weight=weight,
        positive=positive,
        threshold=threshold,
        classes=classes,
    )
    clusters = None if cluster is None else request.column(cluster, "cluster")
    method = checked("method", method, CompareMethod)
    estimator = Estimator(FOR_DIFFERENCES, method, level, resamples, seed, clustered=bool(clusters))
    plan, chosen = Plan(), choose(metrics)
    keeper = Keeper(request, plan, clusters)
    pairs = {
        model: _Pair(chosen, inputs, request.models[reference], request, plan)
        for model, inputs in request.models.items()
        if model != reference
    }
    for pair in pairs.values():
        for name, measures in pair.measures.items():
            estimator.method_for(name, *measures)

    def finish(summary: pl.DataFrame) -> pl.DataFrame:
        extremes = plan.extremes(summary)
        outcomes = {model: pair.outcomes(extremes) for model, pair in pairs.items()}
        rows, summary = keeper.rows(summary), plan.read(summary).with_row_index(GROUP)

        def part(model: str | None, name: str, progress: Progress) -> pl.DataFrame:
            values = summary.select(GROUP, reference=pl.lit(reference), **outcomes[model][name])
            found, is_defined = no_estimate(summary.height), values["diff"].is_not_null()
            if is_defined.any():
                sample = keeper.sample(rows, summary.height, *pairs[model].measures[name])
                found = estimator.estimate(name, sample, is_defined, progress)
            return with_note(values.hstack(found), name)

        work = [(model, name) for model in pairs for name in chosen]
        with progress_bar("compare") as progress:
            parts = [(model, part(model, name, progress)) for model, name in progress.over(work)]
        return request.assemble(summary, parts).with_columns(p_adjusted=holm(pl.col("p_value")))

    return Job(request, plan, _COLUMNS, finish)


class _Pair:
    """A model and the reference, each without the rows that the other lacks."""

    def __init__(
        self,
        chosen: Mapping[str, Chosen],
        model: Inputs,
        reference: Inputs,
        request: Request,
        plan: Plan,
    ) -> None:
        own_classes = (choice.metric.options.get("classes") for choice in chosen.values())
        classes = model.classes or next(filter(None, own_classes), None)

        def card(own: Inputs, other: Inputs) -> Scorecard:
            shared = Rows(replace(other, classes=classes), plan.stage).used
            pred = replace(own.pred, values=plan.stage(pl.when(shared).then(own.pred.values)))
            return Scorecard(chosen, replace(own, pred=pred), request, plan)

        self._cards = card(model, reference), card(reference, model)
        self._n = rows_used(self._cards[0], plan)
        ours, theirs = (measures_of(card, plan) for card in self._cards)
        self.measures = {name: (ours[name], theirs[name]) for name in ours if name in theirs}

    def outcomes(self, extremes: Mapping[str, Any]) -> dict[str, dict[str, pl.Expr]]:
        """For each metric, the columns that need no method."""
        ours, theirs = (card.outcomes(extremes) for card in self._cards)
        return {
            name: {
                "value": (value := ours[name].value.cast(pl.Float64)),
                "reference_value": (other := theirs[name].value.cast(pl.Float64)),
                "diff": value - other,
                "n": self._n,
                "reason": pl.coalesce(ours[name].reason, theirs[name].reason + " (reference)"),
            }
            for name in ours
        }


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
