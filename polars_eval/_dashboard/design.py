"""How the rows came about: folds, repeats and counts."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from polars_eval._inputs.columns import Column, IntoColumn
from polars_eval._jobs.repeats import is_ungrouped_column
from polars_eval._jobs.request import Request


@dataclass(frozen=True)
class PageDesign:
    """`has_counts` says that the weights are counts. `overlooked` columns were not named."""

    folds: Column | None
    repeats: Column | None
    n_repeats: int
    has_counts: bool
    overlooked: list[str]

    @staticmethod
    def columns(
        request: Request, *, folds: IntoColumn | None, repeats: IntoColumn | None
    ) -> dict[str, Column]:
        """Adds those that were named, and a forgotten "repeat", to what the request reads."""
        given = {"folds": folds, "repeats": repeats}
        if repeats is None and is_ungrouped_column("repeat", request):
            given["forgotten"] = "repeat"
        return {name: request.column(c, name) for name, c in given.items() if c is not None}

    @classmethod
    def of(
        cls, request: Request, rows: pl.DataFrame, columns: dict[str, Column], *, has_counts: bool
    ) -> Self:
        folds, repeats, forgotten = map(columns.get, ("folds", "repeats", "forgotten"))
        overlooked = ["fold"] if folds is None and is_ungrouped_column("fold", request) else []
        if forgotten and forgotten.dtype != pl.Object and rows[forgotten.key].n_unique() > 1:
            overlooked.append("repeat")
        n_repeats = max(1, rows[repeats.key].n_unique()) if repeats else 1
        return cls(folds, repeats, n_repeats, has_counts, overlooked)

    @property
    def is_out_of_fold(self) -> bool:
        return bool(self.folds or self.repeats)

    def size(self, weight: Column | None, where: pl.Expr | None = None) -> pl.Expr:
        """The number of rows that the data stands for."""
        total = pl.len() if where is None else where.cast(pl.Int64).sum()
        if self.has_counts and weight:
            counts = weight.values.cast(pl.Int64, strict=False)
            total = (counts if where is None else pl.when(where).then(counts)).sum()
        return (total / self.n_repeats).round().cast(pl.Int64)
