from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_eval as pe
from tests.browser import open_in_browser
from tests.cli.conftest import Result

SUMMARIZE = "summarize --truth y --pred p --by day --by shop --metrics accuracy,brier"
MONITOR = "monitor *.parquet --time day --every 1w --reference-until 2024-02-12"
HOSTILE = "<script>b"


@pytest.fixture(scope="module")
def log():
    """Ten weeks, with rows on Mondays and Thursdays. In the last two, one shop is much worse."""
    rng = np.random.default_rng(0)
    half_week, shop, _ = np.indices((20, 2, 150)).reshape(3, -1)
    y = rng.random(len(shop)) < 0.5
    is_right = rng.random(len(y)) < np.where((half_week >= 16) & (shop == 1), 0.5, 0.9)
    return pl.DataFrame(
        {
            "day": [date(2024, 1, 1) + timedelta(7 * n // 2) for n in half_week.tolist()],
            "shop": np.array(["a", HOSTILE])[shop],
            "y": y,
            "p": np.where(y == is_right, 0.6, 0.1) + 0.3 * rng.random(len(y)),
        }
    )


@pytest.fixture
def summarize(cli):
    def summarize(rows, name="all", options=""):
        rows.write_csv("log.csv")
        assert cli(f"{SUMMARIZE} log.csv --out {name}.parquet {options}") == Result(0, "", "")

    return summarize


def test_days_from_csv_and_parquet_give_the_rows_own_alerts(log, cli, summarize):
    early = pl.col("day") < date(2024, 2, 1)
    summarize(log.filter(early), "january")
    log.filter(~early).write_parquet("log.data")
    assert cli(f"{SUMMARIZE} log.data --out later.parquet").code == 0
    found = cli(f"{MONITOR} --by shop --metrics accuracy --margin accuracy=0.02 --format csv")
    expected = pe.monitor(
        log,
        truth="y",
        pred="p",
        metrics="accuracy",
        by="shop",
        period=pl.col("day").dt.truncate("1w"),
        reference_rows=pl.col("day") < date(2024, 2, 12),
        margin=0.02,
    )
    assert_frame_equal(pl.read_csv(found.out.encode(), schema=expected.schema), expected)
    assert found.code == 1
    [line] = found.err.splitlines()
    assert line.startswith(f"failed: accuracy for shop='{HOSTILE}', model='p': ")
    assert line.endswith("with an alert since 2024-02-26")


def test_only_the_latest_period_decides(log, cli, summarize):
    recovered = log.filter(pl.col("day") < date(2024, 1, 29))
    summarize(pl.concat([log, recovered.with_columns(pl.col("day") + timedelta(weeks=10))]))
    found = cli(f"{MONITOR} --by shop --format json")
    assert any(row["alert"] for row in found.rows)
    assert found.code == 0
    assert found.err.endswith("which has ended.\npassed: no alert in the period 2024-04-01\n")


def test_a_period_without_labels_does_not_hide_an_alert(log, cli, summarize):
    summarize(log.with_columns(y=pl.when(pl.col("day") < date(2024, 3, 4)).then("y")))
    found = cli(f"{MONITOR} --by shop")
    assert found.code == 1
    assert "with an alert since 2024-02-26" in found.err
    healthy = log.filter(shop="a")
    summarize(healthy.with_columns(y=pl.when(pl.col("day") < date(2024, 3, 4)).then("y")))
    found = cli(MONITOR)
    assert found.code == 0
    assert "nothing after the period 2024-02-26 could be judged" in found.err


def test_a_model_that_has_stopped_predicting_fails(log, cli, summarize):
    healthy = log.filter(shop="a")
    summarize(healthy.with_columns(p=pl.when(pl.col("day") < date(2024, 3, 4)).then("p")))
    found = cli(MONITOR)
    assert found.code == 1
    assert "column 'p': every prediction in the period 2024-03-04 is missing" in found.err


def test_a_segment_that_falls_silent_is_named(log, cli, summarize):
    summarize(log.filter((pl.col("day") < date(2024, 3, 4)) | (pl.col("shop") == "a")))
    found = cli(f"{MONITOR} --by shop")
    assert found.code == 0
    assert "had an alert when it was last judged, in the period 2024-02-26" in found.err
    assert "2 of 4 series could not be judged" in found.err


def test_no_labels_since_the_reference_is_no_pass(log, cli, summarize):
    summarize(log.with_columns(y=pl.when(pl.col("day") < date(2024, 2, 12)).then("y")))
    found = cli(MONITOR)
    assert (found.code, found.out) == (2, "")
    assert "No period after the reference could be judged" in found.err


def test_a_date_inside_a_week_leaves_that_week_out_of_the_reference(log, cli, summarize):
    summarize(log)
    friday = cli(MONITOR.replace("02-12", "02-16"))
    assert friday.out == cli(MONITOR).out
    assert "so the reference ends before 2024-02-12" in friday.err


@pytest.mark.parametrize("layout", ["%d/%m/%Y", "%Y%m%d", "%Y-%m-%d 09:30:00"])
def test_days_as_people_write_them(log, cli, summarize, layout):
    summarize(log.with_columns(pl.col("day").dt.to_string(layout)))
    rows = cli(f"{MONITOR} --metrics accuracy --format json").rows
    assert [row["period"][:10] for row in rows] == [
        *("2024-02-12", "2024-02-19", "2024-02-26", "2024-03-04")
    ]
    assert {row["n"] for row in rows} == {600}


def test_times_with_a_zone_and_numbered_periods(log, cli):
    zoned = pl.col("day").cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo")
    rows = log.with_columns(zoned, week=pl.col("day").dt.week())
    pe.summarize(rows, truth="y", pred="p", metrics="accuracy", by=["day", "week"]).write_parquet(
        "all.parquet"
    )
    numbered = cli("monitor all.parquet --time week --reference-until 7 --format json").rows
    assert [row["period"] for row in numbered] == [7, 8, 9, 10]
    by_date = cli(f"{MONITOR} --format json").rows
    assert [row["diff"] for row in by_date] == pytest.approx([row["diff"] for row in numbered])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2024-02-12", "2024-03-11", "no period to judge after the reference"),
        ("2024-02-12", "2024-01-05", "No period ends before 2024-01-05"),
        ("2024-02-12", "12/02/2024", "expected a date"),
        ("2024-02-12", "7", "Give --reference-until a date"),
        ("1w", "6h", "holds whole days"),
        ("1w", "1m", "expected a length"),
        ("--time day", "--time dy", "Did you mean 'day'"),
        ("--time day", "--time shop", "cannot be read as dates"),
        ("1w", "1w --by day", "cannot be a segment"),
        ("1w", "1w --metrics f1", "has no"),
        ("1w", "1w --margin acuracy=0.1", "acuracy"),
        ("*.parquet", "log.csv", "log.csv is damaged, or no summary"),
    ],
)
def test_misuse_is_one_line(log, cli, old, new, message):
    log.write_csv("log.csv")
    summary = pe.summarize(log, truth="y", pred="p", metrics="accuracy", by=["day", "shop"])
    summary.write_parquet("all.parquet")
    found = cli(MONITOR.replace(old, new))
    assert (found.code, found.out, found.err.count("\n")) == (2, "", 1)
    assert message in found.err


