import io
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polars_eval as pe

FEATURES = cs.starts_with("column_")
ROWS = pl.DataFrame({"x": [1, 2, 3, 4], "y": [1.0, 2.0, 4.0, 8.0], "half": list("baba")})


def framed(X, y, **columns) -> pl.DataFrame:
    return pl.DataFrame(X, orient="row").with_columns(y=y, **columns)


def mean(train, test):
    return [train["y"].mean()] * test.height


def priors(y: pl.Series, **options) -> pl.Series:
    """Leave-one-out predictions of the class shares among the other rows."""
    rows = pl.DataFrame({"x": range(len(y)), "y": y})
    models = {"p": DummyClassifier()}
    return pe.cross_predict(rows, models, truth="y", features="x", cv=pe.LeaveOneOut(), **options)[
        "p"
    ]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_diabetes_matches_scikit_learn(n_jobs):
    X, y = load_diabetes(return_X_y=True)
    models = {"ridge": make_pipeline(StandardScaler(), Ridge()), "mean": DummyRegressor()}
    rows = framed(X, y)
    oof = pe.cross_predict(rows.lazy(), models, truth="y", features=FEATURES, n_jobs=n_jobs)
    assert oof.drop("ridge", "mean").equals(pe.with_folds(rows, 10))
    for name, model in models.items():
        assert_allclose(oof[name], cross_val_predict(model, X, y, cv=PredefinedSplit(oof["fold"])))
    assert not hasattr(models["mean"], "constant_")


def test_breast_cancer_matches_scikit_learn():
    X, y = load_breast_cancer(return_X_y=True)
    model, cv = make_pipeline(StandardScaler(), LogisticRegression()), pe.KFold(5, stratify="y")
    oof = pe.cross_predict(framed(X, y), {"p": model}, truth="y", features=FEATURES, cv=cv)
    expected = cross_val_predict(model, X, y, cv=cv, method="predict_proba")
    assert_allclose(oof["p"], expected[:, 1], atol=1e-9)


def test_feature_selection_inside_the_pipeline_scores_at_chance_on_noise():
    X, y = np.random.default_rng(0).normal(size=(200, 1000)), np.arange(200) % 2

    def auc(X, model) -> float:
        cv = pe.KFold(5, stratify="y")
        oof = pe.cross_predict(framed(X, y), {"p": model}, truth="y", features=FEATURES, cv=cv)
        return roc_auc_score(y, oof["p"])

    assert auc(X, make_pipeline(SelectKBest(k=30), LogisticRegression())) == pytest.approx(
        0.5, abs=0.12
    )
    assert auc(SelectKBest(k=30).fit_transform(X, y), LogisticRegression()) > 0.8


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ([False, True], None),
        ([0, 1], None),
        ([0.0, 1.0], None),
        ([-1, 1], None),
        ([1, 0], 0),
        ([True, False], 0),
        (["stay", "churn"], "churn"),
        (pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"])), "b"),
    ],
)
def test_the_probability_is_the_positive_class_even_if_a_fold_lacks_it(labels, positive):
    y = pl.Series(labels).gather([0, 0, 0, 1])
    assert_allclose(priors(y, positive=positive), [1 / 3, 1 / 3, 1 / 3, 0])


@pytest.mark.parametrize(
    ("labels", "fields"),
    [
        (["a", "b", "c"], ["a", "b", "c"]),
        ([2, 10, 30], ["2", "10", "30"]),
        ([0.0, 1.0, 2.0], ["0", "1", "2"]),
        (pl.Series(["lo", "mid", "hi"], dtype=pl.Enum(["lo", "mid", "hi"])), ["lo", "mid", "hi"]),
    ],
)
def test_a_struct_has_every_class_even_if_a_fold_lacks_one(labels, fields):
    predicted = priors(pl.Series(labels).gather([0, 1, 1, 1, 2])).struct.unnest()
    assert predicted.columns == fields
    assert predicted.rows() == [(0, 0.75, 0.25), *[(0.25, 0.5, 0.25)] * 3, (0.25, 0.75, 0)]


@pytest.mark.parametrize("labels", [["no", "yes"], [1, 2]])
def test_a_positive_class_is_never_guessed(labels):
    assert priors(pl.Series(labels * 2)).struct.fields == [str(label) for label in labels]


@pytest.mark.parametrize(("positive", "sign"), [(None, 1), (0, -1)])
def test_a_classifier_without_probabilities_gives_margins_for_the_positive_class(positive, sign):
    X, y = load_breast_cancer(return_X_y=True)
    model, cv = RidgeClassifier(), pe.KFold(3)
    oof = pe.cross_predict(
        framed(X, y), {"p": model}, truth="y", features=FEATURES, cv=cv, positive=positive
    )
    expected = cross_val_predict(model, X, y, cv=cv, method="decision_function")
    assert_allclose(oof["p"], sign * expected, atol=1e-6)


