"""Views for a multilabel truth. They average a one-class formula over labels or over rows."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal, NoReturn, TypeAlias

import numpy as np
import polars as pl

from polars_eval._inputs.label_sets import LabelSets
from polars_eval._messages import kwarg, python
from polars_eval._metrics.mechanism.class_views import OfCounts, Ranked, ranking_table
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.class_table import Counts
from polars_eval._statistics.entries import Entries, offsets_of
from polars_eval._statistics.label_tables import (
    CELLS,
    LabelRankings,
    LabelTable,
    OverLabels,
    matrices,
    pairs_of,
)
from polars_eval._statistics.ranking import Ranking, Term

# Gives three terms of an average over rankings: the weighted value, the weight if the value is
# defined, and the weight if it is not.
_Parts: TypeAlias = Callable[[Ranked], list[pl.Expr]]

_NO_TN = pl.lit(None, pl.Float64)  # no metric that takes a multilabel truth reads it


class ManyLabels:
    """The view of a multilabel prediction, which makes a decision for each row and label."""

    def __init__(self, totals: Totals) -> None:
        self.totals, self.sets = totals, _label_sets(totals)
        self.table = LabelTable(self.sets.outcomes, totals.rows.weight)
        tp, fp, fn = (self.sets.outcomes[cell].list.len().cast(pl.Float64) for cell in CELLS)
        self.of_row = Counts(tp, fp, fn, _NO_TN)

    @property
    def share_correct(self) -> pl.Expr:
        """The share of rows in which every label is right."""
        is_exact = self.of_row.fp + self.of_row.fn == 0
        return self.totals.count(is_exact, "correct") / self.totals.total

    def share_wrong(self) -> pl.Expr:
        """The Hamming loss: the share of wrong decisions, of which each row has one per label."""
        totals = self.totals
        if self.sets.known is None and totals.explains:
            made_up = self.sum(lambda c: c.positives == 0)
            totals.warn(
                made_up > 0,
                "labels that are never true lower it",
                "declare all with " + kwarg("classes"),
            )
        return totals.mean(self.of_row.fp + self.of_row.fn, "wrong labels") / self.n_labels

    @property
    def n_labels(self) -> pl.Expr:
        """The number of declared labels, or else of those in the group's truth or predictions."""
        known = self.sets.known
        return self.sum(_occurs) if known is None else pl.lit(float(len(known)))

    def sum(self, of_label: OfCounts) -> pl.Expr:
        """A sum over the labels that occur in the group's truth or predictions."""
        counts = Counts(pl.col("tp"), pl.col("fp"), pl.col("fn"), _NO_TN)
        return self.totals.read(self.table, "labels", of_label(counts).sum())

    def average(self, formula: OfCounts, average: str) -> pl.Expr:
        """The "micro", "weighted", "samples" or "macro" average of the formula."""
        totals, row = self.totals, self.of_row

        def or_zero(counts: Counts) -> pl.Expr:
            return formula(counts).fill_nan(0.0)

        if average == "micro":
            tp, fp, fn = (totals.sum(getattr(row, cell), f"{cell} of labels") for cell in CELLS)
            return formula(Counts(tp, fp, fn, _NO_TN))
        if average == "weighted":
            weighted = self.sum(lambda c: c.positives * or_zero(c))
            return weighted / totals.sum(row.positives, "true labels")
        if average == "samples":
            if totals.explains:
                n_empty = totals.n(_occurs(row) == 0, "empty")
                totals.warn(n_empty > 0, "rows with no label, true or predicted, count as 0")
            return totals.mean(or_zero(row), "value of a row")
        if totals.explains:
            totals.warn(self.sum(_occurs) < self.n_labels, "labels that never occur count as 0")
        return self.sum(or_zero) / self.n_labels


def _label_sets(totals: Totals) -> LabelSets:
    """Reads the labels, with a note if they look like sequences, such as the tags of tokens."""
    sets = LabelSets(totals.rows)
    if totals.explains and (repeats := sets.repeats_a_label):
        totals.warn(
            totals.n(totals.rows.stage(pl.any_horizontal(repeats)), "repeated labels") > 0,
            "a label repeats within a list, but lists are read as sets, so order and repeats "
            "are ignored",
            python("for IOB tags, score their entities with pe.spans"),
            "to score sequences item by item, explode both columns",
        )
    return sets


def _occurs(counts: Counts) -> pl.Expr:
    """1.0 if the counts include a true or a predicted label, and 0.0 otherwise."""
    return (counts.positives + counts.fp > 0).cast(pl.Float64)


def over_labels(formula: Callable[[ManyLabels], pl.Expr], totals: Totals, _: str | None) -> pl.Expr:
    """Applies a formula to the `ManyLabels` view."""
    return formula(ManyLabels(totals))


