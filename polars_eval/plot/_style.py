"""The look that all charts share.

It is set on each chart's own parts, with no theme and no `configure`. So Altair's settings stay the
user's, and charts can be joined with `|` and `&`.
"""

import json
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import altair as alt

from polars_eval._page._inks import PALETTE as PALETTE
from polars_eval._page._inks import ink
from polars_eval.plot._text import script_safe

Chart: TypeAlias = alt.LayerChart | alt.FacetChart
Row: TypeAlias = dict[str, Any]


def _by_background(on_light: str, on_dark: str) -> alt.ExprRef:
    """A colour that follows the background, which the user's theme may make dark."""
    return alt.ExprRef(f"luminance(background) < 0.25 ? '{on_dark}' : '{on_light}'")


DARK, GUIDE = "#1f2933", "#9aa5b1"
INK = _by_background(DARK, "#f0f3f6")
MUTED = _by_background("#5f6b7a", "#c3cad2")
GRID = _by_background("#eceff2", "#4a4f55")
VEIL = _by_background("#ffffffd9", "#00000080")  # the translucent fill of a legend inside a panel


def inline(rows: list[Row]) -> Any:
    """Wrap rows as chart data, in a form that Altair neither limits nor inspects."""
    return {"values": rows}


def palette(labels: Sequence[str], slots: Sequence[int]) -> list[str]:
    """The palette's colour at each label's slot, except that the label "baseline" is grey."""
    return [GUIDE if text == "baseline" else ink(n) for n, text in zip(slots, labels, strict=True)]


def axis(**changes: Any) -> alt.Axis:
    """An axis in the shared style, with any of its properties overridden by `changes`."""
    style: dict[str, Any] = {
        "tickCount": 5,
        "labelFontSize": 11,
        "labelColor": MUTED,
        "labelFlush": False,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleColor": INK,
        "titlePadding": 8,
        "grid": True,
        "gridColor": GRID,
        "domainColor": GUIDE,
        "tickColor": GUIDE,
    }
    return alt.Axis(**style | changes)


def category_axis(labels: Sequence[str], **changes: Any) -> alt.Axis:
    """An axis over the numbers 0, 1, … that shows their labels."""
    style: dict[str, Any] = {
        "labelExpr": by_number(labels),
        "labelColor": INK,
        "labelLimit": 0,
        "maxExtent": 1000,  # or the title would strike through long labels
        "labelPadding": 6,
        "tickCount": alt.Undefined,
        "ticks": False,
        "grid": False,
        "domain": False,
    }
    return axis(**style | changes)


def legend(**changes: Any) -> alt.Legend:
    """A legend in the shared style, with any of its properties overridden by `changes`."""
    style: dict[str, Any] = {
        "labelFontSize": 12,
        "labelColor": INK,
        "labelLimit": 0,
        "titleFontSize": 12,
        "titleColor": MUTED,
        "titleFontWeight": "normal",
        "symbolLimit": 0,
    }
    return alt.Legend(**style | changes)


def gradient_legend(number_format: str) -> alt.Legend:
    return legend(
        format=number_format,
        gradientLength=120,
        gradientThickness=10,
        labelFontSize=11,
        tickCount=3,
    )


def heading(title: str, *remarks: str) -> alt.TitleParams:
    """The chart's title, with the remarks that are not empty beneath it."""
    lines = [remark for remark in remarks if remark]
    if len(" · ".join(lines)) <= 60:
        lines = [" · ".join(lines)] if lines else []
    return alt.TitleParams(
        script_safe(title),
        subtitle=lines or alt.Undefined,
        anchor="start",
        fontSize=15,
        color=INK,
        subtitleFontSize=12,
        subtitleColor=MUTED,
        subtitlePadding=5,
        offset=12,
    )


def by_number(texts: Sequence[str | Sequence[str]], field: str = "value") -> str:
    """A Vega expression that picks a text, or several lines of it, by the number in a field."""
    return f"{json.dumps(texts)}[datum.{field}]"


def panel_side(count: int) -> int:
    """The side of a square panel in pixels, in a chart that has `count` panels."""
    return 340 if count == 1 else 260 if count <= 4 else 200 if count <= 12 else 140


def in_panels(
    chart: alt.LayerChart,
    headings: Sequence[str | Sequence[str]],
    *,
    per_row: int,
    own_scale: str | None = None,
) -> alt.FacetChart:
    """Facet the chart by its data's `panel` field, in balanced rows of at most `per_row` panels.

    Panels share their scales, apart from the one named `own_scale`.
    """
    header = alt.Header(
        labelExpr=by_number(headings),
        labelAnchor="start",
        labelAlign="left",
        labelColor=INK,
        labelFontSize=12,
        labelLineHeight=15,
        labelLimit=0,
        labelPadding=6,
    )
    columns = math.ceil(len(headings) / math.ceil(len(headings) / per_row))
    facet = alt.Facet("panel:O", title=None, header=header)
    panels = chart.facet(facet, columns=columns, spacing=24, align="each")
    if own_scale:
        return panels.properties(
            resolve={"scale": {own_scale: "independent"}, "axis": {"x": "independent"}}
        )
    if len(headings) % columns:  # a shared axis would be drawn under the empty places too
        return panels.properties(resolve={"axis": {"x": "independent"}})
    return panels


def layered(
    layers: Sequence[alt.Chart], rows: list[Row], width: float, height: float
) -> alt.LayerChart:
    """A chart of layers that share one set of rows, with no frame around it."""
    view = alt.ViewBackground(stroke=None)
    return alt.LayerChart(
        data=inline(rows), layer=list(layers), width=width, height=height, view=view
    )


def shades(end: float = 1) -> alt.Scale:
    """A colour scale from nearly white at 0 to dark blue at `end`."""
    colors = ["#f5f9fc", "#6baed6", "#08457e"]
    return alt.Scale(domain=[0, end / 2, end], range=colors, interpolate="rgb")


def ink_on_shade(field: str, end: float = 1) -> alt.ExprRef:
    """A text colour, white or dark, that can be read on a cell that `shades` fills by `field`."""
    return alt.ExprRef(f"datum.{field} > {0.62 * end} ? 'white' : '{DARK}'")
