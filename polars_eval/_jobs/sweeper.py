"""Confusion counts and costs at many thresholds, for curves, sweeps and `best_threshold`."""

from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._inputs import arguments, numbers
from polars_eval._inputs.arguments import checked
from polars_eval._inputs.columns import Column, IntoColumn
from polars_eval._inputs.errors import InputError, listing
from polars_eval._inputs.rows import Rows
from polars_eval._jobs.job import Job
from polars_eval._jobs.request import Request
from polars_eval._jobs.score_series import ScoreSeries, scores_job
from polars_eval._messages import arg, python
from polars_eval._metrics.mechanism.class_views import ranking_table
from polars_eval._statistics.binned_ranking import BinnedRankingTable
from polars_eval._statistics.entries import Entries
from polars_eval._statistics.sweep import (
    FOLD,
    IF_FLAGGED,
    IF_PASSED,
    OWN_WEIGHT,
    GridTable,
    at_every_threshold,
    at_grid,
    square_weights,
)
from polars_eval._statistics.tables import Table

Thresholds: TypeAlias = int | Sequence[float] | Floats | pl.Series
Cost: TypeAlias = Mapping[str, float | IntoColumn]

COUNTS = ("tp", "fp", "fn", "tn")
SQUARES = {cell: f"_{cell}²" for cell in COUNTS}  # the sums of the rows' squared weights
_MOST_THRESHOLDS = 10_000_000


