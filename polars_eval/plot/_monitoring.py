"""Charts of metrics and of drift, period by period."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import altair as alt
import polars as pl

from polars_eval._formatting import number
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import Frame
from polars_eval._monitoring.history import alerting_since
from polars_eval._periods import as_times, in_order
from polars_eval.plot import _style as style
from polars_eval.plot._layout import MAX_DEFAULT_COLORS, Layout, varying
from polars_eval.plot._lines import FIRST_POINT, Line, dashed, line_chart
from polars_eval.plot._results import Columns, Result, besides_metric, names, read_result
from polars_eval.plot._style import Chart, Row
from polars_eval.plot._text import label, labels, script_safe

ALERT = "#c81e1e"
ALERT_AREA = 90  # square pixels
PSI_GUIDES = (0.1, 0.25)  # the common rule of thumb for a shift and a large shift
ASPECT = 2.0
MAX_DOTTED_PERIODS = 15
MAX_TICKS = 4
# Bands are cut off at half this many median widths beyond the range of the values. We chose it so
# that the wide band of a period with few rows does not flatten all the others.
WIDEST_BAND = 3


def monitor(
    alerts: Frame,
    *,
    color: Columns = None,
    facet: Columns = None,
    title: str = "Metrics against the reference",
) -> Chart:
    """Each metric over time, with its bounds as a band, its reference dashed, and alerts marked.

    The band is the reference plus `lower` and `upper`. A band that is far wider than the others is
    cut off, but the tooltip has its bounds.

    Parameters
    ----------
    alerts
        The result of `monitor`.
    color, facet
        By default models get colours, and each segment and metric gets a panel.
    title
        The chart's title.

    Notes
    -----
    Periods stand in the order in which `monitor` tests them, here as in `drift`: `W9` before `W10`,
    and an Enum in its own order. Names with no known order, such as `March`, stand alphabetically
    under a remark that says so; cast them to an Enum.
    """
    result = read_result(
        alerts,
        "monitor",
        labels=["period", "metric", "alert"],
        numbers=["value", "reference_value", "lower", "upper"],
        chosen=[besides_metric(color), besides_metric(facet)],
    )
    periods = _Periods.of(result.rows["period"])
    keys, curves = periods.curves(result, "metric")
    free = [name for name in varying(keys) if name not in (*names(facet), "metric")]
    lone_model = ["model"] if "model" in keys.columns and "model" not in names(facet) else []
    colored = lone_model if color is None else names(color)
    faceted = [name for name in free if name not in colored] if facet is None else names(facet)
    layout = Layout.of(keys, colored, [*besides_metric(faceted), "metric"])

    chart = line_chart(
        [_monitor_line(curve, periods) for curve in curves],
        layout,
        x=periods.x,
        y=_y("value", None),
        tooltip=_tooltip("value", "reference", "difference"),
        title=title,
        guides=_monitor_guides(periods),
        dots=periods.dotted,
        aspect=ASPECT,
        own_scale="y",
    )
    key = "Band: allowance for chance · dashed: reference · red ring: alert"
    return chart.properties(title=style.heading(title, layout.context, key, periods.remark))


def drift(
    distances: Frame,
    *,
    color: Columns = None,
    facet: Columns = None,
    title: str = "Drift from the reference",
) -> Chart:
    """Each column's population stability index (PSI) over time, with guides at 0.1 and 0.25.

    The alerts that `max_psi` gives are marked.

    Parameters
    ----------
    distances
        The result of `drift`.
    color, facet
        By default each column gets a panel, and up to ten segments get colours.
    title
        The chart's title.
    """
    chosen = [[name for name in names(each) if name != "column"] for each in (color, facet)]
    result = read_result(
        distances, "drift", labels=["period", "column"], numbers=["psi"], chosen=chosen
    )
    periods = _Periods.of(result.rows["period"])
    keys, curves = periods.curves(result, "column")
    free = [name for name in varying(keys) if name not in (*names(facet), "column")]
    few = [name for name in free if keys[name].n_unique() <= MAX_DEFAULT_COLORS]
    colored = few[-1:] if color is None else names(color)
    others = [*free, "column"] if facet is None else ["column"]
    faceted = [*names(facet), *(name for name in others if name not in colored)]
    layout = Layout.of(keys, colored, list(dict.fromkeys(faceted)))

    once = dashed().transform_aggregate(rows="count()")
    guides = [once.transform_calculate(psi=str(at)).encode(y=_y("psi", "PSI")) for at in PSI_GUIDES]
    key = "Dashed: 0.1 and 0.25, commonly read as a shift and a large shift"
    if "alert" in result.rows:
        guides.append(_rings(periods, _y("psi", "PSI")))
        key += " · red ring: alert"
    chart = line_chart(
        [Line(_points(curve, periods, "psi", ["ks", "null_share"])) for curve in curves],
        layout,
        x=periods.x,
        y=_y("psi", "PSI"),
        tooltip=_tooltip("psi", "ks", "null_share"),
        title=title,
        guides=guides,
        dots=periods.dotted,
        aspect=ASPECT,
        own_scale="y",
    )
    return chart.properties(title=style.heading(title, layout.context, key, periods.remark))


@dataclass(frozen=True)
class _Periods:
    """The position of each period on the x axis: its time, its number, or else its rank.

    Periods stand in the order in which `monitor` tests them. Names such as "March" have no known
    order, so they are sorted alphabetically and `has_order` is false.
    """

    distinct: pl.Series
    places: pl.Series
    has_order: bool
    x: alt.X

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        if column.has_nulls():
            raise InputError("The frame has rows with no `period`", "filter them out")
        distinct = column.unique().sort()
        order, times = in_order(distinct), as_times(distinct)
        if times is not None and (order is None or times[order.arg_sort()].is_sorted()):
            places = times.dt.epoch("ms")
        elif distinct.dtype.is_numeric():
            places = distinct.cast(pl.Float64)
        else:
            places = (distinct if order is None else order).arg_sort().arg_sort().cast(pl.Int64)
        # Ticks stand at periods and bear their names, so none falls between two of them.
        named = places.arg_sort().gather_every(-(-len(places) // MAX_TICKS))
        ticks = places.gather(named).to_list()
        text = f"{json.dumps(labels(distinct.gather(named)))}[indexof({ticks}, datum.value)]"
        axis = style.axis(values=ticks, labelExpr=text, labelOverlap=True, labelSeparation=8)
        scale = alt.Scale(zero=False, nice=False, padding=8)
        x = alt.X("at:Q", title=None, scale=scale, axis=axis)
        return cls(distinct, places, order is not None or times is not None, x)

    @property
    def dotted(self) -> str:
        """The Vega condition for the points that get a dot: all if few, else the isolated ones."""
        return "true" if len(self.distinct) <= MAX_DOTTED_PERIODS else "datum.alone"

    @property
    def remark(self) -> str:
        """A warning for the subtitle if the order of the periods is unknown, or else ""."""
        is_clear = self.has_order or len(self.distinct) == 1
        return "" if is_clear else "The periods are in alphabetical order, as no other is known"

    def place(self, periods: pl.Series) -> pl.Series:
        """The position of each of these periods on the axis."""
        return self.places.gather(self.distinct.search_sorted(periods))

    def curves(self, result: Result, last_key: str) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
        """Split the result by its keys and `last_key`, as `Result.curves` does, in axis order."""
        keyed = Result(result.rows, [*result.keys, last_key])
        keys, curves = keyed.curves("period", descending=False)
        return keys, [curve[self.place(curve["period"]).arg_sort()] for curve in curves]


def _y(field: str, title: str | None) -> alt.Y:
    return alt.Y(f"{field}:Q", title=title, scale=alt.Scale(zero=field == "psi"), axis=style.axis())


def _tooltip(*fields: str) -> list[alt.Tooltip]:
    return [alt.Tooltip(f"{name}:N") for name in ("period", *fields, "details")]


def _drawable(values: pl.Series) -> pl.Series:
    """The values rounded to six significant digits, with null for those that are not finite."""
    values = values.cast(pl.Float64)
    return values.set(~values.is_finite().fill_null(False), None).round_sig_figs(6)


def _points(
    curve: pl.DataFrame, periods: _Periods, drawn: str, as_text: Sequence[str] = ()
) -> list[Row]:
    """A point for each period, with the column `drawn` as a number and `as_text` for tooltips.

    A point with no defined neighbour is marked `alone`, since no line segment would show it.
    """
    values = _drawable(curve[drawn])
    is_alone = values.shift(1).is_null() & values.shift(-1).is_null()
    places = periods.place(curve["period"])
    return [
        {"at": at, "period": label(row["period"]), drawn: value, "details": _details(row)}
        | {name: number(row.get(name)) for name in as_text}
        | ({"alone": True} if alone else {})
        | ({"alert": bool(row["alert"])} if "alert" in row else {})
        for row, at, value, alone in zip(curve.to_dicts(), places, values, is_alone, strict=True)
    ]


def _details(row: dict[str, Any]) -> str:
    """The end of a tooltip: whether the period has an alert, its row count and its note."""
    rows = f"n {number(row['n'])}" if "n" in row else None
    return script_safe(
        "; ".join(filter(None, ["alert" * bool(row.get("alert")), rows, row.get("note")]))
    )


def _monitor_guides(periods: _Periods) -> list[alt.Chart]:
    """The layers for the band, the reference and the alerts. An isolated period's band is a bar."""
    # Using the colour channel instead would make the legend as pale as the band.
    fill, stroke = alt.Fill("ink:N", scale=None), alt.Stroke("ink:N", scale=None)
    marks = alt.Chart()
    band = marks.encode(x=periods.x, y=_y("low", None), y2="high:Q", detail="line:N")
    alone = band.transform_filter("datum.alone").encode(stroke=stroke)
    reference = marks.transform_filter(FIRST_POINT).encode(y=_y("reference", None), stroke=stroke)
    return [
        band.encode(fill=fill).mark_area(opacity=0.15, aria=False),
        alone.mark_rule(opacity=0.3, strokeWidth=5, aria=False),
        reference.mark_rule(strokeDash=[4, 4], aria=False),
        _rings(periods, _y("value", None)),
    ]


