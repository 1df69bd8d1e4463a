"""How often a dashboard claims something when there is nothing to find.

Run: python benchmarks/dashboard_verdicts.py [TRIALS]

Two equally good models of 1,200 synthetic rows, with costs, in 12 months and 4 countries that are
all alike. Both are calibrated.
"""

import sys
from collections import Counter

import numpy as np
import polars as pl

import polars_eval as pe

TRIALS, ROWS = 200, 1200
CLAIMS = {
    "One model is the one to use": "Use “",
    "The other has lately been better": "but lately",
    "The other is better in some month or country": "clearly beats",
    "A month or a country is weak": "is weak",
    "The leader has got worse": "has got worse",
    "Its probabilities are off": "as probabilities",
}


def summary(random: np.random.Generator) -> str:
    truth = random.random(ROWS) < 0.3
    evidence = {name: 1.5 * (truth - 0.5) + random.normal(size=ROWS) for name in "ab"}
    scores = {name: 1 / (1 + 7 / 3 * np.exp(-1.5 * each)) for name, each in evidence.items()}
    rows = pl.DataFrame({"y": truth, "amount": random.lognormal(2.5, 1, ROWS), **scores})
    row = pl.int_range(ROWS)
    rows = rows.with_columns(month=pl.date(2024, row % 12 + 1, 1), country=row // 12 % 4)
    cost = {"fp": 5, "fn": "amount"}
    page = pe.dashboard(rows, truth="y", pred=["a", "b"], by=["month", "country"], cost=cost)
    notices = (b for section in page.sections for b in section.blocks if b.kind == "notices")
    return " ".join([page.sections[0].blocks[0].text, *(w for b in notices for w in b.items)])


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
