"""Metrics of predicted probabilities."""

import math
import sys
from functools import partial
from typing import Any

import polars as pl

from polars_eval._inputs.arguments import Count, Epsilon, Strategy
from polars_eval._inputs.errors import UnfitPrediction
from polars_eval._inputs.predictions import Inputs
from polars_eval._messages import python
from polars_eval._metrics.mechanism.families import (
    CLASS_PROBABILITIES,
    PROBABILITIES,
    SOFT_PROBABILITIES,
)
from polars_eval._metrics.mechanism.functions import NON_NEGATIVE, UNIT, alias, metric
from polars_eval._metrics.mechanism.views import Probabilities
from polars_eval._statistics.entries import GROUP, WEIGHT
from polars_eval._statistics.order import uniform_bin, with_quantile_bins

EPS = sys.float_info.epsilon
_CERTAIN_AND_WRONG = "a true class has probability 0, with eps=0"


def _negative_log(probability: pl.Expr, eps: float) -> pl.Expr:
    """−log(probability), after clipping the probability to [eps, 1 − eps]."""
    return -probability.clip(eps, 1 - eps).log()


@metric(PROBABILITIES, "lower", NON_NEGATIVE, undefined=_CERTAIN_AND_WRONG, form="mean")
def log_loss(rows: Probabilities, *, eps: Epsilon = EPS) -> pl.Expr:
    """Mean of −log(probability of the true class), in nats.

    Probabilities are clipped to [`eps`, 1 − `eps`].
    """
    return rows.mean(_negative_log(rows.of_true_class, eps), "log loss")


cross_entropy = alias("cross_entropy", log_loss)


@metric(PROBABILITIES, "higher", (-math.inf, 0.0), undefined=_CERTAIN_AND_WRONG, form="sum")
def log_likelihood(rows: Probabilities, *, eps: Epsilon = EPS) -> pl.Expr:
    """Sum of log(probability of the true class)."""
    return -rows.sum(_negative_log(rows.of_true_class, eps), "log loss")


@metric(PROBABILITIES, "lower", NON_NEGATIVE, undefined=_CERTAIN_AND_WRONG, form="sum")
def deviance(rows: Probabilities, *, eps: Epsilon = EPS) -> pl.Expr:
    """−2 × the log likelihood."""
    return 2 * rows.sum(_negative_log(rows.of_true_class, eps), "log loss")


@metric(PROBABILITIES, "lower", (1.0, math.inf), undefined=_CERTAIN_AND_WRONG)
def perplexity(rows: Probabilities, *, eps: Epsilon = EPS) -> pl.Expr:
    """exp(log loss): the number of equally likely classes that would surprise as much."""
    return rows.mean(_negative_log(rows.of_true_class, eps), "log loss").exp()


@metric(SOFT_PROBABILITIES, "lower", NON_NEGATIVE, undefined=_CERTAIN_AND_WRONG, form="mean")
def kl_divergence(rows: Probabilities, *, eps: Epsilon = EPS) -> pl.Expr:
    """Mean Kullback–Leibler divergence from the truth, which may be any number in [0, 1].

    For a truth of labels it equals the log loss.

        mean(t × log(t / pred) + (1 − t) × log((1 − t) / (1 − pred))), t = truth
    """
    if rows.rows.has_many_classes:
        return rows.mean(_negative_log(rows.of_true_class, eps), "divergence")

    def part(truth: pl.Expr, pred: pl.Expr) -> pl.Expr:
        return (
            pl.when(truth == 0)
            .then(0.0)
            .otherwise(truth * (truth.log() + _negative_log(pred, eps)))
        )

    truth, pred = rows.soft_truth, rows.rows.probability()
    return rows.mean(part(truth, pred) + part(1 - truth, 1 - pred), "divergence")


def brier_range(inputs: Inputs, _: object) -> dict[str, Any]:
    """Narrows the range of a Brier score to [0, 1], unless it is summed over many classes."""
    n_classes = len(inputs.classes or inputs.pred.inner_types)
    is_binary = not inputs.pred.is_nested or inputs.positive is not None or n_classes == 2
    return {"narrower_bounds": UNIT} if is_binary else {}


