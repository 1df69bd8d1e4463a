"""Gets a scorer's predictions from an estimator, and the options that the metric needs for them."""

from typing import Any

import numpy as np
import polars as pl

from polars_eval._fitting.asking import (
    Question,
    ask,
    check_can_answer,
    method_for,
    with_either_positive,
)
from polars_eval._fitting.classes import Classes
from polars_eval._fitting.estimators import kind_of, learnt_classes
from polars_eval._inputs.errors import InputError, listing, no_effect, warn
from polars_eval._messages import Message
from polars_eval._scoring.choice import MetricChoice


def predict_for_metric(
    estimator: Any, X: Any, truth: pl.Series | None, choice: MetricChoice
) -> tuple[Any, MetricChoice]:
    """Returns the estimator's predictions for `X`, and the metric with the options to read them."""
    if truth is None:
        return estimator.predict(X), choice
    name = type(estimator).__name__
    has_outputs = truth.dtype.is_nested()
    classes = Classes(truth, None) if has_outputs else _classes(estimator, truth, choice)
    metric = with_either_positive(choice.metric(), classes)
    if (positive := metric.options.get("positive")) is not None:
        choice = choice.with_options(positive=positive)
    check_can_answer(estimator, name, metric, classes)
    question = Question.of(metric, classes)
    if has_outputs:
        return _predict_each_output(estimator, X, method_for(estimator, question, classes)), choice
    if kind_of(estimator) == "outlier_detector":
        _warn_if_outliers_are_the_majority(estimator, X, truth, classes)
    pred = ask(estimator, X, question, classes)
    if not (isinstance(pred, pl.DataFrame) and pred.columns == [*classes.labels.values()]):
        return pred, choice
    if not choice.takes("classes"):
        raise InputError(
            f"{choice.name} needs one score a row, but {name} gives one for each of the classes "
            f"{listing(classes.labels)}",
            "fit a regressor or a ranker",
        )
    given = metric.options.get("classes")
    if given is not None and set(given) != classes.labels.keys():
        reason = f"{name} gives a score for each of its own classes, {listing(classes.labels)}"
        warn(Message(no_effect("classes", reason), "leave it out."))
    return pred.to_numpy(), choice.with_options(classes=list(classes.labels))


def _classes(estimator: Any, truth: pl.Series, choice: MetricChoice) -> Classes:
    """The classes to match the predictions to, which are a classifier's own if it has any.

    A scorer sees only one fold's truth, which may lack a class.
    """
    positive, learnt = choice.options.get("positive"), learnt_classes(estimator)
    if positive is not None and positive not in learnt and len(learnt) > 1:
        raise InputError(f"positive={positive!r} is none of the classes {listing(learnt)}.")
    if learnt or kind_of(estimator) != "outlier_detector":
        return Classes(pl.Series(truth.name, learnt) if learnt else truth, positive)

    found = truth.drop_nulls().unique().to_list()
    if len(found) == 1:  # a fold without outliers
        is_sign = found[0] in (-1, 1) and truth.dtype != pl.Boolean
        absent = -found[0] if is_sign else Classes(truth, positive).positive
        truth = pl.Series(truth.name, [*truth.to_list(), absent], strict=False)
    classes = Classes(truth, positive)
    if choice.takes("classes") and not classes.outlier_and_inlier:
        raise InputError(
            f"{type(estimator).__name__} tells outliers from the other rows, but the truth holds "
            f"{listing(found)}",
            "code the outliers as -1 and the other rows as 1",
        )
    classes.check_positive(positive)
    if len(found) > 1:
        classes.warn_if_outliers_are_in_doubt()
    return classes


def _warn_if_outliers_are_the_majority(
    detector: Any, X: Any, truth: pl.Series, classes: Classes
) -> None:
    """Warns if a rarer class 0 is taken for the outliers, but the detector flags the other class.

    The label 0 seldom means an outlier, so the outliers may then be most of the rows.
    """
    guessed = classes.outlier_and_inlier
    if not guessed or guessed[0] != 0 or truth.n_unique() < 2 or not hasattr(detector, "predict"):
        return
    is_flagged = pl.Series(np.asarray(detector.predict(X)) == -1)
    rare, common = (np.mean(is_flagged.filter(truth == label).to_numpy()) for label in guessed)
    if common > max(rare, 0.5):
        warn(
            f"The rarer class, {guessed[0]!r}, is taken for the outliers, but the detector flags "
            f"most rows of {guessed[1]!r}; if those are the outliers, this score is upside down, "
            "so code the outliers as -1 and the other rows as 1."
        )


def _predict_each_output(estimator: Any, X: Any, method: str) -> Any:
    """Predicts a matrix with a column for each of the truth's labels or targets."""
    found = getattr(estimator, method)(X)
    if not (method == "predict_proba" and isinstance(found, list)):
        return found
    # A label's matrix has one column if the label was always, or never, there in training.
    pairs = zip(found, estimator.classes_, strict=True)
    return np.column_stack([matrix @ (np.asarray(seen) == 1) for matrix, seen in pairs])
