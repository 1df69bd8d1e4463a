"""`cross_predict`: a prediction for each row from a model that never saw that row."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_eval._fitting.asking import Question, ask, known_classes
from polars_eval._fitting.estimators import is_estimator, kind_of
from polars_eval._fitting.features import FeaturesAs
from polars_eval._fitting.own_thresholds import own_threshold, warn_of_thresholds
from polars_eval._fitting.predictions import in_row_order, stacked
from polars_eval._fitting.running import run_fits
from polars_eval._fitting.training import Training
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import no_effect, warn
from polars_eval._inputs.frames import Frame
from polars_eval._messages import Message
from polars_eval._splits.columns import Integers, IntoColumns
from polars_eval._splits.division import IntoFolds, divide
from polars_eval._splits.folds import check_name_is_free, with_fold_columns
from polars_eval._splits.source import SplitSource
from polars_eval._splits.splitters import is_splitter
from polars_eval._splits.time_folds import TimeFolds


class _Predicted(NamedTuple):
    """One model's predictions for the test rows of one fold."""

    rows: Integers  # row numbers in the result, which holds the rows once for each repeat
    values: pl.Series
    threshold: float | None
    knows_classes: bool


def cross_predict(
    frame: Frame,
    models: Mapping[str, Any],
    *,
    truth: IntoColumn,
    features: IntoColumns | None = None,
    cv: IntoFolds = 10,
    group: IntoColumns | None = None,
    weight: IntoColumn | None = None,
    positive: object = None,
    features_as: FeaturesAs = "polars",
    n_jobs: int = 1,
    progress: bool = True,
) -> pl.DataFrame:
    """Add `fold` and a column of out-of-fold predictions for each model. Runs at once.

    Parameters
    ----------
    frame
        It is returned as a DataFrame in the same row order. Rows that are never tested get nulls.
        Rows with a null truth or weight are predicted, but not trained on.
    models
        `{column name: model}`. A model is a scikit-learn-style estimator or pipeline, which is
        cloned for each fold; or a function `(train, test) -> predictions`, which gets all the
        frame's columns, except that `test` has no truth.
    truth
        The column or expression to predict. If it has several labels or targets a row, the model
        should be a function.
    features
        The columns, expressions or selectors that estimators get.
    cv
        A scheme, a number of folds (short for `KFold(cv)`), the name of a fold column, a
        scikit-learn splitter, or pairs of (train, test) row numbers. If it tests a row more than
        once, the rows come back once for each `repeat`, with their position in the input as `row`.
    group
        Columns or expressions; rows that agree on them stay together. A scikit-learn splitter gets
        them as its `groups`.
    weight
        A column that is passed to `fit` as `sample_weight`; in a pipeline, to the last step. A
        search or a calibrator around the estimator is weighted too.
    positive
        The class whose probability classifiers give. It is known for Boolean, 0/1 and -1/1
        truth. Otherwise, without it, they give a Struct with a field for each class.
    features_as
        What estimators get: a "polars" or "pandas" DataFrame, or a "numpy" array. With "pandas",
        the columns of a pandas frame keep their own types, such as categories.
    n_jobs
        How many fits run at once, in threads; -1 for one on each core.
    progress
        Whether to show a progress bar in a terminal or notebook.

    Raises
    ------
    RuntimeError
        If a model fails. It names the model and the fold, and has the model's error as its cause.

    Notes
    -----
    If the positive class is known, a model's column holds:

    - for a classifier, the probability of that class, even if it has a threshold of its own, in
      which case a warning names the `threshold` to evaluate it with;
    - for a binary classifier without `predict_proba`, its `decision_function`, signed so that
      higher means positive; evaluate it with `threshold=0`;
    - for any other classifier, 1.0 where `predict` gives that class, and otherwise 0.0;
    - for an outlier detector, its `decision_function`, signed likewise. The outliers are the class
      -1, or else the rarer one; if that has over 40% of the rows, a warning asks for -1 and 1. With
      a -1/1 truth and no `positive`, the column holds `predict`.

    Otherwise a classifier gives a Struct with a field for each class, named by the label as text. A
    class that a fold's training rows lack has probability 0 there. Any other estimator gives
    `predict`.

    No feature may use the truth, and feature expressions are evaluated before the split. A text
    vectorizer gets its one feature as a plain column. LightGBM ends the process on a Polars column
    that is no plain number, so such features are refused. Pass categories with
    `features_as="pandas"`, without which integer categories become plain numbers.

    A function needs no scikit-learn. It returns a value for each test row, or a DataFrame with a
    column for each class; for several labels or targets, it may return a list for each row, or a
    matrix. An estimator takes such a truth only if it gives one prediction a row, as a survival
    model does. `features`, `features_as`, `weight` and `positive` are for estimators, and each
    draws a warning if no model can use it.

    A number as `cv` is not stratified. In a fold column, null means "training only", and each fold
    trains within its own repeat. Pairs may be row numbers or Boolean masks, and no row may be on
    both sides. A splitter that would ignore `group` is refused, and a pair that parts a group draws
    a warning.

    Threads speed up models that release the GIL, as most compiled ones do, but not pure Python.
    Keep `n_jobs=1` to reproduce a model that draws on a process-wide random state.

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
    source = SplitSource(frame)
    training = Training(source, models, truth, features, features_as, weight, positive)
    if not (isinstance(cv, str) and cv == "fold"):
        # Never suggest cv='fold' in place of folds by time: it would train on the future.
        has_own_training_rows = isinstance(cv, TimeFolds) or is_splitter(cv)
        fix = "rename it" if has_own_training_rows else "use its folds with cv='fold'"
        check_name_is_free("fold", source.names, fix=fix)
    division = divide(source, cv, group, training.truth, training.table)
    if division.column is None:
        folded = with_fold_columns(source.rows, division.repeats, "fold")
    else:
        folded = source.rows.with_columns(division.column.alias("fold"))
    for name in models:
        check_name_is_free(name, folded.columns, fix="give the model another name")
    source.warn_of_losses()
    _warn_of_unread_weights(training)
    rows_per_repeat = source.height if folded.height > source.height else 0

    def run(fit: tuple[int, int, str]) -> _Predicted:
        repeat, fold, name = fit
        who = f"Model {name!r} in {division.describe(repeat, fold)}"
        train, test = division.repeats[repeat].rows(fold)
        model = models[name]
        with training.naming_failures(model, who):
            returned, threshold, knows_classes = _predict(
                training, model, training.trainable(train), test
            )
        values = training.as_predictions(model, returned, test, who)
        return _Predicted(test + repeat * rows_per_repeat, values, threshold, knows_classes)

    fits = [(*fold, name) for fold in division.folds() for name in models]
    done = list(run_fits(run, fits, n_jobs, "cross_predict", progress))
    for nth, name in enumerate(models):
        rows, values, thresholds, _ = zip(*done[nth :: len(models)], strict=True)
        column = in_row_order(stacked(values, name), np.concatenate(rows), folded.height)
        folded = folded.with_columns(column.alias(name))
        warn_of_thresholds(name, thresholds, training.classes)
    if positive is not None and not any(each.knows_classes for each in done):
        reason = "no model is a classifier: the predictions are returned as they are"
        warn(Message(no_effect("positive", reason), "leave it out."))
    return folded


def _predict(
    training: Training, model: Any, train: Integers, test: Integers
) -> tuple[object, float | None, bool]:
    """Fits the model on the training rows, and predicts the test rows.

    Returns the predictions, the model's own decision threshold if any, and whether it has classes.
    """
    if not is_estimator(model):
        return training.call(model, train, test), None, False
    classes = training.classes
    fitted = training.fit(model, training.inputs(model, train), train)
    # An outlier detector predicts -1 or 1, which already matches a truth that is coded so.
    keeps_labels = kind_of(fitted) == "outlier_detector" and classes.are_signs_without_positive
    question = Question("label") if keeps_labels else Question("column", classes.positive)
    returned = ask(fitted, training.inputs(model, test), question, classes)
    return returned, own_threshold(fitted, classes), bool(known_classes(fitted, classes))


def _warn_of_unread_weights(training: Training) -> None:
    """Warns that `weight` has no effect if every model is a function.

    Null weights are an exception, since they keep their rows out of a function's training rows.
    """
    weight, models = training.weight, training.models.values()
    if weight is not None and not (weight.has_nulls() or any(map(is_estimator, models))):
        fix = "leave it out, and read the weights from the function's training rows."
        warn(Message(no_effect("weight", "every model is a function"), fix))
