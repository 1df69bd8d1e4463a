import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import polars_eval as pe
from polars_eval import InputError, plot
from tests.plot import frames
from tests.plot.drawing import draw, rows_of

OLD, NEW = frames.sample(separation=1), frames.sample(separation=2)


def colors(chart):
    """The legend's entries, without the time that drawing takes."""
    return chart.to_dict(validate=False)["layer"][1]["encoding"]["color"]["scale"]["domain"]


def legend(chart):
    return draw(chart).texts("legend-label")


def folds(count, models=("m",)):
    """Curves by fold and model, and the AUC of each."""
    samples = {
        (fold, model): frames.sample(60, 1 + n, seed=fold)
        for fold in range(count)
        for n, model in enumerate(models)
    }
    curves = [frames.roc_curve(*data, fold=f, model=m) for (f, m), data in samples.items()]
    return pl.concat(curves), {key: f"{roc_auc_score(*data):.3f}" for key, data in samples.items()}


def test_roc_has_each_models_auc_in_the_legend():
    curves = pl.concat([frames.roc_curve(*OLD, model="old"), frames.roc_curve(*NEW, model="new")])
    drawing = draw(plot.roc(curves))
    assert drawing.texts("legend-label") == [
        f"old (AUC {roc_auc_score(*OLD):.3f})",
        f"new (AUC {roc_auc_score(*NEW):.3f})",
    ]
    assert len({line.get("stroke") for line in drawing.marks("line")}) == 2
    assert len(drawing.marks("rule")) == 1


@pytest.mark.parametrize("x", ["fpr", "specificity"])
def test_roc_passes_through_its_points_in_order(x):
    curve = frames.roc_curve([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.8]).reverse()
    drawing = draw(plot.roc(curve, x=x))
    assert drawing.marks("line")[0].get("d") == "M0,340L0,170L170,170L170,0L340,0"
    assert ("Specificity" in drawing.texts()) == (x == "specificity")


def test_tooltips_have_thresholds_that_give_the_points():
    truth, score = frames.sample(6000)
    points = rows_of(plot.roc(frames.roc_curve(truth, score)))
    assert (points[0]["threshold"], points[-1]["threshold"]) == (
        "∞ (flag nothing)",
        "−∞ (flag everything)",
    )
    assert 50 < len(points) < 1000
    for point in points[1:-1]:
        flagged = score > float(point["threshold"])
        assert point["tpr"] == pytest.approx(flagged[truth].mean(), abs=1e-6)
        assert point["fpr"] == pytest.approx(flagged[~truth].mean(), abs=1e-6)


@pytest.mark.parametrize(
    "scores",
    [
        lambda score: score,
        lambda score: score.astype(np.float32),
        lambda score: score.round(2),
        lambda score: (score * 1000).round() - 500,
        lambda score: score**40,
        lambda score: 1e9 + score,
    ],
    ids=["Float64", "Float32", "tied", "whole", "skewed", "offset"],
)
def test_areas_come_from_all_rows_of_a_long_curve(scores):
    truth, score = frames.sample(6000)
    data = truth, scores(score)
    assert colors(plot.roc(frames.roc_curve(*data))) == [f"m (AUC {roc_auc_score(*data):.3f})"]
    assert colors(plot.pr(frames.pr_curve(*data))) == [
        f"m (AP {average_precision_score(*data):.3f})"
    ]


@pytest.mark.parametrize(
    "keep",
    [
        pl.col("threshold") > 0.2,
        pl.col("threshold").is_finite(),
    ],
    ids=["an end", "the infinite rows"],
)
def test_no_area_for_a_curve_that_has_lost(keep):
    assert colors(plot.roc(frames.roc_curve(*OLD).filter(keep))) == ["m (partial curve)"]
    assert colors(plot.pr(frames.pr_curve(*OLD).filter(keep))) == ["m (partial curve)"]


def stated_range(chart):
    (entry,) = colors(chart)
    return map(float, re.fullmatch(r"m \(area (\S+) to (\S+)\)", entry).groups())


AREAS = pytest.mark.parametrize(
    ("verb", "chart", "reference"),
    [(pe.roc_curve, plot.roc, roc_auc_score), (pe.pr_curve, plot.pr, average_precision_score)],
    ids=["AUC", "AP"],
)


@AREAS
@pytest.mark.parametrize(
    "keep",
    [~pl.col("threshold").is_between(0.3, 0.5), pl.int_range(pl.len()) % 10 == 0],
    ids=["the middle", "nine rows in ten"],
)
def test_only_a_range_for_a_curve_that_has_lost(verb, chart, reference, keep):
    curve = verb(pl.DataFrame({"y": OLD[0], "m": OLD[1]}), truth="y", pred="m")
    low, high = stated_range(chart(curve.filter(keep | pl.col("threshold").is_infinite())))
    assert low < reference(*OLD) < high


@AREAS
@pytest.mark.parametrize("bins", [2, 5, 30, 1000])
def test_a_binned_curve_always_says_where_the_true_area_lies(verb, chart, reference, bins):
    truth, score = frames.sample(20_000)
    curve = verb(pl.DataFrame({"y": truth, "m": score}), truth="y", pred="m", approx_bins=bins)
    true_area = reference(truth, score)
    low, high = stated_range(chart(curve, binned=True))
    assert low <= true_area <= high < low + 8 / bins


