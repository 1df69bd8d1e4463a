"""`folds=`, `repeats=` and `margin=`."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics as sk

import polars_eval as pe

PAIR = {"truth": "y", "pred": "new", "reference": "old"}


@pytest.fixture(scope="module")
def oof(scores):
    rng = np.random.default_rng(0)
    return pl.concat(
        scores.with_columns(
            pl.col("old", "new") * rng.uniform(0.8, 1, scores.height),
            repeat=repeat,
            fold=rng.permutation(scores.height),
        ).with_columns(pl.col("fold").rank("ordinal").over("y") % 5)
        for repeat in range(3)
    )


def margins(found, centre="value"):
    return found.select(
        a=pl.col(centre) - pl.col("lower"), b=pl.col("upper") - pl.col(centre)
    ).to_numpy()


@pytest.mark.parametrize("method", ["auto", "streaming"])
def test_folds_widen_the_margins(oof, method):
    asked = {"truth": "y", "pred": "new", "metrics": ["roc_auc", "f1", "recall"], "method": method}
    one = oof.filter(repeat=0)
    found, plain = pe.intervals(one, **asked, folds="fold"), pe.intervals(one.drop("fold"), **asked)
    assert margins(found) == pytest.approx(math.sqrt(2) * margins(plain))


def test_repeats_are_averaged(oof):
    asked = {**PAIR, "metrics": "roc_auc", "by": "g"}
    found = pe.compare(oof, **asked, folds="fold", repeats="repeat")
    each = [pe.compare(oof.filter(repeat=r), **asked) for r in range(3)]
    diff = np.mean([one["diff"] for one in each], axis=0)
    error = np.mean([margins(one, "diff")[:, 0] for one in each], axis=0) / stats.norm.ppf(0.975)
    assert found["diff"].to_numpy() == pytest.approx(diff)
    assert found["p_value"].to_numpy() == pytest.approx(
        2 * stats.norm.sf(abs(diff) / error / 2**0.5)
    )
    assert found["n"].to_list() == each[0]["n"].to_list()
    assert found["note"].is_null().all()


def test_cv_summary_keeps_the_repeats_apart(oof):
    row = pe.cv_summary(oof, truth="y", pred="new", metrics="roc_auc", repeats="repeat").row(
        0, named=True
    )

    def aucs(*keys):
        return [sk.roc_auc_score(part["y"], part["new"]) for part in oof.partition_by(*keys)]

    folds = aucs("repeat", "fold")
    assert (row["pooled"], row["mean"], row["std"], row["n_folds"]) == pytest.approx(
        (np.mean(aucs("repeat")), np.mean(folds), np.std(folds, ddof=1), 15)
    )


def test_best_threshold_averages_the_repeats(oof):
    asked = {"truth": "y", "pred": "new", "folds": "fold"}
    found = pe.best_threshold(oof, **asked, repeats="repeat").row(0, named=True)
    stacked = pe.best_threshold(oof, **asked).row(0, named=True)
    each = [
        pe.best_threshold(part, **asked)["held_out"].item() for part in oof.partition_by("repeat")
    ]
    assert (found["threshold"], found["f1"]) == pytest.approx((stacked["threshold"], stacked["f1"]))
    assert found["tp"] == pytest.approx(stacked["tp"] / 3)
    assert found["held_out"] == pytest.approx(np.mean(each))


VERBS = {
    "intervals": lambda df, **more: pe.intervals(
        df, truth="y", pred="new", metrics="recall", **more
    ),
    "compare": lambda df, **more: pe.compare(df, **PAIR, metrics="accuracy", **more),
    "leaderboard": lambda df, **more: pe.leaderboard(
        df, truth="y", pred=["new", "old"], metric="accuracy", resamples=50, **more
    ),
    "cv_summary": lambda df, **more: pe.cv_summary(df, truth="y", pred="new", metrics="f1", **more),
    "best_threshold": lambda df, **more: pe.best_threshold(df, truth="y", pred="new", **more),
}


@pytest.mark.parametrize("verb", VERBS)
def test_forgotten_columns_get_a_note(oof, verb):
    def says(text, df=oof, **more):
        return set(VERBS[verb](df, **more)["note"].fill_null("").str.contains(text, literal=True))

    assert says("pass repeats='repeat'") == {True}
    for quiet in ({"repeats": "repeat"}, {"by": {"r": "repeat"}}, {"df": oof.filter(repeat=1)}):
        assert says("pass repeats=", **quiet) == {False}
    assert says("pass folds='fold'") == {verb in ("intervals", "compare", "leaderboard")}
    assert says("pass folds=", folds="fold") == says("pass folds=", by="fold") == {False}


@pytest.mark.parametrize("verb", VERBS)
def test_repeats_must_hold_the_same_rows(oof, verb):
    other_truths = oof.with_columns(y=pl.col("y") & ((pl.col("repeat") < 2) | (pl.col("user") > 9)))
    for df, how in (
        (oof[:-7], "0 and 2 have 600 and 593 rows"),
        (other_truths, "different truths"),
    ):
        with pytest.raises(pe.InputError, match=f"'repeat' names repeats that hold .*{how}"):
            VERBS[verb](df, repeats="repeat")
    with pytest.raises(pe.InputError, match="'repeat' has rows with no repeat"):
        VERBS[verb](oof.with_columns(pl.col("repeat").replace(1, None)), repeats="repeat")
    assert VERBS[verb](oof.clear(), repeats="repeat")["note"].str.contains("no rows").all()


def test_corrected_t_is_nadeau_and_bengios_formula(oof):
    parts = oof.partition_by("repeat", "fold")
    d = [sk.roc_auc_score(p["y"], p["new"]) - sk.roc_auc_score(p["y"], p["old"]) for p in parts]
    t = np.mean(d) / np.sqrt(np.var(d, ddof=1) * (1 / 15 + 1 / 4))
    found = pe.compare(
        oof, **PAIR, metrics="roc_auc", folds="fold", repeats="repeat", method="corrected_t"
    )
    assert found.select("diff", "p_value", "n").row(0) == pytest.approx(
        (np.mean(d), 2 * stats.t.sf(t, 14), 600)
    )
    with pytest.raises(pe.InputError, match="name them with folds="):
        pe.compare(oof, **PAIR, metrics="roc_auc", method="corrected_t")


def test_corrected_t_gives_scikit_learns_published_values(published_data):
    df = pl.read_csv(published_data / "moons_repeated_cv.csv")
    published = pl.read_csv(published_data / "published_next.csv").filter(capability="repeated_cv")
    asked = {"truth": "y", "pred": "rbf", "reference": "linear", "metrics": "roc_auc"}
    row = pe.compare(df, **asked, folds="fold", repeats="repeat", method="corrected_t").row(
        0, named=True
    )
    found = {"p_one_sided": row["p_value"] / 2, "lower_95": row["lower"], "upper_95": row["upper"]}
    found["p_one_sided_bonferroni_6"] = min(1, 6 * found["p_one_sided"])
    assert published.height == 4
    for name, value, tolerance in published.select("metric", "value", "tolerance").rows():
        assert found[name] == pytest.approx(value, abs=tolerance)


def verdict(errors, reference_errors, metric, margin):
    noise = np.tile([-0.1, 0.1], 200)
    df = pl.DataFrame({"y": 0.0, "new": errors + noise, "old": reference_errors + noise / 2})
    return pe.compare(df, **PAIR, metrics=metric, margin=margin)["verdict"].item()


@pytest.mark.parametrize("metric", ["mae", "bias"])
@pytest.mark.parametrize(("new", "old"), [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_verdicts_go_by_the_distance_from_the_ideal(metric, new, old):
    assert verdict(new, 2 * old, metric, 0) == "better"
    assert verdict(2 * new, old, metric, 1.1) == "not worse"
    assert verdict(2 * new, old, metric, {metric: 1}) == "unclear"
    assert verdict(2 * new, old, metric, 0.9) == "worse"


def test_margins(scores):
    asked = {**PAIR, "metrics": ["roc_auc", "max_error"]}
    assert "verdict" not in pe.compare(scores, **asked)
    assert pe.compare(scores, **asked, margin=9)["verdict"].to_list() == ["better", "unclear"]
    for margin, message in (({"f1": 0.1}, "names 'f1', but"), (-1, "0 or more"), ("a", "number")):
        with pytest.raises(pe.InputError, match=message):
            pe.compare(scores, **asked, margin=margin)


@pytest.mark.parametrize("verb", ["compare", "leaderboard"])
def test_models_with_no_rows_in_common(scores, verb):
    apart = scores.with_columns(
        pl.when(pl.col("g") == "a").then("old"), pl.when(pl.col("g") != "a").then("new")
    )
    with pytest.raises(pe.InputError, match="'new', 'old' have no row with a truth in common"):
        VERBS[verb](apart)


def test_a_repeat_without_predictions_does_not_shrink_the_counts(oof):
    holed = oof.with_columns(pl.when(pl.col("repeat") < 2).then("new"))
    found, expected = (
        VERBS["best_threshold"](df, repeats="repeat") for df in (holed, holed.drop_nulls())
    )
    assert found["tp"].item() == pytest.approx(expected["tp"].item())


@pytest.mark.parametrize("stratify", [None, "y"])
@pytest.mark.parametrize("repeats", [1, 2])
def test_uneven_folds_that_bias_a_pooled_auc_get_a_note(stratify, repeats):
    rng = np.random.default_rng(0)
    df = pl.DataFrame({"y": rng.random(200) < 0.3})
    models = {
        "constant": lambda train, test: [train["y"].mean()] * test.height,
        "noise": lambda _, test: rng.random(test.height),
    }
    oof = pe.cross_predict(df, models, truth="y", cv=pe.KFold(stratify=stratify, repeats=repeats))
    given = {"truth": "y", "pred": list(models), "folds": "fold", "resamples": 50}
    given |= {"repeats": "repeat"} if repeats > 1 else {}
    results = [
        pe.intervals(oof, **given, metrics=["roc_auc", "brier"]),
        pe.intervals(oof, **given, metrics="roc_auc", method="streaming"),
        pe.compare(oof, **given, metrics="roc_auc", reference="constant"),
        pe.leaderboard(oof, **given, metric="roc_auc"),
        pe.intervals(oof, **given, metrics="roc_auc", by=pl.int_range(pl.len()).alias("g") % 2),
    ]
    for found in results:
        for metric, note in found["metric", "note"].rows():
            assert ("stratify them" in (note or "")) == (metric == "roc_auc" and not stratify)