def counts_of_labels(formula: OfCounts, totals: Totals, average: str | None) -> pl.Expr:
    """Averages a formula over the four counts across a multilabel truth."""
    return ManyLabels(totals).average(formula, average or _needs_average(totals))


def ranked_labels(
    formula: Callable[[Ranked], pl.Expr],
    totals: Totals,
    average: str | None,
    *,
    if_undefined: Literal["count as 0", "are left out"],
) -> pl.Expr:
    """Averages a ranking formula across a multilabel truth.

    `if_undefined` says what becomes of the labels or rows for which the formula has no value.
    """
    sets, average = _label_sets(totals), average or _needs_average(totals)
    if average == "hand_till":
        raise totals.rows.truth.error(
            "has several labels a row", "use " + kwarg("average", "macro")
        )

    def parts(one: Ranked) -> list[pl.Expr]:
        value = formula(one).fill_nan(None)
        weight = one.positives if average == "weighted" else pl.lit(1.0, pl.Float64)
        return [
            (value * weight).fill_null(0.0),
            value.is_not_null() * weight,
            value.is_null() * weight,
        ]

    if average == "samples":
        total, defined, undefined = _over_rows(parts, sets, totals)
    elif totals.plan.approx_bins and average != "micro":
        total, defined, undefined = _over_binned_labels(parts, sets, totals)
    else:
        total, defined, undefined = _over_exact_labels(
            parts, sets, totals, is_pooled=average == "micro"
        )
    things = "rows" if average == "samples" else "labels"
    totals.warn(undefined > 0, f"{things} for which it is undefined {if_undefined}")
    whole = defined + undefined if if_undefined == "count as 0" else defined
    return pl.when(defined > 0).then(total / whole)


def _over_exact_labels(
    parts: _Parts, sets: LabelSets, totals: Totals, *, is_pooled: bool
) -> list[pl.Expr]:
    """Sums the parts over each label's exact ranking, or takes them from one pooled ranking."""
    fields, (terms, each) = {"scores": sets.scores, "actual": sets.actual}, _split_into_terms(parts)
    table = LabelRankings(fields, totals.rows.weight, is_pooled)
    return [totals.read(table, "rankings", OverLabels(terms, part)) for part in each]


def _over_binned_labels(parts: _Parts, sets: LabelSets, totals: Totals) -> list[pl.Expr]:
    """Sums the parts over the labels, with a table for each, since only those can be binned."""
    scores, per_label = sets.scores, []
    assert sets.known is not None
    for at, label in enumerate(sets.known):
        table = ranking_table(scores.arr.get(at), sets.actual.list.contains(at), totals)
        per_label.append(parts(Ranked.of(table, totals, f"ranking of {label}")))
    return [pl.sum_horizontal(part) for part in zip(*per_label, strict=True)]


def _over_rows(parts: _Parts, sets: LabelSets, totals: Totals) -> list[pl.Expr]:
    """Sums the parts over the rows. Each row ranks its own labels, so plain totals suffice."""
    terms, each = _split_into_terms(parts)
    rows = pl.struct(scores=sets.scores, actual=sets.actual)
    of_rows = partial(_rank_within_rows, pl.concat_arr(each), terms)
    found = rows.map_batches(of_rows, pl.Array(pl.Float64, len(each)), is_elementwise=True)
    found = totals.rows.stage(found)
    return [
        totals.sum(totals.rows.masked(found.arr.get(at)), name)
        for at, name in enumerate(("value of a row", "defined rows", "undefined rows"))
    ]


def _split_into_terms(parts: _Parts) -> tuple[dict[str, Term], list[pl.Expr]]:
    """The terms that the parts read from a ranking, and the parts as expressions over them."""
    terms: dict[str, Term] = {}

    def read(term: Term) -> pl.Expr:
        name = f"{term.combine} of {term.of_steps.__name__}{term.arguments}"
        terms[name] = term
        return pl.col(name)

    return terms, parts(Ranked(read))


def _rank_within_rows(value: pl.Expr, terms: Mapping[str, Term], rows: pl.Series) -> pl.Series:
    """Ranks each row's labels by their scores, and evaluates `value` on each such ranking."""
    frame = rows.struct.unnest()
    counts = frame["actual"].is_not_null() & frame["scores"].is_not_null()
    score, positive = matrices(frame.filter(counts))
    # A score that is not finite is refused later, by the value checks.
    pairs = Entries(
        pairs_of(np.nan_to_num(score), positive), offsets_of(counts.to_numpy()) * score.shape[1]
    )
    return pl.DataFrame(Ranking.of(pairs).read(terms)).select(value).to_series()


def _needs_average(totals: Totals) -> NoReturn:
    raise totals.rows.truth.error(
        "has several labels a row",
        "say how to combine them with the metric's option "
        + kwarg("average")
        + ": 'macro', 'micro', 'weighted' or 'samples'",
        *totals.rows.pred.fixes_for_ids,
    )
