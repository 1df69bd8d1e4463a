"""Whether intervals and tests hold for large samples, dependent rows, arms and uneven groups.

Run `python benchmarks/dependence.py [--trials 1000] [PART ...]`, with any of the parts delta, time,
segments, disparity, arms, note and weights. It prints percentages for docs/validation.md.
"""

import argparse
import os
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
from scipy.signal import lfilter
from scipy.special import expit, ndtri

import polars_eval as pe

ALPHA = 0.05
ROWS_PER_CALL = 1_000_000
Draw = Callable[[], dict[str, np.ndarray]]

rng = np.random.default_rng(0)


def batches(draw: Draw, trials: int) -> Iterator[pl.DataFrame]:
    """Stacks the trials, to be told apart with by="trial"."""
    batch = []
    for trial in range(trials):
        batch.append(pl.DataFrame(draw()).with_columns(trial=trial))
        if sum(map(len, batch)) >= ROWS_PER_CALL or trial == trials - 1:
            yield pl.concat(batch)
            batch = []


def run(
    verb: Callable[..., pl.LazyFrame], draw: Draw, trials: int, **given: object
) -> pl.DataFrame:
    given = {"truth": "y", "pred": "a", "by": "trial", **given}
    return pl.concat(verb(rows.lazy(), **given).collect() for rows in batches(draw, trials))


def show(label: str, found: pl.DataFrame, /, **shares: pl.Expr) -> None:
    percent = {
        name: (100 * share.fill_null(False).mean()).round(1) for name, share in shares.items()
    }
    for row in found.group_by("metric", maintain_order=True).agg(**percent).iter_rows(named=True):
        print(f"{label}:", ", ".join(f"{name} {value}" for name, value in row.items()), flush=True)


def covers(draw: Draw, metrics: object, repeats: int, **given: object) -> pl.Expr:
    """Whether an interval holds the value of many samples together."""
    rows = pl.concat(batches(draw, repeats))
    true = pe.report(rows, truth="y", pred="a", metrics=metrics, **given)
    value = pl.col("metric").replace_strict(true.select(pl.col(pl.Float64)).row(0, named=True))
    return value.is_between("lower", "upper")


def autoregressive(n: int, rho: float) -> np.ndarray:
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=n + 100))[100:]


def clustered(ids: np.ndarray, rho: float) -> np.ndarray:
    return np.sqrt(rho) * rng.normal(size=ids.max() + 1)[ids] + np.sqrt(1 - rho) * rng.normal(
        size=len(ids)
    )


def scores(n: int, positives: float, ids: np.ndarray | None = None) -> dict[str, np.ndarray]:
    def noise() -> np.ndarray:
        return rng.normal(size=n) if ids is None else clustered(ids, 0.3)

    y = noise() < ndtri(positives)
    return {"y": y, "a": expit(noise() + 2 * y - 1.5), "b": expit(noise() + 2 * y - 1.5)}


def delta(trials: int) -> None:
    n, binary = 20_000, ["f1", "mcc", "log_loss", "average_precision"]
    ids = np.arange(n) // 200

    def amounts(errors: Callable[..., np.ndarray]) -> Draw:
        return lambda: {"y": (y := 3 * rng.normal(size=n)), "a": y + errors(size=n)}

    def classes() -> dict[str, np.ndarray]:
        y = rng.choice(5, n, p=[0.6, 0.25, 0.1, 0.045, 0.005])
        return {"y": y, "a": np.where(rng.random(n) < 0.7, y, rng.permutation(y))}

    worlds = {
        "10% positives": (lambda: scores(n, 0.1), binary, {}),
        "60 positives": (lambda: scores(n, 0.003), binary, {}),
        "weights": (lambda: scores(n, 0.1) | {"w": rng.lognormal(size=n)}, binary, {"weight": "w"}),
        "100 clusters": (
            lambda: scores(n, 0.1, ids) | {"c": ids},
            [*binary, "roc_auc"],
            {"cluster": "c"},
        ),
        "five classes": (classes, [pe.Metric("f1", average="macro"), "mcc"], {}),
        "normal errors": (amounts(rng.normal), "regression", {}),
        "lognormal errors": (amounts(rng.lognormal), "regression", {}),
    }
    for name, (draw, metrics, given) in worlds.items():
        found = run(pe.intervals, draw, trials, metrics=metrics, **given)
        show(name, found, covered=covers(draw, metrics, 500), delta=pl.col("method") == "delta")


