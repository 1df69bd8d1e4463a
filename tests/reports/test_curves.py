import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import calibration
from sklearn import metrics as sk

import polars_eval as pe
from tests.references import CLASSES, sample

INF = float("inf")


@pytest.mark.parametrize("weight", [None, "w"])
def test_curves_against_scikit_learn(weight):
    df = sample("scores", 200).with_columns(pl.col("w") + 0.5)
    ours, w = {"truth": "y", "pred": "p", "weight": weight}, weight and df["w"]
    fpr, tpr, _ = sk.roc_curve(df["y"], df["p"], sample_weight=w, drop_intermediate=False)
    np.testing.assert_allclose(df.eval.roc_curve(**ours).select("fpr", "tpr"), np.c_[fpr, tpr])
    precision, recall, _ = sk.precision_recall_curve(df["y"], df["p"], sample_weight=w)
    pr = df.eval.pr_curve(**ours)
    assert pr.row(0) == ("p", INF, 0.0, None)
    np.testing.assert_allclose(pr[1:, 2:], np.c_[recall, precision][-2::-1])


def test_gain_curve():
    df = pl.DataFrame({"y": [1, 0, 1, 0], "p": [4, 2, 2, 1]})
    assert df.eval.gain_curve(truth="y", pred="p").drop("model").rows() == [
        (INF, 0.0, 0.0, None),
        (3.0, 0.25, 0.5, 2.0),
        (1.5, 0.75, 1.0, 4 / 3),
        (-INF, 1.0, 1.0, 1.0),
    ]


def test_one_class_has_no_rate_for_the_other():
    curve = pl.DataFrame({"y": [0], "p": [0.5]}).eval.roc_curve(truth="y", pred="p")
    assert curve.select("fpr", "tpr").rows() == [(0.0, None), (1.0, None)]


def test_a_curve_per_class():
    df = sample("classes", 120)
    curves = df.eval.roc_curve(truth="y", pred="p")
    assert curves.columns == ["model", "label", "threshold", "fpr", "tpr"]
    assert curves["label"].unique(maintain_order=True).to_list() == CLASSES
    for (label,), curve in curves.group_by("label"):
        expected = sk.roc_auc_score(df["y"] == label, df["p"].struct[label])
        assert sk.auc(curve["fpr"], curve["tpr"]) == pytest.approx(expected)


@pytest.mark.parametrize(("dtype", "width"), [(pl.Float32, 32), (pl.Float64, 64)])
@given(data=st.data())
def test_each_row_of_a_sweep_is_the_decision_at_its_threshold(dtype, width, data):
    floats = st.floats(allow_nan=False, allow_infinity=False, width=width)
    scores = pl.Series(data.draw(st.lists(floats, min_size=1, max_size=8)), dtype=dtype)
    scores = pl.concat([scores, pl.Series(np.nextafter(scores.to_numpy(), 0))])
    df = pl.DataFrame({"p": scores, "y": np.arange(len(scores)) % 2})
    sweep = df.eval.threshold_sweep(truth="y", pred="p")
    assert sweep.height == scores.n_unique() + 1
    for threshold, tp, fp in sweep.select("threshold", "tp", "fp").rows():
        assert tp + fp == (scores > threshold).sum()
        assert tp == df.select(pe.tp("p", truth="y", threshold=threshold)).item()
    again = df.eval.threshold_sweep(truth="y", pred="p", thresholds=sweep["threshold"])
    assert again.equals(sweep)


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
@pytest.mark.parametrize("n", [7, 101, 256])
def test_calibration_against_scikit_learn(strategy, n):
    rng = np.random.default_rng(n)
    df = pl.DataFrame({"y": np.arange(n) % 2, "p": rng.choice(rng.random(n), n)})
    curve = df.eval.calibration_curve(truth="y", pred="p", bins=8, strategy=strategy)
    expected = calibration.calibration_curve(df["y"], df["p"], n_bins=8, strategy=strategy)
    np.testing.assert_allclose(curve.select("observed", "mean_pred").to_numpy().T, expected)
    assert curve["n"].sum() == n
