"""The numbers: against outside references, and against the verbs on one machine."""

from datetime import date

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics as sk

import polars_eval as pe
from polars_eval._metrics.mechanism.declaration import DECLARED
from tests.references import CASES, CLASSES, sample

UNMERGEABLE = {"median_ae", "spearman", "ndcg", "quantile", "hand_till"}
UNMERGEABLE |= {"calibration_slope", "calibration_intercept"}
UNMERGEABLE |= {"brier_miscalibration", "brier_discrimination"}
MERGEABLE = [
    case
    for case in CASES
    if not UNMERGEABLE & {*str(case).split("-")}
    and case.kind != "results"
    and not (
        (case.kind, case.declared.family.task) == ("label scores", "ranking")
        and case.options["average"] != "samples"
    )
]
RANKING = {
    str(case): case
    for case in MERGEABLE
    if case.kind == "scores" and DECLARED[case.name].family.task == "ranking"
}


def assert_as_local(verb, source, client, df, **arguments):
    found = getattr(pe.distributed, verb)(source, client, **arguments)
    assert_frame_equal(found, getattr(pe, verb)(df, **arguments), rel_tol=1e-9, abs_tol=1e-12)


def assert_as_references(source, client, df, cases, weight):
    metrics = {name: case.metric for name, case in cases.items()}
    truth = next(iter(cases.values())).truth
    report = pe.distributed.report(
        source, client, truth=truth, pred="p", by="g", weight=weight, metrics=metrics
    )
    assert report["g"].to_list() == [0, 1, 2]
    for row in report.iter_rows(named=True):
        rows = df.filter(g=row["g"])
        expected = {name: case.expected(rows, bool(weight)) for name, case in cases.items()}
        assert {name: row[name] for name in cases} == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("kind", sorted({case.kind for case in MERGEABLE}))
def test_every_mergeable_metric_equals_its_reference(client, write, kind, weight):
    df = sample(kind, 240)
    cases = {str(case): case for case in MERGEABLE if case.kind == kind}
    assert_as_references(write([df[:100], df[100:]]), client, df, cases, weight)


@pytest.mark.parametrize(("weight", "most_bands"), [(None, 64), ("w", 3)])
def test_rankings_in_many_ranges_and_rounds(client, write, monkeypatch, weight, most_bands):
    monkeypatch.setattr("polars_eval.distributed._run.RANGE_ENTRIES", 25)
    monkeypatch.setattr("polars_eval.distributed._shuffle.MOST_BANDS", most_bands)
    df = sample("scores", 500)
    assert_as_references(write(df.iter_slices(100)), client, df, RANKING, weight)


def test_empty_one_class_and_null_partitions(client, write):
    df = sample("scores", 300).sort("y", "p")
    blank = df[:5].with_columns(p=pl.lit(None, pl.Float64))
    source = write([df.clear(), *df.iter_slices(40), blank, df.clear()])
    row = pe.distributed.report(source, client, truth="y", pred="p", metrics="binary").row(
        0, named=True
    )
    assert (row["n"], row["n_missing"], row["note"]) == (300, 5, None)
    assert row["roc_auc"] == pytest.approx(sk.roc_auc_score(df["y"], df["p"]), rel=1e-9)


@pytest.mark.parametrize("by", [None, "g"])
def test_no_rows_at_all(client, write, by):
    df = sample("scores", 3).clear()
    source = write([df, df])
    assert_as_local("report", source, client, df, truth="y", pred="p", by=by, metrics="binary")
    assert_as_local("roc_curve", source, client, df, truth="y", pred="p", by=by)


@pytest.mark.parametrize("weight", [None, "w"])
def test_r2_of_targets_near_1e8(client, write, weight):
    rng = np.random.default_rng(0)
    y = 1e8 + np.sort(rng.normal(size=1000))
    df = pl.DataFrame({"y": y, "p": y + rng.normal(0, 0.5, 1000), "w": rng.random(1000)})
    source = write(df.iter_slices(100))
    report = pe.distributed.report(source, client, truth="y", pred="p", weight=weight, metrics="r2")
    expected = sk.r2_score(y - 1e8, df["p"] - 1e8, sample_weight=weight and df[weight])
    assert report["r2"].item() == pytest.approx(expected, abs=1e-7)


