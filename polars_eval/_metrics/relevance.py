"""Metrics of one query's results.

Tied scores count by the metric's mean over all their orders (McSherry and Najork, 2008). A function
of `Ties` gives each run of tied scores' expected contribution to a metric.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats
from polars_eval._inputs.arguments import Count
from polars_eval._inputs.errors import InputError
from polars_eval._messages import arg, kwarg
from polars_eval._metrics.mechanism.families import GRADED_RANKING, RETRIEVAL
from polars_eval._metrics.mechanism.functions import UNIT, metric
from polars_eval._metrics.mechanism.query_view import Query
from polars_eval._statistics.entries import offsets_of
from polars_eval._statistics.result_list import Ties

_EXACT_POSITIONS = 1 << 16  # discounts are summed this far, and approximated beyond
_DEEPEST_IN_A_TIE = 1 << 20  # all later positions add less than 1e-6 to a reciprocal rank
_WITH_RETRIEVAL = "With " + kwarg("retrieval", True) + ", "
_QUERY_FACTS: dict[str, Any] = {"undefined": "no relevant rows", "grows_with_rows": True}


def top_k_facts(options: Mapping[str, Any]) -> dict[str, Any]:
    """Declares `k` as the metric's `top_rows`, if it is a count and not a share."""
    return {"top_rows": options["k"] if isinstance(options["k"], int) else None}


def or_retrieval(
    formula: Callable[..., pl.Expr] | None = None,
) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
    """Returns a `with_options` function for a metric that takes the option `retrieval`.

    With `retrieval=True`, the metric follows trec_eval's rules, and uses `formula` if one is given.
    """

    def facts(options: Mapping[str, Any]) -> dict[str, Any]:
        if not options["retrieval"]:
            return top_k_facts(options)
        if isinstance(options["k"], float):
            got = f" is a count of rows, got {options['k']}."
            raise InputError(_WITH_RETRIEVAL + arg("k") + got)
        for name in ("positive", "classes", "average"):
            if options.get(name) is not None:
                raise InputError(
                    _WITH_RETRIEVAL + "a truth above 0 is relevant", "drop " + kwarg(name)
                )
        switched: dict[str, Any] = {
            "family": RETRIEVAL,
            "class_weighting": None,
            "with_inputs": lambda *_: {},
        }
        return (
            switched
            | _QUERY_FACTS
            | top_k_facts(options)
            | ({"formula": formula} if formula else {})
        )

    return facts


@metric(GRADED_RANKING, "higher", UNIT, **_QUERY_FACTS, with_options=or_retrieval())
def ndcg(query: Query, *, k: Count | None = None) -> pl.Expr:
    """Normalised discounted cumulative gain of one query's rows; use `per=` for many queries.

    Σ gain / log2(position + 1) up to `k`, over the same sum in the ideal order. The truth is the
    gain, and tied scores share their positions. With `retrieval=True`, a row with a null score is
    not retrieved, but has its place in the ideal order. It holds every row in memory and cannot be
    merged across partitions.

    Parameters
    ----------
    k
        How many of the highest scores count.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"grade": [2, None, 2], "score": [0.9, 0.5, None]})
    >>> round(df.select(pe.ndcg("score", truth="grade", retrieval=True)).item(), 3)
    0.613
    """
    return query.over_ties(_discounted_gain, k) / query.over_ties(_discounted_gain, k, ideal=True)


@metric(RETRIEVAL, "higher", UNIT, **_QUERY_FACTS, with_options=top_k_facts)
def reciprocal_rank(query: Query, *, k: Count | None = None) -> pl.Expr:
    """1 / the position of a query's first relevant row, or 0 if none is in the top `k`.

    With `per=` it is the mean reciprocal rank. A truth above 0 is relevant, and a row with a null
    score is not retrieved.

    Parameters
    ----------
    k
        How many of the highest scores count.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"grade": [None, 1, 2], "score": [0.9, 0.5, None]})
    >>> df.select(pe.reciprocal_rank("score", truth="grade")).item()
    0.5
    """
    return query.over_ties(_reciprocal_of_first, k)


@metric(RETRIEVAL, "higher", UNIT, **_QUERY_FACTS, with_options=top_k_facts)
def hit_rate(query: Query, *, k: Count) -> pl.Expr:
    """1 if a query has a relevant row in its top `k`, else 0; with `per=`, the share of queries.

    A truth above 0 is relevant, and a row with a null score is not retrieved.

    Parameters
    ----------
    k
        How many of the highest scores count.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"grade": [None, 1, 2], "score": [0.9, 0.5, None]})
    >>> df.select(pe.hit_rate("score", truth="grade", k=2)).item()
    1.0
    """
    return query.over_ties(_first_is_in_top, k)


@metric(RETRIEVAL, "higher", UNIT, undefined="no relevant rows")
def r_precision(query: Query) -> pl.Expr:
    """Share of a query's top R rows that are relevant, where R is its number of relevant rows.

    A truth above 0 is relevant, and a row with a null score is not retrieved.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"grade": [None, 1, 2], "score": [0.9, 0.5, None]})
    >>> df.select(pe.r_precision("score", truth="grade")).item()
    0.5
    """
    return query.over_ties(_found_in_top_r, None) / query.relevant


