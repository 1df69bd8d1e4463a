"""How often `monitor` raises a false alarm or misses a drop, and what summaries cost.

Run: python benchmarks/monitoring.py [--trials 1000] [alerts] [series] [small] [drift]
     [size] [summarize] [year]
The last two run each case in its own process, to watch its memory. Linux only.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from memory import heap_mb
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, ndtri

import polars_eval as pe
from polars_eval._monitoring.alerts import WINDOW, AlertRule
from polars_eval._monitoring.outages import chance_of_one_cell, chance_of_so_few
from polars_eval._monitoring.series import AlertTests, MetricSeries, SampleEstimate
from polars_eval._statistics.entries import N_BUCKETS

SEGMENTS, HORIZON, ROWS = 10, 52, 1200
ALPHA = 0.05 / (2 * HORIZON)  # of one test of one series
REFERENCES = (8, 13)  # periods
POSITIVES, SEPARATION = 0.3, 2.0  # the latter between the classes, in standard deviations
MARGINS = {"accuracy": 0.02, "log_loss": 0.04, "roc_auc": 0.02}
WOBBLE = 0.01  # the standard deviation of a period's true accuracy
# The simulated model gives 32 scores, so that counts of them are all that a trial needs.
STEP, LEVELS = 0.5, 32  # in log odds
SCORES = expit((np.arange(LEVELS) - LEVELS / 2 + 0.5) * STEP)
FIRST_DAY = date(2024, 1, 1)

BINARY = {"truth": "y", "pred": "p", "metrics": "binary"}
MONTH = pl.col("day").dt.truncate("1mo")
CASES = {
    "report, approx_bins=1024": lambda files: pe.report(
        pl.scan_parquet(files), **BINARY, by="segment", approx_bins=1024
    ).collect(),
    "summarize": lambda files: pe.summarize(pl.scan_parquet(files), **BINARY, by="segment"),
    "streaming intervals of the rows": lambda files: pe.intervals(
        pl.scan_parquet(files),
        **BINARY,
        by=[MONTH, "segment"],
        method="streaming",
        approx_bins=1024,
    ).collect(),
    "intervals of the summaries": lambda files: pe.read_summary(files).intervals(
        by=[MONTH, "segment"]
    ),
}


def log_odds(separation: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A label and a prediction for each separation. The model is calibrated for the usual one."""
    y = rng.random(separation.shape) < POSITIVES
    evidence = separation * (y - 0.5) + rng.standard_normal(y.shape)
    return y, logit(POSITIVES) + SEPARATION * evidence


def accuracy(separation: float) -> float:
    cut = -logit(POSITIVES) / SEPARATION
    return POSITIVES * ndtr(separation / 2 - cut) + (1 - POSITIVES) * ndtr(separation / 2 + cut)


def separation_lost(drop: float) -> float:
    """What takes the true accuracy down by `drop`."""
    return brentq(lambda lost: accuracy(SEPARATION) - accuracy(SEPARATION - lost) - drop, -1, 2)


def draw(periods: int, wobble: float, drop: float, rng: np.random.Generator) -> np.ndarray:
    """Counts by segment, period, bucket, label and score. The longest reference comes first."""
    shape = (SEGMENTS, max(REFERENCES) + periods)
    separation = rng.normal(SEPARATION, abs(separation_lost(wobble)), shape)
    separation[:, -periods:] -= separation_lost(drop)
    y, odds = log_odds(separation.reshape(-1, 1).repeat(ROWS, axis=1), rng)
    level = (odds / STEP + LEVELS / 2).clip(0, LEVELS - 1).astype(np.int64)
    bucket = np.arange(len(y))[:, None] * N_BUCKETS + np.arange(ROWS) % N_BUCKETS
    cells = ((bucket * 2 + y) * LEVELS + level).ravel()
    counts = np.bincount(cells, minlength=len(y) * N_BUCKETS * 2 * LEVELS)
    return counts.reshape(*shape, N_BUCKETS, 2, LEVELS).astype(np.float64)


def value(metric: str, counts: np.ndarray) -> np.ndarray:
    negative, positive = counts[..., 0, :], counts[..., 1, :]
    n_negative, n_positive = negative @ np.ones(LEVELS), positive @ np.ones(LEVELS)
    if metric == "roc_auc":
        beaten = negative @ (np.tri(LEVELS).T - np.eye(LEVELS) / 2)
        return np.einsum("...k,...k", beaten, positive) / (n_negative * n_positive)
    loss = -np.log(SCORES) if metric == "log_loss" else 1.0 * (SCORES > 0.5)
    return (positive @ loss + negative @ loss[::-1]) / (n_negative + n_positive)


