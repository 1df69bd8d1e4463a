import polars as pl
import pytest

import polars_eval as pe
from polars_eval import plot
from tests.plot.drawing import draw
from tests.references import sample

ROWS = sample("scores", 90).with_columns(q=pl.col("p").reverse())
COLUMNS = {"truth": "y", "pred": ["p", "q"]}


def dashed(drawing):
    return {line.get("stroke") for line in drawing.marks("line") if line.get("stroke-dasharray")}


def test_flagging_all_is_one_guide_for_models_and_one_each_for_groups():
    assert len(dashed(draw(plot.decision_curve(pe.decision_curve(ROWS, **COLUMNS))))) == 1
    groups = draw(plot.decision_curve(pe.decision_curve(ROWS, truth="y", pred="p", by="g")))
    assert dashed(groups) == {line.get("stroke") for line in groups.marks("line")}


@pytest.mark.parametrize(("labels", "harm"), [("y", 0), ("y", 0.9), (pl.col("y") * 0, 0)])
def test_a_decision_curves_axis_shows_each_models_best_but_not_the_depths(labels, harm):
    curve = pe.decision_curve(ROWS, truth=labels, pred=["p", "q"], harm=harm)
    layers = plot.decision_curve(curve).to_dict(validate=False)["layer"]
    bottom, top = layers[-1]["encoding"]["y"]["scale"]["domain"]
    peaks = curve.group_by("model").agg(pl.max("net_benefit"))["net_benefit"]
    assert curve["flag_all"].min() / 10 < bottom < min(0, peaks.min())
    assert top > max(0, peaks.max(), curve["flag_all"].max())
