"""Asks a fitted estimator for predictions, for both cross-validation and scorers.

A margin is what `decision_function` returns.
"""

from typing import Any, Literal, NamedTuple, Self

import numpy as np
import polars as pl

from polars_eval._fitting.classes import Classes
from polars_eval._fitting.estimators import kind_of, learnt_classes
from polars_eval._fitting.nesting import decider
from polars_eval._inputs.errors import InputError, listing, warn
from polars_eval._metrics.mechanism.declaration import Metric, built_in


class Question(NamedTuple):
    """The kind of prediction that is asked of an estimator. A regressor always uses `predict`.

    Attributes
    ----------
    wanted
        - "label": the estimator's own decision.
        - "column": what `cross_predict` returns, which is probabilities if there are any.
        - "score": a probability, or else a margin.
        - "rank": a score that is only ranked. With two classes the margin is preferred, because
          probabilities round to 0 and 1, and then tie.
    positive
        The class to score. If it is None, every class is scored.
    """

    wanted: Literal["label", "column", "score", "rank"]
    positive: object = None

    @classmethod
    def of(cls, metric: Metric, classes: Classes) -> Self:
        """The question whose answer the metric judges, as scikit-learn's scorers choose it."""
        family, options = metric._declared.family, metric.options
        positive = options.get("positive")
        if family.task == "ranking" and options.get("average"):
            return cls("score", positive)
        needs_every_class = "classes" in family.options and "positive" not in family.options
        if positive is None and not needs_every_class:
            positive = classes.positive
        if options.get("threshold") is not None:
            return cls("score", positive)
        if family.task == "probability" or not family.has_truth:
            return cls("column", positive)
        if family.task != "ranking":
            return cls("label")
        if positive is None and "classes" not in family.options and len(classes.labels) == 2:
            positive = classes.last  # of two grades of relevance, the higher
        return cls("rank", positive)


def question_for_folds(estimator: Any, metric: Metric, classes: Classes) -> Question:
    """The question that `cross_validate` asks of this estimator for the metric.

    It is `Question.of`, except that a regression metric judges the probabilities of an estimator
    without scikit-learn's tags. Nothing says that such an estimator's `predict` is its answer.
    """
    is_untagged = kind_of(estimator) is None and hasattr(estimator, "predict_proba")
    if is_untagged and metric._declared.family.task == "regression":
        return Question("column", classes.positive)
    return Question.of(metric, classes)


def with_either_positive(metric: Metric, classes: Classes) -> Metric:
    """Picks a positive class if none is known and the metric is symmetric in two classes."""
    is_symmetric = metric._declared.is_symmetric
    if not is_symmetric or Question.of(metric, classes) != Question("rank"):
        return metric
    if len(classes.labels) != 2:
        return metric
    return built_in(metric.name, **{**metric.options, "positive": classes.last})


def ask(fitted: Any, X: Any, question: Question, classes: Classes) -> Any:
    """Returns the estimator's predictions for `X`, in the form that the question asks for.

    That is a value for each row, or a DataFrame with a column of probabilities for each class.
    """
    method, known = method_for(fitted, question, classes), known_classes(fitted, classes)
    answer = getattr(fitted, method)(X)
    if not known:
        return answer
    if method == "predict" and not learnt_classes(fitted):  # an outlier detector says -1 or 1
        answer = classes.as_column(np.array(known)[(np.asarray(answer) == 1).astype(np.intp)])
    if method == "predict" and question.positive is None:
        return classes.as_column(answer) if question.wanted == "label" else answer

    scores = _by_class(answer, method, known, classes)
    unseen = np.zeros(len(answer))
    if question.positive is not None:
        return scores.get(question.positive, unseen)
    if method == "decision_function":
        # Metrics read a column per class only as probabilities, so ranks scaled to (0, 1) stand in.
        ranks = pl.Series(scores[known[1]]).rank()
        share = (ranks / (len(ranks) + 1)).to_numpy()
        scores = {known[0]: 1 - share, known[1]: share}
    return pl.DataFrame({name: scores.get(label, unseen) for label, name in classes.labels.items()})


