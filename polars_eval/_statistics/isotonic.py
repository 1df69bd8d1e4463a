"""Isotonic regression of `positive` on `score`, for each group.

The fit is the non-decreasing step function of the score with the least weighted squared error. It
assumes only that the rate of positives does not fall as the score rises. A *block* is a range of
scores with one fitted value, which is that block's rate of positives.
"""

from itertools import pairwise

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats, Ints
from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries
from polars_eval._statistics.ranking import Ranking


def with_isotonic_bins(entries: Entries) -> pl.DataFrame:
    """The weighted entries with a `bin` column: their block, from 0 at a group's lowest scores."""
    ranking, order, _ = Ranking.with_order(entries)
    block, group, *_ = _blocks(ranking)
    from_lowest = np.searchsorted(group, group, side="right") - 1 - np.arange(len(group))
    bins = np.empty_like(order)
    bins[order] = from_lowest[block[ranking.step_numbers]]
    return entries.weighted().with_columns(bin=bins)


def isotonic_knots(entries: Entries) -> pl.DataFrame:
    """The lowest and highest `score` of each block with its `probability`, by GROUP and score."""
    rate = (pl.col(WEIGHT) * pl.col("positive")).sum() / pl.col(WEIGHT).sum()
    ends = {"low": pl.min("score"), "high": pl.max("score"), "probability": rate}
    blocks = with_isotonic_bins(entries).group_by(GROUP, "bin").agg(**ends)
    knots = (blocks.select(GROUP, "probability", score=end) for end in ("low", "high"))
    return pl.concat(knots).unique([GROUP, "score"]).sort(GROUP, "score")


@np.errstate(invalid="ignore")
def fit_isotonic(entries: Entries) -> pl.DataFrame:
    """Fits each group, and splits the variance of the truth between and within the blocks.

    Let a block have the rate of positives r and the share w of its group's weight, and let R be the
    group's rate. Then `between` is Σ w (r − R)², `within` is Σ w r (1 − r), and `blocks` is the
    number of blocks. `noise` is Σ r (1 − r); divided by the number of rows, it is about how much
    the fit lowers the Brier score by chance.
    """
    _, group, positives, weight = _blocks(Ranking.of(entries))

    def summed(values: Floats) -> Floats:
        return np.bincount(group, values, entries.n_groups).astype(np.float64)

    rate, total = positives / weight, summed(weight)
    lead = rate - (summed(positives) / total)[group]
    return pl.DataFrame(
        {
            "blocks": summed(np.ones(len(group))),
            "between": summed(weight * lead**2) / total,
            "within": summed(weight * rate * (1 - rate)) / total,
            "noise": summed(rate * (1 - rate)),
        }
    )


def _blocks(ranking: Ranking) -> tuple[Ints, Ints, Floats, Floats]:
    """Fits the blocks with SciPy's isotonic regression.

    Returns the block of each step of the ranking, and then each block's group, weight of positives
    and total weight.
    """
    from scipy.optimize import isotonic_regression

    step, ends = ranking.step_numbers, np.flatnonzero(ranking.ends_step)
    each = np.ones(len(step)) if ranking.weight is None else ranking.weight
    positives, weight = np.bincount(step, each * ranking.positive), np.bincount(step, each)
    offsets = np.searchsorted(ends, ranking.offsets)
    rate = positives / weight
    for start, stop in pairwise(offsets.tolist()):
        if stop - start > 1:
            own = slice(start, stop)
            rate[own] = isotonic_regression(rate[own], weights=weight[own], increasing=False).x
    # Rounding may have left two blocks of one rate apart.
    begins = ~np.isclose(rate, np.roll(rate, 1), rtol=ROUNDING, atol=0)
    begins[offsets[offsets < len(rate)]] = True
    block = np.cumsum(begins, dtype=np.int64) - 1
    group = np.searchsorted(offsets, np.flatnonzero(begins), side="right") - 1
    positives_in, weight_in = (
        np.bincount(block, values).astype(np.float64) for values in (positives, weight)
    )
    return block, group, positives_in, weight_in
