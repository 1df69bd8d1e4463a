"""What may change between two days: a metric's definition, the values' type, the file."""

import stat

import numpy as np
import polars as pl
import pytest

import polars_eval as pe

ROWS = pl.DataFrame({"y": [1.0, 2, 3, 4], "p": [1.0, 5, 6, 14], "scale": 2.0})
WEEKS = {"period": "week", "reference_rows": pl.col("week") == 1}


def summary_of(metric, day, rows=ROWS):
    return pe.summarize(rows.with_columns(day=day), truth="y", pred="p", metrics=metric, by="day")


def define_within(default, factor=1):
    @pe.define_metric(better="higher")
    def within(truth, pred, *, margin=default):
        return (pred - truth).abs() <= factor * margin


def test_a_changed_default_is_refused(tmp_path):
    define_within(1.0)
    summary_of("within", 1).write_parquet(tmp_path / "1.parquet")
    define_within(5.0)
    summary_of("within", 2).write_parquet(tmp_path / "2.parquet")
    with pytest.raises(pe.InputError, match=r"1.parquet.*default of margin was 1.0, and is 5.0"):
        pe.read_summary(tmp_path / "*.parquet")


def test_a_default_that_was_not_used_may_change():
    define_within(1.0)
    first = summary_of(pe.Metric("within", margin=3.0), 1)
    define_within(5.0)
    merged = pe.Summary.merge([first, summary_of(pe.Metric("within", margin=3.0), 2)])
    assert merged.report(by="day")["within"].to_list() == [0.75, 0.75]


@pytest.mark.parametrize("options", [{}, {"margin": 500}, {"margin": pl.col("scale")}])
def test_a_changed_constant_is_refused(options):
    define_within(1.0)
    first = summary_of(pe.Metric("within", **options), 1)
    define_within(1.0, factor=1.2)
    with pytest.raises(pe.InputError, match="'within' was defined differently"):
        pe.Summary.merge([first, summary_of(pe.Metric("within", **options), 2)])


def test_a_changed_metric_of_text_is_refused():
    texts, define = (
        pl.DataFrame({"y": ["a"], "p": ["A"]}),
        pe.define_metric(better="higher", name="same"),
    )
    define(lambda truth, pred: truth == pred)
    first = summary_of("same", 1, texts)
    define(lambda truth, pred: pred == truth)
    assert first.report()["same"].item() == 0
    define(lambda truth, pred: truth == pred.str.to_lowercase())
    with pytest.raises(pe.InputError, match="defined differently"):
        first.report()


def test_a_summary_is_written_through_a_link_and_keeps_its_permissions(tmp_path):
    path, link = tmp_path / "day.parquet", tmp_path / "latest.parquet"
    summary_of("mae", 1).write_parquet(path)
    path.chmod(0o600)
    link.symlink_to(path)
    summary_of("mae", 2).write_parquet(link)
    assert pe.read_summary(path).report(by="day")["day"].item() == 2
    assert (link.is_symlink(), stat.S_IMODE(path.stat().st_mode)) == (True, 0o600)


def test_many_combinations_of_missing_predictions():
    rng = np.random.default_rng(0)
    scattered = pl.DataFrame(rng.random((200, 6))).select(pl.when(pl.all() > 0.3).then(pl.all()))
    with pytest.warns(UserWarning, match=r"6 models lack predictions in \d+ .* fill or drop"):
        pe.summarize(scattered, pred=pl.all(), metrics="mean")
    in_turn = pl.select(pl.when(pl.int_range(40) > m).then(1.0).alias(f"m{m}") for m in range(6))
    assert pe.summarize(in_turn, pred=pl.all(), metrics="mean").report()["n"][0] == 39


def two_weeks(before, after):
    values = np.concatenate(
        [np.tile(before, 600 // len(before)), np.tile(after, 600 // len(after))]
    )
    return pl.DataFrame({"week": [1] * 600 + [2] * 600, "p": values})


def drift_of_summary(rows, **more):
    return pe.summarize(rows, pred="p", metrics="mean", by="week", **more).drift(**WEEKS)


@pytest.mark.parametrize("start", [101320, 101320.5, -101320.5])
def test_drift_that_is_finer_than_the_grid(start):
    rows = two_weeks(start + np.arange(10), start + np.arange(10, 20))
    assert "too close together for the summary" in drift_of_summary(rows)["note"].item()
    with_zeros = rows.with_columns(pl.col("p") * (pl.int_range(1200) % 7 > 0))
    assert "too close together" in drift_of_summary(with_zeros)["note"].item()
    assert drift_of_summary(rows, approx_bins=2**19).select("ks", "note").row(0) == (1, None)


@pytest.mark.parametrize(
    "levels", [[0, 1], [0.0] * 19 + [0.7], [3] * 19 + [4], [0.02] * 19 + [0.6], [0.1, 0.2, 0.3]]
)
def test_a_few_levels_are_not_too_fine_for_the_grid(levels):
    assert drift_of_summary(two_weeks(levels, levels)).select("psi", "note").row(0) == (0, None)


@pytest.mark.parametrize(
    "after",
    [np.float32([0, 0.2, 0.3]), [0.1 + 0.2 - 0.3, 0.2, 0.1 + 0.2], [0, 0.2, 0.30000001]],
    ids=str,
)
def test_levels_that_differ_only_by_rounding(after):
    found = pe.drift(two_weeks([0, 0.2, 0.3], after), "p", **WEEKS)
    assert found.select("psi", "ks").row(0) == (0, 0)


@pytest.mark.parametrize("step", [1, 1 / 1024])
def test_a_shift_finer_than_float32_is_still_seen(step):
    rows = two_weeks(2.0**30 + step * np.arange(10), 2.0**30 + step * np.arange(10, 20))
    assert pe.drift(rows, "p", **WEEKS)["ks"].item() == 1
    assert pe.drift(two_weeks([1.7e9], [1.7e9 + 30.5 * step]), "p", **WEEKS)["ks"].item() == 1


def test_drift_lists_numbered_periods_in_the_order_of_time():
    weeks = [f"W{number}" for number in range(8, 13)]
    rows = pl.DataFrame({"week": weeks, "p": 0.5})
    periods = {"period": "week", "reference_rows": pl.col("week") == "W8"}
    summary = pe.summarize(rows, pred="p", metrics="mean", by="week")
    for found in (pe.drift(rows, "p", **periods), summary.drift(**periods)):
        assert found["period"].to_list() == weeks[1:]


def test_a_metric_that_runs_python_code_sees_few_rows_that_are_made_up():
    seen = []

    def price(label):
        seen.append(label)
        return {1: 1.0, 2: 1.0, 3: 1.0, 4: 5.0}[label]

    @pe.define_metric(better="lower")
    def priced(truth, pred):
        return truth.map_elements(price, pl.Float64) * (pred - truth)

    assert summary_of("priced", 1).report()["priced"].item() == (3 + 3 + 5 * 10) / 4
    assert set(seen) <= {0, 1, 2, 3, 4}
