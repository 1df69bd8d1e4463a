"""One worker against two, the bytes that they exchange, and an estimate for 10 billion rows.

Run: python benchmarks/cluster.py [MILLIONS OF ROWS]
"""

import math
import os
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl
import psutil
from distributed import Client, Worker
from polars.testing import assert_frame_equal

import polars_eval as pe
from polars_eval.distributed._cluster import local_client
from polars_eval.distributed._run import RANGE_ENTRIES
from polars_eval.distributed._shuffle import n_rounds

FILE_ROWS = 1_000_000
REPEATS = 3
ESTIMATED_ROWS, ESTIMATED_WORKERS = 10**10, 100

EXACT = ["roc_auc", "average_precision"]
REPORTS: dict[str, dict[str, Any]] = {
    "Log loss and F1, 100 groups": {"metrics": ["log_loss", "f1"], "by": "g"},
    "AUC and AP, `approx_bins=4096`": {"metrics": EXACT, "approx_bins": 4096},
    "AUC and AP, exact": {"metrics": EXACT},
    "AUC and AP, exact, 100 groups": {"metrics": EXACT, "by": "g"},
}


@dataclass(frozen=True)
class Measured:
    result: pl.DataFrame
    seconds: float
    peak_bytes: int  # resident, of the largest worker
    bytes_sent: int  # from worker to worker


def write_files(folder: Path, n_files: int) -> None:
    rng = np.random.default_rng(0)
    for at in range(n_files):
        y = rng.random(FILE_ROWS) < 0.3
        p = 1 / (1 + np.exp(0.8 - 1.2 * y - rng.normal(size=FILE_ROWS)))
        rows = pl.DataFrame({"y": y, "p": p, "g": rng.integers(0, 100, FILE_ROWS)})
        rows.write_parquet(folder / f"{at:04}.parquet")


def take_bytes_sent(dask_worker: Worker) -> int:
    """Since the last call, as written to the sockets."""
    log, dask_worker.transfer_outgoing_log = dask_worker.transfer_outgoing_log, deque()
    return sum(transfer["compressed"] for transfer in log)


def measure(client: Client, job: Callable[[], pl.DataFrame]) -> Measured:
    workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
    client.run(take_bytes_sent)
    peak, start = 0, perf_counter()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(job)
        while wait([running], timeout=0.05).not_done:
            peak = max(peak, *(worker.memory_info().rss for worker in workers))
    seconds = perf_counter() - start
    return Measured(running.result(), seconds, peak, sum(client.run(take_bytes_sent).values()))


def fastest_runs(folder: Path, n_workers: int) -> dict[str, Measured]:
    with local_client(n_workers) as client:

        def fastest(arguments: dict[str, Any]) -> Measured:
            def job() -> pl.DataFrame:
                return pe.distributed.report(
                    folder, client, progress=False, truth="y", pred="p", **arguments
                )

            return min((measure(client, job) for _ in range(REPEATS)), key=lambda m: m.seconds)

        return {name: fastest(arguments) for name, arguments in REPORTS.items()}


def print_measured(one: dict[str, Measured], two: dict[str, Measured], n_rows: int) -> None:
    print(
        f"| Report of {n_rows / 1e6:g}M rows | One worker | Two workers | Speed-up "
        "| Peak memory of one of two | Bytes exchanged per row |\n|---|--:|--:|--:|--:|--:|"
    )
    for name, pair in two.items():
        alone = one[name]
        print(
            f"| {name} | {alone.seconds:.1f} s | {pair.seconds:.1f} s "
            f"| {alone.seconds / pair.seconds:.1f}× | {pair.peak_bytes / 1e6:.0f} MB "
            f"| {pair.bytes_sent / n_rows:.2g} |"
        )


def print_estimate(two: dict[str, Measured], n_rows: int) -> None:
    """Of two workers' data half stays where it is; of a hundred's, next to none."""
    print(
        f"\n| Estimate for {ESTIMATED_ROWS / 1e9:g} billion rows | Bytes exchanged "
        f"| Time on {ESTIMATED_WORKERS} one-core workers, at best |\n|---|--:|--:|"
    )
    for name, pair in two.items():
        rounds = n_rounds(math.ceil(ESTIMATED_ROWS / RANGE_ENTRIES)) if "exact" in name else 1
        scale = 2 * ESTIMATED_ROWS / n_rows
        gigabytes = pair.bytes_sent * scale * rounds / 1e9
        seconds = pair.seconds * scale * rounds / ESTIMATED_WORKERS
        print(f"| {name} | {float(f'{gigabytes:.2g}'):g} GB | {float(f'{seconds:.2g}'):g} s |")


def main(millions: int = 20) -> None:
    os.environ["POLARS_MAX_THREADS"] = "1"  # or one worker would use the other's core too
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, millions)
        one, two = fastest_runs(folder, 1), fastest_runs(folder, 2)
        for report, arguments in REPORTS.items():
            rows = pl.scan_parquet(folder)
            local = pe.report(rows, truth="y", pred="p", **arguments).collect()
            for runs in (one, two):
                assert_frame_equal(runs[report].result, local, rel_tol=1e-9, abs_tol=1e-12)
    print_measured(one, two, millions * FILE_ROWS)
    print_estimate(two, millions * FILE_ROWS)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
