"""Coverage and width where intervals are hard to get right, beside the method that "auto" avoids.

Run `python benchmarks/hard_cases.py [--trials 1000] [auc] [ece] [ks] [macro] [counts] [noted]`.
It prints tables of docs/validation.md.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri

import polars_eval as pe

TRIALS_PER_CALL = 50  # groups of one call share their seed, so each call gets a new one
POPULATION = 4_000_000
RESAMPLES = 200

Rng = np.random.Generator
Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Case:
    """`draw` gives `y`, `p` and perhaps more for so many rows, a trial's `rows` after another's."""

    name: str
    metric: str | pe.Metric
    rows: int
    draw: Callable[[int, Rng], Columns]
    truth: float | None = None
    options: dict = field(default_factory=dict)

    def true_value(self) -> float:
        """Known, or else that of one large draw."""
        if self.truth is not None:
            return self.truth
        rows = pl.DataFrame(self.draw(POPULATION, np.random.default_rng(0)))
        weight = self.options.get("weight")
        found = pe.report(rows, truth="y", pred="p", weight=weight, metrics={"m": self.metric})
        return found["m"].item()

    def results(self, trials: int, verb: Callable = pe.intervals, **options) -> pl.DataFrame:
        options = {"metrics": self.metric, "resamples": RESAMPLES, **self.options, **options}
        found = []
        for seed, done in enumerate(range(0, trials, TRIALS_PER_CALL)):
            n = min(TRIALS_PER_CALL, trials - done) * self.rows
            rows = pl.DataFrame(self.draw(n, np.random.default_rng([2, seed])))
            rows = rows.with_columns(trial=np.arange(n) // self.rows)
            found.append(verb(rows, truth="y", pred="p", by="trial", seed=seed, **options))
        return pl.concat(found)

    def weighted(self) -> "Case":
        """With weights that say nothing about a row, so that the true value stays."""

        def draw(n: int, rng: Rng) -> Columns:
            return self.draw(n, rng) | {"w": rng.lognormal(0, 0.7, n)}

        return replace(self, name=f"{self.name}, weights", draw=draw, options={"weight": "w"})


def covers(truth: float) -> pl.Expr:
    """A trial without an interval counts as a miss."""
    return pl.lit(truth).is_between("lower", "upper").fill_null(False)


def binormal(auc: float, positives: int, negatives: int = 1000, spread: float = 1.0) -> Case:
    """The positives' scores have `spread` times the negatives' standard deviation."""
    rows, shift = positives + negatives, ndtri(auc) * np.hypot(1, spread)

    def draw(n: int, rng: Rng) -> Columns:
        y, noise = np.arange(n) % rows < positives, rng.normal(size=n)
        return {"y": y, "p": np.where(y, shift + spread * noise, noise)}

    name = f"AUC {auc}, {positives} of {rows:,} positive"
    return Case(
        name + (f", spread × {spread:g}" if spread != 1 else ""), "roc_auc", rows, draw, auc
    )


def separated(ks: float, positives: int, negatives: int) -> Case:
    case = binormal(0.5, positives, negatives)

    def draw(n: int, rng: Rng) -> Columns:
        columns = case.draw(n, rng)
        return columns | {"p": columns["p"] + columns["y"] * 2 * ndtri((1 + ks) / 2)}

    return Case(f"ks {ks}, {positives:,} of {case.rows:,} positive", "ks", case.rows, draw, ks)


def forecasts(rows: int, slope: float = 1.0, base: float = 0.3, **options) -> Case:
    """A `slope` above 1 makes them overconfident."""

    def draw(n: int, rng: Rng) -> Columns:
        odds = rng.normal(logit(base), 1.2, n)
        return {"y": rng.random(n) < expit(odds), "p": expit(slope * odds)}

    name = "Calibrated" if slope == 1 else f"Logits × {slope}"
    name += f", {rows:,} rows" + (", rare positives" if base < 0.1 else "")
    name += "".join(f", {option}={value!r}" for option, value in options.items())
    return Case(name, pe.Metric("ece", **options), rows, draw, 0.0 if slope == 1 else None)


def classes(metric: str, count: int, rarest: float, rows: int, known: float = 0.8) -> Case:
    """Shares fall geometrically to the `rarest`. The model guesses by them where not `known`."""
    ratio = brentq(lambda r: rarest * (r ** np.arange(count)).sum() - 1, 1, 1 / rarest)
    shares = rarest * ratio ** np.arange(count)

    def draw(n: int, rng: Rng) -> Columns:
        y, guess = rng.choice(count, (2, n), p=shares / shares.sum())
        return {"y": y, "p": np.where(rng.random(n) < known, y, guess)}

    name = f"{metric}, {count} classes, {rarest * rows:g} of {rows:,} in the rarest"
    name += "" if known == 0.8 else f", {known:.0%} known"
    return Case(name, pe.Metric("f1", average="macro") if metric == "f1" else metric, rows, draw)


def in_clusters(case: Case) -> Case:
    """Of two independent rows each, so that only the method changes."""

    def draw(n: int, rng: Rng) -> Columns:
        return case.draw(n, rng) | {"user": np.arange(n) % (case.rows // 2)}

    return replace(case, name=f"{case.name}, `cluster=`", draw=draw, options={"cluster": "user"})


def paired(case: Case, reference: Case, name: str, *, same_noise: bool = False) -> Case:
    """Both must draw the same truth, at least from the same seed."""

    def draw(n: int, rng: Rng) -> Columns:
        own, other = rng.integers(2**32, size=2)
        theirs = reference.draw(n, np.random.default_rng(own if same_noise else other))
        return case.draw(n, np.random.default_rng(own)) | {"q": theirs["p"]}

    truth, name = case.true_value() - reference.true_value(), f"{case.name}, `compare` with {name}"
    return replace(case, name=name, draw=draw, truth=truth, options={"reference": "q"})


def tallied(metric: str, total: int) -> Case:
    """A row per class and each of 20 scores, with the count of such rows among `total`."""
    score = np.tile((np.arange(20) + 0.5) / 20, 2)
    y = np.arange(40) < 20
    chance = (1 - score) * np.where(y, score, 1 - score)
    chance /= chance.sum()

    def draw(n: int, rng: Rng) -> Columns:
        counts = rng.multinomial(total, chance, n // len(y))
        return {"y": np.resize(y, n), "p": np.resize(score, n), "c": counts.ravel()}

    population = pl.DataFrame({"y": y, "p": score, "c": chance})
    truth = pe.report(population, truth="y", pred="p", weight="c", metrics=metric)[metric].item()
    return Case(f"{metric}, {total:,} rows", metric, len(y), draw, truth)


AUC = [
    *(binormal(auc, positives) for auc in (0.95, 0.99) for positives in (20, 50)),
    binormal(0.99, 20, 20),
    binormal(0.99, 200),
    binormal(0.95, 20, spread=4),
    binormal(0.95, 120, spread=2),
    binormal(0.75, 5),
    binormal(0.75, 20),
    binormal(0.97, 50).weighted(),
]
ECE = [
    forecasts(200),
    forecasts(2000),
    forecasts(2000, bins=20, strategy="quantile"),
    forecasts(500, base=0.01),
    forecasts(100, slope=2, base=0.01),
    forecasts(2000).weighted(),
    forecasts(1000, slope=1.2),
    forecasts(5000, slope=2),
]
KS = [
    separated(0.05, 300, 700),
    separated(0.5, 300, 700),
    separated(0, 300, 700),
    separated(0.1, 30, 170),
    separated(0.1, 300, 700).weighted(),
    separated(0.9, 300, 700),
    separated(0.9, 10, 190),
]
MACRO = [
    classes(metric, *setting)
    for setting in [(5, 0.01, 500), (2, 0.02, 500), (5, 0.01, 1000, 0.95), (20, 0.005, 1000)]
    for metric in ("f1", "balanced_accuracy")
]
MACRO.append(classes("f1", 5, 0.01, 1000).weighted())


Table = Iterator[list[str]]


def cell(found: pl.DataFrame, truth: float) -> str:
    width = (found["upper"] - found["lower"]).mean()
    return f"{100 * found.select(covers(truth).mean()).item():.1f} ({width:#.2g})"


def beside(cases: list[Case], title: str, avoided: str, compared: int, trials: int) -> Table:
    """The `avoided` method may be slow, so only the first few cases are `compared` with it."""
    yield [title, '`"auto"`', f'`"{avoided}"`']
    for at, case in enumerate(cases):
        truth = case.true_value()
        other = cell(case.results(trials, method=avoided), truth) if at < compared else ""
        yield [case.name, cell(case.results(trials), truth), other]


def counts(trials: int) -> Table:
    yield ["40 rows of counts", "`counts=`", "as `weight=`"]
    for total in (2000, 5 * 10**9):
        for case in (tallied(metric, total) for metric in ("accuracy", "roc_auc", "f1")):
            found = (case.results(trials, **{argument: "c"}) for argument in ("counts", "weight"))
            yield [case.name, *(cell(each, case.true_value()) for each in found)]


def noted(trials: int) -> Table:
    yield ["No safer method", "Covered, %", "Missed without a note, %"]
    for case in [
        in_clusters(binormal(0.99, 50, 350)),
        in_clusters(forecasts(200)),
        in_clusters(separated(0.05, 150, 350)),
        paired(binormal(0.99, 40), binormal(0.97, 40), "0.97"),
        paired(forecasts(200), forecasts(200, slope=1.5), "logits × 1.5", same_noise=True),
    ]:
        found = case.results(trials, pe.compare if "reference" in case.options else pe.intervals)
        hit = covers(case.true_value())
        shares = found.select(hit=hit, silent=~hit & pl.col("note").is_null()).mean().row(0)
        yield [case.name, *(f"{100 * share:.1f}" for share in shares)]


TABLES: dict[str, Callable[[int], Table]] = {
    "auc": partial(beside, AUC, "`roc_auc`", "delong", len(AUC)),
    "ece": partial(beside, ECE, "`ece`", "bootstrap", 1),
    "ks": partial(beside, KS, "`ks`", "bootstrap", 2),
    "macro": partial(beside, MACRO, "Macro averages", "bootstrap", 2),
    "counts": counts,
    "noted": noted,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--trials", type=int, default=1000)
    arguments = parser.parse_args()
    for name in arguments.tables or TABLES:
        rows = TABLES[name](arguments.trials)
        print(f"\n| {' | '.join(next(rows))} |\n|---|--:|--:|")
        for row in rows:
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
