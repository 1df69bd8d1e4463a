"""The `fit_calibration` verb, which fits a map from a model's predictions to probabilities."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Literal, TypeAlias, Unpack

import numpy as np
import polars as pl

from polars_eval._calibration.temperature import fit_temperature
from polars_eval._inputs.arguments import checked
from polars_eval._inputs.columns import Column
from polars_eval._inputs.numbers import within_unit
from polars_eval._inputs.predictions import SCORES
from polars_eval._inputs.rows import Rows
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.notes import as_note
from polars_eval._jobs.request import ForScores, Request
from polars_eval._messages import Message, arg, kwarg
from polars_eval._metrics.calibration import logit
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries, per_group
from polars_eval._statistics.isotonic import isotonic_knots
from polars_eval._statistics.logistic import fit_slope
from polars_eval._statistics.names import Asker
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.tables import Listing

Method: TypeAlias = Literal["logistic", "isotonic", "temperature"]
PARAMETERS: dict[Method, tuple[str, ...]] = {
    "logistic": ("slope", "intercept"),
    "isotonic": ("score", "probability"),
    "temperature": ("temperature",),
}
_SURE_AND_WRONG = "some probabilities of 0 or 1 are wrong, and weigh heavily in the fit"


@verb
def fit_calibration(
    frame: pl.LazyFrame, *, method: Method | None = None, **shared: Unpack[ForScores]
) -> Job:
    """A map that repairs each model's probabilities, as a plain frame for `recalibrate`.

    Fit it on rows that the model was not trained on, and judge it on yet others. The result can be
    saved in any format, such as Parquet or CSV.

    Parameters
    ----------
    method
        "logistic", the default for one probability, fits a line on the logit scale. "isotonic" fits
        a rising curve to any scores; it needs more rows, and may give exactly 0 or 1.
        "temperature", the default for class probabilities, never changes the likeliest class.

    Returns
    -------
    The keys; `slope` and `intercept`, or rows of `score` and `probability`, or `temperature`; and
    `note`, which says why they are null or should be doubted.

    Notes
    -----
    With one class, or classes that the scores separate, a logistic fit is null. A probability of
    exactly 0 or 1 that is wrong weighs heavily in it, and gets a note. An isotonic map is linear
    between its rows, and flat beyond them. "temperature" serves one probability too.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.2, 0.6, 0.9]})
    >>> fit = df.eval.fit_calibration(truth="y", pred="p", method="isotonic")
    >>> fit.select("score", "probability").rows()
    [(0.1, 0.0), (0.2, 0.5), (0.6, 0.5), (0.9, 1.0)]
    """
    request = Request(frame, **shared)
    chosen = method_for(checked("method", method, Method | None), request)
    tables = {}
    for model, inputs in request.models.items():
        if inputs.pred.is_nested and inputs.positive is not None:
            request.ignore("positive", "a temperature serves all classes")
            inputs = replace(inputs, positive=None)
        view = Totals.of(replace(inputs, kinds=SCORES), request.plan, Asker(model))
        table = Listing(_fields(view.rows, chosen), view.rows.weight, pl.DataFrame.clone)
        tables[model] = view.keep(table, "predictions")
        request.expect_positive(view)

    def finish(summary: GroupSummary) -> pl.DataFrame:
        parts = [(model, _fitted(chosen, summary.entries(at))) for model, at in tables.items()]
        return request.assemble(summary.frame, parts)

    return Job(
        request, {**dict.fromkeys(PARAMETERS[chosen], pl.Float64), "note": pl.String}, finish
    )


def method_for(method: Method | None, request: Request) -> Method:
    """The method that was named, or the default. Raises if it does not suit a prediction."""
    preds = [inputs.pred for inputs in request.models.values()]
    method = method or ("temperature" if any(pred.is_nested for pred in preds) else "logistic")
    for pred in preds:
        if pred.is_nested and method != "temperature":
            raise pred.error(
                f"holds class probabilities, and {method!r} calibration is for one score",
                "use " + kwarg("method", "temperature"),
                "give " + arg("pred") + " the probability of one class",
            )
    return method


def _fields(rows: Rows, method: Method) -> dict[str, pl.Expr]:
    """What the method's fit reads from each row."""
    if rows.has_class_probabilities:
        read = rows.class_probabilities
        return {"actual": read.actual, "probabilities": read.values}
    if method == "isotonic":
        return {"score": rows.score(), "positive": rows.is_positive()}
    expect_probability(rows.pred)
    probability, positive = rows.probability(), rows.is_positive()
    if method == "logistic":
        return {"logit": logit(probability), "positive": positive, "probability": probability}
    both = pl.concat_arr(1 - probability, probability)
    return {"actual": positive.cast(pl.Int64), "probabilities": both}


