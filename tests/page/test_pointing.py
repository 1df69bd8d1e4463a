"""Tooltips by mouse and by finger, and a legend on a phone."""

import polars as pl
import pytest
from altair.utils.schemapi import debug_mode

from polars_eval import plot
from polars_eval._page import Chart, Page, Section
from tests.browser import open_in_browser
from tests.plot import frames

POINTS = """() => [...document.querySelectorAll("#section-1 .role-mark.mark-symbol > path")]
  .map((point) => {
    const { x, y, width, height } = point.getBoundingClientRect();
    return [x + width / 2, y + height / 2, point.__data__.datum.name];
  })"""
TOOLTIP = "#vg-tooltip-element.visible"


@pytest.fixture(scope="module")
def phone(tmp_path_factory):
    with debug_mode(False):
        curves = [frames.roc_curve(*frames.sample(60, n), model=m) for n, m in enumerate("abc")]
        by_group = pl.concat(c.select(pl.lit(g).alias("g"), pl.all()) for g in "xy" for c in curves)
        charts = [
            plot.roc(pl.concat(curves)),
            plot.intervals(frames.intervals()),
            plot.roc(by_group),
        ]
    path = tmp_path_factory.mktemp("page") / "page.html"
    Page([Section(None, [Chart.of(chart, validate=False)]) for chart in charts]).save(path)
    with open_in_browser(path, width=390, has_touch=True) as visit:
        yield visit
        assert visit.errors == []


def close_to_a_rival(points):
    """The points that no other model shares, but whose neighbours' targets may cover them."""

    def gap(x, y, name):
        return min(abs(complex(x - a, y - b)) for a, b, other in points if other != name)

    return [point for point in points if 2 < gap(*point) < 8]


def test_pointing_at_a_models_point_shows_and_marks_that_one(phone):
    points = close_to_a_rival(phone.page.evaluate(POINTS))
    assert len({name for *_, name in points}) > 1
    for x, y, name in points[:: len(points) // 8 + 1]:
        phone.page.mouse.move(x, y)
        assert phone.texts(f"{TOOLTIP} td.value")[0] == name
        marked = phone.page.locator("#section-1 .role-mark.mark-symbol > path[opacity='1']")
        box = marked.bounding_box()
        assert box["x"] + box["width"] / 2 == pytest.approx(x, abs=1)


def test_a_tap_opens_a_tooltip_and_a_tap_elsewhere_closes_it(phone):
    x, y, name = close_to_a_rival(phone.page.evaluate(POINTS))[0]
    phone.page.mouse.move(1, 1)
    phone.page.touchscreen.tap(x, y)
    assert phone.texts(f"{TOOLTIP} td.value")[0] == name
    phone.page.locator("#section-2 .role-mark.mark-symbol > path").first.tap()
    assert "details" in phone.texts(f"{TOOLTIP} td.key")
    phone.page.touchscreen.tap(2, 2)
    assert phone.page.locator(TOOLTIP).count() == 0


def test_a_legend_comes_before_its_panels(phone):
    legend, line = (
        phone.page.locator(f"#section-3 {part}").first.bounding_box()
        for part in (".role-legend", ".mark-line")
    )
    assert legend["y"] < line["y"]
