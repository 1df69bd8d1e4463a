"""For every metric that has them, influence values are the derivatives by the rows' weights."""

import numpy as np
import polars as pl
import pytest

import polars_eval as pe
from polars_eval._inference.sample import RetainedRows
from polars_eval._jobs.evaluation import Evaluation
from polars_eval._jobs.request import Request
from tests.references import CASES, sample

STEP = 1e-6


def sample_of(df, metric, *, counts=False, **given):
    request = Request(df.lazy(), pred="p", **given)
    retained = RetainedRows(request, counts=counts)
    [bound] = Evaluation(request, metric).scorecards()["p"].bound.values()
    rows = df.select(*request.selected, _group=pl.col("g").cast(pl.UInt32))
    return retained.sample(rows, df["g"].max() + 1, bound)


def by_differences(df, metric, truth):
    """Moves each row's weight up and down, in a copy of its group, and asks for a plain report."""
    df = df.with_row_index("row")
    moves = df.select("g", moved="row").join(pl.DataFrame({"sign": [-1, 1]}), how="cross")
    factor = 1 + STEP * pl.col("sign") * (pl.col("row") == pl.col("moved"))
    copies = moves.join(df, on="g").with_columns(pl.col("w") * factor)
    given = {"truth": truth, "pred": "p", "weight": "w", "by": ["moved", "sign"]}
    values = pe.report(copies, **given, metrics={"value": metric})["value"].to_numpy()
    return (values[1::2] - values[::2]) / (2 * STEP)


def rows_for(case):
    df = sample(case.kind, 60).with_columns(pl.col("w") + 0.5, pl.col("g") % 2).sort("g")
    if df.schema["p"].is_float() and case.declared.family.task == "ranking":
        df = df.with_columns(pl.col("p").round(1))  # ties
    return df


@pytest.mark.parametrize("case", CASES, ids=str)
def test_influence_is_the_derivative_by_the_weight_times_the_weight(case):
    df = rows_for(case)
    found = sample_of(df, case.metric, truth=case.truth, weight="w")
    if not found.has_influence:
        with pytest.raises(pe.InputError, match="cannot be traced"):
            pe.intervals(df, truth=case.truth, pred="p", metrics=case.metric, method="delta")
        return
    expected = by_differences(df, case.metric, case.truth)
    assert found.contrast == pytest.approx(expected, rel=1e-5, abs=1e-6 * abs(expected).max())


def test_all_metrics_over_totals_class_tables_auc_and_average_precision_have_them():
    lacking = {
        case.name
        for case in CASES
        if "label " not in case.kind  # multilabel
        and not sample_of(rows_for(case), case.metric, truth=case.truth).has_influence
        and not {"k", "max_fpr", "retrieval"} & case.options.keys()
    }
    of_order = {
        "max_error",
        "median_ae",
        "spearman",
        "ks",
        "ndcg",
        "reciprocal_rank",
        "r_precision",
    }
    of_fits = {
        "calibration_slope",
        "calibration_intercept",
        "brier_discrimination",
        "brier_miscalibration",
        "ece",
    }
    assert lacking == of_order | of_fits | {"precision_at_recall", "recall_at_precision"}


def test_a_users_metrics_have_them_too():
    @pe.define_metric(better="higher")
    def odds_ratio(tp, fp, fn, tn):
        return (tp * tn / (fp * fn)).log()

    @pe.define_metric(better="lower")
    def cubed_error(truth, pred):
        return (pred - truth).abs() ** 3

    df = sample("scores", 80).with_columns(pl.col("w") + 0.5, g=0)
    for metric in (odds_ratio, cubed_error):
        found = sample_of(df, metric, truth="y", weight="w").contrast
        assert found == pytest.approx(by_differences(df, metric, "y"), rel=1e-5, abs=1e-8)


@pytest.mark.parametrize("metric", ["average_precision", "r2", "mcc"])
def test_a_copy_of_a_counted_row_has_the_influence_of_a_repeated_one(metric):
    df = sample("scores", 40).with_columns(pl.col("w") + 1).sort("g")
    repeated = df[np.arange(40).repeat(df["w"])]
    counted = sample_of(df, metric, truth="y", weight="w", counts=True).contrast
    assert counted.repeat(df["w"]) == pytest.approx(
        sample_of(repeated, metric, truth="y").contrast, abs=1e-9
    )
