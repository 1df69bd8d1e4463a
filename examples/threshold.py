"""Blocking an honest payment loses a customer, so most blocked payments must really be fraud.

The payments are synthetic.

Run: python examples/threshold.py (writes threshold.html into the current folder)
"""

import polars as pl

import polars_eval as pe

payments = pe.datasets.payments()
tuning, test = pe.train_test_split(payments, test_size=0.5, stratify="fraud")
new = {"truth": "fraud", "pred": "new"}

# Catch as much fraud as possible, while being 95% sure that 4 in 5 blocked payments are fraud.
precise = pl.col("precision") >= 0.8
best = pe.best_threshold(tuning, **new, maximize="recall", where=precise, level=0.95)
threshold = best["threshold"].item()
print(f"Threshold: {threshold}")

# Payments that had no part in the choice say what to expect of it.
print(pe.table(pe.intervals(test, **new, threshold=threshold, metrics=["precision", "recall"])))

page = pe.dashboard(test, **new, threshold=threshold, title="Blocking payments (synthetic data)")
page.save("threshold.html")
