"""Time and peak heap of verbs over Parquet files, as the data grows a hundredfold.

Each case runs in its own process, and is stopped if it passes the cap. Linux only.

Run: python benchmarks/memory.py [MILLIONS OF ROWS ...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import polars_eval as pe

CAP_MB = 12_000
ROWS_PER_FILE = 2_000_000
BINARY = {"truth": "y", "pred": "p"}
PRESET = {**BINARY, "metrics": "binary", "approx_bins": 1024}
CASES = {
    "report of totals, 100 groups": lambda rows: pe.report(
        rows, **BINARY, metrics=["log_loss", "brier", "accuracy", "f1"], by="g"
    ),
    "weighted regression report": lambda rows: pe.report(
        rows, **BINARY, metrics="regression", weight="w", by="g"
    ),
    "multiclass report": lambda rows: pe.report(
        rows, truth="label", pred="guess", metrics="multiclass", by="g"
    ),
    "confusion_matrix": lambda rows: pe.confusion_matrix(rows, **BINARY, by="g"),
    "sweep at 101 thresholds": lambda rows: pe.threshold_sweep(rows, **BINARY, thresholds=101),
    "roc_auc, approx_bins=4096": lambda rows: pe.report(
        rows, **BINARY, metrics="roc_auc", approx_bins=4096
    ),
    "binary preset, approx_bins=1024: report": lambda rows: pe.report(rows, **PRESET),
    "binary preset, approx_bins=1024: streaming intervals": lambda rows: pe.intervals(
        rows, **PRESET, method="streaming"
    ),
    "exact roc_auc": lambda rows: pe.report(rows, **BINARY, metrics="roc_auc"),
    "exact roc_auc, 100 groups": lambda rows: pe.report(rows, **BINARY, metrics="roc_auc", by="g"),
    "exact weighted roc_auc": lambda rows: pe.report(rows, **BINARY, metrics="roc_auc", weight="w"),
}


def write_file(path: Path, seed: int) -> None:
    rng, n = np.random.default_rng(seed), ROWS_PER_FILE
    y, label = (rng.random(n) < 0.3).astype(np.int64), rng.integers(0, 10, n)
    columns = {
        "y": y,
        "p": 1 / (1 + np.exp(0.8 - 1.2 * y - rng.normal(size=n))),
        "w": rng.integers(1, 9, n) / 4,
        "g": rng.integers(0, 100, n),
        "label": label,
        "guess": np.where(rng.random(n) < 0.7, label, rng.integers(0, 10, n)),
    }
    pl.DataFrame(columns).write_parquet(path)


def heap_mb(pid: int) -> float:
    """Anonymous memory: mapped files belong to the system's cache, which gives way when it must."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1000 for line in lines if line.startswith("RssAnon")), 0)


def measure(case: str, files: list[Path]) -> str:
    command = [sys.executable, __file__, "--case", case, *files]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        peak = 0.0
        while child.poll() is None:
            if (peak := max(peak, heap_mb(child.pid))) > CAP_MB:
                child.kill()
                return "over the cap"
            time.sleep(0.005)
        seconds = float(child.communicate()[0])
    return f"{seconds:.2f} s, {peak:,.0f} MB"


def run_case(case: str, files: list[str]) -> None:
    start = time.perf_counter()
    CASES[case](pl.scan_parquet(files)).collect()
    print(time.perf_counter() - start)


def main(*millions: int, only: str = "") -> None:
    sizes = millions or (2, 20, 200)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{at}.parquet") for at in range(max(sizes) // 2)]
        for seed, path in enumerate(files):
            write_file(path, seed)
        print("| Work | " + " | ".join(f"{size}M rows" for size in sizes) + " |")
        print("|---|" + "--:|" * len(sizes))
        for case in (case for case in CASES if only in case):
            cells = [measure(case, files[: size // 2]) for size in sizes]
            print(f"| {case} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--case"]:
        run_case(sys.argv[2], sys.argv[3:])
    else:
        main(*map(int, sys.argv[1:]))
