"""Ranking against a graded truth."""

import math
from functools import partial

import numpy as np
import polars as pl

from polars_eval._inputs import numbers
from polars_eval._inputs.arguments import Count
from polars_eval._metrics.mechanism.families import GRADED_RANKING
from polars_eval._metrics.mechanism.functions import UNIT, metric
from polars_eval._metrics.mechanism.views import Numbers
from polars_eval._metrics.ranking import with_k
from polars_eval._statistics.entries import WEIGHT, Floats
from polars_eval._statistics.order import with_ranks

_LISTED_POSITIONS = 1 << 16


@metric(
    GRADED_RANKING,
    "higher",
    UNIT,
    undefined="no relevant rows",
    grows_with_rows=True,
    with_options=with_k,
)
def ndcg(rows: Numbers, *, k: Count | None = None) -> pl.Expr:
    """Normalised discounted cumulative gain of one query's rows; use `group_by` for many queries.

    The truth is the gain, position i is discounted by 1 / log2(i + 1) up to `k`, and tied scores
    share their positions. It holds every row in memory and cannot be merged across partitions.
    """
    rows.rows.truth.forbid(rows.truth < 0, "holds {}, but relevance must be 0 or more; shift it.")
    fields = {"gain": rows.truth, "reached": -numbers.score(rows.rows.pred), "ideal": -rows.truth}
    gain = pl.col("gain") * pl.col(WEIGHT)
    ratio = (gain * pl.col("reached")).sum() / (gain * pl.col("ideal")).sum()
    return rows.listed(fields, partial(_as_discounts, k=k or math.inf), ratio)


def _as_discounts(entries: pl.DataFrame, k: float) -> pl.DataFrame:
    for order in ("reached", "ideal"):
        entries = with_ranks(entries, order)
        ahead, tied = entries["below"].to_numpy(), entries["tied"].to_numpy()
        first, last = (_discounts_up_to(np.minimum(at, k)) for at in (ahead, ahead + tied))
        entries = entries.with_columns(pl.Series(order, (last - first) / tied))
    return entries


def _discounts_up_to(position: Floats) -> Floats:
    listed = np.arange(min(math.ceil(position.max(initial=0.0)), _LISTED_POSITIONS) + 1)
    sums: Floats = np.interp(position, listed, np.append(0, np.cumsum(1 / np.log2(listed[1:] + 1))))
    beyond = position > _LISTED_POSITIONS
    if beyond.any():
        from scipy.special import expi

        # So far down, the logarithmic integral matches the sum to 1e-12.
        start, stop = (expi(np.log(at + 1.5)) for at in (_LISTED_POSITIONS, position[beyond]))
        sums[beyond] += math.log(2) * (stop - start)
    return sums
