"""Losing a real mail is far worse than seeing a spam, so a spam filter needs a high threshold.

The mails are synthetic: seeded random numbers, not real data.

Run: python examples/spam_threshold.py (writes spam_threshold.html into the current folder)
"""

import numpy as np
import polars as pl

import polars_eval as pe

random = np.random.default_rng(0)
is_spam = random.random(20_000) < 0.4
evidence = random.normal(size=is_spam.size) + 2.8 * (is_spam - 0.5)
mails = pl.DataFrame(
    {"label": np.where(is_spam, "spam", "ham"), "score": 1 / (1 + np.exp(0.4 - 2.8 * evidence))}
)
tuning, test = pe.train_test_split(mails, test_size=0.5, stratify="label", seed=0)
shared = {"truth": "label", "pred": "score", "positive": "spam"}

# Catch as much spam as possible, while at most 1 filtered mail in 100 is a real one.
best = pe.best_threshold(tuning, **shared, maximize="recall", where=pl.col("precision") >= 0.99)
threshold = best["threshold"].item()
print(f"Threshold: {threshold}")

# The threshold only just meets the constraint on the mails that chose it, so check it on others.
checked = pe.intervals(
    test,
    **shared | {"pred": {"default": "score", "strict": "score"}},
    threshold={"default": 0.5, "strict": threshold},
    metrics=["precision", "recall"],
)
print(pe.table(checked))

page = pe.dashboard(test, **shared, threshold=threshold, title="Spam filter (synthetic data)")
page.save("spam_threshold.html")
