"""Metrics of decisions among any number of classes."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import polars as pl

from polars_eval._inputs.predictions import Inputs
from polars_eval._messages import kwarg, python
from polars_eval._metrics.mechanism.class_views import AllClasses, ManyClasses
from polars_eval._metrics.mechanism.families import ALL_CLASSES, or_multilabel
from polars_eval._metrics.mechanism.functions import SIGNED_UNIT, UNIT, metric
from polars_eval._metrics.mechanism.label_views import ManyLabels, over_labels
from polars_eval._statistics.class_table import Counts

_OR_MULTILABEL = or_multilabel(ALL_CLASSES, over_labels)


def _multilabel_hamming_facts(inputs: Inputs, options: Mapping[str, Any]) -> dict[str, Any]:
    """The facts of `hamming_loss` that change for a multilabel truth, its formula included."""
    facts = _OR_MULTILABEL(inputs, options)
    return facts and {
        **facts,
        "formula": ManyLabels.share_wrong,
        "form": None,
        "undefined": "no labels",
    }


@metric(
    ALL_CLASSES,
    "higher",
    UNIT,
    form="proportion",
    methods=("mcnemar",),
    with_inputs=_OR_MULTILABEL,
)
def accuracy(classes: AllClasses) -> pl.Expr:
    """Share of the rows that are predicted correctly.

    With a multilabel truth, a row is correct only if all its labels are.
    """
    return classes.share_correct


@metric(ALL_CLASSES, "lower", UNIT, form="proportion", with_inputs=_multilabel_hamming_facts)
def hamming_loss(classes: AllClasses) -> pl.Expr:
    """Share of all decisions on a multilabel truth that are wrong: (FP + FN) / (rows × labels).

    If both columns are Lists, `classes` declares the labels; by default they are those that occur.
    With one label a row, it is 1 − accuracy.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [["cat", "dog"], ["dog"]], "p": [["cat"], ["dog"]]})
    >>> df.select(pe.hamming_loss("p", truth="y")).item()
    0.25
    """
    return 1 - classes.share_correct


@metric(ALL_CLASSES, "higher", UNIT, class_weighting="equal", class_rate="recall of true classes")
def balanced_accuracy(classes: AllClasses) -> pl.Expr:
    """Mean recall of the classes that occur in the truth."""
    recalls = classes.sum(lambda c: (c.tp / c.positives).fill_nan(0.0))
    return recalls / classes.sum(lambda c: (c.positives > 0).cast(pl.Float64))


@metric(
    ALL_CLASSES,
    "higher",
    SIGNED_UNIT,
    undefined="only one class, actual or predicted",
    class_weighting="by size",
)
def mcc(classes: AllClasses) -> pl.Expr:
    """Matthews correlation of the predicted and the actual class.

    With more classes, it is the generalisation of Gorodkin (2004).

        (TP × TN − FP × FN) / sqrt((TP + FP)(TP + FN)(TN + FP)(TN + FN)), for two classes
    """
    actual_spread = classes.sum(lambda c: c.positives * c.negatives)
    predicted_spread = classes.sum(lambda c: c.flagged * c.passed)
    return _agreement(classes) / (actual_spread.sqrt() * predicted_spread.sqrt())


@metric(
    ALL_CLASSES,
    "higher",
    (-math.inf, 1.0),
    narrower_bounds=SIGNED_UNIT,
    undefined="only one class",
    class_weighting="by size",
    for_many_classes=("penalty",),
)
def cohen_kappa(
    classes: AllClasses, *, penalty: Literal["linear", "quadratic"] | None = None
) -> pl.Expr:
    """Agreement beyond chance, 1 − observed disagreement / disagreement by chance (Cohen, 1960).

    With a `penalty`, a mistake counts by its distance, or the square of it: the difference of
    integer labels, or of positions in an Enum.

    Parameters
    ----------
    penalty
        For ordered classes, a mistake counts by its "linear" or "quadratic" distance.
    """
    if penalty is None or not isinstance(classes, ManyClasses):
        return _agreement(classes) / classes.sum(lambda c: c.positives * c.passed)

    totals, scale = classes.totals, classes.totals.rows.truth.dtype
    if isinstance(scale, pl.Enum):
        off_scale = classes.predicted.cast(scale, strict=False).is_null()
        totals.rows.pred.forbid(
            off_scale, "which the truth's Enum lacks", "add it", noun="the label"
        )
    elif totals.rows.truth.is_text:
        raise totals.rows.truth.wrong_type(
            "ordered labels for " + kwarg("penalty"),
            python("cast it to a pl.Enum", shell="write them as whole numbers, in order"),
        )

    def position(label: pl.Expr) -> pl.Expr:
        ordered = label.cast(scale, strict=False) if isinstance(scale, pl.Enum) else label
        return ordered.to_physical().cast(pl.Float64)

    distance = (position(classes.actual) - position(classes.predicted)).abs()
    observed = totals.mean(distance if penalty == "linear" else distance**2, "distance")
    by_chance = _mean_distance if penalty == "linear" else _mean_squared_distance
    c = Counts.columns()
    shares = (c.positives / c.positives.sum(), c.flagged / c.flagged.sum())
    return 1 - observed / classes.aggregate(by_chance(position(pl.col("label")), *shares))


def _agreement(classes: AllClasses) -> pl.Expr:
    """The numerator of mcc and kappa: (correct rows − those expected by chance) × all rows."""
    return classes.sum(lambda c: c.tp * c.tn - c.fp * c.fn)


def _mean_distance(position: pl.Expr, actual: pl.Expr, predicted: pl.Expr) -> pl.Expr:
    """The expected distance between independent draws from the actual and predicted shares.

    It sums each gap between neighbouring classes, times the chance that the draws straddle it.
    """
    a, p = (share.sort_by(position).cum_sum() for share in (actual, predicted))
    return (position.sort().diff().shift(-1) * (a * (1 - p) + p * (1 - a))).sum()


def _mean_squared_distance(position: pl.Expr, actual: pl.Expr, predicted: pl.Expr) -> pl.Expr:
    """The expected squared distance between independent draws from the two sets of shares."""
    offset = position - (position * actual).sum()
    return ((actual + predicted) * offset**2).sum()
