"""Seconds and page size of a dashboard, for each task.

Run: python benchmarks/dashboard.py [ROWS]

The data is synthetic: two models and 12 segments, and for the binary task, costs.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np
import polars as pl

import polars_eval as pe

ROWS = 1_000_000


def binary(random: np.random.Generator, rows: int) -> dict[str, np.ndarray]:
    truth = random.random(rows) < 0.03

    def score(separation: float) -> np.ndarray:
        return 1 / (1 + np.exp(4 - separation * truth - random.normal(size=rows)))

    return {"y": truth, "old": score(2), "new": score(2.5), "amount": random.lognormal(4, 1, rows)}


def multiclass(random: np.random.Generator, rows: int) -> dict[str, np.ndarray]:
    truth = random.integers(10, size=rows)

    def labels(skill: float) -> np.ndarray:
        return np.where(random.random(rows) < skill, truth, random.integers(10, size=rows))

    return {"y": truth, "old": labels(0.7), "new": labels(0.75)}


def regression(random: np.random.Generator, rows: int) -> dict[str, np.ndarray]:
    truth = random.normal(100, 20, rows)
    return {"y": truth, "old": random.normal(truth, 10), "new": random.normal(truth, 9)}


def main(rows: int = ROWS) -> None:
    warm_up = pl.DataFrame(regression(np.random.default_rng(0), 100))
    pe.dashboard(warm_up, truth="y", pred="new").to_html()  # bundles Vega, once for the process
    print(f"| Task, {rows:,} rows | Seconds | CPU seconds | Page size |\n|---|--:|--:|--:|")
    for columns in (binary, multiclass, regression):
        random = np.random.default_rng(0)
        frame = pl.DataFrame(columns(random, rows)).with_columns(
            weight=random.uniform(0.5, 1.5, rows), segment=random.integers(12, size=rows)
        )
        cost = {"fp": 5, "fn": "amount"} if "amount" in frame else None
        for weight in (None, "weight") if cost else ("weight",):
            with TemporaryDirectory() as folder:
                path, start, cpu = Path(folder, "page.html"), perf_counter(), process_time()
                shared = {"truth": "y", "pred": ["old", "new"], "by": "segment", "weight": weight}
                pe.dashboard(frame, **shared, cost=cost).save(path)
                seconds = f"{perf_counter() - start:.1f} | {process_time() - cpu:.1f}"
                size = f"{path.stat().st_size / 1e6:.2f} MB"
            print(f"| {columns.__name__}{', weights' * bool(weight)} | {seconds} | {size} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
