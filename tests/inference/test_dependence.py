"""Arms, clusters within segments and groups, and the note on dependence that was not declared."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from polars.testing import assert_frame_equal
from scipy import stats
from scipy.signal import lfilter
from statsmodels.stats.proportion import confint_proportions_2indep

import polars_eval as pe

YA = {"truth": "y", "pred": "a"}
ARMS = {**YA, "by": pl.col("arm").alias("model"), "reference": "A", "paired": False}


def users(n_users=100, shared=1.0, seed=0):
    """Each user has 20 rows, one site, and an error of their own."""
    rng, user = np.random.default_rng(seed), np.arange(20 * n_users) // 20
    error = 10 + shared * rng.uniform(-1, 1, n_users)[user] + rng.uniform(-1, 1, len(user))
    keys = {"user_id": user, "site": user % 5, "arm": rng.choice(["A", "B"], len(user))}
    return pl.DataFrame({"y": 0.0, "a": error, **keys})


def hits(**counts):
    """For each group, its rows that are right and all its rows."""
    parts = [
        pl.DataFrame({"arm": arm, "y": True, "a": np.arange(n) < k})
        for arm, (k, n) in counts.items()
    ]
    return pl.concat(parts)


def test_independent_arms_of_a_proportion_get_newcombes_interval():
    found = pe.compare(hits(A=(48, 80), B=(56, 70), C=(3, 9)), **ARMS, metrics="recall")
    assert found.select("model", "n").rows() == [("B", 70), ("C", 9)]
    expected = confint_proportions_2indep(56, 70, 48, 80, method="newcomb")
    assert found.select("lower", "upper").row(0) == pytest.approx(expected)
    assert (found["p_value"] < 0.05).to_list() == [True, False]


def test_a_cluster_in_both_arms_cancels_as_in_statsmodels():
    df = users(400).with_columns(pl.col("a") + 0.1 * (pl.col("arm") == "B"))
    found = pe.compare(df, **ARMS, metrics="mae", cluster="user_id")
    design = sm.add_constant((df["arm"] == "B").to_numpy().astype(float))
    fit = sm.OLS(df["a"].to_numpy(), design).fit(
        cov_type="cluster", cov_kwds={"groups": df["user_id"].to_numpy()}, use_t=True
    )
    assert found.select("lower", "upper").row(0) == pytest.approx(fit.conf_int()[1], abs=2e-4)


def test_a_group_that_lacks_an_arm_has_no_difference():
    df = users().filter((pl.col("site") > 0) | (pl.col("arm") == "A")).drop("user_id")
    found = pe.compare(df, **ARMS | {"by": ["site", ARMS["by"]]}, metrics="mae", method="delta")
    assert found.select("site", "diff", "n", "note").row(0) == (0, None, 0, "mae: no rows")
    alone = pe.compare(df.filter(site=3), **ARMS, metrics="mae", method="delta")
    assert_frame_equal(found.filter(site=3).drop("site", "p_adjusted"), alone.drop("p_adjusted"))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"by": None, "reference": "y"}, "rows of their own"),
        ({"paired": True}, "pass paired=False"),
        ({"reference": "Z"}, "must hold the `reference`"),
        ({"metrics": "sse"}, "depends on the number of rows"),
        ({"method": "mcnemar"}, "needs paired rows"),
    ],
)
def test_arms_that_cannot_be_compared_are_refused(asked, message):
    with pytest.raises(pe.InputError, match=message):
        pe.compare(users(5), **{**ARMS, "metrics": "mae", **asked})


def test_better_by_its_interval_alone_gets_a_note():
    df = pl.DataFrame({"y": True, "a": np.arange(200) >= 5, "b": np.arange(200) % 13 > 0})
    rivals = {"pred": {"a": "a", **{str(at): "b" for at in range(9)}}, "reference": "b"}
    alone, among = (
        pe.compare(df, truth="y", **given, metrics="accuracy", margin=0)
        for given in ({"pred": "a", "reference": "b"}, rivals)
    )
    assert alone.select("verdict", "note").row(0) == ("better", None)
    assert among["verdict"][0] == "better"
    assert "`p_adjusted` does not bear it out" in among["note"][0]


@pytest.mark.parametrize("metric", ["mae", "rmse"])
def test_users_who_repeat_make_no_weak_segment_unless_there_is_one(metric):
    def alarms(df, **given):
        found = pe.weak_segments(df.lazy(), **YA, metric=metric, over="site", by="trial", **given)
        return found.filter(pl.col("p_adjusted") < 0.05).collect()

    trials = pl.concat(users(seed=seed).with_columns(trial=seed) for seed in range(12))
    assert alarms(trials)["trial"].n_unique() >= 9
    assert alarms(trials, cluster="user_id")["trial"].n_unique() <= 2
    planted = trials.filter(trial=0).with_columns(pl.col("a") + (pl.col("site") == 2))
    assert alarms(planted, cluster="user_id")["segment"].to_list() == ["site = 2"]


def test_in_a_large_group_weak_segments_agrees_with_its_bootstrap():
    df = users(1000, shared=0).with_columns(
        pl.col("a") + 2 * (pl.col("site") == 1) * (pl.col("a") - 10)
    )
    found, resampled = (
        pe.weak_segments(df, **YA, metric="rmse", over="site", method=m)
        for m in ("auto", "bootstrap")
    )
    widths = [(each["upper"] - each["lower"]).to_numpy() for each in (found, resampled)]
    assert widths[0] == pytest.approx(widths[1], rel=0.15)
    assert widths[0][0] != widths[1][0]


def test_disparity_tests_proportions_much_as_pearson_does_and_bounds_every_pair():
    counts = {"A": (600, 1000), "B": (255, 400), "C": (50, 100)}
    found = pe.disparity(hits(**counts), **YA, metrics="recall", across="arm", level=0.9)
    assert found.columns[4:7] + found.columns[-2:] == ["diff", "lower", "upper", "p_value", "note"]
    table = [[k, n - k] for k, n in counts.values()]
    assert found["p_value"].item() == pytest.approx(stats.chi2_contingency(table).pvalue, rel=0.15)
    expected = confint_proportions_2indep(
        255, 400, 50, 100, method="newcomb", alpha=1 - 0.9 ** (1 / 3)
    )
    assert found.select("lower", "upper").row(0) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["recall", "f1", "mae"])
def test_without_a_level_disparity_says_when_chance_may_explain_the_gap(metric):
    def note(**counts):
        return pe.disparity(hits(**counts), **YA, metrics=metric, across="arm")["note"].item()

    assert "chance may explain" in note(A=(600, 1000), B=(9, 20))
    assert note(A=(600, 1000), B=(90, 200)) is None


def test_disparity_allows_for_clusters():
    asked = {**YA, "metrics": "mae", "across": "site", "level": 0.95}
    plain, clustered = (
        pe.disparity(users(), **asked),
        pe.disparity(users(), **asked, cluster="user_id"),
    )
    assert plain["p_value"].item() < 0.001 < 0.05 < clustered["p_value"].item()
    assert plain["note"].item().endswith("pass cluster='user_id'")
    with pytest.raises(pe.InputError, match=r"level=0\.95"):
        pe.disparity(users(), **asked | {"level": None}, cluster="user_id")


def series(rho, seed=0):
    rng = np.random.default_rng(seed)
    a, b = lfilter([1], [1, -rho], rng.normal(size=(2, 364)))
    days = pl.date_range(dt.date(2024, 1, 1), dt.date(2024, 12, 29), eager=True)
    return pl.DataFrame(
        {"y": 0.0, "a": a, "b": b, "when": days, "shop_id": rng.integers(25, size=364)}
    )


def note_of(df, **given):
    found = pe.intervals(df, **{**YA, "metrics": "mae", "method": "delta", **given})
    return found.lazy().collect()["note"][0]


def test_the_note_names_the_column_and_the_argument_and_changes_no_number():
    assert note_of(series(0.8)).endswith("pass time='when'")
    assert note_of(users()).endswith("pass cluster='user_id'")
    assert note_of(
        series(0.8).with_columns(date=pl.col("when").cast(pl.String)).drop("when")
    ).endswith("time='date'")
    right = users().with_columns(y=True, a=pl.col("a") > 10)
    eager, lazy = (
        pe.intervals(df, **YA, metrics="accuracy").lazy().collect() for df in (right, right.lazy())
    )
    assert_frame_equal(eager.drop("note"), lazy.drop("note"))
    assert (eager["note"].item() is not None, lazy["note"].item()) == (True, None)


def test_independent_rows_and_columns_in_use_get_no_note():
    assert [note_of(series(0, seed)) for seed in range(20)] == [None] * 20
    assert note_of(series(0.8), time="when") is None
    assert note_of(users(), cluster="user_id") is None
    assert note_of(users(), per="user_id") is None
    assert note_of(series(0.8), by=pl.col("when").dt.year()) is None


def test_with_folds_any_column_that_stays_within_them_is_suspected():
    df = users().rename({"user_id": "farm"})
    assert note_of(df) is None
    assert note_of(df, folds="site").endswith("cluster='farm'")
    assert note_of(df, folds=pl.col("arm")) is None


def test_shocks_that_units_share_within_a_day_get_the_note():
    df = users().with_columns(day=pl.int_range(pl.len()) % 20).rename({"user_id": "item"})
    shocks = pl.Series(np.random.default_rng(0).normal(size=20)).gather(df["day"])
    assert note_of(df, per="item") is None
    assert note_of(df.with_columns(pl.col("a") + shocks), per="item").endswith("time='day'")


def test_a_verb_without_time_advises_a_cluster_and_an_unreadable_column_is_passed_over():
    df = users().with_columns(day=pl.col("user_id").cast(pl.Date)).drop("user_id")
    found = pe.weak_segments(df, **YA, metric="mae", over="arm")
    assert found["note"].str.ends_with("pass cluster='day'").all()
    foreign = users().to_pandas().assign(odd_id=pd.Series([1, "x", {}, 2.5] * 500, dtype=object))
    assert note_of(foreign[foreign.columns[::-1]]).endswith("cluster='user_id'")


def sampled_down(n_negatives):
    """Negatives were kept 1 in 100. Of 60 positives, 50 score above all but two of them."""
    y = np.arange(60 + n_negatives) < 60
    score = np.r_[
        np.linspace(0.7, 0.9, 50), [0.1] * 10, 0.8, 0.75, np.linspace(0, 0.4, n_negatives - 2)
    ]
    return pl.DataFrame({"y": y, "a": score, "w": np.where(y, 1.0, 100.0)})


@pytest.mark.parametrize("beside", [[], ["brier"]], ids=["from sums", "from rows"])
def test_a_precision_with_few_sampled_negatives_gets_exact_bounds_on_the_counts(beside):
    found = pe.intervals(sampled_down(200), **YA, weight="w", metrics=["precision", *beside])
    exact = np.array(stats.binomtest(50, 52).proportion_ci())
    assert found.select("lower", "upper").row(0) == pytest.approx(
        exact / (exact + 100 * (1 - exact))
    )


def test_average_precision_with_few_sampled_negatives_gets_a_note():
    asked = {"metrics": "average_precision", "method": "auto"}
    assert note_of(sampled_down(200), **asked, weight="w") is not None
    df = pl.concat([sampled_down(200)] * 2).with_columns(
        pl.col("a") + pl.int_range(pl.len()) * 1e-9
    )
    assert "few negatives" in note_of(df, **asked, weight="w")
    assert note_of(df, **asked) is None


def test_errors_with_a_heavy_tail_get_a_note():
    grid = (np.arange(500) + 1) / 501
    heavy, light = (
        pl.DataFrame({"y": 0.0, "a": each.ppf(grid)}) for each in (stats.t(3), stats.norm)
    )
    assert "heavy tail" in note_of(heavy, metrics="rmse", method="auto")
    assert note_of(light, metrics="rmse", method="auto") is None


@pytest.mark.parametrize("release", [60, 106])
def test_arms_before_and_after_a_release_each_keep_their_error_over_time(release):
    trial, day = np.divmod(np.arange(300 * 360) // 3, 120)
    errors = 5 + np.random.default_rng(0).normal(size=len(day))
    arm = np.where(day >= release, "B", "A")
    df = pl.DataFrame({"y": 0.0, "a": errors, "day": day, "arm": arm, "trial": trial})
    found = pe.compare(df, **ARMS | {"by": ["trial", ARMS["by"]]}, metrics="mae", time="day")
    assert found["p_value"].null_count() == 0
    assert (found["p_value"] < 0.05).mean() <= 0.07


def test_what_arms_share_within_a_day_cancels():
    df = users().with_columns(arm=pl.Series(["A", "B"] * 1000))
    df = df.with_columns(pl.col("a") + 0.3 * (pl.col("arm") == "B") + pl.col("user_id") / 10)
    assert pe.compare(df, **ARMS, metrics="mae", time="user_id")["p_value"].item() < 0.05


@pytest.mark.parametrize("given", [{"metrics": "f1"}, {"metrics": "recall", "cluster": "index"}])
@pytest.mark.parametrize("n", [2, 6])
def test_a_group_with_few_positives_all_found_does_not_make_a_model_unfair(given, n):
    rare = pl.DataFrame({"arm": "B", "y": np.arange(2000) < n, "a": np.arange(2000) < n})
    df = pl.concat([hits(A=(560, 800)), rare]).with_row_index()
    found = pe.disparity(df, **YA, **given, across="arm", level=0.95)
    assert found.select("lower", "upper", "p_value").row(0) == (0, None, None)
    assert "no upper bound" in found["note"].item()
    assert "chance may" in pe.disparity(df, **YA, metrics="f1", across="arm")["note"].item()


def test_a_noisy_group_does_not_hide_the_gap_between_two_precise_ones():
    errors = np.random.default_rng(0).normal([1, 2, 1.5], [0.1, 0.1, 60], (3000, 3))
    df = pl.DataFrame({"y": 0.0, "a": errors.ravel(), "site": np.arange(9000) % 3})
    found = pe.disparity(df, **YA, metrics="bias", across="site", level=0.95)
    assert found["lower"].item() == pytest.approx(1, abs=0.02)


def test_chance_does_not_explain_always_right_against_always_wrong():
    row = np.arange(4000)
    df = pl.DataFrame({"arm": row // 2000, "y": row % 2 == 0, "a": row % 2 != row // 2000})
    assert pe.disparity(df, **YA, metrics="f1", across="arm")["note"].item() is None


def test_a_weak_segment_is_not_taken_for_dependence_within_its_users():
    def notes(shared):
        df = users(shared=shared).with_columns(pl.col("a") + (pl.col("site") == 2))
        return pe.weak_segments(df, **YA, metric="mae", over="site")["note"].drop_nulls()

    assert notes(0).is_empty()
    assert notes(1).str.ends_with("pass cluster='user_id'").sum() == 5


def test_one_cluster_tests_no_segment():
    found = pe.weak_segments(users(), **YA, metric="mae", over="site", cluster=pl.col("y"))
    assert found["p_adjusted"].is_null().all()
    assert found["note"].str.contains("too few clusters").all()


def test_a_second_source_as_large_as_the_declared_one_gets_the_note():
    df = users().with_columns(shop_id=pl.int_range(pl.len()) % 97, a=pl.col("a").shuffle(0))
    effects = pl.Series(np.random.default_rng(0).uniform(-1, 1, 197))
    df = df.with_columns(pl.col("a") + effects[df["user_id"]])
    assert note_of(df, cluster="user_id") is None
    df = df.with_columns(pl.col("a") + effects[df["shop_id"] + 100])
    assert "share 'shop_id'" in note_of(df, cluster="user_id")


def test_the_note_does_not_advise_giving_up_a_cluster_that_the_suspect_cuts_across():
    df = users().with_columns(item=pl.int_range(pl.len()) % 200, pair=pl.int_range(pl.len()) // 2)
    assert "run it again with cluster='user_id'" in note_of(df, cluster="item")
    assert note_of(df, cluster="pair").endswith("pass cluster='user_id'")


def test_arms_give_an_undefined_metric_beside_a_defined_one():
    arms = pl.DataFrame({"model": ["a", "b"] * 20, "y": True, "p": [True, True, False, True] * 10})
    shared = {"truth": "y", "pred": "p", "by": "model", "reference": "a", "paired": False}
    found = pe.compare(arms, **shared, metrics=["recall", "specificity"])
    assert found["diff"].to_list() == [0.5, None]
