"""How often a dashboard claims something when there is nothing to find.

Run: python benchmarks/dashboard_verdicts.py [TRIALS]

Two equally good models of 1,200 synthetic rows, with costs, in 12 months that are all alike.
"""

import sys
from collections import Counter

import numpy as np
import polars as pl

import polars_eval as pe

TRIALS, ROWS = 200, 1200
CLAIMS = {
    "One model is the one to use": "Use “",
    "A month is clearly worse, for either model": "has a clearly worse",
    "Either model has got worse over time": "has got worse",
}


def summary(random: np.random.Generator) -> str:
    truth = random.random(ROWS) < 0.3
    scores = {name: 1.5 * truth + random.normal(size=ROWS) for name in "ab"}
    rows = pl.DataFrame({"y": truth, "amount": random.lognormal(2.5, 1, ROWS), **scores})
    rows = rows.with_columns(month=pl.date(2024, pl.int_range(ROWS) % 12 + 1, 1))
    cost = {"fp": 5, "fn": "amount"}
    page = pe.dashboard(rows, truth="y", pred=["a", "b"], by="month", cost=cost)
    verdict, warnings, _ = page.sections[0].blocks
    return " ".join([verdict.text, *warnings.items])


def main(trials: int = TRIALS) -> None:
    random, found = np.random.default_rng(0), Counter()
    for _ in range(trials):
        said = summary(random)
        found.update(claim for claim, words in CLAIMS.items() if words in said)
    print(f"| False claim | Pages, of {trials} |\n|---|--:|")
    for claim in CLAIMS:
        print(f"| {claim} | {found[claim]} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
