"""Cross-validation must score the model that scikit-learn would."""

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import model_selection as ms
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, recall_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import polars_eval as pe

RNG = np.random.default_rng(0)
N = 240
CODE, X = RNG.integers(0, 6, N), RNG.normal(size=N)
FRAME = pd.DataFrame(
    {
        "code": pd.Categorical(CODE),
        "text": pd.Categorical(np.array(list("fbdace"))[CODE]),
        "x": X,
        "w": RNG.exponential(size=N) ** 2,
        "y": (RNG.normal(size=N) + X + 2 * (CODE % 2) > 2).astype(int),
    }
)
Y, W, CV = FRAME["y"].to_numpy(), FRAME["w"].to_numpy(), pe.KFold(2)
LGBM = lightgbm.LGBMClassifier(n_estimators=5, min_data_per_group=5, verbose=-1, n_jobs=1)


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    with threadpool_limits(1):  # OpenMP's threads spin on a busy machine
        yield


def ours(model, features, frame=FRAME, **options):
    options = {"truth": "y", "cv": CV, **options}
    return pe.cross_predict(frame, {"p": model}, features=features, **options)["p"]


def theirs(model, features, method="predict_proba", **options):
    predicted = ms.cross_val_predict(model, FRAME[features], Y, cv=CV, method=method, **options)
    return predicted[:, 1] if predicted.ndim == 2 else predicted


BY_TYPE = make_column_transformer(
    (OneHotEncoder(), make_column_selector(dtype_include="category")), remainder="passthrough"
)


@pytest.mark.parametrize(
    ("model", "features"),
    [
        (HistGradientBoostingClassifier(max_iter=5, max_depth=1), ["code", "x"]),
        (LGBM, ["text", "x"]),
        (make_pipeline(BY_TYPE, LogisticRegression()), ["code", "x"]),
    ],
)
def test_pandas_features_give_what_cross_val_predict_gives(model, features):
    assert_allclose(ours(model, features, features_as="pandas"), theirs(model, features))


def test_features_come_in_the_form_that_is_asked_for():
    seen = []
    model = make_pipeline(
        FunctionTransformer(lambda X: seen.append(X) or np.ones((len(X), 1))), Ridge()
    )
    ours(model, ["code", (pl.col("x") * 2).alias("double")], features_as="pandas")
    assert seen[0].dtypes.to_dict() == {"code": FRAME["code"].dtype, "double": np.float64}
    assert_allclose(seen[0]["double"], 2 * X[seen[0].index])
    ours(model, ["x", "w"], features_as="numpy")
    assert type(seen[-1]) is np.ndarray
    rows = pl.from_pandas(FRAME[["text", "y"]])
    assert_allclose(ours(LGBM, "text", rows, features_as="pandas"), theirs(LGBM, ["text"]))
    with pytest.raises(pe.InputError, match="`features_as` must be one of"):
        ours(model, "x", features_as="arrow")


