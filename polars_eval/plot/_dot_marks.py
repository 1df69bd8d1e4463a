"""Further marks on a chart that `dot_chart` has made."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from polars_eval._formatting import number


def add_samples(chart: Any, samples: Sequence[Sequence[float]]) -> None:
    """Small dots beside each dot, for the values that it sums up. Its whisker gets faint."""
    rows = chart.data["values"]
    sample = {"is_sample": True, "lower": None, "upper": None, "details": ""}
    # As rows of their own: a layer's flatten transform would draw them in every panel.
    rows += [
        row | sample | {"value": value, "text": number(value)}
        for row, values in zip(rows, samples, strict=True)
        for value in values
    ]
    (dots,), (whiskers,), (figures,) = (_layers(chart, mark) for mark in ("circle", "rule", "text"))
    dots.mark.size = alt.ExprRef("datum.is_sample ? 20 : 80")
    dots.mark.opacity = alt.ExprRef("datum.is_sample ? 0.45 : 1")
    whiskers.mark.strokeOpacity = 0.2
    figures.transform = [alt.FilterTransform("!datum.is_sample")]


def fade(chart: Any, is_faded: Sequence[bool]) -> None:
    _add_field(chart, "is_faded", is_faded)
    for layer in (*_layers(chart, "circle"), *_layers(chart, "rule")):
        layer.mark.opacity = alt.ExprRef("datum.is_faded ? 0.3 : 1")


def add_diamonds(chart: Any, values: Sequence[float | None]) -> None:
    """A second value in each dot's row and colour, where there is one."""
    _add_field(chart, "second", values)
    (dots,) = _layers(chart, "circle")
    diamonds = dots.mark_point(shape="diamond", size=110, strokeWidth=1.5, opacity=1)
    chart.spec.layer.append(diamonds.transform_calculate(value="datum.second"))


def _add_field(chart: Any, name: str, values: Sequence[object]) -> None:
    for row, value in zip(chart.data["values"], values, strict=True):
        row[name] = value


def _layers(chart: Any, mark: str) -> list[Any]:
    """Those that draw something of each dot with this mark."""
    layers = (layer for layer in chart.spec.layer if layer.mark.type == mark)
    return [layer for layer in layers if layer.encoding.y is not alt.Undefined]
