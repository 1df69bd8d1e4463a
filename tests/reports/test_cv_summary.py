import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

import polars_eval as pe
from tests.references import sample


def summary(df, metrics, **arguments):
    return df.eval.cv_summary(truth="y", pred="p", metrics=metrics, **arguments)


def test_pooled_beside_the_spread_over_folds():
    df = sample("scores", 200).eval.with_folds(pe.KFold(5, stratify="y"))
    aucs = [sk.roc_auc_score(part["y"], part["p"]) for part in df.partition_by("fold")]
    assert summary(df, "roc_auc").row(0) == pytest.approx(
        (
            "p",
            "roc_auc",
            sk.roc_auc_score(df["y"], df["p"]),
            np.mean(aucs),
            np.std(aucs, ddof=1),
            5,
            5,
            None,
        )
    )


def test_pooled_r2_merges_the_folds_moments():
    df = sample("amounts", 90).with_columns(pl.col("y", "p") + 1e6)
    expected = sk.r2_score(df["y"], df["p"], sample_weight=df["w"])
    assert summary(df, "r2", folds="g", weight="w")["pooled"].item() == pytest.approx(expected)


def test_null_is_no_fold():
    df = sample("amounts", 90).with_columns(fold=pl.col("g").replace(0, None))
    assert_frame_equal(summary(df, "regression"), summary(df.drop_nulls(), "regression"))
    assert summary(df, "mae")["n_folds"].item() == 2


def test_leave_one_out_warns_about_pooled_auc():
    y = np.array([1, 0, 0] * 5)
    df = pl.DataFrame({"y": y, "p": (y.sum() - y) / 14, "fold": range(15)})
    auc, recall = summary(df, ["roc_auc", "recall"]).rows(named=True)
    assert (auc["pooled"], auc["mean"], auc["n_folds"], auc["n_defined"]) == (0, None, 15, 0)
    assert "class shares differ between folds" in auc["note"]
    assert recall["note"] == "recall: undefined in 10 of 15 folds, which the mean leaves out"