def test_categories_that_are_converted_draw_a_warning():
    with pytest.warns(UserWarning, match="'code'.*features_as='pandas'"):
        ours(LogisticRegression(), ["code", "x"])


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.String, pl.Date, pl.Float16])
@pytest.mark.parametrize(
    "model",
    [
        LGBM,
        make_pipeline(LGBM),
        make_pipeline(FunctionTransformer(), LGBM),
        ms.GridSearchCV(LGBM, {"max_depth": [1]}),
        VotingClassifier([("a", LGBM)], voting="soft"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_input_that_would_abort_lightgbm_is_refused(model, dtype):
    column = pl.Series(CODE).cast(pl.String if dtype == pl.Categorical else pl.Int64).cast(dtype)
    with pytest.raises(pe.InputError, match=r"'c'.*features_as='pandas'"):
        ours(model, "c", pl.DataFrame({"c": column, "y": Y}))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_lightgbm_behind_an_encoder_is_not_refused():
    model, rows = make_pipeline(OrdinalEncoder(), LGBM), pl.from_pandas(FRAME[["text", "y"]])
    assert_allclose(ours(model, "text", rows), theirs(model, ["text"]))


def wrapped(kind, routed):
    last = Ridge() if kind == "target" else LogisticRegression()
    scaler, scoring = StandardScaler(), "neg_log_loss"
    if routed:
        last.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        scaler.set_fit_request(sample_weight=False)
        scoring = get_scorer(scoring).set_score_request(sample_weight=True)
    pipeline, grid = make_pipeline(scaler, last), {"logisticregression__C": [0.01, 0.1, 10]}
    calibrated = CalibratedClassifierCV(pipeline, cv=2)
    if routed:
        calibrated.set_fit_request(sample_weight=True)
    # The default score, by name, since scikit-learn 1.6 cannot route weights to it otherwise.
    accuracy = get_scorer("accuracy").set_score_request(sample_weight=True) if routed else None
    return {
        "search": ms.GridSearchCV(pipeline, grid, cv=2, scoring=accuracy),
        "scored search": ms.GridSearchCV(pipeline, grid, cv=2, scoring=scoring),
        "calibrated": calibrated,
        "voting": VotingClassifier([("a", pipeline)], voting="soft"),
        "threshold": ms.FixedThresholdClassifier(last),
        "target": TransformedTargetRegressor(
            pipeline, func=np.exp, inverse_func=np.log1p, check_inverse=False
        ),
    }[kind]


@pytest.mark.parametrize(
    "kind", ["search", "scored search", "calibrated", "voting", "threshold", "target"]
)
def test_weights_reach_through_a_meta_estimator(kind):
    with sklearn.config_context(enable_metadata_routing=True):
        method = "predict" if kind == "target" else "predict_proba"
        expected = theirs(wrapped(kind, routed=True), ["x"], method, params={"sample_weight": W})
    assert_allclose(ours(wrapped(kind, routed=False), "x", weight="w"), expected)


def test_weights_are_not_dropped_for_an_estimator_that_takes_none():
    model = CalibratedClassifierCV(make_pipeline(StandardScaler(), KNeighborsClassifier()))
    with pytest.raises(RuntimeError, match=r"KNeighborsClassifier\.fit takes no sample_weight"):
        ours(model, "x", weight="w")


@pytest.mark.parametrize(("positive", "threshold"), [(1, 0.15), (0, 0.85)])
def test_an_estimators_own_threshold_is_named(positive, threshold):
    model = make_pipeline(ms.FixedThresholdClassifier(LogisticRegression(), threshold=0.15))
    with pytest.warns(UserWarning, match=f"pass threshold={threshold} "):
        flagged = ours(model, "x", positive=positive) > threshold
    assert flagged.to_list() == (theirs(model, ["x"], "predict") == positive).tolist()


def test_a_tuned_threshold_is_named_with_its_range():
    with pytest.warns(UserWarning, match=r"about threshold=0\.\d+ \(the folds chose"):
        ours(ms.TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=10), "x")


@pytest.mark.parametrize(
    ("outlier", "inlier", "positive"),
    [(-1, 1, -1), (-1, 1, 1), (1, 0, None), (True, False, None), ("fraud", "fine", "fraud")],
)
def test_an_outlier_detectors_score_speaks_for_the_positive_class(outlier, inlier, positive):
    is_outlier = np.arange(N) % 12 == 0
    rows = pl.DataFrame({"x": X + 6 * is_outlier, "y": np.where(is_outlier, outlier, inlier)})
    model = IsolationForest(n_estimators=10, random_state=0)
    is_positive = ~is_outlier if positive == inlier else is_outlier
    assert roc_auc_score(is_positive, ours(model, "x", rows, positive=positive)) > 0.9

    scores = pe.cross_validate(
        rows, {"m": model}, truth="y", features="x", metrics="recall", cv=CV, positive=positive
    )
    flagged = ms.cross_val_predict(model, rows.select("x"), cv=CV) == (
        1 if positive == inlier else -1
    )
    expected = [recall_score(is_positive[test], flagged[test]) for _, test in CV.split(rows)]
    assert_allclose(scores["test"], expected)


@pytest.mark.parametrize("form", ["polars", "pandas", "numpy"])
def test_a_vectorizer_gets_its_one_column(form):
    texts = [f"word{code} other{n % 7}" for n, code in enumerate(CODE)]
    rows = pl.DataFrame({"text": texts, "x": X, "y": Y})
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    expected = ms.cross_val_predict(model, texts, Y, cv=CV, method="predict_proba")[:, 1]
    assert_allclose(ours(model, "text", rows, features_as=form), expected)
    with pytest.raises(pe.InputError, match="ColumnTransformer"):
        ours(model, ["text", "x"], rows, features_as=form)


def test_a_scheme_gets_groups_under_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        result = ms.cross_validate(
            Ridge(), X[:, None], Y, cv=pe.KFold(3), params={"groups": CODE}, return_indices=True
        )
        assert len(ms.cross_val_score(Ridge(), X[:, None], Y, cv=pe.KFold(3), params={})) == 3
    assert [len(set(CODE[test])) for test in result["indices"]["test"]] == [2, 2, 2]


@pytest.mark.parametrize(
    "groups",
    [
        np.array([1, np.nan, 2, np.nan]),
        pl.Series([1, None, 2, None]),
        pd.Series([1, None, 2, None], dtype="Int64"),
        pd.Series(["a", None, "b", None]),
        pd.Categorical(["a", None, "b", None]),
        ["a", np.nan, "b", None],
    ],
    ids=lambda groups: type(groups).__name__,
)
def test_missing_groups_are_one_group(groups):
    tests = [list(test) for _, test in pe.LeaveOneOut().split(np.zeros((4, 1)), groups=groups)]
    assert tests == [[0], [2], [1, 3]]


def test_a_scheme_serves_lightgbms_own_cv():
    def losses(folds):
        options = {"objective": "binary", "verbose": -1, "num_threads": 1}
        return lightgbm.cv(options, lightgbm.Dataset(X[:, None], Y), 2, folds=folds)

    scheme = pe.KFold(3, stratify="y")
    assert losses(scheme) == losses(list(scheme.split(pl.DataFrame({"y": Y}))))
