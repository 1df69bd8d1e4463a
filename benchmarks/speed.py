"""Metrics of 4 million rows and of 1,000, timed against peers after checking that all agree.

Each ranking case runs again with NumPy's vector code off, as it is in effect on AMD Zen 4.

Run: python benchmarks/speed.py [PART OF A NAME]
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from timeit import timeit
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
NO_VECTOR_CODE = {"NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR"}
RANKING = ("roc_", "average_precision", "binary report")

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
    ).with_columns(
        rare=pl.col("y") * (pl.col("g100000") % 30 == 0),
        rounded=pl.col("p").round(3),
        narrow=pl.col("p").cast(pl.Float32),
    )


def comparisons(df: pl.DataFrame) -> Iterator[tuple[str, Ways]]:
    y, p, w, label, guess = (df[name].to_numpy() for name in ("y", "p", "w", "label", "guess"))

    def whole(*exprs: pl.Expr) -> Callable[[], Any]:
        return lambda: df.select(exprs).item()

    def by(key: str, *exprs: pl.Expr) -> Callable[[], Any]:
        return lambda: df.group_by(key).agg(exprs).sort(key).drop(key)

    def auc(y: str, p: str) -> Ways:
        return {
            OURS: whole(pe.roc_auc(p, truth=y)),
            "polarbearings": whole(pb.roc_auc(y, p)),
            "rapidstats": lambda: rapid.roc_auc(df[y], df[p]),
            "polars-ds": whole(pds.query_roc_auc(y, p)),
            "scikit-learn": lambda: sk.roc_auc_score(df[y].to_numpy(), df[p].to_numpy()),
        }

    yield "roc_auc", auc("y", "p")
    yield "roc_auc, 1% positives", auc("rare", "p")
    yield "roc_auc, 1,000 distinct scores", auc("y", "rounded")
    yield "roc_auc, Float32", auc("y", "narrow")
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


def small_comparisons(df: pl.DataFrame) -> Iterator[tuple[str, Ways]]:
    """What a loop or a notebook pays for each call."""
    y, p, w, label, guess = (df[name].to_numpy() for name in ("y", "p", "w", "label", "guess"))
    for name, ours, theirs in (
        ("mae", lambda: df.select(pe.mae("p", truth="w")), lambda: sk.mean_absolute_error(w, p)),
        (
            "the ROC curve",
            lambda: pe.roc_curve(df, truth="y", pred="p")["tpr"],
            lambda: sk.roc_curve(y, p, drop_intermediate=False)[1],
        ),
        (
            "confusion_matrix",
            lambda: pe.confusion_matrix(df, truth="label", pred="guess")["count"],
            lambda: sk.confusion_matrix(label, guess),
        ),
    ):
        yield f"{name} of 1,000 rows", {OURS: ours, "scikit-learn": theirs}


def timed(name: str, ways: Ways, calls: int = 1) -> str:
    ours, *answers = (np.asarray(way(), dtype=float).ravel() for way in ways.values())
    for peer, answer in zip(list(ways)[1:], answers, strict=True):
        np.testing.assert_allclose(ours, answer, rtol=1e-9, err_msg=f"{name}: {peer} differs")
    loops = [partial(timeit, way, number=calls) for way in ways.values()]
    seconds = dict(zip(ways, best_times(*loops), strict=True))
    own = seconds.pop(OURS)
    ratios = [f"{peer} {seconds[peer] / own:.2f}×" for peer in sorted(seconds, key=seconds.get)]
    return f"| {name} | {own * 1e3 / calls:,.1f} | {', '.join(ratios)} |"


def leave_one_out(df: pl.DataFrame) -> str:
    """It has no peer. Folds of two rows still take a sweep each, and there are half as many."""
    rows = df[:10_000].with_row_index().with_columns(pair=pl.col("index") // 2)
    ways = [
        partial(pe.best_threshold, rows, truth="y", pred="p", folds=f) for f in ("index", "pair")
    ]
    single, pairs = best_times(*ways)
    name = "best_threshold, leave-one-out on 10,000 rows"
    return f"| {name} | {single * 1e3:.3g} | a sweep for each pair of rows {pairs / single:.0f}× |"


def main(only: str = "") -> None:
    df, is_slowed = make_data(), NO_VECTOR_CODE.keys() <= os.environ.keys()
    print("| Work | Ours (ms) | Times as fast as each peer |\n|---|--:|---|")
    for name, ways in comparisons(df):
        if only in name and (not is_slowed or any(part in name for part in RANKING)):
            print(timed(name, ways), flush=True)
    if is_slowed:
        return
    for name, ways in small_comparisons(df[:1000]):
        if only in name:
            print(timed(name, ways, calls=100), flush=True)
    if only in "leave-one-out":
        print(leave_one_out(df))
    print("\nWithout NumPy's vector code:\n", flush=True)
    subprocess.run([sys.executable, __file__, only], env=os.environ | NO_VECTOR_CODE, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
