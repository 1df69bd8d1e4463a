"""ROC, precision-recall and gain curves."""

from typing import Literal

import altair as alt

from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import Frame
from polars_eval.plot import _style as style
from polars_eval.plot._areas import Area, Caption
from polars_eval.plot._layout import arrange_lines
from polars_eval.plot._lines import FIRST_POINT, band_of, band_remark, dashed, diagonal, line_chart
from polars_eval.plot._results import Columns, read_result
from polars_eval.plot._style import Chart
from polars_eval.plot._traces import gain_lines, pr_lines, roc_lines

THRESHOLD = alt.Tooltip("threshold:N")


def roc(
    curve: Frame,
    *,
    x: Literal["fpr", "specificity"] = "fpr",
    binned: bool = False,
    level: float | None = None,
    color: Columns = None,
    facet: Columns = None,
    title: str = "ROC curve",
) -> Chart:
    """ROC curves with the AUC of each, and the diagonal of a random classifier.

    A curve that was made with `level` is drawn with its confidence band, here as in `pr` and
    `calibration`.

    Parameters
    ----------
    curve
        The result of `roc_curve`. The AUC comes from all its rows, however few are drawn. If rows
        have been removed, the chart gives the range in which the area must lie. If the first or
        the last row has been removed, it gives no area.
    x
        Pass "specificity" to draw sensitivity against specificity, which runs from 1 down to 0.
    binned
        Pass True for a curve made with `approx_bins`, to show a range for its area. The chart
        cannot always detect this, since bins can look just like tied scores.
    level
        The `level` that the curve was made with, for the caption of its band.
    color, facet
        The columns that get colours and panels; ``[]`` for none. By default the last key that
        varies gets the colours, and the others get panels.
    title
        The chart's title.

    Notes
    -----
    A key with more than 10 values gets panels instead of colours, and where that would make more
    than 40, its curves lie over one another. A curve of one point is a dot.

    The ends and corners are drawn, within half a pixel of the whole line, or about one pixel if
    that would take over 2,000 points.
    """
    if x not in ("fpr", "specificity"):
        raise InputError(f"x={x!r} is not an axis of a ROC curve", "use 'fpr' or 'specificity'")
    result = read_result(
        curve, "roc_curve", numbers=["threshold", "fpr", "tpr"], chosen=[color, facet]
    )
    keys, curves = result.curves("threshold")
    captions = [Caption.of(each, Area.under_roc(each), binned) for each in curves]
    if x == "fpr":
        across, up = _share_x("fpr", "False positive rate"), _share_y("tpr", "True positive rate")
    else:
        across, up = _share_x(x, "Specificity", reverse=True), _share_y("tpr", "Sensitivity")
    band = band_of(result)
    return line_chart(
        roc_lines(curves, captions, x, band),
        arrange_lines(keys, color, facet),
        x=across,
        y=up,
        tooltip=[THRESHOLD, *_tooltips(x, "tpr")],
        title=title,
        guides=[diagonal(x=(0, 1) if x == "fpr" else (1, 0))],
        corner="bottom-right",
        band=bool(band),
        remark=band_remark(level) if band else "",
    )


def pr(
    curve: Frame,
    *,
    binned: bool = False,
    level: float | None = None,
    color: Columns = None,
    facet: Columns = None,
    title: str = "Precision-recall curve",
) -> Chart:
    """Precision against recall, as steps whose area is the average precision (AP) shown.

    A dashed line marks the precision of flagging at random: the share of positives.

    Parameters
    ----------
    curve
        The result of `pr_curve`. AP follows the same rules as the AUC of `roc`.
    binned, level, color, facet, title
        As for `roc`.
    """
    numbers = ["threshold", "recall", "precision"]
    result = read_result(curve, "pr_curve", numbers=numbers, chosen=[color, facet])
    keys, curves = result.curves("threshold")
    captions = [Caption.of(each, Area.under_pr(each), binned) for each in curves]
    band = band_of(result)
    lines = pr_lines(curves, captions, band)
    areas = [line.figure[1] for line in lines if line.figure] or [0.5]
    chance = dashed().transform_filter(FIRST_POINT)
    return line_chart(
        lines,
        arrange_lines(keys, color, facet),
        x=_share_x("recall", "Recall"),
        y=_share_y("precision", "Precision"),
        tooltip=[THRESHOLD, *_tooltips("recall", "precision")],
        title=title,
        guides=[chance.encode(y=alt.Y("chance:Q", title="Precision"))],
        hover="isValid(datum.threshold)",
        corner="bottom-left" if min(areas) > 0.65 else "top-right" if max(areas) < 0.4 else None,
        band=bool(band),
        remark=band_remark(level) if band else "",
    )


def gain(
    curve: Frame,
    *,
    color: Columns = None,
    facet: Columns = None,
    title: str = "Gain curve",
) -> Chart:
    """The share of positives found against the share of rows flagged, with lift in the tooltip.

    Parameters
    ----------
    curve
        The result of `gain_curve`.
    color, facet, title
        As for `roc`.
    """
    numbers = ["threshold", "flag_rate", "gain", "lift"]
    result = read_result(curve, "gain_curve", numbers=numbers, chosen=[color, facet])
    keys, curves = result.curves("threshold")
    return line_chart(
        gain_lines(curves),
        arrange_lines(keys, color, facet),
        x=_share_x("flag_rate", "Share of rows flagged"),
        y=_share_y("gain", "Share of positives found"),
        tooltip=[THRESHOLD, *_tooltips("flag_rate", "gain", "lift")],
        title=title,
        guides=[diagonal()],
        corner="bottom-right",
    )


def _share_x(field: str, title: str, *, reverse: bool = False) -> alt.X:
    scale = alt.Scale(domain=[0, 1], reverse=reverse)
    return alt.X(f"{field}:Q", title=title, scale=scale, axis=style.axis(format=".1f"))


def _share_y(field: str, title: str) -> alt.Y:
    scale = alt.Scale(domain=[0, 1])
    return alt.Y(f"{field}:Q", title=title, scale=scale, axis=style.axis(format=".1f"))


def _tooltips(*fields: str) -> list[alt.Tooltip]:
    return [alt.Tooltip(f"{field}:Q", format=".4~f") for field in fields]