def _rings(periods: _Periods, y: alt.Y) -> alt.Chart:
    """The layer that marks each alert with a ring."""
    alerts = alt.Chart().transform_filter("datum.alert").encode(x=periods.x, y=y)
    rings: alt.Chart = alerts.mark_point(color=ALERT, size=ALERT_AREA, opacity=1, strokeWidth=1.5)
    return rings


def _monitor_line(curve: pl.DataFrame, periods: _Periods) -> Line:
    """The line of one metric over the periods, with its band, reference and alerts."""
    points = _points(curve, periods, "value")
    value, reference = pl.col("value"), pl.col("reference_value")
    width = pl.col("upper") - pl.col("lower")
    reach = WIDEST_BAND / 2 * width.filter(width.is_finite()).median()
    limits = (value.min() - reach, value.max() + reach)
    band = curve.select(
        (reference + pl.col(bound)).cast(pl.Float64).clip(*limits).alias(bound)
        for bound in ("lower", "upper")
    )
    for point, row, low, high in zip(points, curve.to_dicts(), *map(_drawable, band), strict=True):
        bounds = ", ".join(number(row[bound], signed=True) for bound in ("lower", "upper"))
        point |= {"low": low, "high": high}
        point["difference"] = f"{number(row.get('diff'), signed=True)} [{bounds}]"
    references = _drawable(curve["reference_value"]).drop_nulls()
    if references.is_empty():
        return Line(points, "no reference", facts={"reference": None})
    return Line(points, _caption(curve, periods), facts={"reference": references[0]})


def _caption(curve: pl.DataFrame, periods: _Periods) -> str:
    """A few words on the curve's alerts, such as "alert since 2024-03", or "" if it has none."""
    count = curve["alert"].sum()
    if count and not periods.has_order:
        return f"alert in {count} of {curve.height} periods"
    if (since := alerting_since(curve)) is not None:
        return f"alert since {label(since)}"
    return f"{count} earlier alert{'s' * (count > 1)}" if count else ""
