import numpy as np
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from sklearn import metrics as sk
from sklearn import model_selection as ms
from sklearn.linear_model import (
    LogisticRegression,
    Ridge,
    RidgeClassifier,
    SGDClassifier,
    SGDRegressor,
)
from sklearn.naive_bayes import GaussianNB

import polars_eval as pe
from polars_eval._fitting import fold_scores

RNG = np.random.default_rng(1)
N = 120
X = RNG.normal(size=(N, 2))
AMOUNT = X[:, 0] + RNG.normal(size=N)
ROWS = pl.DataFrame(X, ["a", "b"]).with_columns(
    id=np.arange(N),
    amount=AMOUNT,
    y=(AMOUNT > 0.8).astype(int),
    grade=np.array(["low", "mid", "high"])[np.digitize(AMOUNT, [-0.5, 0.5])],
    g=np.arange(N) % 20,
    day=RNG.integers(0, 30, N),
    w=RNG.exponential(size=N),
)
AB = {"features": ["a", "b"]}
BINARY = {"roc_auc": "roc_auc", "f1": "f1", "accuracy": "accuracy"}


def assert_as_scikit_learn(result, model, truth, scoring, cv, **options):
    expected = ms.cross_validate(
        model, X, ROWS[truth].to_numpy(), scoring=scoring, cv=cv, return_train_score=True, **options
    )
    for name in scoring:
        for side in ("train", "test"):
            ours = result.filter(metric=name)[side]
            assert_allclose(ours.abs(), np.abs(expected[f"{side}_{name}"]), atol=1e-9)


@pytest.mark.parametrize(
    ("model", "truth", "scoring"),
    [
        (LogisticRegression(), "y", {**BINARY, "log_loss": "neg_log_loss"}),
        (RidgeClassifier(), "y", BINARY),
        (ms.FixedThresholdClassifier(GaussianNB(), threshold=0.15), "y", BINARY),
        (GaussianNB(), "grade", {"log_loss": "neg_log_loss", "mcc": "matthews_corrcoef"}),
        (Ridge(), "amount", {"r2": "r2", "median_ae": "neg_median_absolute_error"}),
    ],
)
def test_scores_equal_scikit_learns(model, truth, scoring):
    cv = pe.KFold(3, repeats=2)
    result = ROWS.eval.cross_validate({"m": model}, truth=truth, **AB, metrics=list(scoring), cv=cv)
    assert_as_scikit_learn(result, model, truth, scoring, cv)


def test_weights_count_in_the_fit_and_in_the_scores():
    options = {"truth": "amount", **AB, "metrics": "r2", "cv": 3, "weight": "w"}
    result = pe.cross_validate(ROWS, {"m": Ridge()}, **options)
    with sklearn.config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=True)
        scoring = {"r2": sk.get_scorer("r2").set_score_request(sample_weight=True)}
        params = {"sample_weight": ROWS["w"].to_numpy()}
        assert_as_scikit_learn(result, model, "amount", scoring, pe.KFold(3), params=params)


