"""`worst_rows`, against scikit-learn's metrics of the rows without each one in turn."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

import polars_eval as pe
from polars_eval._statistics import gather

YP = {"truth": "y", "pred": "p"}


def rows(n=120, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < 0.4).astype(int)
    p, q = 1 / (1 + np.exp(-rng.normal(3 * y - 1.5, size=(2, n))))
    df = pl.DataFrame(
        {"y": y, "p": p, "q": q, "w": rng.integers(1, 3, n), "g": rng.integers(2, size=n)}
    )
    return df.with_row_index("id")


def gains(df, ids, score, pred="p", weight=None):
    def value(part):
        return score(part["y"], part[pred], sample_weight=weight and part[weight])

    return np.array([value(df.filter(pl.col("id") != at)) for at in ids]) - value(df)


def f1(y, p, **given):
    return sk.f1_score(y, p > 0.5, **given)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("metric", "score", "sign", "tolerance"),
    [
        ("log_loss", sk.log_loss, -1, 1e-9),
        ("rmse", sk.root_mean_squared_error, -1, 1e-9),
        ("f1", f1, 1, 1e-9),
        ("roc_auc", sk.roc_auc_score, 1, 0.04),
        ("r2", sk.r2_score, 1, 1e-9),
    ],
)
def test_impact_is_the_gain_from_leaving_the_row_out(metric, score, sign, tolerance, weight):
    found = pe.worst_rows(rows(), **YP, metric=metric, k=8, weight=weight)
    assert found.columns == ["model", "impact", *rows().columns]
    assert_frame_equal(found.drop("model", "impact"), rows()[found["id"]])
    expected = sign * gains(rows(), found["id"], score, weight=weight)
    assert found["impact"].to_numpy() == pytest.approx(expected, rel=tolerance)
    assert found["impact"].round(9).is_sorted(descending=True)


@pytest.mark.parametrize(
    ("metric", "score", "sign"),
    [("brier", sk.brier_score_loss, -1), ("roc_auc", sk.roc_auc_score, 1)],
)
def test_with_a_reference_the_rows_on_which_the_model_loses_most(metric, score, sign):
    df = rows().with_columns(pl.when(pl.col("id") > 5).then("q"))
    found = pe.worst_rows(df, **YP, metric=metric, reference="q", k=3)
    own, other = (gains(df.drop_nulls(), found["id"], score, pred) for pred in "pq")
    assert found["impact"].to_numpy() == pytest.approx(sign * (own - other), rel=0.04)


@pytest.mark.parametrize("metric", ["accuracy", "f1", "log_loss", "roc_auc"])
def test_planted_wrong_labels_come_first(metric):
    df = rows(2000).sort("p")
    planted = df.filter(y=0)["id"].head(5).to_list()
    df = df.with_columns(y=pl.col("y") + pl.col("id").is_in(planted)).sort("id")
    assert pe.worst_rows(df, **YP, metric=metric, k=5)["id"].to_list() == planted


@pytest.mark.parametrize("metric", ["pearson", "r2", "explained_variance"])
def test_one_wild_truth_has_its_whole_impact(metric):
    df = rows().with_columns(
        y=pl.when(pl.col("id") == 50).then(1e5).otherwise(pl.col("p") + pl.col("q") / 9)
    )
    whole, rest = (
        pe.report(each, **YP, metrics=metric)[metric].item()
        for each in (df, df.filter(pl.col("id") != 50))
    )
    found = pe.worst_rows(df, **YP, metric=metric, k=1)
    assert found["id", "impact"].row(0) == (50, pytest.approx(rest - whole, rel=1e-4))


@pytest.mark.parametrize(("score", "place"), [(0.1, 0), (0.9, 3)])
def test_the_only_positive_comes_first_if_it_is_missed(score, place):
    df = pl.DataFrame({"y": [0, 1, 0, 0], "p": [0.2, score, 0.8, 0.3]})
    assert pe.worst_rows(df, **YP, metric="recall")["y", "impact"].row(place) == (1, None)


def test_a_pandas_index_tells_which_rows_they_are():
    found = pe.worst_rows(rows().to_pandas().set_index("id"), **YP, metric="mae")
    assert found["id"].to_list() == pe.worst_rows(rows(), **YP, metric="mae")["id"].to_list()


def test_among_many_classes_ties_go_to_the_least_likely_truth():
    shares = {"a": [0.5, 0.9, 0.6, 0.8], "b": [0.4, 0.05, 0.2, 0.1], "c": [0.1, 0.05, 0.2, 0.1]}
    df = pl.DataFrame({"y": list("bbca"), "p": pl.DataFrame(shares).to_struct()}).with_row_index()
    assert pe.worst_rows(df, **YP, metric="accuracy")["index"].to_list() == [1, 2, 0, 3]


@pytest.mark.parametrize("metric", ["f1", "roc_auc"])
def test_groups_models_batches_and_layouts_agree(metric, monkeypatch):
    asked = {"truth": "y", "metric": metric, "k": 4}
    found = pe.worst_rows(rows(), **asked, pred=["p", "q"], by="g")
    alone = pe.worst_rows(rows().filter(g=1), **asked, pred="q")
    assert_frame_equal(found.filter(g=1, model="q"), alone.select(found.columns))
    long = pl.concat(rows().with_columns(model=pl.lit(name), score=name) for name in "pq")
    monkeypatch.setattr(gather, "_BATCH_ROWS", 25)
    stacked = pe.worst_rows(long.lazy(), **asked, pred="score", by=["g", "model"])
    assert stacked.collect_schema() == {**found.schema, "score": pl.Float64}
    assert_frame_equal(stacked.collect().drop("score"), found)


def test_the_frames_columns_come_through_whatever_their_names():
    df = rows().with_columns(note=pl.lit("mine"), _group=7, _row=8, **{"*": 9})
    for frame in (df, df.to_arrow(), df.to_pandas()):
        found = pe.worst_rows(frame, **YP, metric="mae", k=1)
        assert found.row(0)[-4:] == ("mine", 7, 8, 9)


def test_a_group_where_the_metric_is_undefined_has_no_rows_and_a_warning():
    df = rows().filter((pl.col("g") == 0) | (pl.col("y") == 0))
    with pytest.warns(UserWarning, match="undefined in 1 of 2 groups.*one class"):
        assert pe.worst_rows(df, **YP, metric="roc_auc", by="g")["g"].to_list() == [0] * 20


@pytest.mark.parametrize(
    ("change", "asked", "message"),
    [
        ({"impact": 1}, {}, "has a column 'impact'"),
        ({"model": 1}, {}, "add it to `by`"),
        ({}, {"by": pl.col("id") % 2}, "makes a key named 'id'"),
        ({}, {"metric": "median_ae"}, "cannot be traced"),
        ({}, {"metric": "regression"}, "names 3 metrics"),
        ({}, {"k": 0}, "`k` must be"),
        ({"p": float("nan")}, {}, "'p' holds NaN"),
        ({"model": 1}, {"by": "model", "reference": "1"}, "give each model a column"),
    ],
)
def test_bad_input_is_refused(change, asked, message):
    with pytest.raises(pe.InputError, match=message):
        pe.worst_rows(rows().with_columns(**change), **{**YP, "metric": "mae", **asked})
