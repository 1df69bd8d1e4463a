"""Metrics of the order of the scores, whatever the threshold."""

from functools import partial

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.tolerances import SUMMED_ROUNDING
from polars_eval._inputs.arguments import Count, CountOrShare, PartShare, Share
from polars_eval._metrics.mechanism.class_views import Ranked
from polars_eval._metrics.mechanism.families import (
    AVERAGED_RANKING,
    PAIRWISE_RANKING,
    RANKING,
    or_multilabel,
)
from polars_eval._metrics.mechanism.functions import NON_NEGATIVE, SIGNED_UNIT, UNIT, metric
from polars_eval._metrics.mechanism.label_views import ranked_labels
from polars_eval._metrics.relevance import (
    or_retrieval,
    retrieved_average_precision,
    retrieved_precision,
    retrieved_recall,
    top_k_facts,
)
from polars_eval._statistics.ranking import Steps

_WHOLE_AUC_FACTS = {"methods": ("delong", "newcombe"), "is_symmetric": True}


@metric(
    PAIRWISE_RANKING,
    "higher",
    UNIT,
    undefined="only one class",
    class_weighting="equal",
    with_options=lambda options: {} if options["max_fpr"] else _WHOLE_AUC_FACTS,
    # An undefined AUC cannot count as 0, which would say that the label is ranked backwards.
    with_inputs=or_multilabel(
        PAIRWISE_RANKING, partial(ranked_labels, if_undefined="are left out")
    ),
)
def roc_auc(ranked: Ranked, *, max_fpr: PartShare | None = None) -> pl.Expr:
    """Area under the ROC curve: the chance that a positive outscores a negative, ties as half.

    With `max_fpr`, the area up to that false positive rate, scaled so that chance is still 0.5
    (McClish, 1989). Class probabilities are averaged one against the rest ("macro", the default,
    or "weighted") or over pairs of classes ("hand_till"; Hand and Till, 2001).

    Parameters
    ----------
    max_fpr
        The false positive rate up to which the area is taken.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.4, 0.5, 0.8]})
    >>> df.select(pe.roc_auc("p", truth="y")).to_dicts()
    [{'p_roc_auc': 0.75}]
    """
    pairs = ranked.positives * ranked.negatives
    if max_fpr is None:
        return ranked.sum(_area, slopes=_area_slopes) / pairs
    area, by_chance = ranked.sum(_area_up_to, max_fpr) / pairs, max_fpr**2 / 2
    return (1 + (area - by_chance) / (max_fpr - by_chance)) / 2


@metric(RANKING, "higher", SIGNED_UNIT, undefined="only one class")
def gini(ranked: Ranked) -> pl.Expr:
    """2 × roc_auc − 1."""
    return 2 * ranked.sum(_area, slopes=_area_slopes) / (ranked.positives * ranked.negatives) - 1


@metric(
    AVERAGED_RANKING.retrieving(),
    "higher",
    UNIT,
    undefined="no positives",
    class_weighting="equal",
    predicted_class="positive",
    with_options=or_retrieval(retrieved_average_precision),
    with_inputs=or_multilabel(
        AVERAGED_RANKING.retrieving(), partial(ranked_labels, if_undefined="count as 0")
    ),
)
def average_precision(ranked: Ranked, *, k: Count | None = None) -> pl.Expr:
    """Mean, over the positives, of the precision at their score: a step sum, not a trapezoid.

    With `k`, a positive below the top `k` adds 0. With `retrieval=True`, so does one with a null
    score, and tied scores count by the mean over their orders; with `per=` that is trec_eval's MAP.

    Parameters
    ----------
    k
        How many of the highest scores count.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"grade": [None, 1, 2], "score": [0.9, 0.5, None]})
    >>> df.select(pe.average_precision("score", truth="grade", retrieval=True)).item()
    0.25
    """
    if k:
        return ranked.sum(_precision_in_top, k) / ranked.positives
    return ranked.sum(_precision_of_positives, slopes=_precision_slopes) / ranked.positives


@metric(
    RANKING,
    "higher",
    UNIT,
    undefined="only one class",
    methods=("kolmogorov",),
    biased_upwards=True,
    is_symmetric=True,
)
def ks(ranked: Ranked) -> pl.Expr:
    """Kolmogorov–Smirnov distance of the two classes' scores: the largest |recall − fpr|."""
    return ranked.max(_rate_gap) / (ranked.positives * ranked.negatives)


@metric(RANKING, "higher", UNIT, undefined="no positives")
def recall_at_precision(ranked: Ranked, *, min_precision: Share) -> pl.Expr:
    """Highest recall of a threshold whose precision is at least `min_precision`; 0 if none is.

    Parameters
    ----------
    min_precision
        The precision that a threshold must reach.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.4, 0.5, 0.8]})
    >>> df.select(pe.recall_at_precision("p", truth="y", min_precision=0.7)).item()
    0.5
    """
    return ranked.max(_tp_if_precision_reached, min_precision) / ranked.positives


