"""Writes summary files with a release, beside their rows and the values that it read from them.

To pin a release, from the repository's root:

PYTHONPATH=<a checkout of the release> python tests/release/record_summaries.py <commit>

Never write a release's folder again: every later version must open those very files.
"""

import json
import sys
from pathlib import Path

import polars as pl

import polars_eval as pe

HERE = Path(__file__).parent
PERIODS = {"period": "day", "reference_rows": pl.col("day") == 0}


def define_custom_metrics():
    @pe.define_metric(better="higher")
    def within(truth, pred, *, margin=1.0):
        return (pred - truth).abs() <= margin

    @pe.define_metric(better="higher", bounds=(-1, 1))
    def markedness(tp, fp, fn, tn):
        return tp / (tp + fp) + tn / (tn + fn) - 1


def summarize(rows, call):
    """Summarises rows with the arguments that a pinned file was made with."""
    metrics = call["metrics"]
    if isinstance(metrics, dict):
        metrics = {name: pe.Metric(own, **options) for name, (own, options) in metrics.items()}
    return pe.summarize(rows, **{**call, "metrics": metrics})


def results(summary, asked):
    """Every verb's result that the summary can give, without the notes, whose words may change."""
    found = {"report": summary.report(by="day"), "intervals": summary.intervals()}
    if isinstance(asked["pred"], list):
        found["compare"] = summary.compare(reference="q")
    if asked["monitored"]:
        found["monitor"] = summary.monitor(**PERIODS, metrics=asked["monitored"])
    if asked["drifts"]:
        found["drift"] = summary.drift(**PERIODS)
    return {verb: rows.drop("note") for verb, rows in found.items()}


def _succeeds(action, *arguments, **options):
    try:
        action(*arguments, **options)
    except pe.InputError:
        return False
    return True


def _calls():
    """For each file: the kind of rows, and the arguments of `summarize`."""
    from tests.references import CASES, sample

    for kind in dict.fromkeys(case.kind for case in CASES):
        cases = [case for case in CASES if case.kind == kind]
        shared = {"truth": cases[0].truth, "pred": ["p", "q"], "by": "day"}
        rows = sample(kind, 30).with_columns(q="p", day="g")
        metrics = {
            f"{case.name} {number}": [case.name, case.options]
            for number, case in enumerate(cases)
            if _succeeds(pe.summarize, rows, **shared, metrics=case.metric)
        }
        if metrics:
            yield kind, kind, {**shared, "metrics": metrics}
            yield f"{kind} weighted", kind, {**shared, "metrics": metrics, "weight": "w"}
    scored = {"truth": "y", "pred": ["p", "q"], "by": "day"}
    yield "clusters", "scores", {**scored, "metrics": "binary", "cluster": "user"}
    yield (
        "long form",
        "scores",
        {**scored, "pred": "p", "by": ["day", "model"], "metrics": "binary"},
    )
    yield "presets", "classes", {**scored, "metrics": "multiclass"}
    custom = {"within": ["within", {}], "near": ["within", {"margin": 0.25}]}
    yield "custom", "scores", {**scored, "metrics": {**custom, "markedness": ["markedness", {}]}}


def _rows(kind):
    from tests.references import sample

    row, rival = pl.int_range(pl.len()), sample(kind, 90, seed=1)["p"]
    return (
        sample(kind, 90)
        .rename({"g": "day"})
        .with_columns(q=rival, user=row % 40, model=pl.format("model {}", row % 2))
        .with_columns(pl.when(row % 17 > 0).then("q"))
    )


def _record(folder):
    folder.mkdir()
    define_custom_metrics()
    for name, kind, call in _calls():
        stem, rows = name.replace(" ", "_"), _rows(kind)
        rows_file = f"rows_of_{kind.replace(' ', '_')}.parquet"
        rows.write_parquet(folder / rows_file)
        summarize(rows, call).write_parquet(folder / f"{stem}.parquet")
        summary = pe.read_summary(folder / f"{stem}.parquet")
        names = summary.intervals()["metric"].unique(maintain_order=True)
        asked = {
            "pred": call["pred"],
            "monitored": [n for n in names if _succeeds(summary.monitor, **PERIODS, metrics=n)],
            "drifts": _succeeds(summary.drift, **PERIODS),
        }
        pinned = {"rows": rows_file, "call": call, "asked": asked}
        pinned |= {verb: r.to_dict(as_series=False) for verb, r in results(summary, asked).items()}
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(part)}" for key, part in pinned.items())
        (folder / f"{stem}.json").write_text("{\n" + lines + "\n}\n")


if __name__ == "__main__":
    sys.path.append(str(HERE.parent.parent))
    _record(HERE / sys.argv[1])
