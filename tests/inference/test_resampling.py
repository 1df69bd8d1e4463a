import tracemalloc

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import polars_eval as pe
from polars_eval._inference.resampling import drawing
from polars_eval._statistics.units import Units


@pytest.mark.parametrize(("n", "distinct"), [(5, 5), (400, 400), (400, 4)])
def test_each_row_is_drawn_a_binomial_number_of_times(n, distinct):
    units = Units.of(pl.DataFrame({"x": np.arange(n) % distinct, "weight": 1.0}), ["x"])
    times = np.hstack(list(drawing.with_replacement(units, 3000, np.random.default_rng(0))))
    assert times.shape == (distinct, 3000)
    assert (times.sum(axis=0) == n).all()
    expected = stats.binom(n, 1 / distinct)
    assert times.var() == pytest.approx(expected.var(), rel=0.04)
    assert (times == 0).mean() == pytest.approx(expected.pmf(0), abs=0.01)


def test_the_jackknife_leaves_out_each_row_once():
    units = Units.of(pl.DataFrame({"x": np.arange(400) % 3, "weight": 1.0}), ["x"])
    [times] = drawing.leaving_out(units, 7, np.random.default_rng(0))
    assert (units.copies[:, None] - times).sum(axis=1).tolist() == [134, 133, 133]


def test_memory_does_not_grow_with_the_resamples():
    rng = np.random.default_rng(0)
    df = pl.DataFrame({"y": rng.random(20_000) < 0.3, "p": rng.random(20_000)})

    def peak(resamples):
        tracemalloc.start()
        pe.intervals(df, truth="y", pred="p", metrics="gini", resamples=resamples)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(1000) < 1.5 * peak(200)


@pytest.mark.parametrize("cluster", [None, "user"])
def test_small_groups_that_share_a_pass_get_what_they_get_alone(scores, cluster):
    """Two of the groups are equally large, and so share their draws."""
    df = scores.head(200).with_columns(g=np.repeat([3, 0, 2, 1], [40, 25, 40, 95]))
    metrics = ["f1", "average_precision", "r2", "median_ae"]
    arguments = {"truth": "y", "pred": "new", "metrics": metrics, "by": "g", "cluster": cluster}
    alone = [pe.intervals(df.filter(g=group), **arguments, resamples=300) for group in range(4)]
    assert_frame_equal(pe.intervals(df, **arguments, resamples=300), pl.concat(alone), rel_tol=1e-9)


def test_drawing_ahead_changes_nothing(scores, monkeypatch):
    arguments = {"truth": "y", "pred": "new", "metrics": "gini"}
    expected = pe.intervals(scores, **arguments)
    monkeypatch.setattr(drawing, "_WORTH_A_THREAD", 0)
    assert pe.intervals(scores, **arguments).equals(expected)
