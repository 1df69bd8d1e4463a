"""The plan: every statistic that a call needs from the rows, and every check on their values.

Several metrics may ask for the same statistic, each under a name of its own. It is gathered once,
in one column of the summary.
"""

import dataclasses
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import polars as pl

from polars_eval._inputs.columns import Check
from polars_eval._inputs.errors import UnfitPrediction
from polars_eval._inputs.predictions import Inputs
from polars_eval._inputs.rows import Rows
from polars_eval._statistics.binned_ranking import BinnedRankingTable
from polars_eval._statistics.names import Asker, StatisticName
from polars_eval._statistics.ranking_table import RankingTable
from polars_eval._statistics.tables import Table
from polars_eval._statistics.totals import Max, Min, Sum, Total

T = TypeVar("T")


class Plan:
    """Collects the statistics and checks of a call. It must be complete before rows are read.

    Attributes
    ----------
    settings
        The arguments that affect what the statistics mean. Summaries merge only if these agree.
    stages
        The columns that are added to the rows once, for several statistics to share.
    columns
        The summary's column for each name of a statistic, in the order in which they were added.
    may_be_unfit
        The askers for which a prediction of the wrong kind gives a note instead of an error.
    """

    def __init__(self, approx_bins: int | None = None, **settings: Any) -> None:
        self.approx_bins, self.settings = approx_bins, {"approx_bins": approx_bins, **settings}
        self.stages: dict[str, pl.Expr] = {}
        self.totals: dict[str, Total] = {}
        self.tables: dict[str, Table[Any]] = {}
        self.readings: dict[str, dict[str, Any]] = {}  # by table
        self.columns: dict[StatisticName, str] = {}
        self.may_be_unfit: set[Asker] = set()
        self._checks: list[tuple[Asker, list[Check]]] = []
        self._known: dict[Hashable, str] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Pickles the probes but not the checks, which run only in the process that made them.

        A worker needs a plan only to summarise rows.
        """
        return {**vars(self), "_probes_and_checks": (self.probes, []), "_checks": [], "_known": {}}

    def rows(self, inputs: Inputs, asker: Asker) -> Rows:
        """Makes the `Rows` of these inputs. The summary runs every check that is added to them."""
        rows = Rows(inputs, self.stage)
        self._checks.append((asker, rows.checks))
        return rows

    def ranking(self, fields: Mapping[str, pl.Expr], weight: pl.Expr | None) -> RankingTable:
        """Makes a table that ranks scores: exact, or binned if the plan has `approx_bins`."""
        if self.approx_bins is None:
            return RankingTable(fields, weight)
        return BinnedRankingTable(fields, weight, self.approx_bins)

    def stage(self, values: pl.Expr) -> pl.Expr:
        """Adds `values` as a column that is computed once, and returns a reference to it."""
        return pl.col(self._add(self.stages, values, f"_stage {len(self.stages)}"))

    def add_total(self, total: Total, name: StatisticName) -> str:
        """Adds a total, unless an equal one is there, and returns its column in the summary."""
        return self._add_statistic(self.totals, total, name)

    def add_table(self, table: Table[Any], name: StatisticName) -> str:
        """Adds a table, unless an equal one is there, and returns its column in the summary."""
        return self._add_statistic(self.tables, table, name)

    def total(self, total: Total, what: str, model: str | None = None) -> pl.Expr:
        """Adds a total that belongs to no metric, and returns its value as an expression."""
        return total.value(pl.col(self.add_total(total, StatisticName(what, Asker(model)))))

    def reading(self, table: str, reading: object) -> pl.Expr:
        """Adds a reading of the table in column `table`, and returns its value as an expression."""
        readings = self.readings.setdefault(table, {})
        return pl.col(self._add(readings, reading, f"{table}, reading {len(readings)}"))

    @property
    def names(self) -> dict[str, StatisticName]:
        """The first name that was given to each statistic, by its column in the summary."""
        return {column: name for name, column in reversed(self.columns.items())}

    @property
    def probes(self) -> dict[str, Total]:
        """The minima, maxima and sums that the value checks need, by their summary column."""
        return self._probes_and_checks[0]

    @cached_property
    def _probes_and_checks(self) -> tuple[dict[str, Total], list[tuple[Asker, Check, list[str]]]]:
        """The probes, and each check with its asker and the columns of the probes that it needs."""
        probes: dict[str, Total] = {}

        def columns(check: Check) -> list[str]:
            totals = [*map(Min, check.lowest), *map(Max, check.highest), *map(Sum, check.summed)]
            return [self._add(probes, total, f"_probe {len(probes)}") for total in totals]

        return probes, [(asker, c, columns(c)) for asker, checks in self._checks for c in checks]

    def judge(self, probes: Mapping[str, Any]) -> dict[Asker, UnfitPrediction]:
        """Runs the value checks on the probes' values, and returns the unfit askers with reasons.

        An error about bad values takes precedence. An UnfitPrediction is raised only after all
        checks have run, and only if its asker is not in `may_be_unfit`.
        """
        unfit: dict[Asker, UnfitPrediction] = {}
        for asker, check, columns in self._probes_and_checks[1]:
            values = [probes[column] for column in columns]
            try:
                if None not in values:
                    check.judge(*values)
            except UnfitPrediction as error:
                unfit.setdefault(asker, error)
        for asker in unfit:
            if asker not in self.may_be_unfit:
                raise unfit[asker]
        return unfit

    def _add(self, into: dict[str, T], thing: T, column: str) -> str:
        """Stores `thing` under `column`, unless an equal one is stored, and returns its column."""
        column = self._known.setdefault((id(into), identity(thing)), column)
        into.setdefault(column, thing)
        return column

    def _add_statistic(self, into: dict[str, T], statistic: T, name: StatisticName) -> str:
        column = self._add(into, statistic, f"_{name.what} #{len(self.totals) + len(self.tables)}")
        while self.columns.setdefault(name, column) != column:
            name = name._replace(occurrence=name.occurrence + 1)
        return column


def identity(thing: Any) -> Any:
    """A hashable key that is equal for equal expressions, mappings and dataclasses.

    `==` on expressions builds another expression. Their `meta` compares properly but hashes poorly,
    so it is paired with the expression's text.
    """
    if isinstance(thing, pl.Expr):
        return str(thing), thing.meta
    if isinstance(thing, Mapping):
        return tuple((name, identity(value)) for name, value in thing.items())
    if dataclasses.is_dataclass(thing):
        fields = dataclasses.fields(thing)
        return type(thing), *(identity(getattr(thing, field.name)) for field in fields)
    return type(thing), thing
