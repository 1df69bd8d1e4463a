"""Derivatives by central differences, for formulas that can only be evaluated."""

from collections.abc import Callable

import numpy as np

from polars_eval._formulas.arrays import Floats

# Relative to the point. It leaves errors of truncation and of rounding that are both near 1e-10.
FINE_STEP = 1e-5


def central_difference(
    function: Callable[[Floats], Floats], at: Floats, share: float = FINE_STEP
) -> Floats:
    """The derivative of an elementwise function at each point, or 0 where it has none.

    It is measured over a step to each side that is this `share` of the point.
    """
    step = share * np.where(at == 0, 1.0, abs(at))
    slope = (function(at + step) - function(at - step)) / (2 * step)
    return np.where(np.isfinite(slope), slope, 0.0)