@pytest.mark.parametrize(
    ("cv", "repeats"),
    [
        (ms.StratifiedKFold(3), 1),
        (ms.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), 2),
        (ms.ShuffleSplit(3, test_size=0.4, train_size=0.3, random_state=0), 3),
        (ms.TimeSeriesSplit(3, gap=5), 1),
        (ms.GroupKFold(3), 1),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_scikit_learn_splitter_serves_as_cv(cv, repeats):
    model = SGDRegressor(random_state=0, max_iter=3, tol=None)  # it depends on the rows' order
    group = "g" if isinstance(cv, ms.GroupKFold) else None
    groups, y = group and ROWS["g"].to_numpy(), ROWS["y"].to_numpy()
    options = {"truth": "y", **AB, "cv": cv, "group": group}
    result = pe.cross_validate(ROWS, {"m": model}, metrics="r2", **options)
    assert_as_scikit_learn(result, model, "y", {"r2": "r2"}, cv, groups=groups)

    oof = pe.cross_predict(ROWS, {"m": model}, **options)
    assert (oof.height, "repeat" in oof) == (N * repeats, repeats > 1)
    folds = oof.drop_nulls("fold").partition_by("fold", *["repeat"][: repeats - 1])
    expected = {
        tuple(np.sort(test)): model.fit(X[train], y[train]).predict(X[np.sort(test)])
        for train, test in cv.split(X, y, groups)
    }
    assert len(folds) == len(expected)
    for fold in folds:
        assert_allclose(fold["m"], expected[tuple(fold["id"])])


def test_with_folds_takes_a_splitter_unless_a_column_cannot_say_it():
    folded = pe.with_folds(ROWS, ms.LeaveOneGroupOut(), group="g")
    assert folded["fold"].to_list() == ROWS["g"].to_list()
    with pytest.raises(pe.InputError, match="train on the future"):
        pe.with_folds(ROWS, ms.TimeSeriesSplit())
    with pytest.raises(pe.InputError, match=r"pe.KFold\(stratify=\)"):
        pe.with_folds(ROWS, ms.StratifiedKFold())


def test_null_groups_and_truths_do_not_stop_a_splitter():
    rows = ROWS.with_columns(pl.when(pl.col("g") > 2).then(pl.col("g", "y")))
    cv = ms.StratifiedGroupKFold(3)
    oof = pe.cross_predict(rows, {"m": GaussianNB()}, truth="y", **AB, cv=cv, group="g")
    assert oof.select("g", "fold").n_unique() == 18


def test_a_repeated_fold_column_does_not_train_on_copies_of_its_test_rows():
    cv, options = pe.KFold(3, repeats=2), {"models": {"m": Ridge()}, "truth": "amount", **AB}
    folded = pe.with_folds(ROWS, cv)
    expected = pe.cross_predict(ROWS, **options, cv=cv)
    assert_frame_equal(pe.cross_predict(folded, **options, cv="fold"), expected)
    with pytest.raises(pe.InputError, match="copies of their test rows"):
        pe.cross_validate(folded, **options, metrics="mae", cv=3)


def test_the_result_is_ordered_and_the_same_in_threads_and_batches(monkeypatch):
    def run(**options):
        models = {"z": GaussianNB(), "a": RidgeClassifier()}
        options |= {"metrics": ["roc_auc", "f1"], "cv": pe.KFold(2, repeats=2), "train_sizes": 2}
        return pe.cross_validate(ROWS.lazy(), models, truth="y", **AB, **options)

    result = run()
    assert result.columns == [
        *("model", "train_size", "repeat", "fold", "n_train"),
        *("metric", "train", "test", "fit_seconds", "note"),
    ]
    assert result.select(result.columns[:6]).rows() == [
        (model, size, repeat, fold, 60 * size, metric)
        for model in "za"
        for size in (0.5, 1)
        for repeat in (0, 1)
        for fold in (0, 1)
        for metric in ("roc_auc", "f1")
    ]
    assert (result["fit_seconds"] > 0).all()
    monkeypatch.setattr(fold_scores, "_BATCH_ROWS", 300)
    assert_frame_equal(run(n_jobs=2).drop("fit_seconds"), result.drop("fit_seconds"))


def test_an_undefined_score_is_null_with_a_note():
    rows = ROWS.with_columns(part=pl.when(y=0).then(pl.col("id") % 3).otherwise(pl.col("id") % 2))
    models = {"m": RidgeClassifier()}
    result = pe.cross_validate(rows, models, truth="y", **AB, metrics="binary", cv="part")
    assert result.filter(metric="roc_auc")["note"].to_list() == [None, None, "test: only one class"]
    assert result.filter(metric="log_loss")["note"].str.starts_with("train: column 'm'").all()


def test_a_metrics_own_threshold_cuts_the_probabilities():
    metrics, options = pe.Metric("recall", threshold=0.2), {"truth": "y", **AB, "cv": 3}
    result = pe.cross_validate(ROWS, {"m": GaussianNB()}, metrics=metrics, **options)
    folds = pe.cross_predict(ROWS, {"m": GaussianNB()}, **options).sort("fold").partition_by("fold")
    assert_allclose(result["test"], [sk.recall_score(f["y"], f["m"] > 0.2) for f in folds])


def training_sets(cv, truth="amount", **options):
    """For each fold, the training rows at each of four sizes."""
    seen = []

    def spy(train, test):
        seen.append(train)
        return np.zeros(test.height)

    pe.cross_validate(ROWS, {"m": spy}, truth=truth, metrics="mae", cv=cv, train_sizes=4, **options)
    folds = [seen[start : start + 8 : 2] for start in range(0, len(seen), 8)]
    for sets in folds:
        ids = [set(rows["id"]) for rows in sets]
        assert ids[0] < ids[1] < ids[2] < ids[3]
        assert_allclose([len(each) / len(ids[3]) for each in ids], [0.25, 0.5, 0.75, 1], atol=0.09)
    return folds


@pytest.mark.parametrize(
    "options", [{"cv": pe.KFold(3, stratify="y")}, {"cv": ms.StratifiedKFold(3), "truth": "y"}]
)
def test_smaller_training_sets_keep_the_class_shares(options):
    for sets in training_sets(**options):
        for rows in sets:
            assert abs(rows["y"].sum() - rows.height * sets[-1]["y"].mean()) <= 1


@pytest.mark.parametrize(
    "options",
    [
        {"cv": pe.KFold(3, group="g", stratify="y")},
        {"cv": pe.KFold(3, key="g")},
        {"cv": 3, "group": "g"},
        {"cv": ms.GroupKFold(3), "group": "g"},
    ],
)
def test_smaller_training_sets_hold_whole_groups(options):
    for sets in training_sets(**options):
        assert {size for rows in sets for size in rows["g"].unique_counts()} == {6}


@pytest.mark.parametrize(
    ("cv", "time"),
    [
        (pe.TimeFolds(2, time="day"), "day"),
        (pe.Holdout(time="day"), "day"),
        (ms.TimeSeriesSplit(2), "id"),
    ],
)
def test_smaller_training_sets_are_the_latest_times(cv, time):
    for sets in training_sets(cv):
        for rows in sets:
            assert_frame_equal(rows, sets[-1].filter(pl.col(time) >= rows[time].min()))


class Leaky:
    def split(self, X, y, groups):
        yield np.arange(10), np.arange(5, 20)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train_sizes": [0.013, 1]}, "too small for the classes: it has no row where 'y' is 1"),
        ({"train_sizes": [0.001]}, "is no row at all"),
        ({"train_sizes": [50, 100]}, "`train_sizes` must be above 0 and at most 1"),
        *(({"train_sizes": bad}, "a list of shares") for bad in (0, 0.5, [], 10**9, True, "5")),
        ({"truth": "grade"}, "no predict_proba.*pass positive="),
        ({"metrics": []}, "`metrics` is empty"),
        ({"metrics": "aucc"}, "no metric 'aucc'"),
        ({"cv": ms.GroupKFold()}, "name their column with group="),
        ({"cv": ms.KFold(), "group": "g"}, "ignores group="),
        ({"cv": ms.KFold(500)}, "KFold cannot split these rows"),
        ({"cv": Leaky()}, "trains on rows that it tests"),
        ({"cv": pe.KFold(group="g"), "group": "g"}, "names its groups already"),
        ({"cv": pe.TimeFolds(time="day"), "group": "g"}, "cannot keep groups"),
        ({"cv": "day", "group": "g"}, "'day' parts a group"),
    ],
)
def test_bad_input_is_explained(options, message):
    options = {"truth": "y", **AB, "metrics": "roc_auc", "cv": 3, **options}
    with pytest.raises(pe.InputError, match=message):
        pe.cross_validate(ROWS, {"m": RidgeClassifier()}, **options)


@pytest.mark.parametrize("truth", ["y", "word"])
def test_probabilities_that_round_to_0_and_1_do_not_tie(truth):
    rows = ROWS.with_columns(word=pl.col("y").replace_strict({0: "no", 1: "yes"}))
    model, cv = SGDClassifier(loss="modified_huber", random_state=0), ms.KFold(3)
    found = pe.cross_validate(rows, {"m": model}, truth=truth, **AB, metrics="roc_auc", cv=cv)
    assert_as_scikit_learn(found, model, "y", {"roc_auc": "roc_auc"}, cv)


def test_an_error_of_a_classifier_is_that_of_its_labels():
    model, cv = LogisticRegression(), ms.KFold(3)
    found = pe.cross_validate(ROWS, {"m": model}, truth="y", **AB, metrics="mae", cv=cv)
    assert_as_scikit_learn(found, model, "y", {"mae": "neg_mean_absolute_error"}, cv)
