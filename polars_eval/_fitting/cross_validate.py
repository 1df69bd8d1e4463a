"""`cross_validate`: training beside test scores for each fold, and learning curves."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import polars as pl

from polars_eval._fitting.asking import Question, ask, check_can_answer
from polars_eval._fitting.estimators import is_estimator, kind_of
from polars_eval._fitting.features import FeaturesAs
from polars_eval._fitting.fold_scores import FoldScores
from polars_eval._fitting.running import run_fits
from polars_eval._fitting.smaller_training import TrainingSets, read_shares
from polars_eval._fitting.training import Training
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError, listing, no_effect, warn
from polars_eval._inputs.frames import Frame
from polars_eval._jobs.metric_set import Metrics, metric_set
from polars_eval._jobs.notes import join_notes
from polars_eval._messages import Message
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._splits.columns import Integers, IntoColumns
from polars_eval._splits.division import Division, IntoFolds, divide
from polars_eval._splits.source import SplitSource


class _Fit(NamedTuple):
    """Identifies one fit: a model, on a share of the training rows of one fold."""

    repeat: int
    fold: int
    share: float
    model: str


class _Fitted(NamedTuple):
    """The outcome of one fit: each side's row numbers and predictions, and the time taken."""

    train: tuple[Integers, dict[Question, pl.Series]]
    test: tuple[Integers, dict[Question, pl.Series]]
    seconds: float


def cross_validate(
    frame: Frame,
    models: Mapping[str, Any],
    *,
    truth: IntoColumn,
    metrics: Metrics,
    features: IntoColumns | None = None,
    cv: IntoFolds = 10,
    train_sizes: int | Sequence[float] | None = None,
    group: IntoColumns | None = None,
    weight: IntoColumn | None = None,
    positive: object = None,
    features_as: FeaturesAs = "polars",
    n_jobs: int = 1,
    progress: bool = True,
) -> pl.DataFrame:
    """Score each model on the training and the test rows of each fold. Runs at once.

    A training score far above the test score shows overfitting. A test score that still rises
    with `train_sizes` shows that more rows would help.

    Parameters
    ----------
    metrics
        As in `report`. A metric of labels, such as `f1`, judges a classifier's own `predict`,
        unless it is a `Metric` with a `threshold`. The others get what `cross_predict` gives,
        except that a ranking metric of two classes prefers `decision_function`.
    train_sizes
        Shares of each fold's training rows, or a count: 4 means 0.25, 0.5, 0.75 and 1. Smaller sets
        lie within larger ones, and keep class shares and whole groups, or else the latest times.
    weight
        A column of weights, for both the fits and the metrics.
    frame, models, truth, features, cv, group, positive, features_as, n_jobs, progress
        As in `cross_predict`. A function is called twice for each fold: for the test rows, and for
        the training rows.

    Returns
    -------
    A row for each `model`, `train_size`, `repeat`, `fold` and `metric`, with `n_train`, the
    scores `train` and `test`, `fit_seconds`, and a `note` that says why a score is null.

    Notes
    -----
    On the same folds, the scores equal those of scikit-learn's `cross_validate` with
    `return_train_score=True`. A training size that loses a class is refused before any fit.

    Examples
    --------
    >>> import polars as pl
    >>> import polars_eval as pe
    >>> def mean(train, test):
    ...     return [train["y"].mean()] * test.height
    >>> df = pl.DataFrame({"half": [0, 0, 1, 1], "y": [1.0, 3.0, 6.0, 10.0]})
    >>> scores = pe.cross_validate(df, {"mean": mean}, truth="y", metrics="mae", cv="half")
    >>> scores.select("fold", "n_train", "train", "test").rows()
    [(0, 2, 2.0, 6.0), (1, 2, 1.0, 6.0)]
    """
    source, shares = SplitSource(frame), read_shares(train_sizes)
    if not metric_set(metrics):
        raise InputError("`metrics` is empty", "name at least one, or a preset such as 'binary'")
    training = Training(source, models, truth, features, features_as, weight, positive)
    _check_metrics(metrics, training)
    division = divide(source, cv, group, training.truth, training.table)
    kinds = set(map(kind_of, models.values()))
    has_classes = "classifier" in kinds or (kinds != {"regressor"} and training.classes.are_evident)
    sets = TrainingSets(training, division, has_classes)
    sets.check(shares[0])
    scores = {name: FoldScores(training, name, metrics) for name in models}

    def run(fit: _Fit) -> _Fitted:
        who = f"Model {fit.model!r} in {division.describe(fit.repeat, fit.fold)}"
        who += f" at train_size {fit.share:g}" if fit.share < 1 else ""
        train, test = sets.rows(fit.repeat, fit.fold, fit.share)
        if not len(train):
            raise InputError(f"{who} has no training row with a truth", "use fewer folds")
        # Only a model's first fit is checked, so that a warning comes once. A preset's metrics
        # are not checked: one that the model cannot serve is null, with a note.
        own, is_first = scores[fit.model], fit[:3] == fits[0][:3]
        to_check = [m.metric for m in own.members.values() if is_first and not m.preset]
        return _fit(training, fit.model, train, test, own.questions, to_check, who)

    fits = [
        _Fit(*at, share, name) for at in division.folds() for share in shares for name in models
    ]
    facts = []
    with closing(run_fits(run, fits, n_jobs, "cross_validate", progress)) as results:
        for fit, fitted in zip(fits, results, strict=True):
            scores[fit.model].add(fitted.train, fitted.test)
            facts.append((len(fitted.train[0]), fitted.seconds))

    described = _table_of_fits(fits, facts, division)
    return pl.concat(
        _with_scores(described.filter(model=name), scores[name].result()) for name in models
    )


