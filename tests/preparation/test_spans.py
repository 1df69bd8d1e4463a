"""Spans of tags, against seqeval."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from seqeval.metrics.sequence_labeling import get_entities, precision_recall_fscore_support

import polars_eval as pe

TYPES = ["LOC", "PER", "WORK-OF-ART"]
METRICS = ["precision", "recall", "f1"]
SMALL = pl.DataFrame(
    {
        "lang": ["en", "de", "fr"],
        "tags": [["B-PER", "I-PER", "O"], [], ["I-LOC"]],
        "new": [["B-PER", "I-PER", "B-LOC"], [], ["O"]],
    }
)


def random_tags(prefixes, seed, n=300):
    """Tags in any order, valid or not, and two models that each get a share of them wrong."""
    rng = np.random.default_rng(seed)
    tags = ["O"] * 4 + [f"{prefix}-{kind}" for prefix in prefixes for kind in TYPES]
    truth = [rng.choice(tags, length).tolist() for length in rng.integers(0, 12, n)]
    models = {
        name: [[str(rng.choice(tags)) if rng.random() < wrong else t for t in row] for row in truth]
        for name, wrong in {"a": 0.1, "b": 0.4}.items()
    }
    return {"tags": truth, **models}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("prefixes", ["I", "IB", "IE", "IBES"])
def test_agrees_with_seqeval(prefixes, seed):
    tags = random_tags(prefixes, seed)
    found = pl.DataFrame(tags).eval.spans(truth="tags", pred=["a", "b"])
    for name, rows in tags.items():
        own = found.filter(name).select("source_row", "span_type", "span_start", "span_end")
        assert own.rows() == [
            (at, kind, start, last + 1)
            for at, row in enumerate(rows)
            for kind, start, last in get_entities(row)
        ]
    for model in "ab":
        given = {"truth": "tags", "pred": model, "metrics": METRICS}
        overall = precision_recall_fscore_support(tags["tags"], tags[model], average="micro")
        assert pe.report(found, **given).select(METRICS).row(0) == pytest.approx(overall[:3])
        by_type = pe.report(found, **given, by="span_type").sort("span_type").select(METRICS)
        expected = precision_recall_fscore_support(tags["tags"], tags[model])
        assert pytest.approx(np.array(expected[:3])) == by_type.to_numpy().T


def test_columns_and_rows():
    found = pe.spans(SMALL, truth="tags", pred="new")
    assert found.columns == [
        *("source_row", "span_type", "span_start", "span_end", "tags", "new", "lang")
    ]
    assert found.rows() == [
        (0, "PER", 0, 2, True, True, "en"),
        (0, "LOC", 2, 3, False, True, "en"),
        (2, "LOC", 0, 1, True, False, "fr"),
    ]


def test_a_null_list_is_missing_and_tags_need_no_type():
    df = pl.DataFrame({"y": [["B", "I"], None, ["B", "B"]], "p": [None, ["S"], ["B", "O"]]})
    found = pe.spans(df, truth="y", pred="p")
    assert found.select("y", "p").rows() == [
        (True, None),
        (None, True),
        (True, True),
        (True, False),
    ]
    assert pe.report(found, truth="y", pred="p", metrics="recall").row(0)[1:3] == (2, 2)


def test_every_kind_of_frame_and_of_tag():
    given = {"truth": "tags", "pred": "new"}
    expected = pe.spans(SMALL, **given)
    coded = SMALL.cast({"tags": pl.List(pl.Categorical)})
    for frame in (SMALL.to_pandas(), SMALL.to_arrow(), coded):
        assert_frame_equal(pe.spans(frame, **given), expected)
    arrays = SMALL[0].with_columns(pl.col("tags", "new").list.to_array(3))
    assert_frame_equal(pe.spans(arrays, **given), expected[:2])
    for nothing in (SMALL.clear(), SMALL[1]):
        assert_frame_equal(pe.spans(nothing, **given), expected.clear())
        assert_frame_equal(pe.spans(nothing.lazy(), **given).collect(), expected.clear())


@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
def test_a_lazy_frame_keeps_its_row_numbers_across_batches(engine, tmp_path):
    df = pl.DataFrame(random_tags("IBES", 0))
    df.write_parquet(tmp_path / "tags.parquet", row_group_size=40)
    lazy = pl.scan_parquet(tmp_path / "tags.parquet").eval.spans(truth="tags", pred="a")
    expected = pe.spans(df, truth="tags", pred="a")
    assert lazy.collect_schema() == expected.schema
    assert_frame_equal(lazy.collect(engine=engine), expected)
    late = pl.col("source_row") > 200
    found = lazy.filter(late).select("span_end").head(5).collect(engine=engine)
    assert_frame_equal(found, expected.filter(late).select("span_end").head(5))


@pytest.mark.parametrize(
    ("pred", "columns"),
    [
        (pl.selectors.starts_with("ne"), ["new", "*"]),
        ({"mine": "new"}, ["mine", "*"]),
        (pl.col("new").list.reverse(), ["new", "*"]),
    ],
)
def test_ways_to_name_the_models(pred, columns):
    assert pe.spans(SMALL.rename({"lang": "*"}), truth="tags", pred=pred).columns[5:] == columns


def changed(row):
    return SMALL.with_columns(new=pl.Series([["O"] * 3, [], row]))


@pytest.mark.parametrize(
    ("frame", "pred", "message"),
    [
        (changed(["O", "O"]), "new", "'new' has 2 tags in row 2, but 'tags' has 1"),
        (changed(["PER"]), "new", "'new' holds the tag 'PER' in row 2"),
        (changed(["U-PER"]), "new", "BILOU"),
        (changed([None]), "new", "the tag None in row 2"),
        (SMALL.with_columns(new=[0, 1]), "new", "map ids to tags"),
        (SMALL, "lang", "'lang' is String, but must hold a List of tags"),
        (SMALL, "nwe", "Did you mean 'new'"),
        (SMALL, [], "selects no column"),
        (SMALL, "tags", "two columns named 'tags'"),
        (SMALL, {"lang": "new"}, "two columns named 'lang'"),
        (SMALL, pl.col("new").alias("lang"), "two columns named 'lang'"),
        (SMALL.rename({"lang": "source_row"}), "new", "two columns named 'source_row'"),
        (SMALL.rename({"new": "span_end"}), "span_end", "two columns named 'span_end'"),
    ],
)
def test_bad_input(frame, pred, message):
    with pytest.raises(pe.InputError, match=message):
        pe.spans(frame, truth="tags", pred=pred)
    with pytest.raises(pe.InputError, match=message):
        pe.spans(frame.lazy(), truth="tags", pred=pred).collect()


def test_tags_that_are_read_as_sets_point_here():
    df = pl.DataFrame(random_tags("IB", 0, n=20))
    assert "pe.spans" in pe.report(df, truth="tags", pred="a", metrics="accuracy")["note"].item()


def test_spans_that_fail_together_draw_the_note_on_clusters():
    right = np.random.default_rng(0).random(100) < 0.7
    df = pl.DataFrame({"y": [["S-X"] * 6] * 100, "p": [["S-X" if r else "O"] * 6 for r in right]})
    found = pe.intervals(pe.spans(df, truth="y", pred="p"), truth="y", pred="p", metrics="recall")
    assert "cluster='source_row'" in found["note"].item()
