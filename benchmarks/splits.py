"""Splits of 4 million rows, timed against scikit-learn's in the same run.

Run: python benchmarks/splits.py [ROWS]
"""

import sys

import numpy as np
import polars as pl
from sklearn import model_selection
from timing import best_times

import polars_eval as pe


def main(n_rows: int = 4_000_000) -> None:
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 4)), (rng.random(n_rows) < 0.1).astype(np.int64)
    df = pl.DataFrame(X).with_columns(y=y)

    def sklearn_folds(splitter: model_selection.BaseCrossValidator) -> np.ndarray:
        folds = np.empty(n_rows, dtype=np.int32)
        for fold, (_, test) in enumerate(splitter.split(X, y)):
            folds[test] = fold
        return folds

    tasks = {
        "stratified 80/20 split": (
            lambda: pe.train_test_split(df, test_size=0.2, stratify="y"),
            lambda: model_selection.train_test_split(
                X, y, test_size=0.2, stratify=y, random_state=0
            ),
        ),
        "10 folds": (
            lambda: pe.with_folds(df, pe.KFold(10)),
            lambda: sklearn_folds(model_selection.KFold(10, shuffle=True, random_state=0)),
        ),
        "10 stratified folds": (
            lambda: pe.with_folds(df, pe.KFold(10, stratify="y")),
            lambda: sklearn_folds(
                model_selection.StratifiedKFold(10, shuffle=True, random_state=0)
            ),
        ),
    }
    print(f"{f'{n_rows:,} rows':<24}{'polars_eval':>12}{'scikit-learn':>14}{'ratio':>8}")
    for name, jobs in tasks.items():
        ours, theirs = best_times(*jobs)
        print(f"{name:<24}{ours * 1e3:>9.0f} ms{theirs * 1e3:>11.0f} ms{theirs / ours:>7.1f}×")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
