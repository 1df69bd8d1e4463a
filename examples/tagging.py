"""A made-up tagger that scores each of six tags: how good it is, and where it is weakest."""

import numpy as np
import polars as pl

import polars_eval as pe

TAGS = np.array(["news", "sport", "film", "travel", "science", "chess"])

rng = np.random.default_rng(0)
share = np.array([0.5, 0.3, 0.2, 0.15, 0.1, 0.04])
has = rng.random((2000, len(TAGS))) < share
logit = np.log(share / (1 - share)) + 2 * rng.normal(2 * has - 1)
articles = pl.DataFrame(
    {"tags": [TAGS[row].tolist() for row in has], "tagger": 1 / (1 + np.exp(-logit))}
)

given = {"truth": "tags", "pred": "tagger", "classes": TAGS}
metrics = {f"{average} f1": pe.Metric("f1", average=average) for average in ("micro", "macro")}
metrics["macro AP"] = pe.Metric("average_precision", average="macro")
print(pe.table(pe.intervals(articles, metrics=metrics, **given)))
print(pe.table(pe.class_report(articles, **given).sort("f1").head(3)))
