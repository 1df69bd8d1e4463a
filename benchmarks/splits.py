"""Splits of 4 million rows and cross-validation on 100,000, timed beside scikit-learn.

Run: python benchmarks/splits.py [ROWS]
"""

import sys
from collections.abc import Callable

import numpy as np
import polars as pl
from sklearn import model_selection
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from timing import best_times

import polars_eval as pe

Jobs = tuple[Callable[[], object], Callable[[], object]]


def splits(n_rows: int) -> dict[str, Jobs]:
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 4)), (rng.random(n_rows) < 0.1).astype(np.int64)
    df = pl.DataFrame(X).with_columns(y=y)

    def sklearn_folds(splitter: model_selection.BaseCrossValidator) -> np.ndarray:
        folds = np.empty(n_rows, dtype=np.int32)
        for fold, (_, test) in enumerate(splitter.split(X, y)):
            folds[test] = fold
        return folds

    return {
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


def validations(n_rows: int) -> dict[str, Jobs]:
    """Cheap models, so that what surrounds the fits shows. Scikit-learn gets NumPy arrays."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 10))
    amount = X[:, :3].sum(axis=1) + rng.normal(size=n_rows)
    df = pl.DataFrame(X)
    features, df = df.columns, df.with_columns(amount=amount, label=amount > 1)

    def jobs(model: object, truth: str, metrics: list[str]) -> Jobs:
        y, cv = df[truth].to_numpy(), pe.KFold(5)
        return (
            lambda: pe.cross_validate(
                df,
                {"model": model},
                truth=truth,
                features=features,
                metrics=metrics,
                cv=cv,
                progress=False,
            ),
            lambda: model_selection.cross_validate(
                model, X, y, scoring=metrics, cv=cv, return_train_score=True
            ),
        )

    return {
        "ridge, r2": jobs(Ridge(), "amount", ["r2"]),
        "naive Bayes, accuracy": jobs(GaussianNB(), "label", ["accuracy"]),
        "logistic, roc_auc, f1": jobs(LogisticRegression(), "label", ["roc_auc", "f1"]),
    }


def show(title: str, tasks: dict[str, Jobs]) -> None:
    print(f"{title:<24}{'polars_eval':>12}{'scikit-learn':>14}{'ratio':>8}")
    for name, jobs in tasks.items():
        ours, theirs = best_times(*jobs)
        print(f"{name:<24}{ours * 1e3:>9.0f} ms{theirs * 1e3:>11.0f} ms{theirs / ours:>7.1f}×")


def main(n_rows: int = 4_000_000) -> None:
    show(f"{n_rows:,} rows", splits(n_rows))
    show("cross_validate, 5 folds", validations(100_000))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
