"""The confusion matrix as a heat map."""

import altair as alt
import polars as pl

from polars_eval._inputs.frames import Frame
from polars_eval.plot import _style as style
from polars_eval.plot._layout import Layout, varying
from polars_eval.plot._results import Columns, Result, names, read_result, subset
from polars_eval.plot._style import Chart
from polars_eval.plot._text import distinct, labels

MAX_CLASSES = 50
MAX_CLASSES_WITH_ZEROS = 12  # with more classes, empty cells are left blank
# A cell's share as Vega text. A few errors among many rows must not round to 0% or 100%.
PERCENT_TEXT = (
    "0 < datum.share && datum.share < 0.001 ? '<0.1%' : "
    "0.999 < datum.share && datum.share < 1 ? '>99.9%' : format(datum.share, '.1%')"
)


def confusion_matrix(
    matrix: Frame, *, facet: Columns = None, title: str = "Confusion matrix"
) -> Chart:
    """A heat map of counts by actual and predicted class, shaded by share of the actual class.

    Shading by share keeps a rare class's errors visible beside those of a common class. If cells
    are missing from the frame, the shading is by count instead. When there are more than 50
    classes, the 50 with the most errors are drawn.

    Parameters
    ----------
    matrix
        The result of `confusion_matrix`. Each model and group gets a panel.
    facet
        Columns that tell matrices apart, beyond the keys.
    title
        The chart's title.

    Notes
    -----
    If you keep a square part of a matrix, the shares are those within that part.
    """
    result = read_result(
        matrix,
        "confusion_matrix",
        labels=["actual", "predicted"],
        numbers=["count"],
        chosen=[facet],
    )
    result.require_unique("actual", "predicted", argument="facet")
    panels = list(dict.fromkeys([*names(facet), *varying(subset(result.rows, result.keys))]))
    keys, cells, classes = _numbered_cells(result)
    layout = Layout.of(keys, [], panels)
    cells = cells.with_columns(
        panel=pl.col("panel").replace_strict(dict(enumerate(layout.panels.of_row)))
    )

    square = pl.len() == pl.concat([pl.col("actual"), pl.col("predicted")]).n_unique() ** 2
    complete = cells.group_by("panel").agg(square=square)["square"].all()
    share = pl.col("count") / pl.col("count").sum().over("panel", "actual")
    cells = cells.with_columns(share=share.fill_nan(None).round(9) if complete else None)
    remark = ""
    if len(classes) > MAX_CLASSES:
        remark = f"The {MAX_CLASSES} classes with most errors, of {len(classes):,}"
        cells, classes = _most_confused(cells, classes)
    if len(classes) > MAX_CLASSES_WITH_ZEROS:
        cells = cells.filter(pl.col("count") != 0)

    heat_map = _heat_map(cells, classes, len(layout.panels), by_share=complete)
    chart: Chart = heat_map
    if panels:
        per_row = max(1, 1000 // (heat_map.width + 24))
        chart = style.in_panels(heat_map, layout.panels.headings, per_row=per_row)
    return chart.properties(title=style.heading(title, layout.context, remark))


def _numbered_cells(result: Result) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """Number the matrices and the classes.

    Returns each matrix's keys, the cells with those numbers in `panel`, `actual` and `predicted`,
    and the label of each class.
    """
    parts = result.parts()
    cells = pl.concat(
        part.select("actual", "predicted", "count", panel=n) for n, part in enumerate(parts)
    )
    both = [cells.select(side=side) for side in ("predicted", "actual")]
    classes = pl.concat(both, how="vertical_relaxed")["side"].unique(maintain_order=True)
    numbered = (
        pl.col("actual", "predicted")
        .cast(classes.dtype)
        .replace_strict(classes, range(len(classes)))
    )
    keys = subset(pl.concat(part.head(1) for part in parts), result.keys)
    return keys, cells.with_columns(numbered), distinct(labels(classes))


def _most_confused(cells: pl.DataFrame, classes: list[str]) -> tuple[pl.DataFrame, list[str]]:
    """The cells and labels of the `MAX_CLASSES` classes with the most errors, renumbered."""
    errors = pl.col("count") * (pl.col("actual") != pl.col("predicted"))
    sides = pl.concat(cells.select(side=side, errors=errors) for side in ("actual", "predicted"))
    ranked = sides.group_by("side").sum().sort("errors", "side", descending=[True, False])
    kept = ranked["side"].head(MAX_CLASSES).sort()
    renumbered = pl.col("actual", "predicted").replace_strict(kept, range(len(kept)), default=None)
    return cells.with_columns(renumbered).drop_nulls(["actual", "predicted"]), [
        classes[n] for n in kept
    ]


def _heat_map(
    cells: pl.DataFrame, classes: list[str], panels: int, *, by_share: bool
) -> alt.LayerChart:
    """One panel of shaded cells with their counts, sized for a chart of `panels` panels."""
    highest = cells.select(pl.col("count").max()).item() or 1
    cell = max(min(style.panel_side(panels) // len(classes), 120), 24 if len(classes) <= 36 else 20)
    font = 16 if cell >= 90 else 12 if cell >= 40 else 10 if cell >= 24 else 9
    # A count too long for its cell is abbreviated (12k); the tooltip has it in full.
    whole = "format(datum.count, datum.count < 10 ? '.2~r' : ',.0f')"
    if cell >= 60:
        whole = "format(datum.count, datum.count < 10 ? '.3~r' : ',.1~f')"
    text = f"length({whole}) <= {cell / (0.56 * font):.0f} ? {whole} : format(datum.count, '.2~s')"

    order = alt.Scale(domain=list(range(len(classes))))
    upright = max(map(len, classes)) * 6.4 <= cell
    grid = {"grid": True, "tickBand": "extent"}
    base = (
        alt.Chart()
        .transform_calculate(
            actual_class=style.by_number(classes, "actual"),
            predicted_class=style.by_number(classes, "predicted"),
            text=text,
        )
        .encode(
            x=alt.X(
                "predicted:O",
                title="Predicted",
                scale=order,
                axis=style.category_axis(classes, labelAngle=0 if upright else -45, **grid),
            ),
            y=alt.Y(
                "actual:O", title="Actual", scale=order, axis=style.category_axis(classes, **grid)
            ),
            tooltip=[
                alt.Tooltip("actual_class:N", title="actual"),
                alt.Tooltip("predicted_class:N", title="predicted"),
                alt.Tooltip("count:Q", format=","),
                *([alt.Tooltip("share:Q", title="share of actual", format=".2%")] * by_share),
            ],
        )
    )
    field, end = ("share", 1) if by_share else ("count", highest)
    shade = alt.Color(
        "shade:Q",
        title=["Share of", "actual class"] if by_share else "Count",
        scale=style.shades(end),
        legend=style.gradient_legend(".0%" if by_share else "~s"),
    )
    ink = style.ink_on_shade(field, end)
    with_shares = by_share and cell >= 60
    # In print, fit.js drops the marks of style "cell-text" when it has to shrink the cells.
    figures = base.mark_text(fontSize=font, color=ink, dy=-6 * with_shares, style="cell-text")
    layers = [
        base.transform_calculate(shade=f"datum.{field} || 0")
        .mark_rect(stroke="white")
        .encode(color=shade),
        figures.encode(text="text:N"),
    ]
    if with_shares:
        shares = base.transform_filter("isValid(datum.share)").mark_text(
            fontSize=11, color=ink, dy=12, style="cell-text"
        )
        layers.append(shares.transform_calculate(percent=PERCENT_TEXT).encode(text="percent:N"))
    side = cell * len(classes)
    return style.layered(layers, cells.to_dicts(), side, side)
