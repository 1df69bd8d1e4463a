"""A day whose file could not tell its types merges as if it had had those of the other days."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_eval as pe

PERIODS = {"period": "day", "reference_rows": pl.col("day") == 0}
DECISIONS = ["accuracy", "mcc", "balanced_accuracy"]
BLANK = pl.lit(None)


def day(number):
    rng = np.random.default_rng(number)
    y, p, q, w = rng.random((4, 60))
    return pl.DataFrame({"day": number, "y": (y < p) * 1, "p": p, "q": q, "w": w})


def assert_merges_as_the_rows_do(days, **call):
    """The expected summary is that of all rows at once, in their common types."""
    call = {"truth": "y", "pred": "p", "by": "day", **call}
    whole = pe.summarize(pl.concat(days, how="vertical_relaxed"), **call)
    parts = [pe.summarize(rows, **call) for rows in days]
    for merged in (pe.Summary.merge(parts), pe.Summary.merge(parts[::-1])):
        assert_frame_equal(merged.report(by="day"), whole.report(by="day"))
        assert_frame_equal(merged.drift(**PERIODS), whole.drift(**PERIODS))
    return merged, whole


@pytest.mark.parametrize(
    "changed",
    [{"y": BLANK}, {"p": BLANK}, {"y": BLANK, "p": BLANK}, {"p": 0}, {"p": pl.col("p") > 0.5}],
    ids=["no labels", "no predictions", "neither", "only 0", "0 and 1"],
)
@pytest.mark.parametrize("call", [{"metrics": "binary"}, {"metrics": DECISIONS, "weight": "w"}])
def test_a_day_of_scores(changed, call):
    odd = day(1).with_columns(**changed).cast({pl.Boolean: pl.Int64})
    assert_merges_as_the_rows_do([day(0), odd], **call)


@pytest.mark.parametrize("p", [BLANK, 0])
def test_one_of_two_models(p):
    merged, whole = assert_merges_as_the_rows_do(
        [day(0), day(1).with_columns(p=p)], pred=["p", "q"], metrics="accuracy"
    )
    assert_frame_equal(merged.compare(reference="q"), whole.compare(reference="q"))


@pytest.mark.parametrize("blank", ["y", "p"])
@pytest.mark.parametrize(
    "p", [pl.col("y").reverse(), pl.struct(**{"0": 1 - pl.col("p"), "1": "p"})], ids=str
)
def test_a_blank_day_of_text_labels_or_class_probabilities(blank, p):
    days = [day(n).cast({"y": pl.String}).with_columns(p=p) for n in (0, 1)]
    assert_merges_as_the_rows_do(
        [days[0], days[1].with_columns(BLANK.alias(blank))], metrics=DECISIONS
    )


def test_labels_that_are_all_0_for_a_day_stay_labels():
    days = [day(0).with_columns(p=pl.col("y").reverse()), day(1).with_columns(p=0)]
    assert_merges_as_the_rows_do(days, metrics=DECISIONS)


def test_classes_that_were_floats_on_one_day():
    days = [day(n).select("day", y=(3 * pl.col("p")).floor(), p=pl.col("y") * 2) for n in (0, 1)]
    days = [days[0], days[1].cast({"p": pl.Float64})]
    assert_merges_as_the_rows_do(days, metrics="multiclass")


@pytest.mark.parametrize(("p", "positive"), [(2, None), (0, 0)])
def test_integers_that_would_mean_something_else_as_scores_are_refused(p, positive):
    call = {"truth": "y", "pred": "p", "by": "day", "metrics": "accuracy", "positive": positive}
    days = [pe.summarize(rows, **call) for rows in (day(0), day(1).with_columns(p=p))]
    with pytest.raises(pe.InputError, match="pred p is Float64 in the first and Int64"):
        pe.Summary.merge(days)
