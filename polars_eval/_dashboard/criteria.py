"""The metrics that a page shows for each task, with words for readers who do not know them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from polars_eval._dashboard.model import Model
from polars_eval._inputs.task import Task
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._metrics.mechanism.functions import catalog


@dataclass(frozen=True, eq=False)
class Criterion:
    """A metric on the page.

    Attributes
    ----------
    needs
        What a model must do to be judged by it.
    compared
        Whether models are tested on it. Each further test weakens the others.
    """

    title: str
    metric: Metric
    meaning: str
    needs: Literal["ranks", "gives_probabilities", "decides"] = "decides"
    compared: bool = False

    def fits(self, model: Model) -> bool:
        return bool(getattr(model, self.needs))

    @cached_property
    def better(self) -> str:
        return str(catalog().filter(name=self.metric.name)["better"].item())

    @property
    def heading(self) -> str:
        return f"{self.title} (lower is better)" if self.better == "lower" else self.title

    def gain(self, difference: float) -> float:
        """A difference in this metric, signed so that more is better."""
        return -difference if self.better == "lower" else difference


def as_metrics(criteria: Iterable[Criterion]) -> dict[str, Metric]:
    """The `metrics` argument of a verb, whose columns and notes then use the titles."""
    return {criterion.title: criterion.metric for criterion in criteria}


AUC = Criterion(
    "ROC AUC",
    Metric("roc_auc"),
    "How often a positive scores above a negative; 0.5 is chance",
    needs="ranks",
    compared=True,
)
AVERAGE_PRECISION = Criterion(
    "Average precision",
    Metric("average_precision"),
    "Precision, averaged over all levels of recall",
    needs="ranks",
    compared=True,
)
LOG_LOSS = Criterion(
    "Log loss",
    Metric("log_loss"),
    "Error of the probabilities; confident mistakes count most",
    needs="gives_probabilities",
    compared=True,
)
BRIER = Criterion(
    "Brier score", Metric("brier"), "Squared error of the probabilities", "gives_probabilities"
)
ACCURACY = Criterion(
    "Accuracy",
    Metric("accuracy"),
    "Share of rows decided correctly",
    compared=True,
)
PRECISION = Criterion("Precision", Metric("precision"), "Share of flagged rows that are positive")
RECALL = Criterion("Recall", Metric("recall"), "Share of positives that are flagged")
SPECIFICITY = Criterion("Specificity", Metric("specificity"), "Share of negatives left unflagged")
F1 = Criterion("F1", Metric("f1"), "Harmonic mean of precision and recall", compared=True)

BALANCED_ACCURACY = Criterion(
    "Balanced accuracy", Metric("balanced_accuracy"), "Recall, averaged over the classes"
)
MACRO_F1 = Criterion(
    "Macro F1", Metric("f1", average="macro"), "F1, averaged over the classes", compared=True
)
MCC = Criterion("MCC", Metric("mcc"), "Correlation of predicted and actual class; 0 is chance")

MAE = Criterion("MAE", Metric("mae"), "Average size of the errors", compared=True)
RMSE = Criterion(
    "RMSE", Metric("rmse"), "Root mean squared error; large errors count most", compared=True
)
R2 = Criterion("R²", Metric("r2"), "Share of the variance explained; 1 is perfect")
BIAS = Criterion("Bias", Metric("bias"), "Average of predicted minus actual; 0 is best")

CRITERIA: dict[Task, list[Criterion]] = {
    "binary": [
        AUC,
        AVERAGE_PRECISION,
        LOG_LOSS,
        BRIER,
        ACCURACY,
        PRECISION,
        RECALL,
        SPECIFICITY,
        F1,
    ],
    "multiclass": [ACCURACY, BALANCED_ACCURACY, MACRO_F1, MCC, LOG_LOSS],
    "regression": [MAE, RMSE, R2, BIAS],
}
LEADS: dict[Task, list[Criterion]] = {
    "binary": [AUC, F1],
    "multiclass": [ACCURACY],
    "regression": [MAE],
}
