"""Plans the statistics of a saved summary: all that any of its methods may later ask for.

They are kept apart by the user's keys, by jackknife bucket, and by which models have the row.
"""

from dataclasses import dataclass
from itertools import permutations
from typing import Any

import polars as pl

from polars_eval._inference.streaming.buckets import Buckets
from polars_eval._inference.streaming.one_pass import OnePass, method_from_sums
from polars_eval._inputs.columns import Column
from polars_eval._inputs.predictions import LABEL
from polars_eval._inputs.rows import Rows
from polars_eval._jobs.counts import hint_at_counts
from polars_eval._jobs.evaluation import Evaluation
from polars_eval._jobs.request import Request
from polars_eval._reports.report import positive_rows, row_counts
from polars_eval._statistics.cell_tables import CellTable, hiding_shift, without_scores
from polars_eval._statistics.entries import BUCKET
from polars_eval._statistics.names import Asker, StatisticName
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.tables import Table, Tally
from polars_eval._statistics.totals import count
from polars_eval._stored.format_1 import AS_SCORES, stored_name
from polars_eval._stored.recipe import Recipe

# A key with a bit for each model that can use the row, in order of their names. The rows that two
# models share can then be found by a filter, and need no statistics of their own.
PRESENT = "_present"
HAS_UNFIT = "_has_unfit"  # true in the rows of a run whose predictions some metric could not use
# Limits of our choosing on what is kept for drift: a Struct's fields, and a group's grid cells.
_MOST_FIELDS, _DRIFT_CELLS = 20, 1024
ALIKE_AS_SCORES = "alike"  # the number of rows that integer predictions decide as scores would


@dataclass(frozen=True)
class Distribution:
    """Where a summary keeps a prediction's values for drift, from rows with or without a truth.

    `table` and `nulls` name the plan's columns for the table of values and the count of nulls.
    `model` is the recipe's name for the prediction.
    """

    model: str
    table: str
    nulls: str
    is_number: bool
    is_integer: bool


class Contents:
    """The plan and the keys with which to summarise `rows`, which have the recipe's columns.

    Attributes
    ----------
    request
        The request whose plan lists the statistics.
    distributions
        What is kept for drift, for each prediction or field of a prediction.
    label_models
        The models whose predictions some metric reads as labels.
    prepare
        Adds the summary's own keys to the selected rows.
    names
        The file's name for each of the plan's statistics, and for each of the user's keys.
    keys
        The user's keys, followed by the summary's own.
    """

    def __init__(self, recipe: Recipe, rows: pl.LazyFrame, seed: int = 0) -> None:
        by = {name: f"_key {name}" for name in recipe.keys}
        request = self.request = Request(rows, **recipe.arguments(), by=by)
        given = recipe.column("cluster")
        cluster = None if given is None else request.column(given, "cluster")
        evaluation, one_pass = Evaluation(request, recipe.metrics()), OnePass(request.plan, cluster)
        cards = evaluation.scorecards()
        self.distributions: dict[str, Distribution] = {}
        for model, card in cards.items():
            row_counts(card.view, positive_rows(cards.values()))
            hint_at_counts(card.view, card.positives)
            request.plan.total(count(card.inputs.pred.values.is_not_null()), "predictions", model)
            for name, bound in card.bound.items():
                one_pass.expect(name, [bound])
            own = model or recipe.models[0]
            for name, column in _drift_columns(own, card.inputs.pred).items():
                self.distributions[name] = _plan_distribution(own, name, column, request.plan)
        for pair in permutations(cards.values(), 2):
            for name in pair[0].bound.keys() & pair[1].bound.keys():
                metrics = [card.bound[name] for card in pair]
                # Any other pair needs only the statistics that each of its models already has.
                if method_from_sums(metrics) or method_from_sums(metrics[:1]):
                    one_pass.expect(name, metrics)
        self.label_models = [
            model
            for model, card in cards.items()
            if any(bound.rows.kind is LABEL for bound in card.bound.values())
        ]
        for model in self.label_models:
            _plan_labels_as_scores(model, cards[model].view.rows, request.plan)
        hide_scores(request.plan)

        in_order = [cards[model].view.rows.inputs for model in sorted(cards, key=str)]
        bits = [Rows(inputs).used.cast(pl.UInt32) * 2**at for at, inputs in enumerate(in_order)]
        present = pl.sum_horizontal(bits) if len(bits) > 1 else pl.lit(1)
        self.prepare = _AddOwnKeys(Buckets(cluster, seed), present.cast(pl.UInt32).alias(PRESENT))
        self.names = dict(zip(request.keys, [*request.by, "model"], strict=False))
        self.names |= {column: stored_name(name) for column, name in request.plan.names.items()}
        self.keys = [*request.keys, PRESENT, HAS_UNFIT, BUCKET]

    def in_terms_of_plan(self, stored: pl.DataFrame) -> pl.DataFrame:
        """Gives a stored frame's keys and statistics the names that they have in the plan."""
        return stored.rename({name: column for column, name in self.names.items()})

    @property
    def stored_columns(self) -> dict[str, str]:
        """The file's column for each name of a statistic. Equal statistics share a column."""
        columns = self.request.plan.columns
        return {stored_name(name): self.names[column] for name, column in columns.items()}


