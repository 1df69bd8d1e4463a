"""Metrics pooled over out-of-fold predictions, beside their spread over folds."""

from typing import Unpack

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._jobs.evaluation import Evaluation
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics
from polars_eval._jobs.notes import as_note, join_notes, note
from polars_eval._jobs.repeats import Repeats, mean_if_all
from polars_eval._jobs.request import ForMetrics, Request
from polars_eval._jobs.uneven_folds import BIASED, is_biased, pooled_rankings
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
_BIASED = Message(BIASED.cause, *BIASED.fixes, "use the mean")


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

    Report the pooled value: a mean over small folds misleads for all but plain averages. Of the
    `n_folds` folds, `n_defined` had a value. Rows with a null fold are left out. With `repeats`,
    the column that numbers them, `pooled` is the mean over repeats, and each repeat's folds count
    apart. The other arguments are those of `report`.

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
        per_repeat, value, parts = (
            per_fold.roll_up([*request.keys, *repeated.keys]),
            pl.col("value"),
            [],
        )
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
                parts.append(
                    (model, _noted(name, pooled.hstack(spread.drop(GROUP, *request.keys))))
                )
        return request.assemble(parts[0][1], parts)

    return Job(request, _COLUMNS, finish, finer_keys=[*repeated.keys, fold.key])


def _noted(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    n_folds, n_defined = pl.col("n_folds"), pl.col("n_defined")
    gaps = pl.format(
        "undefined in {} of {} folds, which the mean leaves out", n_folds - n_defined, n_folds
    )
    warnings = [pl.when("biased").then(as_note(_BIASED)), pl.when(n_defined < n_folds).then(gaps)]
    is_overflow = pl.col("mean").is_infinite() & pl.col("pooled").is_finite()
    warnings.append(pl.when(is_overflow).then(pl.lit("too large for a float in some fold")))
    said = pl.coalesce("reason", join_notes([pl.col("caveat"), *warnings]))
    return rows.with_columns(metric=pl.lit(name), note=note({name: said}))


def _is_biased(bound: BoundMetric, is_tested: pl.Expr) -> pl.Expr:
    """Aggregates the folds."""
    signs = [pl.lit(False)]
    for series in pooled_rankings(bound):
        positives = bound.view.count(series.positive, f"rows of {series.label}")
        negatives = bound.view.count(~series.positive, f"rows not of {series.label}")
        signs.append(is_biased(positives.filter(is_tested), negatives.filter(is_tested)))
    return pl.any_horizontal(signs)
