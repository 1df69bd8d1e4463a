"""The chart of a report's metrics, by group or over time."""

import re
from typing import Any

import altair as alt
import polars as pl

from polars_eval._formatting import number
from polars_eval._inputs.columns import exactly
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import Frame
from polars_eval._periods import are_numbered_periods, as_times
from polars_eval.plot import _style as style
from polars_eval.plot._dots import Dot, dot_chart
from polars_eval.plot._layout import Layout, varying, with_metrics
from polars_eval.plot._lines import Line, line_chart
from polars_eval.plot._results import (
    Columns,
    Result,
    as_numbers,
    besides_metric,
    metric_columns,
    names,
    read_result,
    subset,
)
from polars_eval.plot._style import Chart
from polars_eval.plot._text import label

ROW_COUNTS = ["n", "n_missing", "n_positive"]
SIZES = [*ROW_COUNTS, "n_units", "support"]
MAX_DOTTED_TIMES = 40
MAX_SHORT_GROUPS = 40
MS_PER_DAY = 86_400_000


def report(
    table: Frame,
    *,
    metrics: Columns = None,
    color: Columns = None,
    facet: Columns = None,
    title: str = "Metrics",
) -> Chart:
    """A panel for each metric, with a dot and a printed value for each model and group.

    A report is drawn as lines over time if it is grouped by dates, by times, by text such as
    "2024-03", or by whole numbers in a column such as `year`.

    Parameters
    ----------
    table
        The result of `report` or `class_report`. Rows are drawn in the frame's order.
    metrics
        The columns to draw. By default, every metric.
    color, facet
        By default models get colours and the other keys get rows. `facet` adds panels.
    title
        The chart's title.

    Notes
    -----
    Counts such as `n`, `n_units` and `support` are drawn only if `metrics` names them. Times with a
    zone are shown on their own clock. Where that goes back and an hour comes twice, the axis keeps
    the first offset throughout, and its title says so.
    """
    chosen = [besides_metric(color), besides_metric(facet)]
    result = read_result(table, "report", chosen=chosen, ends_keys=ROW_COUNTS)
    if "metric" in result.rows.columns:
        raise InputError(
            "A report has a column for each metric, not a column 'metric'",
            "rename it",
            "draw this frame with plot.intervals or plot.compare",
        )
    result.require_unique()
    error_bounds = [f"{name}_error" for name in result.rows.columns]
    drawn = metric_columns(result, metrics, but=[*SIZES, *error_bounds])
    values = [as_numbers(result.rows[name]) for name in drawn]
    result = Result(result.rows.with_columns(values), result.keys)

    keys = subset(result.rows, result.keys)
    free = [name for name in varying(keys) if name not in (*names(color), *names(facet))]
    numbered = [keys[name] for name in free if are_numbered_periods(name, keys.schema[name])]
    for times in [*(as_times(keys[name]) for name in free), *numbered]:
        if times is not None and times.n_unique() - times.has_nulls() > 1:
            name = times.name
            dated = result.rows.with_columns(times).filter(exactly(name).is_not_null())
            title += f" (without the rows that have no {label(name)})" * times.has_nulls()
            return _over_time(Result(dated, result.keys), name, drawn, color, facet, title)
    sizes = [name for name in SIZES if name in result.rows and name not in result.keys]
    dots = [_dot(row, metric, sizes) for row in result.rows.to_dicts() for metric in drawn]
    is_tall = "model" in varying(keys) and keys.height > MAX_SHORT_GROUPS * keys["model"].n_unique()
    remark = "plot.differences compares the models in all groups on one screen" * is_tall
    keys = with_metrics(keys, drawn)
    return dot_chart(dots, keys, color=color, facet=facet, title=title, remark=remark)