def courses(counts: np.ndarray, metric: str) -> dict[int, MetricSeries]:
    """What `monitor` gives its rule, for each length of reference; but many times as fast."""

    def sampled(by_bucket: np.ndarray) -> SampleEstimate:
        total = by_bucket.sum(axis=2)
        size = total.sum(axis=(2, 3))
        if metric == "accuracy":
            return SampleEstimate(value(metric, total), size)
        left_out = value(metric, total[:, :, None] - by_bucket)
        influence = (left_out.mean(axis=2, keepdims=True) - left_out) * np.sqrt(1 - 1 / N_BUCKETS)
        return SampleEstimate(value(metric, total), size, influence, np.full_like(size, N_BUCKETS))

    end = max(REFERENCES)
    later = sampled(counts[:, end:])
    running = counts[:, end:].sum(axis=2).cumsum(axis=1)
    running[:, WINDOW:] -= running[:, :-WINDOW].copy()
    return {
        length: MetricSeries(
            sampled(counts[:, end - length : end].sum(axis=1, keepdims=True)),
            sampled(counts[:, end - length : end]),
            later,
            value(metric, running),
        )
        for length in REFERENCES
    }


def judged(course: MetricSeries, metric: str, margin: float) -> AlertTests:
    rule = AlertRule.of(pe.Metric(metric)._declared, margin, ALPHA / SEGMENTS)
    return course.test(rule, np.zeros(SEGMENTS, dtype=np.int64))


def check_against_the_verb(rng: np.random.Generator) -> None:
    """The verb deals rows into other buckets, so its jackknife agrees on average only."""
    counts, end = draw(HORIZON, WOBBLE, 2 * MARGINS["accuracy"], rng), max(REFERENCES)
    cells = np.arange(counts.size).repeat(counts.ravel().astype(np.int64))
    segment, period, _, y, level = np.unravel_index(cells, counts.shape)
    rows = pl.DataFrame({"segment": segment, "period": period, "y": y, "p": SCORES[level]})
    for metric, margin in MARGINS.items():
        course = courses(counts, metric)[end]
        own = judged(course, metric, margin)
        verb = rows.eval.monitor(
            truth="y",
            pred="p",
            metrics=metric,
            by="segment",
            period="period",
            reference_rows=pl.col("period") < end,
            margin=margin,
        )
        np.testing.assert_allclose(verb["value"], course.periods.value.ravel())
        widths = (verb["upper"] - verb["lower"]).mean() / (own.upper - own.lower).mean()
        alerts = (own.alone | own.together).ravel()
        same = (verb["alert"].to_numpy() == alerts).mean()
        print(
            f"{metric}: pe.monitor has {verb['alert'].sum()} alerts and the shortcut "
            f"{alerts.sum()}; {same:.0%} of the rows agree, and its bounds are {widths:.2f} as wide"
        )
        assert abs(widths - 1) < (1e-9 if metric == "accuracy" else 0.1)


