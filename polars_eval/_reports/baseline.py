"""The best constant prediction of each group, scored by the same formulas as any model.

A constant needs only the truth's distribution. That is summarised in the report's one scan, and
then stands in for the rows.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from polars_eval._inputs import labels, numbers
from polars_eval._inputs.class_probabilities import ClassProbabilities
from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.rows import Inputs, Rows
from polars_eval._metrics.binding import Bound, bind, result_type
from polars_eval._metrics.declaration import Metric
from polars_eval._metrics.views import Totals
from polars_eval._reports.chosen import Outcome, Scorecard
from polars_eval._reports.request import Request
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries
from polars_eval._statistics.order import by_value, quantile
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.tables import Listing, Tally

BASELINE = "baseline"

_value, _weight = pl.col("value"), pl.col(WEIGHT)
_MAJORITY = _value.filter(_weight == _weight.max()).first()


@dataclass(frozen=True)
class _Constant:
    """`truth` turns the summary into entries sorted by `value`, which `pred` aggregates."""

    truth: Callable[[pl.DataFrame], pl.DataFrame]
    pred: pl.Expr


class Baseline:
    def __init__(self, cards: Sequence[Scorecard], request: Request, plan: Plan) -> None:
        self._request, self._plan = request, plan
        self._chosen = cards[0].chosen
        inputs = cards[0].inputs
        if inputs.truth is None:
            raise InputError("A baseline is a constant guess at the truth; name it with truth=.")
        # A constant is never missing, so it has every row with a truth and a weight.
        self._inputs = Inputs(inputs.truth, inputs.truth, inputs.weight)
        self.rows = Rows(self._inputs, plan.stage)
        self._checks = self.rows.checks
        bound = {name: b for card in reversed(cards) for name, b in card.bound.items()}
        self._constants = {
            name: self._constant(b)
            for name, b in bound.items()
            if b.metric._declared.family.has_truth
        }
        self._watch = plan.watch(self._checks)

    def outcomes(self, summary: pl.DataFrame, extremes: Mapping[str, Any]) -> dict[str, Outcome]:
        self._watch.judge(extremes)
        outcomes = {}
        for name, choice in self._chosen.items():
            dtype = result_type(choice.metric, weighted=self._request.weighted)
            try:
                if name not in self._constants:
                    raise InputError("No constant prediction fits")
                scored = _score(choice.metric, self._constants[name], summary)
                outcomes[name] = Outcome(
                    pl.lit(scored["value"].cast(dtype)), pl.lit(scored["reason"])
                )
            except InputError as error:
                outcomes[name] = Outcome.unfit(dtype, error)
        return outcomes

    def once_per_group(self, rows: pl.DataFrame, summary: pl.DataFrame) -> pl.DataFrame:
        """In long form each model repeats the truth: keep the fullest copy, and put it last."""
        if self._request.long_form is None:
            return rows
        if BASELINE in summary.select(self._request.long_form.values.cast(pl.String)).to_series():
            raise InputError(f"A model in column 'model' is named {BASELINE!r}; rename it.")
        by = summary.select(column.values for column in self._request.by.values())
        ordered = (
            rows.hstack(by).with_columns(_place=self._request.positions(summary)).sort("_place")
        )
        within = by.columns or pl.lit(0)
        is_fullest = pl.int_range(pl.len()) == pl.col("n").arg_max()
        moved = ordered.with_columns(pl.col(GROUP).last().over(within)).filter(
            is_fullest.over(within)
        )
        return moved.drop(*by.columns, "_place")

    def _constant(self, bound: Bound) -> _Constant:
        declared, model = bound.metric._declared, bound.rows
        decides = declared.family.task == "decision"
        mean = (_value * _weight).sum() / _weight.sum()
        if model.positives is not None:
            rows = Rows(replace(self._inputs, positive=model.inputs.positive), self._plan.stage)
            totals, positive = Totals(rows, self._plan), rows.is_positive()
            self._checks += rows.checks
            truth = partial(_two_classes, weights=(totals.count(~positive), totals.count(positive)))
            return _Constant(truth, _MAJORITY if decides else mean)

        column, weight = self.rows.truth, self.rows.weight
        is_amount = column.is_number or (column.is_boolean and not declared.is_custom)
        if decides or model.pred.is_nested or not is_amount:
            table = self._plan.table(Tally({"value": column.values}, weight, by_value, ("value",)))
            guesses_label = decides or not model.pred.is_nested
            pred = _MAJORITY if guesses_label else _shares(model.class_probabilities)
        else:
            read = labels.soft_truth if declared.family.task == "probability" else numbers.number
            table = self._plan.table(Listing({"value": read(column)}, weight, by_value))
            level = declared.best_quantile
            pred = quantile(level(bound.metric._settings)) if level else mean
        return _Constant(
            lambda summary: by_value(self._plan.entries(summary, table).weighted()), pred
        )


def _two_classes(summary: pl.DataFrame, weights: tuple[pl.Expr, pl.Expr]) -> pl.DataFrame:
    classes = [
        summary.select(weight.alias(WEIGHT), value=value).with_row_index(GROUP)
        for value, weight in zip((False, True), weights, strict=True)
    ]
    return by_value(pl.concat(classes))


def _shares(read: ClassProbabilities) -> pl.Expr:
    label = _value.cast(pl.String if isinstance(read.classes[0], str) else pl.Float64)
    return pl.struct(
        ((label == known) * _weight).sum().truediv(_weight.sum()).alias(name)
        for name, known in zip(read.names, read.classes, strict=True)
    )


def _score(metric: Metric, constant: _Constant, summary: pl.DataFrame) -> pl.DataFrame:
    """`value` and `reason` for each row of the summary."""
    truth = constant.truth(summary).filter(_weight > 0)
    rows = truth.join(truth.group_by(GROUP).agg(pred=constant.pred), GROUP, maintain_order="left")
    names = {"value": "truth", "pred": BASELINE, WEIGHT: WEIGHT}
    columns = [Column(pl.col(at), rows.schema[at], name) for at, name in names.items()]
    kept = {
        k: v for k, v in metric.options.items() if k not in ("positive", "threshold", "classes")
    }
    plan = Plan()
    inputs = Inputs(columns[0], columns[1], columns[2], floats_are_labels=True)
    bound = bind(Metric(metric.name, **kept), inputs, plan)
    scored = plan.at_once(Entries.from_grouped(rows, summary.height), bound.watch)
    return scored.select(value=bound.value, reason=bound.reason)
