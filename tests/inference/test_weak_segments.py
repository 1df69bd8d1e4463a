from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics as sk

import polars_eval as pe


def weak(df, metric, over, **options):
    return pe.weak_segments(df, truth="y", pred="new", metric=metric, over=over, **options)


def levels(values, **options):
    """The size of each segment of a column x."""
    df = pl.DataFrame({"x": values}).with_columns(y=1, new=1)
    return dict(weak(df, "accuracy", "x", min_rows=1, **options)["segment", "n"].rows())


@pytest.fixture(scope="module")
def shops():
    """The scores are noise where the country is BR and the device is ios."""
    rng, n = np.random.default_rng(0), 4000
    country, device = rng.choice(["BR", "DE", "US"], n), rng.choice(["ios", "web"], n)
    y = rng.random(n) < 0.4
    signal = 2.0 * (y - 0.5) * ~((country == "BR") & (device == "ios"))
    new = stats.norm.cdf(signal + rng.normal(size=n))
    return pl.DataFrame({"country": country, "device": device, "y": y, "new": new})


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        ("recall", lambda y, p: sk.recall_score(y, p > 0.5)),
        ("log_loss", sk.log_loss),
        ("f1", lambda y, p: sk.f1_score(y, p > 0.5)),
        ("roc_auc", sk.roc_auc_score),
        ("r2", sk.r2_score),
    ],
)
def test_the_planted_segment_comes_first(shops, metric, reference):
    found = weak(shops, metric, ["country", "device"], depth=2)
    assert found.height == 3 + 2 + 6
    worst = found.row(0, named=True)
    assert worst["segment"] == "country = BR & device = ios"
    inside = (pl.col("country") == "BR") & (pl.col("device") == "ios")
    value, rest = (reference(*shops.filter(side)["y", "new"]) for side in (inside, ~inside))
    assert (worst["value"], worst["rest_value"]) == pytest.approx((value, rest))
    assert worst["lower"] < worst["diff"] == pytest.approx(value - rest)
    assert worst["lower"] * worst["upper"] > 0
    assert worst["n"] == shops.filter(inside).height
    reported = found.filter(pl.col("p_adjusted") < 0.05)["segment"]
    assert set(reported) == {worst["segment"], "country = BR", "device = ios"}


def test_proportions_take_fishers_one_sided_test(scores):
    found = weak(scores, "recall", "g").sort("segment")
    table = scores.filter("y").group_by("g").agg(hit=(pl.col("new") > 0.5).sum(), n=pl.len())
    cells = table.sort("g").select("hit", miss=pl.col("n") - pl.col("hit")).to_numpy()
    p = [stats.fisher_exact([row, cells.sum(axis=0) - row], "less").pvalue for row in cells]
    assert found["p_adjusted"].to_numpy() == pytest.approx(stats.false_discovery_control(p))


def test_newcombes_interval_for_a_difference():
    """56 of 70 against 48 of 80: Newcombe (1998), Statistics in Medicine 17:873, method 10."""
    hits = [1] * 56 + [0] * 14 + [1] * 48 + [0] * 32
    df = pl.DataFrame({"g": ["a"] * 70 + ["b"] * 80, "y": 1, "new": hits})
    found = weak(df, "accuracy", "g").filter(segment="g = a")
    assert found["lower", "upper"].row(0) == pytest.approx((0.0524, 0.3339), abs=5e-5)


def test_means_follow_a_permutation_test():
    rng = np.random.default_rng(1)
    errors = rng.exponential(size=600) * np.repeat([1.15, 1], [40, 560])
    df = pl.DataFrame({"g": ["a"] * 40 + ["b"] * 560, "y": 0.0, "new": errors})
    shuffled = rng.permuted(np.tile(errors, (10_000, 1)), axis=1)[:, :40].mean(axis=1)
    expected = 2 * (shuffled >= errors[:40].mean()).mean()
    assert 0.002 < expected < 0.2
    assert weak(df, "mae", "g")["p_adjusted"][0] == pytest.approx(expected, rel=0.3)


