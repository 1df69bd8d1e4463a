"""The sort's bit tricks, and the seams between blocks, threads and groups."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import polars_eval as pe
from polars_eval._statistics.sorting import sort_order

any_float = st.floats(allow_nan=False, allow_infinity=False)
neighbours = st.integers(0, 5).map(lambda steps: 1 + steps * 2.0**-52)
scores = any_float | neighbours | st.sampled_from([0.0, -0.0, 0.5, -1.0])
rows = st.lists(st.tuples(st.integers(0, 2), st.booleans(), scores, st.integers(0, 3)), min_size=1)


def auc_by_pairs(df):
    pairs = [
        (wp * wn, (p > n) + (p == n) / 2)
        for p, wp in df.filter("y").select("p", "w").rows()
        for n, wn in df.filter(~pl.col("y")).select("p", "w").rows()
    ]
    total = sum(weight for weight, _ in pairs)
    return sum(weight * credit for weight, credit in pairs) / total if total else None


@given(rows)
def test_auc_of_any_floats_counts_pairs(rows):
    df = pl.DataFrame(rows, ["g", "y", "p", "w"], orient="row")
    result = df.group_by("g").agg(
        plain=pe.roc_auc("p", truth="y"), weighted=pe.roc_auc("p", truth="y", weight="w")
    )
    for g, plain, weighted in result.rows():
        assert plain == pytest.approx(auc_by_pairs(df.filter(g=g).with_columns(w=1)))
        assert weighted == pytest.approx(auc_by_pairs(df.filter(g=g)))


@given(st.lists(st.lists(scores), min_size=1))
def test_sort_order_sorts_each_group(groups):
    flat = np.array([score for group in groups for score in group], dtype=float)
    order, ordered = sort_order(flat, np.cumsum([0, *map(len, groups)]))
    assert ordered.tolist() == [s for group in groups for s in sorted(group, reverse=True)]
    assert sorted(order) == list(range(len(flat)))
    assert flat[order].tolist() == ordered.tolist()


@pytest.mark.parametrize("decimals", [1, 4, 15])
@pytest.mark.parametrize("weight", [None, "w"])
def test_rankings_that_span_blocks_and_threads(decimals, weight, monkeypatch):
    for module in ("sorting", "ranking"):
        monkeypatch.setattr(f"polars_eval._statistics.{module}.BLOCK", 1 << 15)
    rng, n = np.random.default_rng(decimals), 300_000
    y = rng.random(n) < 0.3
    df = pl.DataFrame(
        {"y": y, "p": (rng.normal(size=n) + y).round(decimals), "w": rng.random(n)}
    ).with_columns(g=rng.choice(3, n, p=[0.2, 0.7, 0.1]))
    metrics = ["roc_auc", "average_precision", "ks"]
    report = df.eval.report(truth="y", pred="p", metrics=metrics, by="g", weight=weight)
    for g, *found in report.select("g", *metrics).rows():
        part = df.filter(g=g)
        given = {"y_true": part["y"], "y_score": part["p"], "sample_weight": weight and part["w"]}
        fpr, tpr, _ = sk.roc_curve(**given)
        expected = [sk.auc(fpr, tpr), sk.average_precision_score(**given), abs(tpr - fpr).max()]
        assert found == pytest.approx(expected, rel=1e-10)


SHAPES = {
    "plain": (0.3, lambda p: p),
    "rare": (0.01, lambda p: p),
    "rare, with ties and extremes": (0.01, lambda p: np.append(p[2:].round(5), [1e300, -1e300])),
    "rare, with an outlying positive": (
        0.01,
        lambda p: np.where(np.arange(len(p)) < 999, p * 1e9, p),
    ),
    "few scores": (0.3, lambda p: p.round(2) * np.where(np.arange(len(p)) % 999, 1, -1.001)),
    "Float32": (0.3, lambda p: p.astype(np.float32)),
    "nearly Float32": (0.3, lambda p: p.astype(np.float32) + 1e-12 * (np.arange(len(p)) == 1)),
    "Float32 of a wide range": (0.3, lambda p: np.sinh(p * 15).astype(np.float32) ** -1),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shortcuts_and_either_sorter_keep_the_readings(shape, monkeypatch):
    rng, n, (share, change) = np.random.default_rng(0), 1 << 18, SHAPES[shape]
    y = rng.random(n) < share
    df = pl.DataFrame({"y": y, "p": change(rng.normal(size=n) + y), "w": 1.0})
    metrics = ["roc_auc", "average_precision", "ks", pe.Metric("precision_at_k", k=999)]
    monkeypatch.setattr("polars_eval._statistics.sorting._FEWEST_TO_TIME_SORTS", 1)

    def values(with_numpy, **more):
        monkeypatch.setattr(
            "polars_eval._statistics.sorting.numpy_sorts_faster", lambda: with_numpy
        )
        return pe.report(df, truth="y", pred="p", metrics=metrics, **more).row(0)[4:-1]

    found, weighted = values(True), values(True, weight="w")  # weights take no shortcut
    assert (values(False), values(False, weight="w")) == (found, weighted)
    assert found == pytest.approx(weighted, rel=1e-12)
    expected = [
        f(y, df["p"].cast(pl.Float64)) for f in (sk.roc_auc_score, sk.average_precision_score)
    ]
    assert found[:2] == pytest.approx(expected, rel=1e-12)
