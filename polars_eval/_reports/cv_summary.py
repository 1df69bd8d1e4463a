"""The `cv_summary` verb: metrics of pooled out-of-fold predictions, and their spread by fold."""

from typing import Unpack

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._jobs.evaluation import Evaluation
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics
from polars_eval._jobs.notes import as_note, join_notes, note
from polars_eval._jobs.repeats import Repeats, mean_if_all
from polars_eval._jobs.request import ForMetrics, Request
from polars_eval._jobs.uneven_folds import POOLING_BIAS, pooled_rankings, pooling_is_biased
from polars_eval._messages import Message
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.summary import GroupSummary

_COLUMNS = {
    "metric": pl.String,
    **dict.fromkeys(("pooled", "mean", "std"), pl.Float64),
    **dict.fromkeys(("n_folds", "n_defined"), pl.Int64),
    "note": pl.String,
}
_POOLING_BIAS = Message(POOLING_BIAS.cause, *POOLING_BIAS.fixes, "use the mean")


@verb
def cv_summary(
    frame: pl.LazyFrame,
    *,
    metrics: Metrics,
    folds: IntoColumn = "fold",
    repeats: IntoColumn | None = None,
    **shared: Unpack[ForMetrics],
) -> Job:
    """Each `metric`, `pooled` over all out-of-fold rows, and its `mean` and `std` over folds.

    Report the pooled value: a mean over small folds misleads, unless the metric is a plain average
    over rows. `n_folds` counts the folds, and `n_defined` those in which the metric has a value.
    Rows with a null fold are left out. If `repeats` names the column that numbers the repeats,
    `pooled` is the mean over repeats, and each repeat's folds count separately.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> oof = pl.DataFrame({"fold": [0, 0, 1, 1], "y": [1, 1, 1, 0], "p": [0.9, 0.8, 0.1, 0.2]})
    >>> summary = oof.eval.cv_summary(truth="y", pred="p", metrics="f1")
    >>> summary.select("metric", "pooled", "mean", "n_folds").row(0)
    ('f1', 0.8, 0.5, 2)
    """
    request = Request(frame, **shared)
    fold = request.column(folds, "folds")
    repeated = Repeats(request, repeats)
    is_tested = fold.values.is_not_null()
    cards = Evaluation(request, metrics).scorecards(is_tested)
    biased = {
        (model, name): _is_biased(bound, is_tested)
        for model, card in cards.items()
        for name, bound in card.bound.items()
    }

    def finish(per_fold: GroupSummary) -> pl.DataFrame:
        repeated.check(per_fold)
        per_repeat = per_fold.roll_up([*request.keys, *repeated.keys])
        value, parts = pl.col("value"), []
        for model, card in cards.items():
            for name, outcome in card.outcomes(per_fold).items():
                pooled = per_repeat.roll_up_values(
                    request.keys,
                    {"value": outcome.number, "reason": outcome.reason, "caveat": outcome.caveat},
                    pooled=mean_if_all(value),
                    reason=pl.when(pl.len() > 0)
                    .then(pl.max("reason"))
                    .otherwise(pl.lit("no rows")),
                    caveat=join_notes([repeated.note(per_fold), pl.max("caveat")]),
                )
                spread = per_fold.roll_up_values(
                    request.keys,
                    {"value": outcome.number},
                    mean=value.mean(),
                    std=value.std().fill_nan(None),
                    n_folds=is_tested.sum(),
                    n_defined=value.count(),
                    biased=biased.get((model, name), pl.lit(False)),
                )
                rows = pooled.hstack(spread.drop(GROUP, *request.keys))
                parts.append((model, _with_note(name, rows)))
        return request.assemble(parts[0][1], parts)

    return Job(request, _COLUMNS, finish, finer_keys=[*repeated.keys, fold.key])


def _with_note(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `metric` and `note` to one metric's rows. The reason for a null replaces any warning."""
    n_folds, n_defined = pl.col("n_folds"), pl.col("n_defined")
    gaps = pl.format(
        "undefined in {} of {} folds, which the mean leaves out", n_folds - n_defined, n_folds
    )
    warnings = [
        pl.when("biased").then(as_note(_POOLING_BIAS)),
        pl.when(n_defined < n_folds).then(gaps),
    ]
    is_overflow = pl.col("mean").is_infinite() & pl.col("pooled").is_finite()
    warnings.append(pl.when(is_overflow).then(pl.lit("too large for a float in some fold")))
    said = pl.coalesce("reason", join_notes([pl.col("caveat"), *warnings]))
    return rows.with_columns(metric=pl.lit(name), note=note({name: said}))


def _is_biased(bound: BoundMetric, is_tested: pl.Expr) -> pl.Expr:
    """Aggregates a summary's folds into whether their class shares bias the pooled metric."""
    signs = [pl.lit(False)]
    for series in pooled_rankings(bound):
        positives = bound.view.count(series.positive, f"rows of {series.label}")
        negatives = bound.view.count(~series.positive, f"rows not of {series.label}")
        signs.append(pooling_is_biased(positives.filter(is_tested), negatives.filter(is_tested)))
    return pl.any_horizontal(signs)
