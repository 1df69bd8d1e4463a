"""What a release pickled, as within a saved GridSearchCV, still loads and does the same."""

import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from tests.release.record_pickles import PYTHON, built_in

FOLDER = Path(__file__).parent / "a8dc30f"
X = np.random.default_rng(0).normal(size=(40, 2))
Y = (X[:, 0] + np.random.default_rng(1).normal(size=40) > 0).astype(int)
MODEL = LogisticRegression().fit(X, Y)
SCORES = MODEL.predict_proba(X)[:, 1]


def loaded(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", ["kfold", "leave one out", "holdout", "time folds"])
def test_a_scheme_splits_as_a_new_one_does(name):
    old, new = (
        [
            (list(train), list(test))
            for train, test in each[name].split(pl.DataFrame({"t": range(40)}), Y)
        ]
        for each in (loaded("built_in"), built_in())
    )
    assert old == new
    assert old


def test_a_metric_and_scorers_keep_their_options():
    old = loaded("built_in")
    assert old["metric"] == built_in()["metric"]
    assert old["scorer"](MODEL, X, Y) == pytest.approx(sk.roc_auc_score(Y, SCORES))
    expected = sk.fbeta_score(Y, SCORES > 0.3, beta=2)
    assert old["scorer with options"](MODEL, X, Y) == pytest.approx(expected)


@pytest.mark.skipif(
    not (FOLDER / f"custom.{PYTHON}.pickle").exists(), reason="pickled by another Python"
)
def test_a_scorer_of_a_users_metric_runs_without_being_defined_again():
    old = pickle.loads(pickle.dumps(loaded(f"custom.{PYTHON}")))
    found = {name: scorer(MODEL, X, Y) for name, scorer in old.items()}
    assert found == pytest.approx(
        {
            "loss": -sk.mean_absolute_error(Y, SCORES),
            "hits": sk.accuracy_score(Y, MODEL.predict(X)),
            "overlap": sk.jaccard_score(Y, MODEL.predict(X)),
        }
    )
