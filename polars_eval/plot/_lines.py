"""Line charts, in which each line has a colour, a panel and a caption such as "AUC 0.912"."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import altair as alt

from polars_eval._formatting import number
from polars_eval._inputs.arguments import Fraction, checked
from polars_eval.plot import _style as style
from polars_eval.plot._layout import Layout
from polars_eval.plot._results import Result
from polars_eval.plot._style import Chart, Row

PIXELS_PER_CHARACTER = 6.4
FIRST_POINT = "datum.step == 1"
BAND = ("lower", "upper")
LINE_INK = alt.ExprRef("datum.ink")  # bypasses the colour scale, so the legend is not affected


@dataclass(frozen=True)
class Line:
    """The points of one line, in drawing order, with its caption.

    `figure` is a named value, such as ("AUC", 0.9). Lines that share a colour and a panel are
    captioned by the range of their figures. `facts` are fields that all the line's points have.
    """

    points: list[Row]
    caption: str = ""
    figure: tuple[str, float] | None = None
    facts: Row = field(default_factory=dict)


def line_chart(
    lines: Sequence[Line],
    layout: Layout,
    *,
    x: alt.X,
    y: alt.Y,
    tooltip: Sequence[alt.Tooltip],
    title: str,
    remark: str = "",
    guides: Sequence[alt.Chart] = (),
    dots: str | None = None,
    hover: str = "true",
    corner: str | None = None,
    aspect: float = 1,
    own_scale: str | None = None,
    band: bool = False,
    clip: bool = False,
    dashed_colors: Sequence[bool] = (),
) -> Chart:
    """Draw the lines on top of the layers `guides`, in the colours and panels of the layout.

    `dots` and `hover` are Vega conditions that say which points get a dot and which get a tooltip.
    A short legend goes inside the panel, in `corner`. `aspect` is a panel's width over its height.
    `own_scale` names an axis that panels do not share. If `band` is true, the area between the
    points' `lower` and `upper` is shaded. If `clip` is true, lines are cut off at the panel's edge.
    `dashed_colors` says, for each colour, whether its lines are dashed.
    """
    side = style.panel_side(len(layout.panels))
    width, height = round(side * aspect**0.75), round(side / aspect**0.25)
    captions = _captions(lines, layout)
    names, color = _colors(layout, captions, corner)
    crowded = len(lines) > len(captions)

    marks = alt.Chart().encode(x=x, y=y)
    strokes = marks.mark_line(
        strokeWidth=1.2 if crowded else 2,
        opacity=0.5 if crowded else 1,
        strokeJoin="round",
        clip=clip or alt.Undefined,
    ).encode(color=color, detail="line:N", order="step:Q")
    if dashed_colors:
        dashes = alt.Scale(domain=names, range=[[6, 4] if d else [1, 0] for d in dashed_colors])
        shared = {"title": color["title"], "legend": color["legend"]}  # so that the legends merge
        strokes = strokes.encode(strokeDash=alt.StrokeDash("color:N", scale=dashes, **shared))
    layers = [*guides, strokes]
    if band:
        layers.insert(0, _bands(x, y, opacity=0.06 if crowded else 0.18))
        remark = remark or band_remark(None)
        tooltip = [*tooltip, *(alt.Tooltip(f"{edge}:Q", format=".4~g") for edge in BAND)]
    is_lone = [_is_one_point(line, x, y) for line in lines]
    if any(is_lone):  # a line of no length would not be seen
        dots = f"({dots or 'false'}) || {json.dumps(is_lone)}[datum.line]"
    if dots is not None:
        layers.append(marks.mark_circle(color=LINE_INK, size=45, opacity=1).transform_filter(dots))
    # A line has one tooltip for its whole length, so invisible dots carry those of its points.
    # A page shows and marks the nearest. Elsewhere the topmost wins, so rivals are kept small.
    size = 160 if len(lines) == len(layout.panels) else 60
    targets = marks.mark_circle(color=LINE_INK, size=size, opacity=0, aria=False, clip=True)
    layers.append(targets.transform_filter(hover).encode(tooltip=[alt.Tooltip("name:N"), *tooltip]))

    points = [{"line": n} | point for n, line in enumerate(lines) for point in line.points or [{}]]
    panel = style.layered(layers, points, width, height)
    chart: Chart = panel
    if layout.panels.columns:
        headings = _panel_headings(layout, captions, width)
        per_row = max(2, 1000 // (width + 24))
        chart = style.in_panels(panel, headings, per_row=per_row, own_scale=own_scale)
    else:  # so that `roc | pr` keeps two legends, each with its own figures
        own = ["color", "strokeDash"] if dashed_colors else ["color"]
        chart = panel.properties(resolve={"scale": dict.fromkeys(own, "independent")})
    # Fields that are constant along a line are stored once and looked up, which keeps pages small.
    facts = _line_fields(lines, layout, names)
    source = alt.LookupData(style.inline(facts), key="line", fields=list(facts[0])[1:])
    return (
        chart.transform_lookup("line", from_=source)
        .transform_window(step="row_number()", groupby=["line"])
        .properties(title=style.heading(title, layout.context, remark))
    )


def band_of(result: Result) -> Sequence[str]:
    """The names of the band's two columns, or none if the result was made without `level`."""
    rows = result.rows
    is_edge = (n in rows and n not in result.keys and rows[n].dtype.is_float() for n in BAND)
    return BAND if all(is_edge) else ()