@dataclass(frozen=True)
class _AddOwnKeys:
    """Adds the columns BUCKET, PRESENT and HAS_UNFIT to the rows of a partition."""

    buckets: Buckets
    present: pl.Expr

    def __call__(self, rows: pl.LazyFrame, partition: int) -> pl.LazyFrame:
        return self.buckets(rows, partition).with_columns(
            self.present, pl.lit(False).alias(HAS_UNFIT)
        )


def hide_scores(plan: Plan) -> None:
    """Makes a complete plan's rankings keep the numbers of grid cells, in place of scores."""
    assert plan.approx_bins is not None
    bins = plan.approx_bins
    plan.tables |= {
        name: without_scores(table, bins)
        for name, table in plan.tables.items()
        if name in plan.readings or BUCKET in table.fields
    }


def as_scores(what: str, model: str | None) -> StatisticName:
    """Names the copy of a statistic, such as "tp", that reads integer predictions as scores."""
    return StatisticName(what, Asker(model, call=AS_SCORES))


def _plan_labels_as_scores(model: str | None, rows: Rows, plan: Plan) -> None:
    """Adds the counts that integer predictions would give if they were scores of 0 and 1.

    One day cannot tell labels from the scores of a model that is stuck at 0. With these counts, it
    merges with days of either kind.
    """
    truth, positive = rows.inputs.truth, rows.inputs.positive
    if not (truth and (truth.is_number or truth.is_boolean) and rows.pred.dtype.is_integer()):
        return
    pred, actual = rows.pred.values, rows.is_positive_unmasked()
    flagged = pred == 1
    is_alike = (pred == 0) | flagged
    if positive is not None:
        is_alike &= (pred == positive) == flagged
    elif truth.is_number:
        is_alike &= (truth.values == 0) | (truth.values == 1)
    totals = {
        "tp": count(actual & flagged, rows.weight),
        "fp": count(~actual & flagged, rows.weight),
        "fn": count(actual & ~flagged, rows.weight),
        "tn": count(~actual & ~flagged, rows.weight),
        "n_positive": count(rows.used & actual),
        "positives": count(rows.counted & actual),
        ALIKE_AS_SCORES: count(rows.used & (~rows.counted | is_alike)),
    }
    for what, total in totals.items():
        plan.add_total(total, as_scores(what, model))


def _drift_columns(name: str, pred: Column) -> dict[str, Column]:
    """Returns the columns whose drift is kept: the prediction, or the fields of a narrow Struct."""
    if not isinstance(pred.dtype, pl.Struct):
        return {} if pred.is_nested else {name: pred}
    fields = pred.dtype.fields if len(pred.dtype.fields) <= _MOST_FIELDS else []
    return {
        f"{name}.{field.name}": Column(pred.fields[at], dtype, field.name)
        for at, field in enumerate(fields)
        if isinstance(dtype := field.dtype, pl.DataType) and not dtype.is_nested()
    }


def _plan_distribution(model: str, name: str, column: Column, plan: Plan) -> Distribution:
    """Adds a column's distribution to the plan: grid cells for numbers, or else a tally."""
    assert plan.approx_bins is not None
    table: Table[Any]
    if column.is_number:
        values = column.values.cast(pl.Float64).fill_nan(None)
        fields = {"score": values.clip(-1e308, 1e308), "positive": values.is_null()}
        table = CellTable(fields, None, _DRIFT_CELLS, hiding_shift(plan.approx_bins))
    else:
        values = column.values.cast(pl.String)
        table = Tally({"value": values}, None, pl.DataFrame.clone, ("value",))
    nulls = plan.add_total(count(values.is_null()), StatisticName("nulls", Asker(name)))
    entries = plan.add_table(table, StatisticName("distribution", Asker(name)))
    return Distribution(model, entries, nulls, column.is_number, column.dtype.is_integer())
