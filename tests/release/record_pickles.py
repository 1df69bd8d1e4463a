"""Pickles schemes, metrics and scorers with a release, as a saved search would hold them.

PYTHONPATH=<a checkout of the release> python tests/release/record_pickles.py <commit>
"""

import pickle
import sys
from pathlib import Path

import polars_eval as pe

# A function is pickled as its bytecode, which only the same version of Python can run.
PYTHON = "python{}.{}".format(*sys.version_info)


def built_in():
    return {
        "kfold": pe.KFold(3, seed=4),
        "leave one out": pe.LeaveOneOut(),
        "holdout": pe.Holdout(0.3, seed=1),
        "time folds": pe.TimeFolds(3, time="t"),
        "metric": pe.Metric("fbeta", beta=2, threshold=0.3),
        "scorer": pe.scorer("roc_auc"),
        "scorer with options": pe.scorer("fbeta", beta=2, threshold=0.3),
    }


def custom():
    @pe.define_metric(better="lower", task="probability")
    def pickled_loss(truth, pred, *, power=2):
        return (truth - pred).abs() ** power

    @pe.define_metric(better="higher")
    def pickled_hits(truth, pred):
        return truth == pred

    @pe.define_metric(better="higher", bounds=(0, 1))
    def pickled_overlap(tp, fp, fn):
        return tp / (tp + fp + fn)

    return {
        "loss": pe.scorer("pickled_loss", power=1),
        "hits": pe.scorer("pickled_hits"),
        "overlap": pe.scorer("pickled_overlap"),
    }


if __name__ == "__main__":
    folder = Path(__file__).parent / sys.argv[1]
    (folder / "built_in.pickle").write_bytes(pickle.dumps(built_in()))
    (folder / f"custom.{PYTHON}.pickle").write_bytes(pickle.dumps(custom()))
