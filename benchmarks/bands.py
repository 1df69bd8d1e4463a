"""How often the curves' bands, and the calibration metrics' intervals, cover the true value.

Run `python benchmarks/bands.py [--trials 1000] [bands] [metrics]`.
It prints tables of docs/validation.md.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, ndtri

import polars_eval as pe

SEPARATION = 1.2  # between the classes' scores, in standard deviations
FIXED_FPR, FIXED_RECALL = (0.05, 0.2, 0.5), (0.2, 0.5, 0.8)
METRICS = [
    "calibration_slope",
    "calibration_intercept",
    "brier_discrimination",
    "brier_miscalibration",
]
ROWS_PER_CALL = 500_000
TRIALS_PER_SEED = 50  # the groups of one call to `intervals` share their seed


@dataclass(frozen=True)
class World:
    """Normal scores in each class. `p` is the true `risk` with its logit times `confidence`."""

    name: str
    rows: int = 1000
    positives: float = 0.3
    weights: str | None = None
    confidence: float = 1.0

    def draw(self, trials: int, rng: np.random.Generator) -> pl.DataFrame:
        n = trials * self.rows
        kept = 0.25 if self.weights == "sampled" else 1.0  # of the negatives
        y = rng.random(n) < self.positives / (self.positives + kept * (1 - self.positives))
        log_odds = self.log_odds(rng.normal(size=n) + SEPARATION * y)
        weight = np.where(y, 1.0, 1 / kept) if kept < 1 else rng.lognormal(0, 0.7, n)
        columns = {"y": y, "p": expit(self.confidence * log_odds), "risk": expit(log_odds)}
        return pl.DataFrame({"trial": np.arange(n) // self.rows, **columns, "w": weight})

    def log_odds(self, score: np.ndarray) -> np.ndarray:
        return logit(self.positives) + SEPARATION * (score - SEPARATION / 2)

    @property
    def arguments(self) -> dict:
        return {"truth": "y", "pred": "p", "by": "trial", "weight": self.weights and "w"}

    def precision(self, recall: np.ndarray) -> np.ndarray:
        found = self.positives * recall
        return found / (found + (1 - self.positives) * ndtr(ndtri(recall) - SEPARATION))

    def metrics(self) -> dict[str, float]:
        """The population's values, by integrating over its scores."""
        score = np.linspace(-9, 10, 20_001)
        density = (1 - self.positives) * np.exp(-(score**2) / 2)
        density += self.positives * np.exp(-((score - SEPARATION) ** 2) / 2)
        density, log_odds = density / density.sum(), self.log_odds(score)
        risk, said = expit(log_odds), self.confidence * log_odds
        values = [
            1 / self.confidence,
            brentq(lambda shift: density @ (expit(said + shift) - risk), -5, 5),
            density @ (risk - self.positives) ** 2,
            density @ (expit(said) - risk) ** 2,
        ]
        return dict(zip(METRICS, values, strict=True))


BAND_WORLDS = [
    World("1,000 rows"),
    World("200 rows", rows=200),
    World("5,000 rows, 2% positive", rows=5000, positives=0.02),
    World("1,000 rows, uneven weights", weights="uneven"),
    World("1,000 rows, negatives sampled 1 in 4", positives=0.1, weights="sampled"),
]
METRIC_WORLDS = [
    World("Calibrated", rows=300),
    World("Overconfident", rows=300, confidence=2),
    World("Overconfident, uneven weights", rows=300, confidence=2, weights="uneven"),
]


def holds(rows: pl.DataFrame, truth: np.ndarray | pl.Series | float) -> np.ndarray:
    lower, upper = rows["lower"].to_numpy(), rows["upper"].to_numpy()
    return (lower - 1e-12 <= np.asarray(truth)) & (np.asarray(truth) <= upper + 1e-12)


def first_from(curve: pl.DataFrame, axis: str, place: float) -> pl.DataFrame:
    return curve.filter(pl.col(axis) >= place).unique("trial", keep="first", maintain_order=True)


def middle_bins(df: pl.DataFrame, curve: pl.DataFrame) -> pl.DataFrame:
    """The bin of each trial's median row, with the true `risk` of its rows."""
    of_rows = curve.select(pl.int_range(pl.len()).repeat_by("n").explode(empty_as_null=False))
    rows = df.sort("trial", "p").with_columns(at=of_rows.to_series())
    risk = rows.group_by("at").agg((pl.col("risk") * pl.col("w")).sum() / pl.sum("w"))
    middle = pl.len() // 2
    middles = rows.group_by("trial").agg(
        at=pl.col("at").get(middle), median_risk=pl.col("risk").get(middle)
    )
    return curve.with_columns(at=pl.int_range(pl.len())).join(middles.join(risk, "at"), "at")


def band_trials(world: World, df: pl.DataFrame, seed: int) -> Iterator[tuple[str, np.ndarray]]:
    roc = pe.roc_curve(df, **world.arguments, level=0.95)
    for fpr in FIXED_FPR:
        rows = first_from(roc, "fpr", fpr)
        yield f"ROC, fpr {fpr}", holds(rows, ndtr(ndtri(rows["fpr"].to_numpy()) + SEPARATION))
    pr = pe.pr_curve(df, **world.arguments, level=0.95)
    for recall in FIXED_RECALL:
        rows = first_from(pr, "recall", recall)
        yield f"PR, recall {recall}", holds(rows, world.precision(rows["recall"].to_numpy()))
    for strategy in ("quantile", "isotonic"):
        curve = pe.calibration_curve(df, **world.arguments, strategy=strategy, level=0.95)
        rows = middle_bins(df if world.weights else df.with_columns(w=1.0), curve)
        yield f"Middle {strategy} bin", holds(rows, rows["risk"])
    yield "… against its median row's risk", holds(rows, rows["median_risk"])


def metric_trials(world: World, df: pl.DataFrame, seed: int) -> Iterator[tuple[str, np.ndarray]]:
    found = pe.intervals(df, **world.arguments, metrics=METRICS, resamples=200, seed=seed)
    for name, truth in world.metrics().items():
        yield f"`{name}`", holds(found.filter(metric=name), truth)


def table(worlds: list[World], run: Callable, trials: int, most_per_call: int) -> None:
    cells: dict[str, dict[str, list[np.ndarray]]] = {}
    for number, world in enumerate(worlds):
        rng, per_call = np.random.default_rng(number), ROWS_PER_CALL // world.rows
        per_call = min(per_call, most_per_call)
        for done in range(0, trials, per_call):
            for row, hits in run(world, world.draw(min(per_call, trials - done), rng), done):
                cells.setdefault(row, {}).setdefault(world.name, []).append(hits)
    print("| |", " | ".join(world.name for world in worlds), "|")
    print("|---|" + "--:|" * len(worlds))
    for row, each in cells.items():
        shares = (f"{100 * np.concatenate(hits).mean():.1f}" for hits in each.values())
        print(f"| {row} |", " | ".join(shares), "|", flush=True)
    print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("tables", nargs="*", default=["bands", "metrics"])
    options = parser.parse_args()
    if "bands" in options.tables:
        table(BAND_WORLDS, band_trials, options.trials, options.trials)
    if "metrics" in options.tables:
        table(METRIC_WORLDS, metric_trials, options.trials, TRIALS_PER_SEED)
