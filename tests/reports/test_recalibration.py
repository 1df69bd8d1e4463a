"""`fit_calibration` and `recalibrate`, against scikit-learn and SciPy."""

import datetime as dt
import io

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit, softmax
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

import polars_eval as pe

YP = {"truth": "y", "pred": "p"}
METHODS = ["logistic", "isotonic", "temperature"]


def overconfident(n=400, seed=0):
    rng = np.random.default_rng(seed)
    odds = rng.normal(-0.5, 1.5, n).round(1)
    df = pl.DataFrame({"y": rng.random(n) < expit(odds), "p": expit(2 * odds + 1)})
    return df.with_columns(
        w=rng.integers(1, 4, n), g=rng.integers(2, size=n), fold=np.arange(n) % 4
    )


def three_classes(n=300):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(n, 3))
    y = (logits + rng.gumbel(size=(n, 3))).argmax(axis=1)
    return pl.DataFrame({"y": np.array(list("abc"))[y], "p": softmax(3 * logits, axis=1)}), y


def by_sklearn(method, train, p):
    weight = train["w"].to_numpy()
    if method == "isotonic":
        return (
            IsotonicRegression(out_of_bounds="clip").fit(train["p"], train["y"], weight).predict(p)
        )
    model = LogisticRegression(
        C=np.inf, fit_intercept=method == "logistic", tol=1e-12, solver="newton-cg"
    )
    model.fit(logit(train["p"].to_numpy())[:, None], train["y"], weight)
    return model.predict_proba(logit(p.to_numpy())[:, None])[:, 1]


@pytest.mark.parametrize("method", METHODS)
def test_each_group_gets_scikit_learns_fit(method):
    train, new = (
        overconfident(),
        pl.DataFrame({"p": np.linspace(1e-4, 1 - 1e-4, 50), "g": [0, 1] * 25}),
    )
    fit = pe.fit_calibration(train, **YP, method=method, by="g", weight="w")
    assert fit["note"].is_null().all()
    found = pe.recalibrate(new, pred="p", fit=fit, by="g")
    for (group,), own in found.group_by("g"):
        expected = by_sklearn(method, train.filter(g=group), own["p"])
        assert own["p_calibrated"].to_numpy() == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_each_fold_is_calibrated_by_the_other_folds_of_its_repeat(method):
    df = pl.concat(
        overconfident().with_columns(pl.col("fold").shuffle(n), repeat=n) for n in range(2)
    )
    df = df.with_columns(pl.when(pl.int_range(pl.len()) % 400 > 5).then("fold"))
    found = pe.recalibrate(
        df.lazy(), **YP, folds="fold", repeats="repeat", method=method, weight="w"
    )
    found = found.collect()
    assert_frame_equal(found.drop("p_calibrated"), df)
    assert found["p_calibrated"].is_null().equals(df["fold"].is_null())
    own = found.filter(repeat=1, fold=2)
    expected = by_sklearn(method, df.filter(pl.col("fold") != 2, repeat=1), own["p"])
    assert own["p_calibrated"].to_numpy() == pytest.approx(expected, abs=1e-7)
    with pytest.warns(UserWarning, match="repeats='repeat'"):
        pe.recalibrate(df, **YP, folds="fold", method=method)


@pytest.mark.parametrize(
    "layout",
    [
        pl.col("p"),
        pl.col("p").cast(pl.List(pl.Float32)),
        pl.col("p").arr.to_struct(list("abc")),
    ],
    ids=["array", "list", "struct"],
)
def test_a_temperature_has_the_least_log_loss_and_keeps_the_type_and_the_likeliest_class(layout):
    df, y = three_classes()
    logs = np.log(df["p"].to_numpy())
    best = minimize_scalar(
        lambda t: -np.log(softmax(logs / t, axis=1)[range(300), y]).sum(), (1, 4)
    )
    df = df.with_columns(layout)
    fit = pe.fit_calibration(df, **YP, classes=list("abc"))
    assert fit["temperature"].item() == pytest.approx(best.x, rel=1e-5)
    found = pe.recalibrate(pl.concat([df.clear(1), df]), pred="p", fit=fit)["p_calibrated"]
    assert (found.dtype, found[0]) == (df.schema["p"], None)
    values = np.array([[*row.values()] if isinstance(row, dict) else row for row in found[1:]])
    assert values == pytest.approx(softmax(logs / best.x, axis=1), abs=1e-5)
    assert (values.argmax(axis=1) == logs.argmax(axis=1)).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_saved_fit_applies_the_same(method, form):
    second = pl.col("g") == 1
    keys = {
        "day": pl.when(second).then(dt.date(2024, 3, 1)),
        "at": pl.datetime(2024, 3, 1, pl.col("g"), time_zone="Asia/Kolkata"),
        "size": pl.col("g").cast(pl.String).cast(pl.Enum(["1", "0"])),
        "is_new": second,
        "code": pl.col("g").cast(pl.UInt8),
    }
    df, asked = overconfident().with_columns(**keys), {"pred": {"1": "p"}, "by": list(keys)}
    fit, file = pe.fit_calibration(df, truth="y", **asked, method=method), io.BytesIO()
    getattr(fit, f"write_{form}")(file)
    read = getattr(pl, f"read_{form}")(file.getvalue())
    expected = pe.recalibrate(df, **asked, fit=fit)
    assert expected["1_calibrated"].null_count() == 0
    assert_frame_equal(pe.recalibrate(df, **asked, fit=read), expected, check_exact=True)


