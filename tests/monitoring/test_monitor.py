import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit
from statsmodels.stats.proportion import confint_proportions_2indep

import polars_eval as pe
from polars_eval._monitoring.history import alerting_since

WATCH = {"period": "week", "reference_rows": pl.col("week") < 8}
METRICS = ["accuracy", "log_loss", "roc_auc"]


@pytest.fixture(scope="module")
def rows():
    """Segment b has no signal from week 11 on. Segment c is new in week 12."""
    rng, n = np.random.default_rng(0), 14 * 2 * 600
    week, g, y = rng.integers(14, size=n), rng.choice(["a", "b"], n), rng.random(n) < 0.4
    p = expit(rng.normal(size=n) + 2 * (y - 0.5) * ~((g == "b") & (week >= 11)))
    g[(week >= 12) & (rng.random(n) < 0.1)] = "c"
    return pl.DataFrame({"week": week, "g": g, "y": y, "p": p, "user": rng.integers(3000, size=n)})


def monitor(df, **more):
    return pe.monitor(df, **{"truth": "y", "pred": "p", "metrics": METRICS, **WATCH, **more})


@pytest.mark.parametrize("cluster", [None, "user"])
def test_alerts_where_the_model_decayed(rows, cluster):
    found = monitor(rows, by="g", margin=0.01, cluster=cluster)
    assert found.columns == [
        *("g", "model", "period", "metric", "value", "reference_value", "diff", "lower", "upper"),
        *("alert", "n", "n_missing", "note"),
    ]
    assert found.filter("alert").select("g", "period", "metric").rows() == [
        ("b", week, name) for week in (11, 12, 13) for name in METRICS
    ]
    new = found.filter(g="c")
    assert new["alert"].is_null().all()
    assert new["note"].str.ends_with("the reference lacks this segment").all()
    expected = pe.report(
        rows.filter(g="a"), truth="y", pred="p", metrics=METRICS, by=pl.col("week").clip(7)
    )
    values, own = expected[METRICS].to_numpy(), found.filter(g="a")
    assert own["value"].to_numpy() == pytest.approx(values[1:].ravel())
    assert own["diff"].to_numpy() == pytest.approx((values[1:] - values[0]).ravel())


def test_a_later_period_never_changes_an_earlier_row(rows):
    earlier = monitor(rows.filter(pl.col("week") < 12), by="g")
    assert_frame_equal(
        monitor(rows.lazy(), by="g").collect().filter(pl.col("period") < 12), earlier
    )


def test_a_summary_gives_the_rows_result(rows):
    summary = pe.summarize(
        rows, truth="y", pred="p", metrics=METRICS, by=["week", "g"], cluster="user"
    )
    found = summary.monitor(**WATCH, by="g")
    assert_frame_equal(found, monitor(rows, by="g", cluster="user"), abs_tol=5e-3)


def with_accuracy(*shares, n=1000):
    weeks = [
        pl.DataFrame({"week": at, "y": True, "p": np.arange(n) < s * n})
        for at, s in enumerate(shares)
    ]
    return pl.concat(weeks)


def test_the_bounds_of_a_proportion():
    row = monitor(with_accuracy(*[0.8] * 8, 0.75), metrics="accuracy", horizon=10).row(
        0, named=True
    )
    reach = stats.norm.isf(0.05 / 20) * np.sqrt(1 / 4000 + 1 / 32000)
    ends = np.array([-reach, reach])  # a ninth of the variance is the reference's
    expected = np.sin(np.arcsin(np.sqrt(0.75)) + ends * 8 / 9) ** 2
    expected -= np.sin(np.arcsin(np.sqrt(0.8)) - ends / 9) ** 2
    assert (row["lower"], row["upper"]) == pytest.approx(expected)
    assert (row["alert"], row["note"]) == (True, None)


def test_a_small_lasting_drop_alerts_in_its_fourth_period():
    found = monitor(with_accuracy(*[0.8] * 8, *[0.76] * 4), metrics="accuracy")
    assert found["alert"].to_list() == [False, False, False, True]
    assert "this period and the three before it together" in found["note"][3]
    assert not monitor(with_accuracy(*[0.8] * 8, *[0.76] * 4), metrics="accuracy", margin=0.02)[
        "alert"
    ].any()


def test_a_reference_that_varies_widens_the_bounds():
    calm, wild = (with_accuracy(*shares * 4, 0.72) for shares in ([0.8, 0.8], [0.75, 0.85]))
    assert [monitor(df, metrics="accuracy")["alert"].item() for df in (calm, wild)] == [True, False]


