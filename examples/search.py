"""Is the new search better than the old? Two made-up runs, each of its top 20 documents."""

import numpy as np
import polars as pl

import polars_eval as pe

rng = np.random.default_rng(0)
query, doc = np.indices((150, 200)).reshape(2, -1)
grade = rng.choice([0, 1, 2], len(doc), p=[0.96, 0.03, 0.01])
pairs = pl.DataFrame({"query": query, "doc": doc, "grade": grade})


def run(name: str, skill: float) -> pl.DataFrame:
    scored = pairs.select("query", "doc", model=pl.lit(name), score=rng.normal(skill * grade))
    return scored.filter(pl.col("score").rank(descending=True).over("query") <= 20)


# The join gives each model a row for every relevant document, even those that it did not retrieve.
runs = pl.concat([run("old", 1.3), run("new", 1.5)])
results = pe.join_judgments(runs, pairs.filter(pl.col("grade") > 0), query="query", doc="doc")

given = {"truth": "grade", "pred": "score", "metrics": "retrieval"}
print(pe.table(pe.report(results, by="model", per="query", **given)))
print(pe.table(pe.compare(results, by="model", per="query", reference="old", **given)))

by_query = pe.report(results, by=["query", "model"], **given)
chart = pe.plot.differences(by_query, reference="old", metric="ndcg")
pe.save_html(chart, "search.html", title="The new search against the old")
print("Saved search.html, which shows the queries that the new search wins and loses.")