@pytest.mark.parametrize(
    "model", [DummyRegressor(), make_pipeline(make_pipeline(DummyRegressor()))]
)
def test_weights_reach_fit(model):
    oof = pe.cross_predict(ROWS, {"p": model}, truth="y", features="x", weight="x", cv="half")
    assert_allclose(oof["p"], [(2 * 2 + 4 * 8) / 6, (1 * 1 + 3 * 4) / 4] * 2)


def test_weights_follow_metadata_routing_in_worker_threads():
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(DummyRegressor().set_fit_request(sample_weight=True))
        oof = pe.cross_predict(
            ROWS, {"p": model}, truth="y", features="x", weight="x", cv="half", n_jobs=2
        )
    assert_allclose(oof["p"], [6, 3.25] * 2)


@pytest.mark.parametrize("missing", ["y", "w"])
def test_a_row_with_a_null_truth_or_weight_is_predicted_but_not_trained_on(missing):
    rows = ROWS.with_columns(w=1).with_columns(
        pl.when(pl.col("x") != 2).then(missing).alias(missing)
    )
    models = {"estimator": DummyRegressor(), "function": mean}
    oof = pe.cross_predict(rows, models, truth="y", features="x", weight="w", cv="half")
    assert oof["estimator"].to_list() == oof["function"].to_list() == [8, 2.5, 8, 2.5]


@pytest.mark.parametrize("truth", ["y", pl.col("y").log().alias("z"), cs.float() * 2])
def test_a_function_sees_no_truth_in_its_test_rows(truth):
    seen = []

    def spy(train, test):
        seen.append((train.columns, test.columns))
        return test["x"]

    oof = pe.cross_predict(ROWS, {"p": spy}, truth=truth, cv=2)
    assert seen == [(["x", "y", "half"], ["x", "half"])] * 2
    assert oof["p"].to_list() == [1, 2, 3, 4]


def test_a_frame_of_nothing_but_the_truth_will_do():
    oof = pe.cross_predict(ROWS.select("y"), {"p": mean}, truth="y", cv=pe.LeaveOneOut())
    assert_allclose(oof["p"], [14 / 3, 13 / 3, 11 / 3, 7 / 3])


@pytest.mark.parametrize(
    "wrap", [list, np.array, pd.Series, pl.DataFrame, lambda x: np.array(x)[:, None]]
)
def test_a_function_may_return_any_sequence(wrap):
    models = {"p": lambda train, test: wrap(test["x"].to_list())}
    assert pe.cross_predict(ROWS, models, truth="y", cv=2)["p"].to_list() == [1, 2, 3, 4]


def test_a_function_may_return_the_classes_that_it_saw():
    def certain(train, test):
        return pl.DataFrame({train["half"][0]: [1.0] * test.height})

    oof = pe.cross_predict(ROWS, {"p": certain}, truth="half", cv="half")
    assert oof["p"].to_list() == [{"a": 1, "b": 0}, {"a": 0, "b": 1}] * 2


def test_whole_and_fractional_predictions_mix():
    models = {"p": lambda train, test: [1 if test["x"][0] == 1 else 0.5]}
    oof = pe.cross_predict(ROWS, models, truth="y", cv=pe.LeaveOneOut())
    assert oof["p"].to_list() == [1, 0.5, 0.5, 0.5]


def test_time_folds_train_on_the_past_and_leave_the_first_block_null():
    oof = pe.cross_predict(ROWS.reverse(), {"p": mean}, truth="y", cv=pe.TimeFolds(2, time="x"))
    assert oof["fold"].to_list() == [1, 0, None, None]
    assert oof["p"].to_list() == [7 / 3, 1.5, None, None]


def test_null_in_a_fold_column_is_trained_on_and_never_tested():
    rows = ROWS.with_columns(fold=pl.Series([7, None, -3, None]))
    oof = pe.cross_predict(rows, {"p": mean}, truth="y", cv="fold")
    assert oof.drop("p").equals(rows)
    assert oof["p"].to_list() == [14 / 3, None, 11 / 3, None]


def test_fits_run_side_by_side():
    both_started = threading.Barrier(2, timeout=20)
    models = {"p": lambda train, test: [both_started.wait()] * test.height}
    assert set(pe.cross_predict(ROWS, models, truth="y", cv=2, n_jobs=2)["p"]) == {0, 1}


@pytest.mark.parametrize("n_jobs", [1, -1])
def test_a_failure_names_the_model_and_fold(n_jobs):
    def fragile(train, test):
        return [1 / (test["half"][0] == "a")] * test.height

    with pytest.raises(RuntimeError, match="Model 'fragile' in fold 'b' failed: ZeroDiv") as caught:
        pe.cross_predict(ROWS, {"p": mean, "fragile": fragile}, truth="y", cv="half", n_jobs=n_jobs)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("terminal", "progress", "shown"),
    [(True, True, True), (True, False, False), (False, True, False)],
)
def test_the_progress_bar_shows_only_in_a_terminal(monkeypatch, terminal, progress, shown):
    stderr = io.StringIO()
    stderr.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stderr)
    pe.cross_predict(ROWS, {"p": mean}, truth="y", cv=2, progress=progress)
    assert ("0/2" in stderr.getvalue()) == shown


