"""Is the new search better than the old? Two made-up runs, each of its top 20 documents."""

import numpy as np
import polars as pl

import polars_eval as pe

rng = np.random.default_rng(0)
query, doc = np.indices((150, 200)).reshape(2, -1)
grade = rng.choice([0, 1, 2], len(doc), p=[0.96, 0.03, 0.01])
pairs = pl.DataFrame({"query": query, "doc": doc, "grade": grade})


def run(name: str, skill: float) -> pl.DataFrame:
    scored = pairs.select("query", "doc", pl.Series(name, rng.normal(skill * grade)))
    return scored.filter(pl.col(name).rank(descending=True).over("query") <= 20)


# Full joins keep the relevant documents that a run did not retrieve.
results = pairs.filter(pl.col("grade") > 0)
for each in (run("old", 1.3), run("new", 1.5)):
    results = results.join(each, on=["query", "doc"], how="full", coalesce=True)

given = {"truth": "grade", "per": "query", "metrics": "retrieval"}
print(pe.table(pe.report(results, pred=["old", "new"], **given)))
print(pe.table(pe.compare(results, pred="new", reference="old", **given)))
