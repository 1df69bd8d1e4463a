"""Result frames made with scikit-learn, so that the charts are tested apart from the verbs."""

import numpy as np
import polars as pl
from sklearn import metrics


def sample(rows=400, separation=1.5, seed=0):
    """Truth and scores, with 30% positives."""
    random = np.random.default_rng(seed)
    truth = random.random(rows) < 0.3
    return truth, 1 / (1 + np.exp(1.3 - separation * truth - random.normal(size=rows)))


def keyed(frame, keys):
    keys = keys if "model" in keys else keys | {"model": "m"}
    return frame.select(*(pl.lit(value).alias(name) for name, value in keys.items()), pl.all())


def sweep(truth, score, **keys):
    fpr, tpr, scores = metrics.roc_curve(truth, score, drop_intermediate=False)
    positives, negatives = int(np.sum(truth)), int(len(truth) - np.sum(truth))
    tp, fp = np.rint(tpr * positives).astype(int), np.rint(fpr * negatives).astype(int)
    scores = scores.astype(np.asarray(score).dtype)
    thresholds = np.r_[np.inf, scores[1:-1] / 2 + scores[2:] / 2, -np.inf].astype(float)
    counts = {"tp": tp, "fp": fp, "fn": positives - tp, "tn": negatives - fp}
    frame = pl.DataFrame({"threshold": thresholds, **counts}).with_columns(
        flag_rate=(pl.col("tp") + pl.col("fp")) / len(truth),
        precision=(pl.col("tp") / (pl.col("tp") + pl.col("fp"))).fill_nan(None),
        recall=tpr,
        f1=2 * tp / (tp + fp + positives),
    )
    return keyed(frame, keys)


def roc_curve(truth, score, **keys):
    fpr = pl.col("fp") / (pl.col("fp") + pl.col("tn"))
    return keyed(sweep(truth, score).select("threshold", fpr=fpr, tpr="recall"), keys)


def pr_curve(truth, score, **keys):
    return keyed(sweep(truth, score).select("threshold", "recall", "precision"), keys)


def gain_curve(truth, score, **keys):
    lift = (pl.col("recall") / pl.col("flag_rate")).fill_nan(None)
    return keyed(
        sweep(truth, score).select("threshold", "flag_rate", gain="recall", lift=lift), keys
    )


def confusion_matrix(counts, classes=None, **keys):
    classes = list(range(len(counts))) if classes is None else classes
    cells = {
        "actual": [actual for actual in classes for _ in classes],
        "predicted": classes * len(classes),
        "count": np.ravel(counts),
    }
    return keyed(pl.DataFrame(cells), keys)


def calibration_curve(**keys):
    bins = {
        "bin": [0, 1, 2],
        "n": [9, 0, 7],
        "mean_pred": [0.2, None, 0.8],
        "observed": [0.1, None, 0.9],
    }
    return keyed(pl.DataFrame(bins), keys)


def decision_curve(**keys):
    rows = {"threshold": [0.2, 0.5], "net_benefit": [0.3, 0.1], "flag_all": [0.25, -0.2]}
    return keyed(pl.DataFrame(rows), keys)


def report(**keys):
    return keyed(
        pl.DataFrame({"n": 50, "n_missing": 0, "mae": 2.5, "r2": 0.75, "note": None}), keys
    )


def intervals(**keys):
    row = {
        "metric": "f1",
        "value": 0.5,
        "lower": 0.25,
        "upper": 0.625,
        "method": "bootstrap",
        "n": 50,
    }
    return keyed(pl.DataFrame(row | {"note": None}), keys)


def compare(**keys):
    values = {"reference": "old", "metric": "f1", "value": 0.75, "reference_value": 0.5}
    test = {"diff": 0.25, "lower": -0.125, "upper": 0.5, "p_value": 0.1, "p_adjusted": 0.2}
    return keyed(pl.DataFrame(values | test | {"method": "bootstrap", "n": 50, "note": None}), keys)