@pytest.mark.parametrize("metric", ["recall", "roc_auc"])
@pytest.mark.parametrize("min_rows", [1, 30])
def test_a_segment_with_one_positive_is_not_the_worst(scores, metric, min_rows):
    odd = pl.DataFrame({"y": [True] + [False] * 99, "new": [0.01] + [0.4] * 99, "g": "odd"})
    found = weak(pl.concat([scores[odd.columns], odd]), metric, "g", min_rows=min_rows)
    assert found["segment", "value", "lower", "p_adjusted"].row(-1) == ("g = odd", 0, None, None)
    assert "too few" in found["note"][-1]


def test_bias_is_weak_on_either_side_and_spread_is_no_bias():
    noise = np.random.default_rng(0).normal(size=(20, 100))
    noise[0] -= 1
    noise[1] += 0.8
    noise[2] = 8 * (noise[2] - noise[2].mean()) + 1
    df = pl.DataFrame({"g": np.repeat(np.arange(20).astype(str), 100), "new": noise.ravel()})
    found = weak(df.with_columns(y=0.0), "bias", "g")
    assert found.filter(pl.col("p_adjusted") < 0.05)["segment"].to_list() == ["g = 0", "g = 1"]


def test_a_calibration_error_that_is_large_only_for_small_segments_raises_no_alarm():
    rng = np.random.default_rng(0)
    chance = rng.random(1500)
    df = pl.DataFrame({"y": rng.random(1500) < chance, "new": chance})
    found = weak(df, "ece", (pl.int_range(pl.len()) % 30).cast(pl.String))
    assert found["diff"].min() > 0
    assert found["p_adjusted"].min() > 0.05


@pytest.mark.parametrize(("metric", "error"), [("mae", 0.1), ("rmse", 0.1), ("accuracy", 0.0)])
def test_a_model_that_is_equally_good_on_every_row_has_no_weak_segment(scores, metric, error):
    found = weak(scores.with_columns(new=pl.col("y") + error), metric, "g")
    assert found["p_adjusted"].to_list() == [1, 1, 1]


def test_small_and_repeated_segments_are_left_out(scores):
    df = scores.with_columns(same=pl.lit("x"), twin="g", id=pl.int_range(pl.len()).cast(pl.String))
    found = weak(df, "accuracy", ["g", "same", "twin", "id"], depth=2)
    assert set(found["segment"]) == {f"{column} = {g}" for column in ("g", "twin") for g in "abc"}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["a", None, "null", "a"], {"x = a": 2, "x = null": 1, 'x = "null"': 1}),
        (pl.Series(["b", "a", "b"], dtype=pl.Categorical), {"x = a": 1, "x = b": 2}),
        (pl.Series(["b", "a", "b"], dtype=pl.Enum(["c", "b", "a"])), {"x = a": 1, "x = b": 2}),
        ([True, False, None], {"x = true": 1, "x = false": 1, "x = null": 1}),
        ([0.0, -0.0, 2.5, float("nan")], {"x = 0": 2, "x = 2.5": 1, "x = NaN": 1}),
        ([Decimal("1.50"), Decimal("2.00")], {"x = 1.5": 1, "x = 2": 1}),
        ([None, None], {}),
        ([0] * 90 + list(range(1, 13)), {"x <= 0": 90, "x > 0": 12}),
        ([99] * 90 + list(range(1, 13)), {"x <= 12": 12, "x > 12": 90}),
        ([time(9, 5), time(9, 50), time(17)], {"x = hour 9": 2, "x = hour 17": 1}),
        ([timedelta(1), timedelta(2)], {"x <= 1 day, 0:00:00": 1, "x > 1 day, 0:00:00": 1}),
    ],
)
def test_levels(values, expected):
    assert levels(values) == expected


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e5, 3), (0, 1e-6)])
def test_a_bins_name_selects_exactly_its_rows(dtype, offset, scale):
    normal = np.random.default_rng(0).normal(size=1000).round(1)
    x = pl.Series([*(offset + scale * normal), None, float("nan")], dtype=dtype)
    found = levels(x)
    assert (found.pop("x = null"), found.pop("x = NaN"), len(found)) == (1, 1, 5)
    for name, n in found.items():
        below, above = name.split("x")
        low = below.strip(" <") or (above[3:] if ">" in above else "-inf")
        high = above[4:] if "<=" in above else "inf"
        assert ((x > float(low)) & (x <= float(high))).sum() == n
        assert 150 < n < 250
        assert len(name) < 28


