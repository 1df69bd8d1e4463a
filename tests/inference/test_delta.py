"""The delta method, for independent rows, clusters and time."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from polars.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit

import polars_eval as pe

AB = {"truth": "y", "pred": "a", "reference": "b"}


def scores(n, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.3
    models = {
        name: expit(rng.normal(size=n) + lead * y - 0.8)
        for name, lead in {"a": 1.5, "b": 1.48}.items()
    }
    return pl.DataFrame({"y": y, **models, "who": rng.integers(n // 10, size=n)})


def errors(n, seed=0):
    """With light tails, so that the degrees of freedom are those of the plain t-test."""
    a, b = np.random.default_rng(seed).uniform(size=(2, n))
    return pl.DataFrame({"y": 0.0, "a": a, "b": b}).with_row_index("t")


def differences(df):
    return (df["a"].abs() - df["b"].abs()).to_numpy()


def bounds(found):
    return found.select("lower", "upper").to_numpy()


def test_a_difference_of_means_is_the_paired_t_test():
    df = errors(200)
    found = pe.compare(df, **AB, metrics="mae", method="delta")
    expected = stats.ttest_1samp(differences(df), 0)
    assert found.select("lower", "upper", "p_value").row(0) == pytest.approx(
        (*expected.confidence_interval(), expected.pvalue)
    )
    assert found["method"].item() == "delta"


@pytest.mark.parametrize("weighted", [False, True])
def test_clustered_errors_are_those_of_statsmodels(weighted):
    rng, who = np.random.default_rng(1), np.arange(3000) // 6
    shared, w = rng.choice([0.0, 3.0], 500)[who], rng.uniform(1, 2, 3000) if weighted else 1.0
    df = errors(3000).with_columns(pl.col("a") + shared, who=who, w=w)
    found = pe.compare(df, **AB, metrics="mae", method="delta", cluster="who", weight="w")
    fit = sm.WLS(differences(df), np.ones(3000), df["w"].to_numpy()).fit(
        cov_type="cluster", cov_kwds={"groups": who}, use_t=True
    )
    assert bounds(found) == pytest.approx(fit.conf_int(), rel=1e-8)


@pytest.mark.parametrize("given", [{}, {"cluster": "who"}], ids=["rows", "clusters"])
def test_auto_takes_it_in_a_large_group_where_it_agrees_with_the_bootstrap(given):
    df = scores(20_300).with_columns(large=pl.int_range(pl.len()) < 20_000)
    asked = {
        "truth": "y",
        "pred": "a",
        "metrics": ["f1", "average_precision", "log_loss"],
        "by": "large",
        **given,
    }
    found, resampled = (pe.intervals(df, **asked, method=m) for m in ("auto", "bootstrap"))
    assert found["method"].to_list() == ["bootstrap"] * 3 + ["delta"] * 3
    assert_frame_equal(found[:3], resampled[:3])
    width = np.diff(bounds(resampled))
    assert (abs(bounds(found) - bounds(resampled)) < 0.08 * width).all()


@pytest.mark.parametrize(
    ("change", "asked"),
    [
        ({}, {"seed": 1}),
        ({}, {"resamples": 20}),
        ({"y": pl.int_range(pl.len()) < 20}, {}),
        ({}, {"cluster": pl.col("who") % 10}),
    ],
)
def test_auto_still_resamples_if_asked_to_or_if_rows_of_a_kind_are_few(change, asked):
    df = scores(20_000).with_columns(**change)
    assert (
        pe.intervals(df, truth="y", pred="a", metrics="f1", **asked)["method"].item() == "bootstrap"
    )


def test_a_skewed_loss_has_the_longer_margin_above():
    df = pl.DataFrame({"y": 0.0, "a": np.random.default_rng(0).lognormal(size=2000)})
    found, resampled = (
        pe.intervals(df, truth="y", pred="a", metrics="mae", method=m)
        for m in ("delta", "bootstrap")
    )
    value, lower, upper = found.select("value", "lower", "upper").row(0)
    assert upper - value > 1.1 * (value - lower)
    assert bounds(found) == pytest.approx(bounds(resampled), abs=0.06 * (upper - lower))


def test_counts_and_several_cluster_columns_give_what_the_plain_rows_give():
    df = scores(400).with_columns(
        n=pl.col("who") % 3 + 1, tens=pl.col("who") // 10, ones=pl.col("who") % 10
    )
    asked = {**AB, "metrics": ["roc_auc", "mcc"], "method": "delta"}
    repeated = pe.compare(df[np.arange(400).repeat(df["n"])], **asked, cluster="who")
    assert_frame_equal(pe.compare(df, **asked, cluster=["tens", "ones"], counts="n"), repeated)
    with pytest.raises(pe.InputError, match="'tens and ones' has rows with no cluster"):
        pe.compare(
            df.with_columns(pl.col("ones").replace(3, None)), **asked, cluster=["tens", "ones"]
        )


def test_rows_that_do_not_vary_have_no_bounds():
    df = errors(50).with_columns(a=0.1, b=0.1)
    found = pe.compare(df, **AB, metrics="rmse", method="delta")
    assert found.select("lower", "p_value").row(0) == (None, 1.0)
    assert (
        "no variation"
        in pe.intervals(df, truth="y", pred="a", metrics="rmse", method="delta")["note"].item()
    )


def test_a_leaderboard_by_influences_agrees_with_resamples():
    df = scores(4000).with_columns(c=scores(4000, seed=1)["a"])
    found, resampled = (
        pe.leaderboard(df, truth="y", pred=["a", "b", "c"], metric="roc_auc", method=method)
        for method in ("delta", "bootstrap")
    )
    assert (
        found["could_be_best"].to_list()
        == resampled["could_be_best"].to_list()
        == [True, True, False]
    )
    bias, expected = ((each["value"] - each["after_selection"])[0] for each in (found, resampled))
    assert bias == pytest.approx(expected, rel=0.35)


def test_time_is_a_t_test_on_blocks_of_neighbouring_times():
    """120 times make four blocks."""
    df = errors(120)
    expected = stats.ttest_1samp(differences(df).reshape(4, -1).mean(axis=1), 0)
    found = pe.compare(df.sample(120, shuffle=True, seed=0), **AB, metrics="mae", time="t")
    assert found.select("lower", "upper", "p_value").row(0) == pytest.approx(
        (*expected.confidence_interval(), expected.pvalue)
    )
    resampled = pe.compare(df, **AB, metrics="mae", time="t", method="bootstrap")
    assert np.diff(bounds(resampled)) == pytest.approx(np.diff(bounds(found)), rel=0.1)


DAY = pl.lit(dt.date(2023, 12, 1)) + pl.duration(days="t")


@pytest.mark.parametrize(
    "time", [DAY, DAY.dt.strftime("%d/%m/%Y"), pl.format("d_{}", "t"), pl.col("t") ** 2 / 7]
)
def test_only_the_order_of_the_times_matters(time):
    asked = {**AB, "metrics": ["rmse", "median_ae"], "resamples": 50}
    assert_frame_equal(
        pe.compare(errors(120), **asked, time=time), pe.compare(errors(120), **asked, time="t")
    )


@pytest.mark.parametrize("design", ["per", "cluster"])
@pytest.mark.parametrize("layout", ["wide", "long"])
def test_units_and_time_add_their_variances(design, layout):
    df = errors(40 * 120).with_columns(item=pl.col("t") // 120, t=pl.col("t") % 120)
    table = differences(df).reshape(40, 4, -1)
    parts = [stats.sem(means) ** 2 for means in (table.mean(axis=(1, 2)), table.mean(axis=(0, 2)))]
    degrees = sum(parts) ** 2 / (parts[0] ** 2 / 39 + parts[1] ** 2 / 3)
    asked = {**AB, design: "item"}
    if layout == "long" and design == "per":
        df = df.unpivot(["a", "b"], index=["y", "t", "item"], variable_name="model")
        asked |= {"pred": "value", "by": "model"}
    found = pe.compare(df, **asked, metrics="mae", time="t")
    assert (found["upper"] - found["diff"]).item() == pytest.approx(
        stats.t.ppf(0.975, degrees) * np.sqrt(sum(parts)), rel=0.01
    )


def test_units_that_each_lie_at_one_time_add_nothing_to_its_blocks():
    df = errors(360).with_columns(query=pl.col("t") // 3, t=pl.col("t") // 3)
    medians = df.group_by("t").agg(pl.median("y", "a", "b"))
    found = pe.compare(df, **AB, metrics="median_ae", per="query", time="t")
    assert bounds(found) == pytest.approx(
        bounds(pe.compare(medians, **AB, metrics="mae", time="t"))
    )


def test_a_leaderboard_over_time_keeps_a_model_that_was_only_unlucky_for_a_while():
    df = errors(120).with_columns(pl.col("a") + (pl.col("t") < 30))
    for metric in ("mae", "mse"):
        asked = {"truth": "y", "pred": ["a", "b"], "metric": metric}
        assert pe.leaderboard(df, **asked)["could_be_best"].to_list() == [True, False]
        for method in ("auto", "bootstrap"):
            assert pe.leaderboard(df, **asked, time="t", method=method)["could_be_best"].all()


@pytest.mark.parametrize(
    ("times", "note", "has_bounds"),
    [(2, "too few distinct times", False), (7, "few distinct times (7)", True)],
)
def test_few_times_get_a_note(times, note, has_bounds):
    found = pe.intervals(errors(140), truth="y", pred="a", metrics="mae", time=pl.col("t") % times)
    assert note in found["note"].item()
    assert (found["lower"].item() is not None) == has_bounds


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"time": pl.col("t").replace(3, None)}, "'t' has rows with no time"),
        ({"time": pl.col("t") / pl.col("t")}, "'t' has rows with no time"),
        ({"time": pl.col("t") > 3}, "must hold dates, times or numbers"),
        ({"time": DAY.dt.strftime("%A").alias("day")}, "order in time is not known"),
        ({"time": "t", "method": "streaming"}, "does not serve time="),
        ({"time": "t", "method": "mcnemar"}, "needs independent rows; with time="),
        ({"time": "t", "method": "corrected_t", "folds": pl.col("t") % 3}, "leave out"),
        ({"time": "t", "per": pl.col("t") % 5, "metrics": "median_ae"}, "give each unit one time"),
        ({"cluster": "t", "per": pl.col("t") % 5}, "pass it as time="),
    ],
)
def test_bad_times_are_refused(asked, message):
    with pytest.raises(pe.InputError, match=message):
        pe.compare(errors(40), **{**AB, "metrics": "mae", **asked})


def outbreak(seed, before=0.002):
    """Nearly all positives come in the last 20 of 120 days. The true recall is 0.7."""
    rng, day = np.random.default_rng(seed), np.arange(2400) // 20
    y = rng.random(2400) < np.where(day < 100, before, 0.5)
    return pl.DataFrame({"y": y, "a": rng.random(2400) < 0.7, "day": day, "trial": seed})


@pytest.mark.parametrize("before", [0.002, 0.02])
def test_blocks_follow_the_rows_that_the_metric_needs(before):
    trials = pl.concat(outbreak(seed, before) for seed in range(200))
    found = pe.intervals(trials, truth="y", pred="a", metrics="recall", time="day", by="trial")
    assert found.select(pl.lit(0.7).is_between("lower", "upper").mean()).item() >= 0.92
    assert (found["upper"] - found["lower"]).median() < 0.25


def test_positives_of_one_day_give_no_bounds_over_time():
    df = outbreak(0).with_columns(y=pl.col("day") == 7)
    found = pe.intervals(df, truth="y", pred="a", metrics="recall", time="day")
    assert found["lower"].item() is None
    assert "of one time" in found["note"].item()


@pytest.mark.parametrize("metric", ["ece", "ks", "brier_discrimination"])
def test_over_time_a_metric_that_noise_inflates_says_so(metric):
    rng = np.random.default_rng(0)
    df = pl.DataFrame({"y": rng.random(3000) < 0.5, "a": rng.uniform(0.49, 0.51, 3000)})
    time = pl.int_range(pl.len()) // 10
    found = pe.intervals(df, truth="y", pred="a", metrics=metric, time=time, resamples=100)
    assert "biased at this sample size" in found["note"].item()


def test_two_times_cannot_rule_a_model_out():
    df = errors(140).with_columns(pl.col("a") + 1)
    found = pe.leaderboard(df, truth="y", pred=["a", "b"], metric="mae", time=pl.col("t") % 2)
    assert found["could_be_best"].to_list() == [None, None]


def test_at_a_low_level_the_bounds_of_skewed_errors_still_hold_the_value():
    df = errors(50).with_columns(pl.col("a") ** 20)
    found = pe.intervals(df, truth="y", pred="a", metrics="mae", method="delta", level=0.01)
    assert found["lower"].item() - 1e-15 <= found["value"].item() <= found["upper"].item()


def test_a_users_formula_with_steps_is_resampled():
    @pe.define_metric(better="higher")
    def stepped_sum(tp, fp, fn, tn):
        return (tp / (tp + fn)).round(3) + tn / (tn + fp)

    @pe.define_metric(better="higher")
    def smooth_sum(tp, fp, fn, tn):
        return tp / (tp + fn) + tn / (tn + fp)

    asked = {"truth": "y", "pred": "a", "metrics": [stepped_sum, smooth_sum]}
    found, named = (pe.intervals(scores(25_000), **asked, method=m) for m in ("auto", "delta"))
    assert found["method"].to_list() == ["bootstrap", "delta"]
    assert bounds(found)[0] == pytest.approx(bounds(found)[1], abs=0.002)
    assert named["note"].str.contains("has steps").to_list() == [True, None]


def test_times_with_no_prediction_change_nothing():
    df = errors(2400).with_columns(item=pl.col("t") % 8, t=pl.col("t") // 8)
    df = df.with_columns(pl.when(pl.col("t") >= 100).then("a"))
    for given in ({}, {"per": "item"}):
        found, expected = (
            bounds(pe.compare(each, **AB, metrics="mae", time="t", **given))
            for each in (df, df.drop_nulls())
        )
        assert found == pytest.approx(expected)
