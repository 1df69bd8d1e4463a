"""The chart of metrics against the threshold."""

from collections.abc import Sequence
from typing import Literal

import altair as alt
import numpy as np

from polars_eval._formatting import number
from polars_eval._formulas.arrays import Floats
from polars_eval._inputs.frames import Frame
from polars_eval.plot import _style as style
from polars_eval.plot._layout import arrange_lines, with_metrics
from polars_eval.plot._lines import Line, dashed, line_chart
from polars_eval.plot._results import (
    Columns,
    Result,
    besides_metric,
    metric_columns,
    names,
    read_result,
)
from polars_eval.plot._style import Chart
from polars_eval.plot._text import label
from polars_eval.plot._thinning import Indices, thin
from polars_eval.plot._thresholds import floats, threshold_labels

COUNTS = ["tp", "fp", "fn", "tn"]
OPTIMA: dict[str, Literal["best", "lowest"]] = {"f1": "best", "cost": "lowest"}
MAX_DOTTED_ROWS = 12


def threshold_sweep(
    sweep: Frame,
    *,
    metrics: Columns = None,
    color: Columns = None,
    facet: Columns = None,
    title: str = "Metrics by threshold",
) -> Chart | alt.VConcatChart:
    """Metrics against the threshold, with the best F1 marked.

    A `cost` column gets a chart of its own underneath, with the lowest cost marked.

    Parameters
    ----------
    sweep
        The result of `threshold_sweep`. The optimum is the best of the rows given.
    metrics
        The columns to draw. By default, all but the counts and `flag_rate`.
    color, facet
        By default each metric has a colour and each model a panel. With ``color="model"`` the
        models share a panel for each metric. "metric" may be named as if it were a column.
    title
        The chart's title.
    """
    chosen = [besides_metric(color), besides_metric(facet)]
    result = read_result(sweep, "threshold_sweep", numbers=["threshold"], chosen=chosen)
    drawn = metric_columns(result, metrics, but=["threshold", *COUNTS, "flag_rate"])
    rates = [name for name in drawn if name != "cost"]
    if rates == drawn or not rates:
        return _chart(result, drawn, color, facet, title)
    cost_color, cost_facet = chosen[0] or None, None if facet is None else chosen[1]
    return alt.vconcat(
        _chart(result, rates, color, facet, title),
        _chart(result, ["cost"], cost_color, cost_facet, "Cost by threshold"),
        spacing=30,
        resolve={"scale": {"color": "independent"}},
    )


def best_row(values: Floats, metric: str) -> int | None:
    """The row where F1 is highest or the cost lowest. Ties go to the highest threshold.

    The values must be in descending order of threshold. The result is None for any other metric, or
    if no value is defined.
    """
    if metric not in OPTIMA or np.isnan(values).all():
        return None
    return int(np.nanargmax(values) if OPTIMA[metric] == "best" else np.nanargmin(values))


def _chart(result: Result, metrics: list[str], color: Columns, facet: Columns, title: str) -> Chart:
    """One line chart of these metrics against the threshold."""
    keys, curves = result.curves("threshold")
    if len(metrics) > 1 or "metric" in (*names(color), *names(facet)):
        keys = with_metrics(keys, metrics)
    series = [
        (floats(curve["threshold"]), floats(curve[metric]), metric)
        for curve in curves
        for metric in metrics
    ]
    across = _extent([thresholds for thresholds, _, _ in series])
    up = _extent([values for _, values, _ in series])
    lines = [
        _line(thresholds, values, metric, rows, across)
        for (thresholds, values, metric), rows in zip(
            series, _rows_to_draw(series, across, up), strict=True
        )
    ]
    x = alt.X(
        "threshold:Q",
        title="Threshold",
        axis=style.axis(),
        scale=alt.Scale(domain=across, nice=False),
    )
    y_title = label(metrics[0]) if len(metrics) == 1 else None
    y = alt.Y("value:Q", title=y_title, axis=style.axis(), scale=alt.Scale(domain=up, nice=True))
    few_rows = max(curve.height for curve in curves) <= MAX_DOTTED_ROWS
    return line_chart(
        lines,
        arrange_lines(keys, color, facet),
        x=x,
        y=y,
        tooltip=[alt.Tooltip("at:N", title="threshold"), alt.Tooltip("value:Q", format=",.4~f")],
        title=title,
        guides=[dashed().transform_filter("datum.best").encode(x=x)],
        dots="true" if few_rows else "datum.best",
        aspect=1.6,
    )


def _extent(arrays: Sequence[Floats]) -> tuple[float, float]:
    """The axis range for the finite values of the arrays.

    If all lie between 0 and 1, the axis starts at 0. It then ends at 1, or at the highest value if
    that is positive and below 0.5.
    """
    finite = [array[np.isfinite(array)] for array in arrays]
    low = float(min(array.min(initial=np.inf) for array in finite))
    high = float(max(array.max(initial=-np.inf) for array in finite))
    if low >= 0 and high <= 1:
        return 0, high if 0 < high < 0.5 else 1
    return (low, high) if low < high else (low - 1, high + 1)


def _rows_to_draw(
    series: Sequence[tuple[Floats, Floats, str]],
    across: tuple[float, float],
    up: tuple[float, float],
) -> list[Indices]:
    """The rows of each series that are finite and survive thinning, given the axes' ranges."""
    defined = [np.flatnonzero(np.isfinite(x) & np.isfinite(y)) for x, y, _ in series]
    scaled = [
        (np.interp(x[rows], across, (0, 1)), np.interp(y[rows], up, (0, 1)))
        for (x, y, _), rows in zip(series, defined, strict=True)
    ]
    return [rows[kept] for rows, kept in zip(defined, thin(scaled), strict=True)]


def _line(
    thresholds: Floats, values: Floats, metric: str, rows: Indices, across: tuple[float, float]
) -> Line:
    """The line through the given rows, with the metric's optimum added, marked and captioned."""
    best = best_row(values, metric)
    if best is not None:
        rows = np.union1d(rows, [best])
    labels = dict(zip(rows, threshold_labels(thresholds, rows), strict=True))
    points = [
        {
            # An infinite threshold is drawn only as an optimum, at the end of the axis.
            "threshold": float(
                text if np.isfinite(thresholds[row]) else np.clip(thresholds[row], *across)
            ),
            "at": text,
            "value": float(f"{values[row]:.7g}"),
        }
        | ({"best": True} if row == best else {})
        for row, text in labels.items()
    ]
    if best is None:
        return Line(points)
    name, value = OPTIMA[metric], float(values[best])
    return Line(
        points,
        f"{name} {number(value)} at {_short_threshold(thresholds, values, best) or labels[best]}",
        (name, value),
    )


def _short_threshold(thresholds: Floats, values: Floats, best: int) -> str | None:
    """The best threshold rounded to 3 to 6 significant digits, or None if that would mislead.

    A rounding is accepted if the rows on both sides of it print the same value as the optimum.
    """
    for digits in range(3, 7):
        rounded = float(f"{thresholds[best]:.{digits}g}")
        above = int(np.count_nonzero(thresholds > rounded))
        around = {number(float(value)) for value in values[max(above - 1, 0) : above + 1]}
        if (
            0 < above < len(values)
            and np.isfinite(rounded)
            and around == {number(float(values[best]))}
        ):
            return repr(rounded)
    return None
