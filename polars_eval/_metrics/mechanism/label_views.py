"""Formulas over one class, averaged over the labels or the rows of a multilabel truth."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal, NoReturn

import numpy as np
import polars as pl

from polars_eval._inputs.label_sets import LabelSets
from polars_eval._metrics.mechanism.class_views import OfCounts, Ranked, ranking_table
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.class_table import Counts
from polars_eval._statistics.entries import Entries
from polars_eval._statistics.label_tables import CELLS, LabelTable, PooledRanking, pairs_of
from polars_eval._statistics.ranking import Ranking, Term

_NO_TN = pl.lit(None, pl.Float64)  # no metric that takes a multilabel truth reads it


class ManyLabels:
    """The decisions for every label of every row."""

    def __init__(self, totals: Totals) -> None:
        self.totals, self.sets = totals, LabelSets(totals.rows)
        self.table = LabelTable(self.sets.outcomes, totals.rows.weight)
        tp, fp, fn = (self.sets.outcomes[cell].list.len().cast(pl.Float64) for cell in CELLS)
        self.of_row = Counts(tp, fp, fn, _NO_TN)

    @property
    def share_correct(self) -> pl.Expr:
        is_exact = self.of_row.fp + self.of_row.fn == 0
        return self.totals.count(is_exact, "correct") / self.totals.total

    @property
    def n_labels(self) -> pl.Expr:
        """Those that are declared, or else those in the group's truth or predictions."""
        known = self.sets.known
        return self.sum(_occurs) if known is None else pl.lit(float(len(known)))

    def sum(self, of_label: OfCounts) -> pl.Expr:
        """A sum over the labels that occur in the group's truth or predictions."""
        counts = Counts(pl.col("tp"), pl.col("fp"), pl.col("fn"), _NO_TN)
        return self.totals.read(self.table, "labels", of_label(counts).sum())

    def average(self, formula: OfCounts, average: str) -> pl.Expr:
        totals, row = self.totals, self.of_row

        def or_zero(counts: Counts) -> pl.Expr:
            return formula(counts).fill_nan(0.0)

        if average == "micro":
            return formula(
                Counts(totals.sum(row.tp), totals.sum(row.fp), totals.sum(row.fn), _NO_TN)
            )
        if average == "weighted":
            return self.sum(lambda c: c.positives * or_zero(c)) / totals.sum(row.positives)
        if average == "samples":
            if totals.explains:
                n_empty = totals.n(_occurs(row) == 0, "empty")
                totals.warn(n_empty > 0, "rows with no label, true or predicted, count as 0")
            return totals.mean(or_zero(row))
        if totals.explains:
            totals.warn(self.sum(_occurs) < self.n_labels, "labels that never occur count as 0")
        return self.sum(or_zero) / self.n_labels


def _occurs(counts: Counts) -> pl.Expr:
    return (counts.positives + counts.fp > 0).cast(pl.Float64)


def counts_of_labels(formula: OfCounts, totals: Totals, average: str | None) -> pl.Expr:
    return ManyLabels(totals).average(formula, average or _needs_average(totals))


def ranked_labels(
    formula: Callable[[Ranked], pl.Expr],
    totals: Totals,
    average: str | None,
    *,
    if_undefined: Literal["count as 0", "are left out"],
) -> pl.Expr:
    sets, average = LabelSets(totals.rows), average or _needs_average(totals)
    scores, stage = sets.scores, totals.rows.stage
    if average == "hand_till":
        raise totals.rows.truth.error("has several labels a row; use average='macro'.")
    if average == "micro":
        table = PooledRanking({"scores": scores, "actual": sets.actual}, totals.rows.weight)
        return formula(Ranked.of(table, totals))

    if average == "samples":
        terms: dict[str, Term] = {}
        of_row = formula(Ranked(partial(_collect, terms))).fill_nan(None)
        of_rows = partial(_of_each_row, of_row, terms)
        rows = pl.struct(scores=scores, actual=sets.actual)
        value = stage(rows.map_batches(of_rows, pl.Float64, is_elementwise=True))
        total, whole = totals.sum(value), totals.total
        defined = totals.count(value.is_not_null(), "defined")
        is_short = totals.n(totals.rows.counted & value.is_null(), "undefined") > 0
    else:
        assert sets.known is not None
        values, weights = [], []
        for at in range(len(sets.known)):
            score = totals.rows.masked(scores.arr.get(at))  # Polars 2.0 reads through nulls
            one = Ranked.of(ranking_table(score, sets.actual.list.contains(at), totals), totals)
            values.append(formula(one).fill_nan(None))
            weights.append(one.positives if average == "weighted" else pl.lit(1.0))
        pairs = list(zip(values, weights, strict=True))
        total, whole = pl.sum_horizontal(v * w for v, w in pairs), pl.sum_horizontal(weights)
        defined = pl.sum_horizontal(v.is_not_null() * w for v, w in pairs)
        is_short = pl.any_horizontal(v.is_null() & (w > 0) for v, w in pairs)
    things = "rows" if average == "samples" else "labels"
    totals.warn(is_short, f"{things} for which it is undefined {if_undefined}")
    return pl.when(defined > 0).then(total / (whole if if_undefined == "count as 0" else defined))


def _collect(terms: dict[str, Term], term: Term) -> pl.Expr:
    """Reads a ranking that is no group of the summary."""
    name = f"term {len(terms)}"
    terms[name] = term
    return pl.col(name)


def _of_each_row(value: pl.Expr, terms: Mapping[str, Term], rows: pl.Series) -> pl.Series:
    frame = rows.struct.unnest()
    counts = frame["actual"].is_not_null()
    pairs, size = pairs_of(frame.filter(counts))
    offsets = np.append(0, np.cumsum(counts.to_numpy())) * size
    # A score that is not finite is refused later, by the value checks.
    pairs = pairs.with_columns(score=np.nan_to_num(pairs["score"].to_numpy()))
    readings = Ranking.of(Entries(pairs, offsets)).read(terms)
    return pl.DataFrame(readings).select(value).to_series()


def _needs_average(totals: Totals) -> NoReturn:
    raise totals.rows.truth.error(
        "has several labels a row; say how to combine them with the metric's option average=: "
        "'macro', 'micro', 'weighted' or 'samples'."
    )
