import datetime as dt
import json

import polars as pl
import pytest

import polars_eval as pe
from polars_eval.plot._monitoring import ALERT
from tests.plot.drawing import draw, rows_of

WEEKS = [dt.date(2024, 1, 1) + dt.timedelta(weeks=n) for n in range(4)]
FISCAL_YEAR = ["2024-11", "2024-12", "2024-01", "2024-02"]


def monitored(alert=(False,) * 4, period=WEEKS, **keys):
    return pl.DataFrame(
        {
            **keys,
            "period": period,
            "metric": "accuracy",
            "value": [0.9, 0.8, 0.85, 0.7],
            "reference_value": 0.9,
            "lower": [-0.05, -0.15, -0.1, -0.25],
            "upper": [0.05, -0.05, 0.0, -0.15],
            "alert": list(alert),
        }
    )


def test_the_band_lies_around_the_value():
    points = rows_of(pe.plot.monitor(monitored()))
    assert [point["low"] for point in points] == pytest.approx([0.85, 0.75, 0.8, 0.65])
    assert [point["high"] for point in points] == pytest.approx([0.95, 0.85, 0.9, 0.75])


def test_alerts_are_ringed_and_dated_in_any_order_of_rows():
    rows = pl.concat(
        [
            monitored([True, False, True, True], country="DE", model="m"),
            monitored([False, True, False, None], country="FR", model="m"),
        ]
    )
    drawing = draw(pe.plot.monitor(rows.reverse()))
    assert sum(mark.get("stroke") == ALERT for mark in drawing.marks("symbol")) == 4
    shown = " · ".join(drawing.texts())
    assert "country = DE, accuracy · alert since 2024-01-15" in shown
    assert "country = FR, accuracy · 1 earlier alert" in shown


@pytest.mark.parametrize(
    "period",
    [
        [8, 9, 10, 11],
        ["W8", "W9", "W10", "W11"],
        pl.Series(
            ["2024 week 8", "2024 week 10", "2025 week 1", "2025 week 2"], dtype=pl.Categorical
        ),
        pl.Series(FISCAL_YEAR, dtype=pl.Enum(FISCAL_YEAR)),
        ["Nov 2023", "Dec 2023", "Jan 2024", "Feb 2024"],
        pl.Series(["spring", "summer", "fall", "winter"]).cast(
            pl.Enum(["spring", "summer", "fall", "winter"])
        ),
        pl.Series(WEEKS).cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo"),
    ],
)
def test_any_kind_of_period_is_drawn_in_order(period):
    chart = pe.plot.monitor(monitored(period=period).reverse())
    assert [point["value"] for point in rows_of(chart)] == [0.9, 0.8, 0.85, 0.7]
    assert {str(each).removesuffix(" 00:00:00+09:00") for each in period} <= {*draw(chart).texts()}


def test_missing_and_endless_bounds_are_harmless():
    lacking = pl.lit(None, pl.Float64)
    rows = pl.concat(
        [
            monitored(shop="old").with_columns(upper=float("inf")),
            monitored(shop="new").with_columns(
                reference_value=lacking, lower=lacking, upper=lacking
            ),
        ]
    )
    chart = pe.plot.monitor(rows)
    json.dumps(chart.to_dict(validate=False), allow_nan=False)
    assert "shop = new, accuracy · no reference" in draw(chart).texts()


def test_names_stay_text():
    name = '</script>"\\'
    rows = monitored(period=[f"{name}{n}" for n in range(4)], **{"a.b[0]": name, "model": name})
    chart = pe.plot.monitor(rows.with_columns(note=pl.lit(name)))
    assert f"{name}0" in draw(chart).texts()
    html = chart.to_html()
    assert html.count("</script>") == html.count("<script")


def test_drift_has_a_panel_per_column_and_a_line_per_segment():
    rows = pl.DataFrame({"n": range(120)}).with_columns(
        week=pl.col("n") // 40, shop=pl.col("n") % 2, is_odd=pl.col("n") % 3 == 0
    )
    found = pe.drift(
        rows, ["n", "is_odd"], period="week", reference_rows=pl.col("week") == 0, by="shop"
    )
    chart = pe.plot.drift(found)
    drawn = sorted(point["psi"] for point in rows_of(chart))
    assert drawn == pytest.approx(sorted(found["psi"]), rel=1e-5)
    drawing = draw(chart)
    assert {"column = n", "column = is_odd"} <= {*drawing.texts()}
    assert (len(drawing.marks("line")), drawing.texts("legend-label")) == (4, ["0", "1"])


def test_another_frame_is_refused():
    with pytest.raises(pe.InputError, match="pass the result of drift"):
        pe.plot.drift(monitored())
    with pytest.raises(pe.InputError, match="Two rows have the same"):
        pe.plot.monitor(pl.concat([monitored()] * 2))


def test_an_alert_in_week_10_is_still_on():
    weeks = ["W8", "W9", "W10", "W11"]
    rows = monitored([False, False, True, True], weeks).sort("period")
    assert "accuracy · alert since W10" in draw(pe.plot.monitor(rows)).texts()
    moved = rows.select("period", column=pl.lit("age"), psi="value")
    assert [point["period"] for point in rows_of(pe.plot.drift(moved))] == weeks


def test_names_without_an_order_do_not_end_an_alert():
    rows = monitored([False, False, False, True], ["January", "February", "March", "April"])
    shown = " · ".join(draw(pe.plot.monitor(rows)).texts())
    assert "alert in 1 of 4 periods" in shown
    assert "alphabetical order" in shown


def test_the_hour_that_repeats_has_its_own_place():
    utc = pl.Series([dt.datetime(2024, 10, 27, hour, tzinfo=dt.UTC) for hour in range(4)])
    rows = monitored(period=utc.dt.convert_time_zone("Europe/Berlin"))
    by_hour = pe.plot.report(rows.select("period", n=9, accuracy="value"))
    for chart, x in [(pe.plot.monitor(rows), "at"), (by_hour, "time")]:
        assert pl.Series([point[x] for point in rows_of(chart)]).diff()[1:].to_list() == [3.6e6] * 3
    assert "period (UTC+02:00 throughout)" in draw(by_hour).texts()


def test_metrics_may_get_the_colours():
    rows = pl.concat([monitored(), monitored().with_columns(metric=pl.lit("recall"))])
    legend = draw(pe.plot.monitor(rows, color="metric")).texts("legend-label")
    assert legend == ["accuracy", "recall"]
