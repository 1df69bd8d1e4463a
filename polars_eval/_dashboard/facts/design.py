"""How the rows came about: folds, repeats, counts, clusters, times and units."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import polars as pl

from polars_eval._dashboard.facts.model import named
from polars_eval._inputs.columns import Column
from polars_eval._jobs.per_unit import PerUnit
from polars_eval._jobs.repeats import is_ungrouped_column
from polars_eval._jobs.request import Request
from polars_eval._periods import check_time_type


@dataclass(frozen=True)
class PageDesign:
    """The design arguments of a page, which it hands to every verb that takes them.

    Attributes
    ----------
    has_counts
        Whether the `weight` holds counts of identical rows.
    overlooked
        The columns "fold" and "repeat", if the frame has them and the call did not name them.
    """

    weight: Column | None
    has_counts: bool
    folds: Column | None
    repeats: Column | None
    time: Column | None
    cluster: Column | None
    units: PerUnit | None
    overlooked: dict[str, Column] = field(default_factory=dict)
    n_repeats: int = 1

    @classmethod
    def of(cls, request: Request, given: Mapping[str, Any]) -> Self:
        """Adds the design's columns to those that the request reads."""
        folds, repeats, time = (
            None if given.get(name) is None else request.column(given[name], name)
            for name in ("folds", "repeats", "time")
        )
        if time:
            check_time_type(time)
        overlooked = {
            name: request.column(name, f"{name}s")
            for name, column in {"fold": folds, "repeat": repeats}.items()
            if column is None
            and is_ungrouped_column(name, request)
            and request.source_schema[name] != pl.Object
        }
        return cls(
            weight=next(iter(request.models.values())).weight,
            has_counts=given.get("counts") is not None,
            folds=folds,
            repeats=repeats,
            time=time,
            cluster=request.cluster(given.get("cluster")),
            units=PerUnit.of(request, given.get("per"), given.get("if_undefined")),
            overlooked=overlooked,
        )

    def seen_in(self, rows: pl.DataFrame) -> Self:
        """Counts the repeats, and forgets an overlooked column that has a single value."""
        return replace(
            self,
            overlooked={n: c for n, c in self.overlooked.items() if rows[c.key].n_unique() > 1},
            n_repeats=max(1, rows[self.repeats.key].n_unique()) if self.repeats else 1,
        )

    def arguments(self, *, takes_counts: bool, takes_repeats: bool) -> dict[str, Any]:
        """The design as arguments. A verb without `repeats` gets weights that average them."""
        weight, as_counts = self.weight and named(self.weight), self.has_counts and takes_counts
        if self.repeats and not takes_repeats:
            weight = self.row_weight.alias(self.weight.name if self.weight else "weight")
            as_counts = False
        columns = {n: getattr(self, n) for n in ("folds", "repeats", "time", "cluster")}
        return {
            "counts" if as_counts else "weight": weight,
            **{name: column and named(column) for name, column in columns.items()},
            "per": self.units and [*map(named, self.units.columns)],
            "if_undefined": self.units and self.units.if_undefined,
        }

    @property
    def row_weight(self) -> pl.Expr:
        """Each row's weight, divided among the repeats."""
        ones = pl.repeat(1.0, pl.len())
        return (self.weight.values.cast(pl.Float64) if self.weight else ones) / self.n_repeats

    def n_rows(self, where: pl.Expr) -> pl.Expr:
        """The number of rows that meet a condition, with counts expanded and repeats averaged."""
        copies = where.cast(pl.Int64)
        if self.has_counts and self.weight:
            copies *= self.weight.values.cast(pl.Int64, strict=False)
        return (copies.sum() / self.n_repeats).round().cast(pl.Int64)
