"""Pages for `metrics=`: searches, benchmarks, forecasts and taggers."""

import numpy as np
import polars as pl
from scipy import stats
from sklearn import metrics

import polars_eval as pe
from tests.dashboard import pages
from tests.dashboard.pages import GUESS, NEW, ROWS, VALUE, Y, top


def test_a_search_is_judged_by_query_and_a_result_that_was_not_retrieved_is_not_missing():
    random = np.random.default_rng(0)
    grade = np.tile([2, 1, 0, 0, 0, 0], (40, 1))
    good, poor = grade + random.normal(size=(2, 40, 6)) * np.array([0.5, 3])[:, None, None]
    rows = pl.DataFrame({"query": np.arange(40).repeat(6), "grade": grade.ravel()}).with_columns(
        good=good.ravel(), poor=pl.when(pl.col("grade") < 2).then(pl.Series(poor.ravel()))
    )
    shared = {"truth": "grade", "pred": ["poor", "good"], "metrics": "retrieval", "per": "query"}
    page = pe.dashboard(rows, **shared, by=pl.col("query") % 2)
    assert pages.verdict(page) == "Use “good”: it clearly has the highest nDCG@10."
    assert pages.tiles(page)["nDCG@10 of “good”"][0] == f"{metrics.ndcg_score(grade, good):.3f}"
    assert pages.warnings(page) == ""
    assert "good: 40 wins, 0 ties, 0 losses" in pages.blocks(page, "By query", "chart")[0].json


def test_a_benchmark_in_long_form_needs_no_truth_and_takes_the_questions_that_all_have():
    passed = np.random.default_rng(0).random((2, 40, 4)) < np.array([0.2, 0.6])[:, None, None]
    keys = {"model": np.repeat(["a", "b"], 160), "question": np.tile(np.arange(40).repeat(4), 2)}
    rows = pl.DataFrame({**keys, "passed": passed.ravel()})[4:]
    shared = {"pred": "passed", "by": "model", "per": "question"}
    page = pe.dashboard(rows, **shared, metrics=[pe.Metric("pass_at_k", k=4), "mean"])
    expected = [f"{each[1:].any(axis=1).mean():.3f}" for each in passed[::-1]]
    assert pages.table(page, "Comparison")["Pass rate@4"] == expected
    assert pages.verdict(page).startswith("Use “b”")
    assert page.subtitle == "39 questions · 316 rows"
    assert (
        pages.warnings(page)
        == "4 rows (1.3%) are left out because another model lacks that question."
    )


def test_a_forecast_reads_its_scale_and_counts_an_undefined_series_as_asked():
    item = np.arange(600) // 15
    rows = ROWS.with_columns(item=item, scale=item / 10)
    shared = {"truth": "value", "pred": "guess", "per": "item", "if_undefined": 9}
    page = top(rows, **shared, metrics=pe.Metric("mase", scale="scale"))
    scaled = abs(GUESS - VALUE).reshape(40, 15).mean(axis=1)[1:] / (np.arange(1, 40) / 10)
    assert pages.verdict(page) == f"The MASE of “guess” is {np.r_[9, scaled].mean():.3f}."


def test_quantiles_get_their_own_metrics():
    levels = [0.1, 0.5, 0.9]
    offsets = 5 * stats.norm.ppf(levels)
    pred = {"m": pl.concat_list(pl.col("guess") + each for each in offsets)}
    page = pe.dashboard(ROWS, truth="value", pred=pred, quantiles=levels)
    losses = [
        metrics.mean_pinball_loss(VALUE, GUESS + offset, alpha=level)
        for level, offset in zip(levels, offsets, strict=True)
    ]
    assert pages.tiles(page)["CRPS"][0] == f"{2 * np.mean(losses):.3f}"


def test_the_first_metric_leads_even_if_it_has_a_target_or_no_influence_values():
    pred = {"low": pl.col("guess") - 3, "noisy": pl.col("guess") + 12 * pl.col("half") - 6}
    page = top(ROWS, truth="value", pred=pred, metrics=["bias", "mae"])
    assert pages.verdict(page) == "Use “noisy”: it clearly has the best bias."
    page = top(ROWS, truth="value", pred=pred, metrics={"typical miss": "median_ae"})
    assert (
        pages.tiles(page)["typical miss of “low”"][0] == f"{np.median(abs(GUESS - 3 - VALUE)):.3f}"
    )


def test_a_taggers_spans_and_several_labels_a_row_get_a_page():
    spans = ROWS.filter(pl.col("y") | (pl.col("new") > 0.5)).select(
        "y", "animal", m=pl.col("new") > 0.5
    )
    page = pe.dashboard(spans, truth="y", pred="m", by="animal", metrics=["f1", "precision"])
    assert pages.tiles(page)["F1"][0] == f"{metrics.f1_score(Y, NEW > 0.5):.3f}"
    assert "With no model" not in pages.table(page, "All metrics")

    lists = pl.DataFrame({"y": [["a", "b"], ["a"]] * 20, "p": [["a"], ["a", "c"]] * 20})
    page = pe.dashboard(lists, truth="y", pred="p", metrics=pe.Metric("f1", average="micro"))
    assert pages.tiles(page)["Micro F1"][0] == "0.667"