def forecasts(n_times: int, rho: float, worse: float = 1.0) -> Draw:
    def draw() -> dict[str, np.ndarray]:
        a, b = worse * autoregressive(n_times, rho), autoregressive(n_times, rho)
        return {"y": np.zeros(n_times), "a": a, "b": b, "t": np.arange(n_times)}

    return draw


def overlapping() -> dict[str, np.ndarray]:
    """A forecast's error is the sum of the surprises between its origin and its target."""
    origin, horizon = (each.ravel() for each in np.meshgrid(np.arange(120), np.arange(1, 15)))
    walks = rng.normal(size=(2, 135)).cumsum(axis=1)
    a, b = walks[:, origin + horizon] - walks[:, origin]
    return {"y": np.zeros(len(a)), "a": a, "b": b, "t": origin + horizon, "origin": origin}


def outbreak() -> dict[str, np.ndarray]:
    """Most positives come in the last 20 of 120 days. The probabilities are calibrated."""
    day = np.arange(2400) // 20
    chance = expit(rng.normal(np.where(day < 100, -5, 0)))
    return {"y": rng.random(len(day)) < chance, "a": chance, "t": day}


def items(shared: float) -> Draw:
    item, day = np.divmod(np.arange(200 * 28), 28)
    return lambda: {
        "y": np.zeros(len(day)),
        "a": clustered(day, shared),
        "b": clustered(day, shared),
        "t": day,
        "item": item,
    }


def time(trials: int) -> None:
    worlds = {
        **{
            f"AR({rho}), {n} times": (forecasts(n, rho), {})
            for n in (120, 364)
            for rho in (0, 0.5, 0.8)
        },
        "AR(0.8), 28 times": (forecasts(28, 0.8), {}),
        "overlapping horizons": (overlapping, {}),
        "the same, by origin": (overlapping, {"time": "origin"}),
        "200 items × 28 days, shared shocks": (items(0.3), {"per": "item"}),
        "the same, none": (items(0.0), {"per": "item"}),
        "power, 364 independent times": (forecasts(364, 0, worse=1.17), {}),
        "the same, plain test": (forecasts(364, 0, worse=1.17), {"time": None, "method": "delta"}),
    }
    for name, (draw, given) in worlds.items():
        given = {"time": "t", "reference": "b", "metrics": ["mae", "rmse"], **given}
        show(name, run(pe.compare, draw, trials, **given), winners=pl.col("p_value") < ALPHA)
    samples = {
        "AR(0.8), 120 times": (forecasts(120, 0.8), ["mae", "rmse", "median_ae"]),
        "an outbreak": (outbreak, ["recall", "roc_auc", "ece"]),
    }
    for name, (draw, metrics) in samples.items():
        found = run(pe.intervals, draw, trials, metrics=metrics, time="t")
        covered, is_noted = covers(draw, metrics, 4000), pl.col("note").is_not_null()
        show(f"intervals, {name}", found, covered=covered, silent_misses=~covered & ~is_noted)


def users(n_users: int, fault: float = 0.0, rho: float = 0.3) -> Draw:
    """Each user has 20 rows and one site, and site 0 may be worse. Devices differ by row."""
    user = np.arange(20 * n_users) // 20

    def draw() -> dict[str, np.ndarray]:
        site, y = rng.integers(6, size=n_users)[user], rng.random(len(user)) < 0.4
        lead = 0.8 + clustered(user, rho) - fault * (site == 0)
        keys = {
            "user": user,
            "site": site,
            "plan": rng.integers(4, size=n_users)[user],
            "device": rng.integers(3, size=len(user)),
        }
        return {"y": y, "a": expit(np.where(y, lead, -lead)), **keys}

    return draw


