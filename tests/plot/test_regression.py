import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

from polars_eval import InputError, plot
from tests.plot.drawing import draw, rows_of

both_charts = pytest.mark.parametrize("chart", [plot.predicted_vs_actual, plot.residuals])


def test_few_rows_are_points_and_missing_ones_are_counted():
    rows = pl.DataFrame(
        {"y": [10, 200, 5], "p": [30, 100, None]}, schema={"y": pl.UInt8, "p": pl.UInt8}
    )
    chart = plot.residuals(rows, truth="y", pred="p")
    assert [(point["x"], point["y"]) for point in rows_of(chart)] == [(30, -20), (100, 100)]
    assert "p · 1 missing left out" in draw(chart).texts()
    chart = plot.predicted_vs_actual(rows, truth="y", pred="p")
    assert [(point["x"], point["y"]) for point in rows_of(chart)] == [(30, 10), (100, 200)]
    assert len(draw(chart).marks("symbol")) == 2


def test_many_rows_are_all_counted_on_a_grid():
    random = np.random.default_rng(0)
    predicted = random.lognormal(size=200_000)
    actual = predicted + random.normal(size=len(predicted))
    rows = pl.LazyFrame({"y": actual, "p": predicted})
    chart = plot.predicted_vs_actual(rows, truth="y", pred="p")

    axis = chart.to_dict()["layer"][0]["encoding"]["x"]["scale"]["domain"]
    expected, _, _ = np.histogram2d(
        *np.clip([predicted, actual], *axis), bins=60, range=[axis, axis]
    )
    cells = {(cell["i"], cell["j"]): cell["n"] for cell in rows_of(chart) if "j" in cell}
    assert cells == {place: n for place, n in np.ndenumerate(expected) if n}
    assert len(draw(chart).marks("rect")) == len(cells)


def test_the_mean_line_passes_through_the_means():
    rows = pl.DataFrame({"p": [1.0, 1.0, 50.0, 50.0] * 1000, "y": [0.0, 4.0, 40.0, 50.0] * 1000})
    data = rows_of(plot.residuals(rows, truth="y", pred="p"))
    assert [(row["x"], row["y"]) for row in data if "j" not in row] == [(1, 1), (50, -5)]


@both_charts
@pytest.mark.parametrize("size", [50, 5000])
def test_one_outlier_is_drawn_at_the_edge_and_leaves_the_others_their_room(chart, size):
    random = np.random.default_rng(0)
    predicted = random.uniform(0, 100, size)
    actual = np.r_[1e9, predicted[1:] + random.normal(size=size - 1)]
    made = chart(pl.DataFrame({"y": actual, "p": predicted}), truth="y", pred="p")
    low, high = made.to_dict(validate=False)["layer"][0]["encoding"]["y"]["scale"]["domain"]
    assert high - low < 120
    assert any("1 far beyond the axes" in text for text in draw(made).texts())
    assert sum(row.get("n", size == 50) for row in rows_of(made)) == size


@both_charts
def test_constant_values_draw(chart):
    rows = pl.DataFrame({"y": [0.0] * 3000, "p": 0.0})
    assert len(draw(chart(rows, truth="y", pred="p")).marks("rect")) == 1


@pytest.mark.parametrize(
    "pred", [["m.v2", "</script>"], cs.float(), {"m.v2": "m.v2", "</script>": pl.col("m.v2") + 1}]
)
def test_models_and_groups_get_panels(pred):
    rows = pl.DataFrame(
        {"g": [None, "a"], "y": [1, 2], "m.v2": [1.0, 2.0], "</script>": [2.0, 3.0]}
    )
    chart = plot.residuals(rows, truth="y", pred=pred, facet="g")
    assert draw(chart).texts("title-text")[:-1] == [
        f"g = {group}, {model}" for group in ("a", "(missing)") for model in ("m.v2", "</script>")
    ]
    assert [(row["panel"], row["y"]) for row in rows_of(chart)] == [
        (0, 0),
        (1, -1),
        (2, 0),
        (3, -1),
    ]


@both_charts
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"y": [1.0, 2.0], "pred": [1.0, np.nan]}, r"'pred' holds NaN.*fill_nan\(None\)"),
        ({"y": [np.inf, 2.0], "pred": [1.0, 2.0]}, "'y' holds NaN or infinity"),
        ({"y": ["a", "b"], "pred": [1.0, 2.0]}, "'y' is String"),
        ({"y": [1.0, None], "pred": [None, 2.0]}, "No row has both"),
        ({"y": [1.0], "preds": [1.0]}, "Did you mean 'preds'"),
    ],
)
def test_bad_values_are_explained(chart, columns, message):
    with pytest.raises(InputError, match=message):
        chart(pl.DataFrame(columns), truth="y", pred="pred")
