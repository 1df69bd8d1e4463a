"""The speed and memory of a bootstrap of AUC, beside rapidstats.

Run `python benchmarks/bootstrap.py`.
"""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from threading import Event, Thread

import numpy as np
import polars as pl
import psutil
from timing import best_times

import polars_eval as pe

ROWS = 200_000
RESAMPLES = 200


def scores() -> pl.DataFrame:
    rng = np.random.default_rng(0)
    truth = rng.random(ROWS) < 0.3
    return pl.DataFrame({"y": truth, "p": 1 / (1 + np.exp(-rng.normal(truth)))})


def ours(df: pl.DataFrame, resamples: int = RESAMPLES) -> tuple[float, float]:
    found = pe.intervals(
        df, truth="y", pred="p", metrics="roc_auc", method="bootstrap", resamples=resamples
    )
    return found["lower", "upper"].row(0)


def peer(df: pl.DataFrame) -> tuple[float, float]:
    import rapidstats

    lower, _, upper = rapidstats.Bootstrap(iterations=RESAMPLES, seed=0).roc_auc(df["y"], df["p"])
    return lower, upper


def peak_memory(resamples: int) -> int:
    """Of this whole process, in bytes."""
    process, done = psutil.Process(), Event()
    seen = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            seen.append(process.memory_info().rss)

    Thread(target=watch, daemon=True).start()
    ours(scores(), resamples)
    done.set()
    return max(seen)


def main() -> None:
    os.environ["TQDM_DISABLE"] = "1"
    df = scores()
    print(f"AUC of {ROWS:,} rows, {RESAMPLES} resamples, {pl.thread_pool_size()} threads")
    intervals = ours(df), peer(df)
    times = best_times(lambda: ours(df), lambda: peer(df))
    for name, seconds, bounds in zip(("polars_eval", "rapidstats"), times, intervals, strict=True):
        print(f"{name}: {seconds:.2f} s, {bounds[0]:.4f} to {bounds[1]:.4f}")
    print(f"{times[1] / times[0]:.1f} times as fast")

    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for resamples in (RESAMPLES, 10 * RESAMPLES):
            peak = fresh.submit(peak_memory, resamples).result()
            print(f"Peak memory with {resamples:,} resamples: {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