@pytest.mark.parametrize(
    ("days", "first", "count"),
    [
        (10, "2024-01-01", 10),
        (70, "week of 2024-01-01", 10),
        (366, "2024-01", 12),
        (1096, "2024-Q1", 12),
        (3653, "2024", 10),
    ],
)
def test_dates_are_cut_into_a_period_that_suits_their_span(days, first, count):
    found = levels([date(2024, 1, 1) + timedelta(day) for day in range(days)])
    assert (min(found), len(found)) == (f"x = {first}", count)


def test_a_day_of_moments_is_cut_into_local_hours():
    moments = pl.Series([datetime(2024, 1, 1, 8, 30), datetime(2024, 1, 1, 9), None])
    found = levels(moments.dt.replace_time_zone("Asia/Tokyo"))
    assert set(found) == {"x = 2024-01-01 08:00", "x = 2024-01-01 09:00", "x = null"}


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("binary", {}, "`metric` names 9 metrics; name one"),
        ("fp", {}, "'fp' depends on the number of rows"),
        ("max_error", {}, "depends on the number of rows"),
        (pe.Metric("precision_at_k", k=10), {}, "give k= as a share"),
        ("f1", {"depth": 3}, "`depth` must be one of 1, 2"),
        ("f1", {"min_rows": 0}, "`min_rows` must be a whole number"),
        ("f1", {"over": []}, "`over` selects no column"),
        ("f1", {"over": pl.struct("g")}, "Column 'g' is Struct.*pick a field"),
    ],
)
def test_bad_arguments(scores, metric, options, message):
    with pytest.raises(pe.InputError, match=message):
        weak(scores.lazy(), metric, **{"over": "g", **options})


MACRO_F1, WEIGHTED_F1 = (pe.Metric("f1", average=how) for how in ("macro", "weighted"))


@pytest.fixture(scope="module")
def stalls():
    """Each `g` has two classes of its own, each `h` has all six, and the model is even."""
    rng, n = np.random.default_rng(0), 900
    g = rng.integers(3, size=n)
    y = 2 * g + rng.integers(2, size=n)
    new = np.where(rng.random(n) < 0.95, y, rng.integers(6, size=n))
    return pl.DataFrame({"g": g, "h": rng.integers(3, size=n), "y": y, "new": new})


@pytest.mark.parametrize("metric", [MACRO_F1, WEIGHTED_F1, "balanced_accuracy", "cohen_kappa"])
def test_a_segment_with_other_classes_than_the_rest_is_not_tested(stalls, metric):
    for over, lacking in (("g", 4), ("y", 5)):
        found = weak(stalls, metric, over)
        assert found["p_adjusted"].count() == found["lower"].count() == 0
        assert found["note"].str.contains(f"lacks {lacking} of the classes").all()
    assert weak(stalls, metric, "h")["p_adjusted"].count() == 3


def test_a_rare_class_stops_the_test_only_where_it_has_an_equal_say(stalls):
    rare = pl.concat([stalls, stalls.filter(h=0).head(1).with_columns(y=pl.col("y") * 0 + 9)])
    assert weak(rare, MACRO_F1, "h").drop_nulls("p_adjusted")["segment"].to_list() == ["h = 0"]
    for metric in (WEIGHTED_F1, "mcc", "accuracy"):
        assert weak(rare, metric, "h")["p_adjusted"].count() == 3


