"""Summary files that a release wrote keep their meaning. `record_summaries.py` made each folder."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import polars_eval as pe
from polars_eval._metrics.mechanism.declaration import BUILT_IN
from tests.references import sample
from tests.release.record_summaries import define_custom_metrics, results, summarize

HERE = Path(__file__).parent
PINNED = sorted(HERE.glob("*/*.json"))
every_file = pytest.mark.parametrize("path", PINNED, ids=lambda p: f"{p.parent.name}-{p.stem}")

# These need all rows at once, so a8dc30f could not store them.
NOT_STORED = {
    "median_ae": ("amounts", {}),
    "spearman": ("amounts", {}),
    "calibration_slope": ("scores", {}),
    "calibration_intercept": ("scores", {}),
    "brier_miscalibration": ("scores", {}),
    "brier_discrimination": ("scores", {}),
    "ndcg": ("results", {}),
    "reciprocal_rank": ("results", {}),
    "hit_rate": ("results", {"k": 1}),
    "r_precision": ("results", {}),
}


def opened(path):
    define_custom_metrics()
    return json.loads(path.read_text()), pe.read_summary(path.with_suffix(".parquet"))


def corrected(pinned):
    """a8dc30f let bounds on kappa pass its range, which is from -1 to 1."""
    if "lower" not in pinned:
        return pinned
    bounds, limit = pl.col("lower", "upper"), 2 if "diff" in pinned else 1
    is_kappa = pl.col("metric").str.starts_with("cohen_kappa")
    return pinned.with_columns(pl.when(is_kappa).then(bounds.clip(-limit, limit)).otherwise(bounds))


def widened(pinned, found):
    """The bounds of a8dc30f's monitor were too narrow for few hits or misses, and may be wider."""
    return pinned.with_columns(
        lower=pl.min_horizontal("lower", found["lower"]),
        upper=pl.max_horizontal("upper", found["upper"]),
    )


def assert_as_pinned(found, pinned):
    assert found.columns == list(pinned)
    expected = corrected(pl.DataFrame(pinned, found.schema))
    if "alert" in found:
        expected = widened(expected, found)
    assert_frame_equal(found, expected, rel_tol=1e-8, abs_tol=1e-10)


def statistics_in(path):
    return json.loads(pq.read_metadata(path).metadata[b"polars_eval"])["statistics"]


@every_file
def test_a_file_gives_its_values_and_merges_with_a_new_summary_of_the_same_rows(path, tmp_path):
    pinned, old = opened(path)
    for verb, found in results(old, pinned["asked"]).items():
        assert_as_pinned(found, pinned[verb])

    # If a name came to mean another statistic, old and new days would disagree.
    later = pl.read_parquet(path.with_name(pinned["rows"])).with_columns(pl.col("day") + 3)
    new = summarize(later, pinned["call"])
    for _, days in pe.Summary.merge([old, new]).report(by="day").group_by(pl.col("day") // 3):
        assert_as_pinned(days.with_columns(pl.col("day") % 3).drop("note"), pinned["report"])

    # A new file has every statistic under its old name.
    new.write_parquet(tmp_path / "new.parquet")
    old_names = statistics_in(path.with_suffix(".parquet"))
    assert {*old_names} <= {*statistics_in(tmp_path / "new.parquet")}


def test_the_order_in_which_a_formula_asks_does_not_change_what_a_file_means(monkeypatch):
    def reordered(rows):
        covariance = rows.covariance(rows.truth, rows.pred, "truth and pred")
        of_pred = rows.variance(rows.pred, "pred")
        return covariance / (of_pred * rows.variance(rows.truth, "truth")).sqrt()

    monkeypatch.setitem(BUILT_IN, "pearson", replace(BUILT_IN["pearson"], formula=reordered))
    pinned, summary = opened(HERE / "a8dc30f" / "amounts.json")
    [name] = [name for name in pinned["report"] if name.startswith("pearson")]
    rows = pl.read_parquet(HERE / "a8dc30f" / pinned["rows"])
    found = summary.report(metrics=name).filter(model="p")[name].item()
    assert found == pytest.approx(np.corrcoef(rows["y"], rows["p"])[0, 1])


def test_the_files_hold_every_metric_that_could_be_stored():
    calls = [json.loads(path.read_text())["call"] for path in HERE.glob("a8dc30f/*.json")]
    lists = [call["metrics"].values() for call in calls if isinstance(call["metrics"], dict)]
    stored = {name for metrics in lists for name, _ in metrics}
    released = json.loads((HERE / "a8dc30f.json").read_text())["metrics"]
    assert set(released) - stored == set(NOT_STORED)


@pytest.mark.parametrize("name", NOT_STORED)
def test_the_other_metrics_cannot_be_stored(name):
    kind, options = NOT_STORED[name]
    with pytest.raises(pe.InputError, match="needs all of a group's rows"):
        pe.summarize(sample(kind, 30), truth="y", pred="p", metrics=pe.Metric(name, **options))
