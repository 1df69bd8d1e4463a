"""The decision curve."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from polars_eval._inputs.frames import Frame
from polars_eval.plot import _style as style
from polars_eval.plot._layout import arrange_lines
from polars_eval.plot._lines import LINE_INK, Line, line_chart
from polars_eval.plot._results import Columns, read_result
from polars_eval.plot._style import Chart
from polars_eval.plot._thinning import thin_together
from polars_eval.plot._thresholds import floats

BENEFITS = ("net_benefit", "flag_all")
BELOW_ZERO = 0.2  # the axis goes at least this far below 0, as a share of the highest benefit
MAX_DOTTED = 12


def decision_curve(
    curve: Frame,
    *,
    color: Columns = None,
    facet: Columns = None,
    title: str = "Decision curve",
) -> Chart:
    """Net benefit against the threshold. A model helps where it is above both guide lines.

    The dashed guide is the net benefit of flagging every row, and the solid guide at 0 is that of
    flagging none. The axis ends a little below 0, and lines are cut off there.

    Parameters
    ----------
    curve
        The result of `decision_curve`.
    color, facet, title
        As for `roc`.
    """
    numbers = ["threshold", *BENEFITS]
    result = read_result(curve, "decision_curve", numbers=numbers, chosen=[color, facet])
    keys, curves = result.curves("threshold", descending=False)
    curves = [each.select(numbers).drop_nulls() for each in curves]
    top = result.rows.select(pl.max_horizontal(*BENEFITS, 0.0).max()).item()
    # The axis must also reach a model whose net benefit is negative throughout.
    peaks = [each.select(pl.max("net_benefit")).item() or 0.0 for each in curves]
    bottom = min(-BELOW_ZERO * top, 1.5 * min(peaks)) or -0.01
    heights = (bottom, max(1.05 * top, -BELOW_ZERO * bottom))

    x = alt.X("threshold:Q", title="Threshold", scale=alt.Scale(zero=False), axis=style.axis())
    scale, y_title = alt.Scale(domain=list(heights), nice=False), "Net benefit"
    layout = arrange_lines(keys, color, facet)
    ink = style.GUIDE if _guide_is_shared(curves, layout.panels.of_row) else LINE_INK
    flag_all = (
        alt.Chart()
        .mark_line(color=ink, strokeDash=[4, 4], strokeWidth=1.5, clip=True, aria=False)
        .encode(x=x, y=alt.Y("flag_all:Q", title=y_title, scale=scale), detail="line:N")
    )
    flag_none = alt.Chart().transform_aggregate(rows="count()").encode(y=alt.datum(0))
    return line_chart(
        _lines(curves, heights),
        layout,
        x=x,
        y=alt.Y("net_benefit:Q", title=y_title, scale=scale, axis=style.axis()),
        tooltip=[alt.Tooltip(f"{name}:Q", format=".4~g") for name in numbers],
        title=title,
        remark="Dashed: flag every row. At 0: flag none",
        guides=[flag_none.mark_rule(color=style.GUIDE, aria=False), flag_all],
        dots=f"datum.net_benefit >= {bottom}" if max(map(len, curves)) <= MAX_DOTTED else None,
        corner="top-right",
        aspect=1.3,
        clip=True,
    )


def _guide_is_shared(curves: Sequence[pl.DataFrame], panels: Sequence[int]) -> bool:
    """Whether all curves in each panel have the same line for flagging every row.

    They do not when their groups have different shares of positives.
    """
    first: dict[int, pl.Series] = {}
    guides = (curve["flag_all"].round(9) for curve in curves)
    return all(
        guide.equals(first.setdefault(panel, guide))
        for panel, guide in zip(panels, guides, strict=True)
    )


def _lines(curves: Sequence[pl.DataFrame], heights: tuple[float, float]) -> list[Line]:
    """Each curve thinned to the points needed to draw it on a y axis that spans `heights`."""
    bottom, top = heights
    on_screen = []
    for curve in curves:
        x = floats(curve["threshold"])
        ups = [((floats(curve[y]) - bottom) / (top - bottom)).clip(min=-1) for y in BENEFITS]
        on_screen.append(((x - x[:1]) / (x.max(initial=0) - x.min(initial=1) or 1), ups))
    return [
        Line(curve[kept].select(pl.all().cast(pl.Float64).round_sig_figs(6)).to_dicts())
        for curve, kept in zip(curves, thin_together(on_screen), strict=True)
    ]
