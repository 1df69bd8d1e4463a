"""Figures that yardstick and pROC publish, and scikit-learn's on its bundled digits."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from sklearn import datasets, linear_model
from sklearn import metrics as sk

import polars_eval as pe


def test_published_values(published_data):
    published = pl.read_csv(published_data / "published.csv")
    rows = published.filter(pl.col("what").is_in(["value", "best_threshold"]))
    assert rows.height > 40
    for row in rows.iter_rows(named=True):
        df = pl.read_csv(published_data / row["file"])
        if row["rows"]:
            column, wanted = row["rows"].split("=")
            df = df.filter(pl.col(column) == wanted)
        names, options = row["pred"].split(), json.loads(row["options"] or "{}")
        pred = pl.struct(names) if len(names) > 1 else names[0]
        shared = {"truth": row["truth"], "weight": row["weight"], **options}
        if row["what"] == "value":
            found = df.select(getattr(pe, row["metric"])(pred, **shared)).item()
        else:
            found = df.eval.best_threshold(pred=pred, maximize=row["metric"], **shared)[
                "threshold"
            ].item()
        assert found == pytest.approx(row["value"], abs=row["tolerance"]), row


def test_digits():
    X, y = datasets.load_digits(return_X_y=True)
    model = linear_model.LogisticRegression().fit(X[:200] / 16, y[:200])
    y, chances = y[200:], model.predict_proba(X[200:] / 16)
    guess = chances.argmax(axis=1)
    expected = {
        "accuracy": sk.accuracy_score(y, guess),
        "balanced_accuracy": sk.balanced_accuracy_score(y, guess),
        "f1": sk.f1_score(y, guess, average="macro"),
        "mcc": sk.matthews_corrcoef(y, guess),
        "log_loss": sk.log_loss(y, chances),
        "brier": ((chances - np.eye(10)[y]) ** 2).sum(axis=1).mean(),
        "roc_auc": sk.roc_auc_score(y, chances, multi_class="ovr"),
        "top_k_accuracy": sk.top_k_accuracy_score(y, chances),
    }
    report = pl.DataFrame({"y": y, "p": chances}).eval.report(
        truth="y", pred="p", metrics=["multiclass", *list(expected)[4:]], classes=model.classes_
    )
    assert report.select(*expected).row(0, named=True) == pytest.approx(expected)


def test_a_thousand_classes():
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 1000
    chances = softmax(rng.normal(size=(2000, 1000)) + 3 * np.eye(1000)[y], axis=1)
    df = pl.DataFrame({"y": y, "p": pl.DataFrame(chances, list(map(str, range(1000)))).to_struct()})
    result = df.select(
        pe.f1("p", truth="y", average="macro"),
        pe.log_loss("p", truth="y"),
        pe.roc_auc("p", truth="y"),
    )
    ranks = chances.argsort(axis=0).argsort(axis=0)[np.arange(2000), y]
    auc = (ranks.sum() / 1000 - 1) / (2 * 1998)  # Mann-Whitney, with two positives a class
    f1 = sk.f1_score(y, chances.argmax(axis=1), average="macro")
    assert result.row(0) == pytest.approx((f1, sk.log_loss(y, chances), auc))
    assert df.eval.confusion_matrix(truth="y", pred="p").height == 1_000_000


def test_isotonic_recalibration_of_the_niamey_forecasts(published_data):
    """Dimitriadis, Gneiting and Jordan's Brier score of EMOS, less its miscalibration."""
    df = pl.read_csv(published_data / "niamey.csv")
    fit = pe.fit_calibration(df, truth="obs", pred="EMOS", method="isotonic")
    scores = pe.brier("^EMOS.*$", truth="obs").round(3)
    assert pe.recalibrate(df, pred="EMOS", fit=fit).select(scores).row(0) == (0.232, 0.214)
