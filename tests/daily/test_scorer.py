import math
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from joblib.externals.loky import get_reusable_executor
from scipy.stats import ks_2samp
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.tree import DecisionTreeClassifier

import polars_eval as pe

X, THREE = make_classification(300, 6, n_informative=4, n_classes=3, random_state=0)
TWO = (THREE == 2).astype(int)
TEXT = pd.Series(np.where(TWO, "spam", "ham"), index=np.arange(300)[::-1])
AMOUNT, WEIGHT = X[:, 0] ** 2 + 1, 1 + 4 * (X[:, 1] > 0)
LABELS = (X[:, :3] + X[:, 3:] > 0) * 1
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)


@pytest.mark.parametrize(
    ("model", "y", "theirs", "ours", "options"),
    [
        (Ridge(), AMOUNT, "neg_mean_absolute_error", "mae", {}),
        (Ridge(), AMOUNT, "r2", "r2", {}),
        (Ridge(), X[:, :2] ** 2, "r2", "r2", {}),
        (Ridge(), pd.DataFrame(X[:, :2] ** 2), "neg_root_mean_squared_error", "rmse", {}),
        (TREE, LABELS, "neg_mean_absolute_error", "mae", {}),
        (LogisticRegression(), TWO, "roc_auc", "roc_auc", {}),
        (LogisticRegression(), TWO == 1, "neg_brier_score", "brier", {}),
        (LogisticRegression(), 2.0 * TWO - 1, "f1", "f1", {}),
        (LogisticRegression(), TEXT, "neg_log_loss", "log_loss", {}),
        (LogisticRegression(), TEXT, "accuracy", "accuracy", {}),
        (RidgeClassifier(), TEXT, "roc_auc", "roc_auc", {}),
        (RidgeClassifier(), TEXT, "roc_auc", "roc_auc", {"positive": "ham"}),
        (TREE, TWO, "average_precision", "average_precision", {}),
        (FixedThresholdClassifier(TREE, threshold=0.15), TWO, "recall", "recall", {}),
        (TREE, THREE, "f1_macro", "f1", {"average": "macro"}),
        (TREE, THREE * 1.0, "matthews_corrcoef", "mcc", {}),
        (LogisticRegression(), THREE, "roc_auc_ovr", "roc_auc", {}),
        (LogisticRegression(), THREE + 1, "neg_log_loss", "log_loss", {}),
        (TREE, LABELS, "f1_micro", "f1", {"average": "micro"}),
        (
            TREE,
            pd.DataFrame(LABELS, columns=list("cab")),
            "roc_auc",
            "roc_auc",
            {"average": "macro"},
        ),
        (
            OneVsRestClassifier(RidgeClassifier()),
            LABELS,
            "roc_auc",
            "roc_auc",
            {"average": "macro"},
        ),
        (LogisticRegression(), THREE, "top_k_accuracy", "top_k_accuracy", {}),
    ],
)
def test_it_agrees_with_scikit_learn(model, y, theirs, ours, options):
    model.fit(X, y)
    expected = metrics.get_scorer(theirs)(model, X, y, sample_weight=WEIGHT)
    assert pe.scorer(ours, **options)(model, X, y, sample_weight=WEIGHT) == pytest.approx(expected)


def test_a_threshold_cuts_the_positive_class_probability():
    model = LogisticRegression().fit(X, TEXT)
    expected = metrics.recall_score(TEXT == "ham", model.predict_proba(X)[:, 0] > 0.8)
    found = pe.scorer("recall", positive="ham", threshold=0.8)(model, X, TEXT)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("constant", [-2, 2])
def test_the_distance_from_a_target_counts(constant):
    model = DummyRegressor(strategy="constant", constant=constant).fit(X, AMOUNT)
    assert pe.scorer("bias")(model, X, np.zeros(len(X))) == -2


def test_the_biases_of_several_targets_do_not_cancel():
    y = np.zeros((len(X), 2))
    model = DummyRegressor(strategy="constant", constant=[-2, 2]).fit(X, y)
    assert pe.scorer("bias")(model, X, y) == -2


def test_undefined_is_nan():
    assert math.isnan(pe.scorer("precision")(DummyClassifier().fit(X, TWO), X, TWO))


def test_an_outlier_detector_speaks_for_the_positive_class():
    rows, y = np.vstack([X[:50], X[:3] + 30]), np.repeat([1, -1], [50, 3])
    model = IsolationForest(n_estimators=10, random_state=0).fit(rows)
    assert pe.scorer("average_precision", positive=-1)(model, rows, y) == 1
    assert pe.scorer("average_precision")(model, rows, y == -1) == 1
    with pytest.raises(pe.InputError, match="code the outliers as -1"):
        pe.scorer("roc_auc")(model, rows, np.arange(53) % 3)


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_hands_over_its_weights(routing):
    scoring = {"ours": pe.scorer("roc_auc"), "theirs": metrics.get_scorer("roc_auc")}
    with sklearn.config_context(enable_metadata_routing=routing):
        model = LogisticRegression()
        if routing:
            model.set_fit_request(sample_weight=True)
            scoring["theirs"].set_score_request(sample_weight=True)
        search = GridSearchCV(model, {"tol": [1e-4]}, scoring=scoring, refit=False, cv=2)
        found = search.fit(X, TWO, sample_weight=WEIGHT).cv_results_
    assert found["mean_test_ours"] == pytest.approx(found["mean_test_theirs"])


def _ks(model, X, y):
    scores = model.predict_proba(X)[:, 1]
    return ks_2samp(scores[y == 1], scores[y == 0], method="asymp").statistic


def test_a_search_in_processes_picks_the_same_candidate():
    @pe.define_metric(better="lower", task="probability")
    def powered(truth, pred, *, power=1):
        return (pred - truth).abs() ** power

    @pe.define_metric(better="higher")
    def caught(tp, fn):
        return tp / (tp + fn)

    ours = {"ks": pe.scorer("ks"), "a": pe.scorer(powered, power=2), "b": pe.scorer("caught")}
    theirs = {"ks": _ks, "a": "neg_brier_score", "b": "recall"}
    try:
        found, expected = (
            GridSearchCV(
                TREE, {"max_depth": [1, 4, 20]}, scoring=scoring, refit="ks", cv=3, n_jobs=n_jobs
            ).fit(X, TWO)
            for scoring, n_jobs in [(pickle.loads(pickle.dumps(ours)), 2), (theirs, 1)]
        )
    finally:
        get_reusable_executor(reuse=True).shutdown()
    assert found.best_params_ == expected.best_params_
    for column in (f"mean_test_{name}" for name in ours):
        assert found.cv_results_[column] == pytest.approx(expected.cv_results_[column])


def test_what_cannot_be_scored_says_why():
    with pytest.raises(pe.InputError, match="no option 'treshold'"):
        pe.scorer("f1", treshold=0.3)
    model = RidgeClassifier().fit(X, TEXT)
    for scorer, message in [
        (pe.scorer("log_loss"), "needs predict_proba"),
        (pe.scorer("average_precision"), "pass positive="),
        (pe.scorer("fpr", positive="Spam"), "none of the classes"),
    ]:
        with pytest.raises(pe.InputError, match=message):
            scorer(model, X, TEXT)
