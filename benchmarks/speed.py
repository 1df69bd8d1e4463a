"""Metrics of 4 million rows, timed against peers in the same run, after checking that all agree.

Run: python benchmarks/speed.py [PART OF A NAME]
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polarbearings as pb
import polars as pl
import polars_ds as pds
from rapidstats import metrics as rapid
from sklearn import metrics as sk
from timing import best_times

import polars_eval as pe

N_ROWS = 4_000_000
OURS = "polars_eval"

Ways = dict[str, Callable[[], Any]]


def make_data() -> pl.DataFrame:
    rng = np.random.default_rng(0)
    y = (rng.random(N_ROWS) < 0.3).astype(np.int64)
    label = rng.integers(0, 10, N_ROWS)
    return pl.DataFrame(
        {
            "y": y,
            "p": 1 / (1 + np.exp(0.8 - 1.2 * y - rng.normal(size=N_ROWS))),
            "w": rng.uniform(0.5, 2, N_ROWS),
            "g1000": rng.integers(0, 1000, N_ROWS),
            "g100000": rng.integers(0, 100_000, N_ROWS),
            "label": label,
            "guess": np.where(rng.random(N_ROWS) < 0.7, label, rng.integers(0, 10, N_ROWS)),
        }
    )


def comparisons(df: pl.DataFrame) -> Iterator[tuple[str, Ways]]:
    y, p, w, label, guess = (df[name].to_numpy() for name in ("y", "p", "w", "label", "guess"))

    def whole(*exprs: pl.Expr) -> Callable[[], Any]:
        return lambda: df.select(exprs).item()

    def by(key: str, *exprs: pl.Expr) -> Callable[[], Any]:
        return lambda: df.group_by(key).agg(exprs).sort(key).drop(key)

    yield (
        "roc_auc",
        {
            OURS: whole(pe.roc_auc("p", truth="y")),
            "polarbearings": whole(pb.roc_auc("y", "p")),
            "rapidstats": lambda: rapid.roc_auc(df["y"], df["p"]),
            "polars-ds": whole(pds.query_roc_auc("y", "p")),
            "scikit-learn": lambda: sk.roc_auc_score(y, p),
        },
    )
    yield (
        "average_precision",
        {
            OURS: whole(pe.average_precision("p", truth="y")),
            "polarbearings": whole(pb.average_precision("y", "p")),
            "rapidstats": lambda: rapid.average_precision(df["y"], df["p"]),
            "scikit-learn": lambda: sk.average_precision_score(y, p),
        },
    )
    yield (
        "weighted roc_auc",
        {
            OURS: whole(pe.roc_auc("p", truth="y", weight="w")),
            "polarbearings": whole(pb.roc_auc("y", "p", weight="w")),
            "rapidstats": lambda: rapid.roc_auc(df["y"], df["p"], df["w"]),
            "scikit-learn": lambda: sk.roc_auc_score(y, p, sample_weight=w),
        },
    )
    for groups in (1000, 100_000):
        yield (
            f"roc_auc in {groups:,} groups",
            {
                OURS: by(f"g{groups}", pe.roc_auc("p", truth="y")),
                "polarbearings": by(f"g{groups}", pb.roc_auc("y", "p")),
            },
        )
    nine = (pb.roc_auc, pb.average_precision, pb.log_loss, pb.brier_score, pb.accuracy)
    nine += (pb.precision, pb.recall, pb.specificity, pb.f1_score)
    yield (
        "binary report by 1,000 groups",
        {
            OURS: lambda: pe.report(df, truth="y", pred="p", metrics="binary", by="g1000")[:, 5:-1],
            "polarbearings": by("g1000", *(metric("y", "p") for metric in nine)),
        },
    )
    yield (
        "roc_curve",
        {
            OURS: lambda: pe.roc_curve(df, truth="y", pred="p").select("fpr", "tpr"),
            "polarbearings": lambda: pb.roc_curve(df, "y", "p").collect().select("fpr", "tpr"),
            "scikit-learn": lambda: np.transpose(sk.roc_curve(y, p, drop_intermediate=False)[:2]),
        },
    )
    yield (
        "mae",
        {
            OURS: whole(pe.mae("p", truth="w")),
            "scikit-learn": lambda: sk.mean_absolute_error(w, p),
        },
    )
    macro_f1 = pe.f1("guess", truth="label", average="macro")
    yield (
        "macro f1, 10 classes",
        {
            OURS: whole(macro_f1),
            "scikit-learn": lambda: sk.f1_score(label, guess, average="macro"),
        },
    )
    groups_of_pandas = df.select("g1000", "label", "guess").to_pandas()
    yield (
        "macro f1 in 1,000 groups",
        {
            OURS: by("g1000", macro_f1),
            "pandas with scikit-learn": lambda: groups_of_pandas.groupby("g1000")[
                ["label", "guess"]
            ].apply(lambda rows: sk.f1_score(rows["label"], rows["guess"], average="macro")),
        },
    )


def main(only: str = "") -> None:
    print("| Work | Ours (ms) | Times as fast as each peer |\n|---|--:|---|")
    for name, ways in comparisons(make_data()):
        if only not in name:
            continue
        ours, *answers = (np.asarray(way(), dtype=float).ravel() for way in ways.values())
        for peer, answer in zip(list(ways)[1:], answers, strict=True):
            np.testing.assert_allclose(ours, answer, rtol=1e-9, err_msg=f"{name}: {peer} differs")
        seconds = dict(zip(ways, best_times(*ways.values()), strict=True))
        own = seconds.pop(OURS)
        ratios = [f"{peer} {seconds[peer] / own:.1f}×" for peer in sorted(seconds, key=seconds.get)]
        print(f"| {name} | {own * 1e3:.0f} | {', '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
