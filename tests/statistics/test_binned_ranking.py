import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.special import expit

import polars_eval as pe
from tests.references import sample

METRICS = [
    *("roc_auc", "average_precision", "gini", "ks"),
    pe.Metric("recall_at_precision", min_precision=0.6),
    pe.Metric("precision_at_recall", min_recall=0.5),
    pe.Metric("lift_at_k", k=0.1),
]
CONTINUOUS = {
    "probabilities": expit,
    "logits": lambda z: z * 1e3,
    "tiny": lambda z: z * 1e-200,
    "offset": lambda z: z + 1e9,
    "skewed": lambda z: np.exp(8 * z),
    "overconfident": lambda z: expit(6 * z + 6),
}


def data(shape, n=100_000):
    rng = np.random.default_rng(0)
    y = rng.random(n) < 0.3
    return pl.DataFrame({"y": y, "p": shape(rng.normal(size=n) + y), "w": rng.random(n)})


@pytest.fixture(autouse=True)
def _several_batches(monkeypatch):
    monkeypatch.setattr("polars_eval._statistics.gather._BATCH_ROWS", 40_000)


def bounded_report(df, bins, metrics=METRICS, **arguments):
    exact = df.eval.report(truth="y", pred="p", metrics=metrics, **arguments)
    binned = df.eval.report(truth="y", pred="p", metrics=metrics, approx_bins=bins, **arguments)
    for name in exact.columns:
        if f"{name}_error" in binned:
            assert binned[name].is_null().equals(exact[name].is_null())
            assert ((binned[name] - exact[name]).abs() <= binned[f"{name}_error"] + 1e-12).all()
    return binned


@pytest.mark.parametrize("shape", CONTINUOUS)
def test_the_bound_holds_and_is_tight(shape):
    df = data(CONTINUOUS[shape])
    assert 0 < bounded_report(df, 4096)["roc_auc_error"].item() <= 1e-3
    assert bounded_report(df, 8, weight="w")["roc_auc_error"].item() > 1e-3


def test_ties_add_no_error():
    assert bounded_report(data(np.round), 256)["roc_auc_error"].item() == 0
    mostly_zero = data(lambda z: z.clip(1.5) - 1.5)
    assert bounded_report(mostly_zero, 256)["roc_auc_error"].item() < 1 / 256 / 2


@given(st.lists(st.tuples(st.booleans(), st.floats(-9, 9), st.integers(0, 3))), st.integers(1, 4))
def test_the_bound_holds_for_any_rows(rows, bins):
    df = pl.DataFrame(rows, {"y": pl.Boolean, "p": pl.Float64, "w": pl.Int64}, orient="row")
    assert bounded_report(df, bins, weight="w").height == 1


def test_groups_and_class_probabilities():
    binned = bounded_report(sample("classes", 900), 16, ["roc_auc", "average_precision"], by="g")
    assert (binned["roc_auc_error"] > 0).all()


def test_row_order_does_not_matter():
    df = data(expit)
    reports = [
        rows.eval.report(truth="y", pred="p", metrics=METRICS, approx_bins=64)
        for rows in (df, df.sort("p"), df.sort("y", "w"))
    ]
    for other in reports[1:]:
        assert_frame_equal(other, reports[0], rel_tol=1e-12)


def test_every_binned_row_of_a_sweep_is_exact():
    df, shared = data(expit), {"truth": "y", "pred": "p", "cost": {"fp": 1, "fn": "w"}}
    binned = df.eval.threshold_sweep(approx_bins=100, **shared)
    assert 90 <= binned.height <= 101
    exact = df.eval.threshold_sweep(**shared).join(binned, on="threshold", how="semi")
    assert_frame_equal(binned, exact, rel_tol=1e-10)