def test_scikit_learn_is_not_needed():
    script = """
import sys
import polars as pl
import polars_eval as pe

class Total:
    total = 0
    def fit(self, X, y):
        self.total += y.sum()
    def predict(self, X):
        return [self.total] * len(X)

assert "tqdm" not in sys.modules
rows = pl.DataFrame({"x": [0, 1], "y": [3, 4]})
models = {"total": Total(), "copy": lambda train, test: train["y"]}
print(pe.cross_predict(rows, models, truth="y", features="x", cv="x").select(list(models)).rows())
assert "sklearn" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("[(4, 4), (3, 3)]\n", "")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(
            ({"features": features}, "truth column 'y' is among the features")
            for features in (
                ["x", "y"],
                cs.numeric(),
                pl.col("x") * pl.col("y"),
                pl.all().name.suffix("2"),
            )
        ),
        ({"features": ["x", "x"]}, "'x' twice"),
        ({"features": cs.boolean()}, "matches no column"),
        ({"features": "hlaf"}, "Did you mean 'half'"),
        ({"truth": "z"}, "`truth`: there is no column 'z'"),
        ({"truth": pl.col("y") * np.nan}, "'y' has NaN"),
        ({"weight": -pl.col("x")}, "'x' has negative"),
        ({"weight": pl.col("x") / 0}, "'x' has negative or infinite"),
        ({"weight": "half"}, "'half' is String"),
        ({"positive": "spam"}, "choose from 1.0, 2.0, 4.0, 8.0"),
        ({"n_jobs": 0}, "n_jobs=0"),
        ({"cv": 5}, "5 folds from 4 rows"),
        ({"cv": PredefinedSplit}, "is not a scheme"),
        ({"cv": pl.col("half")}, "is not a scheme"),
        ({"frame": ROWS.with_columns(fold=0)}, "'fold' is already taken"),
        ({"frame": ROWS.with_columns(fold=0), "cv": "fold"}, "'fold' does not divide the rows"),
        ({"models": {"x": mean}}, "'x' is already taken"),
        ({"models": {"fold": mean}}, "'fold' is already taken"),
        ({"models": mean}, "must be a dict"),
        ({"models": {"p": Ridge}}, "pass an estimator instance"),
        ({"models": {"p": Ridge()}}, "list its columns in features="),
        ({"models": {"p": lambda *_: [1]}}, "'p' in fold 0 returned 1 predictions for 2 test rows"),
        ({"models": {"p": lambda *_: None}}, "returned NoneType"),
        ({"models": {"p": lambda *_: np.eye(2)}}, r"shape \(2, 2\)"),
        (
            {"models": {"p": lambda _, test: test["x" if 1 in test["x"] else "half"]}},
            "String and numbers",
        ),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(pe.InputError, match=message):
        pe.cross_predict(**{"frame": ROWS, "models": {"p": mean}, "truth": "y", "cv": 2, **options})


@pytest.mark.parametrize("labels", [["c", "a", "b"], [10.0, 2.0, 1.0]])
def test_metrics_read_the_class_probabilities(labels):
    X, y = load_iris(return_X_y=True)
    rows, cv = framed(X, pl.Series(labels).gather(y)), pe.KFold(3)
    oof = rows.eval.cross_predict({"p": GaussianNB()}, truth="y", features=FEATURES, cv=cv)
    expected = log_loss(y, cross_val_predict(GaussianNB(), X, y, cv=cv, method="predict_proba"))
    assert oof.select(pe.log_loss("p", truth="y")).item() == pytest.approx(expected)


def test_a_classifier_without_scores_speaks_for_the_positive_class():
    X, y = load_iris(return_X_y=True)
    model = {"m": RidgeClassifier()}
    oof = pe.cross_predict(framed(X, y), model, truth="y", features=FEATURES, positive=0, cv=5)
    labels = cross_val_predict(model["m"], X, y, cv=PredefinedSplit(oof["fold"]))
    assert oof["m"].to_list() == (labels == 0).astype(float).tolist()


def test_a_taken_fold_column_is_not_offered_in_place_of_time_folds():
    with pytest.raises(pe.InputError, match="rename it") as raised:
        pe.cross_predict(
            ROWS.with_columns(fold=0),
            {"m": Ridge()},
            truth="y",
            features=["x"],
            cv=pe.TimeFolds(2, time="x"),
        )
    assert "cv='fold'" not in str(raised.value)
