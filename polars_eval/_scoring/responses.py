"""Asks a fitted estimator for the kind of prediction that a metric reads."""

from typing import Any

import numpy as np

from polars_eval._inputs.errors import InputError, listing
from polars_eval._inputs.labels import binary_coding
from polars_eval._scoring.choice import Choice


def respond(estimator: Any, X: Any, y: Any, choice: Choice) -> tuple[Any, Choice]:
    """The prediction, and the metric with the options that say how to read it."""
    method = _method(estimator, choice)
    pred, is_multilabel = getattr(estimator, method)(X), np.shape(y)[1:] not in ((), (1,))
    if is_multilabel:
        is_per_label = isinstance(pred, list) and method == "predict_proba"
        return (_chance_of_each_label(estimator, pred) if is_per_label else pred), choice
    classes = _classes(estimator, y) if choice.takes("classes") else []
    if not classes:
        return pred, choice
    positive = choice.options.get("positive")
    if positive is not None and positive not in classes and len(classes) > 1:
        raise InputError(f"positive={positive!r} is none of the classes {listing(classes)}.")
    pred = np.asarray(pred)
    if method == "predict":  # as floats, labels would be read as scores
        is_whole = pred.dtype.kind == "f" and np.array_equal(pred, pred.round())
        return (pred.astype(np.int64) if is_whole else pred), choice
    return _by_class(pred, classes, choice, are_probabilities=method == "predict_proba")


def _method(estimator: Any, choice: Choice) -> str:
    task, methods = choice.declared.family.task, ["predict"]
    is_classifier = hasattr(estimator, "classes_")
    if task == "probability":
        methods = ["predict_proba"]
    elif task == "decision" and choice.options.get("threshold") is not None:
        methods = ["predict_proba", "decision_function"]
    elif task == "ranking":
        # Margins rank more finely than probabilities, which round to 0 and 1.
        is_binary = len(getattr(estimator, "classes_", ())) <= 2
        methods = ["decision_function", "predict_proba"]
        methods = methods if is_binary and not choice.options.get("average") else methods[::-1]
    if not is_classifier:  # a regressor's or a ranker's prediction is its score
        methods.append("predict")
    for method in methods:
        if hasattr(estimator, method):
            return method
    raise InputError(
        f"{choice.name} needs {' or '.join(methods)}, which {type(estimator).__name__} lacks; "
        "wrap it in CalibratedClassifierCV, or choose a metric of decisions, such as f1."
    )


def _classes(estimator: Any, y: Any) -> list[Any]:
    from sklearn.base import is_outlier_detector

    if hasattr(estimator, "__sklearn_tags__") and is_outlier_detector(estimator):
        if not np.isin(y, (-1, 1)).all() or np.asarray(y).dtype == bool:
            raise InputError(
                f"{type(estimator).__name__} calls outliers -1 and the others 1; "
                "code the truth so too, and pass positive=-1."
            )
        return [-1, 1]
    return list(np.asarray(getattr(estimator, "classes_", ())).tolist())


def _by_class(
    scores: Any, classes: list[Any], choice: Choice, *, are_probabilities: bool
) -> tuple[Any, Choice]:
    """The positive class's column if there is such a class, and otherwise all columns."""
    if scores.ndim == 1:  # a margin speaks for the second class
        scores = np.column_stack([-scores, scores])
    positive = choice.options.get("positive")
    if positive is None and choice.takes("positive") and not choice.options.get("average"):
        is_symmetric = choice.metric()._declared.closed_form in ("auc", "ks")
        if binary_coding(classes):
            positive = 1
        elif is_symmetric and len(classes) == 2:
            positive = classes[1]
            choice = choice.with_options(positive=positive)
    if positive is not None:
        was_seen = positive in classes
        return (scores[:, classes.index(positive)] if was_seen else np.zeros(len(scores))), choice
    if not are_probabilities:
        raise InputError(
            f"{choice.name} of this estimator's decision_function needs the class that it is to "
            f"rank first; pass positive= one of {listing(classes)}, and no average=."
        )
    return scores, choice.with_options(classes=classes)


def _chance_of_each_label(estimator: Any, matrices: list[Any]) -> Any:
    """A matrix has one column if its label was always, or never, there in training."""
    pairs = zip(matrices, estimator.classes_, strict=True)
    return np.column_stack([matrix @ (np.asarray(seen) == 1) for matrix, seen in pairs])
