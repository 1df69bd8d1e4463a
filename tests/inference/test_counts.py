"""Rows with `counts=` give what those rows give when they are repeated."""

import tracemalloc
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import polars_eval as pe

LABELS = ["accuracy", "precision", "roc_auc", "f1", "average_precision", "log_loss", "tp", "ks"]
LABELS += [
    "ece",
    pe.Metric("ece", strategy="quantile", bins=4),
    "balanced_accuracy",
    pe.Metric("precision_at_k", k=40),
]
NUMBERS = ["mae", "r2", "median_ae", "spearman"]


@pytest.fixture(params=[4, 60], ids=["few copies", "many copies"])
def tallied(scores, request):
    """Many copies are drawn together, and few one by one. Some counts are 0 or null."""
    rng, rows = np.random.default_rng(0), scores.head(120)
    return rows.with_columns(
        c=pl.Series(rng.integers(request.param, size=rows.height)).scatter(3, None),
        amount=pl.col("new") + pl.col("w"),
        day=pl.lit(date(2024, 1, 1)) + pl.duration(days="user"),
        g=pl.col("g") == "a",
    )


def expanded(df):
    return df[np.repeat(np.arange(df.height), df["c"].fill_null(0))]


def assert_as_expanded(verb, df, **arguments):
    found, expected = verb(df, counts="c", **arguments), verb(expanded(df), **arguments)
    assert found["lower"].count() > 0
    assert_frame_equal(found, expected, rel_tol=1e-9, abs_tol=1e-12)


@pytest.mark.parametrize("cluster", [None, "user"])
@pytest.mark.parametrize(("truth", "metrics"), [("y", LABELS), ("amount", NUMBERS)])
def test_intervals_and_compare(tallied, truth, metrics, cluster):
    metrics = {str(metric): metric for metric in metrics}
    arguments = {"truth": truth, "pred": "new", "metrics": metrics, "cluster": cluster, "by": "g"}
    assert_as_expanded(pe.intervals, tallied, **arguments, resamples=200)
    arguments["metrics"] = list(metrics.values())[:4]
    assert_as_expanded(pe.compare, tallied, **arguments, reference="old", resamples=20)


@pytest.mark.parametrize("metric", ["recall", "brier", "roc_auc"])
def test_weak_segments(tallied, metric):
    arguments = {"truth": "y", "pred": "new", "metric": metric, "over": ["old", "day", "g"]}
    depth = 1 if metric == "roc_auc" else 2
    assert_as_expanded(pe.weak_segments, tallied, **arguments, depth=depth, min_rows=10)


BILLIONS = pl.DataFrame(
    {"y": [1, 1, 0, 0] * 2, "p": [1, 0, 1, 0] * 2, "s": list("aaaabbbb")}
).with_columns(c=pl.Series([3, 1, 2, 4] * 2) * 10**9 + pl.Series([0, 200_000] + [0] * 6))


def test_billions_of_rows_need_no_memory():
    arguments = {"truth": "y", "pred": "p", "counts": "c"}
    pe.weak_segments(BILLIONS.with_columns(c=50), **arguments, metric="recall", over="s")  # imports
    tracemalloc.start()
    found = pe.intervals(BILLIONS, **arguments, metrics="recall", method="bootstrap")
    exact, resampled = (
        pe.weak_segments(BILLIONS, **arguments, metric=metric, over="s").row(0, named=True)
        for metric in ("recall", "youden_j")
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6

    assert found["n"].item() == BILLIONS["c"].sum()
    width = (found["upper"] - found["lower"]).item()
    assert width == pytest.approx(2 * 1.96 * (0.75 * 0.25 / 8e9) ** 0.5, rel=0.1)
    z = (0.75 - 3 / 4.0002) / (0.75 * 0.25 * 2 / 4e9) ** 0.5
    assert exact["p_adjusted"] == pytest.approx(2 * stats.norm.sf(z), rel=0.01)
    error = ((0.75 * 0.25 / 4e9 + 2 / 9 / 6e9) * 2) ** 0.5
    assert resampled["segment"] == "s = a"
    assert resampled["upper"] - resampled["lower"] == pytest.approx(2 * 1.96 * error, rel=0.2)


def test_weak_segments_points_whole_weights_to_counts():
    arguments = {"truth": "y", "pred": "p", "metric": "accuracy", "over": "s"}
    notes = pe.weak_segments(BILLIONS, **arguments, weight="c", min_rows=2)["note"]
    assert notes.str.contains("pass them as counts=").to_list() == [True, True]
    assert pe.weak_segments(BILLIONS, **arguments, counts="c")["note"].to_list() == [None, None]
    with pytest.raises(pe.InputError, match="must be whole numbers"):
        pe.weak_segments(BILLIONS, **arguments, counts=pl.lit(0.5))