def known_classes(fitted: Any, classes: Classes) -> list[Any]:
    """The labels that the estimator tells apart, in the order of its scores."""
    is_detector = kind_of(fitted) == "outlier_detector"
    return learnt_classes(fitted) or (classes.outlier_and_inlier if is_detector else [])


def method_for(fitted: Any, question: Question, classes: Classes) -> str:
    """The name of the estimator's method that answers the question best."""
    if kind_of(fitted) == "regressor":
        return "predict"
    methods = ["predict_proba", "predict"]
    if question.wanted == "label":
        methods.reverse()
    elif _can_use_margins(fitted, question, classes):
        is_first = question.wanted == "rank" and len(classes.labels) <= 2
        methods.insert(0 if is_first else 1, "decision_function")
    return next((method for method in methods if hasattr(fitted, method)), "predict")


def check_can_answer(fitted: Any, who: str, metric: Metric, classes: Classes) -> None:
    """Refuses a classifier that lacks what the metric needs, and warns of one without scores."""
    question = Question.of(metric, classes)
    if question.wanted == "label" or hasattr(fitted, "predict_proba"):
        return
    if not ((known := known_classes(fitted, classes)) and classes.labels):
        return
    method, task = method_for(fitted, question, classes), metric._declared.family.task
    if task == "probability" and (question.positive is None or method != "predict"):
        raise InputError(
            f"{metric.name} needs predict_proba, which {who} lacks",
            "wrap it in CalibratedClassifierCV",
            "choose a metric of decisions, such as f1",
        )
    is_averaged = bool(metric.options.get("average"))
    has_both = is_averaged and method == "decision_function"
    if metric._declared.family.bins_scores and question.positive is None and not has_both:
        raise InputError(
            f"{who} has no predict_proba, so {metric.name} needs to know which class of "
            f"{classes.name!r} to score",
            "pass positive= one of "
            f"{listing(known)}{', and leave out the average' if is_averaged else ''}",
        )
    if method == "predict" and metric._declared.family.has_truth:
        warn(
            f"{who} gives {metric.name} no scores, so its predicted labels stand in for them; "
            "use a model with predict_proba, or a metric of its own decisions, such as f1."
        )


def _can_use_margins(fitted: Any, question: Question, classes: Classes) -> bool:
    """Whether `decision_function`, if there is one, can answer the question."""
    known = known_classes(fitted, classes)
    if not known:
        return question.wanted != "column" and kind_of(fitted) != "outlier_detector"
    if len(known) > 2 and getattr(decider(fitted), "decision_function_shape", None) == "ovo":
        return False  # its columns are pairs of classes
    is_binary = len(known) == 2 and len(classes.labels) <= 2
    if question.wanted == "column":
        return is_binary and question.positive is not None
    return is_binary or (len(known) > 1 and question.positive is not None) or not classes.labels


def _by_class(answer: Any, method: str, known: list[Any], classes: Classes) -> dict[object, Any]:
    """Maps each known class to its scores. A predicted label scores 1 for its class, else 0."""
    if method == "predict":
        labels = np.asarray(answer).ravel()
        return {label: (labels == label).astype(np.float64) for label in known}
    if set(known) - classes.labels.keys() - set(classes.outlier_and_inlier):
        raise ValueError(
            f"its classes_ are {listing(known)}, but the truth has {listing(classes.labels)}"
        )
    matrix = np.asarray(answer, dtype=np.float64 if method == "predict_proba" else None)
    if method == "decision_function" and matrix.size == len(matrix):
        matrix = np.column_stack([-matrix, matrix])  # a lone margin is the second class's
    return dict(zip(known, matrix.T, strict=True))
