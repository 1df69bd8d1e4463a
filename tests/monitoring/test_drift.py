from collections import Counter
from datetime import date
from math import inf, log, nan

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import ks_2samp

import polars_eval as pe
from polars_eval._monitoring.drift import CAVEAT, drift_of_counts

WEEKS = {"period": "week", "reference_rows": pl.col("week") < 2}


def psi_of(before, now):
    """Of two lists of bin names."""
    shares = [
        [(Counter(side)[name] or 0.5) / len(side) for side in (before, now)]
        for name in {*before, *now}
    ]
    return sum((q - p) * log(q / p) for p, q in shares)


def one_period(before, now, **options):
    df = pl.DataFrame({"week": [0] * len(before) + [2] * len(now), "x": [*before, *now]})
    return pe.drift(df, "x", **WEEKS, **options).row(0, named=True)


@pytest.fixture(scope="module")
def log_rows():
    rng = np.random.default_rng(0)
    week = rng.integers(0, 4, 9000)
    return pl.DataFrame(
        {
            "week": week,
            "shop": rng.choice(["a", "b", None], len(week)).tolist(),
            "amount": np.where(rng.random(len(week)) < 0.05, nan, rng.normal(week / 4)),
            "card": rng.choice(["visa", "amex", None], len(week)).tolist(),
            "is_new": rng.random(len(week)) < 0.1 + week / 10,
        },
        nan_to_null=True,
    )


def test_each_segment_and_period_matches_a_direct_computation(log_rows):
    found = log_rows.eval.drift(["amount", "card", "is_new"], by="shop", **WEEKS)
    assert found.columns == [
        *["shop", "period", "column", "psi", "ks"],
        *["null_share", "reference_null_share", "n", "note"],
    ]
    assert found.select("shop", "period", "column").rows() == [
        (shop, week, column)
        for shop in ("a", "b", None)
        for week in (2, 3)
        for column in ("amount", "card", "is_new")
    ]
    for row in found.iter_rows(named=True):
        shop = log_rows.filter(pl.col("shop").eq_missing(row["shop"]))
        before = shop.filter(WEEKS["reference_rows"])[row["column"]]
        now = shop.filter(week=row["period"])[row["column"]]
        assert (row["n"], row["note"]) == (len(now), None)
        assert row["null_share"] == pytest.approx(now.is_null().mean())
        assert row["reference_null_share"] == pytest.approx(before.is_null().mean())
        if row["column"] == "amount":
            distance = ks_2samp(before.drop_nulls(), now.drop_nulls(), method="asymp").statistic
            assert row["ks"] == pytest.approx(distance)
            edges = np.quantile(before.drop_nulls(), np.arange(1, 10) / 10)
            before, now = (
                [None if x is None else int((x > edges).sum()) for x in side]
                for side in (before, now)
            )
        else:
            assert row["ks"] is None
        assert row["psi"] == pytest.approx(psi_of(list(before), list(now)))


def test_lazy_stays_lazy_and_reads_once(log_rows):
    seen = []
    source = log_rows.lazy().map_batches(lambda rows: seen.append(len(rows)) or rows)
    lazy = pe.drift(source, cs.float() | cs.boolean(), by="shop", **WEEKS)
    eager = pe.drift(log_rows, ["amount", "is_new"], by="shop", **WEEKS)
    assert (lazy.collect_schema(), seen) == (eager.schema, [])
    assert_frame_equal(lazy.collect(), eager)
    assert sum(seen) == len(log_rows)
    assert_frame_equal(lazy.filter(period=3).head(2).collect(), eager.filter(period=3).head(2))


def test_counts_give_what_their_rows_give(log_rows):
    rows = log_rows.select("shop", period="week", value=pl.col("amount").round(1))
    rows = rows.with_columns(is_reference=pl.col("period") < 2)
    counts = rows.group_by(pl.all()).len("count")
    assert_frame_equal(
        drift_of_counts(counts, ["shop"], "value", 10, is_number=True).drop(CAVEAT),
        pe.drift(rows, "value", by="shop", period="period", reference_rows="is_reference"),
    )


