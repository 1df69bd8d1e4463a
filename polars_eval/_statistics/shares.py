"""Wilson's bounds for a share, and the number of rows that a weighted share is worth."""

from statistics import NormalDist

import numpy as np

from polars_eval._statistics.entries import Floats

_PRIOR_ROWS = 4


def normal_quantile(level: float) -> float:
    """The half-width, in standard errors, of a two-sided interval."""
    return -NormalDist().inv_cdf((1 - level) / 2)


def wilson_bounds(share: Floats, n: Floats, level: float) -> tuple[Floats, Floats]:
    return score_bounds(share, n, normal_quantile(level))


def score_bounds(share: Floats, n: Floats, z: float) -> tuple[Floats, Floats]:
    """The true shares that are `z` of their own standard errors away."""
    pull = z**2 / n
    centre, margin = share + pull / 2, np.sqrt(pull * (share * (1 - share) + pull / 4))
    lower, upper = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
    return np.where(share == 0, 0.0, lower), np.where(share == 1, 1.0, upper)


def share_and_size(
    hits: Floats, misses: Floats, hit_squares: Floats, miss_squares: Floats
) -> tuple[Floats, Floats]:
    """From sums of weights and of their squares: the share, and the rows that it is worth.

    That many equally weighted rows have the same variance. Heavy rows of a rare outcome may not
    have turned up yet, so its weights are taken to be nearer to those of all rows.
    """
    total = hits + misses
    with np.errstate(divide="ignore", invalid="ignore"):
        overall = (hit_squares + miss_squares) / total

        def typical_weight(weights: Floats, squares: Floats) -> Floats:
            seen = np.nan_to_num(weights**2 / squares)
            pulled = (weights + _PRIOR_ROWS * overall) / (seen + _PRIOR_ROWS)
            return np.fmax(squares / weights, pulled)

        row_weight = misses * typical_weight(hits, hit_squares)
        row_weight += hits * typical_weight(misses, miss_squares)
        return hits / total, total**2 / row_weight
