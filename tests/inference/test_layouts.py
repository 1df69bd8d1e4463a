"""Wide or long, with `per=` or without: the same data gets the same test, within its range."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import polars_eval as pe

_QUESTION = pl.int_range(100)
WIDE = pl.select(q=_QUESTION, old=_QUESTION < 60, new=_QUESTION < 65, perfect=_QUESTION >= 0)
LONG = WIDE.unpivot(index="q", variable_name="model", value_name="passed")
BY_QUESTION = {"pred": "passed", "by": "model", "per": "q"}


@pytest.mark.parametrize("metric", ["mean", pe.Metric("pass_at_k", k=1)], ids=str)
def test_one_sample_a_question_gets_mcnemar_s_test(metric):
    asked = {"reference": "old", "metrics": {"score": metric}, "margin": 0.02}
    long = pe.compare(LONG, **BY_QUESTION, **asked)
    assert long["p_value"][0] == pytest.approx(stats.binomtest(5, 5).pvalue)
    wide = pe.compare(WIDE, pred=["new", "perfect"], **asked | {"metrics": {"score": "mean"}})
    assert_frame_equal(long.drop("n_units"), wide)
    assert_frame_equal(pe.compare(LONG, **BY_QUESTION, **asked, method="mcnemar"), long)
    assert set(pe.compare(LONG, **BY_QUESTION, **asked, method="bootstrap")["method"]) == {
        "bootstrap"
    }


def test_one_sample_a_question_gets_wilson_s_interval():
    expected = np.transpose(proportion_confint([65, 60, 100], 100, method="wilson"))
    for found in (
        pe.intervals(LONG, **BY_QUESTION, metrics="mean"),
        pe.leaderboard(LONG, **BY_QUESTION, metric="mean", resamples=20).sort("model"),
    ):
        assert found.select("lower", "upper").to_numpy() == pytest.approx(expected)


def test_only_the_groups_whose_units_pass_or_fail_leave_the_bootstrap():
    twice = pl.concat([LONG, LONG.filter(model="new").with_columns(passed=True)])
    found = pe.intervals(twice, **BY_QUESTION, metrics="mean", resamples=20)
    assert found["method"].to_list() == ["bootstrap", "wilson", "wilson"]
    with pytest.raises(pe.InputError, match="needs units that pass or fail"):
        pe.intervals(twice, **BY_QUESTION, metrics="mean", method="wilson")


@pytest.mark.parametrize("more", [{}, {"folds": "fold"}, {"per": "q"}], ids=str)
def test_bounds_of_a_share_stay_in_range(more):
    df = pl.select(q=pl.int_range(30), old=False, new=True, fold=pl.int_range(30) % 3)
    gap = pe.compare(df, pred="new", reference="old", metrics="mean", **more)
    assert gap["upper"].item() == 1
    each = pe.intervals(df.with_columns(new=pl.col("q") > 0), pred="new", metrics="mean", **more)
    assert 0.9 < each["upper"].item() <= 1


@pytest.mark.parametrize(("metric", "low"), [("brier", 0), ("cohen_kappa", -1)])
def test_bounds_stay_in_the_range_that_two_classes_allow(metric, low):
    row = pl.int_range(12)
    df = pl.select(y=row % 2, fold=row // 2 % 3, good=0.01 + 0.98 * (row % 2))
    df = df.with_columns(poor=pl.when(row > 0).then(1 - pl.col("good")).otherwise("good"))
    given = {"truth": "y", "pred": "poor", "metrics": metric, "folds": "fold"}
    lower, upper = pe.intervals(df, **given).select("lower", "upper").row(0)
    assert (lower == low) if low else (upper == 1)
    gap = pe.compare(df, **given, reference="good").select("lower", "upper").row(0)
    assert max(map(abs, gap)) == 1 - low


def test_a_model_column_under_another_name():
    systems = LONG.rename({"model": "system"})
    found = pe.leaderboard(systems, pred="passed", by="system", per="q", metric="mean")
    assert all("one model in each group" in note and "'model'" in note for note in found["note"])


@pytest.mark.parametrize("absent", ["a", "c"])
@pytest.mark.parametrize("layout", ["long", "wide", "wide, per unit"])
def test_a_model_that_is_absent_from_a_group(layout, absent):
    rng = np.random.default_rng(0)
    scores = {name: rng.normal(at / 2, 1, 120) for at, name in enumerate("abc")}
    wide = pl.DataFrame({"target": ["x", "y"] * 60, "q": np.arange(120) // 2, **scores})
    wide = wide.with_columns(pl.when(pl.col("target") == "x").then(absent))

    def ranked(rows, models):
        given = {"pred": models, "by": "target"} | ({"per": "q"} if "per" in layout else {})
        if layout == "long":
            rows = rows.unpivot(models, index=["target", "q"], variable_name="model").drop_nulls()
            given = {"pred": "value", "by": ["target", "model"], "per": "q"}
        return pe.leaderboard(rows, **given, metric="mean", resamples=50)

    found, others = ranked(wide, list("abc")), [name for name in "abc" if name != absent]
    assert_frame_equal(found[:3], ranked(wide.filter(target="x"), list("abc")))
    alone = ranked(wide.filter(target="y"), others)
    assert_frame_equal(found[3:5].drop("lower", "upper"), alone.drop("lower", "upper"))
    assert alone["value"].to_list() == pytest.approx([scores[m][1::2].mean() for m in others[::-1]])
    last = found.select("model", "rank", "value", "n", "note").row(5)
    assert last == (absent, None, None, 0, "mean: no rows")


def test_weights_that_undo_down_sampling_get_no_advice_to_count_them():
    rng = np.random.default_rng(0)
    y = rng.random(400) < 0.5
    df = pl.DataFrame({"y": y, "p": y + rng.normal(size=400), "w": np.where(y, 1, 100)})
    given = {"truth": "y", "pred": "p", "weight": "w"}
    assert pe.intervals(df, **given, metrics="roc_auc")["note"].item() is None
    assert pe.roc_curve(df, **given, level=0.9)["lower"].null_count() == 0  # and no warning
    uneven = df.with_columns(w=pl.Series(rng.integers(20, 40, 400)))
    note = pe.intervals(uneven, **given, metrics="roc_auc")["note"].item()
    assert "if they undo sampling, the bounds are right" in note
    assert "counts=" in note


def test_resamples_that_overflow_give_no_verdict():
    df = pl.DataFrame({"a": [-9999.0] + [-0.1] * 29, "b": [-0.1, -0.2, -0.3] * 10})
    gap = pe.compare(df, pred="a", reference="b", metrics="token_perplexity", margin=0.1)
    assert gap["verdict"].item() in ("unclear", "worse")
    assert not gap.select(pl.any_horizontal(pl.col(pl.Float64).is_nan())).item()
    board = pe.leaderboard(df, pred=["a", "b"], metric="token_perplexity")
    assert board.select("model", "could_be_best").row(0) == ("b", None)