def test_every_way_in_agrees():
    df = overconfident().with_columns(q=pl.col("p") ** 2)
    fit = pe.fit_calibration(df, truth="y", pred=["p", "q"], by="g")
    asked = {"pred": ["p", "q"], "by": "g"}
    wide = pe.recalibrate(df, **asked, fit=fit)
    assert_frame_equal(pe.recalibrate(df.to_pandas(), **asked, fit=fit.to_pandas()), wide)
    assert_frame_equal(pe.recalibrate(df.lazy(), **asked, fit=fit.lazy()).collect(), wide)
    long = pl.concat(df.with_columns(model=pl.lit(name), score=name) for name in "pq")
    asked = {"pred": "score", "by": ["g", "model"]}
    stacked = pe.recalibrate(long, **asked, fit=fit)["score_calibrated"]
    assert stacked.to_list() == [*wide["p_calibrated"], *wide["q_calibrated"]]
    crossed = pe.recalibrate(long, truth="y", **asked, folds="fold")["score_calibrated"][400:]
    expected = pe.recalibrate(df, truth="y", pred="q", by="g", folds="fold")["q_calibrated"]
    assert crossed.to_numpy() == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize(
    ("y", "p", "notes"),
    [
        ([1, 1, 1, 1], [0.2, 0.4, 0.6, 0.8], ["one class", "one class", "one class"]),
        ([0, 0, 1, 1], [0.2, 0.4, 0.6, 0.8], ["separates", "separates", "always right"]),
        ([1, 0, 1, 0], [0.2, 0.4, 0.6, 0.8], ["reverses", "a constant", "no better"]),
        ([0, 1, 0, 1], [0.5] * 4, ["constant", "a constant", "no better"]),
        ([1, 0, 0, 0, 1, 0, 1], [0, 0, 0, 0.3, 0.4, 0.6, 1.0], ["are wrong", "", "are wrong"]),
        ([0, 0, 1, 0, 1, 1], [0, 0.1, 0.4, 0.6, 0.9, 1], ["", "", ""]),
        ([None, None], [0.2, 0.4], ["no rows"] * 3),
    ],
)
def test_awkward_rows_get_a_note(y, p, notes):
    df = pl.DataFrame({"y": y, "p": p}, {"y": pl.Int8, "p": pl.Float64})
    for method, note in zip(METHODS, notes, strict=True):
        found = pe.fit_calibration(df, **YP, method=method)["note"][0]
        assert note in found if note else found is None, method


def test_the_note_of_a_fit_is_a_warning_where_it_is_used():
    df = overconfident().with_columns(y=pl.col("y") & (pl.col("g") == 0))
    fit = pe.fit_calibration(df, **YP, by="g", method="isotonic")
    assert pe.recalibrate(df.filter(g=0), pred="p", fit=fit, by="g")["p_calibrated"].max() > 0
    with pytest.warns(UserWarning, match="in doubt: only one class"):
        pe.recalibrate(df, pred="p", fit=fit, by="g")


def test_a_key_is_not_rounded_to_match():
    fit = pe.fit_calibration(overconfident().with_columns(g=1.5), **YP, by="g")
    with pytest.raises(pe.InputError, match="has no model"):
        pe.recalibrate(overconfident().filter(g=1), pred="p", fit=fit, by="g")


def test_a_group_with_a_null_fit_gets_nulls_and_a_warning():
    df = overconfident().with_columns(y=pl.col("y") & (pl.col("g") == 0))
    fit = pe.fit_calibration(df, **YP, by="g")
    with pytest.warns(UserWarning, match="only one class"):
        found = pe.recalibrate(df, pred="p", fit=fit, by="g")
    assert found["p_calibrated"].is_null().equals(df["g"] == 1)


@pytest.mark.parametrize(
    ("change", "asked", "message"),
    [
        ({"p_calibrated": 1}, {}, "has a column 'p_calibrated'"),
        ({"g": 7}, {}, "no map for g = 7"),
        ({"p": 3.0}, {}, "method='isotonic'"),
        ({"p": float("nan")}, {}, "'p' holds NaN"),
        ({}, {"by": None}, "was made by 'g'"),
        ({}, {"pred": "w"}, "has no model 'w'"),
        ({}, {"fit": pl.DataFrame({"a": [1]})}, "no calibration"),
        ({}, {"fit": None}, "one of two ways"),
        ({"fold": 1}, {"fit": None, "truth": "y", "folds": "fold"}, "fewer than two folds"),
    ],
)
def test_bad_input_is_refused(change, asked, message):
    fit = pe.fit_calibration(overconfident(), **YP, by="g")
    with pytest.raises(pe.InputError, match=message):
        pe.recalibrate(
            overconfident().with_columns(**change), **{"pred": "p", "fit": fit, "by": "g", **asked}
        )