@metric(PROBABILITIES, "lower", (0.0, 2.0), form="mean", with_inputs=brier_range)
def brier(rows: Probabilities) -> pl.Expr:
    """Mean squared error of the probability; summed over classes if there are more than two.

    The formula is mean((pred − truth)²), with the truth as 0 or 1.
    """
    return brier_score(rows)


def brier_score(rows: Probabilities) -> pl.Expr:
    """The formula of `brier`, for the metrics that decompose it."""
    if not rows.rows.has_many_classes:
        forecast, outcome = rows.forecast_and_outcome()
        return rows.mean((forecast - outcome) ** 2, "squared error")
    read = rows.rows.class_probabilities
    summed = (read.values * read.values).arr.sum() - 2 * rows.of_true_class + 1
    return halved_if_two_classes(rows, rows.mean(summed, "squared error"))


def halved_if_two_classes(rows: Probabilities, summed: pl.Expr) -> pl.Expr:
    """Halves a sum over two classes, which mirror each other and so count each error twice."""
    return summed / (2 if len(rows.rows.class_probabilities.classes) == 2 else 1)


@metric(CLASS_PROBABILITIES, "higher", UNIT, form="mean")
def top_k_accuracy(rows: Probabilities, *, k: Count = 2) -> pl.Expr:
    """Share of rows whose true class is among the `k` likeliest.

    Classes that are tied at the cut count by their chance of getting in.

    Parameters
    ----------
    k
        How many of the likeliest classes count.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 2], "p": [[0.3, 0.6, 0.1], [0.5, 0.3, 0.2]]})
    >>> df.select(pe.top_k_accuracy("p", truth="y", classes=[0, 1, 2])).item()
    0.5
    """
    if not rows.rows.has_class_probabilities:
        raise rows.rows.pred.wrong_type(
            "class probabilities",
            python("pass a Struct", shell="give each class's column with --class-probability"),
            kind=UnfitPrediction,
        )
    read = rows.rows.class_probabilities
    lead = read.values - read.values.arr.get(read.actual, null_on_oob=True)
    ahead = lead.arr.eval(pl.element() > 0).arr.sum().cast(pl.Float64)
    return rows.mean(((k - ahead) / lead.arr.count_matches(0.0)).clip(0.0, 1.0), "in the top k")


@metric(
    PROBABILITIES,
    "lower",
    UNIT,
    methods=("per_bin",),
    biased_upwards=True,
    with_options=lambda options: {"n_bins": options["bins"]},
)
def ece(rows: Probabilities, *, bins: Count = 10, strategy: Strategy = "uniform") -> pl.Expr:
    """Expected calibration error: the gap between predicted and observed rates, over bins.

    Among many classes it judges the likeliest. With `strategy="quantile"` it holds every row in
    memory.

        sum over bins of (the bin's share of rows × |its mean(pred) − its mean(truth)|)
    """
    forecast, outcome = rows.forecast_and_outcome()
    fields, gaps = {"gap": forecast - outcome}, pl.col("gap").abs().sum()
    if strategy == "uniform":
        fields["bin"] = uniform_bin(forecast, bins, rows.rows.score_type)
        return rows.listed(fields, "gaps", _gap_per_bin, gaps, keys=("bin",)) / rows.total
    fields["forecast"] = forecast
    return rows.listed(fields, "gaps", partial(_gap_per_quantile, bins=bins), gaps) / rows.total


def _gap_per_bin(entries: pl.DataFrame) -> pl.DataFrame:
    return entries.group_by(GROUP, "bin").agg((pl.col("gap") * pl.col(WEIGHT)).sum())


def _gap_per_quantile(entries: pl.DataFrame, bins: int) -> pl.DataFrame:
    return _gap_per_bin(with_quantile_bins(entries, "forecast", bins))
