"""`best_threshold(level=)`, against Clopper and Pearson's bounds as SciPy gives them."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import polars_eval as pe

YP = {"truth": "y", "pred": "p"}
RECALL, PRECISION, FPR = map(pl.col, ("recall", "precision", "fpr"))


def scores(n=600, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.3
    return pl.DataFrame({"y": y, "p": rng.normal(2.5 * y)}).with_row_index("row")


def bound(hits, misses, level, side="greater"):
    if not hits + misses:
        return np.nan
    found = stats.binomtest(hits, hits + misses, alternative=side).proportion_ci(level)
    return found.low if side == "greater" else found.high


@pytest.mark.parametrize(
    ("where", "holds"),
    [
        (RECALL >= 0.9, lambda r: bound(r["tp"], r["fn"], 0.9) >= 0.9),
        (pl.lit(0.8) < PRECISION, lambda r: bound(r["tp"], r["fp"], 0.9) > 0.8),
        (FPR <= 0.03, lambda r: bound(r["fp"], r["tn"], 0.9, "less") <= 0.03),
        (
            (RECALL > 0.85) & (pl.col("threshold") > -9) & (FPR < 0.4),
            lambda r: (
                bound(r["tp"], r["fn"], 0.95) > 0.85 and bound(r["fp"], r["tn"], 0.95, "less") < 0.4
            ),
        ),
    ],
    ids=["recall", "precision", "fpr", "two share the level"],
)
def test_the_best_of_the_thresholds_whose_bounds_hold(where, holds):
    df = scores(400).with_columns(pl.col("p").round(1))
    allowed = [row for row in pe.threshold_sweep(df, **YP).to_dicts() if holds(row)]
    found = pe.best_threshold(df, **YP, where=where, level=0.9)
    assert found["threshold"].item() == max(allowed, key=lambda row: row["f1"])["threshold"]
    assert found["note"].item() is None


def test_the_scale_of_weights_changes_nothing():
    asked = {**YP, "where": RECALL >= 0.9, "level": 0.95}
    found = pe.best_threshold(scores().with_columns(w=100.0), **asked, weight="w")
    assert found["threshold"].item() == pe.best_threshold(scores(), **asked)["threshold"].item()


def test_repeats_are_not_more_rows():
    asked = {**YP, "where": RECALL >= 0.9, "level": 0.95}
    thrice = pl.concat(scores().with_columns(repeat=n) for n in range(3))
    found = pe.best_threshold(thrice, **asked, repeats="repeat")
    assert found["threshold"].item() == pe.best_threshold(scores(), **asked)["threshold"].item()


def test_negatives_that_were_sampled_down_do_not_break_the_promise():
    """With no false positive in sight, the next one may still weigh 50."""
    y, trial = np.tile(np.arange(400) < 200, 200), np.repeat(np.arange(200), 400)
    score = np.random.default_rng(0).normal(3.0 * y)
    df = pl.DataFrame({"y": y, "p": score, "w": np.where(y, 1, 50), "trial": trial})
    asked = {**YP, "weight": "w", "by": "trial", "maximize": "recall", "where": PRECISION >= 0.5}

    def broken(**given):
        cuts = pe.best_threshold(df, **asked, **given)["threshold"].drop_nulls().to_numpy()
        assert len(cuts) > 20
        return (stats.norm.sf(cuts - 3) < 50 * stats.norm.sf(cuts)).sum() / 200

    assert broken(level=0.95) <= 0.07 < 0.3 < broken()


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_held_out_value_uses_the_level_also_when_each_row_is_a_fold(weight):
    df = scores(60).with_columns(w=pl.col("y") + 1.0)
    asked = {**YP, "where": RECALL >= 0.8, "level": 0.8, "weight": weight, "maximize": "accuracy"}
    others = df.join(df.select(fold="row"), how="cross").filter(pl.col("row") != pl.col("fold"))
    cuts = pe.best_threshold(others, **asked, by="fold")["threshold"]
    expected = df.select(pe.accuracy(pl.col("p") > cuts, truth="y", weight=weight)).item()
    assert pe.best_threshold(df, **asked, folds="row")["held_out"].item() == pytest.approx(expected)


def test_thresholds_on_a_grid_or_in_bins_give_the_same():
    df = scores().with_columns(pl.col("p").round(), w=pl.col("row") % 3 + 1)
    asked = {**YP, "where": RECALL >= 0.85, "level": 0.95, "weight": "w"}
    exact = pe.best_threshold(df, **asked)
    assert_frame_equal(pe.best_threshold(df, **asked, thresholds=np.arange(-5.5, 6)), exact)
    assert_frame_equal(pe.best_threshold(df, **asked, approx_bins=1000), exact)


def test_without_a_level_a_note_says_when_the_constraint_is_met_narrowly():
    def note(df, where):
        return pe.best_threshold(df, **YP, where=where, maximize="precision")["note"].item()

    assert "recall >= 0.9 is met so narrowly" in note(scores(), RECALL >= 0.9)
    assert note(scores(), FPR <= 0.3) is None
    assert note(scores(100_000), RECALL >= 0.9) is None


def test_too_few_positives_promise_nothing():
    found = pe.best_threshold(scores(40), **YP, where=RECALL >= 0.9, level=0.95)
    assert found["threshold"].item() is None
    assert "with a confidence of 0.95; use more rows" in found["note"].item()


def test_the_note_advises_a_level_only_where_one_can_be_had():
    def note(where):
        return pe.best_threshold(scores(), **YP, where=where, maximize="precision")["note"].item()

    assert note(RECALL.is_between(0.9, 1)).endswith("pass level=0.95")
    assert note(pl.all_horizontal(RECALL >= 0.9, FPR < 0.9)).endswith("pass level=0.95")
    assert note((RECALL >= 0.9) & (pl.col("fp") < 500)).endswith("leave it more room")
    assert note(RECALL >= 1).endswith("leave it more room")


def test_a_precision_that_stays_just_short_of_its_limit_seldom_passes_without_a_note():
    rng, trial = np.random.default_rng(0), np.repeat(np.arange(300), 1000)
    df = pl.DataFrame(
        {"trial": trial, "p": rng.random(len(trial)), "y": rng.random(len(trial)) < 0.795}
    )
    asked = {"maximize": "recall", "where": PRECISION >= 0.8, "level": 0.95}
    found = pe.best_threshold(df, **YP, by="trial", **asked).drop_nulls("threshold")
    is_noted = found["note"].str.contains("perhaps by chance").fill_null(False)
    assert (~is_noted).sum() <= 0.07 * 300 < is_noted.sum()


@pytest.mark.parametrize(
    "where",
    [
        pl.col("f1") > 0.5,
        (RECALL > 0.9) | (FPR < 0.1),
        RECALL > PRECISION,
        RECALL == 1,
        ~(RECALL < 0.9),
        pl.col("fp") < 5,
    ],
)
def test_other_constraints_are_refused_with_a_level(where):
    with pytest.raises(pe.InputError, match="may only compare proportions"):
        pe.best_threshold(scores(), **YP, where=where, level=0.95)
