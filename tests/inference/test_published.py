import json

import polars as pl
import pytest

import polars_eval as pe


def test_proc_intervals_and_comparisons(published_data):
    published = pl.read_csv(published_data / "published.csv")
    published = published.filter(pl.col("what").str.contains("^(lower|upper|compare)"))
    assert published.height >= 5
    for row in published.iter_rows(named=True):
        df = pl.read_csv(published_data / row["file"])
        metric = pe.Metric(row["metric"], **json.loads(row["options"]))
        arguments = {"truth": row["truth"], "pred": row["pred"], "metrics": metric}
        if row["reference"]:
            found = pe.compare(df, **arguments, reference=row["reference"])
        else:
            found = pe.intervals(df, **arguments)
        assert found.select("method", "note").row(0) == ("delong", None)
        value = found[row["what"].removeprefix("compare.")].item()
        assert value == pytest.approx(row["value"], abs=row["tolerance"])


@pytest.mark.parametrize(
    ("hits", "n", "expected"), [(81, 263, (0.2553, 0.3662)), (0, 20, (0.0, 0.1611))]
)
def test_newcombes_wilson_intervals(hits, n, expected):
    df = pl.DataFrame({"y": True, "p": [True] * hits + [False] * (n - hits)})
    found = pe.intervals(df, truth="y", pred="p", metrics="accuracy")
    assert found.select("lower", "upper").row(0) == pytest.approx(expected, abs=5e-5)
    assert found.select("method", "note").row(0) == ("wilson", None)
