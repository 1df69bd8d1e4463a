"""Reduces rows of truth and prediction to what a scatter plot can draw: points, or a grid."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import polars as pl

from polars_eval._inputs.arguments import require_columns
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import Frame, as_lazy
from polars_eval.plot._layout import Layout, varying
from polars_eval.plot._results import Columns, names

Column: TypeAlias = str | pl.Expr
Models: TypeAlias = Column | Sequence[Column] | Mapping[str, Column]

FIELDS = ("actual", "predicted", "residual")
MAX_POINTS = 2000
TAIL_SHARE, FAR_WIDTHS = 0.01, 2  # our choice of what makes an outlier; see `_inlier_range`
MAX_BINS, CELLS_PER_CHART = 60, 7000


@dataclass(frozen=True)
class Scatter:
    """The data of a scatter plot of predictions.

    `rows` is lazy, and has the columns `panel`, `predicted`, `actual`, `residual` and `n`, which is
    the number of original rows that a row stands for. `count` is the number of rows in it, and
    `missing` the number left out for a null. `extents` has each field's range without far outliers.
    """

    rows: pl.LazyFrame
    layout: Layout
    count: int
    missing: int
    extents: dict[str, tuple[float, float]]

    @classmethod
    def of(
        cls, frame: Frame, truth: Column, pred: Models, facet: Columns, n: Column | None = None
    ) -> Self:
        """Read and check the columns. Each model and each group of `facet` gets a panel."""
        source, by = as_lazy(frame, [truth, pred, facet, n]), names(facet)
        require_columns(by, source.collect_schema().names())
        (truth_name, actual), *others = _numbers(source, truth)
        if others:
            raise InputError(f"truth selects {len(others) + 1} columns", "select one")
        models = _models(source, pred)
        groups = {f"key_{n}": pl.selectors.by_name(name).as_expr() for n, name in enumerate(by)}
        size = pl.lit(1, pl.Int64) if n is None else n
        pairs = pl.concat(
            source.select(**groups, actual=actual, predicted=predicted, model=pl.lit(model), n=size)
            for model, predicted in enumerate(models.values())
        ).with_columns(residual=pl.col("actual") - pl.col("predicted"))

        keys, fields = [*groups, "model"], pl.col(FIELDS)
        usable = pl.when(pl.col("residual").is_not_null()).then(fields)
        summary = (
            pairs.group_by(keys)
            .agg(
                usable.is_finite().all().name.suffix("_finite"),
                count=pl.col("residual").count(),
                missing=pl.col("residual").null_count(),
            )
            .sort(keys, nulls_last=True)
            .collect()
            .with_row_index("panel")
        )
        for row in summary.iter_rows(named=True):
            for field, name in (("actual", truth_name), ("predicted", list(models)[row["model"]])):
                if not row[f"{field}_finite"]:
                    raise InputError(
                        f"Column {name!r} holds NaN or infinity",
                        "make such values null, as with fill_nan(None), to leave their rows out",
                    )
        count, missing = summary.select(pl.col("count", "missing").cast(pl.Int64).sum()).row(0)
        if not count:
            raise InputError(f"No row has both {truth_name!r} and a prediction", "check the frame")

        named = pl.DataFrame(
            [summary[key].alias(name) for key, name in zip(groups, by, strict=True)]
        )
        model = pl.Series("pred" if "model" in by else "model", list(models)).gather(
            summary["model"]
        )
        if "model" not in by or len(models) > 1:  # else the "model" column names the models
            named = pl.DataFrame([*named, model])
        spans = pairs.drop_nulls("residual").select(map(_inlier_range, FIELDS)).collect()
        extents = {field: tuple(spans[field].item().values()) for field in FIELDS}
        rows = pairs.drop_nulls("residual").join(
            summary.select(*keys, "panel").lazy(), on=keys, nulls_equal=True
        )
        return cls(rows, Layout.of(named, [], varying(named)), count, missing, extents)

    @property
    def bins(self) -> int:
        """The number of bins along each axis, which falls with more panels or with fewer rows."""
        cells = min(CELLS_PER_CHART, 2 * self.count) // len(self.layout.panels)
        return max(8, min(MAX_BINS, math.isqrt(cells)))

    def points(self, y: str) -> pl.DataFrame:
        """Each row's panel, its prediction as `x`, and the field named by `y` as `y`."""
        return self.rows.select("panel", x="predicted", y=y).sort(pl.all()).collect()

    def cells(self, y: str, across: tuple[float, float], up: tuple[float, float]) -> pl.DataFrame:
        """The totals of each occupied cell (i, j) of a grid over the ranges `across` and `up`.

        `n` counts the rows, and `x` and `y` are the sums of their coordinates. Rows outside the
        ranges go in the nearest cell, and `beyond` counts them.
        """

        def position(field: str, low: float, high: float) -> pl.Expr:
            scaled = (pl.col(field) - low) / (high - low) * self.bins
            return scaled.floor().clip(0, self.bins - 1).cast(pl.Int32)

        cell = ["panel", position("predicted", *across).alias("i"), position(y, *up).alias("j")]
        n, (xs, ys) = pl.col("n"), (pl.col("predicted"), pl.col(y))
        is_inside = xs.is_between(*across) & ys.is_between(*up)
        totals = self.rows.group_by(cell).agg(
            n.sum(), x=(n * xs).sum(), y=(n * ys).sum(), beyond=(n * ~is_inside).sum()
        )
        return totals.sort("panel", "i", "j").collect()