def retrieved_precision(query: Query, *, k: int) -> pl.Expr:
    """The formula of `precision_at_k` with `retrieval=True`."""
    return query.over_ties(_found_in_top, k) / k


def retrieved_recall(query: Query, *, k: int) -> pl.Expr:
    """The formula of `recall_at_k` with `retrieval=True`."""
    return query.over_ties(_found_in_top, k) / query.relevant


def retrieved_average_precision(query: Query, *, k: int | None = None) -> pl.Expr:
    """The formula of `average_precision` with `retrieval=True`."""
    return query.over_ties(_precision_of_relevant, k) / query.relevant


def _found_in_top(t: Ties, k: float | Floats) -> Floats:
    """The expected number of each tie's relevant rows that fall in the top `k`."""
    return t.relevant * t.within(k) / t.size


def _found_in_top_r(t: Ties, _: float) -> Floats:
    return _found_in_top(t, t.all_relevant)


def _precision_of_relevant(t: Ties, k: float) -> Floats:
    """The expected sum of the precisions at each tie's relevant rows in the top `k`.

    On average, a relevant row at place j of a tie follows (j − 1) × `others` of the tie's other
    relevant rows.
    """
    share, places = t.relevant / t.size, t.within(k)
    others = np.divide((t.relevant - 1).clip(min=0), t.size - 1, out=share.copy(), where=t.size > 1)
    harmonic = places / (t.ahead + 1)  # Σ 1 / position, exact for one place or none
    if (long := (places != 0) & (places != 1)).any():
        from scipy.special import digamma

        harmonic[long] = digamma((t.ahead + places + 1)[long]) - digamma(t.ahead[long] + 1)
    summed = (t.relevant_ahead + 1 - others * (t.ahead + 1)) * harmonic + others * places
    precisions: Floats = share * summed
    return precisions


def _is_first_tie(t: Ties) -> Bools:
    """Whether each tie is the first of its query that holds a relevant row."""
    return np.diff(t.group, prepend=-1) > 0


def _first_is_in_top(t: Ties, k: float) -> Floats:
    """The chance that a query's first relevant row is in the top `k`; 0 for later ties."""
    return _is_first_tie(t) * (1 - _chance_of_none(t.within(k), t.size, t.relevant))


def _reciprocal_of_first(t: Ties, k: float) -> Floats:
    """The expected reciprocal rank of a query's first relevant row; 0 for later ties.

    It sums over the places in the first tie at which that row can stand.
    """
    first = np.flatnonzero(_is_first_tie(t))
    reach = np.minimum(k - t.ahead[first], t.size[first] - t.relevant[first] + 1)
    n_places = np.ceil(reach.clip(0, _DEEPEST_IN_A_TIE)).astype(np.int64)
    tie = first.repeat(n_places)
    before = (np.arange(len(tie)) - offsets_of(n_places)[:-1].repeat(n_places)).astype(np.float64)
    none_before, none_yet = (
        _chance_of_none(drawn, t.size[tie], t.relevant[tie]) for drawn in (before, before + 1)
    )
    terms = (none_before - none_yet) / (t.ahead[tie] + before + 1)
    return np.bincount(tie, terms, len(t.group)).astype(np.float64)


def _chance_of_none(drawn: Floats, size: Floats, relevant: Floats) -> Floats:
    """The hypergeometric chance that the first `drawn` places of a tie hold no relevant row."""
    chance: Floats = (drawn == 0).astype(np.float64)
    if (is_open := (drawn > 0) & (drawn <= size - relevant)).any():
        from scipy.special import betaln

        drawn, size, relevant = drawn[is_open], size[is_open], relevant[is_open]
        others = size - relevant + 1
        chance[is_open] = np.exp(betaln(others, relevant) - betaln(others - drawn, relevant))
    return chance


def _discounted_gain(t: Ties, k: float) -> Floats:
    """Each tie's gain times the mean discount of its positions, which is 0 beyond `k`."""
    first, last = (_discounts_up_to(np.minimum(at, k)) for at in (t.ahead, t.ahead + t.size))
    return t.gain * (last - first) / t.size


def _discounts_up_to(position: Floats) -> Floats:
    """Σ 1 / log2(i + 1) for i from 1 to `position`, interpolated at a fractional position."""
    listed = np.arange(min(math.ceil(position.max(initial=0.0)), _EXACT_POSITIONS) + 1)
    discounts, whole = 1 / np.log2(listed + 2), np.minimum(position, listed[-1]).astype(np.int64)
    sums: Floats = np.append(0, discounts.cumsum()).take(whole)
    if (position != whole).any():
        sums += (np.minimum(position, listed[-1]) - whole) * discounts.take(whole)
    beyond = position > _EXACT_POSITIONS
    if beyond.any():
        from scipy.special import expi

        # So far down, the logarithmic integral matches the sum to 1e-12.
        start, stop = (expi(np.log(at + 1.5)) for at in (_EXACT_POSITIONS, position[beyond]))
        sums[beyond] += math.log(2) * (stop - start)
    return sums
