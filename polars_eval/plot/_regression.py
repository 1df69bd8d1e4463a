"""Charts of predicted against actual values, and of residuals."""

from typing import Literal, TypeAlias

import altair as alt
import polars as pl

from polars_eval._inputs.frames import Frame
from polars_eval.plot import _style as style
from polars_eval.plot._lines import diagonal
from polars_eval.plot._results import Columns
from polars_eval.plot._scatter import MAX_POINTS, Column, Models, Scatter
from polars_eval.plot._style import Chart, Row

Extent: TypeAlias = tuple[float, float]

MIN_ROWS_FOR_A_MEAN = 30
MEAN_COLOR = "#f08c00"


def predicted_vs_actual(
    rows: Frame,
    *,
    truth: Column,
    pred: Models,
    facet: Columns = None,
    max_points: int = MAX_POINTS,
    title: str = "Predicted against actual",
) -> Chart:
    """A scatter plot of actual values against predictions, with the diagonal where they agree.

    Up to `max_points` rows are drawn as points. More rows are counted on a grid, with a line
    through the mean at each prediction. Every row counts once: there are no weights and no
    sampling. Far outliers are drawn at the edge, and counted under the title.

    Parameters
    ----------
    rows
        The rows themselves, lazy or not. Those with a null truth or prediction are left out.
    truth
        A column or expression.
    pred
        A column or expression, a list or selector of them, or ``{model name: column}``.
        Each model gets a panel.
    facet
        Columns whose groups get panels.
    max_points
        The most rows to draw as points. Pass 0 to always get a grid, which holds no row's values.
    title
        The chart's title.
    """
    return actual_chart(Scatter.of(rows, truth, pred, facet), max_points, title)


def residuals(
    rows: Frame,
    *,
    truth: Column,
    pred: Models,
    facet: Columns = None,
    max_points: int = MAX_POINTS,
    title: str = "Residuals",
) -> Chart:
    """Residuals (actual − predicted) against predictions. Above zero, the prediction is too low.

    This is the opposite sign to that of the metric `bias`.

    Parameters
    ----------
    rows, truth, pred, facet, max_points, title
        As for `predicted_vs_actual`.
    """
    return residual_chart(Scatter.of(rows, truth, pred, facet), max_points, title)


def actual_chart(scatter: Scatter, max_points: int, title: str) -> Chart:
    """The chart of `predicted_vs_actual`, from rows that have already been read."""
    both = _padded(*scatter.extents["predicted"], *scatter.extents["actual"])
    return _chart(scatter, "actual", "Actual", both, both, diagonal(both, both), max_points, title)


def residual_chart(scatter: Scatter, max_points: int, title: str) -> Chart:
    """The chart of `residuals`, from rows that have already been read."""
    across, up = _padded(*scatter.extents["predicted"]), _padded(0, *scatter.extents["residual"])
    zero = diagonal(across, (0, 0))
    y_title = "Residual (actual − predicted)"
    return _chart(scatter, "residual", y_title, across, up, zero, max_points, title)


def _padded(*values: float) -> Extent:
    """The range of the values, with a small margin at each end."""
    low, high = min(values), max(values)
    margin = 0.03 * (high - low or abs(high) or 1)
    return low - margin, high + margin


def _chart(
    scatter: Scatter,
    field: Literal["actual", "residual"],
    y_title: str,
    across: Extent,
    up: Extent,
    guide: alt.Chart,
    max_points: int,
    title: str,
) -> Chart:
    """Draw `field` against the prediction, as points or as a grid of counts.

    `across` and `up` are the ranges of the x and the y axis.
    """
    wide, high = (alt.Scale(domain=extent, nice=False, clamp=True) for extent in (across, up))
    base = alt.Chart().encode(
        x=alt.X("x:Q", title="Predicted", scale=wide, axis=style.axis()),
        y=alt.Y("y:Q", title=y_title, scale=high, axis=style.axis()),
    )
    guide = guide.mark_rule(color=style.INK, strokeDash=[4, 4], aria=False)
    remarks = [f"{scatter.missing:,} missing left out"] if scatter.missing else []
    if scatter.count <= max_points:
        points = scatter.points(field)
        is_inside = points["x"].is_between(*across) & points["y"].is_between(*up)
        data, beyond = points.to_dicts(), (~is_inside).sum()
        tooltip = [alt.Tooltip("x:Q", title="predicted"), alt.Tooltip("y:Q", title=field)]
        dots = base.mark_circle(size=24, opacity=0.55, color=style.PALETTE[0])
        layers = [dots.encode(tooltip=tooltip), guide]
    else:
        cells = scatter.cells(field, across, up)
        line = _means(cells)
        data, beyond = cells.drop("x", "y", "beyond").to_dicts() + line, cells["beyond"].sum()
        grid, means = _grid_layers(base, scatter.bins, across, up)
        layers = [grid, guide, means]
        if line:
            remarks.insert(0, f"Orange: the mean {field} at each prediction")
    if beyond:
        remarks.append(f"{beyond:,} far beyond the axes, drawn at the edge")

    panels = scatter.layout.panels
    side = style.panel_side(len(panels))
    panel = style.layered(layers, data, side, side)
    chart: Chart = panel
    if panels.columns:
        chart = style.in_panels(panel, panels.headings, per_row=1000 // (side + 24))
    return chart.properties(title=style.heading(title, scatter.layout.context, "; ".join(remarks)))


def _means(cells: pl.DataFrame) -> list[Row]:
    """The mean x and y in each column of the grid that has at least `MIN_ROWS_FOR_A_MEAN` rows."""
    columns = cells.group_by("panel", "i", maintain_order=True).agg(pl.sum("x", "y", "n"))
    enough = columns.filter(pl.col("n") >= MIN_ROWS_FOR_A_MEAN)
    return enough.select("panel", pl.col("x", "y") / pl.col("n")).to_dicts()


def _grid_layers(
    base: alt.Chart, bins: int, across: Extent, up: Extent
) -> tuple[alt.Chart, alt.Chart]:
    """The layer of shaded cells, and the layer of the line through the means.

    Both read the same data, in which only the rows of cells have the field `j`.
    """

    def edge(position: str, extent: Extent) -> str:
        return f"{extent[0]} + ({position}) * {(extent[1] - extent[0]) / bins}"

    shade = alt.Color(
        "n:Q",
        title="Rows",
        scale=alt.Scale(type="log", domainMin=1, range=["#d3e4f3", "#08457e"], interpolate="rgb"),
        legend=style.gradient_legend("~s"),
    )
    grid = (
        base.transform_filter("isValid(datum.j)")
        .transform_calculate(
            x=edge("datum.i", across),
            x2=edge("datum.i + 1", across),
            y=edge("datum.j", up),
            y2=edge("datum.j + 1", up),
        )
        .mark_rect(aria=False)
        .encode(
            x2="x2:Q",
            y2="y2:Q",
            color=shade,
            tooltip=[alt.Tooltip("n:Q", title="rows", format=",")],
        )
    )
    means = base.transform_filter("!isValid(datum.j)").mark_line(
        color=MEAN_COLOR, strokeWidth=2, point=alt.OverlayMarkDef(color=MEAN_COLOR, size=10)
    )
    return grid, means
