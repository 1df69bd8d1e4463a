"""How large a sample a two-sided test needs to find a difference, and what it finds at a size."""

import numpy as np

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.distributions import normal_quantile


def _quantiles(level: float, power: float) -> tuple[float, float]:
    return normal_quantile(level), normal_quantile(2 * power - 1)


def size_needed(variance: Floats, diff: float, level: float, power: float) -> Floats:
    """The number of independent units, each with this variance, for a t-test to find `diff`.

    It is (z + z_power)² × variance / diff², plus z² / 2 because the variance is estimated.
    """
    z, z_power = _quantiles(level, power)
    return (z + z_power) ** 2 * variance / diff**2 + z**2 / 2


def detectable(variance: Floats, n: Floats, level: float, power: float) -> Floats:
    """The least difference that a t-test finds in `n` such units. It inverts `size_needed`."""
    z, z_power = _quantiles(level, power)
    return np.asarray((z + z_power) * np.sqrt(variance / (n - z**2 / 2)))


def pairs_needed(discordant: Floats, diff: Floats | float, level: float, power: float) -> Floats:
    """The number of rows for McNemar's exact test to find a difference in accuracy.

    `discordant` is the share p of rows that only one model gets right, which is at least `diff`.
    The normal test needs (z√p + z_power √(p − diff²))² / diff² rows. The exact test is more
    cautious, so we add three quarters of what a continuity correction would. That share is our
    choice, and benchmarks/decisions.py measures the power that it gives.
    """
    (z, z_power), share = _quantiles(level, power), np.maximum(discordant, diff)
    n = (z * np.sqrt(share) + z_power * np.sqrt(share - diff**2)) ** 2 / diff**2
    return np.asarray(n / 4 * (1 + np.sqrt(1 + 3 / (n * diff))) ** 2)


def detectable_in_pairs(discordant: Floats, n: Floats, level: float, power: float) -> Floats:
    """The least difference that McNemar's test finds in `n` rows, by bisection; NaN if none."""
    low, high = np.zeros_like(n), np.ones_like(n)
    for _ in range(40):
        middle = (low + high) / 2
        is_found = pairs_needed(discordant, middle, level, power) <= n
        low, high = np.where(is_found, low, middle), np.where(is_found, middle, high)
    return np.where(high < 1, high, np.nan)
