"""`cross_predict`: a prediction for each row from a model that never saw that row."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_eval._inputs.arguments import is_integer
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import Frame, as_eager
from polars_eval._progress import counter, is_watched
from polars_eval._splits.columns import IntoColumns, read_one
from polars_eval._splits.estimators import callers_settings, is_estimator
from polars_eval._splits.folds import Folds, check_name_is_free, with_fold_columns
from polars_eval._splits.predictions import as_predictions, in_row_order
from polars_eval._splits.scheme import Scheme
from polars_eval._splits.time_folds import TimeFolds
from polars_eval._splits.training import Training
from polars_eval._splits.verbs import as_scheme

Fit: TypeAlias = tuple[int, int, str]  # a repeat, a fold and a model's name


def cross_predict(
    frame: Frame,
    models: Mapping[str, Any],
    *,
    truth: IntoColumn,
    features: IntoColumns | None = None,
    cv: int | str | Scheme = 10,
    weight: IntoColumn | None = None,
    positive: object = None,
    n_jobs: int = 1,
    progress: bool = True,
) -> pl.DataFrame:
    """Add `fold` and a column of out-of-fold predictions for each model. Runs at once.

    Parameters
    ----------
    frame
        Comes back as a DataFrame in the same row order. Rows that are never tested get nulls.
        Rows with a null truth or weight are predicted, but not trained on.
    models
        `{column name: model}`. A model is a scikit-learn-style estimator or pipeline, which is
        cloned for each fold; or a function `(train, test) -> predictions`, which gets all the
        frame's columns, except that `test` has no truth.
    truth
        The column or expression to predict.
    features
        The columns, expressions or selectors that estimators get, as a Polars DataFrame.
    cv
        A scheme, a number of folds (short for `KFold(cv)`), or the name of a fold column.
    weight
        Passed to `fit` as `sample_weight`; in a pipeline, to the last step.
    positive
        The class whose probability classifiers give. It is known for Boolean, 0/1 and -1/1
        truth. Otherwise, without it, they give a Struct with a field for each class.
    n_jobs
        How many fits run at once, in threads; -1 for one on each core.
    progress
        Whether to show a progress bar in a terminal or notebook.

    Raises
    ------
    RuntimeError
        If a model fails. It names the model and the fold, and has the model's error as its cause.

    Examples
    --------
    >>> import polars as pl
    >>> import polars_eval as pe
    >>> def mean(train, test):
    ...     return [train["y"].mean()] * test.height
    >>> df = pl.DataFrame({"x": [1, 2, 3], "y": [2.0, 4.0, 9.0]})
    >>> pe.cross_predict(df, {"mean": mean}, truth="y", cv=pe.LeaveOneOut())
    shape: (3, 4)
    ┌─────┬─────┬──────┬──────┐
    │ x   ┆ y   ┆ fold ┆ mean │
    │ --- ┆ --- ┆ ---  ┆ ---  │
    │ i64 ┆ f64 ┆ i32  ┆ f64  │
    ╞═════╪═════╪══════╪══════╡
    │ 1   ┆ 2.0 ┆ 0    ┆ 6.5  │
    │ 2   ┆ 4.0 ┆ 1    ┆ 5.5  │
    │ 3   ┆ 9.0 ┆ 2    ┆ 3.0  │
    └─────┴─────┴──────┴──────┘
    """
    rows = as_eager(frame)
    _check_models(models, [*rows.columns, "fold"], has_features=features is not None)
    training = Training(rows, truth, features, weight, positive)
    repeats, folded = _read_folds(rows, cv)
    _check_models(models, folded.columns, has_features=True)

    def run(fit: Fit) -> pl.Series:
        repeat, fold, name = fit
        folds = repeats[repeat]
        source = f"Model {name!r} in fold {folds.labels[fold]!r}"
        train, test = folds.rows(fold)
        try:
            returned = training.fit_and_predict(models[name], train, test)
        except Exception as error:
            raise RuntimeError(f"{source} failed: {type(error).__name__}: {error}") from error
        return as_predictions(returned, len(test), source)

    fits = [(r, f, m) for r, folds in enumerate(repeats) for f in range(len(folds)) for m in models]
    results = _run_all(run, fits, _thread_count(n_jobs))
    done = list(_progress_bar(results, len(fits)) if progress else results)
    tested_in = np.concatenate(
        [np.where(f.tested_in < 0, -1, f.tested_in + r * len(f)) for r, f in enumerate(repeats)]
    )
    predictions = [
        in_row_order(done[nth :: len(models)], tested_in, name) for nth, name in enumerate(models)
    ]
    return folded.with_columns(predictions)


def _check_models(models: object, taken: Sequence[str], has_features: bool) -> None:
    if not (isinstance(models, Mapping) and models and all(isinstance(n, str) for n in models)):
        raise InputError(
            "models must be a dict that names each model's column, such as {'logit': model}."
        )
    for name, model in models.items():
        check_name_is_free(name, taken, fix="give the model another name")
        if isinstance(model, type) or not (is_estimator(model) or callable(model)):
            raise InputError(
                f"Model {name!r} is {model!r}; pass an estimator instance with fit and predict, "
                "or a function (train, test) -> predictions."
            )
        if is_estimator(model) and not has_features:
            raise InputError(f"Model {name!r} is an estimator; list its columns in features=.")


def _read_folds(rows: pl.DataFrame, cv: int | str | Scheme) -> tuple[list[Folds], pl.DataFrame]:
    """The folds, and the rows with their fold."""
    if not (isinstance(cv, str) and cv == "fold"):
        # A bare fold column would train on the future.
        fix = "rename it" if isinstance(cv, TimeFolds) else "use its folds with cv='fold'"
        check_name_is_free("fold", rows.columns, fix=fix)
    if isinstance(cv, str):
        column = read_one(rows, cv, "cv")
        return [Folds.from_column(column)], rows.with_columns(column.alias("fold"))
    repeats = as_scheme(cv)._repeats(rows)
    return repeats, with_fold_columns(rows, repeats, "fold")


def _thread_count(n_jobs: int) -> int:
    if not is_integer(n_jobs) or not (n_jobs > 0 or n_jobs == -1):
        raise InputError(f"n_jobs={n_jobs!r} is not a count; pass 1 or more, or -1 for all cores.")
    return n_jobs if n_jobs > 0 else os.cpu_count() or 1


def _run_all(
    run: Callable[[Fit], pl.Series], fits: Sequence[Fit], threads: int
) -> Iterator[pl.Series]:
    """The results in order. After a failure, the fits that have not begun are cancelled."""
    if threads == 1:
        yield from map(run, fits)
        return
    settings = callers_settings()

    def run_in_worker(fit: Fit) -> pl.Series:
        with settings():
            return run(fit)

    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(run_in_worker, fits)


def _progress_bar(results: Iterator[pl.Series], total: int) -> Iterator[pl.Series]:
    with counter("cross_predict", total, unit="fit", disable=not is_watched()) as bar:
        for result in results:
            yield result
            bar.update()
