import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import polars_eval as pe


def test_models_are_ranked_on_the_rows_that_all_have(scores):
    df = scores.with_columns(holed=pl.when(pl.col("user") > 9).then(pl.col("old").reverse()))
    found = pe.leaderboard(df, truth="y", pred=["holed", "old", "new"], metric="roc_auc")
    shared = df.drop_nulls()
    aucs = [sk.roc_auc_score(shared["y"], shared[m]) for m in ("new", "old", "holed")]
    alone = pe.intervals(shared, truth="y", pred=["new", "old", "holed"], metrics="roc_auc")
    assert found.select("model", "rank", "could_be_best", "n").rows() == [
        ("new", 1, True, shared.height),
        ("old", 2, False, shared.height),
        ("holed", 3, False, shared.height),
    ]
    assert found["value"].to_list() == pytest.approx(aucs)
    assert found["diff"].to_numpy() == pytest.approx(np.array(aucs) - aucs[0])
    assert found["lower"].to_list() == pytest.approx(alone["lower"].to_list())
    assert found["after_selection"].to_list() == [pytest.approx(aucs[0], abs=1e-3), None, None]


def test_the_best_of_tied_models_loses_its_luck():
    rng, trials, names = np.random.default_rng(0), 40, [f"m{at}" for at in range(10)]
    df = pl.DataFrame(rng.random((trials * 200, 10)) < 0.8, names)
    df = df.with_columns(y=True, trial=np.arange(df.height) // 200)
    found = pe.leaderboard(df, truth="y", pred=names, metric="accuracy", by="trial", resamples=200)
    winners = found.drop_nulls("after_selection")
    assert winners.height == trials
    assert winners["value"].mean() > 0.83
    assert winners["after_selection"].mean() == pytest.approx(0.8, abs=0.01)
    assert found["could_be_best"].mean() > 0.9  # 40 trials; benchmarks/ has 1,000


@pytest.mark.parametrize(
    ("metric", "order"), [("mae", "abc"), ("bias", "abc"), ("r2", "abc"), ("sse", "abc")]
)
def test_best_first_whichever_way_is_better(metric, order):
    y = np.random.default_rng(0).normal(size=200)
    df = pl.DataFrame(
        {"y": y, "c": y - 3 + y[::-1], "a": y + y[::-1] / 9 + 0.1, "b": y + 1 + y[::-1]}
    )
    found = pe.leaderboard(df, truth="y", pred=["c", "a", "b"], metric=metric)
    assert "".join(found["model"]) == order
    assert found["could_be_best"].to_list() == [True, False, False]
    assert found["after_selection"][0] == found["value"][0]


def test_equal_undefined_and_unresamplable_models(scores):
    df = scores.with_columns(copy="new", never=0.0)
    found = pe.leaderboard(df, truth="y", pred=["never", "new", "copy"], metric="precision")
    assert found.select("model", "rank", "could_be_best").rows() == [
        ("new", 1, True),
        ("copy", 1, True),
        ("never", None, None),
    ]
    found = pe.leaderboard(df, truth="y", pred=["old", "new"], metric="max_error")
    assert found["could_be_best"].is_null().all()
    assert found["note"].str.contains("cannot tell").all()


def test_out_of_fold_rows_and_clusters_keep_more_models():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=400)
    df = pl.DataFrame({"a": (noise - noise.mean()) / noise.std() + 0.1, "b": 0.0, "f": 1})

    def kept(frame, **more):
        return pe.leaderboard(frame, pred=["a", "b"], metric="mean", **more)["could_be_best"].sum()

    copied = pl.concat(
        [df.with_row_index().with_columns(pl.col("a") - 0.05, r=r) for r in range(5)]
    )
    assert (kept(df), kept(df, folds="f")) == (1, 2)
    assert (kept(copied), kept(copied, cluster="index"), kept(copied, repeats="r")) == (1, 2, 2)


def test_counts_match_the_expanded_rows(scores):
    df = scores.select("y", pl.col("old", "new") > 0.4, other=pl.col("new") > 0.45)
    asked = {"truth": "y", "pred": ["old", "new", "other"], "metric": "f1"}
    counted = pe.leaderboard(df.group_by(df.columns).len(), **asked, counts="len")
    assert counted.equals(pe.leaderboard(df, **asked))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"metric": "binary"}, "names 9 metrics"),
        ({"by": {"model": "g"}}, "name what pairs them with per="),
        ({"method": "streaming"}, "cannot stream"),
    ],
)
def test_bad_input(scores, more, message):
    with pytest.raises(pe.InputError, match=message):
        pe.leaderboard(scores, **{"truth": "y", "pred": "new", "metric": "f1"} | more)


def test_a_model_without_predictions_is_named(scores):
    df = scores.with_columns(empty=pl.lit(None, pl.Float64))
    with pytest.raises(pe.InputError, match="Every prediction of 'empty' is null"):
        pe.leaderboard(df, truth="y", pred=["new", "empty"], metric="f1")
