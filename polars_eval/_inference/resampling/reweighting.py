"""Works out metrics in many resamples of the same rows, by reweighting those rows.

To a metric's formula, each resample is one more group of a summary.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._progress import stop_if_interrupted
from polars_eval._statistics.totals import Total
from polars_eval._statistics.units import Units


def row_inputs(*metrics: BoundMetric) -> dict[str, pl.Expr]:
    """Names and gives everything that these metrics' statistics take from a row of weight 1.

    A total's first input has the name of that total's column. So a metric's formula, evaluated over
    these inputs, gives its value for each row alone.
    """
    inputs: dict[str, pl.Expr] = {}
    for metric in metrics:
        for name, (table, _) in metric.tables.items():
            inputs |= {f"{name}.{field}": values for field, values in table.fields.items()}
        for name, total in metric.totals.items():
            inputs |= dict(zip(input_names(name, total), total.inputs, strict=True))
    return inputs


class Reweighted:
    """Metrics as functions of how often each unit is drawn. The units hold their `row_inputs`."""

    def __init__(self, units: Units, *metrics: BoundMetric) -> None:
        self._metrics, self._n_parts, rows = metrics, units.n_parts, units.frame
        self._totals = {name: total for m in metrics for name, total in m.totals.items()}
        self._of_totals = {
            name: total.reweighted(units, *(rows[n].to_numpy() for n in input_names(name, total)))
            for name, total in self._totals.items()
        }
        self._of_tables = [
            table.reweighted(units, rows.select(**{f: f"{name}.{f}" for f in table.fields}), needed)
            for metric in metrics
            for name, (table, needed) in metric.tables.items()
        ]

    def __call__(self, batches: Iterable[Floats]) -> Floats:
        """Returns the values by metric, resample and part, with NaN where one is undefined."""
        with np.errstate(divide="ignore", invalid="ignore"):
            parts = [self._summarise(times) for times in batches]
        summaries = pl.DataFrame({n: np.concatenate([p[n] for p in parts]) for n in parts[0]})
        summaries = summaries.with_columns(
            total.from_value(pl.col(name)).alias(name) for name, total in self._totals.items()
        )
        values = [summaries.select(m.value.cast(pl.Float64)).to_series() for m in self._metrics]
        found = np.stack([each.to_numpy() for each in values])
        found[np.isinf(found)] = np.nan  # an overflow says nothing about the spread
        return found.reshape(len(values), -1, self._n_parts)

    def _summarise(self, times: Floats) -> dict[str, Floats]:
        stop_if_interrupted()
        readings = {name: v for read in self._of_tables for name, v in read(times).items()}
        return {name: total(times) for name, total in self._of_totals.items()} | readings


def input_names(name: str, total: Total) -> list[str]:
    return [name + "." * at for at in range(len(total.inputs))]
