"""Reports, intervals and comparisons."""

import datetime as dt
import re

import polars as pl
import pytest

from polars_eval import InputError, plot
from tests.plot import frames
from tests.plot.drawing import draw, rows_of


def x_of(mark):
    return float(re.match(r"translate\(([^,]+)", mark.get("transform")).group(1))


def test_a_report_has_a_panel_per_metric_and_a_figure_per_dot():
    table = pl.DataFrame(
        {
            "country": ["BR", "BR", None, None],
            "model": ["new", "baseline"] * 2,
            "n": 10,
            "n_missing": 0,
            "roc_auc": [0.875, 0.5, None, None],
            "roc_auc_error": [0.001, 0.0, None, None],
            "max_error": [1500.0, 2.0, 3.0, 4.0],
            "note": [None, None, "roc_auc: only one class", "roc_auc: only one class"],
        }
    )
    drawing = draw(plot.report(table))
    assert drawing.texts("title-text")[:-1] == ["roc_auc", "max_error (lower is better)"]
    assert drawing.texts("mark") == [
        *("0.875 ± 0.0010", "0.500", "undefined *", "undefined *"),
        *("1,500", "2.000", "3.000", "4.000"),
    ]
    assert len(drawing.marks("symbol")) == 6
    assert {"BR", "(missing)", "* roc_auc: only one class"} <= set(drawing.texts())


def test_a_class_report_has_a_row_per_class():
    table = pl.DataFrame({"model": "m", "label": [3, 7], "support": [5, 6], "f1": [0.25, 0.5]})
    drawing = draw(plot.report(table))
    assert drawing.texts("mark") == ["0.250", "0.500"]
    assert {"3", "7"} <= set(drawing.texts("axis-label"))


def test_panels_of_one_metric_share_an_axis():
    table = pl.DataFrame(
        {"g": list("aabb"), "model": list("xyxy"), "n": 9, "mae": [1.0, 2.0, 2.0, 9.0]}
    )
    first, second, third, fourth = map(x_of, draw(plot.report(table, facet="g")).marks("symbol"))
    assert first < second == third < fourth


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("ns"), pl.Datetime("us", "Asia/Tokyo")])
def test_a_report_by_time_is_a_line_that_breaks_where_undefined(dtype):
    days = pl.Series([dt.datetime(2024, 1, day) for day in range(1, 6)])
    days = days.dt.replace_time_zone(getattr(dtype, "time_zone", None)).cast(dtype)
    table = pl.DataFrame({"day": days, "model": "m", "n": 9, "mae": [1.0, 2.0, None, 4.0, 3.0]})
    chart = plot.report(table)
    assert draw(chart).marks("line")[0].get("d").count("M") == 2
    assert rows_of(chart)[0]["time"] == dt.datetime(2024, 1, 1, tzinfo=dt.UTC).timestamp() * 1000


def test_too_many_groups_are_refused():
    with pytest.raises(InputError, match="'user' would make 1,000 rows"):
        plot.report(pl.DataFrame({"user": range(1000), "model": "m", "n": 1, "mae": 1.0}))


def test_whiskers_span_the_interval_around_the_dot():
    drawing = draw(plot.intervals(frames.intervals()))
    [whisker], [dot] = drawing.marks("rule"), drawing.marks("symbol")
    assert (x_of(dot) - x_of(whisker)) / float(whisker.get("x2")) == pytest.approx(2 / 3)
    assert drawing.texts("mark") == ["0.500 [0.250, 0.625]"]


def test_a_missing_interval_does_not_pass_for_a_narrow_one():
    estimates = frames.intervals().with_columns(lower=None, upper=None, note=pl.lit("one cluster"))
    drawing = draw(plot.intervals(estimates))
    assert drawing.texts("mark") == ["0.500 [no interval] *"]
    assert not drawing.marks("rule")


def test_a_comparison_stands_beside_a_zero_line():
    drawing = draw(plot.compare(frames.compare()))
    zero, whisker = drawing.marks("rule")
    assert (x_of(zero) - x_of(whisker)) / float(whisker.get("x2")) == pytest.approx(1 / 5)
    assert drawing.texts("mark") == ["+0.250 [−0.125, 0.500], p = 0.200"]
    assert "Difference from old" in drawing.texts()


def test_a_by_column_may_be_called_segment():
    differences = pl.concat(frames.compare(segment=name) for name in ("retail", "trade"))
    assert {"retail", "trade", "Difference from old"} <= set(
        draw(plot.compare(differences)).texts()
    )


def test_weak_segments_are_drawn_worst_first():
    segments = [f"age = {age} & device = ios" for age in range(40, 0, -1)]
    weak = pl.DataFrame(
        {
            "model": "m",
            "segment": segments,
            "metric": "f1",
            "diff": -0.25,
            "lower": -0.5,
            "upper": 0.0,
            "p_adjusted": 1e-9,
        }
    )
    texts = draw(plot.compare(weak)).texts()
    assert [text for text in texts if "device" in text] == segments[:25]
    assert "−0.250 [−0.500, 0.000], p < 0.001" in texts
    assert any("The first 25 of 40 segments" in text for text in texts)
