"""Dot plots with whiskers and printed values: a row for each group, a panel for each metric."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import altair as alt
import polars as pl

from polars_eval._inputs.errors import InputError, listing
from polars_eval._metrics.mechanism.functions import catalog
from polars_eval.plot import _style as style
from polars_eval.plot._layout import Layout, Levels, varying
from polars_eval.plot._results import Columns, besides_metric, names
from polars_eval.plot._style import Chart, Row
from polars_eval.plot._text import script_safe

MAX_ROWS = 200
MAX_FOOTNOTES = 3
PANEL_WIDTH, LONE_PANEL_WIDTH = 190, 380


@dataclass(frozen=True)
class Dot:
    """An estimate and its interval. An undefined estimate gets no dot, but its `text` is shown.

    `details` and `note` go in the tooltip. A note also adds a star to the text, and a footnote.
    """

    value: float | None
    text: str
    lower: float | None = None
    upper: float | None = None
    details: str = ""
    note: str | None = None


def dot_chart(
    dots: Sequence[Dot],
    keys: pl.DataFrame,
    *,
    color: Columns,
    facet: Columns,
    title: str,
    remark: str = "",
    zero_line: bool = False,
    x_title: str | None = None,
    extent: tuple[float, float] | None = None,
) -> Chart:
    """Draw the dots in rows, with their whiskers and text, in a panel for each metric.

    `keys` has a row for each dot, and its last column is "metric". By default models get colours.
    The varying keys that get neither colours nor panels label the rows. `extent` gives all panels
    one axis range.
    """
    several_models = "model" in varying(keys) and "model" not in names(facet)
    colored = ["model"] * several_models if color is None else names(color)
    layout = Layout.of(keys, colored, [*besides_metric(facet), "metric"])
    free = [name for name in varying(keys) if name not in (*colored, *layout.panels.columns)]
    rows = Levels.of(keys, free or colored)
    if len(rows) > MAX_ROWS:
        raise InputError(
            f"{listing(rows.columns)} would make {len(rows):,} rows, and a chart holds {MAX_ROWS}",
            "sort the frame and take its head",
            "filter it",
            "draw a report of several models by query or series with plot.differences",
        )
    side_by_side = len(layout.colors) if free else 1
    panel_width = LONE_PANEL_WIDTH if len(layout.panels) == 1 else PANEL_WIDTH

    labels, inks = layout.colors.labels, layout.colors.inks
    if not colored and "model" in keys.columns and "model" not in varying(keys):
        inks = Levels.of(keys, ["model"]).inks
    base = alt.Chart().encode(
        y=alt.Y(
            "row:O",
            title=None if rows.title in ("model", "segment") else rows.title,
            scale=alt.Scale(domain=list(range(len(rows))), paddingInner=0.25, paddingOuter=0.125),
            axis=style.category_axis(rows.labels, grid=True, tickBand="extent"),
        ),
        yOffset=alt.YOffset("offset:O", scale=alt.Scale(domain=list(range(side_by_side)))),
        tooltip=["name:N", alt.Tooltip("text:N", title="value"), "details:N"],
    )
    marks = base.encode(
        color=alt.Color(
            "color:N",
            title=None if layout.colors.title == "model" else layout.colors.title,
            scale=alt.Scale(domain=labels, range=inks),
            legend=style.legend(orient="top") if side_by_side > 1 else None,
        )
    )

    def x(field: str) -> alt.X:
        scale = alt.Scale(zero=False, nice=False, padding=10)
        return alt.X(
            f"{field}:Q", title=x_title, scale=scale, axis=style.axis(tickCount=3, labelFlush=True)
        )

    figures = base.mark_text(align="left", x="width", dx=6, fontSize=11, color=style.INK)
    layers = [
        alt.Chart()
        .mark_rule(opacity=0, aria=False, y=0)
        .encode(x=x("axis_start"), x2="axis_end:Q"),
        marks.mark_rule(strokeWidth=2)
        .encode(x=x("lower"), x2="upper:Q")
        .transform_filter("isValid(datum.lower) && isValid(datum.upper)"),
        marks.mark_circle(size=64, opacity=1).encode(x=x("value")),
        figures.encode(text="text:N"),
    ]
    if zero_line:
        zero = (
            alt.Chart().transform_aggregate(rows="count()").mark_rule(color=style.MUTED, aria=False)
        )
        layers.insert(0, zero.encode(x=alt.datum(0)))

    extents = [extent] * len(dots) if extent else _extents(dots, keys["metric"], zero_line)
    points = _points(dots, layout, rows, side_by_side > 1, extents)
    height = len(rows) * (14 * side_by_side + 12)
    width = panel_width + 30 + 6 * max(len(point["text"]) for point in points)
    chart = style.in_panels(
        style.layered(layers, points, panel_width, height),
        _headings(layout.panels),
        per_row=max(1, 1000 // width),
        own_scale="x",
    )
    return chart.properties(title=style.heading(title, layout.context, remark, *_footnotes(dots)))


def _headings(panels: Levels) -> list[str]:
    """Each panel's heading, with "(lower is better)" added for such metrics."""
    losses = catalog().filter(better="lower")["name"].to_list()
    return [
        f"{heading} (lower is better)" if key[-1] in losses else heading
        for heading, key in zip(panels.headings, panels.values, strict=True)
    ]


def _footnotes(dots: Sequence[Dot]) -> list[str]:
    """The subtitle lines for starred dots.

    A few notes are written out, since a printed chart has no tooltips. More are left to those.
    """
    notes = list(dict.fromkeys(dot.note for dot in dots if dot.note))
    if len(notes) > MAX_FOOTNOTES:
        return ["* has a note, which the tooltip shows"]
    return textwrap.wrap(script_safe("* " + " | ".join(notes)), 100) if notes else []


def _points(
    dots: Sequence[Dot],
    layout: Layout,
    rows: Levels,
    offset: bool,
    extents: Sequence[tuple[float, float]],
) -> list[Row]:
    """The chart's data, a row for each dot. `offset` sets colours side by side within a row."""
    names, colors = layout.whole_key.headings, layout.colors.labels
    return [
        {
            "name": names[layout.whole_key.of_row[n]],
            "panel": layout.panels.of_row[n],
            "row": rows.of_row[n],
            "color": colors[layout.colors.of_row[n]],
            "offset": layout.colors.of_row[n] if offset else 0,
            "value": _finite(dot.value),
            "lower": _finite(dot.lower),
            "upper": _finite(dot.upper),
            "text": dot.text + (" *" if dot.note else ""),
            "details": script_safe("; ".join(filter(None, [dot.details, dot.note]))),
            "axis_start": extents[n][0],
            "axis_end": extents[n][1],
        }
        for n, dot in enumerate(dots)
    ]


def _extents(dots: Sequence[Dot], metrics: pl.Series, with_zero: bool) -> list[tuple[float, float]]:
    """The axis range of each dot's metric, so that all panels of a metric have the same axis."""
    values: defaultdict[str, list[float]] = defaultdict(lambda: [0.0] * with_zero)
    for dot, metric in zip(dots, metrics, strict=True):
        drawn = map(_finite, (dot.value, dot.lower, dot.upper))
        values[metric] += [value for value in drawn if value is not None]
    extents = {}
    for metric, seen in values.items():
        low, high = min(seen, default=0), max(seen, default=1)
        margin = 0 if high - low > 1e-9 * abs(high) else abs(high) / 20 or 0.05
        extents[metric] = low - margin, high + margin
    return [extents[metric] for metric in metrics]


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
