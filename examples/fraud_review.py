"""Should the new fraud model replace the old one, and at which threshold? One page to hand over.

The payments are synthetic: seeded random numbers, not real data.

Run: python examples/fraud_review.py (writes fraud_review.html into the current folder)
"""

import numpy as np
import polars as pl

import polars_eval as pe


def synthetic_payments(size: int = 25_000) -> pl.DataFrame:
    """All frauds, and one honest payment in five, which therefore has the weight 5."""
    random = np.random.default_rng(0)
    shares = {"US": 0.4, "DE": 0.25, "GB": 0.2, "BR": 0.148, "IS": 0.002}
    country = random.choice(list(shares), size, p=list(shares.values()))
    fraud = random.random(size) < 0.08

    def score(separation: float | np.ndarray) -> np.ndarray:
        evidence = random.normal(size=size) + separation * (fraud - 0.5)
        return 1 / (1 + np.exp(4.05 - separation * evidence))

    return pl.DataFrame(
        {
            "month": random.integers(1, 7, size),
            "country": country,
            "amount": random.lognormal(4, 1, size).round(2),
            "weight": np.where(fraud, 1, 5),
            "fraud": fraud,
            "old": score(1.6),
            "new": score(np.where(country == "BR", 1.3, 2.3)),  # better, except in Brazil
        }
    )


payments = synthetic_payments()

# The review. A false alarm costs 5 to check, and a missed fraud costs its amount.
shared = {"truth": "fraud", "pred": ["old", "new"], "weight": "weight"}
cost = {"fp": 5, "fn": "amount"}

best = pe.best_threshold(payments, **shared, cost=cost, minimize="cost", folds="month")
print(pe.table(best.select("model", "threshold", "precision", "recall", "cost", "held_out")))

title = "Fraud review (synthetic data)"
page = pe.dashboard(payments, **shared, by="country", cost=cost, folds="month", title=title)
page.save("fraud_review.html")
