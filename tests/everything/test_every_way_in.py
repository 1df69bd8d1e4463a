"""The same rows give the same values and notes by every way in.

These are the exceptions:

- An expression has no note.
- A summary ranks scores in bins, so a ranking metric is only within its `_error`.
- A summary's intervals come from random buckets, so only their values and sizes are the same.
- `method="streaming"` deals rows into buckets by position, so its bounds vary with the layout.
- A note on a column that the call does not use needs the frame, which a summary, `pe.score` and
  an expression do not see. The rows here have no such column.
- The command line words a note's advice in its own options, so only the causes are compared.
"""

import json
import warnings

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_eval as pe
from polars_eval._cli import main
from tests.everything.calls import EVALUATING_VERBS, parameters, plain_arguments, rows_of
from tests.references import CASES, sample
from tests.release.test_summaries import NOT_STORED


def batches():
    """The cases that one call can take: those of one kind, with the same rule for null rows."""
    found = {}
    for case in CASES:
        is_retrieval = case.declared.family.kinds[0].name.endswith("not retrieved")
        own_rows = case.name if case.metric._columns else "retrieval" * is_retrieval
        found.setdefault(f"{case.kind} {own_rows}".strip(), []).append(case)
    return found


BATCHES = batches()
every_batch = pytest.mark.parametrize("cases", BATCHES.values(), ids=BATCHES)


def awkward(kind):
    """Two models, with ties, nulls, weights of 0, and a group of one row."""
    row = pl.int_range(pl.len())
    rows = sample(kind, 61).with_columns(q=sample(kind, 61, seed=1)["p"])
    return rows.with_columns(
        pl.when(row % 13 > 0).then("y"),
        pl.when(row % 7 > 0).then("p"),
        g=pl.when(row == 1).then(2).otherwise(pl.col("g") % 2),
    )


def named(cases):
    return {f"m{at}": case.metric for at, case in enumerate(cases)}


def asked(cases, **more):
    shared = {"truth": cases[0].truth, "pred": ["p", "q"], "weight": "w", "by": "g"}
    return shared | {"metrics": named(cases)} | more


def long_form(rows):
    return pl.concat(rows.with_columns(score=name, model=pl.lit(name)) for name in "pq")


def assert_same(found, expected):
    assert_frame_equal(found, expected, rel_tol=1e-9, abs_tol=1e-12)


@every_batch
def test_frames_and_expressions(cases):
    rows = awkward(cases[0].kind)
    expected = pe.report(rows, **asked(cases))
    assert_same(pe.report(rows.lazy(), **asked(cases)).collect(), expected)
    assert_same(pe.report(rows.to_arrow(), **asked(cases)), expected)
    long = asked(cases, pred="score", by=["g", "model"])
    assert_same(pe.report(long_form(rows), **long), expected)
    values = {name: case.expr(weight="w") for name, case in zip(named(cases), cases, strict=True)}
    found = rows.group_by("g").agg(**values).sort("g")
    assert_same(found, expected.filter(model="p").select(found.columns))


@every_batch
def test_score(cases):
    rows = awkward(cases[0].kind)
    for case in cases:
        further = {option: rows[name] for option, name in case.metric._columns.items()}
        truth = case.truth and rows[case.truth]
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = pe.score(
                case.name, truth=truth, pred=rows["p"], weight=rows["w"], **case.options, **further
            )
        report = pe.report(rows, truth=case.truth, pred="p", weight="w", metrics=case.metric)
        assert found == pytest.approx(report[case.name].item()), case
        assert [str(each.message) for each in caught] == report["note"].drop_nulls().to_list(), case


def can_be_stored(case):
    needs_rows = case.options.get("retrieval") or case.options.get("strategy") == "quantile"
    is_pooled = case.declared.family.task == "ranking" and case.kind == "label scores"
    is_exact_only = case.options.get("average") in ("hand_till", "micro" if is_pooled else "")
    return case.name not in NOT_STORED and not needs_rows and not is_exact_only


STORED = {k: kept for k, cases in BATCHES.items() if (kept := [*filter(can_be_stored, cases)])}


@pytest.mark.parametrize("cases", STORED.values(), ids=STORED)
def test_a_summary(cases, tmp_path):
    rows = awkward(cases[0].kind)
    expected = pe.report(rows, **asked(cases))
    pe.summarize(rows, **asked(cases)).write_parquet(tmp_path / "summary.parquet")
    found = pe.read_summary(tmp_path / "summary.parquet").report(by="g")
    binned = [name for name in named(cases) if f"{name}_error" in found]
    for name in binned:
        assert found[name].is_null().equals(expected[name].is_null())
        assert ((found[name] - expected[name]).abs() <= found[f"{name}_error"] + 1e-9).all()
    assert_same(found.select(expected.columns).drop(binned), expected.drop(binned))