def _check_metrics(metrics: Metrics, training: Training) -> None:
    """Refuses a regression of several targets, and warns of a `positive` that no metric reads."""
    chosen = [member.metric for member in metric_set(metrics).values()]
    for metric in chosen:
        is_regression = metric._declared.family.task == "regression" and not metric._is_custom
        if is_regression and training.truth.dtype.is_nested():
            raise training.several_values_error(f"{metric.name} is validated on one")
    positive = training.classes.given_positive
    has_estimator = any(map(is_estimator, training.models.values()))
    if positive is not None and not any(
        _reads_positive(m, positive, has_estimator) for m in chosen
    ):
        reason = f"none of {listing(m.name for m in chosen)} takes it from here"
        fixes = "leave it out", "choose a metric of one class."
        warn(Message(no_effect("positive", reason), *fixes))


def _reads_positive(metric: Metric, positive: object, has_estimator: bool) -> bool:
    """Whether the verb's `positive` has an effect on this metric.

    It does if the metric takes it as an option, or if it picks which class an estimator scores.
    """
    family, options = metric._declared.family, metric.options
    if "positive" not in family.options:
        return has_estimator and (family.task == "ranking" or not family.has_truth)
    if options.get("average") and options.get("threshold") is None:
        return False
    return options.get("positive") in (None, positive)


def _fit(
    training: Training,
    name: str,
    train: Integers,
    test: Integers,
    questions: Sequence[Question],
    to_check: Sequence[Metric],
    who: str,
) -> _Fitted:
    """Fits one model, and answers each question on both the training and the test rows.

    An estimator is first checked for whether it can serve the metrics in `to_check`.
    """
    model, classes = training.models[name], training.classes
    returned: list[dict[Question, object]]
    if is_estimator(model):
        with training.naming_failures(model, who):
            X_train = training.inputs(model, train)
            start = perf_counter()
            fitted = training.fit(model, X_train, train)
            seconds = perf_counter() - start
        for metric in to_check:
            if Question.of(metric, classes).wanted != "label":
                classes.check_positive(metric.options.get("positive"))
            check_can_answer(fitted, f"Model {name!r}", metric, classes)
        if not isinstance(X_train, pl.DataFrame):  # the fit may have scaled its input in place
            X_train = training.inputs(model, train)
        with training.naming_failures(model, who):
            returned = [
                {question: ask(fitted, X, question, classes) for question in questions}
                for X in (X_train, training.inputs(model, test))
            ]
    else:
        with training.naming_failures(model, who):
            start = perf_counter()
            on_test = training.call(model, train, test)
            seconds = perf_counter() - start
            both = training.call(model, train, train), on_test
        returned = [dict.fromkeys(questions, each) for each in both]
    as_column = partial(training.as_predictions, model, who=who)
    on_train, on_test = (
        (rows, {asked: as_column(each, rows) for asked, each in own.items()})
        for rows, own in zip((train, test), returned, strict=True)
    )
    return _Fitted(on_train, on_test, seconds)


def _table_of_fits(
    fits: Sequence[_Fit], facts: Sequence[tuple[int, float]], division: Division
) -> pl.DataFrame:
    """A frame with a row for each fit. `facts` holds each one's `n_train` and `fit_seconds`."""
    labels = [division.repeats[fit.repeat].labels[fit.fold] for fit in fits]
    n_train, seconds = zip(*facts, strict=True)
    return pl.DataFrame(
        [
            pl.Series("model", [fit.model for fit in fits]),
            pl.Series("train_size", [fit.share for fit in fits], pl.Float64),
            pl.Series("repeat", [fit.repeat for fit in fits], pl.Int32),
            pl.Series(
                "fold", labels, pl.Int32 if division.column is None else division.column.dtype
            ),
            pl.Series("n_train", n_train, pl.Int64),
            pl.Series("fit_seconds", seconds, pl.Float64),
        ]
    )


def _with_scores(fits: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    """Joins one model's fits to their training and test scores, in a row per fit and metric.

    In `scores`, the training rows of fit `i` are set `2 * i`, and its test rows are the next set.
    """
    train, test = (scores.filter(pl.col("set") % 2 == side) for side in (0, 1))
    notes = (
        pl.lit(f"{name}: ") + side["note"] for name, side in (("train", train), ("test", test))
    )
    rows = fits[train["set"] // 2].with_columns(
        metric=train["metric"], train=train["value"], test=test["value"], note=join_notes(notes)
    )
    last = ("fit_seconds", "note")
    return rows.select(pl.exclude(last), *last).sort("train_size", maintain_order=True)
