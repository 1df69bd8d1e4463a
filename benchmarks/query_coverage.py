"""How often the 95% interval of a mean over 200 queries holds the mean over all queries.

Each trial draws its queries from a population whose means pytrec_eval gives.
Run: python benchmarks/query_coverage.py [TRIALS]
"""

import sys

import numpy as np
import polars as pl
import pytrec_eval

import polars_eval as pe

POPULATION, N_QUERIES, N_DOCUMENTS, TRIALS_AT_ONCE = 20_000, 200, 30, 100
MEASURES = {
    "ndcg_cut_10": pe.Metric("ndcg", k=10, retrieval=True),
    "map": pe.Metric("average_precision", retrieval=True),
    "recip_rank": pe.Metric("reciprocal_rank"),
    "success_5": pe.Metric("hit_rate", k=5),
}


def population(rng):
    """Queries differ in how many documents are relevant, and in how hard those are to find."""
    shape = POPULATION, N_DOCUMENTS
    grade = (rng.random(shape) < rng.beta(1, 9, (POPULATION, 1))) * rng.integers(1, 4, shape)
    grade[:, 0] = 1
    old = rng.normal(grade * rng.gamma(2, 0.4, (POPULATION, 1)))
    new = old + rng.normal(0.15 * grade, 0.5)
    query, doc = np.indices(shape).reshape(2, -1)
    columns = {"query": query, "doc": doc, "grade": grade, "old": old, "new": new}
    df = pl.DataFrame({name: values.ravel() for name, values in columns.items()})
    return df.with_columns(pl.when(pl.col(name) > -0.5).then(name) for name in ("old", "new"))


def true_means(df, model):
    def nested(column):
        lists = df.drop_nulls(column).group_by("query").agg(pl.col("doc").cast(str), column)
        return {str(q): dict(zip(docs, values, strict=True)) for q, docs, values in lists.rows()}

    found = pytrec_eval.RelevanceEvaluator(nested("grade"), set(MEASURES)).evaluate(nested(model))
    return {name: sum(query[name] for query in found.values()) / POPULATION for name in MEASURES}


def main(trials):
    rng = np.random.default_rng(0)
    df = population(rng)
    old, new = (true_means(df, model) for model in ("old", "new"))
    truths = {"intervals": new, "compare": {name: new[name] - old[name] for name in MEASURES}}
    results = []
    for seed in range(trials // TRIALS_AT_ONCE):
        unit = np.arange(TRIALS_AT_ONCE * N_QUERIES)
        drawn = {
            "trial": unit // N_QUERIES,
            "unit": unit,
            "query": rng.integers(POPULATION, size=len(unit)),
        }
        rows = pl.DataFrame(drawn).join(df, on="query")
        given = {"truth": "grade", "pred": "new", "metrics": MEASURES, "by": "trial", "per": "unit"}
        for verb, own in (("intervals", {}), ("compare", {"reference": "old"})):
            found = getattr(pe, verb)(rows, **given, **own, seed=seed)
            truth = pl.col("metric").replace_strict(truths[verb])
            holds = truth.is_between("lower", "upper").fill_null(False)
            results.append(found.select("metric", verb=pl.lit(verb), holds=holds))
    shares = (
        pl.concat(results)
        .group_by("metric", "verb", maintain_order=True)
        .agg(pl.mean("holds") * 100)
    )
    print(shares.pivot("verb", index="metric"))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