def test_keys_of_any_type_with_groups_missing_from_files(client, write):
    rng = np.random.default_rng(0)
    df = sample("scores", 400).with_columns(
        category=pl.Series(rng.choice(["z", "a", None], 400).tolist(), dtype=pl.Categorical),
        level=pl.Series(rng.choice(CLASSES[:2][::-1], 400), dtype=pl.Enum(CLASSES[::-1])),
        number=rng.choice([np.nan, 0.0, -0.0], 400),
        day=date(2024, 1, 20) + pl.duration(days=pl.int_range(400) // 20),
    )
    by = ["category", "level", "number", pl.struct(pl.col("day").dt.truncate("1mo"))]
    source = write(df.sort("category").iter_slices(90))
    assert_as_local("report", source, client, df, truth="y", pred="p", by=by, metrics="binary")


def test_several_models_with_thresholds_and_a_baseline(client, write):
    df = sample("scores", 200).with_columns(p2=(1 - pl.col("p")).cast(pl.Float32))
    arguments = {"truth": "y", "metrics": "binary", "baseline": True, "threshold": {"p": 0.3}}
    source = write(df.iter_slices(100))
    assert_as_local("report", source, client, df, pred=cs.starts_with("p"), **arguments)


def test_python_functions_in_expressions(client, write):
    df = sample("scores", 200)
    pred = pl.col("p").map_batches(lambda p: 1 - p, pl.Float64, is_elementwise=True)
    source = write(df.iter_slices(100))
    report = pe.distributed.report(source, client, truth="y", pred=pred, metrics="roc_auc")
    assert report["roc_auc"].item() == pytest.approx(sk.roc_auc_score(df["y"], -df["p"]))


def test_models_in_long_form(client, write):
    df = sample("scores", 200).with_columns(model=pl.format("m{}", "g")).sort("model")
    source = write(df.iter_slices(70))
    assert_as_local("report", source, client, df, truth="y", pred="p", by="model", metrics="binary")


def test_approx_bins_give_the_local_bins_and_a_true_bound(client, write):
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.2
    df = pl.DataFrame({"y": y, "p": rng.normal(y)})
    source, arguments = write(df.iter_slices(700)), {"truth": "y", "pred": "p", "approx_bins": 32}
    report = pe.distributed.report(source, client, metrics="roc_auc", **arguments)
    exact = stats.mannwhitneyu(df.filter("y")["p"], df.filter(~y)["p"]).statistic
    error = abs(report["roc_auc"].item() - exact / y.sum() / (~y).sum())
    assert 0 < error <= report["roc_auc_error"].item() < 0.05
    assert_as_local("roc_curve", source, client, df, **arguments)


def test_roc_curve_equals_scikit_learn(client, write):
    df = sample("scores", 400)
    curve = pe.distributed.roc_curve(write(df.iter_slices(40)), client, truth="y", pred="p")
    fpr, tpr, _ = sk.roc_curve(df["y"], df["p"], drop_intermediate=False)
    np.testing.assert_allclose(curve.select("fpr", "tpr"), np.column_stack([fpr, tpr]), rtol=1e-9)


def test_confusion_matrix_has_the_labels_of_all_files(client, write):
    df = sample("labels", 200).sort("y", "p")
    matrix = pe.distributed.confusion_matrix(write(df.iter_slices(50)), client, truth="y", pred="p")
    assert matrix["count"].to_list() == sk.confusion_matrix(df["y"], df["p"]).ravel().tolist()


@pytest.mark.parametrize(
    ("verb", "kind", "arguments"),
    [
        ("threshold_sweep", "scores", {"cost": {"fp": 2, "fn": "w"}}),
        ("threshold_sweep", "scores", {"cost": {"tp": pl.col("p") * pl.col("g")}, "weight": "w"}),
        ("threshold_sweep", "scores", {"thresholds": 11, "cost": {"fn": "w"}}),
        ("confusion_matrix", "scores", {"threshold": 0.3, "weight": "w"}),
        ("class_report", "classes", {}),
        ("pr_curve", "classes", {"weight": "w"}),
        ("gain_curve", "scores", {}),
    ],
)
def test_other_verbs_equal_the_local_ones(client, write, verb, kind, arguments):
    df = sample(kind, 300)
    source = write(df.iter_slices(110))
    assert_as_local(verb, source, client, df, truth="y", pred="p", by="g", **arguments)


def test_custom_metrics_that_workers_have_never_seen(client, write, monkeypatch):
    for name in ("cubed_error", "net_hits"):
        monkeypatch.setitem(DECLARED, name, DECLARED["mae"])  # so that it is removed afterwards
        del DECLARED[name]

    @pe.define_metric(better="lower")
    def cubed_error(truth, pred):
        return (pred - truth) ** 3

    @pe.define_metric(better="higher")
    def net_hits(tp, fp):
        return tp - fp

    df = sample("scores", 200)
    report = pe.distributed.report(
        write(df.iter_slices(70)), client, truth="y", pred="p", metrics=[cubed_error, "net_hits"]
    )
    y, p = df["y"].to_numpy(), df["p"].to_numpy()
    expected = np.mean((p - y) ** 3), np.sum(2 * y[p > 0.5] - 1)
    assert report.select("cubed_error", "net_hits").row(0) == pytest.approx(expected)
