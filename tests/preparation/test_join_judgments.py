"""Joining a run to its judgments, against trec_eval's published values and pytrec_eval."""

import numpy as np
import polars as pl
import pytest
import pytrec_eval
from polars.testing import assert_frame_equal

import polars_eval as pe
from tests.metrics.test_retrieval import MEASURES

IDS = {"query": "query", "doc": "doc"}
RUN = pl.DataFrame({"query": [1, 1, 2, 9], "doc": list("abca"), "bm25": [2.0, 1.0, 5.0, 1.0]})
JUDGED = pl.DataFrame({"query": [1, 1, 2, 3], "doc": list("bdce"), "grade": [1, 2, 0, 1]})


def measured(rows, truth="grade", **more):
    return pe.report(rows, truth=truth, pred="score", per="query", metrics=MEASURES, **more)


def by_peer(run, judgments, truth="grade"):
    """Each measure's mean over the judged queries, as `trec_eval -c` takes it."""

    def nested(rows, column):
        found = {}
        for query, doc, value in rows.select("query", "doc", column).iter_rows():
            found.setdefault(str(query), {})[str(doc)] = value
        return found

    grades = nested(judgments, truth)
    each = pytrec_eval.RelevanceEvaluator(grades, set(MEASURES)).evaluate(nested(run, "score"))
    return {name: sum(row[name] for row in each.values()) / len(grades) for name in MEASURES}


def as_lists(run, judgments, truth="grade"):
    ranked = run.sort("score", "doc", descending=True)  # trec_eval's order for ties
    relevant = pl.col("doc").filter(pl.col(truth) > 0).alias("relevant")
    keys = [name for name in run.columns if name not in ("doc", "score")]
    return ranked.group_by(keys).agg("doc"), judgments.group_by("query").agg(relevant)


def test_published_values_from_rows_and_from_lists(published_data):
    run, qrels = (pl.read_csv(published_data / f"trec_{name}.csv") for name in ("run", "qrels"))
    published = pl.read_csv(published_data / "published_next.csv").filter(capability="retrieval")
    listed = pe.join_judgments(*as_lists(run, qrels, "relevance"), **IDS, judged_doc="relevant")
    for found in (measured(run.eval.join_judgments(qrels, **IDS), "relevance"), measured(listed)):
        for name, value, tolerance in published.select("metric", "value", "tolerance").rows():
            assert found[name].item() == pytest.approx(value, abs=tolerance), name


def test_a_run_that_lacks_a_query(published_data):
    run, qrels = (
        pl.read_csv(published_data / f"trec_{name}.csv") for name in ("run_truncated", "qrels")
    )
    found = measured(run.eval.join_judgments(qrels, **IDS), "graded")
    expected = by_peer(run, qrels, "graded")
    assert found.select(*MEASURES).row(0, named=True) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize("form", ["rows", "lists", "segments in the judgments"])
def test_by_model_and_segment(form):
    """One model skips a query, and two queries are not judged."""
    rng = np.random.default_rng(0)
    query, doc = np.indices((14, 30)).reshape(2, -1)
    pairs = pl.DataFrame({"query": query, "doc": doc, "segment": query % 3})
    judgments = pairs.filter(query < 12).sample(fraction=0.5, seed=0)
    judgments = judgments.with_columns(grade=rng.integers(0, 2, judgments.height))
    run = pl.concat(
        pairs.with_columns(model=pl.lit(name), score=rng.random(len(doc))).sample(150, seed=seed)
        for seed, name in enumerate(["a", "b"], 1)
    ).filter((pl.col("model") == "a") | (pl.col("query") != 4))
    if form == "lists":
        rows = pe.join_judgments(*as_lists(run, judgments), **IDS, judged_doc="relevant")
    elif form == "rows":
        rows = pe.join_judgments(run, judgments.drop("segment"), **IDS)
    else:
        rows = pe.join_judgments(run.drop("segment"), judgments, **IDS)
    found = measured(rows, by=["segment", "model"])
    assert found.height == 6
    for row in found.iter_rows(named=True):
        own = run.filter(model=row["model"]), judgments.filter(segment=row["segment"])
        assert {name: row[name] for name in MEASURES} == pytest.approx(by_peer(*own))


def test_every_judged_query_and_no_other():
    assert pe.join_judgments(RUN, JUDGED, **IDS).rows() == [
        (1, "a", 2.0, None),
        (1, "b", 1.0, 1),
        (2, "c", 5.0, 0),
        (1, "d", None, 2),
        (3, "e", None, 1),
    ]


