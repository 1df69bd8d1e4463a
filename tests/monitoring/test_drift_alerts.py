"""`drift` with `max_psi` and with `reference_frame`."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import polars_eval as pe

WEEK = pl.col("week")
WEEKS = {"period": "week", "reference_rows": WEEK < 2}


@pytest.fixture(scope="module")
def rows():
    rng, week = np.random.default_rng(0), np.arange(4).repeat(600)
    x, kind = rng.normal(size=len(week)) + (week == 3), rng.choice(["a", "b"], len(week))
    return pl.DataFrame({"week": week, "g": np.resize([1, 2], len(week)), "x": x, "kind": kind})


def test_the_alert_begins_at_the_quantile_of_the_noncentral_chi_square():
    n, hits = 400, np.arange(280, 360)
    at = np.arange(n * (2 + len(hits)))
    df = pl.DataFrame({"week": at // n, "x": at % n < np.append([200, 200], hits).repeat(n)})
    found, scale = pe.drift(df, "x", **WEEKS, max_psi=0.25), 1 / n + 1 / (2 * n)
    edge = scale * stats.ncx2.ppf(0.99, 1, 0.25 / scale)
    assert found["alert"].to_list() == (found["psi"] > edge).to_list()
    assert 0 < found["alert"].sum() < (found["psi"] > 0.25).sum()
    assert found.columns[-2:] == ["alert", "note"]


@pytest.mark.parametrize("is_text", [False, True])
def test_a_large_psi_of_few_rows_is_chance(is_text):
    rng, week = np.random.default_rng(0), np.append([0, 1] * 5000, np.arange(2, 52).repeat(50))
    x = rng.zipf(1.3, len(week)).astype(str) if is_text else rng.normal(size=len(week))
    found = pe.drift(pl.DataFrame({"week": week, "x": x}), "x", **WEEKS, max_psi=0.25)
    assert (found["psi"] > 0.25).sum() > 10
    assert not found["alert"].any()


def test_a_new_category_alerts_though_the_reference_lacks_it(rows):
    renamed = rows.with_columns(kind=pl.when(week=3, kind="a").then(pl.lit("A")).otherwise("kind"))
    assert pe.drift(renamed, "kind", **WEEKS, max_psi=0.25)["alert"].to_list() == [False, True]


@pytest.mark.parametrize(("usual", "is_missed"), [(30, True), (29, False)])
def test_a_regular_segment_without_rows_alerts(rows, usual, is_missed):
    few = pl.concat([rows.filter(week=0).head(usual), rows.filter(week=1).head(99)])
    df = pl.concat([rows, few.with_columns(g=pl.lit(3, pl.Int64))])
    summary = pe.summarize(df, pred="x", metrics="mean", by=["week", "g"])
    call = {**WEEKS, "by": "g", "max_psi": 0.25}
    for found in (pe.drift(df.lazy(), "x", **call).collect(), summary.drift(**call)):
        assert found.filter(g=1)["alert"].to_list() == [False, True]
        gone = found.filter(g=3).select("period", "n", "psi", "alert").rows()
        assert gone == [(2, 0, None, True), (3, 0, None, True)] * is_missed
    assert pe.drift(df, "x", **WEEKS, by="g").filter(g=3).is_empty()


@pytest.mark.parametrize("lazy", [False, True])
def test_another_frame_serves_as_the_same_rows_would(rows, lazy):
    types = {"g": pl.Int8, "kind": pl.Categorical}
    training, live = rows.filter(WEEK < 2).drop("week").cast(types), rows.filter(WEEK >= 2)
    call = {"columns": ["x", "kind"], "by": "g", "max_psi": 0.25}
    found = pe.drift(live.lazy() if lazy else live, **call, period="week", reference_frame=training)
    assert isinstance(found, pl.LazyFrame) == lazy
    assert_frame_equal(found.lazy().collect(), pe.drift(rows, **call, **WEEKS))


def test_without_a_period_the_frames_are_compared_whole(rows):
    training, live = rows.filter(WEEK < 2), rows.filter(WEEK >= 2)
    found = live.lazy().eval.drift("x", reference_frame=training.to_pandas()).collect()
    assert found.columns[:2] == ["column", "psi"]
    assert found["ks"].item() == pytest.approx(stats.ks_2samp(training["x"], live["x"]).statistic)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows: {}, "exactly one reference"),
        (lambda rows: {**WEEKS, "reference_frame": rows}, "exactly one reference"),
        (lambda rows: {"reference_rows": WEEK < 2}, "name their column with period="),
        (lambda rows: {"reference_frame": rows.drop("x")}, "In `reference_frame`.*'x'"),
        (lambda rows: {"reference_frame": rows.clear()}, "`reference_frame` has no rows"),
        (lambda rows: {"reference_frame": rows.cast({"x": pl.String})}, "'x' is Float64, but Str"),
        (lambda rows: {**WEEKS, "max_psi": -1}, "`max_psi` must be a number above 0"),
    ],
)
def test_bad_input(rows, call, message):
    with pytest.raises(pe.InputError, match=message):
        pe.drift(rows, "x", **call(rows))