def band_remark(level: float | None) -> str:
    """The caption of a band. A curve's rows do not record their level, so the caller gives it."""
    if checked("level", level, Fraction | None) is None:
        return "Shaded: pointwise intervals"
    return f"Shaded: pointwise {100 * (level or 0):.10g}% intervals"


def _is_one_point(line: Line, x: alt.X, y: alt.Y) -> bool:
    fields = [str(channel.shorthand).partition(":")[0] for channel in (x, y)]
    places = {tuple(point.get(name) for name in fields) for point in line.points}
    return sum(None not in place for place in places) == 1


def _bands(x: alt.X, y: alt.Y, opacity: float) -> alt.Chart:
    """The layer that shades each line's band, from `lower` to `upper`."""
    lower = y.copy()
    lower.shorthand = "lower:Q"
    # An `order` channel would cut an area into pieces; False keeps the order of the points.
    mark = alt.MarkDef("area", color=LINE_INK, order=False, opacity=opacity, aria=False)
    bands: alt.Chart = alt.Chart(mark=mark).encode(x=x, y=lower, y2="upper:Q", detail="line:N")
    return bands.transform_filter("isValid(datum.lower) && isValid(datum.upper)")


def diagonal(x: tuple[float, float] = (0, 1), y: tuple[float, float] = (0, 1)) -> alt.Chart:
    """A dashed guide from (x[0], y[0]) to (x[1], y[1]), once in each panel."""
    return (
        dashed()
        .transform_aggregate(rows="count()")
        .encode(x=alt.datum(x[0]), x2=alt.datum(x[1]), y=alt.datum(y[0]), y2=alt.datum(y[1]))
    )


def dashed() -> alt.Chart:
    """A dashed grey rule, whose position the caller encodes."""
    return alt.Chart(mark=alt.MarkDef("rule", color=style.GUIDE, strokeDash=[4, 4], aria=False))


def _line_fields(lines: Sequence[Line], layout: Layout, colors: Sequence[str]) -> list[Row]:
    """A row for each line, with the fields that all its points share."""
    names, inks = layout.whole_key.headings, layout.colors.inks
    return [
        {
            "line": n,
            "name": names[layout.whole_key.of_row[n]],
            "color": colors[layout.colors.of_row[n]],
            "ink": inks[layout.colors.of_row[n]],
            "panel": layout.panels.of_row[n],
        }
        | line.facts
        for n, line in enumerate(lines)
    ]


def _captions(lines: Sequence[Line], layout: Layout) -> dict[tuple[int, int], str]:
    """The caption of each (panel, colour) that has a line."""
    shared = defaultdict(list)
    for line, panel, color in zip(lines, layout.panels.of_row, layout.colors.of_row, strict=True):
        shared[panel, color].append(line)
    return {place: _shared_caption(shared[place]) for place in sorted(shared)}


def _shared_caption(lines: Sequence[Line]) -> str:
    """One line's own caption, or for several lines their count and the range of their figures."""
    if len(lines) == 1:
        return lines[0].caption
    figures = sorted(line.figure for line in lines if line.figure)
    if not figures:
        return f"{len(lines)} curves"
    (name, lowest), (_, highest) = figures[0], figures[-1]
    count = len(lines) if len(figures) == len(lines) else f"{len(figures)} of {len(lines)}"
    return f"{name} {number(lowest)} to {number(highest)} in {count} curves"


def _colors(
    layout: Layout, captions: dict[tuple[int, int], str], corner: str | None
) -> tuple[list[str], alt.Color]:
    """The legend's entries and the colour encoding. Without facets, entries include captions."""
    entries = labels = layout.colors.labels
    if not layout.panels.columns:
        entries = [
            f"{text} ({caption})" if text and caption else text or caption
            for text, caption in zip(labels, captions.values(), strict=True)
        ]
    inside = not layout.panels.columns and len(entries) <= 6 and max(map(len, entries)) <= 30
    legend = style.legend(symbolType="stroke", symbolStrokeWidth=2.5, symbolOpacity=1)
    if corner and inside:
        legend.orient, legend.offset, legend.padding, legend.fillColor = corner, 6, 6, style.VEIL
    return entries, alt.Color(
        "color:N",
        title=None if layout.colors.title in ("model", "metric") else layout.colors.title,
        scale=alt.Scale(domain=entries, range=layout.colors.inks),
        legend=legend if any(entries) else None,
    )


def _panel_headings(
    layout: Layout, captions: dict[tuple[int, int], str], width: int
) -> list[list[str]]:
    """Each panel's name, then its captions on as few lines as fit its width."""
    labels = layout.colors.labels
    headings = [[text] for text in layout.panels.headings]
    for (panel, color), caption in captions.items():
        if not caption:
            continue
        text = f"{labels[color]}: {caption}" if len(labels) > 1 else caption
        joined = f"{headings[panel][-1]} · {text}"
        shares_line = len(headings[panel]) > 1 or len(labels) == 1
        if shares_line and len(joined) * PIXELS_PER_CHARACTER <= width:
            headings[panel][-1] = joined
        else:
            headings[panel].append(text)
    return headings
