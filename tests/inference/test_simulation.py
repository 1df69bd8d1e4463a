"""Small, seeded runs of benchmarks/simulation.py. The limits allow for so few trials."""

from dataclasses import replace

import pytest

from benchmarks import simulation
from benchmarks.simulation import CLUSTERED, METRICS, PLAIN, SKEWED, WEIGHTED

WORLDS = pytest.mark.parametrize("world", [PLAIN, WEIGHTED, CLUSTERED], ids=lambda w: w.name)


@WORLDS
def test_intervals_cover_the_true_value(world):
    truths = simulation.true_values(world, METRICS, rows=100_000)
    shares = [simulation.coverage(world, m, truths[m], 30, resamples=200) for m in METRICS]
    assert min(shares) >= 0.8
    assert 0.9 <= sum(shares) / len(shares) < 1


@WORLDS
def test_compare_seldom_tells_equal_models_apart(world):
    metrics = ["mae", "accuracy", "f1", "roc_auc"]
    shares = [simulation.rejections(world, m, 30, resamples=50) for m in metrics]
    assert sum(shares) / len(shares) <= 0.1


@pytest.mark.parametrize(
    ("world", "metric", "trials"),
    [(PLAIN, "accuracy", 50), (SKEWED, "mae", 50), (PLAIN, "roc_auc", 10)],
)
def test_noise_seldom_has_a_weak_segment(world, metric, trials):
    assert simulation.alarms(replace(world, rows=50 * 30), metric, trials, 50) <= 0.1


@pytest.mark.parametrize("metric", ["mae", "accuracy", "roc_auc"])
def test_a_planted_segment_is_found(metric):
    assert simulation.alarms(PLAIN, metric, 10, 5, planted=True) >= 0.8
