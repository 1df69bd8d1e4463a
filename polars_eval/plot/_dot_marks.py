"""Functions that add marks, in place, to a chart that `dot_chart` has made."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from polars_eval._formatting import number


def add_samples(chart: Any, samples: Sequence[Sequence[float]]) -> None:
    """Add small dots for the values that each dot summarises, and make the whiskers faint."""
    rows = chart.data["values"]
    sample = {"is_sample": True, "lower": None, "upper": None, "details": ""}
    # Samples get their own rows, since a layer's flatten transform would draw them in every panel.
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
    """Make the dots for which `is_faded` is true, and their whiskers, translucent."""
    _add_field(chart, "is_faded", is_faded)
    for layer in (*_layers(chart, "circle"), *_layers(chart, "rule")):
        layer.mark.opacity = alt.ExprRef("datum.is_faded ? 0.3 : 1")


def add_diamonds(chart: Any, values: Sequence[float | None]) -> None:
    """Add a diamond in each dot's row and colour, at its entry in `values` unless that is None."""
    _add_field(chart, "second", values)
    (dots,) = _layers(chart, "circle")
    diamonds = dots.mark_point(shape="diamond", size=110, strokeWidth=1.5, opacity=1)
    chart.spec.layer.append(diamonds.transform_calculate(value="datum.second"))


def _add_field(chart: Any, name: str, values: Sequence[object]) -> None:
    for row, value in zip(chart.data["values"], values, strict=True):
        row[name] = value


def _layers(chart: Any, mark: str) -> list[Any]:
    """The layers that draw this type of mark for each dot, which leaves out guide lines."""
    layers = (layer for layer in chart.spec.layer if layer.mark.type == mark)
    return [layer for layer in layers if layer.encoding.y is not alt.Undefined]