def test_only_columns_that_describe_every_query_are_filled():
    run = RUN.with_columns(
        lang=pl.Series(["en", "en", "de", "fr"]),
        traffic=pl.Series([0.5, 0.5, 0.2, 0.3]),
        site=pl.Series(list("xyxx")),
        words=pl.Series([["a"], ["a"], [], None]),
        asked=pl.struct(by="query"),
    )
    rows = pe.join_judgments(run, JUDGED, **IDS).drop("query", "bm25", "grade")
    assert rows.rows()[3:] == [("d", "en", 0.5, None, ["a"], {"by": 1}), ("e", *[None] * 5)]


@pytest.mark.parametrize(
    "scores",
    [{"s": [0.9, 0.4]}, {"s": [7, 3]}, {"s": [True, True]}, {"a": [0.9, 0.4], "place": [1, 1]}],
)
def test_a_score_that_is_constant_within_each_query_is_never_filled(scores):
    run = pl.DataFrame({"query": [1, 2], "doc": ["b", "c"], "lang": ["en", "de"], **scores})
    missed = pe.join_judgments(run, JUDGED, **IDS).filter(doc="d")
    assert missed.select("lang", *scores).row(0) == ("en", *[None] * len(scores))


@pytest.mark.parametrize(
    "grades",
    [{"rel": [1, 1, 1]}, {"rel": [2, 2, 1]}, {"rel": ["yes"] * 3}, {"rel": 1, "graded": [1, 2, 1]}],
)
def test_a_grade_that_is_constant_within_each_query_is_never_filled(grades):
    judgments = pl.DataFrame({"query": [1, 1, 2], "doc": list("bdc"), **grades})
    unjudged = pe.join_judgments(RUN, judgments, **IDS).filter(doc="a")
    assert unjudged.select(*grades).row(0) == (None,) * len(grades)


def test_a_column_that_could_be_either_draws_a_warning():
    run = pl.DataFrame({"query": [1, 2], "doc": ["b", "c"], "votes": [7, 3], "year": [2020, 2021]})
    with pytest.warns(UserWarning, match="'votes', 'year' could be the score"):
        assert pe.join_judgments(run, JUDGED, **IDS).filter(doc="d")["votes"].item() is None
    floats = run.cast({"votes": float})
    assert pe.join_judgments(floats, JUDGED, **IDS).filter(doc="d")["year"].item() == 2020
    with pytest.warns(UserWarning, match="'votes', 'year' could be the grade"):
        assert pe.join_judgments(RUN, run, **IDS).filter(doc="a")["votes"].item() is None


def test_a_column_of_one_model_s_answer_stays_with_that_model():
    run = pl.DataFrame({"model": ["a", "b"], "query": 1, "doc": [["b"], []], "ms": [20, 35]})
    rows = pe.join_judgments(run, JUDGED.filter(query=1), **IDS)
    assert rows.select("model", "doc", "ms", "score").rows() == [
        ("a", "b", 20, -1),
        ("a", "d", 20, None),
        ("b", "b", 35, None),
        ("b", "d", 35, None),
    ]


def test_empty_and_null_lists_in_one_frame():
    """A null ranking retrieved nothing. A null judgment is none, but an empty one is a judgment."""
    df = pl.DataFrame(
        {"query": range(4), "got": [None, [1], [2], []], "relevant": [[5], None, [], []]}
    )
    rows = df.drop("relevant").eval.join_judgments(
        df.drop("got"), query="query", doc="got", judged_doc="relevant"
    )
    assert rows.columns == ["query", "got", "score", "grade"]
    assert rows.rows() == [(2, 2, -1, 0), (0, 5, None, 1), (3, None, None, 0)]


def test_judgments_without_grades_are_all_relevant():
    rows = pe.join_judgments(RUN, JUDGED.drop("grade"), **IDS)
    assert rows["grade"].to_list() == [0, 1, 1, 1, 1]