def test_shards_need_overlap(log, cli, summarize):
    summarize(log[::2], "even")
    summarize(log[1::2], "odd")
    assert "pass --overlap if they are shards" in cli(MONITOR).err
    assert {row["n"] for row in cli(f"{MONITOR} --overlap --format json").rows} == {600}


def test_out_replaces_only_a_summary(log, cli, summarize):
    summarize(log.head(10))
    summarize(log)
    assert pe.read_summary("all.parquet").report()["n"].item() == len(log)
    before = Path("log.csv").read_bytes()
    assert cli(f"{SUMMARIZE} log.csv --out log.csv").code == 2
    assert Path("log.csv").read_bytes() == before
    assert "is a folder" in cli(f"{SUMMARIZE} log.csv --out .").err


def test_the_page_on_a_phone(log, cli, summarize):
    summarize(log)
    assert cli(f"{MONITOR} --by shop --html page.html").code == 1
    with open_in_browser(Path("page.html"), width=390) as visit:
        [verdict] = visit.texts(".verdict")
        assert f"shop {HOSTILE}" in verdict
        assert "since 2024-02-26" in verdict
        assert visit.texts("h2") == ["accuracy", "brier", "Drift of the predictions"]
        assert visit.page.locator("figure.chart svg.marks").count() == 3
        assert (visit.errors, visit.requests, visit.sticks_out()) == ([], [], False)
