"""Scaled errors and forecasts of quantiles."""

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal
from utilsforecast import losses

import polars_eval as pe
from polars_eval._metrics.mechanism.declaration import DECLARED

LEVELS = [0.1, 0.5, 0.9]


@pytest.fixture
def series():
    """The history and the forecasts of series of many lengths."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(20, 60, 30)
    df = pl.DataFrame({"unique_id": np.repeat([f"s{n}" for n in range(30)], lengths)})
    df = df.with_columns(
        ds=pl.int_range(pl.len()).over("unique_id"), y=rng.gamma(3, 2, df.height)
    ).with_columns(p=pl.col("y") + rng.normal(size=df.height))
    df = df.with_columns(lo=pl.col("p") - 1.2, hi=pl.col("p") + 1.4)
    is_ahead = pl.col("ds") > pl.max("ds").over("unique_id") - 8
    return df.filter(~is_ahead).select("unique_id", "ds", "y"), df.filter(is_ahead)


def scales(history, **more):
    return pe.naive_scale(history, **{"truth": "y", "time": "ds", "by": "unique_id"} | more)


def test_published_mase(published_data):
    beer = pl.read_csv(published_data / "fpp3_beer.csv")
    scale = beer.filter(part="train").eval.naive_scale(truth="beer", time="quarter", season=4)
    test = beer.filter(part="test").join(scale, how="cross")
    published = pl.read_csv(published_data / "published_next.csv").filter(metric="mase")
    assert published.height == 4
    for model, value, tolerance in published.select("pred", "value", "tolerance").iter_rows():
        assert test.select(pe.mase(model, truth="beer")).item() == pytest.approx(
            value, abs=tolerance
        )


def test_published_quantile_scores(published_data):
    hub = pl.read_csv(published_data / "hub_quantiles.csv")
    hub = hub.filter(model="EuroCOVIDhub-ensemble", target_type="Deaths")
    names = cs.expand_selector(hub, cs.starts_with("q0"))
    metrics = {f"coverage_{n}": pe.Metric("coverage", nominal=n / 100) for n in (50, 90)}
    found = hub.eval.report(
        truth="observed",
        pred=pl.struct(names),
        quantiles=[float(name[1:]) for name in names],
        metrics={"wis": "crps", "mae": "mae", **metrics},
    )
    published = pl.read_csv(published_data / "published_next.csv").filter(file="hub_quantiles.csv")
    assert published.height == 4
    for name, value, tolerance in published.select("metric", "value", "tolerance").iter_rows():
        assert found[name].item() == pytest.approx(value, abs=tolerance)


@pytest.mark.parametrize("season", [1, 7])
def test_scaled_errors_agree_with_utilsforecast(series, season):
    history, ahead = series
    found = ahead.join(scales(history, season=season), on="unique_id").eval.report(
        truth="y", pred="p", by="unique_id", metrics=["mase", "rmsse"]
    )
    for name in ("mase", "rmsse"):
        expected = getattr(losses, name)(ahead, ["p"], season, history).sort("unique_id")
        assert found[name].to_list() == pytest.approx(expected["p"].to_list())


def test_quantile_scores_agree_with_utilsforecast(series):
    ahead = series[1]
    found = ahead.eval.report(
        truth="y",
        pred=pl.struct("lo", "p", "hi"),
        quantiles=LEVELS,
        by="unique_id",
        metrics=["pinball", "coverage"],
    )
    ends = ahead.rename({"lo": "m-lo-80", "hi": "m-hi-80"})
    expected = {
        "pinball": losses.mqloss(ahead, {"m": ["lo", "p", "hi"]}, np.array(LEVELS)),
        "coverage": losses.coverage(ends, ["m"], 80),
    }
    for name, values in expected.items():
        assert found[name].to_list() == pytest.approx(values.sort("unique_id")["m"].to_list())


def test_the_order_of_a_history_does_not_matter(series, monkeypatch):
    history, expected = series[0], scales(series[0], season=3)
    monkeypatch.setattr("polars_eval._forecasts.naive_scale.BLOCK", 45)
    in_two_runs = history.sort(pl.col("ds") > 9, "unique_id", "ds")
    for order in (history.sort("ds"), history.reverse(), in_two_runs):
        assert_frame_equal(scales(order, season=3), expected)
    lazy = scales(history.sample(fraction=1, shuffle=True, seed=0).lazy(), season=3)
    assert_frame_equal(lazy.filter(unique_id="s7").collect(), expected.filter(unique_id="s7"))


def test_flat_short_and_gappy_histories():
    values = {"flat": [2, 2, 2], "gap": [1, None, 9, 5, 7], "short": [4], None: [3, 0]}
    history = pl.DataFrame({"unique_id": list(values), "y": list(values.values())})
    history = history.explode("y", empty_as_null=False).cast({"y": pl.UInt8}).with_row_index("ds")
    assert scales(history).rows() == [
        ("flat", None, None, 3),
        ("gap", 3.0, 10.0, 4),
        ("short", None, None, 1),
        (None, 3.0, 9.0, 2),
    ]
    assert scales(history, season=50)["mae_scale"].is_null().all()
    assert scales(history.clear()).shape == (0, 4)
    assert scales(history.clear(), by=None).rows() == [(None, None, 0)]


def dates(freq, start="2023-10-02", periods=28, **options):
    return pd.date_range(start, periods=periods, freq=freq, **options)


def one_series(times):
    return pd.DataFrame({"unique_id": "a", "ds": times, "y": np.arange(len(times))})


HOURS = dates("h", "2024-03-18", 24 * 18, tz="Europe/Berlin")
REGULAR = {
    **{freq: dates(freq) for freq in ("D", "B", "h", "W", "MS", "ME", "BME", "QE", "YS")},
    "dates": dates("D").date,
    "local days": dates("D", "2024-03-20", tz="Europe/Berlin"),
    "opening hours": HOURS[HOURS.hour.isin(range(9, 17)) & (HOURS.day_of_week < 5)],
    "no Sundays": dates("D")[dates("D").day_of_week < 6],
    "integers": np.arange(28) * 7,
    "fractions": np.arange(28) * 0.1,
    "months as numbers": dates("MS").strftime("%Y%m").astype(int),
    "days as numbers": dates("D", "2023-12-20").strftime("%Y%m%d").astype(int),
    "days as text": dates("B").strftime("%Y-%m-%d"),
    "months as text": dates("MS").strftime("%Y-%m"),
    "53 weeks": dates("W-MON", "2020-11-02").strftime("%G-W%V"),
    **{f"periods {freq}": pd.period_range("2023-10", periods=28, freq=freq) for freq in "WMQ"},
}


@pytest.mark.parametrize("times", REGULAR.values(), ids=REGULAR)
def test_a_gap_draws_a_warning_and_a_regular_history_none(times):
    history = one_series(times)
    assert scales(history, season=5)["mae_scale"].item() == 5
    with pytest.warns(UserWarning, match="'ds' has a gap between .*, for unique_id 'a'"):
        scales(history.drop(index=10), season=5)


def test_gaps_are_found_lazily_and_in_each_series():
    days = {"daily": range(28), "weekly": range(0, 99, 7), "short": [0, 1, 2, 4]}
    days |= dict.fromkeys("xy", (*range(9), *range(10, 28)))
    history = pl.concat(
        pl.DataFrame({"ds": list(times)}).with_columns(unique_id=pl.lit(name), y="ds")
        for name, times in days.items()
    )
    lazy = scales(history.lazy(), season=7)
    with pytest.warns(UserWarning, match=r"8 and 10, for unique_id 'x' \(and in 1 more series\)"):
        lazy.collect()


@pytest.mark.parametrize(
    "times", [np.random.default_rng(0).exponential(size=50).cumsum(), dates("B").delete([4, 5, 12])]
)
def test_irregular_events_and_a_markets_holidays_are_no_gaps(times):
    assert scales(one_series(times))["mae_scale"].item() == 1


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (pl.Series([0.3, 0.1 + 0.2, 0.3]), None),
        (pl.Series([1, 1 + 2**-23, 1], dtype=pl.Float32), None),
        (pl.Series([1e15, 1e15 + 1, 1e15]), 1),
        (pl.Series([0, 1e-20, 0], dtype=pl.Float64), 1e-20),
    ],
)
def test_a_history_that_only_rounding_moves_is_flat(values, scale):
    history = pl.DataFrame({"y": values}).with_row_index("ds")
    assert scales(history, by=None).row(0) == (scale, scale and scale**2, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": None}, "'ds' holds 0 twice; name every column"),
        ({"time": pl.col("ds") // 2}, "holds 0 twice, for unique_id 's"),
        ({"time": pl.col("ds").replace(3, None)}, "'ds' has rows with no time"),
        ({"time": pl.format("{} of 9", "ds")}, "may not sort in order of time"),
        ({"truth": pl.col("y") / 0}, "'y' holds infinity"),
        ({"truth": "unique_id"}, "must hold numbers"),
        ({"season": 0}, "`season` must be a whole number"),
        ({"by": {"n": "unique_id"}}, "clashes"),
    ],
)
def test_a_bad_history(series, arguments, message):
    with pytest.raises(pe.InputError, match=message):
        scales(series[0], **arguments)


def test_a_null_scale_is_missing_a_zero_undefined_and_a_negative_refused():
    df = pl.DataFrame({"g": [1, 1, 2], "y": [1, 2, 3], "p": [2, 9, 4], "mae_scale": [2, None, 0]})
    found = df.eval.report(truth="y", pred="p", by="g", metrics="mase")
    assert found.drop("g", "model").rows() == [
        (1, 1, 0.5, None),
        (1, 0, None, "mase: a scale is zero"),
    ]
    with pytest.raises(pe.InputError, match="'mae_scale' holds -2, but a scale cannot be negative"):
        df.select(pe.rmsse("p", truth="y", scale=-pl.col("mae_scale")))


@pytest.fixture
def forecast():
    return pl.DataFrame({"y": [10, 20], "q10": [4, 21], "q50": [7, 22], "q90": [10, 25]})


@pytest.mark.parametrize(
    ("pred", "levels"),
    [
        (pl.struct("q90", "q10", "q50"), LEVELS),
        (pl.struct(a="q90", b="q10", c="q50"), np.array([0.9, 0.1, 0.5])),
        (pl.concat_list("q10", "q50", "q90"), LEVELS),
        (pl.concat_arr("q10", "q50", "q90"), LEVELS),
    ],
)
def test_the_preset_reads_fields_by_name_or_else_by_position(forecast, pred, levels):
    found = forecast.eval.report(truth="y", pred=pred, quantiles=levels, metrics="quantile")
    assert found.drop("model", "n", "n_missing").row(0, named=True) == pytest.approx(
        {
            "crps": 2 * (0.6 + 1.5 + 0 + 0.9 + 1 + 0.5) / 6,
            "coverage": 0.5,
            "interval_width": 5,
            "interval_score": 5 + 10 / 2,
            "mae": 2.5,
            "note": None,
        }
    )


def test_an_interval_that_wins_on_coverage_by_being_too_wide_gets_a_note():
    df = pl.DataFrame({"y": np.random.default_rng(0).normal(size=500)})
    df = df.with_columns(right=pl.lit([-1.2816, 1.2816]), wide=pl.lit([-9.0, 9.0]))
    board = df.eval.leaderboard(
        truth="y", pred=["right", "wide"], quantiles=[0.1, 0.9], metric="coverage"
    )
    notes = dict(board["model", "note"].rows())
    assert "above its nominal 0.8, so higher is not better" in notes["wide"]
    assert notes["right"] is None


@pytest.mark.parametrize("names", ["p5 p50 p95", "pred_q05 pred_q50 pred_q95", "q2.5 q50 q97.5"])
def test_fields_that_spell_other_levels_are_refused(forecast, names):
    pred = pl.struct("q10", "q50", "q90").struct.rename_fields(names.split())
    with pytest.raises(pe.InputError, match="do not match quantiles="):
        forecast.eval.report(truth="y", pred=pred, quantiles=LEVELS, metrics="crps")


def test_alpha_picks_one_quantile(forecast):
    packed = pe.pinball(pl.struct(cs.starts_with("q")), truth="y", quantiles=LEVELS, alpha=0.9)
    assert forecast.select(packed).item() == pytest.approx(0.25)


def test_crossed_quantiles_and_a_lacking_median_get_notes(forecast):
    found = forecast.eval.report(
        truth="y", pred=pl.concat_list("q90", "q10"), quantiles=[0.1, 0.9], metrics="quantile"
    ).row(0, named=True)
    assert (found["interval_width"], found["mae"]) == (-5, None)
    assert "crps: some quantiles cross" in found["note"]
    assert "has no 0.5 quantile" in found["note"]


def test_the_baseline_is_the_quantiles_of_the_truth():
    df = pl.DataFrame({"y": range(1, 12)}).with_columns(p=pl.concat_list(2, 6, 10))
    found = df.eval.report(truth="y", pred="p", quantiles=LEVELS, metrics="quantile", baseline=True)
    assert found.drop("model").row(0) == found.drop("model").row(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pred": ["q10", "q50", "q90"], "metrics": "pinball"}, "put a model's columns together"),
        ({"quantiles": [0.1, 0.9]}, "has 3 values a row, but quantiles= names 2"),
        ({"pred": pl.concat_list("q10", "q90")}, "has a row of 2 values for 3 quantiles"),
        ({"quantiles": [0.05, 0.5, 0.95]}, "do not match quantiles="),
        ({"quantiles": [10, 50, 90]}, "distinct levels between 0 and 1"),
        ({"quantiles": [0.1, 0.1, 0.9]}, "distinct levels between 0 and 1"),
        ({"quantiles": None}, "with their levels as quantiles="),
        ({"quantiles": None, "metrics": "mae"}, "name them with quantiles="),
        ({"metrics": pe.Metric("coverage", nominal=0.9)}, "no 0.05 quantile, which nominal=0.9"),
    ],
)
def test_bad_quantiles(forecast, arguments, message):
    sound = {"pred": pl.struct("q10", "q50", "q90"), "quantiles": LEVELS, "metrics": "quantile"}
    with pytest.raises(pe.InputError, match=message):
        forecast.eval.report(truth="y", **sound | arguments)


def test_a_users_metric_may_have_the_new_names(forecast, monkeypatch):
    monkeypatch.setitem(DECLARED, "mase", DECLARED["mase"])

    @pe.define_metric(better="lower")
    def mase(truth, pred, *, quantiles=1, retrieval=1, scale=1):
        return (pred - truth) * quantiles * retrieval / scale

    metric = pe.Metric("mase", quantiles=3, retrieval=5, scale=2)
    assert forecast.eval.report(truth="y", pred="q90", metrics=metric)["mase"].item() == 18.75


def test_a_season_that_counts_days_on_which_the_shop_is_closed():
    days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 3, 24), eager=True).to_frame("day")
    open_days = days.filter(pl.col("day").dt.weekday() < 7).with_columns(
        y=pl.col("day").dt.weekday()
    )
    open_days = open_days.with_columns(y=100 * pl.col("y").cast(pl.Int64) + pl.int_range(pl.len()))
    assert pe.naive_scale(open_days, truth="y", time="day", season=6)["mae_scale"].item() == 6
    with pytest.warns(UserWarning, match="has a gap"):
        pe.naive_scale(open_days, truth="y", time="day", season=7)


def test_the_turn_of_a_year_in_numbered_weeks_is_no_gap():
    weeks = pl.DataFrame({"week": [*range(11140, 11153), *range(11201, 11210)], "y": range(22)})
    assert pe.naive_scale(weeks, truth="y", time="week")["mae_scale"].item() == 1