@pytest.mark.parametrize("outlier", [1e9, inf, -inf])
def test_an_outlier_does_not_hide_a_shift(outlier):
    before, now = np.random.default_rng(1).normal([[0], [0.5]], size=(2, 10_000)).tolist()
    clean = one_period(before, now)["psi"]
    assert clean == pytest.approx(0.25, abs=0.03)
    assert one_period([outlier, *before], [outlier, *now])["psi"] == pytest.approx(clean, abs=0.002)


@pytest.mark.parametrize(
    ("before", "now"),
    [
        ([1] * 950 + [0] * 50, [1] * 500 + [0] * 500),
        ([0] * 950 + [1] * 50, [1] * 500 + [0] * 500),
        ([5] * 1000, [4] * 1000),
        ([5] * 1000, [5] * 10),
        ([0.0] * 500 + [inf] * 500, [0.0] * 900 + [inf] * 100),
    ],
)
def test_a_common_number_has_its_own_bin(before, now):
    row = one_period(before, now)
    assert row["psi"] == pytest.approx(psi_of(before, now))
    assert row["ks"] == pytest.approx(ks_2samp(before, now, method="asymp").statistic)


def test_nan_is_missing():
    row = one_period([1.0] * 100, [1.0] * 70 + [nan] * 20 + [None] * 10)
    assert row["psi"] == pytest.approx(psi_of([1] * 100, [1] * 70 + [None] * 30))
    assert (row["null_share"], row["ks"]) == (0.3, 0)
    assert row["note"] == "NaN counts as missing (20 here)"


def test_new_categories_are_named():
    before, now = ["a", "b"] * 500, ["a"] * 700 + ["z"] * 200 + ["c"] * 100
    row = one_period(before, now)
    assert row["psi"] == pytest.approx(psi_of(before, now))
    assert row["note"] == "not in the reference: 'z', 'c' (300 of 1,000 rows)"


@pytest.mark.parametrize("value", [1.0, "a", True])
def test_a_column_that_goes_missing_drifts(value):
    row = one_period([value] * 100, [None] * 100)
    assert row["psi"] == pytest.approx(psi_of([value] * 100, [None] * 100))
    assert (row["ks"], row["note"]) == (None, "every value is missing in this period")
    assert "missing in the reference" in one_period([None] * 99, [value] * 99)["note"]


def test_the_note_on_chance_is_about_right():
    rng = np.random.default_rng(2)
    week = np.append(np.zeros(20_000, int), np.repeat(np.arange(2, 202), 100))
    found = pe.drift(pl.DataFrame({"week": week, "x": rng.random(len(week))}), "x", **WEEKS)
    assert found["note"].str.ends_with("a PSI of about 0.09").all()
    assert found["psi"].mean() == pytest.approx(0.09, abs=0.015)


@pytest.mark.parametrize("name", ["shop", "value", "count", "^s.*$"])
def test_a_segment_that_the_reference_lacks_gets_nulls(name):
    df = pl.DataFrame({"week": [0, 2, 2], "s": ["a", "a", "b"], "x": [1, 1, None]})
    assert pe.drift(df, "x", by={name: "s"}, **WEEKS).row(1) == (
        *("b", 2, "x", None, None, 1.0, None, 1),
        "the reference has no rows of this segment",
    )


def test_no_later_period_gives_no_rows(log_rows):
    found = pe.drift(log_rows.filter(week=0), "card", by="shop", **WEEKS)
    assert_frame_equal(found, pe.drift(log_rows, "card", by="shop", **WEEKS).clear())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reference_rows": pl.col("week") < 0}, "no row.*from 0 to 3"),
        ({"reference_rows": pl.col("is_new")}, "period 0 is only partly"),
        ({"reference_rows": pl.col("amount") > 0}, "`reference_rows` is null"),
        ({"reference_rows": "week"}, "must be a condition"),
        ({"period": "card"}, "`period` is null"),
        ({"period": "weak"}, "Did you mean 'week'"),
        ({"columns": []}, "selects no column"),
        ({"columns": {"day": pl.lit(date(2024, 1, 1))}}, "is Date"),
        ({"by": {"psi": "shop"}}, "clashes"),
        ({"bins": 1}, "`bins` must be"),
    ],
)
def test_bad_input_is_refused(log_rows, change, message):
    with pytest.raises(pe.InputError, match=message):
        pe.drift(log_rows, **{"columns": "amount", **WEEKS, **change})
