"""Scorers and cross-validation ask an estimator the same, and agree with scikit-learn."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as sk
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import IsolationForest, VotingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

import polars_eval as pe

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 2))
SIGNAL = X[:, 0] + RNG.normal(size=120)
IS_RARE = SIGNAL > 1
TRAIN, TEST = np.arange(60), np.arange(60, 120)
CODINGS = [(0, 1), (False, True), (1, -1), (1.0, 2.0), ("ok", "fraud")]
FOREST = IsolationForest(n_estimators=3, random_state=0)


def both_ways(model, y, name, **options):
    """The fitted model, and the test score from a scorer and from `cross_validate`."""
    fitted, metric = clone(model).fit(X[TRAIN], y[TRAIN]), pe.Metric(name, **options)
    scores = pe.cross_validate(
        pl.DataFrame(X, ["a", "b"]).with_columns(y=y),
        {"m": model},
        truth="y",
        features=["a", "b"],
        features_as="numpy",
        metrics=metric,
        cv=[(TRAIN, TEST)],
    )
    return fitted, [abs(pe.scorer(metric)(fitted, X[TEST], y[TEST])), scores["test"].item()]


@pytest.mark.parametrize(("common", "rare"), CODINGS)
@pytest.mark.parametrize(
    "model", [LogisticRegression(), LinearSVC(), GaussianNB(), FOREST], ids=lambda m: repr(m)[:9]
)
def test_both_routes_agree_with_scikit_learn(model, common, rare):
    y, actual = np.where(IS_RARE, rare, common), IS_RARE[TEST]
    fitted, found = both_ways(model, y, "roc_auc")
    if model is FOREST:
        scores, flagged = -fitted.decision_function(X[TEST]), fitted.predict(X[TEST]) == -1
    else:
        on_flags = clone(model).fit(X[TRAIN], IS_RARE[TRAIN])
        flagged = on_flags.predict(X[TEST])
        scores = getattr(on_flags, "decision_function", lambda X: on_flags.predict_proba(X)[:, 1])
        scores = scores(X[TEST])
    assert_allclose(found, sk.roc_auc_score(actual, scores))
    _, found = both_ways(model, y, "average_precision", positive=common)
    assert_allclose(found, sk.average_precision_score(~actual, -scores))
    assert_allclose(both_ways(model, y, "accuracy")[1], sk.accuracy_score(actual, flagged))


def test_a_metrics_own_positive_class_picks_the_probability():
    fitted, found = both_ways(GaussianNB(), IS_RARE * 1, "brier", positive=0)
    assert_allclose(found, sk.brier_score_loss(IS_RARE[TEST], fitted.predict_proba(X[TEST])[:, 1]))


def test_one_of_many_classes_is_ranked_by_its_margin():
    y = np.digitize(SIGNAL, [-0.5, 0.5])
    fitted, found = both_ways(LinearSVC(), y, "roc_auc", positive=0)
    assert_allclose(found, sk.roc_auc_score(y[TEST] == 0, fitted.decision_function(X[TEST])[:, 0]))


@pytest.mark.parametrize(
    "model", [VotingClassifier([("a", GaussianNB())]), SVC(decision_function_shape="ovo")]
)
def test_labels_that_stand_in_for_scores_draw_a_warning(model):
    y = np.digitize(SIGNAL, [-0.5, 0.5])
    with pytest.warns(UserWarning, match="predicted labels stand in") as caught:
        fitted, found = both_ways(model, y, "roc_auc", positive=2)
    assert len(caught) == 2
    assert_allclose(found, sk.roc_auc_score(y[TEST] == 2, fitted.predict(X[TEST]) == 2))


def test_a_doubtful_guess_at_the_outliers_draws_a_warning():
    with pytest.warns(UserWarning, match="hardly rarer") as caught:
        both_ways(FOREST, np.arange(120) % 2, "roc_auc")
    assert len(caught) == 2


@pytest.mark.parametrize("inlier", [0, 1, False])
def test_a_fold_without_outliers_is_scored(inlier):
    fitted = clone(FOREST).fit(X)
    found = pe.scorer("accuracy")(fitted, X, np.full(120, inlier))
    assert found == pytest.approx(np.mean(fitted.predict(X) == 1))


class Untagged(BaseEstimator):
    """A regressor with `classes_`, as CatBoost's has."""

    def __init__(self, classes=()):
        self.classes = classes

    def fit(self, X, y):
        self.ridge_ = Ridge().fit(X, y)
        return self

    def predict(self, X):
        return self.ridge_.predict(X)

    @property
    def classes_(self):
        if isinstance(self.classes, str):
            raise RuntimeError(self.classes)
        return self.classes


