"""Is a model really better than the reference?"""

from collections.abc import Mapping
from typing import Unpack

import polars as pl

from polars_eval._formulas.multiple_testing import holm
from polars_eval._inference.design import Design, ForInference
from polars_eval._inference.estimator import Estimator, bootstrap_of
from polars_eval._inference.evidence.base import Cards, Model
from polars_eval._inference.evidence.units import CANNOT_PAIR
from polars_eval._inference.methods.bootstrap import DEFAULT_RESAMPLES
from polars_eval._inference.methods.closed_forms import (
    FOR_DIFFERENCES,
    FOR_INTERVALS,
    CompareMethod,
)
from polars_eval._inference.verdict import Margin, gain_bounds, has_target, margins, verdict
from polars_eval._inputs.arguments import checked, flag
from polars_eval._inputs.errors import InputError, listing
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics, by_result_name
from polars_eval._jobs.notes import join_notes
from polars_eval._jobs.request import Columns, Request
from polars_eval._messages import arg, kwarg, python
from polars_eval._progress import Progress, progress_bar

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

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [1] * 10, "old": [1] * 4 + [0] * 6, "new": [1] * 10})
    >>> found = df.eval.compare(truth="y", pred="new", reference="old", metrics="accuracy")
    >>> found.select("model", "diff", pl.col("p_value").round(5), "method").row(0)
    ('new', 0.6, 0.03125, 'mcnemar')
    """
    given = Request(frame, pred=shared["pred"], by=shared.get("by"))
    _check_pairing(given, flag("paired", paired), method, shared.get("per"))
    shared["pred"] = _with_reference(given, shared["pred"], reference)
    design = Design(frame, shared, metrics, approx_bins)
    request, evaluation = design.request, design.evaluation
    margin = by_result_name(margin, evaluation.members)
    allowed = None if margin is None else margins(margin, evaluation.members)
    method, bootstrap = (
        checked("method", method, CompareMethod),
        bootstrap_of(level, resamples, seed),
    )

    pairs: dict[Model, Cards]
    if request.long_form:
        pairs = {None: evaluation.scorecards()}
    else:
        both = [[model, reference] for model in request.models if model != reference]
        pairs = {two[0]: design.paired(two) for two in both}
    better = {name: m.metric._declared.better for name, m in evaluation.members.items()}
    # A verdict on a distance from a target also needs each model's own interval.
    alone = [name for name in allowed or () if has_target(better[name])]
    contrasts = [(cards, list(cards)) for cards in pairs.values()]
    contrasts += [(cards, [model]) for cards in pairs.values() for model in cards if alone]
    if alone and method in FOR_DIFFERENCES:
        contrasts = contrasts[: len(pairs)]  # that method refuses such a metric, and says so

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
        compared = (
            _pairs_of_long_form(estimator, pairs[None], reference) if None in pairs else pairs
        )
        work = [(model, name) for model in compared for name in evaluation.members]
        with progress_bar("compare") as progress:
            parts = [
                (m, rows_of(estimator, compared[m], n, progress)) for m, n in progress.over(work)
            ]
        rows = request.assemble(estimator.groups, parts)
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


def _pairs_of_long_form(estimator: Estimator, cards: Cards, reference: str) -> dict[Model, Cards]:
    """Pairs each model of the `model` column with the reference, once the data has named them."""
    models = estimator.evidence.models()
    if reference not in models or len(models) < 2:
        raise InputError(
            f"Column 'model' holds {listing(models) or 'nothing'}",
            "it must hold the "
            + arg("reference")
            + f" {reference!r}, and a model to compare with it",
        )
    return {m: dict.fromkeys([m, reference], cards[None]) for m in models if m != reference}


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


def _with_reference(given: Request, pred: Columns, reference: str) -> Columns:
    """Checks the `reference`, and returns `pred` with that column added if it was not there."""
    if not isinstance(reference, str):
        cause = arg("reference") + f" must be the name of a model, got {reference!r}"
        raise InputError(cause, "give that name as text")
    if given.long_form:
        return pred
    if list(given.models) == [reference]:
        raise InputError(
            arg("pred") + f" holds only the reference {reference!r}", "add a model to compare"
        )
    if reference in given.models:
        return pred
    if reference not in given.source_schema:
        raise InputError(
            arg("reference") + f": there is no model or column {reference!r}",
            f"the models are {listing(given.models)}",
        )
    if isinstance(pred, Mapping):
        return {**pred, reference: reference}
    return [pred, reference] if isinstance(pred, str | pl.Expr) else [*pred, reference]