def test_a_target_is_missed_to_either_side():
    noise = np.random.default_rng(0).normal(size=11 * 500)
    week = np.arange(len(noise)) // 500
    df = pl.DataFrame({"week": week, "y": 0.0, "p": noise + np.array([1] * 8 + [0, -2, 2])[week]})
    assert monitor(df, metrics="bias")["alert"].to_list() == [False, True, True]


def test_the_ece_of_small_periods_raises_no_alarm():
    rng = np.random.default_rng(0)
    p, week = rng.random(60_000), np.append(np.arange(50_000) % 8, 8 + np.arange(10_000) % 20)
    df = pl.DataFrame({"week": week, "y": rng.random(len(p)) < p, "p": p})
    assert not monitor(df, metrics="ece")["alert"].any()
    spoilt = df.with_columns(p=pl.when(week=27).then(pl.col("p") / 3).otherwise("p"))
    assert monitor(spoilt, metrics="ece")["alert"][-1]


def test_notes_on_late_labels_and_a_short_reference():
    df = with_accuracy(0.8, 0.8, 0.8).with_columns(
        y=pl.when((pl.col("week") < 2) | (pl.int_range(pl.len()) % 2 == 0)).then("y")
    )
    first, second = monitor(df, metrics="accuracy", reference_rows=pl.col("week") == 0)["note"]
    assert (
        first
        == "accuracy: the reference has few periods (1), so their usual variation is poorly known"
    )
    assert "50% of the rows lack a label or a prediction, against 0% in the reference" in second


def test_no_later_period(rows):
    assert monitor(rows.filter(pl.col("week") < 8), by="g").is_empty()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"reference_rows": pl.col("user") < 9}, "partly"),
        ({"reference_rows": "week"}, "a condition for `reference_rows`"),
        ({"metrics": "tp"}, "'tp' depends on the number of rows"),
        ({"metrics": "median_ae"}, "'median_ae' needs all of a group's rows"),
        ({"margin": {"f1": 0.1}}, "`margin` names 'f1'"),
    ],
)
def test_bad_input(rows, more, message):
    with pytest.raises(pe.InputError, match=message):
        monitor(rows, **more)


def test_a_segment_that_was_calm_by_luck_varies_as_the_others_do():
    def weeks(g, *right):
        return [(g, week, at < n) for week, n in enumerate(right) for at in range(1000)]

    def alerts(rows, **more):
        return monitor(rows, metrics="accuracy", **more).filter("alert")["g"].to_list()

    varied = [row for g in "abc" for row in weeks(g, *[760, 840] * 4, 800)]
    rows = pl.DataFrame(varied + weeks("calm", *[800] * 8, 730), ["g", "week", "p"], orient="row")
    rows = rows.with_columns(y=True)
    # With the same chance in each test:
    assert alerts(rows.filter(g="calm"), by="g", horizon=4 * 52) == ["calm"]
    assert alerts(rows, by="g") == []
    # Another model's variation says nothing about this one's.
    long_form = rows.with_columns(model=(pl.col("g") == "calm").cast(pl.String))
    assert alerts(long_form, by=["g", "model"]) == ["calm"]


@pytest.mark.parametrize("errors", [0, 1, 30])
@pytest.mark.parametrize("cluster", [None, "index"])
def test_a_nearly_perfect_model_alerts_only_when_it_fails(errors, cluster):
    rng, week = np.random.default_rng(errors), np.arange(12_000) // 1000
    y = np.arange(len(week)) % 2 == 0
    p = (y ^ np.isin(np.arange(len(y)), rng.choice(10_000, errors))) * 1.0
    df = pl.DataFrame({"week": week, "y": y, "p": np.where(week == 11, rng.random(len(y)), p)})
    found = monitor(df.with_row_index(), metrics=["binary", "mae"], cluster=cluster)
    assert found["alert"].to_list() == (found["period"] == 11).to_list()


def test_an_outlier_in_the_reference_hides_no_rise():
    week, error = np.arange(9000) // 1000, np.random.default_rng(0).exponential(size=9000)
    error[0] = 3000
    df = pl.DataFrame({"week": week, "y": 0, "p": error * np.where(week == 8, 15, 1)})
    assert monitor(df, metrics="mae")["alert"].item()


@pytest.mark.parametrize("period", [pl.col("week"), pl.format("w{}", pl.col("week") + 10)])
def test_periods_before_the_reference_are_left_out(period):
    df = with_accuracy(*[0.5] * 3, *[0.9] * 8)
    found = monitor(
        df, metrics="accuracy", period=period, reference_rows=pl.col("week").is_between(3, 8)
    )
    assert found["alert"].to_list() == [False, False]


