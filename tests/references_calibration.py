"""The calibration metrics, by statsmodels and scikit-learn."""

import numpy as np
from scipy.special import logit
from sklearn.isotonic import IsotonicRegression
from statsmodels.discrete.discrete_model import Logit


def slope(y, p):
    return Logit(y, np.c_[np.ones(len(p)), logit(p)]).fit(disp=False, tol=1e-12).params[1]


def intercept(y, p):
    return Logit(y, np.ones(len(p)), offset=logit(p)).fit(disp=False, tol=1e-12).params[0]


def _recalibrated(y, p):
    return np.mean((IsotonicRegression().fit_transform(p, y) - y) ** 2)


def miscalibration(y, p):
    return np.mean((p - y) ** 2) - _recalibrated(y, p)


def discrimination(y, p):
    return np.var(y) - _recalibrated(y, p)


def _summed(of_class):
    return lambda y, p: sum(of_class((y == at) * 1.0, each) for at, each in enumerate(p.T))


def cases(Case):
    return [
        Case("calibration_slope", "scores", slope),
        Case("calibration_intercept", "scores", intercept),
        Case("brier_miscalibration", "scores", miscalibration),
        Case("brier_miscalibration", "classes", _summed(miscalibration)),
        Case("brier_discrimination", "scores", discrimination),
        Case("brier_discrimination", "classes", _summed(discrimination)),
    ]
