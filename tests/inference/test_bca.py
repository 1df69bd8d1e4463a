"""On skewed errors, BCa's acceleration moves the interval towards the long tail."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import polars_eval as pe

ERRORS = stats.lognorm(1).ppf((np.arange(400) + 0.5) / 400)
RESAMPLES = 100_000


def test_the_interval_is_centred_where_scipys_bca_is():
    """Centres are compared, since our quantiles are Student's and widen both sides."""
    expected = stats.bootstrap(
        (ERRORS,), np.mean, method="BCa", n_resamples=RESAMPLES, batch=5000, random_state=0
    )
    centre = np.mean(expected.confidence_interval)
    tolerance = 0.05 * expected.standard_error

    # With the bias correction alone, the centre is over twice the tolerance away.
    draws = expected.bootstrap_distribution
    bias = stats.norm.ppf(np.mean(draws < ERRORS.mean()))
    unaccelerated = np.quantile(draws, stats.norm.cdf(2 * bias + stats.norm.ppf([0.025, 0.975])))
    assert centre - unaccelerated.mean() > 2 * tolerance

    df = pl.DataFrame({"y": 0.0, "p": ERRORS})
    found = pe.intervals(
        df, truth="y", pred="p", metrics="mae", method="bootstrap", resamples=RESAMPLES
    )
    assert np.mean(found.select("lower", "upper").row(0)) == pytest.approx(centre, abs=tolerance)
