"""Benchmarks, searches and forecasts from a shell give the library's numbers, and a formula's."""

import json
from math import comb
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import polars_eval as pe


def assert_same(result, expected):
    assert result.rows == [pytest.approx(row) for row in json.loads(expected.write_json())]


@pytest.fixture
def samples():
    """Two models' passes in 4 samples of 30 questions, whose ids repeat in the two suites."""
    model, question, _ = np.indices((2, 30, 4)).reshape(3, -1)
    passed = np.random.default_rng(0).random(len(model)) < 0.1 + 0.3 * model + question / 60
    return pl.DataFrame(
        {"model": np.take(["small", "large"], model), "suite": question // 15}
        | {"task_id": [f"Code/{n % 15}" for n in question], "passed": passed}
    )


PASS_AT_2 = "--pred passed --per suite --per task_id --metrics 'pass_at_k(k=2)' --format json"


def test_pass_at_k_from_a_harness(run, samples):
    options, content = f"{PASS_AT_2} --by model", samples.write_ndjson()
    shared = {"pred": "passed", "by": "model", "per": ["suite", "task_id"]}
    result = run("report", f"{options} --require n_units==30", content)
    assert (result.code, result.err) == (0, "passed: n_units==30\n")
    assert_same(result, pe.report(samples, metrics="pass_at_k(k=2)", **shared))
    small, large = samples["passed"].to_numpy().reshape(2, 30, 4).sum(axis=2)
    expected = [np.mean([1 - comb(4 - c, 2) / comb(4, 2) for c in each]) for each in (large, small)]
    assert [row["pass_at_k"] for row in result.rows] == pytest.approx(expected)

    gate = run("compare", f"{options} --reference small", content)
    assert (gate.code, gate.err) == (0, "passed: not worse than 'small'\n")
    compared = pe.compare(samples, metrics="pass_at_k(k=2)", reference="small", margin=0, **shared)
    assert_same(gate, compared)
    assert run("compare", f"{options} --reference large", content).code == 1


def test_a_forgotten_column_of_models_is_named(run, samples):
    content = samples.write_ndjson()
    assert "pass --by model" in run("report", PASS_AT_2, content).err
    assert "add --by model" in run("compare", f"{PASS_AT_2} --reference small", content).err
    assert run("report", PASS_AT_2, samples.filter(model="small").write_ndjson()).err == ""


def test_a_model_that_skips_samples_gets_a_note(run, samples):
    is_kept = pl.int_range(pl.len()) < pl.len() - 3
    content = samples.with_columns(passed=pl.when(is_kept).then("passed")).write_ndjson()
    told = run("compare", f"{PASS_AT_2} --by model --reference small", content).err
    assert "note: 'large' is missing in 3 of its rows" in told
    assert "'small' is missing" not in told


@pytest.mark.parametrize(
    "options", ["", "--metrics mean,accuracy", "--metrics mean --require f1>0"]
)
def test_a_metric_that_needs_the_truth_asks_for_it(report, options):
    result = report(f"--pred new {options}")
    assert result.code == 2
    assert "--truth" in result.err


def test_a_search_gated_by_query(run):
    random = np.random.default_rng(0)
    grade = random.integers(3, size=(50, 12)) | (np.arange(12) == 0)
    noise = random.normal(0, [[[2]], [[0.5]]], (2, *grade.shape))
    scores = np.where(random.random(noise.shape) < 0.1, np.nan, grade + noise)
    is_unjudged = (grade == 0) & (random.random(grade.shape) < 0.5)
    joined = pl.DataFrame(
        {"query": np.arange(50).repeat(12), "grade": np.where(is_unjudged, np.nan, grade).ravel()}
        | {"current": scores[0].ravel(), "new": scores[1].ravel()}
    ).fill_nan(None)
    metric = "ndcg(k=5,retrieval=true)"
    options = f"--truth grade --pred new --per query --metrics '{metric}' --format json"

    gate = run("compare", f"{options} --reference current --margin 0.01", joined.write_csv())
    # A document that was not retrieved is not a missing prediction, so there is no note.
    assert (gate.code, gate.err) == (0, "passed: not worse than 'current'\n")
    shared = {"truth": "grade", "pred": "new", "per": "query", "metrics": metric}
    assert_same(gate, pe.compare(joined, reference="current", margin=0.01, **shared))
    expected = [metrics.ndcg_score(grade, np.nan_to_num(each, nan=-99), k=5) for each in scores]
    assert [gate.rows[0]["reference_value"], gate.rows[0]["value"]] == pytest.approx(expected)
    required = run("report", f"{options} --require ndcg>0.5", joined.write_csv())
    assert required.rows[0]["n_missing"] > 0
    assert required.err == "passed: ndcg>0.5\n"


@pytest.fixture
def forecast():
    sold, mid = np.random.default_rng(0).normal(50, [[8], [2]], (2, 80))
    columns = {"sold": sold, "low": mid - 9, "mid": mid, "high": mid + 11}
    return pl.DataFrame({"item": np.arange(80) % 20, **columns})


BANDS = "--truth sold --quantile 0.9=high --quantile 0.1=low --quantile .5=mid --format json"
LEVELS = {"low": 0.1, "mid": 0.5, "high": 0.9}
PACKED = {"truth": "sold", "pred": {"quantiles": pl.struct(*LEVELS)}, "quantiles": [0.1, 0.5, 0.9]}


def test_a_quantile_forecast(report, forecast):
    result = report(BANDS, forecast.write_csv())
    assert "using the quantile preset" in result.err
    assert_same(result, pe.report(forecast, metrics="quantile", **PACKED))
    sold = forecast["sold"]
    losses = [metrics.mean_pinball_loss(sold, forecast[c], alpha=at) for c, at in LEVELS.items()]
    assert result.rows[0]["crps"] == pytest.approx(2 * np.mean(losses))
    assert result.rows[0]["coverage"] == sold.is_between(forecast["low"], forecast["high"]).mean()


def test_quantile_forecasts_are_compared_in_long_form(run, forecast):
    old = forecast.with_columns(pl.col(*LEVELS) + 15, model=pl.lit("old"))
    both = pl.concat([old, forecast.with_columns(model=pl.lit("new"))])
    options = f"{BANDS} --by model --per item --reference old --metrics crps"
    shared = {"by": "model", "per": "item", "reference": "old", "metrics": "crps", "margin": 0}
    assert_same(run("compare", options, both.write_csv()), pe.compare(both, **shared, **PACKED))


def test_a_point_forecast_is_a_reference_for_the_median_alone(run, forecast):
    content, options = forecast.with_columns(naive=0.5).write_csv(), f"{BANDS} --reference naive"
    refused = run("compare", options, content)
    assert (refused.code, "--metrics mae" in refused.err) == (2, True)
    [row] = run("compare", f"{options} --metrics mae", content).rows
    assert row["value"] == pytest.approx((forecast["sold"] - forecast["mid"]).abs().mean())


def test_a_threshold_for_each_model(run):
    options = "--truth y --pred new --metrics recall --format json --threshold new=0.75"
    rows = run("report", f"{options} --pred old --threshold old=0.35").rows
    assert [(row["model"], row["recall"]) for row in rows] == [("new", 0.5), ("old", 0.75)]
    [row] = run("compare", f"{options} --reference old --threshold old=0.25").rows
    assert (row["value"], row["reference_value"]) == (0.5, 1)


def test_a_threshold_for_each_value_of_the_model_column(report):
    content = "model,y,p\nC=1,1,0.3\nC=1,1,0.6\n7,1,0.3\n7,1,0.6\n"
    options = "--truth y --pred p --by model --metrics recall --format json --threshold C=1=0.2"
    rows = report(f"{options} --threshold 7=0.4", content).rows
    assert [(row["model"], row["recall"]) for row in rows] == [("7", 0.5), ("C=1", 1)]
    assert "a model with no --threshold" in report(options, content).err


def test_a_summary_needs_no_truth_and_keeps_quantiles(run, samples, forecast):
    run("summarize", "--pred passed --metrics mean --out passes", samples.write_ndjson())
    assert pe.read_summary("passes").report()["mean"].item() == samples["passed"].mean()
    run("summarize", BANDS.replace("--format json", "--out bands"), forecast.write_csv())
    expected = pe.report(forecast, metrics="crps", **PACKED)["crps"].item()
    assert pe.read_summary(Path("bands")).report()["crps"].item() == pytest.approx(expected)
