"""Each synthetic frame is seeded, and the library finds the story that its help tells."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_eval as pe


@pytest.mark.parametrize("name", pe.datasets.__all__)
def test_a_frame_follows_its_seed_and_is_called_synthetic(name):
    make = getattr(pe.datasets, name)
    assert_frame_equal(make(), make(seed=0))
    assert make(seed=1).schema == make().schema
    assert not make(seed=1).equals(make())
    assert "synthetic" in make.__doc__.splitlines()[0].lower()


def test_payments():
    df, asked = pe.datasets.payments(), {"truth": "fraud", "pred": ["old", "new"]}
    gaps = pe.compare(df, **asked, reference="old", metrics="roc_auc", by=pl.col("country") == "BR")
    assert (gaps["lower"][0] > 0, gaps["upper"][1] < 0) == (True, True)
    assert gaps["note"].is_null().all()
    early = pl.col("week") < pl.date(2024, 3, 1)
    alerts = pe.monitor(df, **asked, metrics="roc_auc", period="week", reference_rows=early)
    assert alerts.filter("alert").select(
        pl.col("model").unique(), pl.min("period").cast(pl.String)
    ).rows() == [("old", "2024-03-25")]
    assert pe.report(df, **asked, metrics="calibration_slope")["calibration_slope"][0] < 0.8


def test_demand():
    df, asked = pe.datasets.demand(), {"truth": "sold", "pred": "new"}
    found = pe.compare(df, **asked, reference="naive", metrics="mae", per="item", time="day")
    assert found["upper"].item() < 0
    assert pe.intervals(df.filter("promotion"), **asked, metrics="bias")["upper"].item() < 0


def test_search():
    asked = {"truth": "grade", "pred": "neural", "reference": "bm25", "per": "query", "by": "kind"}
    found = pe.compare(pe.datasets.search(), **asked, metrics="retrieval").filter(metric="ndcg")
    assert found.filter(pl.col("upper") < 0)["kind"].to_list() == ["product code"]
    assert (found["lower"] > 0).sum() == 2


def test_questions():
    asked = {"pred": "passed", "by": "model", "per": "question", "metric": "mean"}
    found = pe.leaderboard(pe.datasets.questions(), **asked)
    assert found.filter("could_be_best")["model"].to_list() == ["large", "medium"]
