"""A bound metric, taken apart: what it reads from each row, and its formula over the totals."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from polars_eval._inputs.rows import Rows
from polars_eval._metrics.binding import Bound, over_counts
from polars_eval._metrics.declaration import Declaration
from polars_eval._metrics.families import ALL_CLASSES
from polars_eval._reports.chosen import Scorecard
from polars_eval._statistics.entries import Floats
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.tables import Table
from polars_eval._statistics.totals import Covariance, Max, Min, Sum, Total, count

_SOME_COUNTS = {"tp": [7, 40, 900], "fp": [3, 170, 20], "fn": [2, 90, 310], "tn": [11, 2300, 50]}


@dataclass(frozen=True)
class Measure:
    bound: Bound
    plan: Plan

    @property
    def declared(self) -> Declaration:
        return self.bound.metric._declared

    @property
    def options(self) -> Mapping[str, Any]:
        return self.bound.metric.options

    @property
    def form(self) -> str | None:
        """An average of proportions over classes is no proportion."""
        return None if self.options.get("average") else self.declared.form

    @property
    def class_say(self) -> Literal["equal", "by size"] | None:
        """How much each class counts, in a metric that combines many and has no positive one."""
        rows, average, family = self.bound.rows, self.options.get("average"), self.declared.family
        if self.form or rows.positives is not None or average == "micro":
            return None
        if average:
            return "by size" if average == "weighted" else "equal"
        if family is ALL_CLASSES:
            return "equal" if self.declared.name == "balanced_accuracy" else "by size"
        return "equal" if family.task == "ranking" and rows.has_many_classes else None

    @cached_property
    def totals(self) -> dict[str, Total]:
        return {name: self.plan.totals[name] for name in self._reads if name in self.plan.totals}

    @cached_property
    def tables(self) -> dict[str, tuple[Table[Any], dict[str, Any]]]:
        """Each table that the formula reads, with those readings."""
        tables: dict[str, tuple[Table[Any], dict[str, Any]]] = {}
        for column in self._reads:
            for name, readings in self.plan.readings.items():
                if column in readings:
                    _, used = tables.setdefault(name, (self.plan.tables[name], {}))
                    used[column] = readings[column]
        return tables

    @property
    def is_extreme(self) -> bool:
        """Whether the value is a maximum or a minimum. The one other total counts the rows."""
        extremes = sum(isinstance(total, Min | Max) for total in self.totals.values())
        return not self.tables and 0 < extremes == len(self.totals) - 1

    @property
    def scales_with_counts(self) -> bool:
        """Whether a user's formula over the four counts changes when they all double."""
        if not (self.declared.is_custom and self.declared.family.over_counts):
            return False
        value, counts = over_counts(self.bound.metric, weighted=True), pl.DataFrame(_SOME_COUNTS)
        once, twice = ((counts * times).select(value).to_numpy() for times in (1, 2))
        return not np.allclose(once, twice, rtol=1e-6, atol=1e-12, equal_nan=True)

    @property
    def top_rows(self) -> int | None:
        """The `k` of a metric that looks at a fixed number of the highest scores."""
        k = self.options.get("k")
        return k if self.declared.family.task == "ranking" and isinstance(k, int) else None

    @cached_property
    def inputs(self) -> dict[str, pl.Expr]:
        """All that the statistics take from a row of weight 1."""
        inputs = {
            f"{name}.{field}": values
            for name, (table, _) in self.tables.items()
            for field, values in table.fields.items()
        }
        for name, total in self.totals.items():
            if isinstance(total, Covariance):
                inputs |= {f"{name}.x": total.x, f"{name}.y": total.y}
            else:
                assert isinstance(total, Sum | Min | Max)
                inputs[name] = total.values.cast(pl.Float64).fill_null(0.0)
        return inputs

    @property
    def of_one_row(self) -> pl.Expr:
        """Over the `inputs` of a proportion or a mean, where a row is the summary of itself."""
        return self.bound.value

    def evaluate(self, summaries: Mapping[str, Floats]) -> Floats:
        """The metric of each summary; NaN where it is undefined."""
        frame = pl.DataFrame(dict(summaries)).with_columns(
            pl.struct(covariance=name).alias(name)
            for name, total in self.totals.items()
            if isinstance(total, Covariance)
        )
        return frame.select(self.bound.value.cast(pl.Float64)).to_series().to_numpy()

    @cached_property
    def _reads(self) -> list[str]:
        return list(dict.fromkeys(self.bound.value.meta.root_names()))


def measures_of(card: Scorecard, plan: Plan) -> dict[str, Measure]:
    return {name: Measure(bound, plan) for name, bound in card.bound.items()}


def rows_used(card: Scorecard, plan: Plan) -> pl.Expr:
    readings = (bound.rows for bound in card.bound.values())
    return plan.total(count(next(readings, Rows(card.inputs, plan.stage)).used)).cast(pl.Int64)
