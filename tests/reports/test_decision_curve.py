import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_eval as pe
from tests.references import CLASSES, sample

COLUMNS = {"truth": "y", "pred": "p"}


def test_published_values(published_data):
    published = pl.read_csv(published_data / "published_next.csv")
    published = published.filter(capability="decision_curve")
    thresholds = published["options"].str.extract(r"threshold=([\d.]+)").cast(pl.Float64)
    df = pl.read_csv(published_data / "dcurves_binary.csv")
    curve = pe.decision_curve(df, truth="cancer", pred="famhistory", thresholds=thresholds)
    assert curve.height == 7
    np.testing.assert_allclose(curve["net_benefit"], published["value"], rtol=0, atol=1e-9)


def test_the_default_curve_against_the_formula():
    df = sample("scores", 300)  # many of its probabilities lie on a threshold
    curves = df.lazy().eval.decision_curve(**COLUMNS, by="g", weight="w", harm=0.01).collect()
    assert curves.columns == ["g", "model", "threshold", "net_benefit", "flag_all"]
    assert curves["threshold"].to_list() == [k / 100 for k in range(1, 100)] * 3
    for g, _, threshold, net_benefit, flag_all in curves.rows():
        y, p, w = df.filter(g=g).select("y", "p", "w").to_numpy().T
        worth = np.where(y, 1, -threshold / (1 - threshold))
        assert net_benefit == pytest.approx(np.average(worth * (p > threshold), weights=w) - 0.01)
        assert flag_all == pytest.approx(np.average(worth, weights=w))


def test_a_count_of_thresholds_lies_between_0_and_1():
    curve = pe.decision_curve(sample("scores", 30), **COLUMNS, thresholds=4)
    assert curve["threshold"].to_list() == [0.2, 0.4, 0.6, 0.8]


def test_a_curve_per_class():
    df = sample("classes", 80)
    curves = pe.decision_curve(df, **COLUMNS)
    assert curves["label"].unique(maintain_order=True).to_list() == CLASSES
    alone = pe.decision_curve(df, **COLUMNS, positive="mid")
    assert_frame_equal(curves.filter(label="mid").drop("label"), alone)


def test_no_rows_keep_the_columns():
    df = sample("scores", 30)
    whole = pe.decision_curve(df, **COLUMNS)
    for empty in (df.clear(), df.with_columns(w=0)):
        assert_frame_equal(pe.decision_curve(empty, **COLUMNS, weight="w"), whole.clear())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"thresholds": [0.5, 1]}, "holds 1, but net benefit needs a probability"),
        ({"thresholds": [-0.1]}, "holds -0.1"),
        ({"thresholds": 0.2}, "must be a list"),
        ({"thresholds": 10**9}, "pass fewer"),
        ({"harm": -1}, "`harm` must be"),
        ({"pred": pl.col("p") * 5}, "'p' runs from .* a probability lies in"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(pe.InputError, match=message):
        pe.decision_curve(sample("scores", 30), **COLUMNS | arguments)
