"""Long names, periods written as text, and a dark background."""

import datetime as dt
import re

import polars as pl
import pytest
import vl_convert

from polars_eval import plot
from polars_eval._periods import as_times
from tests.plot import frames
from tests.plot.drawing import SVG, draw, rows_of

LONG = [
    "gradient boosting, all features, trained on " + part + " and tuned for recall" * 2
    for part in ("2022", "2023")
]


def by(name, values):
    return pl.DataFrame({name: values, "model": "m", "n": 9, "mae": range(len(values))})


def test_long_names_keep_the_part_in_which_they_differ():
    first, second = draw(plot.report(by("run", LONG))).texts("axis-label")[:2]
    assert ("2022" in first, "2023" in second, len(first) <= 60) == (True, True, True)


def test_an_axis_title_stands_clear_of_long_labels():
    drawing = draw(plot.report(by("run", ["m" * 55, "short"])))
    [title] = [text for text in drawing.svg.iter(f"{SVG}text") if text.text == "run"]
    left = float(re.match(r"translate\(([^,]+)", title.get("transform"))[1])
    assert left < -55 * 8  # an "m" of 11 pixels is wider than 8


@pytest.mark.parametrize(
    ("texts", "second"),
    [
        (["2023-12", "2024-1"], "2024-01-01"),
        (["2024/03/01", "2024/03/02"], "2024-03-02"),
        (["2024-03-01T08:00:00", "2024-03-01T09:30:00.5"], "2024-03-01 09:30:00.5"),
        (["2024-03-01T08:00:00Z", "2024-03-01T11:00:00+01:00"], "2024-03-01 10:00"),
        (["2023Q4", "2024-Q2"], "2024-04-01"),
        (["2020-W53", "2021-W01"], "2021-01-04"),
        (["Dec 2023", "February 2024"], "2024-02-01"),
        (["13.03.2024", "01.04.2024"], "2024-04-01"),
        (["3/13/2024", "4/1/2024"], "2024-04-01"),
        (["01/02/2024", "01/03/2024"], None),
        (["2024-01", "total"], None),
        (["2024-01", "2024-13"], None),
        (["1234", "5678"], None),
        (["10-11-12", "10-11-13"], None),
    ],
)
def test_text_is_a_period_only_if_it_can_be_read_in_one_way(texts, second):
    times = as_times(pl.Series([*texts, None]))
    if second is None:
        assert times is None
    else:
        assert times[1].replace(tzinfo=None) == dt.datetime.fromisoformat(second)


@pytest.mark.parametrize(
    "name", ["year", "fiscalYear", "store", "year_id", "day_of_week", "payday"]
)
def test_whole_numbers_are_periods_only_by_their_name(name):
    chart = plot.report(by(name, [2003, 2001, 2002]))
    times = [row["time"] for row in rows_of(chart) if "time" in row]
    assert times == ([2001, 2002, 2003] if name.lower().endswith("year") else [])
    assert name != "year" or {"2001", "2002", "2003"} <= {*draw(chart).texts("axis-label")}


def test_hundreds_of_days_as_text_make_a_line_in_order():
    days = pl.date_range(dt.date(2023, 1, 1), dt.date(2024, 12, 31), eager=True)
    chart = plot.report(by("day", [*days.cast(pl.String).shuffle(0), None]))
    assert [row["time"] for row in rows_of(chart)] == days.dt.epoch("ms").to_list()
    assert "without the rows that have no day" in chart.title.text


@pytest.mark.parametrize("draw_it", [plot.compare, plot.threshold_sweep])
def test_text_is_light_on_a_dark_theme(draw_it):
    sweep = frames.sweep(*frames.sample(30))
    chart = draw_it(frames.compare() if draw_it is plot.compare else sweep)
    svg = vl_convert.vegalite_to_svg(chart.to_dict(validate=False), theme="dark")
    inks = set(re.findall(r'<text [^>]*fill="#(\w{6})"', svg))
    assert inks
    assert all(min(bytes.fromhex(ink)) > 180 for ink in inks)
