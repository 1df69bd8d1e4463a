"""How large a test set must be."""

import math

from polars_eval._formulas.distributions import normal_quantile
from polars_eval._inputs.arguments import Fraction, Share, checked


def required_test_size(expected: float = 0.9, margin: float = 0.02, level: float = 0.95) -> int:
    """The rows needed to measure a proportion near `expected` to within ± `margin`.

    They are rows of the metric's denominator: all rows for accuracy, positives for recall. The
    number is z² × expected × (1 − expected) / margin². That falls to 0 near 0 and 1, so it is at
    least what a test without one mistake needs for its Wilson interval to stay within the margin.

    Examples
    --------
    >>> import polars_eval as pe
    >>> pe.required_test_size(expected=0.9, margin=0.02)
    865
    """
    checked("expected", expected, Share)
    checked("margin", margin, Fraction)
    z = normal_quantile(checked("level", level, Fraction))
    return math.ceil(z**2 * max(expected * (1 - expected) / margin**2, (1 - margin) / margin))
