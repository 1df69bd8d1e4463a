"""The charts of cross-validation and of the leaderboard."""

import polars as pl
import pytest

import polars_eval as pe
from polars_eval import InputError, plot
from tests.plot.drawing import draw, rows_of

ODD = '</script><b>"x\\'
SCORES = pl.DataFrame(
    [
        (model, size, 0, fold, int(100 * size), metric, scale, scale * size * (0.6 + fold / 10))
        for model in ("a", ODD)
        for size in (0.5, 1.0)
        for fold in range(3)
        for metric, scale in (("f1", 1.0), ("mae", 50.0))
    ],
    ["model", "train_size", "repeat", "fold", "n_train", "metric", "train", "test"],
    orient="row",
)
ROWS = pl.DataFrame({"y": 1, "a": [1, 1, 0] * 20, ODD: [0, 1, 1] * 19 + [0] * 3, "c": 0})


def test_each_fold_is_a_dot_in_its_own_metrics_panel():
    drawing = draw(plot.cross_validation(SCORES))
    assert len(drawing.marks("symbol")) == 2 * 2 * 2 * (3 + 1)
    figures = ["1.000 ± 0.000", "0.700 ± 0.100"] * 2 + ["50.000 ± 0.000", "35.000 ± 5.000"] * 2
    assert drawing.texts("mark") == figures
    assert drawing.texts("legend-label") == ["train", "test"]
    assert "largest training size" in " ".join(drawing.texts())


def test_an_undefined_fold_is_pointed_out():
    scores = SCORES.with_columns(test=pl.when(pl.col("fold") > 0).then("test"))
    assert "undefined in 1 of 3 folds" in " ".join(draw(plot.cross_validation(scores)).texts())
    assert "Means leave out" in " ".join(draw(plot.learning_curve(scores)).texts())


def test_a_summary_shows_the_pooled_value_and_the_folds_spread():
    oof = pl.DataFrame({"fold": [0, 0, 1, 1], "y": [1, 1, 1, 0], "p": [0.9, 0.8, 0.1, 0.2]})
    chart = plot.cross_validation(pe.cv_summary(oof, truth="y", pred="p", metrics="f1"))
    assert draw(chart).texts("mark") == ["0.800 (folds 0.500 ± 0.707)"]


def test_a_learning_curve_is_the_folds_mean_against_the_training_rows():
    chart = plot.learning_curve(SCORES.filter(model="a", metric="f1").reverse())
    points = [(row["n_train"], row["mean"], row["upper"]) for row in rows_of(chart)]
    assert points == [
        (50, 1, 1),
        (100, 1, 1),
        *map(pytest.approx, [(50, 0.35, 0.4), (100, 0.7, 0.8)]),
    ]
    drawing = draw(plot.learning_curve(SCORES))
    assert len(drawing.marks("line")) == 8
    assert f"{ODD}, mae" in drawing.texts()


def test_with_a_colour_for_each_model_training_scores_are_dashed():
    drawing = draw(plot.learning_curve(SCORES.filter(metric="f1"), color="model"))
    lines = [(line.get("stroke"), line.get("stroke-dasharray")) for line in drawing.marks("line")]
    blue, orange = "#0072b2", "#d55e00"
    assert lines == [(blue, "6,4"), (blue, "1,0"), (orange, "6,4"), (orange, "1,0")]
    assert len(drawing.texts("legend-label")) == 4
    assert len(draw(plot.learning_curve(SCORES, color="model")).texts("legend-label")) == 4


def test_the_leaderboard_fades_those_that_are_out_and_marks_what_to_expect():
    board = pe.leaderboard(ROWS, truth="y", pred=["c", ODD, "a"], metric="accuracy")
    drawing = draw(plot.leaderboard(board))
    assert [text for text in drawing.texts("axis-label") if text in ROWS] == ["a", ODD, "c"]
    *dots, diamond = drawing.marks("symbol")
    assert [dot.get("opacity") for dot in dots] == ["1", "1", "0.3"]
    assert diamond.get("transform") != dots[0].get("transform")
    assert drawing.texts("mark")[0].endswith(f"expect {board['after_selection'][0]:.3f}")


def test_the_charts_of_real_results_are_valid_and_keep_names_as_text():
    models = {ODD: lambda train, test: test["a"]}
    scores = pe.cross_validate(ROWS, models, truth="y", metrics="mae", cv=2, train_sizes=2)
    board = pe.leaderboard(ROWS, truth="y", pred=[ODD], metric="mae")
    for chart in (
        plot.cross_validation(scores),
        plot.learning_curve(scores),
        plot.leaderboard(board),
    ):
        html = chart.to_html()  # checks it against Vega-Lite's schema, too
        assert html.count("</script>") == html.count("<script")


@pytest.mark.parametrize(
    ("chart", "frame", "message"),
    [
        (plot.learning_curve, SCORES.filter(train_size=1), "pass train_sizes="),
        (plot.learning_curve, SCORES.clear(), "no rows"),
        (plot.cross_validation, ROWS, "pass the result of cross_validate"),
        (plot.cross_validation, pl.concat([SCORES, SCORES]), "Two rows have the same"),
        (plot.leaderboard, SCORES, "pass the result of leaderboard"),
    ],
)
def test_other_frames_are_refused(chart, frame, message):
    with pytest.raises(InputError, match=message):
        chart(frame)
