"""Temperature scaling, which divides the logarithms of class probabilities by one number.

A temperature above 1 makes a model less sure of itself. The order of the classes never changes.
"""

import numpy as np

from polars_eval._formulas.arrays import Floats, Ints
from polars_eval._metrics.probability import EPS

_WIDEST = 1e6  # a temperature beyond this, or under its inverse, counts as no fit


def scaled(probabilities: Floats, temperature: Floats | float) -> Floats:
    """Scales a row of class probabilities for each case. Zeros are first raised to EPS."""
    from scipy.special import softmax

    logits = np.log(probabilities.clip(min=EPS))
    return np.asarray(softmax(logits / np.reshape(temperature, (-1, 1)), axis=1))


def fit_temperature(probabilities: Floats, actual: Ints, weight: Floats) -> float:
    """The temperature with the least log loss, given each row's `actual` class by its position.

    The loss is convex in 1 / temperature, so its slope has at most one root. There is none, and the
    result is NaN, if the likeliest class is always right or the model is worse than guessing.
    """
    from scipy.optimize import brentq

    logits = np.log(probabilities.clip(min=EPS))
    lead = logits - logits[np.arange(len(actual)), actual][:, None]

    def slope(log_temperature: float) -> float:
        return float(weight @ (scaled(probabilities, np.exp(log_temperature)) * lead).sum(axis=1))

    reach = np.log(_WIDEST)
    if not slope(reach) < 0 < slope(-reach):
        return np.nan
    return float(np.exp(brentq(slope, -reach, reach, xtol=1e-12)))
