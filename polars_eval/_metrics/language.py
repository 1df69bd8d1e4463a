"""Metrics of language models."""

import math

import polars as pl

from polars_eval._inputs import numbers
from polars_eval._metrics.mechanism.families import TOKENS
from polars_eval._metrics.mechanism.functions import metric
from polars_eval._metrics.mechanism.views import Totals


@metric(TOKENS, "lower", (1.0, math.inf), undefined="no tokens")
def token_perplexity(rows: Totals) -> pl.Expr:
    """exp(−mean log-probability) over all tokens, from natural logs: one a row, or a list a text.

    It takes no truth. Every token counts alike, so a long text counts more; a null token is
    skipped.
    """
    column = rows.rows.pred
    if isinstance(column.dtype, pl.List | pl.Array):
        if not (column.dtype.inner.is_numeric() or column.dtype.inner == pl.Null):
            raise column.wrong_type("log-probabilities; cast it")
        tokens = column.values.cast(pl.List(pl.Float64))
        total, highest = tokens.list.sum(), tokens.list.max()
        numbers.check_finite(column, total)
        n_tokens = rows.sum(tokens.list.drop_nulls().list.len().cast(pl.Float64))
    else:
        total = highest = numbers.number(column)
        n_tokens = rows.total

    def judge(high: float) -> None:
        if high > numbers.PROBABILITY_SLACK:
            raise column.error(
                f"holds {high:g}, but a log-probability is 0 or less; "
                "take the log of probabilities, or negate losses."
            )

    column.check(judge, highest=[highest])
    return (-rows.sum(total) / n_tokens).exp()
