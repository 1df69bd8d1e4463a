"""Synthetic taggers: one that scores six tags of an article, and two that mark named entities."""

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

# Tags of tokens are sequences, so they are scored as spans. Each model replaces some tags by "O".
phrases = [["O"], ["O", "O"], ["B-LOC"], ["B-PER", "I-PER"], ["B-ORG", "I-ORG", "I-ORG"]]
truth = [
    [tag for at in rng.integers(len(phrases), size=6) for tag in phrases[at]] for _ in range(400)
]
models = {
    name: [["O" if rng.random() < share else tag for tag in tags] for tags in truth]
    for name, share in {"old": 0.15, "new": 0.1}.items()
}
entities = pe.spans(pl.DataFrame({"tags": truth, **models}), truth="tags", pred=list(models))
scored = {"truth": "tags", "metrics": "f1"}
print(pe.table(pe.report(entities, pred=["old", "new"], by="span_type", **scored)))
print(pe.table(pe.compare(entities, pred="new", reference="old", cluster="source_row", **scored)))
