"""What holds for every frame verb, written once."""

import polars as pl
import polars.selectors as cs
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

import polars_eval as pe
from tests.references import sample

VERBS = [
    ("report", {"metrics": "binary", "baseline": True}),
    ("report", {"metrics": "regression"}),
    ("report", {"metrics": "roc_auc", "approx_bins": 8}),
    ("confusion_matrix", {}),
    ("class_report", {}),
    ("roc_curve", {}),
    ("pr_curve", {"approx_bins": 8}),
    ("gain_curve", {}),
    ("calibration_curve", {}),
    ("threshold_sweep", {"thresholds": 5, "cost": {"fp": 1}}),
    ("best_threshold", {"folds": "fold"}),
    ("cv_summary", {"metrics": "binary"}),
]
pytestmark = pytest.mark.parametrize(("verb", "own"), VERBS, ids=[name for name, _ in VERBS])


@pytest.fixture
def df():
    return sample("scores", 120).with_columns(
        q=pl.col("p").reverse(), fold=pl.int_range(120) % 4, unused=pl.lit("x")
    )


@pytest.fixture
def run(verb, own):
    return lambda frame, **more: getattr(pe, verb)(
        frame, **{"truth": "y", "pred": "p", **own, **more}
    )


@pytest.mark.parametrize("by", [None, "g"])
def test_lazy_scans_once_and_only_the_needed_columns(df, run, own, verb, by):
    scans = []

    def source(columns, predicate, n_rows, batch_size):
        scans.append(sorted(columns))
        yield from df.select(columns).iter_slices(50)

    lazy = run(register_io_source(source, schema=df.schema), pred=["p", "q"], by=by, weight="w")
    schema = lazy.collect_schema()
    assert scans == []
    result = lazy.collect()
    needed = [
        "p",
        "q",
        "w",
        "y",
        *[by] * bool(by),
        *["fold"] * (verb in ("cv_summary", "best_threshold")),
    ]
    assert scans == [sorted(needed)]
    assert result.schema == schema
    assert_frame_equal(
        result, getattr(df.eval, verb)(truth="y", pred=["p", "q"], by=by, weight="w", **own)
    )
    assert_frame_equal(result, lazy.collect(engine="in-memory"))


def test_later_steps_cannot_change_the_values(df, run):
    lazy = run(df.lazy(), by="g")
    whole, last = lazy.collect(), lazy.collect_schema().names()[-2]
    for step in (
        lambda f: f.filter(g=1),
        lambda f: f.head(2),
        lambda f: f.head(1).filter(g=1),
        lambda f: f.select(last),
        lambda f: f.select(pl.len()),
    ):
        assert_frame_equal(step(lazy).collect(), step(whole))


def test_arrow_and_pandas_frames(df, run):
    for other in (df.to_arrow(), df.to_pandas()):
        assert_frame_equal(run(other), run(df))


def test_groups_and_models_are_independent_and_in_order(df, run):
    df = df.with_columns(g=pl.col("g").replace_strict({0: None, 1: "b", 2: "a"}))
    models = {"second": "q", "m.v2": pl.col("p")}
    result = run(df, pred=models, by="g").filter(pl.col("model") != "baseline")
    apart = [
        run(df.filter(pl.col("g").eq_missing(g)), pred={name: column})
        .filter(model=name)
        .select(pl.lit(g, pl.String).alias("g"), pl.all())
        for g in ("a", "b", None)
        for name, column in models.items()
    ]
    assert_frame_equal(result, pl.concat(apart))


def test_long_form_equals_wide_form(df, run):
    long = df.unpivot(["q", "p"], index=["y", "g", "fold"], variable_name="model")
    assert_frame_equal(
        run(long, pred="value", by=["model", "g"]), run(df, pred=cs.by_name("p", "q"), by="g")
    )


def test_keys_may_be_expressions_and_have_any_name(df, run):
    for name in ("group", "weight", "score", "value", "a.b", "reason"):
        result = run(df, by=(pl.col("g") * 2).alias(name))
        assert_frame_equal(
            result.with_columns(pl.col(name) // 2).rename({name: "g"}), run(df, by="g")
        )


def test_no_rows_keep_the_columns(df, run):
    for by in (None, "g"):
        for empty in (df.clear(), df.with_columns(p=pl.lit(None, pl.Float64))):
            assert run(empty, by=by).schema == run(df, by=by).schema
    assert run(df.clear(), by="g").is_empty()


def test_a_weight_is_a_number_of_copies(df, run):
    copies = df[[row for row, times in enumerate(df["w"]) for _ in range(times)]]
    sizes = cs.starts_with("n_") | cs.by_name("n", "note", require_all=False)
    assert_frame_equal(run(df, weight="w").drop(sizes), run(copies).drop(sizes), check_dtypes=False)


def test_a_key_that_clashes_with_a_result_column(df, run):
    clash = run(df).columns[-1]
    with pytest.raises(pe.InputError, match=f"'{clash}' clashes"):
        run(df.lazy(), by=pl.col("g").alias(clash))
    with pytest.raises(pe.InputError, match="'model' clashes"):
        run(df.lazy(), pred=["p", "q"], by=pl.col("g").alias("model"))


def test_bad_columns(df, run):
    with pytest.raises(pe.InputError, match=r"no column 'folds'\. Did you mean 'fold'"):
        run(df, by="folds")
    with pytest.raises(pe.InputError, match=r"named 'p'.*dict"):
        run(df, pred=["p", pl.col("p") / 2])
    with pytest.raises(pe.InputError, match="'p' holds NaN"):
        run(df.with_columns(pl.col("p").replace(df["p"][0], float("nan"))))


def test_a_positive_that_occurs_nowhere(df, run, own):
    if own.get("metrics") == "regression":
        pytest.skip("takes no positive")
    text = df.with_columns(y=pl.col("y").replace_strict({0: "ham", 1: "spam"}))
    with pytest.raises(pe.InputError, match=r"no label 'Spam'.*'ham', 'spam'"):
        run(text, positive="Spam")
    assert_frame_equal(run(text, positive="spam"), run(df))
    assert_frame_equal(run(text.filter(y="ham"), positive="spam"), run(df.filter(y=0)))