class Sweeper:
    """Plans a table of each series' scores, and reads the counts at each threshold from it.

    Parameters
    ----------
    thresholds
        None for every distinct threshold, a list, or a count for an even grid on [0, 1].
    cost
        What a row costs as a "tp", "fp", "fn" or "tn": a number, a column or an expression.
    folds
        A column to keep in the entries as FOLD, so that a fold can be left out.
    extra_fields
        Gives more fields for a series' entries. Merged entries hold their weighted mean.
    """

    def __init__(
        self,
        request: Request,
        *,
        thresholds: Thresholds | None = None,
        cost: Cost | None = None,
        folds: IntoColumn | None = None,
        extra_fields: Callable[[ScoreSeries], Mapping[str, pl.Expr]] = lambda _: {},
    ) -> None:
        if request.plan.approx_bins and (thresholds is not None or folds is not None):
            raise InputError(
                arg("approx_bins") + " picks the thresholds itself, from all rows",
                "leave it out, since a sweep at given "
                + arg("thresholds")
                + " is exact and needs as little memory",
            )
        self.request, self._extra_fields = request, extra_fields
        self._is_even_grid = arguments.is_integer(thresholds)
        self._thresholds = None if thresholds is None else threshold_grid(thresholds)
        self._folds = None if folds is None else request.column(folds, "folds")
        self.is_exact = thresholds is None
        self.has_cost = cost is not None
        self._fixed_costs: dict[str, float] = {}
        self._row_costs: dict[str, Column] = {}
        if cost is not None and (
            not isinstance(cost, Mapping) or not cost or set(cost) - {*COUNTS}
        ):
            raise InputError(
                arg("cost") + f" must be a dict with keys among {listing(COUNTS)}, got {cost!r}."
            )
        for cell, price in (cost or {}).items():
            if isinstance(price, str | pl.Expr):
                self._row_costs[cell] = request.column(price, "cost")
            else:
                self._fixed_costs[cell] = checked("cost", price, arguments.Finite)

    def job(
        self,
        columns: Mapping[str, Any],
        rows_of: Callable[[ScoreSeries, Entries], pl.DataFrame],
        read: Callable[[Rows], pl.Expr] = Rows.score,
    ) -> Job:
        """Makes the job whose result has `threshold` and the `columns` that `rows_of` computes."""

        def binned_first(series: ScoreSeries, table: Table[Any], entries: Entries) -> pl.DataFrame:
            if isinstance(table, BinnedRankingTable):
                entries = table.binned(entries)
            return rows_of(series, entries)

        columns = {"threshold": pl.Float64, **columns}
        return scores_job(self.request, columns, self._table, binned_first, read)

    def counts(self, series: ScoreSeries, entries: Entries) -> pl.DataFrame:
        """Returns GROUP, `threshold`, `tp`, `fp`, `fn`, `tn` and any `cost`.

        Within each group, the highest threshold comes first. Entries that have an OWN_WEIGHT also
        give the SQUARES of the four counts.
        """
        score_type = series.totals.rows.score_type

        def swept(entries: Entries) -> pl.DataFrame:
            if self._thresholds is None:
                return at_every_threshold(entries, score_type)
            return at_grid(entries, self._thresholds, _comparable(self._thresholds, score_type))

        counts = self.with_fixed_costs(swept(entries))
        if OWN_WEIGHT not in entries.frame:
            return counts
        return counts.hstack(swept(square_weights(entries)).select(COUNTS).rename(SQUARES))

    def with_fixed_costs(self, counts: pl.DataFrame) -> pl.DataFrame:
        """Adds the costs that were given as numbers to `cost`, which holds any costs per row."""
        if not self.has_cost:
            return counts
        parts = [pl.col(cell) * price for cell, price in self._fixed_costs.items()]
        return counts.with_columns(
            cost=pl.sum_horizontal(*parts, "cost" if self._row_costs else 0.0)
        )

    def _table(self, series: ScoreSeries) -> Table[Any]:
        """Chooses a series' table: a ranking of its scores, or a grid of the given thresholds."""
        rows = series.totals.rows
        more = dict(self._extra_fields(series))
        if self._folds is not None:
            more[FOLD] = self._folds.values
        if self._row_costs:
            more[IF_FLAGGED] = self._row_cost(series, "tp", "fp")
            more[IF_PASSED] = self._row_cost(series, "fn", "tn")
        if self._thresholds is None:
            return ranking_table(series.score, series.positive, series.totals, **more)

        def judge(low: float, high: float) -> None:
            if not numbers.within_unit(low, high):
                raise rows.pred.error(
                    f"runs from {low:g} to {high:g}, but a count of thresholds is a grid on [0, 1]",
                    "pass a list of thresholds, or None for all",
                )

        if self._is_even_grid:
            rows.pred.check_range(series.score, judge)
        fields = {"score": series.score, "positive": series.positive, **more}
        return GridTable(fields, rows.weight, tuple(_comparable(self._thresholds, rows.score_type)))

    def _row_cost(self, series: ScoreSeries, if_positive: str, if_negative: str) -> pl.Expr:
        """Returns what each row costs under one decision, given the cell that each class falls in.

        A cost column is read, and checked for nulls, only in the rows that can incur it.
        """
        total, rows = pl.lit(0.0), series.totals.rows
        for cell, applies in ((if_positive, series.positive), (if_negative, ~series.positive)):
            if given := self._row_costs.get(cell):
                column = Column(
                    pl.when(applies).then(given.values), given.dtype, given.name, rows.checks
                )

                def judge(has_gap: bool, column: Column = column, cell: str = cell) -> None:
                    if has_gap:
                        raise column.error(
                            f"is null where {cell} needs a cost", python("use fill_null()")
                        )

                column.check(judge, highest=[applies & given.values.is_null()])
                total = total + numbers.number(column).fill_null(0.0)
        return total


def threshold_grid(thresholds: Any) -> Floats:
    """Turns a list of thresholds, or a count on [0, 1], into a distinct, ascending array."""
    count = len(thresholds) if isinstance(thresholds, Sized) else thresholds
    if arguments.is_integer(count) and count > _MOST_THRESHOLDS:
        raise InputError(
            arg("thresholds") + f" asks for {count:,}, and a grid holds {_MOST_THRESHOLDS:,}",
            "pass fewer, or None for every distinct one",
        )
    if isinstance(thresholds, int | np.integer) and thresholds >= 2:
        # Division gives 0.3 exactly as it is typed; linspace gives 0.30000000000000004.
        return np.arange(thresholds) / (thresholds - 1)
    if isinstance(thresholds, Sequence | np.ndarray | pl.Series) and len(thresholds):
        return np.unique([float(checked("thresholds", t, arguments.Number)) for t in thresholds])
    raise InputError(
        arg("thresholds")
        + f" must be a list of numbers or a count of 2 or more, got {thresholds!r}."
    )


def _comparable(thresholds: Floats, score_type: pl.DataType) -> Floats:
    """Converts thresholds to the precision in which they are compared with the scores."""
    given = pl.lit(pl.Series(thresholds))
    return pl.select(numbers.comparable_threshold(given, score_type)).to_series().to_numpy()
