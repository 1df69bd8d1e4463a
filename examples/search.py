"""Is the neural search better than BM25, and for which queries? The results are synthetic.

Run: python examples/search.py (writes search.html into the current folder)
"""

import polars_eval as pe

results = pe.datasets.search()
scoring = {"truth": "grade", "pred": ["bm25", "neural"], "metrics": "ndcg(k=10, retrieval=True)"}

# The overall difference is unclear, because it has opposite signs for different kinds of query.
for by in [None, "kind"]:
    print(pe.table(pe.compare(results, **scoring, reference="bm25", per="query", by=by)))

chart = pe.plot.differences(pe.report(results, **scoring, by="query"), reference="bm25")
pe.save_html(chart, "search.html", title="Neural search against BM25 (synthetic data)")
print("Saved search.html, which shows the queries that the neural search wins and loses.")
