"""Each statistic of the same cells under many sets of weights, with what can be shared done once.

`times` has a row per unit and a column per resample: how often that resample holds the unit.
Results have one value per resample and part, a resample's parts together.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_eval._inference.cells import Cells
from polars_eval._inference.measure import Measure
from polars_eval._statistics.entries import WEIGHT, Entries, Floats, Ints
from polars_eval._statistics.ranking import Ranking, RankingTable, Term
from polars_eval._statistics.tables import Table
from polars_eval._statistics.totals import Covariance, Max, Sum, Total

Statistic: TypeAlias = Callable[[Floats], Mapping[str, Floats]]


class Reweighted:
    """Metrics of the same cells, as functions of `times`."""

    def __init__(self, cells: Cells, *measures: Measure) -> None:
        self._measures, self._n_parts = measures, cells.n_parts
        totals = {name: total for m in measures for name, total in m.totals.items()}
        self._statistics = [_total(cells, name, total) for name, total in totals.items()]
        for measure in measures:
            for name, (table, readings) in measure.tables.items():
                fields = cells.frame.select(**{key: f"{name}.{key}" for key in table.fields})
                entries = Entries(fields, cells.offsets)
                if isinstance(table, RankingTable):
                    self._statistics.append(_ranking(cells, entries, readings))
                else:
                    self._statistics.append(_any_table(cells, entries, table, readings))

    def __call__(self, batches: Iterable[Floats]) -> Floats:
        """Indexed by metric, resample and part. NaN is undefined."""
        with np.errstate(divide="ignore", invalid="ignore"):
            parts = [self._summarise(times) for times in batches]
        summaries = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        values = np.stack([measure.evaluate(summaries) for measure in self._measures])
        return values.reshape(len(values), -1, self._n_parts)

    def _summarise(self, times: Floats) -> dict[str, Floats]:
        return {name: v for statistic in self._statistics for name, v in statistic(times).items()}


def _adder(cells: Cells, values: Floats | float, into: Ints, size: int) -> Callable[..., Floats]:
    """Adds each cell's weighted value to its place `into` a result of that size."""
    from scipy.sparse import csc_array

    terms = (cells.weight * values, (into.astype(np.int32), cells.unit.astype(np.int32)))
    matrix = csc_array(terms, shape=(size, len(cells.copies)))
    return lambda times: (matrix @ times).T.ravel()


def _sum(cells: Cells, values: Floats | float) -> Callable[..., Floats]:
    if cells.n_parts > 1:
        return _adder(cells, values, cells.part, cells.n_parts)
    # Unlike a BLAS product, einsum adds in the same order at any thread count.
    return partial(np.einsum, "u,ur->r", np.bincount(cells.unit, cells.weight * values))


def _total(cells: Cells, name: str, total: Total) -> Statistic:
    if isinstance(total, Covariance):
        return _covariance(cells, name)
    if isinstance(total, Sum):
        add = _sum(cells, cells.values(name))
        return lambda times: {name: add(times)}
    return _extreme(cells, name, np.fmax if isinstance(total, Max) else np.fmin)


def _covariance(cells: Cells, name: str) -> Statistic:
    def centred(values: Floats) -> Floats:
        part = cells.part
        means: Floats = np.bincount(part, values) / np.bincount(part).clip(min=1)
        return values - means.take(part)

    x, y = centred(cells.values(f"{name}.x")), centred(cells.values(f"{name}.y"))
    sums = [_sum(cells, values) for values in (1.0, x, y, x * y)]

    def covariance(times: Floats) -> dict[str, Floats]:
        total, x, y, xy = (add(times) for add in sums)
        return {name: xy / total - (x / total) * (y / total)}

    return covariance


def _extreme(cells: Cells, name: str, pick: np.ufunc) -> Statistic:
    values = cells.values(name)
    starts = cells.offsets[:-1].clip(max=len(values) - 1)  # an empty part is undefined anyway

    def extreme(times: Floats) -> dict[str, Floats]:
        drawn = np.where(times.T[:, cells.unit] > 0, values, np.nan)
        return {name: pick.reduceat(drawn, starts, axis=1).ravel()}

    return extreme


def step_numbers(ranking: Ranking) -> Ints:
    """The step that each entry belongs to, counted through all groups."""
    return np.cumsum(ranking.ends_step, dtype=np.int64) - ranking.ends_step


def _ranking(cells: Cells, entries: Entries, terms: Mapping[str, Term]) -> Statistic:
    """Sorts once. No reading tells apart the negatives between two positives, so they merge."""
    ranking, order, _ = Ranking.with_order(entries)
    step = step_numbers(ranking)
    has_positive = np.bincount(step, ranking.positive) > 0
    begins = has_positive | np.append(True, has_positive[:-1])
    begins[step[cells.offsets[cells.offsets < len(step)]]] = True
    merged_step = (np.cumsum(begins) - 1)[step]

    # A merged step has an entry for its negatives, one for its positives, or both.
    slot = 2 * merged_step + ranking.positive
    is_filled = np.bincount(slot) > 0
    slots, entry = np.flatnonzero(is_filled), np.empty_like(order)
    entry[order] = (np.cumsum(is_filled) - 1)[slot]
    positive, steps = slots % 2 == 1, slots // 2
    has_ties = bool((steps[1:] == steps[:-1]).any())
    offsets = np.searchsorted(steps, np.append(merged_step, len(step))[cells.offsets])
    weigh = _adder(cells, 1.0, entry, len(slots))

    def read(times: Floats) -> dict[str, Floats]:
        weight = weigh(times)
        drawn, groups = _drawn(weight, offsets)
        ends_step = np.ones(len(drawn), dtype=np.bool_)
        if has_ties:
            ends_step[:-1] = np.diff(np.tile(steps, times.shape[1])[drawn]) != 0
            ends_step[groups[groups > 0] - 1] = True
        labels = np.tile(positive, times.shape[1]).take(drawn)
        return Ranking(groups, labels, weight.take(drawn), ends_step).read(terms)

    return read


def _any_table(
    cells: Cells, entries: Entries, table: Table[Any], readings: Mapping[str, Any]
) -> Statistic:
    """Reads the table afresh, with each resample's part as a group."""

    def read(times: Floats) -> dict[str, Floats]:
        weight = (times.T[:, cells.unit] * cells.weight).ravel()
        drawn, groups = _drawn(weight, cells.offsets)
        frame = entries.frame[drawn % len(cells.unit)].hstack([pl.Series(WEIGHT, weight[drawn])])
        columns = table.read(Entries(frame, groups), readings)
        return {column.name: column.cast(pl.Float64).to_numpy() for column in columns}

    return read


def _drawn(weight: Floats, offsets: Ints) -> tuple[Ints, Ints]:
    """The entries that have weight, and among them the offsets of each resample's parts."""
    drawn = np.flatnonzero(weight > 0)
    starts = np.add.outer(np.arange(0, len(weight), offsets[-1]), offsets[:-1])
    return drawn, np.searchsorted(drawn, np.append(starts, len(weight)))