def test_a_period_is_long_enough_to_be_tested():
    days = [date(2024, 1, 1) + timedelta(row // 25) for row in range(600)]
    df = pl.DataFrame({"day": days, "y": 1, "new": [1] * 350 + [0] * 250})
    found = weak(df, "accuracy", "day").filter(pl.col("p_adjusted") < 0.05)
    assert dict(found["segment", "n"].rows()) == {
        "day = week of 2024-01-15": 175,
        "day = week of 2024-01-22": 75,
    }
    assert weak(df, "accuracy", "day", min_rows=25).height == 24


def test_the_hour_that_the_clock_repeats_has_two_names():
    moments = pl.Series([datetime(2024, 10, 27, hour, 30) for hour in (0, 1, 1, 2)])
    found = levels(moments.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin"))
    assert found == {
        "x = 2024-10-27 02:00 +0200": 1,
        "x = 2024-10-27 02:00 +0100": 2,
        "x = 2024-10-27 03:00": 1,
    }


def test_float32_levels_read_as_they_were_typed():
    assert levels(pl.Series([0.1, 0.7], dtype=pl.Float32)) == {"x = 0.1": 1, "x = 0.7": 1}
    crowded = pl.Series([9.9] * 90 + [n / 10 for n in range(1, 13)], dtype=pl.Float32)
    assert levels(crowded) == {"x <= 1.2": 12, "x > 1.2": 90}


def test_one_heavy_positive_is_not_the_worst_segment():
    hits = [0] + [1] * 39 + [0] * 45 + [1] * 55 + [0, 1, 1, 1, 1] * 172
    df = pl.DataFrame({"g": ["a"] * 40 + ["b"] * 100 + ["c"] * 860, "y": 1, "new": hits})
    found = weak(df.with_columns(w=np.r_[1, [1e-3] * 39, [1] * 960]), "recall", "g", weight="w")
    assert found["segment"].to_list() == ["g = b", "g = c", "g = a"]
    assert found["p_adjusted"][-1] is None
    assert "to test (1 in effect, of 30)" in found["note"][-1]


@pytest.mark.parametrize("metric", ["log_loss", "recall", "roc_auc"])
@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_the_scale_of_the_weights_changes_nothing(scores, metric, scale):
    scaled, plain = (weak(scores, metric, "g", weight=pl.col("w") * s) for s in (scale, 1))
    assert_frame_equal(scaled.drop("note"), plain.drop("note"))  # huge weights look like counts


def test_a_formula_that_grows_with_the_counts_is_refused(scores):
    @pe.define_metric(better="higher")
    def profit(tp, fp):
        return 20 * tp - 5 * fp

    @pe.define_metric(better="higher")
    def profit_per_row(tp, fp, fn, tn):
        return (20 * tp - 5 * fp) / (tp + fp + fn + tn + 1e-9)

    with pytest.raises(pe.InputError, match="'profit' depends on the number of rows"):
        weak(scores.lazy(), profit, "g")
    assert weak(scores, profit_per_row, "g")["p_adjusted"].count() == 3


def test_a_metric_that_is_best_at_one_is_weak_on_either_side():
    """Against a target of 1, ratios of 0.5 and 1.6 are both worse than the rest's."""

    @pe.define_metric(better="one")
    def ratio(truth, pred):
        return pred / truth

    means = np.repeat([0.5, 1.6, 1, 1, 1, 1, 1, 1], 100)
    df = pl.DataFrame({"y": 1.0, "new": np.random.default_rng(0).normal(means, 0.3), "s": means})
    found = pe.weak_segments(df, truth="y", pred="new", metric=ratio, over="s")
    assert found.filter(pl.col("p_adjusted") < 0.05)["segment"].to_list() == ["s = 1.6", "s = 0.5"]
