"""Whether thresholds keep their promise, test sizes have their power, and `worst_rows` streams.

Run `python benchmarks/decisions.py [--trials 1000] [PART ...]`, with any of the parts memory,
thresholds and power. It prints figures for docs/thresholds.md and docs/uncertainty.md.
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl
from dependence import clustered, rng, run, scores
from scipy.stats import norm

import polars_eval as pe

Rows = dict[str, np.ndarray]
SEPARATION = 2.5  # of the classes' normal scores


def thresholds(trials: int) -> None:
    def draw(n: int, weights: str) -> Rows:
        y = rng.random(n) < (2 / 3 if weights == "negatives kept 1 in 8" else 0.2)
        weight = {"none": 1.0, "lognormal": rng.lognormal(size=n)}.get(weights, np.where(y, 1, 8))
        return {"y": y, "a": rng.normal(SEPARATION * y), "w": np.ones(n) * weight}

    def true_rates(cuts: np.ndarray) -> dict[str, np.ndarray]:
        recall = norm.sf(cuts - SEPARATION)
        return {"recall": recall, "precision": recall / (recall + 4 * norm.sf(cuts))}

    goals = {"recall": (0.9, "precision"), "precision": (0.8, "recall")}
    for weights in ("none", "lognormal", "negatives kept 1 in 8"):
        for n in (500, 2000):
            for name, (least, objective) in goals.items():
                said = []
                for level in (None, 0.95):
                    asked = {"maximize": objective, "where": pl.col(name) >= least, "level": level}
                    asked |= {} if weights == "none" else {"weight": "w"}
                    found = run(pe.best_threshold, lambda: draw(n, weights), trials, **asked)  # noqa: B023
                    cuts = found["threshold"].drop_nulls().to_numpy()
                    broken = (true_rates(cuts)[name] < least).sum()
                    said.append(
                        f"broken {100 * broken / trials:.1f}, found {100 * len(cuts) / trials:.0f}"
                    )
                print(f"{name}, {n} rows, weights {weights}: {said[0]}; with level {said[1]}")
    flat = {"maximize": "recall", "where": pl.col("precision") >= 0.8, "level": 0.95}
    found = run(
        pe.best_threshold,
        lambda: {"y": rng.random(1000) < 0.795, "a": rng.random(1000)},
        trials,
        **flat,
    )
    passes = found.drop_nulls("threshold")["note"].str.contains("by chance").fill_null(False)
    broken, silent = 100 * len(passes) / trials, 100 * (~passes).sum() / trials
    print(f"precision flat at 0.795: broken {broken:.1f}, with no note {silent:.1f}")


def power(trials: int) -> None:
    """Each trial has as many rows as a large pilot says that the true difference needs."""

    def amounts(n: int) -> Rows:
        return {"y": np.zeros(n), "a": 1.15 * rng.normal(size=n), "b": rng.normal(size=n)}

    def users(n: int) -> Rows:
        user = np.arange(n) // 10
        a, b = 1.15 * clustered(user, 0.5), clustered(user, 0.5)
        return {"y": np.zeros(n), "a": a, "b": b, "user": user}

    def classes(n: int) -> Rows:
        rows = scores(n, 0.3)
        return rows | {"a": rows["a"] ** np.where(rows["y"], 0.8, 1)}

    def passes(lead: float) -> Callable[[int], Rows]:
        def draw(n: int) -> Rows:
            chance = rng.random(n)
            return {
                "y": np.ones(n, dtype=bool),
                "a": chance > 0.1 - lead / 2,
                "b": chance < 0.9 - lead / 2,
            }

        return draw

    worlds = {
        "mae": (amounts, "mae", {}),
        "rmse": (amounts, "rmse", {}),
        "mae, cluster=": (users, "mae", {"cluster": "user"}),
        "mae, per=": (users, "mae", {"per": "user"}),
        "roc_auc": (classes, "roc_auc", {}),
        "f1": (classes, "f1", {}),
        "accuracy, 3 points": (passes(0.03), "accuracy", {}),
        "accuracy, 10 points": (passes(0.1), "accuracy", {}),
    }
    for name, (draw, metric, design) in worlds.items():
        asked = {"truth": "y", "pred": "a", "reference": "b", "metrics": metric, **design}
        true = pe.compare(pl.DataFrame(draw(2_000_000)), **asked)["diff"].item()
        size = pe.power_analysis(pl.DataFrame(draw(10_000)), **asked, diff=true)["n_needed"].item()
        n = size * (10 if "per" in design else 1)
        found = run(pe.compare, lambda: draw(n), trials, **asked, resamples=200)  # noqa: B023
        print(
            f"{name}: {size} needed, found in {100 * (found['p_value'] < 0.05).mean():.1f}",
            flush=True,
        )


def write_losses(folder: str) -> None:
    for part in range(10):
        n = 2_000_000
        rows = {"y": rng.normal(size=n), "p": rng.normal(size=n), "shop": rng.integers(100, size=n)}
        pl.DataFrame(rows).with_columns(name=pl.format("order {}", pl.int_range(n))).write_parquet(
            f"{folder}/{part}.parquet"
        )


def scan_losses(folder: str, by: str | None) -> str:
    start = time.perf_counter()
    pe.worst_rows(pl.scan_parquet(folder), truth="y", pred="p", metric="mae", by=by).collect()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return f"worst_rows of 20M rows, by {by}: {time.perf_counter() - start:.1f} s, {peak:.0f} MB"


def memory(_: int) -> None:
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        fresh.submit(write_losses, folder).result()
        for by in (None, "shop"):
            print(fresh.submit(scan_losses, folder, by).result())


if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--trials", type=int, default=1000)
    options = parser.parse_args()
    for each in (memory, thresholds, power):  # a child process inherits its parent's peak memory
        if each.__name__ in options.parts or not options.parts:
            each(options.trials)
