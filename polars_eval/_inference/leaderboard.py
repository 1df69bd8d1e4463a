"""Which models could be the best, and what to expect of the winner."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import compress
from typing import Unpack

import numpy as np
import polars as pl

from polars_eval._inference.design import Design, ForInference
from polars_eval._inference.estimator import OUT_OF_FOLD, Estimator, bootstrap_of
from polars_eval._inference.evidence.base import Cards, Model
from polars_eval._inference.evidence.rows import SampledEvidence
from polars_eval._inference.evidence.units import CANNOT_PAIR, FromUnits
from polars_eval._inference.methods.bootstrap import DEFAULT_RESAMPLES, Bootstrap
from polars_eval._inference.methods.closed_forms import FOR_INTERVALS, IntervalMethod
from polars_eval._inference.model_selection import Selections
from polars_eval._inputs.arguments import checked
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import IntoMetric
from polars_eval._jobs.notes import as_note, join_notes, note
from polars_eval._messages import (
    Message,
    arg,
    kwarg,
    python,
)
from polars_eval._metrics.mechanism.declaration import oriented
from polars_eval._progress import Progress, progress_bar
from polars_eval._statistics.entries import GROUP

_COLUMNS = {
    "metric": pl.String,
    "rank": pl.Int64,
    **dict.fromkeys(("value", "lower", "upper", "diff"), pl.Float64),
    "could_be_best": pl.Boolean,
    "after_selection": pl.Float64,
    "n": pl.Int64,
    "note": pl.String,
}
_CANNOT_TELL = "resamples cannot tell which models could be the best"
_ONE_MODEL = Message(
    "there is one model, so the rank says nothing", "name the others in " + arg("pred")
)
_ONE_IN_EACH_GROUP = Message(
    "there is one model in each group, so the rank says nothing",
    python(
        "if a `by` column tells the models apart, name it 'model', as in "
        "by=pl.col('system').alias('model')"
    ),
)


@verb
def leaderboard(
    frame: pl.LazyFrame,
    *,
    metric: IntoMetric,
    level: float = 0.95,
    method: IntervalMethod = "auto",
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
    **shared: Unpack[ForInference],
) -> Job:
    """The models from best to worst, on the rows that they all have.

    A model with no prediction in a group is null there, and the others are ranked without it.
    Pass `folds` for out-of-fold predictions.

    Parameters
    ----------
    metric
        The one metric to rank by.

    Returns
    -------
    The keys, `metric`, `rank`, `value` with its `lower` and `upper` bound, `diff` (from the best),
    `could_be_best`, `after_selection`, `n` and `note`. The true best is among the models that
    `could_be_best` as often as `level` says. `after_selection`, on the first row, is the winner's
    value, corrected for having been picked as the best: the number to quote.

    Notes
    -----
    In long form, the column of models must be named `model`. Under another name each model is alone
    in its group, and a note says so.

    Examples
    --------
    >>> import polars_eval as pe
    >>> samples = pe.datasets.questions()  # synthetic
    >>> board = samples.eval.leaderboard(pred="passed", by="model", per="question", metric="mean")
    >>> board.select("model", "could_be_best").rows()
    [('large', True), ('medium', True), ('small', False)]
    """
    design = Design(frame, shared, metric)
    request, evaluation = design.request, design.evaluation
    name = evaluation.only_metric()
    if request.long_form and not design.units:
        raise InputError(*CANNOT_PAIR)
    if checked("method", method, IntervalMethod) == "streaming":
        raise InputError(
            "A leaderboard resamples the rows, so it cannot stream",
            "use " + kwarg("method", "auto"),
        )
    models, bootstrap = list(request.models), bootstrap_of(level, resamples, seed)
    given: Cards = design.paired(models, skip_absent_models=len(models) > 1 and bool(request.by))

    def finish(estimator: Estimator) -> pl.DataFrame:
        cards, evidence = given, estimator.evidence
        if request.long_form and isinstance(evidence, FromUnits):
            cards = dict.fromkeys(evidence.models(), given[None]) or given
        with progress_bar("leaderboard") as progress:
            steps = progress.over(range(2))
            next(steps)
            parts = [
                estimator.estimate(cards, name, [m], progress) for m in progress.over(list(cards))
            ]
            if len(cards) > 1:
                shared = pl.concat(part["n"] for part in parts)
                if not all(part["n"].sum() for part in parts):
                    estimator.check_predictions()
                estimator.check_overlap(list(cards), shared)
            next(steps)
            ranked = _ranked(estimator, cards, name, parts, bootstrap, progress)
        rows = request.assemble(estimator.groups, [("", ranked)])
        return rows.with_columns(model="_group_model")

    design.look_for_dependence(method)
    contrasts = [(given, [model]) for model in models]
    estimator = Estimator(
        design, contrasts, FOR_INTERVALS, method, bootstrap, pairs=True, ranks=True
    )
    return estimator.job(_COLUMNS, finish)


def _ranked(
    estimator: Estimator,
    cards: Cards,
    name: str,
    parts: Sequence[pl.DataFrame],
    bootstrap: Bootstrap,
    progress: Progress,
) -> pl.DataFrame:
    """Stacks the models' estimates, best first in each group, and adds the ranking's columns."""
    better = estimator.design.evaluation.members[name].metric._declared.better
    values = np.array([part["value"].to_numpy() for part in parts])
    kept, selection_bias = _selections(estimator, cards, name, values, bootstrap, progress)
    rows = pl.concat(
        part.with_columns(
            _group_model=pl.lit(model, pl.String), could_be_best=own, _selection_bias=selection_bias
        )
        for model, part, own in zip(cards, parts, kept, strict=True)
    )
    value = pl.col("value")
    goodness = oriented(better, value).round_sig_figs(12)
    rows = rows.with_columns(rank=goodness.rank("min", descending=True).over(GROUP))
    rows = rows.sort(GROUP, "rank", nulls_last=True, maintain_order=True)
    # Worse is away from the ideal.
    worse = (value - {"higher": math.inf, "lower": -math.inf, "zero": 0, "one": 1}[better]).sign()
    is_unknown = value.is_not_null() & (
        pl.col("could_be_best").is_null() | pl.col("_selection_bias").is_null()
    )
    alone = Message("no other model has a value here, so the rank says nothing")
    if len(cards) == 1:
        alone = _ONE_IN_EACH_GROUP if estimator.design.request.by else _ONE_MODEL
    warnings = [
        pl.when(is_unknown).then(pl.lit(_CANNOT_TELL)),
        pl.when(value.is_not_null() & (value.count().over(GROUP) == 1)).then(as_note(alone)),
    ]
    return rows.with_columns(
        diff=(value - value.first().over(GROUP)).fill_nan(None),
        after_selection=pl.when(pl.col(GROUP).is_first_distinct()).then(
            value + worse * pl.col("_selection_bias")
        ),
        note=join_notes([pl.col("note"), note({name: join_notes(warnings)})]),
    )


def _selections(
    estimator: Estimator,
    cards: Cards,
    name: str,
    values: np.ndarray,
    bootstrap: Bootstrap,
    progress: Progress,
) -> tuple[list[pl.Series], pl.Series]:
    """For each group, finds which models could be the best, and the winner's selection bias.

    `values` has a row per model and a column per group. Null means that resamples cannot tell.
    """
    evidence, design = estimator.evidence, estimator.design
    assert isinstance(evidence, SampledEvidence)
    declared = design.evaluation.members[name].metric._declared
    kept, selection_bias = np.full(values.shape, np.nan), np.full(values.shape[1], np.nan)
    is_defined = np.isfinite(values)
    kept[np.isinf(values) & is_defined.any(axis=0)] = 0
    if is_defined.any() and (design.units or declared.form != "maximum"):

        @cache
        def sampled(*models: Model) -> Selections:
            return Selections(evidence.sample(cards, name, models), evidence.methods, progress)

        places = pl.DataFrame({"at": np.arange(evidence.groups.height)})
        repeats = estimator.over_repeats(places, {"at": pl.col("at").implode()})["at"].to_list()
        widening = OUT_OF_FOLD if design.is_out_of_fold else 1.0
        for group in progress.over(np.flatnonzero(is_defined.any(axis=0)).tolist()):
            present = np.flatnonzero(is_defined[:, group])
            of_models = sampled(*compress(cards, is_defined[:, group]))
            select = of_models.selection(np.atleast_1d(repeats[group]).tolist(), declared.better)
            if select and (found := select(bootstrap.level, widening, progress)):
                kept[present, group], selection_bias[group] = found
    return [pl.Series(row, nan_to_null=True) > 0 for row in kept], pl.Series(
        selection_bias, nan_to_null=True
    )
