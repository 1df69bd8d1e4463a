"""Critical values and p-values of the normal distribution and of Student's t.

SciPy is imported within the functions, since loading it would slow every import of the package.
"""

from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from polars_eval._formulas.arrays import Floats


def normal_quantile(level: float) -> float:
    """The half-width, in standard errors, of a two-sided normal interval: 1.96 for 0.95."""
    return -NormalDist().inv_cdf((1 - level) / 2)


def normal_tail(z: ArrayLike) -> Any:
    """The chance that a standard normal variable exceeds `z`."""
    from scipy.special import ndtr

    return ndtr(np.negative(z))


def t_quantile(level: float, degrees: ArrayLike) -> Any:
    """The half-width, in standard errors, of a two-sided t interval."""
    return t_critical_value((1 - level) / 2, degrees)


def t_over_z(level: float, degrees: float) -> float:
    """How much wider Student's t makes an interval than the normal distribution does."""
    return float(t_quantile(level, degrees) / normal_quantile(level))


def t_critical_value(chance: Floats | float, degrees: ArrayLike) -> Any:
    """The value that Student's t exceeds with this chance."""
    from scipy.special import stdtrit

    return -stdtrit(degrees, chance)


def t_tail(t: ArrayLike, degrees: ArrayLike) -> Any:
    """The chance that Student's t exceeds `t`, which is a one-sided p-value."""
    from scipy.special import stdtr

    return stdtr(degrees, np.negative(t))


def t_test(value: Any, error: Any, degrees: ArrayLike, level: float) -> tuple[Any, Any]:
    """The margin of a two-sided t interval, and the p-value of a true value of 0.

    `error` is the value's standard error. The two agree: the p-value is under 1 − `level` just when
    the value is more than its margin away from 0.
    """
    return error * t_quantile(level, degrees), 2 * t_tail(abs(value) / error, degrees)


def heavy_tail_degrees(fourth_powers: Any, n_blocks: Any, n_units: Any) -> Any:
    """The degrees of freedom of a jackknife variance, which are few if outliers make it up.

    This is Satterthwaite's rule, ν = 2 / (the relative variance of the variance), and that relative
    variance is 2 / (n − 1) plus the excess kurtosis over the number of blocks. `fourth_powers` is
    Σu⁴ over the blocks' contributions u, scaled so that Σu² is 1. Tails that are lighter than
    normal earn nothing.
    """
    if_normal = 3 * (n_blocks - 1) / (n_blocks * (n_blocks + 1))
    return 1 / (1 / (n_units - 1) + np.maximum(fourth_powers - if_normal, 0.0) / 2)


def chi_square_tail(statistic: ArrayLike, degrees: ArrayLike) -> Any:
    """The chance that a χ² variable exceeds `statistic`."""
    from scipy.special import chdtrc

    return chdtrc(degrees, np.maximum(statistic, 0))


def summed_degrees(variances: Floats, degrees: Floats) -> Floats:
    """Satterthwaite's degrees of freedom for the sum of independent variances, given as rows."""
    shares = variances / variances.sum(axis=0)
    return np.asarray(1 / np.where(shares > 0, shares**2 / degrees, 0.0).sum(axis=0))


def skewed_margins(quantile: Floats, skew: Floats) -> Floats:
    """The distances, in standard errors, from an estimate to its lower and upper bound.

    This is the limit of the BCa interval for a statistic that is linear in its rows: w / (1 − aw)²,
    with w = a ± `quantile` and the acceleration a = `skew` / 6. As there, we limit the denominator.
    """
    acceleration = skew / 6
    w = acceleration + np.stack([-quantile, quantile])
    shrunk = np.maximum(1 - acceleration * w, 0.5)
    lower, upper = w / shrunk**2
    return np.stack([np.minimum(lower, 0), np.maximum(upper, 0)])


def tail_index(values: Floats, k: int) -> float:
    """Hill's estimate of α from the `k` largest values, if P(X > x) falls as x to the power −α.

    The variance is infinite if α is 2 or less.
    """
    top = np.partition(values, -k - 1)[-k - 1 :]
    return float(1 / np.log(top[1:] / top[0]).mean())


def bounds_of_difference(values: Floats, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Bounds on the first of two independent estimates minus the second, from their own bounds.

    Each array has the two as its rows. On each side, the two margins that matter there are added in
    squares, so skewed intervals give a skewed one.
    """
    below, above, diff = values - lower, upper - values, values[0] - values[1]
    return diff - np.hypot(below[0], above[1]), diff + np.hypot(above[0], below[1])


def p_value_of_bounds(value: Floats, lower: Floats, upper: Floats, level: float) -> Floats:
    """The two-sided p-value of a true value of 0 that agrees with an interval.

    The margin that faces 0 is read as that of a normal interval.
    """
    margin = np.where(value > 0, value - lower, upper - value)
    return np.asarray(np.minimum(2 * normal_tail(normal_quantile(level) * abs(value) / margin), 1))