def _inlier_range(field: str) -> pl.Expr:
    """The minimum and maximum of a field, without its far outliers.

    Take the range between the quantiles `TAIL_SHARE` and 1 − `TAIL_SHARE`. A far outlier lies more
    than `FAR_WIDTHS` times its width outside it. Nothing is left out if that width is 0, or if
    there are fewer than 10 rows.
    """
    values = pl.col(field)
    low, high = values.quantile(TAIL_SHARE, "higher"), values.quantile(1 - TAIL_SHARE, "lower")
    reach = FAR_WIDTHS * (high - low)
    is_near = values.is_between(low - reach, high + reach) | (reach <= 0) | (pl.len() < 10)
    near = values.filter(is_near)
    return pl.struct(low=near.min(), high=near.max()).alias(field)


def _models(source: pl.LazyFrame, pred: Models) -> dict[str, pl.Expr]:
    """Each model's name, and the expression for its predictions as Float64."""
    if isinstance(pred, Mapping):
        found = [
            (name, values)
            for name, column in pred.items()
            for _, values in _numbers(source, column)
        ]
    else:
        columns = [pred] if isinstance(pred, str | pl.Expr) else pred
        found = [model for column in columns for model in _numbers(source, column)]
    if not found or len(dict(found)) < len(found):
        raise InputError(
            "pred must give each model one column and its own name", "pass {name: column}"
        )
    return dict(found)


def _numbers(source: pl.LazyFrame, column: Column) -> list[tuple[str, pl.Expr]]:
    """The name and Float64 values of each column that a name, expression or selector stands for."""
    if isinstance(column, str):
        require_columns([column], source.collect_schema().names())
        column = pl.selectors.by_name(column).as_expr()
    if not isinstance(column, pl.Expr):
        raise InputError(
            f"Got a {type(column).__name__} for a column", "pass a name or an expression"
        )
    schema = source.select(column).collect_schema()
    for name, dtype in schema.items():
        if not (dtype.is_numeric() or dtype == pl.Boolean):
            raise InputError(f"Column {name!r} is {dtype}", "this chart needs numbers, so cast it")
    packed = pl.struct(column).struct
    return [
        (name, (column if len(schema) == 1 else packed[n]).cast(pl.Float64))
        for n, name in enumerate(schema)
    ]
