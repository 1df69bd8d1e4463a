"""Each argument changes the result, draws a warning or is refused, whatever it is combined with."""

import inspect
import warnings
from dataclasses import is_dataclass

import numpy as np
import polars as pl
import pytest
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

import polars_eval as pe

RNG = np.random.default_rng(0)
N = 36
ROWS = pl.DataFrame(
    {
        "a": RNG.normal(size=N),
        "b": RNG.normal(size=N),
        "y": RNG.permutation(np.arange(N) % 3 == 0) * 1,
        "z": np.arange(N) % 2,
        "g": RNG.permutation(np.arange(N) % 9),
        "t": RNG.permutation(N),
        "id": np.arange(N),
        "w": RNG.exponential(size=N),
        "part": np.arange(N) % 2,
    }
)
PAIRS = list(ms.KFold(2).split(ROWS))
FITTED = GaussianNB().fit(ROWS.select("a"), ROWS["y"])

NEVER_CHANGE_A_RESULT = {"progress", "n_jobs"}
OTHER_VALUES = {
    "frame": ROWS.head(30),
    "test_size": 7,
    "stratify": "z",
    "group": "g",
    "key": "id",
    "time": "id",
    "seed": 1,
    "k": 4,
    "repeats": 2,
    "gap": 2,
    "window": 3,
    "cv": 3,
    "name": "other",
    "models": {"other": lambda train, test: test["z"] / 2},
    "truth": "z",
    "features": ["a", "b"],
    "features_as": "numpy",
    "weight": "w",
    "positive": 0,
    "metrics": "mse",
    "train_sizes": [0.7],
    "by": "z",
    "season": 2,
    "metric": "mse",
}


class FormAware(BaseEstimator):
    """Gives another answer for a NumPy array, so that the form of the features shows."""

    def fit(self, X, y, sample_weight=None):
        self.model_ = self.plain().fit(self._shifted(X), y, sample_weight=sample_weight)
        return self

    def __getattr__(self, name):
        if name == "classes_":
            return self.model_.classes_
        if not (name.startswith("predict") and hasattr(self.plain, name)):
            raise AttributeError(name)
        return lambda X: getattr(self.model_, name)(self._shifted(X))

    def _shifted(self, X):
        return np.asarray(X) ** (3 if isinstance(X, np.ndarray) else 1)


class Classifier(FormAware):
    plain = GaussianNB


class Regressor(FormAware):
    plain = Ridge


def shifted(train, test):
    return test["a"] + train.drop(test.columns).to_series().mean()


MODELS = [
    {"models": {"m": Classifier()}, "features": "a"},
    {"models": {"m": Regressor()}, "features": "a"},
    {"models": {"m": shifted}},
]
CVS = [2, pe.KFold(2, key="id"), pe.TimeFolds(1, time="t"), ms.KFold(2), PAIRS]
FITS = [*({"cv": 2, **m} for m in MODELS), *({"cv": cv, **MODELS[2]} for cv in [*CVS[1:], "part"])]
HOLDOUTS = [{}, {"stratify": "y"}, {"group": pl.col("t") // 3}, {"key": "t"}, {"time": "t"}]

PLAIN_CALLS = {
    pe.train_test_split: [{"frame": f, **own} for f in (ROWS, ROWS.lazy()) for own in HOLDOUTS],
    pe.with_folds: [
        *({"frame": ROWS, "cv": cv} for cv in (2, CVS[1], ms.KFold(2), PAIRS)),
        {"frame": ROWS.lazy(), "cv": 2},
    ],
    pe.Holdout: HOLDOUTS,
    pe.KFold: [{"k": 2, **own} for own in HOLDOUTS[:-1]],
    pe.LeaveOneOut: [{}],
    pe.TimeFolds: [{"k": 2, "time": "t"}, {"k": 2, "time": "t", "test_size": 4}],
    pe.cross_predict: [{"frame": ROWS, "truth": "y", **own} for own in FITS],
    pe.cross_validate: [
        *({"frame": ROWS, "truth": "y", "metrics": "mae", **own} for own in FITS[1:]),
        {"frame": ROWS, "truth": "y", "metrics": "average_precision", **FITS[0]},
    ],
    pe.naive_scale: [{"frame": f, "truth": "a", "time": "t"} for f in (ROWS, ROWS.lazy())],
    pe.scorer: [{"metric": "brier"}],
}


def result_of(function, arguments):
    result = function(**arguments)
    if function is pe.scorer:
        return result(FITTED, ROWS.select("a"), ROWS["y"])
    if is_dataclass(result):
        return [(list(train), list(test)) for train, test in result.split(ROWS)]
    frames = result if isinstance(result, tuple) else [result]
    return [f.lazy().drop("fit_seconds", strict=False).collect().to_dicts() for f in frames]


def is_heeded(function, arguments, plain_result):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return result_of(function, arguments) != plain_result or bool(caught)
        except pe.InputError:
            return True


@pytest.mark.parametrize(
    ("function", "plain"),
    [(function, plain) for function, calls in PLAIN_CALLS.items() for plain in calls],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_no_argument_is_ignored(function, plain):
    plain_result = result_of(function, plain)  # a warning here is an error
    parameters = inspect.signature(function).parameters.values()
    names = {p.name for p in parameters if p.kind is not p.VAR_KEYWORD} - NEVER_CHANGE_A_RESULT
    changed = {name: {**plain, name: OTHER_VALUES[name]} for name in sorted(names)}
    assert [n for n, call in changed.items() if not is_heeded(function, call, plain_result)] == []


@pytest.mark.parametrize(
    "metric",
    ["recall", "average_precision", "top_k_accuracy", "calibration_intercept", "ndcg", "mae"],
)
def test_no_option_of_a_scorer_is_ignored(metric):
    others = {"positive": 0, "classes": [5, 6], "threshold": 0.3, "average": "macro", "k": 1}
    others |= {"eps": 0.3, "quantiles": [0.1, 0.5]}
    plain = {"metric": metric}
    plain_result = result_of(pe.scorer, plain)
    options = inspect.signature(getattr(pe, metric)).parameters.keys()
    # Without nulls or ties, retrieval's rules give the same number.
    names = options - {"pred", "truth", "weight", "retrieval"}
    changed = {name: {**plain, name: others[name]} for name in sorted(names)}
    assert [n for n, call in changed.items() if not is_heeded(pe.scorer, call, plain_result)] == []


@pytest.mark.parametrize(
    "scheme", [pe.KFold(2), pe.KFold(2, group="part"), pe.Holdout(key="id"), CVS[2]], ids=str
)
def test_the_groups_of_split_are_not_ignored(scheme):
    def tested(**groups):
        return pl.DataFrame({"test": [list(test) for _, test in scheme.split(ROWS, **groups)]})

    assert is_heeded(tested, {"groups": ROWS["g"]}, result_of(tested, {}))


def test_arguments_that_only_some_models_or_metrics_read_draw_no_warning():
    models = {"estimator": GaussianNB(), "function": lambda train, test: test["z"]}
    options = {"truth": "y", "features": "a", "weight": "w", "positive": 0, "cv": 2}
    assert pe.cross_predict(ROWS, models, **options).height == N
    assert pe.cross_validate(ROWS, models, metrics=["mae", "f1"], **options).height == 8
    assert len(list(pe.KFold(2, group="g").split(ROWS, groups=ROWS["g"]))) == 2