def causes(note):
    """Each metric's note, without its advice."""
    return [part.partition(": ")[2] for part in (note or "").split("; ") if ": " in part]


TYPABLE = {k: cases for k, cases in BATCHES.items() if cases[0].kind != "bands"}


@pytest.mark.parametrize("cases", TYPABLE.values(), ids=TYPABLE)
def test_the_command_line(cases, tmp_path, capsys):
    """A list of quantiles cannot be typed, so their metrics are left out."""
    rows = awkward(cases[0].kind)
    rows.write_parquet(tmp_path / "rows.parquet")
    metrics = ",".join(case.metric._call for case in cases)
    columns = f"--truth {cases[0].truth or 'p'} --pred p --by g --weight w --format json"
    assert (
        main(["report", str(tmp_path / "rows.parquet"), *columns.split(), "--metrics", metrics])
        == 0
    )
    found = json.loads(capsys.readouterr().out)
    expected = pe.report(rows, **asked(cases, pred="p"))
    for printed, row in zip(found, expected.to_dicts(), strict=True):
        assert causes(printed.pop("note")) == causes(row.pop("note"))
        assert [*printed.values()] == pytest.approx([*row.values()])


def call(verb, rows, **more):
    quickly = {"resamples": 20} if "resamples" in parameters(verb) else {}
    metric = {
        name: "brier" for name in ("metric", "metrics") if name in plain_arguments(verb, "scores")
    }
    result = getattr(pe, verb)(rows, **plain_arguments(verb, "scores") | quickly | metric | more)
    result = result.collect() if isinstance(result, pl.LazyFrame) else result
    return result["g", "model", "impact", "w"] if verb == "worst_rows" else result


FRAME_VERBS = [verb for verb in EVALUATING_VERBS if verb != "summarize"]


@pytest.mark.parametrize("verb", FRAME_VERBS)
def test_every_verb_eager_lazy_and_long(verb):
    rows = rows_of("scores").with_columns(pl.when(pl.col("unit") % 9 > 0).then("y"))
    pairs = {"per": "unit"} if verb in ("compare", "leaderboard", "power_analysis") else {}
    expected = call(verb, rows, by="g", **pairs)
    assert_same(call(verb, rows.lazy(), by="g", **pairs), expected)
    assert_same(call(verb, rows.to_pandas(), by="g", **pairs), expected)
    if verb != "drift":
        found = call(verb, long_form(rows), pred="score", by=["g", "model"], **pairs)
        assert_same(found, expected)


@pytest.mark.parametrize("verb", FRAME_VERBS)
def test_the_types_of_keys_make_no_difference(verb):
    rows = rows_of("scores").with_columns(pl.format("group {}", "g").alias("g"))
    clusters = {"cluster": "unit"} if "cluster" in parameters(verb) and verb != "monitor" else {}
    clusters |= {"level": 0.95} if verb == "disparity" else {}
    narrow = rows.cast({"g": pl.Categorical, "day": pl.Int32, "site": pl.UInt8, "unit": pl.Int16})
    expected = call(verb, rows, by="g", **clusters)
    assert_same(call(verb, narrow, by="g", **clusters).cast(expected.schema), expected)


@pytest.mark.parametrize("verb", ["intervals", "compare", "monitor"])
def test_a_summary_s_other_verbs(verb):
    rows = rows_of("scores")
    own = {k: v for k, v in plain_arguments(verb, "scores").items() if k not in ("truth", "pred")}
    own["metrics"] = ["accuracy", "brier"]
    summary = pe.summarize(rows, truth="y", pred=["p", "q"], metrics=own["metrics"], by="day")
    found = getattr(summary, verb)(**own)
    expected = getattr(pe, verb)(rows, truth="y", pred=["p", "q"], **own)
    assert_same(
        found.select("model", "metric", "value", "n"), expected["model", "metric", "value", "n"]
    )
    # Wilson's interval and McNemar's test need only counts, which a summary keeps. Holm's
    # adjustment also takes in the other metric's p-value, which comes from random buckets.
    found, expected = (each.drop("p_adjusted", strict=False) for each in (found, expected))
    assert_same(found.filter(metric="accuracy"), expected.filter(metric="accuracy"))
