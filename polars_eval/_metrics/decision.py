"""Metrics of the counts TP, FP, FN and TN, which set one class against the rest.

A row is flagged if it is predicted to be positive, by its label or by a score above a threshold.
"""

import polars as pl

from polars_eval._inputs.arguments import AboveZero
from polars_eval._metrics.mechanism.families import AVERAGED_COUNTS, COUNTS, or_multilabel
from polars_eval._metrics.mechanism.functions import NON_NEGATIVE, SIGNED_UNIT, UNIT, alias, metric
from polars_eval._metrics.mechanism.label_views import counts_of_labels
from polars_eval._statistics.class_table import Counts

_OR_MULTILABEL = or_multilabel(AVERAGED_COUNTS, counts_of_labels)
_OVERLAP_FACTS = {
    "undefined": "no positives and nothing flagged",
    "best_constant": "unknown",
    "with_inputs": _OR_MULTILABEL,
}


@metric(COUNTS, "higher", NON_NEGATIVE, form="count")
def tp(c: Counts) -> pl.Expr:
    """True positives: positive rows that are flagged."""
    return c.tp


@metric(COUNTS, "lower", NON_NEGATIVE, form="count")
def fp(c: Counts) -> pl.Expr:
    """False positives: negative rows that are flagged."""
    return c.fp


@metric(COUNTS, "lower", NON_NEGATIVE, form="count")
def fn(c: Counts) -> pl.Expr:
    """False negatives: positive rows that are not flagged."""
    return c.fn


@metric(COUNTS, "higher", NON_NEGATIVE, form="count")
def tn(c: Counts) -> pl.Expr:
    """True negatives: negative rows that are not flagged."""
    return c.tn


@metric(
    AVERAGED_COUNTS,
    "higher",
    UNIT,
    undefined="nothing flagged",
    predicted_class="positive",
    form="proportion",
    with_inputs=_OR_MULTILABEL,
)
def precision(c: Counts) -> pl.Expr:
    """Share of the flagged rows that are positive, TP / (TP + FP)."""
    return c.tp / c.flagged


@metric(
    AVERAGED_COUNTS,
    "higher",
    UNIT,
    undefined="no positives",
    form="proportion",
    class_rate="recall",
    with_inputs=_OR_MULTILABEL,
)
def recall(c: Counts) -> pl.Expr:
    """Share of the positives that are flagged, TP / (TP + FN)."""
    return c.tp / c.positives


sensitivity = alias("sensitivity", recall)


@metric(AVERAGED_COUNTS, "higher", UNIT, undefined="no negatives", form="proportion")
def specificity(c: Counts) -> pl.Expr:
    """Share of the negatives that are not flagged, TN / (TN + FP)."""
    return c.tn / c.negatives


@metric(AVERAGED_COUNTS, "higher", UNIT, **_OVERLAP_FACTS, class_rate="f1")
def f1(c: Counts) -> pl.Expr:
    """Harmonic mean of precision and recall, 2TP / (2TP + FP + FN).

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": ["spam", "spam", "ham", "ham"], "p": [0.9, 0.4, 0.35, 0.1]})
    >>> df.select(pe.f1("p", truth="y", positive="spam", threshold=0.3)).to_dicts()
    [{'p_f1': 0.8}]
    """
    return 2 * c.tp / (c.positives + c.flagged)


@metric(AVERAGED_COUNTS, "higher", UNIT, **_OVERLAP_FACTS)
def fbeta(c: Counts, *, beta: AboveZero) -> pl.Expr:
    """Weighted harmonic mean of precision and recall, with recall `beta` times as important.

        (1 + beta²) × TP / ((1 + beta²) × TP + beta² × FN + FP)

    Parameters
    ----------
    beta
        How many times as important recall is as precision.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.4, 0.5, 0.8]})
    >>> round(df.select(pe.fbeta("p", truth="y", beta=2)).item(), 3)
    0.556
    """
    return (1 + beta**2) * c.tp / (beta**2 * c.positives + c.flagged)


@metric(AVERAGED_COUNTS, "higher", UNIT, **_OVERLAP_FACTS, form="proportion")
def jaccard(c: Counts) -> pl.Expr:
    """Overlap of the flagged rows and the positives, TP / (TP + FP + FN)."""
    return c.tp / (c.flagged + c.fn)


@metric(
    COUNTS,
    "higher",
    UNIT,
    undefined="everything flagged",
    predicted_class="negative",
    form="proportion",
)
def npv(c: Counts) -> pl.Expr:
    """Negative predictive value: share of the unflagged rows that are negative, TN / (TN + FN)."""
    return c.tn / c.passed


@metric(COUNTS, "lower", UNIT, undefined="no negatives", form="proportion")
def fpr(c: Counts) -> pl.Expr:
    """False positive rate, FP / (FP + TN)."""
    return c.fp / c.negatives


@metric(COUNTS, "lower", UNIT, undefined="no positives", form="proportion")
def fnr(c: Counts) -> pl.Expr:
    """False negative rate, FN / (FN + TP)."""
    return c.fn / c.positives


@metric(COUNTS, "lower", UNIT, form="proportion", should_stay=True)
def flag_rate(c: Counts) -> pl.Expr:
    """Share of all rows that are flagged: the workload."""
    return c.flagged / c.total


@metric(COUNTS, "higher", SIGNED_UNIT, undefined="only one class")
def youden_j(c: Counts) -> pl.Expr:
    """Recall + specificity − 1."""
    return c.tp / c.positives - c.fp / c.negatives


@metric(COUNTS, "higher", NON_NEGATIVE, undefined="no positives or no false positives")
def positive_likelihood_ratio(c: Counts) -> pl.Expr:
    """Recall / false positive rate: what a flag does to the odds."""
    return (c.tp / c.positives) / (c.fp / c.negatives)


@metric(COUNTS, "lower", NON_NEGATIVE, undefined="no positives or no true negatives")
def negative_likelihood_ratio(c: Counts) -> pl.Expr:
    """False negative rate / specificity: what the lack of a flag does to the odds."""
    return (c.fn / c.positives) / (c.tn / c.negatives)
