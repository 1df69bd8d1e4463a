"""What holds for every metric, written once."""

import inspect

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_eval as pe
from polars_eval._metrics.mechanism.declaration import DECLARED
from tests.references import CASES, sample

every_case = pytest.mark.parametrize("case", CASES, ids=str)
ENGINES = ("in-memory", "streaming")


def close(expected):
    return pytest.approx(expected, rel=1e-10, abs=1e-12)


def per_group(case, df, weighted=False):
    return [case.expected(df.filter(g=g), weighted) for g in range(3)]


def test_every_metric_has_a_reference_a_typed_function_and_a_summary():
    catalog = pe.catalog()
    assert set(catalog["name"]) == {case.name for case in CASES}
    assert set(catalog["name"]) <= set(pe.__all__)
    assert catalog["summary"].str.ends_with(".").all()
    assert {"higher", "lower", "zero"} == set(catalog["better"]) - {"one"}


@every_case
def test_matches_the_reference(case):
    df = sample(case.kind, 150)
    result = df.select(case.expr())
    is_count = case.name in ("tp", "fp", "fn", "tn")
    assert result.schema == {f"p_{case.name}": pl.Int64 if is_count else pl.Float64}
    assert result.item() == close(case.expected(df))
    assert df.lazy().select(case.expr()).collect_schema() == result.schema


@every_case
def test_the_namespace_is_the_typed_function(case):
    df = sample(case.kind, 60)
    method = getattr(pl.col("p").eval, case.name)
    truth = ["y"] if "truth" in inspect.signature(method).parameters else []
    assert_frame_equal(df.select(method(*truth, **case.options)), df.select(case.expr()))


@every_case
def test_a_weight_is_a_number_of_copies(case):
    df = sample(case.kind, 150)
    result = df.select(case.expr(weight="w"))
    assert result.dtypes == [pl.Float64]
    assert result.item() == close(case.expected(df, weighted=True))


@every_case
def test_rows_with_a_null_are_left_out(case):
    df = sample(case.kind, 150).with_row_index("row")
    holes = {"p": 0, "w": 1} | ({"y": 2} if case.truth else {})
    if case.kind == "results":  # to retrieval metrics, only a row with neither is missing
        holes["y"] = 0
    holed = df.with_columns(pl.when(pl.col("row") % 7 != at).then(c) for c, at in holes.items())
    assert holed.select(case.expr(weight="w")).item() == close(
        case.expected(holed.drop_nulls(), weighted=True)
    )
    assert holed.select(case.expr()).item() == close(case.expected(holed.drop("w").drop_nulls()))


@every_case
def test_row_order_and_chunks_do_not_matter(case):
    df = sample(case.kind, 150)
    shuffled = pl.concat(df.sample(fraction=1, shuffle=True, seed=1).iter_slices(13), rechunk=False)
    assert shuffled.select(case.expr()).item() == close(case.expected(df))


@every_case
def test_no_rows_give_null(case):
    df = sample(case.kind, 30)
    assert df.clear().select(case.expr()).item() is None
    assert df.clear().group_by("g").agg(case.expr()).shape == (0, 2)
    assert df.with_columns(w=0).select(case.expr(weight="w")).item() is None
    blanked = ["p", "y"] if case.kind == "results" else ["p"]
    one_empty = df.with_columns(pl.when(pl.col("g") > 0).then(name) for name in blanked)
    assert one_empty.group_by("g").agg(case.expr()).sort("g").item(0, 1) is None


@every_case
def test_one_row_gives_null_or_a_value_in_range(case):
    low, high = DECLARED[case.name].bounds
    rows = sample(case.kind, 12).with_row_index().group_by("index").agg(v=case.expr())
    assert all(value is None or low <= value <= high for value in rows["v"])


@every_case
def test_every_context_on_both_engines(case):
    df = sample(case.kind, 180)
    lf, plain, weighted = df.lazy(), per_group(case, df), per_group(case, df, weighted=True)
    both = {"plain": case.expr(), "weighted": case.expr(weight="w")}
    in_time = lf.sort("g")
    queries = [
        lf.group_by("g").agg(**both),
        lf.select("g", **{name: expr.over("g") for name, expr in both.items()}),
        in_time.group_by_dynamic("g", every="1i").agg(**both),
        in_time.rolling("g", period="1i").agg(**both),
    ]
    for engine in ENGINES:
        assert lf.select(case.expr()).collect(engine=engine).item() == close(case.expected(df))
        for query in queries:
            result = query.collect(engine=engine).unique("g").sort("g")
            assert result["plain"].to_list() == close(plain)
            assert result["weighted"].to_list() == close(weighted)


@every_case
def test_several_predictions_at_once(case):
    df = sample(case.kind, 90).with_columns(q=pl.col("p").reverse())
    result = df.select(case.expr(pl.col("p", "q")))
    assert result.columns == [f"p_{case.name}", f"q_{case.name}"]
    assert result.row(0) == close((case.expected(df), case.expected(df.with_columns(p="q"))))


@every_case
def test_a_report_has_the_same_values(case, monkeypatch):
    monkeypatch.setattr("polars_eval._statistics.gather._BATCH_ROWS", 70)
    df = sample(case.kind, 180)
    for weight in (None, "w"):
        report = df.eval.report(truth="y", pred="p", metrics=case.metric, by="g", weight=weight)
        assert report[case.name].to_list() == close(per_group(case, df, weighted=bool(weight)))
        assert report["n"].to_list() == [60] * 3


@every_case
def test_a_report_has_a_baseline_or_says_why_not(case):
    df = sample(case.kind, 60)
    report = df.eval.report(truth="y", pred="p", metrics=case.metric, weight="w", baseline=True)
    baseline = report.row(1, named=True)
    assert (baseline["model"], baseline["n"]) == ("baseline", 60)
    is_doubted = "another constant may beat" in (baseline["note"] or "")
    assert (baseline[case.name] is None or is_doubted) != (baseline["note"] is None)


@every_case
@pytest.mark.parametrize(("bad", "found"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_bad_numbers_name_their_column(case, bad, found):
    df = sample(case.kind, 30)
    spoil = pl.int_range(pl.len()) == 4
    for name in ("w", "p", "y"):
        column = pl.col(name)
        if df[name].dtype == pl.Struct:
            spoilt = column.struct.with_fields(
                low=pl.when(spoil).then(bad).otherwise(pl.field("low"))
            )
        elif df[name].dtype.is_float() or name == "w":
            spoilt = pl.when(spoil).then(bad).otherwise(column)
        else:
            continue
        broken = df.with_columns(w=1.0).with_columns(spoilt.alias(name))
        with pytest.raises(pe.InputError, match=f"^Column '{name}' holds {found}"):
            broken.group_by("g").agg(case.expr(weight="w"))
        with pytest.raises(pe.InputError, match=f"^Column '{name}' holds {found}"):
            broken.eval.report(truth="y", pred="p", metrics=case.metric, weight="w")


@every_case
def test_a_negative_weight_is_refused(case):
    df = sample(case.kind, 30).with_columns(pl.col("w") - 1)
    with pytest.raises(pe.InputError, match="'w' holds the negative weight -1"):
        df.select(case.expr(weight="w"))
