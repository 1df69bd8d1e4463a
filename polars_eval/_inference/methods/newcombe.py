"""An interval for an AUC of few rows, or one near 0 or 1, where DeLong's covers too seldom."""

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.distributions import (
    normal_quantile,
    t_quantile,
)
from polars_eval._inference.methods.delong import Placements
from polars_eval._inference.sample import Sample

_HALVINGS = 60


def newcombe(sample: Sample, level: float) -> pl.DataFrame:
    """The outer bounds of Newcombe's (2006) score interval and DeLong's on the logit scale.

    Newcombe's allows for misranked rows that have not turned up, but assumes a shape for the
    scores. DeLong's assumes none, but has no width when every row is ranked alike. Both need
    independent rows.
    """
    placed = Placements.of(sample)
    auc = placed.value.clip(0.0, 1.0)
    assumed = _score_bounds(auc, placed.effective_sizes, level)
    seen = np.where(placed.is_flat, np.nan, _logit_bounds(auc, placed, level))
    bounds = {"lower": np.fmin(assumed[0], seen[0]), "upper": np.fmax(assumed[1], seen[1])}
    return pl.DataFrame(bounds, nan_to_null=True)


def _score_bounds(auc: Floats, effective_sizes: Floats, level: float) -> Floats:
    """Finds by bisection the two true AUCs θ that lie z of their standard errors from `auc`.

    The variance is θ(1 − θ) × (1 + (n − 1) × ((1 − θ) / (2 − θ) + θ / (1 + θ))) / (n₊n₋), where n
    is the mean of the two classes' sizes.
    """
    z, others, pairs = (
        normal_quantile(level),
        effective_sizes.mean(axis=0) - 1,
        effective_sizes.prod(axis=0),
    )
    inside, outside = np.stack([auc, auc]), np.stack([np.zeros_like(auc), np.ones_like(auc)])
    for _ in range(_HALVINGS):
        true = (inside + outside) / 2
        shape = (1 - true) / (2 - true) + true / (1 + true)
        fits = (auc - true) ** 2 <= z**2 * true * (1 - true) * (1 + others * shape) / pairs
        inside, outside = np.where(fits, true, inside), np.where(fits, outside, true)
    return outside


def _logit_bounds(auc: Floats, placed: Placements, level: float) -> Floats:
    """DeLong's interval on the logit scale, with Welch's degrees of freedom for the two classes."""
    from scipy.special import expit, logit

    degrees = placed.error**4 / (placed.variances**2 / (placed.effective_sizes - 1)).sum(axis=0)
    margin = t_quantile(level, degrees.clip(min=1)) * placed.error / (auc * (1 - auc))
    bounds: Floats = expit(logit(auc) + np.stack([-margin, margin]))
    return bounds
