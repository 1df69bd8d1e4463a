"""The charts of what the verbs really return."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import polars_eval as pe
from tests.plot import frames
from tests.plot.drawing import draw, rows_of

TRUTH, SCORE = frames.sample(6000)
WEIGHT = np.random.default_rng(1).integers(0, 4, len(TRUTH)) / 2
ROWS = pl.LazyFrame({"y": TRUTH, "m.v2": SCORE, "w": WEIGHT})


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32])
def test_weighted_curves_show_scikit_learns_areas(dtype):
    rows, arguments = ROWS.cast({"m.v2": dtype}), {"truth": "y", "pred": "m.v2", "weight": "w"}
    auc = metrics.roc_auc_score(TRUTH, SCORE, sample_weight=WEIGHT)
    ap = metrics.average_precision_score(TRUTH, SCORE, sample_weight=WEIGHT)
    both = pe.plot.roc(pe.roc_curve(rows, **arguments)) | pe.plot.pr(pe.pr_curve(rows, **arguments))
    assert draw(both).texts("legend-label") == [f"m.v2 (AUC {auc:.3f})", f"m.v2 (AP {ap:.3f})"]


def test_class_probabilities_get_a_curve_per_class():
    classes = np.array(["low", "mid", "high"])
    random = np.random.default_rng(0)
    truth, shares = random.choice(classes, 90), random.dirichlet(np.ones(3), 90)
    rows = pl.DataFrame({"y": truth, "p": pl.DataFrame(shares, list(classes)).to_struct()})
    chart = pe.plot.roc(pe.roc_curve(rows, truth="y", pred="p"))
    assert set(draw(chart).texts("legend-label")) == {
        f"{name} (AUC {metrics.roc_auc_score(truth == name, shares[:, n]):.3f})"
        for n, name in enumerate(classes)
    }


def test_intervals_draw_with_scipys_bounds():
    right = int(np.sum((SCORE > 0.5) == TRUTH))
    low, high = stats.binomtest(right, len(TRUTH)).proportion_ci(method="wilson")
    found = pe.intervals(ROWS, truth="y", pred="m.v2", metrics=["accuracy", "roc_auc"])
    drawing = draw(pe.plot.intervals(found))
    assert f"{right / len(TRUTH):.3f} [{low:.3f}, {high:.3f}]" in drawing.texts()
    assert len(drawing.marks("symbol")) == len(drawing.marks("rule")) == 2


def test_a_comparison_and_weak_segments_draw():
    is_odd = np.arange(len(TRUTH)) % 2 == 1
    spoilt = np.where(is_odd, 1 - SCORE, SCORE)
    rows = ROWS.with_columns(spoilt=spoilt, odd=is_odd)
    auc = metrics.roc_auc_score
    compared = pe.compare(rows, truth="y", pred="spoilt", reference="m.v2", metrics="roc_auc")
    segments = pe.weak_segments(rows, truth="y", pred="spoilt", metric="roc_auc", over="odd")
    for result, loss in (
        (compared, auc(TRUTH, SCORE) - auc(TRUTH, spoilt)),
        (segments, auc(TRUTH[::2], spoilt[::2]) - auc(TRUTH[1::2], spoilt[1::2])),
    ):
        first = next(text for text in draw(pe.plot.compare(result)).texts() if "[" in text)
        assert first.startswith(f"−{loss:.3f} [")
        assert first.endswith("p < 0.001")


@pytest.mark.parametrize(
    ("verb", "chart", "arguments", "shown"),
    [
        ("report", "report", {"metrics": "brier"}, f"{metrics.brier_score_loss(TRUTH, SCORE):.3f}"),
        ("class_report", "report", {}, f"{metrics.f1_score(TRUTH, SCORE > 0.5):.3f}"),
        ("confusion_matrix", "confusion_matrix", {}, f"{np.sum(TRUTH & (SCORE > 0.5)):,}"),
        (
            "threshold_sweep",
            "threshold_explorer",
            {"thresholds": [0.5]},
            f"{np.sum(TRUTH & (SCORE > 0.5)):,}",
        ),
        ("gain_curve", "gain", {}, "m.v2"),
        ("calibration_curve", "calibration", {}, "m.v2"),
    ],
)
def test_a_verbs_result_draws(verb, chart, arguments, shown):
    result = getattr(pe, verb)(ROWS, truth="y", pred="m.v2", **arguments)
    assert shown in draw(getattr(pe.plot, chart)(result)).texts()


def test_the_bounds_of_a_difference_are_not_drawn_around_a_value():
    rows = ROWS.with_columns(other=1 - SCORE, diff=np.arange(len(TRUTH)) % 2)
    shared = {"truth": "y", "pred": "m.v2"}
    for result in (
        pe.compare(rows, **shared, reference="other", metrics="accuracy"),
        pe.weak_segments(rows, **shared, metric="accuracy", over="diff"),
    ):
        with pytest.raises(pe.InputError, match=r"bound a difference.*plot\.compare"):
            pe.plot.intervals(result)
    found = pe.intervals(rows, **shared, metrics="accuracy", by="diff")
    assert len(draw(pe.plot.intervals(found)).marks("rule")) == 2


def test_the_number_of_units_is_no_metric():
    rows = pl.DataFrame({"series": [1, 1, 2], "y": 0, "p": [1, 3, 5]})
    report = pe.report(rows, truth="y", pred="p", metrics="mae", per="series")
    [dot] = rows_of(pe.plot.report(report))
    assert (dot["value"], dot["details"]) == (3.5, "n 3, n_missing 0, n_units 2")


@pytest.mark.parametrize("name", ["*", "^a$"])
def test_keys_and_metrics_may_look_like_patterns(name):
    rows = pl.DataFrame(
        {name: ["2024-01"] * 2 + ["2024-02"] * 2, "y": [0, 1] * 2, "p": [1, 2, 4, 3]}
    )
    shared = {"truth": "y", "pred": "p"}
    over_time = pe.plot.report(pe.report(rows, **shared, by=name, metrics="roc_auc"))
    assert [point["value"] for point in rows_of(over_time)] == [1, 0]
    curves = pe.plot.roc(pe.roc_curve(rows, **shared, by=name))
    assert draw(curves).texts("legend-label") == ["2024-01 (AUC 1.000)", "2024-02 (AUC 0.000)"]
    [dot] = rows_of(pe.plot.report(pe.report(rows, **shared, metrics={name: "mae"})))
    assert dot["value"] == 2
