"""The plan: all that some formulas ask of the rows, each thing once, and the checks on the rows.

Whoever asks has a name, such as "new: f1(threshold=0.3)". A statistic is named after each of its
askers and what it is to them, and its column in the summary has the first of these names.
"""

import dataclasses
import itertools
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import polars as pl

from polars_eval._inputs.columns import Check
from polars_eval._inputs.errors import UnfitPrediction
from polars_eval._inputs.predictions import Inputs
from polars_eval._inputs.rows import Rows
from polars_eval._statistics.binned_ranking import BinnedRankingTable
from polars_eval._statistics.ranking_table import RankingTable
from polars_eval._statistics.tables import Reading, Table
from polars_eval._statistics.totals import Max, Min, Sum, Total

T = TypeVar("T")


class Plan:
    """Complete it before the rows are summarised.

    Attributes
    ----------
    settings
        The arguments that give the statistics their meaning, beside their names.
    columns
        The summary's column for each name of a statistic.
    may_be_unfit
        The askers for which a prediction of the wrong kind is no error.
    """

    def __init__(self, approx_bins: int | None = None, **settings: Any) -> None:
        self.approx_bins, self.settings = approx_bins, {"approx_bins": approx_bins, **settings}
        self.stages: dict[str, pl.Expr] = {}
        self.totals: dict[str, Total] = {}
        self.tables: dict[str, Table[Any]] = {}
        self.readings: dict[str, dict[str, Any]] = {}  # by table
        self.columns: dict[str, str] = {}
        self.may_be_unfit: set[str] = set()
        self._checks: list[tuple[str, list[Check]]] = []
        self._known: dict[Hashable, str] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A plan travels only to summarise rows; the checks are judged at home."""
        return {**vars(self), "_probed": (self.probes, []), "_checks": [], "_known": {}}

    def rows(self, inputs: Inputs, asker: str) -> Rows:
        """Rows whose checks, present and future, the summary will run."""
        rows = Rows(inputs, self.stage)
        self._checks.append((asker, rows.checks))
        return rows

    def ranking(self, fields: Mapping[str, pl.Expr], weight: pl.Expr | None) -> RankingTable:
        """The kind of table that this plan ranks scores in."""
        if self.approx_bins is None:
            return RankingTable(fields, weight)
        return BinnedRankingTable(fields, weight, self.approx_bins)

    def stage(self, values: pl.Expr) -> pl.Expr:
        """A column of the rows that is computed once, however often it is used."""
        return pl.col(self._add(self.stages, values, f"_stage {len(self.stages)}"))

    def total(self, total: Total, name: str) -> pl.Expr:
        return total.value(pl.col(self._add_statistic(self.totals, total, name)))

    def table(self, table: Table[Any], name: str) -> str:
        return self._add_statistic(self.tables, table, name)

    def reading(self, table: Table[Reading], name: str, reading: Reading) -> pl.Expr:
        column = self.table(table, name)
        readings = self.readings.setdefault(column, {})
        return pl.col(self._add(readings, reading, f"{column}, reading {len(readings)}"))

    @property
    def probes(self) -> dict[str, Total]:
        """The totals that the checks look at."""
        return self._probed[0]

    @cached_property
    def _probed(self) -> tuple[dict[str, Total], list[tuple[str, Check, list[str]]]]:
        probes: dict[str, Total] = {}

        def columns(check: Check) -> list[str]:
            totals = [*map(Min, check.lowest), *map(Max, check.highest), *map(Sum, check.summed)]
            return [self._add(probes, total, f"_probe {len(probes)}") for total in totals]

        return probes, [(asker, c, columns(c)) for asker, checks in self._checks for c in checks]

    def judge(self, probes: Mapping[str, Any]) -> dict[str, UnfitPrediction]:
        """Raises for bad values, then for an unfit prediction; returns the askers excused."""
        unfit: dict[str, UnfitPrediction] = {}
        for asker, check, columns in self._probed[1]:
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
        column = self._known.setdefault((id(into), identity(thing)), column)
        into.setdefault(column, thing)
        return column

    def _add_statistic(self, into: dict[str, T], statistic: T, name: str) -> str:
        """An asker's second statistic of the same name is "name 2"."""
        key = id(into), identity(statistic)
        names = itertools.chain([f"_{name}"], (f"_{name} {n}" for n in itertools.count(2)))
        name = next(n for n in names if self.columns.get(n) in (None, self._known.get(key)))
        column = self.columns[name] = self._known.setdefault(key, name)
        into.setdefault(column, statistic)
        return column


def identity(thing: Any) -> Any:
    """`==` on expressions builds another expression; `meta` compares them, but hashes poorly."""
    if isinstance(thing, pl.Expr):
        return str(thing), thing.meta
    if isinstance(thing, Mapping):
        return tuple((name, identity(value)) for name, value in thing.items())
    if dataclasses.is_dataclass(thing):
        fields = dataclasses.fields(thing)
        return type(thing), *(identity(getattr(thing, field.name)) for field in fields)
    return type(thing), thing
