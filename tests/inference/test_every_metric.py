"""What holds for each metric of the catalogue."""

import numpy as np
import polars as pl
import pytest

import polars_eval as pe
from polars_eval._inference.resampling import drawing
from polars_eval._inference.resampling.reweighting import Reweighted
from polars_eval._inference.sample import RetainedRows
from polars_eval._jobs.evaluation import Evaluation
from polars_eval._jobs.request import Request
from polars_eval._statistics.units import PART, Units
from tests.references import CASES, sample

every_case = pytest.mark.parametrize("case", CASES, ids=str)


def columns(case):
    return {"truth": case.truth, "pred": "p"}


@every_case
def test_a_reweighted_part_is_the_metric_of_repeated_rows(case):
    df = sample(case.kind, 120).sort("g")
    request = Request(df.lazy(), **columns(case))
    retained = RetainedRows(request)
    [bound] = Evaluation(request, case.metric).scorecards()["p"].bound.values()
    rows = request.select(df.lazy()).with_columns(_group=0).collect()
    units = Units.in_order(retained.sample(rows, 1, bound).rows.hstack([df["g"].alias(PART)]), 3)

    times = np.column_stack([df["w"], df["w"].reverse()]).astype(float)
    [found] = Reweighted(units, bound)([times, *drawing.as_observed(units)])

    for part in (0, 2):
        rows = df.with_columns(reverse=pl.col("w").reverse()).filter(g=part)
        expected = [
            case.expected(rows, weighted=True),
            case.expected(rows.with_columns(w="reverse"), weighted=True),
            case.expected(rows),
        ]
        assert found[:, part] == pytest.approx(expected, rel=1e-9, abs=1e-12)


@every_case
def test_the_interval_holds_the_value_or_the_note_says_why_not(case):
    df = sample(case.kind, 240)
    found = pe.intervals(df, **columns(case), metrics=case.metric, weight="w", resamples=200)
    row = found.row(0, named=True)
    assert row["value"] == pytest.approx(case.expected(df, weighted=True))
    if case.name == "max_error":
        assert (row["lower"], row["upper"]) == (None, None)
        assert "not valid for a maximum" in row["note"]
    else:
        low, high = case.metric._declared.bounds
        assert low <= row["lower"] <= row["value"] <= row["upper"] <= high
        assert row["lower"] < row["upper"]


@pytest.mark.parametrize("case", {case.name: case for case in CASES}.values(), ids=str)
def test_a_copy_of_the_reference_is_no_better(case):
    df = sample(case.kind, 90).with_columns(copy="p")
    found = pe.compare(df, **columns(case), reference="copy", metrics=case.metric, resamples=5)
    assert found["diff"].item() == pytest.approx(0, abs=1e-12)
    assert found["p_value"].item() == (None if case.name == "max_error" else 1.0)


def test_custom_metrics_get_the_intervals_of_their_built_in_twins(scores):
    @pe.define_metric(better="lower", task="probability")
    def my_brier(truth, pred):
        return (pred - truth) ** 2

    @pe.define_metric(better="higher")
    def my_f1(tp, fp, fn):
        return 2 * tp / (2 * tp + fp + fn)

    def bounds(metrics):
        found = pe.intervals(scores, truth="y", pred="new", metrics=metrics)
        return found.select("lower", "upper").to_numpy()

    assert bounds([my_brier, my_f1]) == pytest.approx(bounds(["brier", "f1"]), abs=0.01)