def test_periods_whose_names_have_no_order_are_all_tested():
    name = pl.col("week").replace_strict({0: "test", 1: "live"})
    found = monitor(
        with_accuracy(0.9, 0.5), metrics="accuracy", period=name, reference_rows=name == "test"
    )
    assert found.select("period", "alert").rows() == [("live", True)]


def test_bounds_hold_when_the_reference_is_the_small_side():
    df = pl.concat([with_accuracy(0.9, n=120), with_accuracy(1, n=5000).with_columns(week=1)])
    row = monitor(df, metrics="accuracy", reference_rows=pl.col("week") == 0, horizon=1)
    lower, upper = confint_proportions_2indep(5000, 5000, 108, 120, method="newcomb", alpha=0.05)
    assert row["lower", "upper"].row(0) == pytest.approx((lower, upper), abs=0.01)


@pytest.mark.parametrize("layout", ["W{}", "2024-3-{}"])
def test_text_periods_are_in_the_order_of_their_numbers(layout):
    df = with_accuracy(*[0.9] * 10, 0.6, 0.6)
    found = monitor(df, metrics="accuracy", period=pl.format(layout, "week"), margin=0.01)
    assert found["period"].to_list() == [layout.format(week) for week in range(8, 12)]
    assert found["alert"].to_list() == [False, False, True, True]


def test_text_of_unknown_order_loses_no_period_and_has_no_windows():
    day = (pl.date(2024, 3, 22) + pl.duration(days="week")).dt.strftime("%d/%m")
    found = monitor(with_accuracy(*[0.9] * 10, 0.6, 0.6), metrics="accuracy", period=day)
    alerts = {"30/03": False, "31/03": False, "01/04": True, "02/04": True}
    assert dict(found["period", "alert"].rows()) == alerts
    assert found["note"].str.contains("no known order").all()


def test_week_numbers_that_start_again_are_not_lost_in_silence():
    df = with_accuracy(*[0.9] * 9, 0.5)
    found = monitor(df, metrics="accuracy", period=(pl.col("week") + 43) % 52 + 1)
    assert "the periods 1 sort before the end of the reference" in found["note"].item()
    with pytest.raises(pe.InputError, match=r"no period after the reference.*use dates"):
        monitor(df, metrics="accuracy", period=(pl.col("week") + 44) % 52 + 1)


@pytest.mark.parametrize(("share", "alerts"), [(0.0, True), (0.3, True), (0.4, False), (0.6, True)])
def test_a_flag_rate_alerts_either_way(share, alerts):
    assert monitor(with_accuracy(*[0.41] * 8, share), metrics="flag_rate")["alert"].item() == alerts


@pytest.mark.parametrize(("hits", "n"), [(4, 20), (9, 10)])
def test_few_positives_alert_only_where_the_beta_binomial_tail_would(hits, n):
    df = with_accuracy(*[hits / n] * 8, *np.arange(hits)[::-1] / n, n=n)
    # One period at a time, so that no window alerts.
    for week, count in enumerate(range(hits)[::-1], 8):
        own = df.filter((pl.col("week") < 8) | (pl.col("week") == week))
        tail = stats.betabinom.cdf(count, n, 8 * hits + 0.5, 8 * (n - hits) + 0.5)
        if not 1e-5 < tail < 1e-3:  # near the level of 0.05 / 104, the two may differ
            assert monitor(own, metrics="recall")["alert"].item() == (tail < 1e-5)


@pytest.mark.parametrize(
    ("order", "is_noted"), [(range(8), True), ([3, 6, 0, 5, 2, 7, 1, 4], False)]
)
def test_a_reference_that_trends_gets_a_note(order, is_noted):
    df = with_accuracy(*(0.7 + 0.02 * np.array(order)), 0.8)
    assert (
        "neighbouring periods" in (monitor(df, metrics="accuracy")["note"][0] or "")
    ) == is_noted


@pytest.mark.parametrize(
    ("alerts", "in_gap", "since"),
    [
        ("..AA.AAA...AA", 0.8, 2),
        ("..AA.....AAAA", 0.8, 9),
        ("..AA.....AAAA", 0.75, 2),  # no alert, but no recovery either
        ("..AAAAAAAAAA.", 0.8, None),
    ],
)
def test_a_run_of_alerts_bridges_gaps(alerts, in_gap, since):
    series = pl.DataFrame({"alert": [mark == "A" for mark in alerts]}).with_row_index("period")
    value = pl.when("alert").then(0.7).otherwise(in_gap)
    assert alerting_since(series.with_columns(value=value, reference_value=0.8)) == since
