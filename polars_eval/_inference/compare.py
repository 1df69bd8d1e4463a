"""Is a model really better than the reference?"""

from typing import Unpack

import polars as pl

from polars_eval._formulas.multiple_testing import holm
from polars_eval._inference.design import Design, ForInference
from polars_eval._inference.estimator import Estimator, bootstrap_of
from polars_eval._inference.evidence.base import Cards
from polars_eval._inference.evidence.units import CANNOT_PAIR
from polars_eval._inference.methods.bootstrap import DEFAULT_RESAMPLES
from polars_eval._inference.methods.closed_forms import (
    FOR_DIFFERENCES,
    FOR_INTERVALS,
    CompareMethod,
)
from polars_eval._inference.pairs import Pairs, with_reference
from polars_eval._inference.verdict import Margin, gain_bounds, has_target, margins, verdict
from polars_eval._inputs.arguments import checked, flag
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics, by_result_name
from polars_eval._jobs.notes import join_notes
from polars_eval._jobs.request import Columns, Request
from polars_eval._messages import arg, kwarg, python
from polars_eval._progress import Progress

_NUMBERS = ("value", "reference_value", "diff", "lower", "upper", "p_value", "p_adjusted")
_COLUMNS = {
    **dict.fromkeys(("reference", "metric"), pl.String),
    **dict.fromkeys(_NUMBERS, pl.Float64),
    "verdict": pl.String,
    "method": pl.String,
    "n": pl.Int64,
    "note": pl.String,
}
_NOT_ADJUSTED = ': "better" goes by this interval alone, and `p_adjusted` does not bear it out'


@verb
def compare(
    frame: pl.LazyFrame,
    *,
    metrics: Metrics,
    reference: str,
    level: float = 0.95,
    method: CompareMethod = "auto",
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
    margin: Margin | None = None,
    paired: bool = True,
    approx_bins: int | None = None,
    **shared: Unpack[ForInference],
) -> Job:
    """Each model against the `reference`, on the rows that both have, per group.

    Parameters
    ----------
    reference
        One of the models in `pred`, or another column. With `per`, the models may also be the
        values of a `by` column named `model`.
    method
        "auto" takes "delong" for roc_auc, "mcnemar" for unweighted accuracy, and otherwise
        "bootstrap", or "delta" in a group of 20,000 rows or more. "corrected_t" is Nadeau and
        Bengio's test over the scores of `folds`, and its values are means over folds.
    paired
        Pass False if the models saw different rows, as the arms of an experiment do. They are then
        the values of a `by` column named `model`, and `n` counts the model's own rows.
    margin
        How much worse a model may be, in the metric's units; or {metric: number}. Adds `verdict`:
        "better", "not worse", "worse" or "unclear".

    Returns
    -------
    The keys, `reference`, `metric`, `value`, `reference_value`, their `diff` with its `lower` and
    `upper` bound, the two-sided `p_value`, `p_adjusted` (Holm's, over the result's rows), `method`,
    `n` and `note`.

    Notes
    -----
    Models that never differ get a p-value of 1. A verdict goes by its own interval; where it is
    "better" but `p_adjusted` is not under 1 − `level`, a note says so.

    With `paired=False`, the interval combines the arms' own two, which for a proportion gives
    Newcombe's. With `cluster` or `time`, arms that share their clusters or times get the delta
    method over both, so that what they share cancels. Arms that share few times, as before and
    after a release, are taken to be independent. Counts and sums are refused, since the arms differ
    in size.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> payments = pe.datasets.payments()  # synthetic
    >>> found = payments.eval.compare(truth="fraud", pred="new", reference="old", metrics="roc_auc")
    >>> found.select(pl.col("diff", "lower", "upper").round(3)).row(0)
    (0.045, 0.036, 0.053)
    """
    given = Request(frame, pred=shared["pred"], by=shared.get("by"))
    _check_pairing(given, flag("paired", paired), method, shared.get("per"))
    shared["pred"] = with_reference(frame, shared, reference)
    design = Design(frame, shared, metrics, approx_bins)
    evaluation = design.evaluation
    margin = by_result_name(margin, evaluation.members)
    allowed = None if margin is None else margins(margin, evaluation.members)
    method, bootstrap = (
        checked("method", method, CompareMethod),
        bootstrap_of(level, resamples, seed),
    )

    pairs = Pairs(design, reference)
    better = {name: m.metric._declared.better for name, m in evaluation.members.items()}
    # A verdict on a distance from a target also needs each model's own interval.
    alone = [name for name in allowed or () if has_target(better[name])]
    contrasts = pairs.contrasts
    if alone and method not in FOR_DIFFERENCES:  # which refuse such a metric, and say so
        contrasts += [(cards, [model]) for cards in pairs.cards.values() for model in cards]

    def rows_of(estimator: Estimator, cards: Cards, name: str, progress: Progress) -> pl.DataFrame:
        rows = estimator.estimate(cards, name, list(cards), progress)
        if paired:
            estimator.check_overlap(list(cards), rows["n"])
        if allowed is None:
            return rows
        own = [
            estimator.estimate(cards, name, [model], progress) for model in cards if name in alone
        ]
        return rows.with_columns(verdict=verdict(*gain_bounds(better[name], *own), allowed[name]))

    def finish(estimator: Estimator) -> pl.DataFrame:
        rows = pairs.assemble(estimator, "compare", rows_of)
        rows = rows.with_columns(reference=pl.lit(reference), p_adjusted=holm(pl.col("p_value")))
        if allowed is None:
            return rows
        is_unsure = (pl.col("verdict") == "better") & (pl.col("p_adjusted") >= 1 - bootstrap.level)
        unsure = pl.when(is_unsure).then(pl.col("metric") + _NOT_ADJUSTED)
        return rows.with_columns(note=join_notes([pl.col("note"), unsure]))

    columns = {n: t for n, t in _COLUMNS.items() if n != "verdict" or allowed is not None}
    design.look_for_dependence(method)
    forms = FOR_DIFFERENCES if paired else FOR_INTERVALS
    estimator = Estimator(
        design, contrasts, forms, method, bootstrap, pairs=paired, arms=not paired
    )
    return estimator.job(columns, finish)


def _check_pairing(given: Request, paired: bool, method: str, per: Columns | None) -> None:
    """Refuses models that cannot be paired as they are laid out, or cannot be left unpaired."""
    if paired and given.long_form and per is None:
        unpaired = "if each model saw different rows, pass " + kwarg("paired", False)
        raise InputError(*CANNOT_PAIR, unpaired)
    if not paired and not given.long_form:
        raise InputError(
            kwarg("paired", False) + " is for models that each have rows of their own",
            "give one "
            + arg("pred")
            + ", and name the column of the arms 'model' in "
            + arg("by")
            + python(", as in by=pl.col('arm').alias('model')", shell=""),
        )
    if not paired and method in ("mcnemar", "corrected_t"):
        raise InputError(
            kwarg("method", method) + " needs paired rows", "use " + kwarg("method", "auto")
        )
