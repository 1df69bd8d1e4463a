import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_eval as pe
from tests.references import sample

ASKED = {"truth": "y", "pred": "p", "metrics": "binary", "approx_bins": 256}


@pytest.fixture(scope="module")
def df():
    user = np.random.default_rng(0).integers(900, size=6000).astype(str)
    return sample("scores", 6000).with_columns(user=user, old=pl.col("p").shuffle(1))


def test_a_cluster_that_spans_files_stays_whole(client, write, df):
    source, asked = write(df.iter_slices(1500)), {**ASKED, "by": "g", "cluster": "user"}
    for verb, own in (("intervals", {}), ("compare", {"reference": "old", "margin": 0.01})):
        found = getattr(pe.distributed, verb)(source, client, **asked, **own)
        assert_frame_equal(found, getattr(pe, verb)(df, **asked, **own, method="streaming"))


def test_small_files_fill_different_buckets(client, write, df):
    found = pe.distributed.intervals(
        write(df[:120].iter_slices(3)), client, **ASKED | {"metrics": "brier"}
    )
    expected = pe.intervals(df[:120], truth="y", pred="p", metrics="brier")
    widths = [(each["upper"] - each["lower"]).item() for each in (found, expected)]
    assert widths[0] == pytest.approx(widths[1], rel=0.35)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"approx_bins": None}, "pass approx_bins=1024"),
        ({"approx_bins": None, "method": "bootstrap", "metrics": "f1"}, "all of a group's rows"),
        ({"metrics": "median_ae"}, "'median_ae' needs all of a group's rows"),
    ],
)
def test_what_needs_the_rows_is_refused(no_cluster, write, df, change, message):
    with pytest.raises(pe.InputError, match=message):
        pe.distributed.intervals(write([df]), **ASKED | change)


def test_a_summary_of_files_merges_with_one_made_here(client, write, df):
    asked = {**ASKED, "pred": ["p", "old"], "by": "g", "cluster": "user"}
    source, prepare = write(df.iter_slices(1500)), lambda rows: rows.filter(pl.col("g") > 0)
    parts = [
        pe.distributed.summarize(source, client, prepare=prepare, **asked),
        pe.summarize(df.filter(g=0), **asked),
    ]
    assert_frame_equal(pe.Summary.merge(parts).intervals(), pe.summarize(df, **asked).intervals())