def expect_probability(pred: Column) -> None:
    """Adds a check that points from scores that are no probabilities to the isotonic fit."""

    def judge(low: float, high: float) -> None:
        if np.isfinite([low, high]).all() and not within_unit(low, high):
            cause = f"runs from {low:g} to {high:g}, but this fit is for probabilities"
            raise pred.error(cause, "for other scores, fit with " + kwarg("method", "isotonic"))

    if pred.is_number:
        pred.check_range(pred.values.cast(pl.Float64), judge)


def _fitted(method: Method, entries: Entries) -> pl.DataFrame:
    """Fits each group, which gets at least one row. It has GROUP, the parameters and `note`."""
    fits: dict[Method, Callable[[Entries], pl.DataFrame]] = {
        "logistic": _logistic,
        "isotonic": _isotonic,
        "temperature": _temperature,
    }
    is_empty = pl.Series(np.diff(entries.offsets) == 0)
    empty = pl.DataFrame({GROUP: is_empty.arg_true()}).with_columns(note=pl.lit("no rows"))
    blank = empty.with_columns(pl.lit(None, pl.Float64).alias(name) for name in PARAMETERS[method])
    if is_empty.all():
        return blank
    found = fits[method](entries).select(blank.columns).fill_nan(None)
    return pl.concat([found.filter(~is_empty.gather(found[GROUP])), blank])


def _facts(entries: Entries, **facts: pl.Expr) -> pl.DataFrame:
    """Aggregates each group's entries, for the notes."""
    return per_group(entries.grouped().group_by(GROUP).agg(**facts), entries.n_groups)


def _logistic(entries: Entries) -> pl.DataFrame:
    positive, probability = pl.col("positive"), pl.col("probability")
    facts = _facts(
        entries,
        has_one_class=positive.n_unique() == 1,
        is_constant=probability.n_unique() == 1,
        is_sure_and_wrong=(probability == (~positive).cast(pl.Float64)).any(),
    )
    isotonic = "use " + kwarg("method", "isotonic")
    note = (
        pl.when("has_one_class")
        .then(pl.lit("only one class"))
        .when("is_constant")
        .then(as_note(Message("the prediction is constant, so there is no slope", isotonic)))
        .when(pl.col("slope").is_nan())
        .then(pl.lit("the prediction separates the classes, so the fit does not converge"))
        .when("is_sure_and_wrong")
        .then(as_note(Message(_SURE_AND_WRONG, isotonic)))
        .when(pl.col("slope") < 0)
        .then(pl.lit("the slope is negative, so the fit reverses the model's order"))
    )
    return fit_slope(entries).hstack(facts).with_columns(note=note).with_row_index(GROUP)


def _isotonic(entries: Entries) -> pl.DataFrame:
    low, high = pl.min("probability").over(GROUP), pl.max("probability").over(GROUP)
    note = (
        pl.when((high == 0) | (low == 1))
        .then(pl.lit("only one class"))
        .when(low == high)
        .then(pl.lit("higher scores are no more often positive, so the fit is a constant"))
        .when(pl.col("probability").is_in([0.0, 1.0]).all().over(GROUP))
        .then(pl.lit("the prediction separates the classes, so the fit claims certainty"))
    )
    return isotonic_knots(entries).with_columns(note=note)


def _temperature(entries: Entries) -> pl.DataFrame:
    probabilities, actual, weight = entries.weighted()["probabilities", "actual", WEIGHT]
    columns = [each.to_numpy() for each in (probabilities, actual, weight)]
    temperatures = [
        fit_temperature(*(each[start:stop] for each in columns))
        for start, stop in pairwise(entries.offsets.tolist())
    ]
    of_true_class = pl.col("probabilities").arr.get(pl.col("actual"))
    facts = _facts(
        entries,
        has_one_class=pl.col("actual").n_unique() == 1,
        is_always_right=(pl.col("probabilities").arr.arg_max() == pl.col("actual")).all(),
        is_sure_and_wrong=(of_true_class <= 0).any(),
    )
    is_unfit = pl.col("temperature").is_nan()
    note = (
        pl.when("has_one_class")
        .then(pl.lit("only one class"))
        .when(is_unfit & pl.col("is_always_right"))
        .then(pl.lit("the likeliest class is always right, so the fit does not converge"))
        .when(is_unfit)
        .then(pl.lit("the probabilities are no better than equal ones at any temperature"))
        .when("is_sure_and_wrong")
        .then(pl.lit(_SURE_AND_WRONG))
    )
    found = facts.with_columns(temperature=pl.Series(temperatures, dtype=pl.Float64))
    return found.with_columns(note=note).with_row_index(GROUP)
