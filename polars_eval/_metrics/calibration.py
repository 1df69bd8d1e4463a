"""Calibration metrics, from a logistic or isotonic fit of the truth on the probability."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from polars_eval._formulas.weights import effective_size
from polars_eval._inputs.arguments import Epsilon
from polars_eval._inputs.errors import UnfitPrediction
from polars_eval._messages import kwarg
from polars_eval._metrics.mechanism.families import PROBABILITIES
from polars_eval._metrics.mechanism.functions import ANY, UNIT, metric
from polars_eval._metrics.mechanism.views import Probabilities
from polars_eval._metrics.probability import EPS, brier_range, brier_score, halved_if_two_classes
from polars_eval._statistics.entries import Entries
from polars_eval._statistics.isotonic import fit_isotonic
from polars_eval._statistics.logistic import fit_intercept, fit_slope
from polars_eval._statistics.tables import Table

_CLIPPED = "probabilities of 0 or 1 are clipped to eps, and the value may depend on that"
_BIASED = "the value is biased upwards, so even a calibrated model scores above 0"
_ENTRIES_PER_FIT = 1 << 14  # chosen so that a fit's arrays stay in the processor's cache


@dataclass(frozen=True)
class _Fitted(Table[str]):
    """A table that is read by fitting a model to each group. A reading is a column of the fit."""

    fit: Callable[[Entries], pl.DataFrame]

    def read(self, entries: Entries, readings: Mapping[str, str]) -> pl.DataFrame:
        """Fits a few groups at a time, since a fit passes over its entries many times."""
        offsets = entries.offsets
        cuts = np.flatnonzero(np.diff(offsets[:-1] // _ENTRIES_PER_FIT)) + 1
        spans = (offsets[a : b + 1] for a, b in pairwise([0, *cuts, entries.n_groups]))
        parts = (Entries(entries.frame[own[0] : own[-1]], own - own[0]) for own in spans)
        return pl.concat(map(self.fit, parts)).select(**readings)


@metric(
    PROBABILITIES,
    "one",
    ANY,
    undefined="the logistic fit does not converge, as when there is one class, "
    "the prediction is constant, or it separates the classes",
)
def calibration_slope(rows: Probabilities, *, eps: Epsilon = EPS) -> pl.Expr:
    """Slope of the logistic fit of the truth on logit(p); below 1, predictions are too extreme.

    Probabilities are clipped to [`eps`, 1 − `eps`].

    A clipped probability that is wrong weighs heavily; raise `eps` to see how much. Class
    probabilities need `positive`. It holds every row in memory.
    """
    return _logistic(rows, fit_slope, "slope", eps)


@metric(
    PROBABILITIES,
    "zero",
    ANY,
    undefined="the logistic fit does not converge, as when there is one class",
)
def calibration_intercept(rows: Probabilities, *, eps: Epsilon = EPS) -> pl.Expr:
    """The shift of logit(p) that best fits the truth; below 0, predictions are too high.

    The slope is held at 1. Probabilities are clipped to [`eps`, 1 − `eps`].

    As for calibration_slope, class probabilities need `positive`, and it holds every row in memory.
    """
    return _logistic(rows, fit_intercept, "intercept", eps)


@metric(PROBABILITIES, "lower", (0.0, 2.0), fits_noise=True, with_inputs=brier_range)
def brier_miscalibration(rows: Probabilities) -> pl.Expr:
    """How far the Brier score falls if an isotonic fit to these rows recalibrates the prediction.

    This is the miscalibration term of the CORP decomposition (Dimitriadis, Gneiting and Jordan).
    The fit also follows noise, so even a calibrated model scores above 0.

    Class probabilities are fitted each against the rest, and add up as in brier. It holds every row
    in memory.
    """
    value = brier_score(rows) - _isotonic(rows, "within")
    if rows.explains:
        chance = _isotonic(rows, "noise") / _effective_sample_size(rows)
        # `chance` is the bias, and the variance is about 4 × value × chance / blocks. So the note
        # appears where the bias exceeds half a standard error.
        rows.warn(value < _isotonic(rows, "blocks") * chance, _BIASED)
    return value


@metric(PROBABILITIES, "higher", UNIT, fits_noise=True)
def brier_discrimination(rows: Probabilities) -> pl.Expr:
    """How far the Brier score, after an isotonic recalibration, lies below the baseline's.

    brier = brier_miscalibration − brier_discrimination + the baseline's brier.

    It holds every row in memory.
    """
    return _isotonic(rows, "between")


def logit(probability: pl.Expr, eps: float = EPS) -> pl.Expr:
    """The log-odds of a probability that has been clipped to [`eps`, 1 − `eps`]."""
    return probability.clip(eps, 1 - eps).log() - (1 - probability).clip(eps, 1 - eps).log()


def _logistic(
    view: Probabilities, fit: Callable[[Entries], pl.DataFrame], reading: str, eps: float
) -> pl.Expr:
    """The "slope" or "intercept" of a logistic fit of the truth on logit(probability)."""
    rows = view.rows
    if rows.has_many_classes:
        raise rows.pred.error(
            f"holds class probabilities, and a calibration {reading} judges one class",
            "name it with " + kwarg("positive"),
            kind=UnfitPrediction,
        )
    pred = rows.probability()
    if view.explains:
        view.warn(view.max((pred * (1 - pred) == 0).cast(pl.Float64), "certainty") > 0, _CLIPPED)
    table = _Fitted({"logit": logit(pred, eps), "positive": rows.is_positive()}, rows.weight, fit)
    return view.read(table, "logits", reading)


def _isotonic(view: Probabilities, reading: str) -> pl.Expr:
    """One column of `fit_isotonic`, for the fit of the truth on the probability.

    With many classes, each is fitted against the rest, and the results add up as in `brier`.
    """
    rows = view.rows

    def of(score: pl.Expr, positive: pl.Expr, name: str) -> pl.Expr:
        table = _Fitted({"score": score, "positive": positive}, rows.weight, fit_isotonic)
        return view.read(table, name, reading)

    if not rows.has_many_classes:
        return of(rows.probability(), rows.is_positive(), "probabilities")
    read = rows.class_probabilities
    each = [
        of(read.of(at), read.actual == at, f"probabilities of {name}")
        for at, name in enumerate(read.names)
    ]
    return halved_if_two_classes(view, pl.sum_horizontal(each, ignore_nulls=False))


def _effective_sample_size(view: Probabilities) -> pl.Expr:
    """Kish's effective sample size, (Σw)² / Σw². Without weights, it is the number of rows."""
    weight = view.rows.weight
    return (
        view.total
        if weight is None
        else effective_size(view.total, view.sum(weight, "squared weight"))
    )