def alerts(trials: int) -> None:
    def shares(periods: int, wobble: float, drop: float, n: int) -> dict[tuple, np.ndarray]:
        """By margin, reference and metric: whether each segment of each trial ever alerts."""
        found = defaultdict(list)
        for _ in range(n):
            counts = draw(periods, wobble, drop, rng)
            for metric, margin in MARGINS.items():
                for length, course in courses(counts, metric).items():
                    for has_margin in (False, True):
                        one = judged(course, metric, margin * has_margin)
                        found[has_margin, length, metric].append((one.alone | one.together).any(1))
        return {key: np.array(each) for key, each in found.items()}

    def print_row(name: str, found: dict[tuple, np.ndarray], has_margin: bool) -> None:
        cells = (
            " / ".join(f"{found[has_margin, length, metric].mean():.1%}" for length in REFERENCES)
            for metric in MARGINS
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    rng = np.random.default_rng(0)
    check_against_the_verb(rng)
    print(f"\n{trials} trials, with a reference of {' / '.join(map(str, REFERENCES))} periods")
    print(f"| | {' | '.join(MARGINS)} |\n|---|" + "--:|" * len(MARGINS))
    for name, wobble in {"steady": 0.0, "varying": WOBBLE}.items():
        found = {key: each.any(1) for key, each in shares(HORIZON, wobble, 0.0, trials).items()}
        print_row(f"Any false alarm, {name}, margin 0", found, False)
        print_row(f"Any false alarm, {name}, with the margin", found, True)
        # Here each segment counts by itself.
        found = shares(WINDOW, wobble, 3 * MARGINS["accuracy"], -(-trials // 2))
        print_row(f"Decay caught within four periods, {name}", found, True)


def share_alerting(
    trials: int, rows: int, length: int, wobble: float, drop: float = 0.0, margin: float = 0.0
) -> float:
    """The share of single series of accuracy that alert in the horizon, or soon after a drop."""
    rng, periods = np.random.default_rng(0), WINDOW if drop else HORIZON
    truth = rng.normal(accuracy(SEPARATION), wobble, (trials, length + periods))
    truth[:, length:] -= drop
    right = rng.binomial(rows, truth)
    before, later = right[:, :length], right[:, length:]
    running = later.cumsum(axis=1)
    running[:, WINDOW:] -= running[:, :-WINDOW].copy()

    def estimate(hits: np.ndarray, n: int) -> SampleEstimate:
        return SampleEstimate(hits / n, np.full(hits.shape, float(n)))

    pooled = estimate(before.sum(axis=1, keepdims=True), rows * length)
    course = MetricSeries(
        pooled, estimate(before, rows), estimate(later, rows), running / (WINDOW * rows)
    )
    rule = AlertRule.of(pe.Metric("accuracy")._declared, margin, ALPHA)
    with np.errstate(all="ignore"):
        found = course.test(rule, np.arange(trials))
    return (found.alone | found.together).any(axis=1).mean()


def series(trials: int) -> None:
    cases = {
        f"Any false alarm, {rows:,} rows, {name}": {"rows": rows, "wobble": wobble}
        for rows, name, wobble in [
            (1000, "steady", 0.0),
            (1000, "varying", WOBBLE),
            (10_000, "varying", WOBBLE),
        ]
    }
    for rows, margin in [(10_000, 0), (1000, 0), (1000, 0.01), (1000, 0.02)]:
        name = f"Drop of 0.05 caught, {rows:,} rows, varying, margin {margin}"
        cases[name] = {"rows": rows, "wobble": WOBBLE, "drop": 0.05, "margin": margin}

    def cell(case: dict) -> str:
        shares = (share_alerting(5 * trials, length=length, **case) for length in REFERENCES)
        return " / ".join(f"{share:.1%}" for share in shares)

    print(f"| {5 * trials} series | The rule | Without the cautious test |\n|---|--:|--:|")
    for name, case in cases.items():
        with patch("polars_eval._monitoring.alerts.FEW_PERIODS", np.inf):
            plain = cell(case)
        print(f"| {name} | {cell(case)} | {plain} |", flush=True)


def has_outage(flags: np.ndarray, predicted: np.ndarray, rows: int, length: int) -> bool:
    """Whether either rule for outages would fail any later period of one series of flags."""
    reference = np.column_stack([predicted - flags, flags])[:length].astype(np.float64)
    share = predicted[:length].mean() / rows
    for n_flags, n in zip(flags[length:], predicted[length:], strict=True):
        if n_flags in (0, n) and chance_of_one_cell(reference, int(n_flags > 0), n) <= ALPHA:
            return True
        if n < share / 2 * rows and chance_of_so_few(n, rows, share, rows * length) <= ALPHA:
            return True
    return False


def small(trials: int) -> None:
    """Runs the verb itself on periods with few positives, and adds the rules for outages."""
    metrics, length = ["recall", "precision", "f1", "flag_rate", "roc_auc", "log_loss"], 8
    print(f"| Any false alarm in {trials} series | {' | '.join(metrics)} | Outage alone |")
    print("|---|" + "--:|" * (len(metrics) + 1))
    rng = np.random.default_rng(0)
    for rows, positives, recall in [(100, 20, 0.2), (100, 10, 0.5), (40, 10, 0.7)]:
        shape = (trials, length + HORIZON, rows)
        y = rng.random(shape) < positives / rows / 0.9
        p = expit(rng.standard_normal(shape) + SEPARATION * (y - 1) + ndtri(recall))
        p[rng.random(shape) < 0.1] = np.nan
        counts = zip((p > 0.5).sum(axis=2), (~np.isnan(p)).sum(axis=2), strict=True)
        outages = np.array([has_outage(*each, rows, length) for each in counts])
        trial, period, _ = np.indices(shape, np.int16).reshape(3, -1)
        frame = pl.DataFrame({"model": trial, "period": period, "y": y.ravel(), "p": p.ravel()})
        cells = []
        for metric in metrics:
            alarms = [
                # Trials stand as models, which share nothing, at the level of a single series.
                some.fill_nan(None)
                .eval.monitor(
                    truth="y",
                    pred="p",
                    metrics=metric,
                    by="model",
                    period="period",
                    reference_rows=pl.col("period") < length,
                    horizon=1,
                    level=1 - 2 * ALPHA * some["model"].n_unique(),
                )
                .group_by("model", maintain_order=True)
                .agg(pl.any("alert"))["alert"]
                for some in frame.iter_slices(100 * rows * shape[1])
            ]
            cells.append(f"{(pl.concat(alarms).to_numpy() | outages).mean():.1%}")
        name = f"{positives} positives in {rows} rows, recall {recall}"
        print(f"| {name} | {' | '.join(cells)} | {outages.mean():.1%} |", flush=True)


def drift(trials: int) -> None:
    """Runs `drift(max_psi=0.25)` on 8 reference periods and 20 later ones, many times over."""
    rng, edges = np.random.default_rng(0), ndtri(np.linspace(0, 1, 11))

    def shift_for(psi: float) -> float:
        def true_psi(shift: float) -> float:
            shares = np.diff(ndtr(edges - shift))
            return ((shares - 0.1) * np.log(shares / 0.1)).sum()

        return brentq(lambda shift: true_psi(shift) - psi, 0, 3)

    def share(rows: int, psi: float | None) -> str:
        found = []
        for _ in range(trials // 20 * (1 if rows > 1000 else 5)):
            period = np.arange(28).repeat(rows)
            if psi is None:
                x = pl.Series(rng.zipf(1.3, len(period)) % 1000).cast(pl.String)
            else:
                x = rng.standard_normal(len(period)) + (period >= 8) * (psi and shift_for(psi))
            frame, before = pl.DataFrame({"period": period, "x": x}), pl.col("period") < 8
            found.append(pe.drift(frame, "x", period="period", reference_rows=before, max_psi=0.25))
        return f"{pl.concat(found)['alert'].mean():.1%}"

    sizes = (50, 1000, 50_000)
    print(f"| Periods that alert | {' | '.join(f'{n:,} rows' for n in sizes)} |\n|---|--:|--:|--:|")
    cases = {"Stable numbers": 0, "Stable text, with a long tail of 1,000 categories": None}
    for name, psi in (cases | {"A true PSI of 0.25": 0.25, "A true PSI of 0.5": 0.5}).items():
        print(f"| {name} | {' | '.join(share(rows, psi) for rows in sizes)} |", flush=True)


def log(rows: int, day: int) -> pl.DataFrame:
    rng = np.random.default_rng(day)
    y, odds = log_odds(np.full(rows, SEPARATION), rng)
    columns = {"y": y, "p": expit(odds), "segment": np.arange(rows) % SEGMENTS}
    return pl.DataFrame({"day": FIRST_DAY + timedelta(day), **columns, "w": rng.random(rows)})


def size(folder: Path) -> None:
    print('| Rows in one group, "binary" | Unweighted | Weighted |\n|--:|--:|--:|')
    for rows in (10_000, 1_000_000, 10_000_000):
        frame, path, sizes = log(rows, 0), folder / "summary.parquet", []
        for weight in (None, "w"):
            pe.summarize(frame, **BINARY, weight=weight).write_parquet(path)
            sizes.append(f"{path.stat().st_size / 1000:,.0f} KB")
        print(f"| {rows:,} | {' | '.join(sizes)} |", flush=True)


def summarize(folder: Path) -> None:
    for day in range(10):
        log(2_000_000, day).write_parquet(folder / f"{day}.parquet")
    files = folder / "*.parquet"
    measure("20M rows", {"report, approx_bins=1024": files, "summarize": files})


def year(folder: Path) -> None:
    for day in range(365):
        rows = log(10_000 * SEGMENTS, day).drop("w")
        rows.write_parquet(folder / f"rows-{day}.parquet")
        summary = pe.summarize(rows, **BINARY, by=["day", "segment"])
        summary.write_parquet(folder / f"summary-{day}.parquet")
    cases = {"streaming intervals of the rows": folder / "rows-*.parquet"}
    cases["intervals of the summaries"] = folder / "summary-*.parquet"
    measure("365 days of 10 segments × 10,000 rows, by month and segment", cases)


def measure(title: str, cases: dict[str, Path]) -> None:
    print(f"| {title} | Time | CPU time | Peak heap |\n|---|--:|--:|--:|")
    for case, files in cases.items():
        command = [sys.executable, __file__, "--case", case, files]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
            peak = 0.0
            while child.poll() is None:
                peak = max(peak, heap_mb(child.pid))
                time.sleep(0.005)
            wall, cpu = map(float, child.communicate()[0].split())
        print(f"| {case} | {wall:.1f} s | {cpu:.1f} s | {peak:,.0f} MB |", flush=True)


def run_case(case: str, files: str) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    CASES[case](files)
    print(time.perf_counter() - wall, time.process_time() - cpu)


def main() -> None:
    simulations = {part.__name__: part for part in (alerts, series, small, drift)}
    costs = {part.__name__: part for part in (size, summarize, year)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*simulations, *costs])
    parser.add_argument("--trials", type=int, default=1000)
    options = parser.parse_args()
    for part in options.parts:
        if part in simulations:
            simulations[part](options.trials)
        else:
            with tempfile.TemporaryDirectory() as folder:
                costs[part](Path(folder))
        print()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--case"]:
        run_case(*sys.argv[2:])
    else:
        main()
