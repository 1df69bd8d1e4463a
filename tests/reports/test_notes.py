"""Calls whose number follows the rules and would still mislead, so that a note must speak."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics as sk

import polars_eval as pe
from tests.references import sample

COLUMNS = {"truth": "y", "pred": "p"}


def reported(df, metrics, **more):
    return pe.report(df, **COLUMNS | more, metrics=metrics).row(0, named=True)


def test_classes_of_plain_labels_have_no_effect():
    df = pl.DataFrame({"y": ["O"] * 8 + ["PER", "LOC"], "p": "O"})
    options, said = {"average": "micro", "classes": ["PER", "LOC"]}, "classes= has no effect"
    row = reported(df, pe.Metric("f1", **options))
    assert (row["f1"], said in row["note"]) == (0.8, True)
    for _ in range(2):  # the second is remembered
        with pytest.warns(UserWarning, match=said) as caught:
            df.select(pl.col("p").eval.f1("y", **options))
        assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match=said):
        pe.confusion_matrix(df.lazy(), **COLUMNS, classes=["PER"]).collect()


def test_a_threshold_that_serves_one_model_needs_no_note():
    df = sample("scores", 60).with_columns(rule=pl.col("p") > 0.6)
    both = {"truth": "y", "pred": ["p", "rule"]}
    for given in ({"metrics": "f1", "threshold": 0.3}, {"metrics": pe.Metric("f1", threshold=0.3)}):
        assert pe.report(df, **both, **given)["note"].to_list() == [None, None]
    named = pe.report(df, **both, metrics="f1", threshold={"p": 0.3, "rule": 0.2})
    assert "since 'rule' holds labels" in named["note"][0]


def test_a_summary_notes_only_what_none_of_its_metrics_took():
    df, given = sample("scores", 60), {**COLUMNS, "threshold": 0.3}
    summary = pe.summarize(df, **given, metrics=["f1", "brier"])
    assert summary.report(metrics="brier")["note"].item() is None
    note = pe.summarize(df, **given, metrics="brier").report()["note"].item()
    assert note == "threshold= has no effect, since none of these metrics takes it"


def test_a_summary_that_pools_its_questions():
    df = pl.DataFrame({"task_id": [1, 1, 2, 2], "p": [True, True, False, False]})
    summary = pe.summarize(df, pred="p", metrics=pe.Metric("pass_at_k", k=2), by="task_id")
    assert "takes all rows as one question" in summary.report()["note"].item()
    assert summary.report(by="task_id").select("pass_at_k", "note").rows() == [(1, None), (0, None)]


def test_weights_of_whole_units():
    df = pl.DataFrame({"item": [1, 1, 2, 2], "y": [1, 2, 3, 4], "p": 0, "value": [1, 1, 9, 9]})
    row = reported(df, "mae", per="item", weight="value")
    assert (row["mae"], "is not weighted" in row["note"]) == (2.5, True)
    assert reported(df, "mae", per="item", weight="y")["note"] is None
    assert reported(df, "sse", per="item", weight="value")["note"] is None


def test_costs_that_choose_nothing():
    df, cost = sample("scores", 600), {"fp": 1, "fn": 20}
    y, p = df["y"].to_numpy(), df["p"].to_numpy()
    least = min(((p >= t) & (y == 0)).sum() + 20 * ((p < t) & (y == 1)).sum() for t in set(p))
    note = pe.best_threshold(df, **COLUMNS, cost=cost)["note"].item()
    cheapest = pe.best_threshold(df, **COLUMNS, cost=cost, minimize="cost")
    assert f"is {cheapest['threshold'].item():g}, which costs {least:,} instead" in note
    assert "minimize='cost'" in note
    assert pe.best_threshold(df, **COLUMNS, cost=cost, maximize="f1")["note"].item() is None
    apart = pl.DataFrame({"y": [0, 1], "p": [0.2, 0.8]})
    assert pe.best_threshold(apart, **COLUMNS, cost=cost)["note"].item() is None


@pytest.mark.parametrize("dtype", [pl.List(pl.String), pl.Array(pl.String, 4)])
def test_sequences_are_read_as_sets(dtype):
    tags = {"y": [["B-PER", "O", "O", "B-LOC"]], "p": [["O", "B-LOC", "B-PER", "O"]]}
    df = pl.DataFrame(tags).cast(dtype)
    notes = [
        reported(df, "accuracy")["note"],
        reported(df, pe.Metric("f1", average="micro"))["note"],
        *pe.class_report(df, **COLUMNS)["note"],
        pe.summarize(df, **COLUMNS, metrics="accuracy").report()["note"].item(),
    ]
    assert all("a label repeats within a list" in note and "order" in note for note in notes)


def test_unjudged_results():
    df = pl.DataFrame({"y": [None, None, 1], "p": [3, 2, 1]})
    for metric in ("ndcg", "precision_at_k", "recall_at_k", "average_precision"):
        assert "unjudged results" in reported(df, pe.Metric(metric, k=10))["note"]
    row = reported(df, pe.Metric("ndcg", k=10, retrieval=True))
    assert (row["ndcg"], row["note"]) == (pytest.approx(1 / math.log2(4)), None)


def test_advice_on_retrieval_is_only_for_a_search():
    df = sample("scores", 60).with_columns(pl.when(pl.col("g") > 0).then("p"), user_id="w")
    assert reported(df, "binary")["note"] is None
    assert reported(df, pe.Metric("precision_at_k", k=0.1))["note"] is None
    assert "retrieval=True" in reported(df.with_columns(query_id=1), "binary")["note"]
    assert "retrieval=True" in reported(df, "average_precision", per="w")["note"]


@pytest.mark.parametrize("retrieval", [True, False])
def test_queries_that_were_never_judged(retrieval):
    df = pl.DataFrame({"query": [1, 1, 2, 3, 4], "y": [0, 1, None, None, 0], "p": [1, 2, 1, 1, 1]})
    given = {"metrics": pe.Metric("ndcg", retrieval=retrieval), "per": "query", "if_undefined": 0}
    row = reported(df, **given)
    assert row["ndcg"] == 0.25
    for note in (row["note"], pe.intervals(df, **COLUMNS, **given)["note"].item()):
        assert "3 of 4 units (no relevant rows, or unjudged, since no row has a truth)" in note


def test_a_perplexity_too_large_for_a_float():
    texts = pl.DataFrame({"text": [1, 2], "p": [[-9999, -0.1, -0.2], [-1.0]]}, strict=False)
    for more in ({}, {"per": "text"}):
        row = reported(texts, "token_perplexity", truth=None, **more)
        assert (row["token_perplexity"], "too large" in row["note"]) == (math.inf, True)
    rivals = texts.with_columns(rival=-0.5 * pl.col("text"))
    gap = pe.compare(rivals, pred="p", reference="rival", metrics="token_perplexity")
    assert gap.select("diff", "lower", "p_value").row(0) == (math.inf, None, None)
    ranked = pe.leaderboard(rivals, pred=["p", "rival"], metric="token_perplexity", resamples=20)
    assert ranked.select("model", "could_be_best").rows() == [("rival", True), ("p", False)]


@pytest.mark.parametrize("metric", ["r2", "explained_variance", "pearson"])
def test_an_overflow_is_not_called_a_constant(metric):
    row = reported(pl.DataFrame({"y": [1.0, 2.0, 3.0], "p": [1.0, 1e200, 2.0]}), metric)
    assert (row[metric], "too large" in row["note"]) == (None, True)


@pytest.mark.parametrize("dtype", [pl.Float16, pl.Float32])
@pytest.mark.parametrize("bins", [5, 10, 20])
def test_narrow_floats_on_the_edge_of_a_bin(dtype, bins):
    wide = pl.DataFrame({"p": np.arange(41) / 40, "y": np.arange(41) % 3 == 0})
    narrow = wide.cast({"p": dtype})
    edges = np.arange(1, bins) / bins
    curve = pe.calibration_curve(narrow, **COLUMNS, bins=bins, strategy="uniform")
    assert curve["n"].to_list() == np.bincount(np.searchsorted(edges, wide["p"])).tolist()
    ece = pe.ece("p", truth="y", bins=bins)
    assert narrow.select(ece).item() == pytest.approx(wide.select(ece).item(), abs=1e-3)


def test_a_stream_can_be_read_once():
    df = sample("scores", 60)
    stream = pa.RecordBatchReader.from_stream(df)
    assert reported(stream, "roc_auc")["roc_auc"] == pytest.approx(
        sk.roc_auc_score(df["y"], df["p"])
    )
    assert "can be read only once" in reported(stream, "roc_auc")["note"]
    for has_no_note in (
        lambda: pe.report(stream, **COLUMNS, metrics="f1", by="g"),
        lambda: pe.roc_curve(stream, **COLUMNS),
        lambda: pe.summarize(stream, **COLUMNS, metrics="f1"),
    ):
        with pytest.warns(UserWarning, match="can be read only once"):
            has_no_note()
    with pytest.raises(pe.InputError, match="can be read only once"):
        pe.monitor(stream, **COLUMNS, metrics="f1", period="g", reference_rows=pl.col("g") == 0)
    for empty in (df.clear().to_arrow(), pd.DataFrame({"y": [], "p": []})):
        assert reported(empty, "roc_auc")["note"] == "no rows"
