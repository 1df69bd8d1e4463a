"""Retrieval by trec_eval's rules."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
import pytrec_eval

import polars_eval as pe


def trec(name, **options):
    return pe.Metric(name, retrieval=True, **options)


MEASURES = {
    "map": trec("average_precision"),
    "map_cut_10": trec("average_precision", k=10),
    "map_cut_100": trec("average_precision", k=100),
    "recip_rank": pe.Metric("reciprocal_rank"),
    "P_10": trec("precision_at_k", k=10),
    "P_1000": trec("precision_at_k", k=1000),
    "recall_100": trec("recall_at_k", k=100),
    "Rprec": pe.Metric("r_precision"),
    "success_10": pe.Metric("hit_rate", k=10),
    "ndcg": trec("ndcg"),
    "ndcg_cut_10": trec("ndcg", k=10),
}


def per_query(df, metrics=MEASURES, **more):
    return df.eval.report(truth="grade", pred="score", by="query", metrics=metrics, **more)


def by_peer(df, measures):
    def nested(column):
        found = {}
        for query, doc, value in df.select("query", "doc", column).drop_nulls().iter_rows():
            found.setdefault(str(query), {})[str(doc)] = value
        return found

    return pytrec_eval.RelevanceEvaluator(nested("grade"), set(measures)).evaluate(nested("score"))


@pytest.fixture
def results():
    """Some rows are not judged, some not retrieved, and some neither."""
    rng, n = np.random.default_rng(0), 4000
    df = pl.DataFrame({"query": rng.integers(0, 25, n) ** 2 // 30, "doc": np.arange(n)})
    grade = rng.choice([-1, 0, 1, 2, 3], n, p=[0.1, 0.65, 0.1, 0.1, 0.05])
    return df.with_columns(
        grade=pl.when(pl.Series(rng.random(n) < 0.7)).then(pl.Series(grade)),
        score=pl.when(pl.Series(rng.random(n) < 0.8)).then(pl.Series(rng.normal(grade / 4))),
    )


def test_published_values(published_data):
    run, judgments = (pl.read_csv(published_data / f"trec_{n}.csv") for n in ("run", "qrels"))
    df = run.join(judgments, on=["query", "doc"], how="full", coalesce=True)
    found = df.eval.report(truth="relevance", pred="score", per="query", metrics=MEASURES)
    published = pl.read_csv(published_data / "published_next.csv").filter(capability="retrieval")
    assert set(published["metric"]) == set(MEASURES)
    for name, value, tolerance in published.select("metric", "value", "tolerance").iter_rows():
        assert found[name].item() == pytest.approx(value, abs=tolerance), name


def test_agrees_with_pytrec_eval(results):
    expected, found = by_peer(results, MEASURES), per_query(results)
    for row in found.iter_rows(named=True):
        assert {name: row[name] for name in MEASURES} == pytest.approx(expected[str(row["query"])])
    assert (
        found["n_missing"].sum()
        == results.select(pl.coalesce("grade", "score")).null_count().item()
    )


def test_ties_give_the_mean_over_their_orders():
    grades, scores = [0, 2, None, 1, 0, 0, 1, 1], [3, 2, 2, 2, 2, 1, 1, None]
    measures = {"P_2": trec("precision_at_k", k=2), "map_cut_3": trec("average_precision", k=3)}
    measures |= {"success_2": pe.Metric("hit_rate", k=2), "ndcg_cut_3": trec("ndcg", k=3)}
    measures |= {name: MEASURES[name] for name in ("map", "recip_rank", "Rprec", "ndcg")}
    untied = [[9, *a, *b, None] for a in permutations([3, 4, 5, 6]) for b in permutations([1, 2])]
    orders = pl.concat(
        pl.DataFrame({"query": at, "doc": range(8), "grade": grades, "score": order})
        for at, order in enumerate(untied)
    )
    each = by_peer(orders.cast({"score": float}), measures).values()
    expected = pl.DataFrame(list(each)).mean().row(0, named=True)
    found = per_query(pl.DataFrame({"query": 0, "grade": grades, "score": scores}), measures)
    assert found.select(measures.keys()).row(0, named=True) == pytest.approx(expected)


def test_nothing_retrieved_scores_zero_and_nothing_relevant_is_undefined():
    df = pl.DataFrame({"query": [1, 2, 2], "grade": [1, 0, None], "score": [None, 0.3, 0.2]})
    found = per_query(df)
    assert found.select(MEASURES.keys()).rows() == [(0.0,) * 11, (None,) * 11]
    assert found["note"][0] is None
    assert found["note"][1].count("no relevant rows") == 11
    assert per_query(df[:1].with_columns(score=None))["map"].item() == 0


def test_the_preset(results):
    named = {"ndcg": "ndcg_cut_10", "average_precision": "map", "reciprocal_rank": "recip_rank"}
    named["recall_at_k"] = "recall_100"
    found = per_query(results, "retrieval")
    assert found.columns == ["query", "model", "n", "n_missing", *named, "note"]
    assert found.select(named.keys()).equals(per_query(results).select(**named))


def test_a_comparison_keeps_the_rows_that_only_one_model_retrieved():
    df = pl.DataFrame({"grade": [None, 1, None], "a": [3, 2, None], "b": [None, 2, 1]})
    found = df.eval.compare(truth="grade", pred="a", reference="b", metrics="reciprocal_rank")
    assert found.select("value", "reference_value", "n").row(0) == (0.5, 1.0, 3)


@pytest.mark.parametrize("name", ["ndcg", "average_precision", "precision_at_k", "recall_at_k"])
def test_without_the_option_a_relevant_row_with_no_score_gets_a_note(name):
    df = pl.DataFrame({"query": [1, 1, 2, 2], "grade": [1, 1, 1, 0], "score": [0.5, None] * 2})
    noted, plain = per_query(df, pe.Metric(name, k=1))["note"]
    assert "retrieval=True" in noted
    assert plain is None


def test_pooled_queries_get_a_note(results):
    def notes(df, verb=pe.report, **more):
        return verb(df, truth="grade", pred="score", metrics="reciprocal_rank", **more)["note"][0]

    assert "as one query; for the mean over many, pass per='query'" in notes(results)
    assert "per='s'" in notes(
        results.rename({"query": "s"}), pe.intervals, cluster="s", resamples=2
    )
    assert notes(results, per="query") is notes(results.filter(query=0)) is None


def test_there_is_no_baseline(results):
    baseline = per_query(results, "retrieval", baseline=True).filter(model="baseline")
    assert baseline["ndcg"].is_null().all()
    assert baseline["note"].str.contains("no constant prediction fits").all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metrics": ["retrieval", "roc_auc"]}, "differ in which rows are missing"),
        ({"metrics": ["reciprocal_rank", "ndcg"]}, "pass retrieval=True"),
        ({"metrics": trec("recall_at_k", k=0.5)}, "`k` is a count"),
        ({"metrics": trec("average_precision", average="macro")}, "drop average="),
        ({"positive": 2}, "in place of positive="),
        ({"truth": pl.col("grade").cast(str)}, "'grade' is String, but must hold grades"),
        (
            {"by": {"model": pl.when(pl.col("score").is_not_null()).then(1)}},
            "copy of the judgments",
        ),
    ],
)
def test_bad_input(results, arguments, message):
    with pytest.raises(pe.InputError, match=message):
        results.eval.report(
            **{"truth": "grade", "pred": "score", "metrics": "retrieval"} | arguments
        )
