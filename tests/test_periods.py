"""Whatever way of writing periods one part of the library reads, the others read too."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import polars_eval as pe
from tests.plot.drawing import rows_of

N = 12
DAYS = [dt.date(2023, 12, 24) + dt.timedelta(days=at) for at in range(N)]
WEEKS = [dt.date(2023, 11, 13) + dt.timedelta(weeks=at) for at in range(N)]
MONTHS = [dt.date(2023 + (at + 5) // 12, (at + 5) % 12 + 1, 1) for at in range(N)]
DATED = {
    "day first": [f"{day:%d/%m/%Y}" for day in DAYS],
    "month first": [f"{day.month}/{day.day}/{day.year}" for day in DAYS],
    "unpadded": [f"{day.year}-{day.month}-{day.day}" for day in DAYS],
    "month names": [f"{month:%b %Y}" for month in MONTHS],
    "iso weeks": [f"{week:%G-W%V}" for week in WEEKS],
    "pandas weeks": [f"{week}/{week + dt.timedelta(days=6)}" for week in WEEKS],
    "quarters": [f"{2021 + at // 4} Q{at % 4 + 1}" for at in range(N)],
}
NAMES = DATED | {
    "compact": [f"{day:%Y%m%d}" for day in DAYS],
    "stamps": [f"{day:%Y%m%d}-200000" for day in DAYS],
    "hours": [f"{day:%Y/%m/%d} 08" for day in DAYS],
    "numbered": [f"d_{at + 3}" for at in range(N)],
}
every_layout = pytest.mark.parametrize("names", NAMES.values(), ids=NAMES)


def shuffled(names):
    squares = np.arange(N) ** 2.0
    return pl.DataFrame({"when": names, "y": squares, "p": 0.0}).sample(N, shuffle=True, seed=1)


@every_layout
def test_a_history_is_put_in_order(names):
    found = pe.naive_scale(shuffled(names), truth="y", time="when")
    assert found["mae_scale"].item() == pytest.approx(np.diff(np.arange(N) ** 2).mean())


@pytest.mark.parametrize(
    "names",
    [
        ["2023.0", "2023.25", "2023.5", "2023.75", "2024.0"],
        ["30012024", "31012024", "01022024"],
        ["112023", "122023", "012024"],
        ["W51", "W52", "W1", "W2"],
    ],
)
def test_a_history_is_not_put_in_an_order_that_is_a_guess(names):
    with pytest.raises(pe.InputError, match="may not sort in order of time"):
        pe.naive_scale(pl.DataFrame({"t": names, "y": range(len(names))}), truth="y", time="t")


def test_codes_that_could_be_dates_are_not_drawn_as_a_line():
    rows = pl.DataFrame({"sku": ["19991201", "20010305", "21050101"], "y": 1.0, "p": 2.0})
    chart = pe.plot.report(pe.report(rows, truth="y", pred="p", metrics="mae", by="sku"))
    assert not [row for row in rows_of(chart) if "time" in row]


@pytest.mark.parametrize("names", [NAMES[layout] for layout in NAMES if layout != "numbered"])
def test_a_gap_in_a_history_is_seen(names):
    with pytest.warns(UserWarning, match="has a gap"):
        pe.naive_scale(shuffled(names).filter(pl.col("when") != names[3]), truth="y", time="when")


@every_layout
def test_monitor_and_drift_list_the_periods_in_order(names):
    rows = pl.concat([shuffled(names)] * 3)
    periods = {"period": "when", "reference_rows": pl.col("when").is_in(names[:2])}
    watched = pe.monitor(rows, truth="y", pred="p", metrics="mae", **periods)
    assert watched["period"].to_list() == names[2:]
    assert not watched["note"].str.contains("no known order").any()
    assert pe.drift(rows, "y", **periods)["period"].to_list() == names[2:]


@pytest.mark.parametrize("names", DATED.values(), ids=DATED)
def test_a_chart_draws_the_periods_as_a_line_in_order(names):
    chart = pe.plot.report(
        pe.report(shuffled(names), truth="y", pred="p", metrics="mae", by="when")
    )
    points = sorted((row["time"], row["value"]) for row in rows_of(chart) if "time" in row)
    assert [value for _, value in points] == [at**2 for at in range(N)]
