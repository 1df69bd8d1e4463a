"""`per=`: the metric of each unit, then their plain mean."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics as sk

import polars_eval as pe

PER = {"truth": "y", "per": "user"}


def of_units(df, model, weighted=False):
    parts = [part for part in df.sort("user").partition_by("user") if part["y"].n_unique() == 2]
    return np.array(
        [
            sk.roc_auc_score(p["y"], p[model], sample_weight=p["v"] if weighted else None)
            for p in parts
        ]
    )


@pytest.fixture(scope="module")
def df(scores):
    return scores.with_columns(pl.col("y") & (pl.col("user") >= 3), v=pl.col("w") + 1)


@pytest.fixture(scope="module")
def long(df):
    return df.unpivot(
        ["old", "new"], index=["y", "user", "g"], variable_name="model", value_name="p"
    )


def test_report(df):
    values = of_units(df, "new", weighted=True)
    found = pe.report(df, **PER, pred="new", metrics="roc_auc", weight="v")
    assert found.columns == ["model", "n", "n_missing", "n_positive", "n_units", "roc_auc", "note"]
    assert found.select("n", "n_units", "roc_auc", "note").row(0) == (
        600,
        len(values),
        pytest.approx(values.mean()),
        f"roc_auc: undefined in {60 - len(values)} of 60 units (only one class), "
        "which are left out",
    )
    filled = pe.report(df, **PER, pred="new", metrics="roc_auc", weight="v", if_undefined=0)
    assert filled.select("n_units", "roc_auc").row(0) == (60, pytest.approx(values.sum() / 60))


def test_report_by_group_with_a_baseline_bins_and_counts(df):
    asked = {"metrics": ["brier", "tp", "roc_auc"], "by": "g", "baseline": True, "approx_bins": 2}
    found = pe.report(df.lazy(), **PER, pred="new", **asked).collect()
    units = pe.report(df, truth="y", pred="new", **asked | {"by": ["g", "user"]})
    values = ["brier", "tp", "roc_auc", "roc_auc_error"]
    expected = units.group_by("g", "model", maintain_order=True).agg(pl.mean(*values))
    assert_frame_equal(found.select(expected.columns), expected)


def test_a_preset_member_that_does_not_fit_is_not_filled(df):
    found = pe.report(df, **PER, pred=pl.col("new") > 0.5, metrics="binary", if_undefined=0)
    assert found["roc_auc"].item() is None


def test_intervals_and_tests_sample_units(df):
    new, old = of_units(df, "new"), of_units(df, "old")
    found = pe.intervals(df, **PER, pred="new", metrics="roc_auc", resamples=4000)
    assert found.columns[-3:] == ["n", "n_units", "note"]
    expected = stats.ttest_1samp(new, 0).confidence_interval()
    assert found.select("lower", "upper").row(0) == pytest.approx(expected, abs=0.01)
    found = pe.compare(df, **PER, pred="new", reference="old", metrics="roc_auc", resamples=4000)
    expected = stats.ttest_rel(new, old).confidence_interval()
    assert found.select("lower", "upper").row(0) == pytest.approx(expected, abs=0.004)
    assert found.select("diff", "n_units").row(0) == pytest.approx((np.mean(new - old), len(new)))


@pytest.mark.parametrize("more", [{}, {"by": ["g"]}, {"cluster": pl.col("user") // 2}])
def test_long_form_equals_wide_form(df, long, more):
    in_long = {**more, "by": [*more.get("by", []), "model"], "pred": "p"}
    for verb, own in (
        (pe.compare, {"reference": "old", "metrics": "brier", "margin": 0}),
        (pe.leaderboard, {"metric": "brier"}),
        (pe.intervals, {"metrics": "brier"}),
    ):
        wide = verb(df, **PER, pred=["new", "old"], **own, **more, resamples=50)
        assert_frame_equal(verb(long, **PER, **in_long, **own, resamples=50), wide)


def test_only_units_that_both_models_have_are_compared(df, long):
    holed = long.filter((pl.col("model") == "old") | (pl.col("user") < 50))
    asked = {**PER, "reference": "old", "metrics": "brier"}
    found = pe.compare(holed, **asked, pred="p", by="model")
    assert_frame_equal(
        found.drop("note"),
        pe.compare(df.filter(pl.col("user") < 50), **asked, pred="new").drop("note"),
    )
    assert found["note"].item() == "brier: 10 units that not every model has are left out"
    with pytest.raises(pe.InputError, match="no unit in common"):
        pe.compare(
            long.filter((pl.col("model") == "old") == (pl.col("user") < 9)),
            **asked,
            pred="p",
            by="model",
        )


def test_repeats_of_long_form(long):
    asked = {**PER, "pred": "p", "by": "model", "reference": "old", "metrics": "brier"}
    twice = pl.concat([long.with_columns(r=0), long.reverse().with_columns(r=1)])
    found = pe.compare(twice, **asked, repeats="r")
    assert_frame_equal(found, pe.compare(long, **asked, folds=pl.lit(0)))


def test_no_rows(df):
    for verb in (pe.report, pe.intervals):
        found = verb(df.clear(), **PER, pred="new", metrics="brier")
        assert found.select("n", "n_units").row(0) == (0, 0)
        assert found["note"].item().endswith("no rows")
        assert verb(df.clear(), **PER, pred="new", metrics="brier", by="g").is_empty()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"per": pl.col("user").replace(3, None)}, "'user' has rows with no unit"),
        ({"cluster": "g"}, "'g' cuts across the units of 'user'"),
        ({"counts": "user"}, "pass the counts as weight="),
        ({"per": None, "if_undefined": 0}, "`if_undefined` is for the units"),
        ({"method": "delong"}, "units are resampled"),
    ],
)
def test_bad_input(df, more, message):
    with pytest.raises(pe.InputError, match=message):
        pe.intervals(df, **PER | more, pred="new", metrics="roc_auc")


def test_only_the_model_that_lacks_a_unit_is_filled():
    df = pl.DataFrame({"q": range(40), "a": [1.0] * 20 + [None] * 20, "b": [1.0, 1, 1, 0] * 10})
    asked = {"per": "q", "if_undefined": 0}
    found = pe.compare(df, **asked, pred="a", reference="b", metrics="mean")
    assert found.select("value", "reference_value").row(0) == (0.5, 0.75)
    found = pe.leaderboard(df, **asked, pred=["a", "b"], metric="mean")
    assert found.select("model", "value").rows() == [("b", 0.75), ("a", 0.5)]
    untested = df.with_columns(fold=pl.when(pl.col("q") < 20).then(pl.col("q") % 5))
    found = pe.intervals(untested, **asked, pred="b", metrics="mean", folds="fold")
    assert found.select("value", "n_units").row(0) == (0.75, 20)


def test_runs_in_long_form_must_each_hold_all_judgments():
    runs = pl.DataFrame({"model": [*"abb"], "q": 1, "doc": [1, 1, 2], "score": [1, 2, 1]})
    judged = pl.DataFrame({"q": 1, "doc": [1, 2], "y": 1})
    asked = {"truth": "y", "pred": "score", "by": "model", "per": "q", "metrics": "retrieval"}
    stacked = runs.join(judged, on=["q", "doc"], how="full", coalesce=True)
    for verb in (pe.report, pe.intervals):
        with pytest.raises(pe.InputError, match="differ in their number of relevant rows"):
            verb(stacked, **asked)
    for_each = judged.join(runs.select("model").unique(), how="cross")
    crossed = runs.join(for_each, on=["model", "q", "doc"], how="full", coalesce=True)
    assert pe.report(crossed, **asked)["average_precision"].to_list() == [0.5, 1]