@metric(RANKING, "higher", UNIT, undefined="no positives")
def precision_at_recall(ranked: Ranked, *, min_recall: Share) -> pl.Expr:
    """Highest precision of a threshold whose recall is at least `min_recall`.

    Parameters
    ----------
    min_recall
        The recall that a threshold must reach.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.4, 0.5, 0.8]})
    >>> df.select(pe.precision_at_recall("p", truth="y", min_recall=0.5)).item()
    1.0
    """
    return pl.when(ranked.positives > 0).then(ranked.max(_precision_if_recall_reached, min_recall))


@metric(RANKING.retrieving(), "higher", UNIT, with_options=or_retrieval(retrieved_precision))
def precision_at_k(ranked: Ranked, *, k: CountOrShare) -> pl.Expr:
    """Share of positives among the `k` highest scores; `k` is a count (100) or a share (0.01).

    Rows that are tied at the cut count by their expected value. A smaller group counts whole.
    With `retrieval=True` it is always divided by `k`, and a row with a null score is not retrieved.

    Parameters
    ----------
    k
        A count of the highest scores (100), or a share of the rows (0.01).

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.4, 0.5, 0.8]})
    >>> df.select(pe.precision_at_k("p", truth="y", k=2)).item()
    0.5
    """
    found, flagged = _top(ranked, k)
    return found / flagged


@metric(
    RANKING.retrieving(),
    "higher",
    UNIT,
    undefined="no positives",
    with_options=or_retrieval(retrieved_recall),
)
def recall_at_k(ranked: Ranked, *, k: CountOrShare) -> pl.Expr:
    """Share of all positives that are among the `k` highest scores.

    With `retrieval=True`, a relevant row with a null score counts as not found.

    Parameters
    ----------
    k
        A count of the highest scores (100), or a share of the rows (0.01).

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.4, 0.5, 0.8]})
    >>> df.select(pe.recall_at_k("p", truth="y", k=2)).item()
    0.5
    """
    return _top(ranked, k)[0] / ranked.positives


@metric(RANKING, "higher", NON_NEGATIVE, undefined="no positives", with_options=top_k_facts)
def lift_at_k(ranked: Ranked, *, k: CountOrShare) -> pl.Expr:
    """precision_at_k as a multiple of the share of positives.

    Parameters
    ----------
    k
        A count of the highest scores (100), or a share of the rows (0.01).

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.4, 0.5, 0.8]})
    >>> df.select(pe.lift_at_k("p", truth="y", k=0.25)).item()
    2.0
    """
    found, flagged = _top(ranked, k)
    return found / flagged * (ranked.positives + ranked.negatives) / ranked.positives


def _area(s: Steps) -> Floats:
    """Each step's trapezoid under the ROC curve, times positives × negatives."""
    return s.negatives * (s.tp - s.positives / 2)


def _area_slopes(s: Steps) -> tuple[Floats, Floats]:
    """The weight of the other class that a positive, or a negative, is ranked correctly against."""
    return s.from_here_down(s.negatives) - s.negatives / 2, s.tp - s.positives / 2


def _area_up_to(s: Steps, max_fpr: float) -> Floats:
    """The part of each step's `_area` that lies below the false positive rate `max_fpr`."""
    width = np.clip(max_fpr * s.all_negatives - (s.fp - s.negatives), 0, s.negatives)
    rise = np.where(width > 0, s.positives * width / s.negatives, 0)
    return width * (s.tp - s.positives + rise / 2)


def _precision_of_positives(s: Steps) -> Floats:
    return s.positives * s.precision


def _precision_slopes(s: Steps) -> tuple[Floats, Floats]:
    """A row moves the precision at its score and all lower ones. A positive adds a term too."""
    per_flagged = s.positives / (s.tp + s.fp)
    if_negative = -s.from_here_down(per_flagged * s.precision)
    return s.precision + s.from_here_down(per_flagged) + if_negative, if_negative


def _precision_in_top(s: Steps, k: int) -> Floats:
    return _positives_in_top(s, k, 0.0) * s.precision


def _rate_gap(s: Steps) -> Floats:
    """|recall − false positive rate| at each step, times positives × negatives."""
    return np.abs(s.tp * s.all_negatives - s.fp * s.all_positives)


def _tp_if_precision_reached(s: Steps, min_precision: float) -> Floats:
    return s.tp * (s.tp >= min_precision * (1 - SUMMED_ROUNDING) * (s.tp + s.fp))


def _precision_if_recall_reached(s: Steps, min_recall: float) -> Floats:
    return s.tp / (s.tp + s.fp) * (s.tp >= min_recall * (1 - SUMMED_ROUNDING) * s.all_positives)


def _top(ranked: Ranked, k: float) -> tuple[pl.Expr, pl.Expr]:
    """The weight of the positives among the top `k`, and of all rows there."""
    total = ranked.positives + ranked.negatives
    if isinstance(k, int):
        return ranked.sum(_positives_in_top, k, 0.0), total.clip(upper_bound=k)
    return ranked.sum(_positives_in_top, 0, k), total * k


def _positives_in_top(s: Steps, count: int, share: float) -> Floats:
    """Each step's positives among the top `count` rows, or else the top `share` of the rows.

    A step that straddles the cut contributes in proportion to its part above it.
    """
    cut = count or share * (s.all_positives + s.all_negatives)
    size = s.positives + s.negatives
    return s.positives * np.clip((cut - (s.tp + s.fp - size)) / size, 0, 1)
