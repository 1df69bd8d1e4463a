"""Metrics pooled over out-of-fold predictions, beside their spread over folds."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.labels import Label
from polars_eval._metrics.binding import Bound
from polars_eval._metrics.views import Totals
from polars_eval._reports.chosen import Metrics, Outcome, Scorecard, choose, join_notes
from polars_eval._reports.job import Job, verb
from polars_eval._reports.request import Columns, Request, Threshold
from polars_eval._reports.scored import scored_classes
from polars_eval._statistics.entries import GROUP, per_group
from polars_eval._statistics.plan import Plan

_TOLERATED_BIAS = 0.02  # in a constant model's pooled AUC
_BIASED = (
    "class shares differ between folds, which biases a pooled ranking metric; "
    "stratify the folds, or use the mean"
)


@verb
def cv_summary(
    frame: pl.LazyFrame,
    *,
    truth: IntoColumn,
    pred: Columns,
    metrics: Metrics,
    folds: IntoColumn = "fold",
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    positive: Label | None = None,
    threshold: Threshold | None = None,
    classes: Sequence[Label] | None = None,
) -> Job:
    """Each `metric`, `pooled` over all out-of-fold rows, and its `mean` and `std` over folds.

    Report the pooled value: a mean over small folds misleads for all but plain averages. Of the
    `n_folds` folds, `n_defined` had a value. Rows with a null fold are left out. The other
    arguments are those of `report`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> oof = pl.DataFrame({"fold": [0, 0, 1, 1], "y": [1, 1, 1, 0], "p": [0.9, 0.8, 0.1, 0.2]})
    >>> summary = oof.eval.cv_summary(truth="y", pred="p", metrics="f1")
    >>> summary.select("metric", "pooled", "mean", "n_folds").row(0)
    ('f1', 0.8, 0.5, 2)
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
    fold = request.column(folds, "folds").values
    plan, chosen = Plan(), choose(metrics)
    cards = {}
    for model, inputs in request.models.items():
        tested = replace(inputs.pred, values=pl.when(fold.is_not_null()).then(inputs.pred.values))
        cards[model] = Scorecard(chosen, replace(inputs, pred=tested), request, plan)
    biased = {
        (model, name): _is_biased(bound, plan)
        for model, card in cards.items()
        for name, bound in card.bound.items()
    }

    def finish(summary: pl.DataFrame) -> pl.DataFrame:
        extremes = plan.extremes(summary)
        outcomes = {model: card.outcomes(extremes) for model, card in cards.items()}
        pooled = plan.read(plan.merge([summary], request.keys)).with_row_index(GROUP)
        per_fold = plan.read(summary.filter(fold.is_not_null()))
        if request.keys:
            groups = pooled.select(GROUP, *request.keys)
            per_fold = per_fold.join(groups, on=request.keys, nulls_equal=True)
        else:
            per_fold = per_fold.with_columns(pl.lit(0, pl.UInt32).alias(GROUP))
        parts = [
            (
                model,
                _rows(name, outcome, biased.get((model, name), pl.lit(False)), pooled, per_fold),
            )
            for model in cards
            for name, outcome in outcomes[model].items()
        ]
        return request.assemble(pooled, parts)

    columns = {
        "metric": pl.String,
        **dict.fromkeys(("pooled", "mean", "std"), pl.Float64),
        **dict.fromkeys(("n_folds", "n_defined"), pl.Int64),
        "note": pl.String,
    }
    return Job(request, plan, columns, finish, finer_keys=(fold.meta.output_name(),))


def _rows(
    name: str, outcome: Outcome, biased: pl.Expr, pooled: pl.DataFrame, per_fold: pl.DataFrame
) -> pl.DataFrame:
    value, n_folds, n_defined = pl.col("value"), pl.col("n_folds"), pl.col("n_defined")
    spread = (
        per_fold.with_columns(value=outcome.value.cast(pl.Float64))
        .group_by(GROUP)
        .agg(
            mean=value.mean(),
            std=value.std(),
            n_folds=pl.len(),
            n_defined=value.count(),
            biased=biased,
        )
    )
    rows = pooled.select(GROUP, pooled=outcome.value.cast(pl.Float64), reason=outcome.reason)
    rows = rows.hstack(per_group(spread, pooled.height)).with_columns(
        n_folds.fill_null(0), n_defined.fill_null(0)
    )
    gaps = pl.format(
        "undefined in {} of {} folds, which the mean leaves out", n_folds - n_defined, n_folds
    )
    warnings = [pl.when("biased").then(pl.lit(_BIASED)), pl.when(n_defined < n_folds).then(gaps)]
    note = pl.lit(f"{name}: ") + pl.coalesce("reason", join_notes(warnings))
    return rows.with_columns(metric=pl.lit(name), note=note)


def _is_biased(bound: Bound, plan: Plan) -> pl.Expr:
    """Aggregates the folds. A model that learns the other folds' share ranks folds backwards."""
    rows = bound.rows
    if bound.metric._declared.family.task != "ranking":
        return pl.lit(False)
    if rows.positives is None and not rows.pred.is_nested:
        return pl.lit(False)
    totals, signs = Totals(rows, plan), []
    for scored in scored_classes(totals):
        positives, negatives = totals.count(scored.positive), totals.count(~scored.positive)
        share = (positives / (positives + negatives)).fill_nan(0.0)
        p, n = (weight.sort_by(share) for weight in (positives, negatives))
        constant_auc = (n * (p.cum_sum() - p / 2)).sum() / (p.sum() * n.sum())
        expected = (positives + negatives) * positives.sum() / (positives + negatives).sum()
        as_even_as_can_be = ((positives - expected).abs() <= 1).all() & (
            positives * negatives > 0
        ).all()
        signs.append((constant_auc < 0.5 - _TOLERATED_BIAS) & ~as_even_as_can_be)
    return pl.any_horizontal(signs)
