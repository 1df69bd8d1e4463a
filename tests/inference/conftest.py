import numpy as np
import polars as pl
import pytest
from scipy.special import expit


@pytest.fixture(scope="session")
def scores():
    """Two models of a label, with tied scores, weights, 3 groups and 60 users."""
    rng, n = np.random.default_rng(5), 600
    y = rng.random(n) < 0.35
    return pl.DataFrame(
        {
            "y": y,
            "old": expit(rng.normal(size=n) + y - 0.7).round(2).clip(0.01, 0.99),
            "new": expit(rng.normal(size=n) + 1.6 * y - 1).round(2).clip(0.01, 0.99),
            "w": rng.choice([0.0, 0.3, 0.6, 1.0, 2.5], n),
            "g": rng.choice(["a", "b", "c"], n),
            "user": rng.integers(60, size=n),
        }
    )


@pytest.fixture(autouse=True)
def _no_progress_bar(monkeypatch):
    """On a busy machine any run may turn out long."""
    monkeypatch.setattr("polars_eval._progress._PATIENCE", float("inf"))
