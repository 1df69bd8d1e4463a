"""Intervals in one pass: how often they cover, and what they cost beside the same report.

Run: python benchmarks/streaming.py coverage [TRIALS]
     python benchmarks/streaming.py cost [MILLIONS OF ROWS ...]
"""

import sys

import memory
import numpy as np
import polars as pl
from scipy.special import expit

import polars_eval as pe

METRICS = {
    "mae": "x",
    "r2": "x",
    "f1": "y",
    "log_loss": "y",
    "roc_auc": "y",
    "average_precision": "y",
}
N_ROWS, TRIALS_AT_ONCE = 10_000, 50


def draw(rng: np.random.Generator, n: int, cluster_size: int) -> pl.DataFrame:
    """Within a cluster, each random term has a correlation of 0.3."""

    def normal() -> np.ndarray:
        shared = rng.normal(size=n // cluster_size).repeat(cluster_size)
        return np.sqrt(0.3) * shared + np.sqrt(0.7) * rng.normal(size=n)

    x, noise, other = normal(), normal(), normal()
    y = x > 0.524
    return pl.DataFrame(
        {
            "x": x,
            "y": y,
            "of x": x + 0.6 * noise,
            "of y": expit(noise + 1.2 * y - 1),
            "rival of x": x + 0.6 * (0.8 * noise + 0.6 * other),
            "rival of y": expit(0.8 * noise + 0.6 * other + 1.2 * y - 1),
            "w": np.exp(0.4 * abs(noise) + 0.3 * normal()),
            "cluster": np.arange(n) // cluster_size,
            "trial": np.arange(n) // N_ROWS,
        }
    )


def covered(cluster_size: int, weight: str | None, paired: bool, trials: int) -> list[float]:
    rng, hits = np.random.default_rng(0), {name: [] for name in METRICS}
    population = draw(rng, 4_000_000, 1)
    true = {
        name: population.select(getattr(pe, name)(f"of {y}", truth=y, weight=weight)).item()
        for name, y in METRICS.items()
    }
    for seed in range(trials // TRIALS_AT_ONCE):
        rows = draw(rng, N_ROWS * TRIALS_AT_ONCE, cluster_size)
        for y in "xy":
            asked = {"truth": y, "pred": f"of {y}", "weight": weight, "by": "trial", "seed": seed}
            asked |= {"metrics": [name for name in METRICS if METRICS[name] == y]}
            asked |= {"method": "streaming", "approx_bins": 1024}
            asked |= {"cluster": "cluster" if cluster_size > 1 else None}
            verb, own = (
                (pe.compare, {"reference": f"rival of {y}"}) if paired else (pe.intervals, {})
            )
            for name, lower, upper in verb(rows, **asked, **own)["metric", "lower", "upper"].rows():
                hits[name].append(lower <= (0 if paired else true[name]) <= upper)
    return [100 * np.mean(hits[name]) for name in METRICS]


def coverage(trials: int = 1000) -> None:
    print(f"| 95% intervals that cover, % | {' | '.join(METRICS)} |\n|---|{'--:|' * len(METRICS)}")
    for name, setting in {
        "Independent rows": (1, None, False),
        "500 clusters, with weights": (N_ROWS // 500, "w", False),
        "The difference of two equal models": (1, None, True),
    }.items():
        print(
            f"| {name} | {' | '.join(f'{x:.1f}' for x in covered(*setting, trials))} |", flush=True
        )


if __name__ == "__main__":
    mode, *numbers = sys.argv[1:] or ["cost"]
    if mode == "coverage":
        coverage(*map(int, numbers))
    else:
        memory.main(*map(int, numbers or [20, 200]), only="binary preset")
