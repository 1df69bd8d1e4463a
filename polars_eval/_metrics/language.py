"""Metrics of language models."""

import math
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polars_eval._formulas.tolerances import SUMMED_ROUNDING
from polars_eval._inputs import numbers
from polars_eval._inputs.arguments import Count
from polars_eval._inputs.predictions import Inputs
from polars_eval._messages import CAST
from polars_eval._metrics.mechanism.families import OUTCOMES, SAMPLES, TOKENS
from polars_eval._metrics.mechanism.functions import ANY, UNIT, metric
from polars_eval._metrics.mechanism.views import Numbers, Totals


def _share_if_boolean(inputs: Inputs, _: object) -> dict[str, Any]:
    """Declares the mean of a Boolean to be a proportion."""
    is_share = {"form": "proportion", "bounds": UNIT, "methods": ("mcnemar",)}
    return is_share if inputs.pred.is_boolean else {}


@metric(OUTCOMES, "higher", ANY, form="mean", with_inputs=_share_if_boolean)
def mean(rows: Numbers) -> pl.Expr:
    """Mean of a score that is already worked out, or the share of a Boolean that is true.

    Σ value / n. It takes no truth, and higher is better, so negate a loss.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> pl.DataFrame({"passed": [True, False, True, True]}).select(pe.mean("passed")).item()
    0.75
    """
    return rows.mean(rows.pred, "value")


@metric(SAMPLES, "higher", UNIT, undefined="fewer than k samples", grows_with_rows=True)
def pass_at_k(rows: Numbers, *, k: Count) -> pl.Expr:
    """Chance that `k` of one question's samples hold a pass; use `per=` for many questions.

    1 − C(n − c, k) / C(n, k), for n samples of which c pass: the unbiased estimate of Chen et al.
    (2021). It takes no truth; the prediction is a Boolean, or 0 and 1.

    Parameters
    ----------
    k
        How many samples are drawn.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> pl.DataFrame({"passed": [0, 0, 1, 0]}).select(pe.pass_at_k("passed", k=2)).item()
    0.5
    """
    rows.rows.pred.forbid(
        ~rows.pred.is_in([0.0, 1.0]) & rows.pred.is_finite(),
        "but a sample passes (1) or fails (0)",
        "compare the score with a pass mark",
    )
    counts = pl.struct(total=rows.total, failed=rows.count(rows.pred == 0, "failed"))
    all_fail = counts.map_batches(
        partial(_chance_that_all_fail, k), pl.Float64, is_elementwise=True
    )
    return 1 - all_fail


def _chance_that_all_fail(k: int, counts: pl.Series) -> pl.Series:
    """C(failed, k) / C(total, k), or NaN if there are fewer than k samples.

    It is computed as a product of ratios, since the binomial coefficients overflow.
    """
    total, failed = (column.to_numpy() for column in counts.struct.unnest())
    has_enough = total >= k * (1 - SUMMED_ROUNDING)  # a sum of weights may round to just below k
    chance = np.where(has_enough, 1.0, np.nan)
    for drawn in range(k):
        if not (chance > 0).any():
            break
        chance *= (failed - drawn).clip(min=0) / (total - drawn).clip(min=0.5)
    return pl.Series(chance)


@metric(TOKENS, "lower", (1.0, math.inf), undefined="no tokens", may_be_infinite=True)
def token_perplexity(rows: Totals) -> pl.Expr:
    """Perplexity of a language model: exp(−mean log-probability) over all tokens.

    The prediction holds natural logarithms, either one token's in each row or a list for each text.
    It takes no truth. Every token counts alike, so a long text counts more; a null token is
    skipped. It is infinite if the mean log-probability is below about −709.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"p": [[-0.1, -2.3], [-0.6]]})
    >>> round(df.select(pe.token_perplexity("p")).item(), 3)
    2.718
    """
    column = rows.rows.pred
    if isinstance(column.dtype, pl.List | pl.Array):
        if not (column.dtype.inner.is_numeric() or column.dtype.inner == pl.Null):
            raise column.wrong_type("log-probabilities", CAST + " it")
        tokens = column.values.cast(pl.List(pl.Float64))
        of_list, highest = tokens.list.sum(), tokens.list.max()
        numbers.check_finite(column, of_list)
        total = rows.sum(of_list, "log probability of a list")
        length = tokens.list.drop_nulls().list.len().cast(pl.Float64)
        n_tokens = rows.sum(length, "tokens of a list")
    else:
        highest = numbers.number(column)
        total, n_tokens = rows.sum(highest, "log probability"), rows.total

    def judge(high: float) -> None:
        if high > numbers.PROBABILITY_SLACK:
            raise column.error(
                f"holds {high:g}, but a log-probability is 0 or less",
                "take the log of probabilities",
                "negate losses",
            )

    column.check(judge, highest=[highest])
    value = (-total / n_tokens).exp()
    rows.warn(
        value.is_infinite(),
        "too large for a float",
        "if a log-probability such as -9999 means unknown, make it null",
    )
    return value
