"""Reads a result frame for a chart. The user may have filtered, extended or concatenated it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import polars as pl

from polars_eval._inputs.arguments import require_columns
from polars_eval._inputs.columns import exactly
from polars_eval._inputs.errors import InputError, listing
from polars_eval._inputs.frames import Frame, as_eager

Columns: TypeAlias = str | Sequence[str] | None

MAX_CURVES = 300
ALWAYS_KEYS = ("model", "label")


def names(columns: Columns) -> list[str]:
    """The column names in an argument that is None, one name or several, as a list."""
    if columns is None:
        return []
    listed: list[Any] = list(columns) if isinstance(columns, list | tuple) else [columns]
    for name in listed:
        if not isinstance(name, str):
            raise InputError(
                f"Expected a column name, got {type(name).__name__}",
                "add the column with with_columns(...) and pass its name",
            )
    return listed


def besides_metric(columns: Columns) -> list[str]:
    """The names without "metric", which a chart of several metrics supplies as a key itself."""
    return [name for name in names(columns) if name != "metric"]


def subset(rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Select columns by their exact names. `select` would read "*" or "^a$" as a pattern."""
    return pl.DataFrame([rows[name] for name in columns])


@dataclass(frozen=True)
class Result:
    """The rows of a result frame, and the columns that tell its groups apart."""

    rows: pl.DataFrame
    keys: list[str]

    def require_unique(self, *within: str, argument: str = "color") -> None:
        """Raise unless the keys and the columns `within` identify each row.

        The error advises naming a further key with the chart's parameter `argument`.
        """
        identity = subset(self.rows, [*self.keys, *within])
        if self.rows.height > (identity.n_unique() if identity.width else 1):
            raise self._repeated(within, argument)

    def parts(self, *within: str) -> list[pl.DataFrame]:
        """One frame for each combination of the keys and `within`, in order of appearance."""
        keys = [*self.keys, *within]
        return self.rows.partition_by(pl.selectors.by_name(keys)) if keys else [self.rows]

    def curves(
        self, along: str, *, descending: bool = True
    ) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
        """Split the rows into one curve for each combination of the keys.

        Returns a frame with a row of keys for each curve, and the curves, each sorted by `along`.
        """
        if self.keys and (count := subset(self.rows, self.keys).n_unique()) > MAX_CURVES:
            raise InputError(
                f"The keys {listing(self.keys)} make {count:,} curves, "
                f"and a chart holds {MAX_CURVES}",
                "filter the frame",
                "drop a leading column that is not a key",
            )
        curves = [
            part
            if part[along].is_sorted(descending=descending)
            else part.sort(exactly(along), descending=descending)
            for part in self.parts()
        ]
        repeats = (exactly(along) == exactly(along).shift()).any()
        if any(curve.select(repeats).item() for curve in curves):
            raise self._repeated([along], "color")
        return subset(pl.concat(curve.head(1) for curve in curves), self.keys), curves

    def _repeated(self, within: Sequence[str], argument: str) -> InputError:
        """The error for rows with the same keys, which suggests a column to tell them apart."""
        identity = [*self.keys, *within]
        others = (column for column in self.rows if column.name not in identity)
        likely = [column.name for column in others if not column.dtype.is_numeric()]
        example = f", such as {argument}={likely[-1]!r}" if likely and likely != ["note"] else ""
        return InputError(
            f"Two rows have the same {listing(identity) or 'keys'}",
            f"name the column that tells them apart with {argument}={example}",
        )


def read_result(
    frame: Frame,
    verb: str,
    *,
    numbers: Sequence[str] = (),
    labels: Sequence[str] = (),
    chosen: Sequence[Columns] = (),
    ends_keys: Sequence[str] = (),
) -> Result:
    """Collect and check the result of `verb`, which must have the columns `labels` and `numbers`.

    The keys are the columns that come before the first of those or of `ends_keys`, the columns
    "model" and "label", and whatever the user has `chosen` for colours and facets.
    """
    rows = as_eager(frame)
    needed = [*labels, *numbers]
    if missing := [name for name in needed if name not in rows.columns]:
        raise InputError(
            f"The frame has no column {listing(missing)}", f"pass the result of {verb}(...)"
        )
    if rows.is_empty():
        raise InputError("The frame has no rows to draw", f"check what went into {verb}(...)")
    for name in numbers:
        if not (rows[name].dtype.is_numeric() or rows[name].dtype == pl.Null):
            raise InputError(f"Column {name!r} is {rows[name].dtype}", "cast it to a number")
    picked = [name for columns in chosen for name in names(columns)]
    require_columns(picked, rows.columns)
    if drawn := [name for name in picked if name in needed]:
        raise InputError(f"Column {drawn[0]!r} is drawn already", "choose a key such as 'model'")

    own = [index for index, name in enumerate(rows.columns) if name in (*needed, *ends_keys)]
    leading = rows.columns[: min(own, default=0)]
    if not own and "model" in rows.columns:
        leading = rows.columns[: rows.columns.index("model")]
    keys = [name for name in rows.columns if name in (*leading, *ALWAYS_KEYS, *picked)]
    return Result(rows.with_columns(as_numbers(rows[name]) for name in numbers), keys)


def as_numbers(column: pl.Series) -> pl.Series:
    """The column as Float64 with null for NaN, or unchanged if it holds integers."""
    if column.dtype.is_integer():
        return column
    return pl.select(pl.lit(column).cast(pl.Float64).fill_nan(None)).to_series()


def metric_columns(result: Result, chosen: Columns, *, but: Sequence[str]) -> list[str]:
    """The metrics to draw: those `chosen`, or else the numeric columns except keys and `but`."""
    numeric = [
        column.name
        for column in result.rows
        if column.dtype.is_numeric() and column.name not in result.keys
    ]
    require_columns(names(chosen), numeric)
    if metrics := list(dict.fromkeys(names(chosen))) or [
        name for name in numeric if name not in but
    ]:
        return metrics
    raise InputError(
        f"None of the columns {listing(result.rows.columns)} is a metric",
        "name the ones to draw with metrics=",
    )