@pytest.mark.parametrize("listed", [False, True])
def test_every_kind_of_frame_and_of_id(listed):
    run = RUN.group_by("query", maintain_order=True).agg("doc") if listed else RUN
    expected = pe.join_judgments(run, JUDGED, **IDS)
    lazy = run.lazy().eval.join_judgments(JUDGED.lazy(), **IDS)
    assert lazy.collect_schema() == expected.schema
    assert_frame_equal(
        lazy.filter(query=1).select("doc").collect(), expected.filter(query=1)[:, [1]]
    )
    assert_frame_equal(lazy.collect(), expected)
    coded = JUDGED.cast({"query": pl.UInt8, "doc": pl.Categorical})
    for judgments in (JUDGED.to_pandas(), JUDGED.to_arrow(), JUDGED.lazy(), coded):
        for frame in (run.to_pandas(), run.to_arrow()):
            assert_frame_equal(pe.join_judgments(frame, judgments, **IDS), expected)
    assert pe.join_judgments(run.clear(), JUDGED, **IDS).height == JUDGED.height
    assert pe.join_judgments(run, JUDGED.clear(), **IDS).schema == expected.schema


def test_any_names_and_several_query_columns():
    names = {"query": "*", "doc": "^d.*$"}
    run, judgments = (rows.rename(names).with_columns(doc=pl.lit("x")) for rows in (RUN, JUDGED))
    found = pe.join_judgments(run, judgments, query=["*", "doc"], doc="^d.*$")
    assert found.columns == ["*", "^d.*$", "bm25", "doc", "grade"]
    assert found.drop("doc").rows() == pe.join_judgments(RUN, JUDGED, **IDS).rows()


LISTS = pl.DataFrame({"query": [1], "doc": [["a", "b"]]})


@pytest.mark.parametrize(
    ("run", "judgments", "message"),
    [
        (pl.concat([RUN, RUN[1]]), JUDGED, "in the run twice: query 1, doc 'b'"),
        (RUN, pl.concat([JUDGED, JUDGED[3]]), "in the judgments twice: query 3, doc 'e'"),
        (LISTS.with_columns(doc=["a", "a"]), JUDGED, "twice: query 1, doc 'a'"),
        (pl.concat([LISTS, LISTS]), JUDGED, "two lists for query 1"),
        (LISTS.with_columns(doc=["a", None]), JUDGED, r"list\.drop_nulls"),
        (RUN.with_columns(query=None), JUDGED, "'query' of the run has nulls"),
        (RUN.with_columns(model=None), JUDGED, "'model' of the run has nulls"),
        (RUN.with_columns(grade=1), JUDGED, "both have 'grade'"),
        (RUN.with_columns(grade=1), LISTS, "give a column 'grade', but there is one"),
        (LISTS, JUDGED.rename({"grade": "score"}), "give a column 'score', but there is one"),
        (RUN.drop("bm25"), JUDGED, "no column of scores"),
        (RUN, JUDGED.cast({"query": str}), "Int64 in the run, .* String in the judgments"),
        (RUN, JUDGED.rename({"doc": "docid"}), "In the judgments: .* judged_doc="),
        (RUN.rename({"query": "qid"}), JUDGED, "In the run: There is no column 'query'"),
        (RUN, {"1": {"a": 1}}, "Expected a Polars frame"),
    ],
)
def test_bad_input(run, judgments, message):
    with pytest.raises(pe.InputError, match=message):
        pe.join_judgments(run, judgments, **IDS)
    with pytest.raises(pe.InputError, match=message):
        pe.join_judgments(run.lazy(), judgments, **IDS).collect()


def test_ids_that_never_match_draw_a_warning():
    with pytest.warns(UserWarning, match="no query of the run"):
        pe.join_judgments(RUN.with_columns(pl.col("query") + 10), JUDGED, **IDS)
    run = pl.DataFrame({"query": range(20), "doc": [["D1"]] * 20})
    with pytest.warns(UserWarning, match="no document of the run"):
        pe.join_judgments(run, run.with_columns(doc=["d1"]), **IDS)


@pytest.mark.parametrize("ids", [["a", "b"], [1, 2]])
@pytest.mark.parametrize("truth", ["relevant", pl.col("relevant").list.first()])
def test_scoring_lists_of_ids_points_here(ids, truth):
    given = {
        "frame": pl.DataFrame({"relevant": [ids], "got": [ids]}),
        "truth": truth,
        "pred": "got",
    }
    for metric in ("ndcg", "recall_at_k(k=2)", "average_precision", "hit_rate(k=1)"):
        with pytest.raises(pe.InputError, match="join_judgments"):
            pe.report(**given, metrics=metric)
    assert "join_judgments" in pe.report(**given, metrics="retrieval")["note"].item()