def segments(trials: int) -> None:
    for name, draw in {
        "300 users": users(300),
        "60 users": users(60),
        "a fault": users(300, 0.5),
    }.items():
        for metric in ("accuracy", "log_loss", "f1"):
            given = {"metric": metric, "over": ["site", "plan", "device"], "cluster": "user"}
            found = run(pe.weak_segments, draw, trials // (5 if metric == "f1" else 1), **given)
            is_alarm = pl.col("p_adjusted") < ALPHA
            each = found.group_by("trial", "metric").agg(
                any=is_alarm.any(), planted=(is_alarm & (pl.col("segment") == "site = 0")).any()
            )
            show(name, each, alarms=pl.col("any"), found=pl.col("planted"))


def disparity(trials: int) -> None:
    group = np.repeat(np.arange(6), [2000, 800, 300, 100, 50, 20])

    def fair(fault: float = 0.0) -> dict[str, np.ndarray]:
        rows = scores(len(group), 0.3)
        shifted = expit(np.log(rows["a"] / (1 - rows["a"])) - fault * (group == 2) * rows["y"])
        return rows | {"a": shifted, "site": group}

    def losses() -> dict[str, np.ndarray]:
        return {"y": np.zeros(len(group)), "a": rng.lognormal(size=len(group)), "site": group}

    def rare() -> dict[str, np.ndarray]:
        site = np.arange(4000) // 2000
        y = rng.random(4000) < np.where(site, 0.003, 0.4)
        return {"y": y, "a": y & (rng.random(4000) < 0.7), "site": site}

    rates = ["flag_rate", "recall", "roc_auc", "log_loss"]
    worlds = {
        "fair": (fair, rates, {}),
        "lognormal errors": (losses, "mae", {}),
        "a group with about 6 positives": (rare, ["recall", "f1"], {}),
        "a fault": (lambda: fair(1.0), rates, {}),
        "300 users": (users(300), ["accuracy", "log_loss"], {"cluster": "user"}),
        "300 users, a fault": (users(300, 0.5), ["accuracy", "log_loss"], {"cluster": "user"}),
    }
    for name, (draw, metrics, given) in worlds.items():
        given = {"metrics": metrics, "across": "site", **given}
        found = run(pe.disparity, draw, trials // 4, level=0.95, **given)
        show(name, found, p=pl.col("p_value") < ALPHA, lower=pl.col("lower") > 0)
        if "cluster" not in given:
            is_noted = pl.col("note").str.contains("chance").fill_null(False)
            show(f"{name}, no level", run(pe.disparity, draw, trials, **given), unnoted=~is_noted)


def arms(trials: int) -> None:
    def experiment(n: int, *, shared: bool = False, fault: float = 0.0) -> Draw:
        user = np.arange(n) // 20

        def draw() -> dict[str, np.ndarray]:
            is_b = rng.random(n) < 0.3 if shared else (rng.random(n // 20) < 0.3)[user]
            y, lead = rng.random(n) < 0.4, 0.8 + clustered(user, 0.3) - fault * is_b
            return {
                "y": y,
                "a": expit(np.where(y, lead, -lead)),
                "user": user,
                "model": np.where(is_b, "B", "A"),
            }

        return draw

    def independent(n: int) -> Draw:
        return lambda: scores(n, 0.3) | {"model": np.where(rng.random(n) < 0.2, "B", "A")}

    def days(release: int | None) -> Draw:
        day = np.arange(1200) // 10

        def draw() -> dict[str, np.ndarray]:
            is_b = rng.random(len(day)) < 0.5 if release is None else day >= release
            y = rng.random(len(day)) < 0.4
            lead = 0.8 + 0.3 * autoregressive(120, 0.5)[day] + rng.normal(size=len(day))
            return {
                "y": y,
                "a": expit(np.where(y, lead, -lead)),
                "t": day,
                "model": np.where(is_b, "B", "A"),
            }

        return draw

    worlds = {
        "120 days, each in both": (days(None), {"time": "t"}),
        "106 days before, 14 after": (days(106), {"time": "t"}),
        "300 rows": (independent(300), {}),
        "100 users, each in one arm": (experiment(2000), {"cluster": "user"}),
        "100 users, each in both": (experiment(2000, shared=True), {"cluster": "user"}),
        "the same, a fault": (experiment(2000, shared=True, fault=0.2), {"cluster": "user"}),
    }
    for name, (draw, given) in worlds.items():
        given |= {"by": ["trial", "model"], "reference": "A", "paired": False}
        found = run(pe.compare, draw, trials, metrics=["precision", "roc_auc", "log_loss"], **given)
        show(name, found, winners=pl.col("p_value") < ALPHA)


def note(trials: int) -> None:
    def dated(n: int, per_day: int) -> pl.Series:
        return (pl.Series(np.arange(n) // per_day) + 19_000).cast(pl.Date)

    def series(n: int) -> Callable[[], pl.DataFrame]:
        return lambda: pl.DataFrame(forecasts(n, 0.8)()).with_columns(t=dated(n, 1))

    def repeated() -> pl.DataFrame:
        user = np.arange(2000) // 20
        return pl.DataFrame(
            {
                "y": 0.0,
                "a": 10 + clustered(user, 0.1),
                "b": 10 + clustered(user, 0.1),
                "user_id": user,
            }
        )

    def independent(n: int, kind: str) -> Callable[[], pl.DataFrame]:
        def draw() -> pl.DataFrame:
            amounts = {"y": np.zeros(n), "a": rng.lognormal(size=n), "b": rng.normal(size=n)}
            rows = pl.DataFrame(scores(n, 0.1) if kind == "binary" else amounts)
            return rows.with_columns(
                t=dated(n, max(1, n // 200)), user_id=rng.integers(max(25, n // 20), size=n)
            )

        return draw

    one, two = {"pred": "a", "metrics": "mae"}, {"pred": "a", "reference": "b", "metrics": "mae"}
    quick = {"pred": ["a", "b"], "method": "delta"}
    worlds = {
        "AR(0.8), 120 times, intervals": (series(120), pe.intervals, one),
        "the same, compare": (series(120), pe.compare, two),
        "the same, two metrics": (series(120), pe.compare, two | {"metrics": ["mae", "rmse"]}),
        "AR(0.8), 364 times, compare": (series(364), pe.compare, two),
        "100 users × 20 rows": (repeated, pe.compare, two),
        "200 items × 28 days": (
            lambda: pl.DataFrame(items(0.3)()).rename({"t": "day"}),
            pe.compare,
            two | {"per": "item"},
        ),
        "users named, a date beside them": (
            lambda: repeated().with_columns(t=dated(2000, 30)),
            pe.compare,
            two | {"cluster": "user_id"},
        ),
        "units named, days that share nothing": (
            lambda: pl.DataFrame(items(0.0)()).rename({"t": "day"}),
            pe.compare,
            two | {"per": "item"},
        ),
        "independent, 120 rows": (independent(120, "amounts"), pe.intervals, one),
        "independent, 2,000 rows": (independent(2000, "amounts"), pe.compare, two),
        "independent, binary preset": (
            independent(2000, "binary"),
            pe.intervals,
            quick | {"metrics": "binary"},
        ),
    }
    for name, (draw, verb, given) in worlds.items():
        n = trials // (4 if "binary" in name else 1)
        notes = [
            verb(draw(), truth="y", **{"method": "delta", **given})["note"][0] for _ in range(n)
        ]
        share = np.mean(["similar errors" in (each or "") for each in notes])
        print(f"{name}: noted {100 * share:.1f}", flush=True)


def weights(trials: int) -> None:
    """Cases in which the usual bounds are too narrow, and so are widened or get a note."""

    def sampled_down() -> dict[str, np.ndarray]:
        y = np.arange(1300) < 300
        return {"y": y, "a": rng.normal(size=len(y)) + 3 * y, "w": np.where(y, 1.0, 100.0)}

    def errors(kind: Callable[..., np.ndarray], n: int = 500) -> Draw:
        return lambda: {"y": np.zeros(n), "a": kind(size=n)}

    def questions(accuracy: float) -> Draw:
        return lambda: {
            "y": np.ones(30, dtype=bool),
            "a": rng.random(30) < accuracy,
            "q": np.arange(30),
        }

    at = {f"precision at {t}": pe.Metric("precision", threshold=t) for t in (2.0, 2.8, 3.5)}
    worlds = {
        "negatives kept 1 in 100": (
            sampled_down,
            at | {"ap": "average_precision"},
            {"weight": "w"},
        ),
        "normal errors": (errors(rng.normal), "rmse", {}),
        "normal errors, 100 rows": (errors(rng.normal, 100), "rmse", {}),
        "Laplace errors": (errors(rng.laplace), "rmse", {}),
        "t₃ errors": (errors(lambda size: rng.standard_t(3, size)), "rmse", {}),
        "lognormal errors": (errors(rng.lognormal), ["mae", "rmse"], {}),
        **{f"30 questions at {p}": (questions(p), "accuracy", {"per": "q"}) for p in (0.03, 0.95)},
    }
    for name, (draw, metrics, given) in worlds.items():
        covered = covers(draw, metrics, 8000, weight=given.get("weight"))
        is_noted = pl.col("note").is_not_null()
        found = run(pe.intervals, draw, trials, metrics=metrics, **given)
        show(name, found, covered=covered, noted=is_noted, silent_misses=~covered & ~is_noted)


PARTS = {part.__name__: part for part in (delta, time, segments, disparity, arms, note, weights)}

if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--trials", type=int, default=1000)
    options = parser.parse_args()
    for part in options.parts:
        print(f"\n{part}")
        PARTS[part](options.trials)
