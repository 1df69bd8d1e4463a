"""A row's influence: the derivative of a metric by that row's weight, times the weight.

To first order, a metric's sampling error is the sum of its rows' influences. A metric is a formula
over statistics, so by the chain rule it takes the formula's gradient, found by central differences,
and the derivatives that each statistic knows of itself. A user's metric needs nothing more.
"""

import functools
import itertools
import operator

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats, Ints
from polars_eval._formulas.derivatives import FINE_STEP, central_difference
from polars_eval._inference.resampling.reweighting import input_names
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._statistics.entries import WEIGHT, Entries, spread_groups
from polars_eval._statistics.units import COPIES


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def value_and_influence(
    metric: BoundMetric, rows: pl.DataFrame, offsets: Ints, step: float = FINE_STEP
) -> tuple[Floats, Floats]:
    """The metric in each group of a sample's rows, and the influence of one copy of each row."""
    weight = [rows[COPIES]] if COPIES in rows else [rows[WEIGHT]] * (metric.rows.weight is not None)
    weights = [each.cast(pl.Float64).alias(WEIGHT) for each in weight]
    values: dict[str, Floats] = {}
    of_totals: dict[str, Floats | None] = {}
    for name, total in metric.totals.items():
        inputs = (rows[each].to_numpy() for each in input_names(name, total))
        values[name], of_totals[name] = total.linearised(
            Entries(pl.DataFrame(weights), offsets), *inputs
        )
    tables = []
    for name, (table, readings) in metric.tables.items():
        fields = rows.select(*weights, **{field: f"{name}.{field}" for field in table.fields})
        tables.append(table.linearised(Entries(fields, offsets), readings))
        values |= tables[-1].values

    def evaluate(moved: str, to: Floats) -> Floats:
        statistics = pl.DataFrame({**values, moved: to})
        as_summary = (t.from_value(pl.col(n)).alias(n) for n, t in metric.totals.items())
        formula = metric.formula.cast(pl.Float64)
        return statistics.with_columns(as_summary).select(formula).to_series().to_numpy()

    def gradient(name: str) -> Floats:
        return central_difference(functools.partial(evaluate, name), values[name], step)

    read = metric.formula.meta.root_names()
    parts = itertools.chain(
        (
            spread_groups(gradient(n), offsets) * of
            for n, of in of_totals.items()
            if of is not None and n in read
        ),
        (each.slopes({name: gradient(name) for name in each.values}) for each in tables),
    )
    influence = functools.reduce(operator.iadd, parts)
    if weights and COPIES not in rows:
        influence *= rows[WEIGHT].to_numpy()
    return evaluate(*next(iter(values.items()))), influence
