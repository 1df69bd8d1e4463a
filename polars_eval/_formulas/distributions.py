"""Critical values and p-values of the normal distribution and of Student's t.

SciPy is imported within the functions, since loading it would slow every import of the package.
"""

from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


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


def t_critical_value(chance: float, degrees: ArrayLike) -> Any:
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
