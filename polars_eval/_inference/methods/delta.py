"""The delta method: an interval from the rows' influences, with no resampling.

It assumes that the metric is nearly linear over its sampling error, which holds in large samples.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.distributions import skewed_margins, summed_degrees, t_quantile, t_test
from polars_eval._formulas.scales import Scale
from polars_eval._inference.error_terms import ErrorTerms
from polars_eval._inference.methods.estimate import BIASED, FEW_DEGREES, NO_SPREAD, dominated
from polars_eval._inference.methods.support import FEW
from polars_eval._inference.sample import Sample

_GRADIENT_ERROR = 1e-9  # relative; rows whose influences differ by less do not vary
_COARSE_STEP, _ROUGHNESS = 0.02, 0.1  # relative: the step, and how much it may move the variance
_CLEAR_OF_NOISE = 3  # margins; our choice, measured in benchmarks/dependence.py
_NOT_SMOOTH = "the metric's formula has steps near this value, so the interval is rough"
_TOO_LARGE = "the errors are too large for a float to hold their spread"


def delta(sample: Sample, level: float) -> pl.DataFrame:
    """Bounds one metric or the difference of two, for rows, clusters or times as in the sample."""
    found = from_terms(sample, sample.linearised[0], sample.error_terms, level)
    if not sample.metrics[0].declared.is_custom:
        return found
    # A user's formula may have steps, as from rounding, that its slope at one point does not show.
    fine, coarse = (
        sum(terms.variance for terms in each.error_terms)
        for each in (sample, replace(sample, step=_COARSE_STEP))
    )
    is_smooth = pl.Series(np.isclose(fine, coarse, rtol=_ROUGHNESS, atol=0))
    rough = pl.when(~is_smooth).then(pl.lit(_NOT_SMOOTH))
    return found.with_columns(
        caveat=pl.coalesce(rough, "caveat"), is_reliable=pl.col("is_reliable") & is_smooth
    )


def from_terms(
    sample: Sample, values: Floats, sources: Sequence[ErrorTerms], level: float
) -> pl.DataFrame:
    """Makes a t interval from the error terms of one value, or of the difference of two.

    Heavy tails lower its degrees of freedom, and one value's interval follows the skew of the
    terms. Both are as in the bootstrap, so that the two agree. Blocks of time are too few to show a
    skew, so there one value's interval is symmetric on the log or logit scale, unless noise
    inflates the metric, so that its true value may well be 0. `is_reliable` is false for a metric
    of counts whose variance rests on a few rows.
    """
    declared, value = sample.metrics[0].declared, values[0] - values[1:].sum(axis=0)
    variances, skews, each_degrees = np.array([each.moments for each in sources]).swapaxes(0, 1)
    error, degrees = np.sqrt(variances.sum(axis=0)), summed_degrees(variances, each_degrees)
    noise = _GRADIENT_ERROR * abs(values).max(axis=0)
    is_flat = error * np.sqrt(sample.sizes) <= noise
    error[is_flat | np.isinf(error)] = np.nan
    margin, p_value = t_test(value, error, degrees, level)
    p_value[is_flat & (abs(value) <= noise)] = 1.0
    is_inflated = declared.biased_upwards or declared.fits_noise
    is_noise = is_inflated & (values.min(axis=0) < _CLEAR_OF_NOISE * margin)
    if len(values) == 2 or is_inflated:
        lower, upper = value - margin, value + margin
    elif sources[0].shows_shape:
        lower, upper = value + error * skewed_margins(t_quantile(level, degrees), skews[0])
    else:
        lower, upper = Scale(*declared.bounds).bounds(value, margin)
    is_dominated = (degrees < FEW_DEGREES) & sources[0].shows_shape
    caveat = pl.coalesce(
        pl.when(pl.Series(is_flat)).then(pl.lit(NO_SPREAD)),
        pl.when(pl.Series(np.isinf(variances).any(axis=0))).then(pl.lit(_TOO_LARGE)),
        pl.when(pl.Series(is_noise)).then(pl.lit(BIASED)),
        pl.when(pl.Series(is_dominated)).then(pl.lit(dominated(sample.noun))),
    )
    found = pl.DataFrame({"lower": lower, "upper": upper, "p_value": p_value}, nan_to_null=True)
    is_reliable = (degrees >= FEW) | (declared.family.task != "decision")
    return found.with_columns(caveat=caveat, is_reliable=is_reliable)
