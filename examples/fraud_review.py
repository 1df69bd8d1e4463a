"""Should the new fraud model replace the old one, and at which threshold? One page to hand over.

The payments are synthetic.

Run: python examples/fraud_review.py (writes fraud_review.html into the current folder)
"""

import polars_eval as pe

payments = pe.datasets.payments()

# A false alarm costs 5 to check, and a missed fraud costs its amount.
shared = {"truth": "fraud", "pred": ["old", "new"]}
cost = {"fp": 5, "fn": "amount"}

best = pe.best_threshold(payments, **shared, cost=cost, minimize="cost", folds="week")
print(pe.table(best.select("model", "threshold", "precision", "recall", "cost", "held_out")))

title = "Fraud review (synthetic data)"
page = pe.dashboard(payments, **shared, by="country", cost=cost, title=title)
page.save("fraud_review.html")
