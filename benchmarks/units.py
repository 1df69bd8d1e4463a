"""Retrieval and forecast metrics, timed against peers after checking that the values agree.

Run: python benchmarks/units.py
"""

from functools import partial

import numpy as np
import polars as pl
import pytrec_eval
from timing import best_times
from utilsforecast import losses

import polars_eval as pe

N_QUERIES, N_DOCUMENTS = 10_000, 100
N_SERIES, HORIZON, HISTORY, SEASON = 100_000, 28, 100, 7
MEASURES = {
    "ndcg": pe.Metric("ndcg", retrieval=True),
    "map": pe.Metric("average_precision", retrieval=True),
    "recip_rank": pe.Metric("reciprocal_rank"),
}


def retrieval():
    """A fifth of the documents are judged."""
    rng, row = np.random.default_rng(0), np.arange(N_QUERIES * N_DOCUMENTS)
    grade = rng.integers(0, 4, len(row))
    df = pl.DataFrame({"query": row // N_DOCUMENTS, "doc": row, "grade": grade}).with_columns(
        pl.format("q{}", "query").alias("query"),
        pl.format("d{}", "doc").alias("doc"),
        pl.when(pl.Series(rng.random(len(row)) < 0.2)).then("grade"),
        score=rng.normal(grade / 3),
    )

    def nested(column):
        lists = df.drop_nulls(column).group_by("query").agg("doc", column)
        return {query: dict(zip(docs, values, strict=True)) for query, docs, values in lists.rows()}

    def dicts():
        return nested("grade"), nested("score")

    def ours():
        report = df.eval.report(
            truth="grade", pred="score", per="query", metrics=MEASURES, if_undefined=0
        )
        return report.select(MEASURES.keys()).row(0)

    def peer(judgments, run):
        found = pytrec_eval.RelevanceEvaluator(judgments, set(MEASURES)).evaluate(run).values()
        return [np.mean([query[name] for query in found]) for name in MEASURES]

    peers = {
        "pytrec_eval, from the frame": lambda: peer(*dicts()),
        "pytrec_eval, from ready dicts": partial(peer, *dicts()),
    }
    return f"nDCG, AP and RR of {N_QUERIES:,} queries", ours, peers


def forecasts():
    """Both start from the history and the forecasts, which are in order of series and time."""
    rng, length = np.random.default_rng(0), HISTORY + HORIZON
    row = np.arange(N_SERIES * length)
    df = pl.DataFrame({"unique_id": row // length, "ds": row % length}).with_columns(
        unique_id=pl.format("item {}", "unique_id"), y=rng.gamma(3, 2, len(row))
    )
    history, ahead = df.filter(pl.col("ds") < HISTORY), df.filter(pl.col("ds") >= HISTORY)
    ahead = ahead.with_columns(forecast=pl.col("y") + rng.normal(size=ahead.height))

    def ours():
        scales = history.eval.naive_scale(truth="y", time="ds", by="unique_id", season=SEASON)
        scaled = ahead.join(scales, on="unique_id", how="left")
        return scaled.eval.report(truth="y", pred="forecast", per="unique_id", metrics="mase")[
            "mase"
        ][0]

    def peer():
        return losses.mase(ahead, ["forecast"], SEASON, history)["forecast"].mean()

    return f"MASE of {N_SERIES:,} series", ours, {"utilsforecast": peer}


if __name__ == "__main__":
    print("| Job | polars_eval | Peer | Its time | Ratio |\n|---|--:|---|--:|--:|")
    for job in (retrieval, forecasts):
        name, ours, peers = job()
        for peer in peers.values():
            np.testing.assert_allclose(ours(), peer(), rtol=1e-6)
        own, *others = best_times(ours, *peers.values())
        for peer, other in zip(peers, others, strict=True):
            print(f"| {name} | {own:.3f} s | {peer} | {other:.3f} s | {other / own:.1f}× |")
