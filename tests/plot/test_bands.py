import numpy as np
import polars as pl
import pytest

import polars_eval as pe
from polars_eval import plot
from tests.plot.drawing import draw, rows_of
from tests.references import sample

ROWS = sample("scores", 90).with_columns(q=pl.col("p").reverse())
COLUMNS = {"truth": "y", "pred": ["p", "q"]}
CHARTS = {plot.roc: pe.roc_curve, plot.pr: pe.pr_curve, plot.calibration: pe.calibration_curve}
every_chart = pytest.mark.parametrize("chart", CHARTS, ids=lambda chart: chart.__name__)


@every_chart
def test_each_line_has_one_band_in_its_own_colour(chart):
    drawing = draw(chart(CHARTS[chart](ROWS, **COLUMNS, by="g", level=0.9), level=0.9))
    fills = [band.get("fill") for band in drawing.marks("area")]
    assert len(fills) == 6
    assert fills == [line.get("stroke") for line in drawing.marks("line")]
    assert "Shaded: pointwise 90% intervals" in drawing.texts()


@every_chart
def test_keys_named_like_bounds_are_no_band(chart):
    result = CHARTS[chart](ROWS, **COLUMNS, by={"lower": pl.col("g") / 2, "upper": pl.col("g") / 1})
    assert not draw(chart(result)).marks("area")


def test_only_the_curve_with_bounds_has_a_band():
    curves = [
        pe.roc_curve(ROWS, truth="y", pred=p, level=at) for p, at in [("p", 0.9), ("q", None)]
    ]
    drawing = draw(plot.roc(pl.concat(curves, how="diagonal")))
    assert (len(drawing.marks("line")), len(drawing.marks("area"))) == (2, 1)


def test_a_long_band_is_drawn_from_few_points_to_within_a_pixel():
    rng, n = np.random.default_rng(0), 100_000
    y = rng.random(n) < 0.01
    df = pl.DataFrame({"y": y, "p": rng.normal(size=n) + y})
    curve = pe.roc_curve(df, truth="y", pred="p", level=0.95)
    points = pl.DataFrame(rows_of(plot.roc(curve)))
    assert points.height < 2000
    inner = curve.filter(pl.col("fpr").is_between(0.1, 0.99))
    for edge in ("lower", "upper"):
        drawn = np.interp(inner["fpr"], points["fpr"], points[edge])
        assert abs(drawn - inner[edge].to_numpy()).max() < 1 / 340


def test_a_chart_with_dots_can_stand_beside_one_with_panels():
    alone, panels = (pe.calibration_curve(ROWS, **COLUMNS, by=by) for by in (None, "g"))
    drawing = draw(plot.calibration(alone) | plot.calibration(panels))
    assert len(drawing.marks("line")) == 8
    inks = {line.get("stroke") for line in drawing.marks("line")}
    assert {dot.get("fill") for dot in drawing.marks("symbol")} == inks