def _dot(row: dict[str, Any], metric: str, sizes: list[str]) -> Dot:
    """The dot for one metric of a report's row, with the counts `sizes` in its tooltip."""
    value, error = row[metric], row.get(f"{metric}_error")
    text = number(value) + (f" ± {number(error)}" if error else "")
    counts = [f"{name} {number(row[name])}" for name in sizes]
    # One note serves the whole row, so it is starred only where it names or explains this metric.
    note = row.get("note") or ""
    applies = value is None or re.search(rf"(?<!\w){re.escape(metric)}(?!\w)", note)
    if applies:
        return Dot(value, text, details=", ".join(counts), note=note)
    return Dot(value, text, details="; ".join(filter(None, [", ".join(counts), note])))


def _over_time(
    result: Result, time: str, metrics: list[str], color: Columns, facet: Columns, title: str
) -> Chart:
    """Draw each metric as lines over the key `time`, which holds times or numbered periods."""
    clock, remark = _wall_clock_times(result.rows[time].alias("time"))
    rows = result.rows.with_columns(clock.alias(time))
    others = Result(rows, [name for name in result.keys if name != time])
    keys, curves = others.curves(time, descending=False)
    lines = [Line(_timeline(curve[time], curve[metric])) for curve in curves for metric in metrics]
    free = [name for name in varying(keys) if name not in names(facet)]
    colored = free[-1:] if color is None else names(color)
    faceted = [name for name in free if name not in colored] if facet is None else names(facet)
    layout = Layout.of(with_metrics(keys, metrics), colored, [*besides_metric(faceted), "metric"])

    few = max(curve.height for curve in curves) <= MAX_DOTTED_TIMES
    whole_days = all(point["time"] % MS_PER_DAY == 0 for line in lines for point in line.points)
    stamp = "%Y-%m-%d" if whole_days else "%Y-%m-%d %H:%M:%S"
    x = alt.X("time:T", scale=alt.Scale(type="utc"), axis=style.axis(tickCount=4))
    when = f"utcFormat(datum.time, '{stamp}')"
    if result.rows[time].dtype.is_integer():
        axis = style.axis(tickCount=4, tickMinStep=1, format="d")
        x = alt.X("time:Q", scale=alt.Scale(zero=False, nice=False), axis=axis)
        when = "format(datum.time, 'd')"
    chart = line_chart(
        lines,
        layout,
        x=x.title(label(time) + remark),
        y=alt.Y("value:Q", title=None, scale=alt.Scale(zero=False), axis=style.axis()),
        tooltip=[alt.Tooltip("when:N", title="time"), alt.Tooltip("value:Q", format=",.5~r")],
        title=title,
        dots="true" if few else "datum.alone",
        aspect=1.6,
        own_scale="y",
    )
    return chart.transform_calculate(when=when)


def _wall_clock_times(times: pl.Series) -> tuple[pl.Series, str]:
    """The times as their own zone's clock shows them, and a remark for the axis title.

    The zone is dropped, so that the chart looks the same wherever it is read. If the clocks go back
    among the times, all keep the first time's UTC offset so that none overlap, and the remark says
    so.
    """
    if times.dtype != pl.Datetime:
        return times, ""
    local = times.unique().sort().dt.replace_time_zone(None)
    if local.is_sorted() and local.is_unique().all():
        return times.dt.replace_time_zone(None), ""
    first = times.sort().head(1)
    utc = times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return utc + first.item().utcoffset(), first.dt.strftime(" (UTC%:z throughout)").item()


def _timeline(times: pl.Series, values: pl.Series) -> list[style.Row]:
    """The points of one line, with times as milliseconds since 1970 or as period numbers."""
    times, values = times.alias("time"), values.alias("value")  # a name could pass for a pattern
    values = values.cast(pl.Float64).round_sig_figs(7)
    places = times if times.dtype.is_integer() else times.dt.epoch("ms")
    points = pl.DataFrame({"time": places, "value": values}).to_dicts()
    # A value between two undefined ones has no line to show it.
    for row in (values.shift(1).is_null() & values.shift(-1).is_null()).arg_true():
        points[row]["alone"] = True
    return points
