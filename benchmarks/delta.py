"""The time and memory of default intervals, beside the report of the same metrics and two peers.

Run `python benchmarks/delta.py [memory] [speed] [peers]`.
"""

import os
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import polars as pl
from timing import best_times

import polars_eval as pe

ROWS, FEWER_ROWS, PEER_RESAMPLES = 1_000_000, 100_000, 1000
DESIGNS = {"default": {}, "cluster=": {"cluster": "who"}, "time=": {"time": "when"}}


def frame(kind: str, rows: int = ROWS, n_models: int = 2) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    if kind == "binary":
        truth = rng.random(rows) < 0.3
        models = [1 / (1 + np.exp(-rng.normal(truth - 0.5))) for _ in range(n_models)]
    else:
        truth = rng.normal(size=rows)
        errors = rng.normal if kind == "normal" else rng.lognormal
        models = [truth + errors(size=rows) for _ in range(n_models)]
    keys = {"who": rng.integers(rows // 20, size=rows), "when": rng.integers(365, size=rows)}
    return pl.DataFrame({"y": truth, **{f"m{at}": m for at, m in enumerate(models)}, **keys})


def cases() -> dict[str, tuple[Callable[[], pl.DataFrame], object, Callable[..., object]]]:
    """Each case's rows, the metrics of its report, and its verb."""
    binary, many = partial(frame, "binary"), partial(frame, "binary", FEWER_ROWS, 10)
    intervals = partial(pe.intervals, metrics="regression")
    return {
        "intervals, binary": (binary, "binary", partial(pe.intervals, metrics="binary")),
        "compare, binary": (
            binary,
            "binary",
            partial(pe.compare, metrics="binary", reference="m0"),
        ),
        "intervals, regression": (partial(frame, "normal"), "regression", intervals),
        "the same, lognormal errors": (partial(frame, "lognormal"), "regression", intervals),
        "leaderboard of 10": (many, "roc_auc", partial(pe.leaderboard, metric="roc_auc")),
    }


def shared(df: pl.DataFrame) -> dict[str, object]:
    return {"truth": "y", "pred": [name for name in df.columns if name.startswith("m")]}


def speed() -> None:
    print(f"| Work | Report | {' | '.join(DESIGNS)} |\n|---|--:|--:|--:|--:|")
    for name, (rows, metrics, verb) in cases().items():
        df = rows()
        runs = [partial(verb, df, **shared(df), **design) for design in DESIGNS.values()]
        base, *times = best_times(partial(pe.report, df, **shared(df), metrics=metrics), *runs)
        cells = " | ".join(f"{seconds / base:.1f}× ({seconds:.2f} s)" for seconds in times)
        print(f"| {name} | {base:.3f} s | {cells} |")


def peers() -> None:
    """One model's default interval, beside each peer's 1,000 resamples."""
    import rapidstats
    from scipy.stats import bootstrap

    scores, amounts = frame("binary", FEWER_ROWS), frame("normal", FEWER_ROWS)
    errors = (amounts["m0"] - amounts["y"]).to_numpy()
    rapid = rapidstats.Bootstrap(iterations=PEER_RESAMPLES, seed=0)

    def ours(df: pl.DataFrame, metric: str) -> tuple[float, float]:
        return pe.intervals(df, truth="y", pred="m0", metrics=metric)["lower", "upper"].row(0)

    def scipy_rmse() -> tuple[float, float]:
        def rmse(values: np.ndarray, axis: int) -> np.ndarray:
            return np.sqrt(np.mean(values**2, axis=axis))

        options = {"n_resamples": PEER_RESAMPLES, "batch": 50, "method": "percentile", "rng": 0}
        return tuple(bootstrap((errors,), rmse, **options).confidence_interval)

    pairs = {
        "average_precision, rapidstats": (
            partial(ours, scores, "average_precision"),
            lambda: rapid.average_precision(scores["y"], scores["m0"])[::2],
        ),
        "rmse, rapidstats": (
            partial(ours, amounts, "rmse"),
            lambda: rapid.root_mean_squared_error(amounts["y"], amounts["m0"])[::2],
        ),
        "rmse, scipy.stats.bootstrap": (partial(ours, amounts, "rmse"), scipy_rmse),
    }
    for name, (own, peer) in pairs.items():
        own_time, peer_time = best_times(own, peer)
        bounds = " against ".join("{:.4f} to {:.4f}".format(*each()) for each in (own, peer))
        print(f"{name}: {peer_time / own_time:.0f} times as fast ({own_time:.3f} s); {bounds}")


def peak_memory(name: str, method: str) -> float:
    """In MB, for this whole process. A bootstrap's peak does not grow with its resamples."""
    rows, _, verb = cases()[name]
    df = rows()
    verb(df, **shared(df), **({"resamples": 20} if method == "resampled" else {}))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def memory() -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for name in cases():
            peaks = {
                m: fresh.submit(peak_memory, name, m).result() for m in ("default", "resampled")
            }
            print(name, *(f"{method} {peak:.0f} MB" for method, peak in peaks.items()), sep="; ")


if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    for part in (memory, speed, peers):  # a child process inherits its parent's peak memory
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
