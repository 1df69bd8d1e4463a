"""What holds for each verb."""

import os
import subprocess
import sys
from functools import partial

import polars as pl
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

import polars_eval as pe

METRICS = ["accuracy", "roc_auc", "f1", "average_precision", "brier", "r2", "median_ae"]
SHARED = {"truth": "y", "pred": "new"}
RESAMPLED = {**SHARED, "metrics": METRICS, "resamples": 200}
SEGMENTS = partial(pe.weak_segments, **SHARED, over=["user", "old"], min_rows=5)
VERBS = {
    "intervals": partial(pe.intervals, **RESAMPLED),
    "clustered": partial(pe.intervals, **RESAMPLED, cluster="user"),
    "over time": partial(pe.intervals, **SHARED, metrics=METRICS[:-1], time="user"),
    "compare": partial(pe.compare, **RESAMPLED, reference="old"),
    "weak_proportions": partial(SEGMENTS, metric="recall"),
    "weak_means": partial(SEGMENTS, metric="brier"),
    "weak_clusters": partial(SEGMENTS, metric="recall", cluster="user"),
    "weak_others": partial(SEGMENTS, metric="roc_auc"),
    "disparity": partial(pe.disparity, **SHARED, metrics=METRICS, across=pl.col("user") % 4),
}


@pytest.fixture(params=VERBS)
def verb(request):
    return VERBS[request.param]


def test_it_is_lazy_and_scans_once(verb, scores):
    scans = []

    def scan(columns, *_):
        scans.append(columns)
        yield scores.select(columns or scores.columns)

    lazy = verb(register_io_source(scan, schema=scores.schema))
    schema = lazy.collect_schema()
    assert not scans
    assert lazy.collect().schema == schema
    assert len(scans) == 1


def test_row_order_and_the_scale_of_weights_change_nothing(verb, scores):
    changed = scores.sample(fraction=1.0, shuffle=True, seed=1).with_columns(pl.col("w") * 1e-3 / 7)
    assert_frame_equal(verb(changed, weight="w"), verb(scores, weight="w"), rel_tol=1e-9)


def test_rows_that_are_missing_or_weigh_nothing_change_only_n(verb, scores):
    gaps = scores.with_columns(new=pl.when(pl.col("g") != "a").then("new"))
    kept = gaps.filter(pl.col("w") > 0).drop_nulls()
    found, expected = (verb(df, weight="w").drop("n", strict=False) for df in (gaps, kept))
    # Only the note on positives with no score, which retrieval=True would count, may differ.
    is_about_gaps = pl.col("note").str.starts_with("average_precision: relevant rows")
    found = found.with_columns(note=pl.when(~is_about_gaps).then("note"))
    assert_frame_equal(found, expected, rel_tol=1e-9)


def test_a_group_does_not_depend_on_the_others(verb, scores):
    found, expected = verb(scores, by="g").filter(g="b"), verb(scores.filter(g="b"), by="g")
    if "reference" in found:  # Holm's adjustment is over all rows
        found, expected = found.drop("p_adjusted"), expected.drop("p_adjusted")
    assert_frame_equal(found, expected, rel_tol=1e-9)


def test_no_rows(verb, scores):
    assert verb(scores.clear(), by="g").is_empty()
    assert verb(scores.clear())["note"].str.ends_with("no rows").all(ignore_nulls=False)


def test_bad_values_are_refused(verb, scores):
    with pytest.raises(pe.InputError, match="Column 'new' holds NaN"):
        verb(scores.with_columns(pl.col("new").replace(0.5, float("nan"))))


@pytest.mark.parametrize(
    ("name", "chart"),
    [("intervals", "intervals"), ("compare", "compare"), ("weak_others", "compare")],
)
def test_the_charts_draw_the_results(scores, name, chart):
    import vl_convert

    found = VERBS[name](scores)
    drawn = vl_convert.vegalite_to_svg(getattr(pe.plot, chart)(found).to_dict())
    assert f"{found['upper'][0]:.2f}"[:3] in drawn


def test_the_seed_decides_at_any_thread_count(scores, tmp_path):
    scores.write_parquet(tmp_path / "in.parquet")
    code = (
        "import polars as pl, polars_eval\n"
        f"pl.read_parquet('in.parquet').eval.intervals(**{RESAMPLED}).write_parquet('out.parquet')"
    )
    threads = {"POLARS_MAX_THREADS": str(pl.thread_pool_size() + 3)}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | threads, check=True)
    found = pl.read_parquet(tmp_path / "out.parquet")
    assert_frame_equal(found, VERBS["intervals"](scores), rel_tol=1e-12)
    assert not found["lower"].equals(VERBS["intervals"](scores, seed=1)["lower"])