@AREAS
def test_tied_scores_get_their_exact_area(verb, chart, reference):
    tied = pl.DataFrame({"y": [0, 1, 0, 1, 1, 0], "m": [0.9, 0.9, 0.5, 0.5, 0.5, 0.1]})
    drawn = chart(verb(tied, truth="y", pred="m"))
    assert colors(drawn)[0].endswith(f" {reference(tied['y'], tied['m']):.3f})")


def test_an_enums_value_keeps_its_colour_when_drawn_alone():
    curves = pl.concat([frames.roc_curve(*OLD, model="old"), frames.roc_curve(*NEW, model="new")])
    curves = curves.cast({"model": pl.Enum(["old", "new"])})
    _, beside_old = draw(plot.roc(curves)).marks("line")
    (alone,) = draw(plot.roc(curves.filter(model="new"))).marks("line")
    assert alone.get("stroke") == beside_old.get("stroke")


def test_a_nearly_perfect_auc_does_not_read_as_perfect():
    truth = np.arange(200) >= 100
    truth[[99, 100]] = True, False  # one pair of 10,000 is out of order
    assert legend(plot.roc(frames.roc_curve(truth, np.arange(200.0)))) == ["m (AUC 0.9999)"]


def test_a_group_with_one_class_is_named_but_not_drawn():
    one_class = frames.roc_curve(*OLD, g="b").with_columns(fpr=pl.lit(None, pl.Float64))
    drawing = draw(plot.roc(pl.concat([frames.roc_curve(*OLD, g="a"), one_class])))
    assert drawing.texts("legend-label")[1] == "b (undefined: one class)"
    assert len([line for line in drawing.marks("line") if line.get("d")]) == 1
    assert legend(plot.roc(one_class)) == ["m (undefined: one class)"]


def test_the_area_under_the_drawn_pr_steps_is_the_average_precision():
    data = [1, 0, 1, 0], [0.9, 0.4, 0.4, 0.4]
    drawing = draw(plot.pr(frames.pr_curve(*data)))
    x, y = np.array(re.findall(r"([\d.]+),([\d.]+)", drawing.marks("line")[0].get("d")), float).T
    assert np.trapezoid(1 - y / 340, x / 340) == pytest.approx(0.75)
    assert drawing.texts("legend-label") == ["m (AP 0.750)"]
    assert drawing.marks("rule")[0].get("transform").endswith(",170)")  # half are positive


def test_models_get_colours_and_folds_get_panels():
    curves, auc = folds(3, ["old", "new"])
    drawing = draw(plot.roc(curves))
    assert drawing.texts("legend-label") == ["old", "new"]
    assert drawing.texts("title-text")[:-1] == [
        line
        for fold in range(3)
        for line in (f"fold = {fold}", f"old: AUC {auc[fold, 'old']} · new: AUC {auc[fold, 'new']}")
    ]


def test_color_and_facet_choose_otherwise():
    curves, auc = folds(3, ["old", "new"])
    assert legend(plot.roc(curves, color="fold")) == ["0", "1", "2"]
    assert legend(plot.roc(curves, facet="model")) == ["0", "1", "2"]
    old = sorted(auc[fold, "old"] for fold in range(3))
    assert legend(plot.roc(curves, facet=[]))[0] == f"old (AUC {old[0]} to {old[2]} in 3 curves)"


def test_too_many_curves_for_colours_get_panels_and_then_lie_together():
    curves, auc = folds(45)
    shown = "\n".join(draw(plot.roc(curves.filter(pl.col("fold") < 30))).texts())
    assert re.findall(r"AUC ([\d.]+)", shown) == [auc[fold, "m"] for fold in range(30)]
    lowest, highest = min(auc.values()), max(auc.values())
    assert legend(plot.roc(curves)) == [f"AUC {lowest} to {highest} in 45 curves"]


def test_keys_that_read_alike_stay_apart():
    curves = pl.concat(
        (frames.roc_curve(*OLD, g=key) for key in ("(missing)", None)), how="vertical_relaxed"
    )
    assert [text.split(" (AUC")[0] for text in legend(plot.roc(curves))] == [
        "(missing)",
        "(missing) (2)",
    ]


def test_joined_charts_keep_their_own_legends():
    joined = draw(plot.roc(frames.roc_curve(*OLD)) | plot.pr(frames.pr_curve(*OLD)))
    assert len(joined.groups("role-legend")) == 2


def test_bad_arguments_are_explained():
    with pytest.raises(InputError, match="use 'fpr' or 'specificity'"):
        plot.roc(frames.roc_curve(*OLD), x="recall")
    with pytest.raises(InputError, match="'index', 'model' make 401 curves"):
        plot.roc(frames.roc_curve(*OLD).with_row_index())


def test_gain_draws_the_share_found_against_the_share_flagged():
    drawing = draw(plot.gain(frames.gain_curve([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.8])))
    assert drawing.marks("line")[0].get("d") == "M0,340L85,170L170,170L255,0L340,0"


def test_calibration_skips_empty_bins_and_closes_in_on_rare_events():
    curve = frames.calibration_curve()
    assert draw(plot.calibration(curve)).marks("line")[0].get("d") == "M68,306L272,34"
    rare = curve.with_columns(
        pl.col("mean_pred", "observed") / 25
    )  # up to 0.036, on an axis to 0.04
    assert draw(plot.calibration(rare)).marks("line")[0].get("d") == "M68,306L272,34"


def test_a_curve_of_one_point_is_a_dot():
    curve = frames.roc_curve(*frames.sample(20), model="whole")
    lone = curve[10].with_columns(model=pl.lit("lone"))
    assert len(draw(plot.roc(pl.concat([curve, lone]))).marks("symbol")) == 1
