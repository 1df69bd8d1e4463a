import numpy as np
import polars as pl
import pytest

from polars_eval import plot
from tests.plot import frames
from tests.plot.drawing import draw, rows_of


def written(chart):
    return draw(chart).texts("mark")


def test_cells_have_counts_and_shares_of_the_actual_class():
    matrix = frames.confusion_matrix([[999_999, 1], [30, 10]], [False, True])
    counts, shares = ["999,999", "1", "30", "10"], [">99.9%", "<0.1%", "75.0%", "25.0%"]
    assert written(plot.confusion_matrix(matrix)) == counts + shares


def test_actual_classes_run_down_and_predicted_across_in_the_frames_order():
    matrix = frames.confusion_matrix(np.diag([1, 1, 1]), ["low", "mid", "high"])
    matrix = matrix.cast(
        {"actual": pl.Enum(["low", "mid", "high"]), "predicted": pl.Enum(["low", "mid", "high"])}
    )
    drawing = draw(plot.confusion_matrix(matrix))
    assert drawing.texts("axis-label") == ["low", "mid", "high"] * 2
    second_cell = drawing.marks("rect")[1]
    assert second_cell.get("aria-label").count("actual: low; predicted: mid") == 1
    assert second_cell.get("d").startswith("M113,0")


def test_a_matrix_that_has_lost_cells_has_no_shares():
    errors = frames.confusion_matrix([[5, 1], [2, 3]]).filter(
        pl.col("actual") != pl.col("predicted")
    )
    assert written(plot.confusion_matrix(errors)) == ["1", "2"]


def test_weighted_counts_and_a_class_that_never_occurs():
    matrix = frames.confusion_matrix([[0.004, 2.5], [0, 0]])
    assert written(plot.confusion_matrix(matrix)) == ["0.004", "2.5", "0", "0", "0.2%", "99.8%"]


def test_shares_are_each_panels_own():
    matrices = [frames.confusion_matrix([[n, 1], [1, 1]], model=f"m{n}") for n in (1, 3)]
    cells = rows_of(plot.confusion_matrix(pl.concat(matrices)))
    assert [cell["share"] for cell in cells] == [0.5, 0.5, 0.5, 0.5, 0.75, 0.25, 0.5, 0.5]


def test_thirty_classes_are_all_labelled():
    classes = [f"class {n}" for n in range(30)]
    drawing = draw(plot.confusion_matrix(frames.confusion_matrix(np.eye(30) * 12_345, classes)))
    assert drawing.texts("axis-label") == classes * 2
    assert drawing.texts("mark") == ["12k"] * 30


def test_of_a_thousand_classes_those_with_most_errors_are_drawn():
    counts = np.eye(1000, dtype=int) * 10
    counts[700, 900], counts[700, 800] = 29, 1
    counts[100:148, 0] = 2  # with class 0 these push class 800 out
    chart = plot.confusion_matrix(frames.confusion_matrix(counts))
    texts = draw(chart).texts()
    assert any("The 50 classes with most errors, of 1,000" in text for text in texts)
    assert {"700", "900"} <= set(texts)
    assert "800" not in texts
    [worst] = [cell for cell in rows_of(chart) if cell["count"] == 29]
    assert worst["share"] == pytest.approx(29 / 40)