@pytest.mark.parametrize(
    "model",
    [
        Untagged(np.array([])),
        Untagged(None),
        Untagged("a regressor has no classes"),
        make_pipeline(Untagged()),
        ms.GridSearchCV(Untagged(), {"classes": [[]]}, scoring="r2", cv=2),
    ],
)
def test_a_regressor_without_classes_is_asked_to_predict(model):
    y = IS_RARE * 1
    expected = Ridge().fit(X[TRAIN], y[TRAIN]).predict(X[TEST])
    assert_allclose(both_ways(model, y, "roc_auc")[1], sk.roc_auc_score(y[TEST], expected))
    rows = pl.DataFrame(X, ["a", "b"]).with_columns(y=y)
    oof = pe.cross_predict(rows, {"m": model}, truth="y", features=["a", "b"], cv=[(TRAIN, TEST)])
    assert_allclose(oof["m"][60:], expected)


FLAGS = X > 0
SEVERAL = {
    "List": pl.Series([["a"] * int(a) + ["b"] * int(b) for a, b in FLAGS]),
    "Array": pl.Series(FLAGS * 1),
    "Struct": pl.DataFrame(FLAGS, ["a", "b"]).to_struct(),
}


@pytest.mark.parametrize("truth", SEVERAL.values(), ids=SEVERAL)
@pytest.mark.parametrize("cv", [2, pe.KFold(2, stratify="tags"), ms.StratifiedKFold(2)], ids=str)
@pytest.mark.parametrize("model", [GaussianNB(), Ridge()], ids=str)
def test_a_multilabel_truth_is_refused_by_its_name(model, cv, truth):
    rows = pl.DataFrame({"x": SIGNAL, "tags": truth})
    options = {"truth": "tags", "features": "x", "cv": cv}
    with pytest.raises(pe.InputError, match=r"^The truth column 'tags' .*several"):
        pe.cross_predict(rows, {"m": model}, **options)
    with pytest.raises(pe.InputError, match=r"^The truth column 'tags' .*several"):
        pe.cross_validate(rows, {"m": model}, metrics="accuracy", **options)


@pytest.mark.parametrize(
    ("truth", "form"),
    [
        *((truth, pl.Series) for truth in SEVERAL.values()),
        (SEVERAL["List"], pl.Series.to_list),
        (SEVERAL["Array"], pl.Series.to_numpy),
    ],
)
def test_a_function_may_predict_several_labels(truth, form):
    def first(train, test):
        return form(truth.gather([0] * test.height))

    rows, cv = pl.DataFrame({"x": SIGNAL, "tags": truth}), pe.Holdout(stratify="tags")
    scores = pe.cross_validate(rows, {"m": first}, truth="tags", metrics="accuracy", cv=cv)
    [(_, test)] = cv.split(rows)
    assert scores["test"].item() == pytest.approx((FLAGS[test] == FLAGS[0]).all(axis=1).mean())


def test_an_estimator_may_make_one_prediction_of_several_values():
    class Total(Untagged):
        def fit(self, X, y):
            return super().fit(X, y.sum(axis=1))

    rows = pl.DataFrame({"x": SIGNAL, "y": X})
    oof = pe.cross_predict(rows, {"m": Total()}, truth="y", features="x", cv=ms.KFold(2))
    assert_allclose(oof["m"], ms.cross_val_predict(Ridge(), SIGNAL[:, None], X.sum(axis=1), cv=2))


def test_a_scorer_warns_if_most_rows_are_outliers():
    from sklearn.ensemble import IsolationForest

    rng = np.random.default_rng(0)
    detector = IsolationForest(n_estimators=10, random_state=0).fit(rng.normal(size=(100, 2)))
    y = np.arange(100) >= 30
    X = rng.normal(size=(100, 2)) + 10 * y[:, None]
    with pytest.warns(UserWarning, match="upside down"):
        pe.scorer("roc_auc")(detector, X, y)


def test_a_model_without_tags_is_judged_by_its_probabilities():
    class Constant:
        def fit(self, X, y):
            self.classes_ = [0, 1]

        def predict_proba(self, X):
            return np.tile([0.75, 0.25], (len(X), 1))

    df = pl.DataFrame({"x": range(8), "y": [0, 1] * 4})
    found = pe.cross_validate(
        df, {"constant": Constant()}, truth="y", features="x", metrics="mse", cv=2, progress=False
    )
    assert found["test"].mean() == (0.25**2 + 0.75**2) / 2
