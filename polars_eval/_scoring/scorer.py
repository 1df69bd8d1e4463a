"""`scorer`: a metric for scikit-learn's `scoring=`."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from polars_eval._inputs.errors import InputError
from polars_eval._jobs.metric_set import IntoMetric
from polars_eval._messages import addressing
from polars_eval._metrics.mechanism.declaration import oriented
from polars_eval._metrics.mechanism.expression import value_of
from polars_eval._scoring.arrays import as_column, as_frame
from polars_eval._scoring.choice import MetricChoice
from polars_eval._scoring.responses import predict_for_metric
from polars_eval._scoring.targets import each_target


@dataclass(frozen=True, repr=False, eq=False)
class Scorer:
    """A metric as a scikit-learn scorer, which is called as `(estimator, X, y)`. See `scorer`."""

    _choice: MetricChoice

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        declared = self._choice.declared
        has_truth = declared.family.has_truth
        if has_truth and y is None:
            raise InputError(f"{self._choice.name} needs y, the actual values", "pass it after X")
        truth = as_column("truth", y).alias("truth") if has_truth else None
        pred, choice = predict_for_metric(estimator, X, truth, self._choice)
        with addressing(choice.audience):
            frame, metric = as_frame(choice, truth, pred, sample_weight)
            values = [value_of(metric, target) for target in each_target(frame, metric)]
        return fmean(math.nan if v is None else oriented(declared.better, float(v)) for v in values)

    def __repr__(self) -> str:
        return "scorer" + repr(self._choice.metric()).removeprefix("Metric")

    def get_metadata_routing(self) -> Any:
        """Asks scikit-learn for `sample_weight`, when metadata routing is on."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """Says that weights are accepted. A weighted search asks this of each scorer in a dict."""
        return True


def scorer(metric: IntoMetric, **options: Any) -> Scorer:
    """A metric for scikit-learn's `scoring=`, where higher is better.

    A loss is negated, and a metric that is best at 0 or 1 gives minus its distance from there. An
    undefined value is NaN. Decision metrics judge `predict`, or with `threshold=` the
    probabilities; ranking metrics judge `decision_function` or `predict_proba`. A regression of
    several targets gets the mean of their scores. It uses the `sample_weight` that scikit-learn
    hands it, and works with `n_jobs`, for your own metrics too.

    Parameters
    ----------
    metric
        A name, a `Metric` or a metric's function.
    **options
        The metric's options, such as `positive` or `threshold`.

    Notes
    -----
    A scorer and `cross_validate` ask an estimator in the same way. A regressor is always asked for
    `predict`, and a classifier is asked:

    - by a regression metric, for `predict`;
    - by a decision metric, for `predict`; with `threshold`, for `predict_proba`, or else
      `decision_function`;
    - by a ranking metric, for `decision_function`, or else `predict_proba`, which comes first for
      three or more classes and with `average`;
    - by a probability metric, for `predict_proba`.

    If a classifier has no scores at all, its labels stand in for them, with a warning. roc_auc and
    ks of two classes need no `positive`, whatever the labels. Metadata routing works.

    To an outlier detector, the outliers are the class -1, or else the rarer of two. A scorer sees
    only the rows that it scores, so code the truth as -1 and 1 if outliers may be the majority
    there. It warns if 0 or False is taken for the outliers while the detector flags the others.

    Examples
    --------
    >>> import polars_eval as pe
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.model_selection import cross_val_score
    >>> X, y = [[0], [1], [2], [3], [4], [5], [6], [7]], [0, 1, 0, 0, 1, 1, 0, 1]
    >>> cross_val_score(LogisticRegression(), X, y, cv=2, scoring=pe.scorer("ks")).tolist()
    [0.5, 0.5]
    """
    choice = MetricChoice.of(metric, options)
    choice.metric()  # scikit-learn would turn a slip in the options into NaN for every candidate
    return Scorer(choice)
