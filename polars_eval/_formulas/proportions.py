"""Intervals and tests for proportions. All of them assume independent rows."""

import numpy as np

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.distributions import bounds_of_difference, normal_quantile
from polars_eval._formulas.weights import effective_size

_PRIOR_ROWS = 4  # a choice of ours; benchmarks/simulation.py measures the coverage that it gives


def wilson_bounds(share: Floats, n: Floats, level: float) -> tuple[Floats, Floats]:
    """Wilson's (1927) score interval for a proportion of `n` rows."""
    return score_bounds(share, n, normal_quantile(level))


def score_bounds(share: Floats, n: Floats, z: float) -> tuple[Floats, Floats]:
    """The two true proportions p that solve |share − p| = z × √(p(1 − p) / n)."""
    pull = z**2 / n
    centre, margin = share + pull / 2, np.sqrt(pull * (share * (1 - share) + pull / 4))
    lower, upper = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
    return np.where(share == 0, 0.0, lower), np.where(share == 1, 1.0, upper)


def exact_bounds(hits: Floats, misses: Floats, level: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson's interval, which inverts the two binomial tails."""
    from scipy.special import betaincinv

    tail = (1 - level) / 2
    lower, upper = betaincinv(hits, misses + 1, tail), betaincinv(hits + 1, misses, 1 - tail)
    return np.where(hits == 0, 0.0, lower), np.where(misses == 0, 1.0, upper)


def difference_bounds(shares: Floats, n: Floats, level: float) -> tuple[Floats, Floats]:
    """Newcombe's (1998) score interval for the difference of two independent proportions.

    The first row of `shares` and `n` is one sample, and the second row the other. On each side,
    the margins of the two Wilson intervals are added in squares.
    """
    return bounds_of_difference(shares, *wilson_bounds(shares, n, level))


def share_and_size(
    hits: Floats, misses: Floats, hit_squares: Floats, miss_squares: Floats
) -> tuple[Floats, Floats]:
    """A weighted proportion and its effective sample size, from sums of weights and their squares.

    The size n makes p(1 − p) / n the variance of the weighted proportion, also where hits and
    misses have different weights. Heavy rows of a rare outcome may not have turned up yet, so the
    typical weight of each outcome is pulled up toward that of all rows, as if by a few more rows.
    """
    total = hits + misses
    with np.errstate(divide="ignore", invalid="ignore"):
        overall = (hit_squares + miss_squares) / total

        def typical_weight(weights: Floats, squares: Floats) -> Floats:
            seen = np.nan_to_num(effective_size(weights, squares))
            pulled = (weights + _PRIOR_ROWS * overall) / (seen + _PRIOR_ROWS)
            return np.fmax(squares / weights, pulled)

        row_weight = misses * typical_weight(hits, hit_squares)
        row_weight += hits * typical_weight(misses, miss_squares)
        return hits / total, total**2 / row_weight


def p_value_above(
    limit: float, hits: tuple[Floats, Floats], misses: tuple[Floats, Floats], next_weight: Floats
) -> Floats:
    """Clopper and Pearson's one-sided p-value for a true proportion of `limit` or less.

    `hits` and `misses` each hold a total weight and a total squared weight. The test adds one miss
    to those seen, here of the `next_weight`. Each outcome then counts as its effective number of
    rows, and the odds are scaled by their weights.
    """
    from scipy.special import betainc

    (hit, hit_squares), (miss, miss_squares) = hits, misses
    miss, miss_squares = miss + next_weight, miss_squares + next_weight**2
    with np.errstate(divide="ignore", invalid="ignore"):
        per_hit, per_miss = hit_squares / hit, miss_squares / miss
        share = limit * per_miss / (limit * per_miss + (1 - limit) * per_hit)
        return np.where(hit > 0, betainc(hit / per_hit, miss / per_miss, share), 1.0)


def binomial_lower_tail(successes: Floats, failures: Floats, chance: Floats | float) -> Floats:
    """The chance of so few successes or fewer. The counts need not be whole numbers."""
    from scipy.special import betainc

    tail: Floats = betainc(failures, successes + 1, 1 - chance)
    return tail


def mcnemar_p_value(wins: Floats, losses: Floats) -> Floats:
    """McNemar's exact two-sided test of two models on the same rows.

    `wins` and `losses` count the rows that only the first, or only the second, gets right. If the
    models are equally good, each such row goes either way with a chance of ½.
    """
    tail = binomial_lower_tail(np.minimum(wins, losses), np.maximum(wins, losses), 0.5)
    return np.where(wins == losses, 1.0, 2 * tail).clip(max=1.0)


def paired_difference_bounds(
    wins: Floats, losses: Floats, n: Floats, level: float
) -> tuple[Floats, Floats]:
    """Bonett and Price's (2012) interval for the difference of two proportions of the same rows.

    It is Wald's interval for (wins − losses) / n, after one win and one loss have been added.
    """
    centre, discordant = (wins - losses) / (n + 2), (wins + losses + 2) / (n + 2)
    margin = normal_quantile(level) * np.sqrt((discordant - centre**2) / (n + 2))
    return centre - margin, centre + margin
