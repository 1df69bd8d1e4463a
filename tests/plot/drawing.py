"""Charts as Vega draws them, so that tests read what a user would see."""

from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import altair as alt
import vl_convert

SVG = "{http://www.w3.org/2000/svg}"


@dataclass
class Drawing:
    svg: ElementTree.Element

    def groups(self, *classes: str) -> list[ElementTree.Element]:
        groups = self.svg.iter(f"{SVG}g")
        return [g for g in groups if set(classes) <= set(g.get("class", "").split())]

    def texts(self, role: str = "") -> list[str]:
        """Each line of text, in the whole chart or where Vega gives it a role ("legend-label")."""
        places = self.groups(f"role-{role}") if role else [self.svg]
        texts = (text for place in places for text in place.iter(f"{SVG}text"))
        return [line.replace("\u2060", "") for text in texts for line in text.itertext()]

    def marks(self, kind: str) -> list[ElementTree.Element]:
        """The visible marks of a kind: "line", "symbol", "rect" or "rule"."""
        marks = (mark for group in self.groups(f"mark-{kind}", "role-mark") for mark in group)
        return [mark for mark in marks if mark.get("opacity") != "0"]


def draw(chart: alt.TopLevelMixin) -> Drawing:
    svg = vl_convert.vegalite_to_svg(chart.to_dict(validate=False), allowed_base_urls=[])
    return Drawing(ElementTree.fromstring(svg))


def rows_of(chart: alt.TopLevelMixin) -> list[dict[str, Any]]:
    """The data that a chart carries."""
    spec = chart.to_dict(validate=False)
    return spec["datasets"][spec["data"]["name"]]
