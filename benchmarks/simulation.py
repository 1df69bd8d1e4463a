"""How often intervals cover the true value, and how often tests raise an alarm.

Run `python benchmarks/simulation.py [--trials 1000] [intervals] [compare] [segments]`.
It prints tables of docs/validation.md.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtr, ndtri

import polars_eval as pe

REGRESSION = ["mae", "r2"]
CLASSIFICATION = ["accuracy", "f1", "log_loss", "roc_auc", "average_precision"]
METRICS = REGRESSION + CLASSIFICATION
ALPHA = 0.05
TRIALS_PER_CALL = 50  # groups of one call share their seed, so each call gets a new one
POPULATION = 4_000_000
SEPARATION = 1.2  # between the classes' scores, in standard deviations
WITHIN_CLUSTER = 0.3  # correlation of each random term


@dataclass(frozen=True)
class World:
    """A population, with two equally good models of it, and how a test set is drawn."""

    name: str
    rows: int = 1000
    positives: float = 0.3
    skewed: bool = False
    weighted: bool = False
    clusters: int | None = None

    def draw(self, trials: int, rng: np.random.Generator) -> pl.DataFrame:
        n = trials * self.rows
        cluster = np.arange(n) // (self.rows // (self.clusters or self.rows))

        def normal() -> np.ndarray:
            shared = WITHIN_CLUSTER if self.clusters else 0.0
            of_cluster = rng.normal(size=cluster[-1] + 1)[cluster]
            return np.sqrt(shared) * of_cluster + np.sqrt(1 - shared) * rng.normal(size=n)

        label, amount, common = normal() < ndtri(self.positives), 2 * normal(), normal()
        columns = {"trial": np.arange(n) // self.rows, "cluster": cluster}
        columns |= {"label": label, "amount": amount}
        for model in ("a", "b"):
            noise = (common + normal()) / np.sqrt(2)
            evidence = SEPARATION * (noise + SEPARATION * (label - 0.5))
            columns[f"score_{model}"] = expit(logit(self.positives) + evidence)
            columns[f"amount_{model}"] = amount + (np.exp(noise) if self.skewed else noise)
        # Rows with a large common error weigh more, so that ignoring the weights would show.
        columns["weight"] = rng.lognormal(0, 0.5, n) * (0.5 + ndtr(common))
        return pl.DataFrame(columns)

    def arguments(self, metric: str, models: str = "a") -> dict:
        truth, pred = ("amount", "amount") if metric in REGRESSION else ("label", "score")
        return {
            "truth": truth,
            "pred": {model: f"{pred}_{model}" for model in models},
            "weight": "weight" if self.weighted else None,
            # At 0.5, a rare class is hardly ever flagged.
            "threshold": min(0.5, 4 * self.positives),
        }

    @property
    def cluster(self) -> str | None:
        return "cluster" if self.clusters else None


PLAIN = World("Independent rows")
WEIGHTED = World("Weights", weighted=True)
CLUSTERED = World("200 clusters", clusters=200)
RARE = World("4% positives", positives=0.04)
SKEWED = World("Lognormal errors", skewed=True)
FEW_CLUSTERS = World("10 clusters", clusters=10)
CASES = [
    (PLAIN, METRICS),
    (WEIGHTED, METRICS),
    (CLUSTERED, METRICS),
    (RARE, CLASSIFICATION),
    (SKEWED, REGRESSION),
    (FEW_CLUSTERS, METRICS),
]


def calls(world: World, trials: int) -> Iterator[tuple[int, pl.DataFrame]]:
    for seed, done in enumerate(range(0, trials, TRIALS_PER_CALL)):
        rng = np.random.default_rng([1, seed])
        yield seed, world.draw(min(TRIALS_PER_CALL, trials - done), rng)


def true_values(world: World, metrics: list[str], rows: int = POPULATION) -> dict[str, float]:
    """Of one large draw. Clusters do not change how a single row is distributed."""
    population = replace(world, clusters=None).draw(rows // world.rows, np.random.default_rng(0))
    return {m: pe.report(population, **world.arguments(m), metrics=m)[m].item() for m in metrics}


def coverage(world: World, metric: str, truth: float, trials: int, **options) -> float:
    """A trial without an interval counts as a miss."""
    options |= world.arguments(metric) | {"metrics": metric, "cluster": world.cluster}
    found = pl.concat(
        pe.intervals(rows, by="trial", seed=seed, **options) for seed, rows in calls(world, trials)
    )
    return ((found["lower"] <= truth) & (truth <= found["upper"])).sum() / trials


def rejections(world: World, metric: str, trials: int, **options) -> float:
    options |= world.arguments(metric, "ab") | {"metrics": metric, "cluster": world.cluster}
    found = pl.concat(
        pe.compare(rows, reference="a", by="trial", seed=seed, **options)
        for seed, rows in calls(world, trials)
    )
    return (found["p_value"] < ALPHA).sum() / trials


def alarms(world: World, metric: str, trials: int, segments: int, planted: bool = False) -> float:
    """How often any segment is reported; or, if one is `planted`, how often it comes first."""
    segment = pl.int_range(pl.len()) % segments
    is_weak, worse = segment == 0, {}
    if planted:  # its scores come from other rows, and its errors are twice as large
        score, amount = pl.col("score_a"), pl.col("amount_a")
        worse["score_a"] = pl.when(is_weak).then(score.reverse()).otherwise(score)
        worse["amount_a"] = pl.when(is_weak).then(2 * amount - pl.col("amount")).otherwise(amount)
    options = world.arguments(metric) | {"metric": metric, "over": "s", "min_rows": 5}
    found = pl.concat(
        pe.weak_segments(
            rows.with_columns(**worse, s=segment.cast(pl.String)), by="trial", seed=seed, **options
        )
        .group_by("trial")
        .first()
        for seed, rows in calls(world, trials)
    )
    is_named = (found["segment"] == "s = 0") | (not planted)
    return ((found["p_adjusted"] < ALPHA) & is_named).sum() / trials


Row = tuple[str, dict[str, float]]


def interval_rows(trials: int) -> Iterator[Row]:
    for world, metrics in CASES:
        truths = true_values(world, metrics)
        yield world.name, {m: coverage(world, m, truths[m], trials) for m in metrics}


def compare_rows(trials: int) -> Iterator[Row]:
    for world in (PLAIN, WEIGHTED, FEW_CLUSTERS):
        yield world.name, {m: rejections(world, m, trials, resamples=200) for m in METRICS}


def segment_rows(trials: int) -> Iterator[Row]:
    metrics = ["mae", "accuracy", "f1", "log_loss", "roc_auc"]
    for world, chosen in [
        (PLAIN, metrics),
        (WEIGHTED, ["mae", "accuracy", "log_loss"]),
        (SKEWED, ["mae"]),
    ]:
        large = replace(world, rows=200 * 30)
        yield f"Noise: {world.name.lower()}", {m: alarms(large, m, trials, 200) for m in chosen}
    yield "One of 5 is weak", {m: alarms(PLAIN, m, trials, 5, planted=True) for m in metrics}


TABLES: dict[str, tuple[str, Callable[[int], Iterator[Row]]]] = {
    "intervals": ("Coverage, %", interval_rows),
    "compare": ("p < 0.05, %", compare_rows),
    "segments": ("Reported, %", segment_rows),
}


def print_table(title: str, rows: Iterable[Row]) -> None:
    print(f"\n| {title} | {' | '.join(METRICS)} |\n|---|{'--:|' * len(METRICS)}")
    for name, shares in rows:
        cells = [f"{100 * shares[m]:.1f}" if m in shares else "" for m in METRICS]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--trials", type=int, default=1000)
    arguments = parser.parse_args()
    for name in arguments.tables or TABLES:
        title, rows = TABLES[name]
        print_table(title, rows(arguments.trials))


if __name__ == "__main__":
    main()
