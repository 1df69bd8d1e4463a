"""One page of awkward charts, on a phone, on paper, by keyboard and in a notebook."""

import html

import altair as alt
import numpy as np
import polars as pl
import pytest
from altair.utils.schemapi import debug_mode

from polars_eval import plot
from polars_eval._page import Chart, Page, Section, Table, Tile, Verdict, save_html
from tests.browser import UNFINISHED_CHART, open_in_browser
from tests.plot import frames

A4_TEXT_WIDTH, A4_RIGHT_MARGIN = 688, 557  # pixels, and points


@pytest.fixture(scope="module")
def page():
    names = ["a model whose name goes on and on, as names of runs tend to", "b", "c"]
    with debug_mode(False):
        samples = {name: frames.sample(40, seed) for seed, name in enumerate(names)}
        charts = [
            plot.roc(pl.concat(frames.roc_curve(*s, model=m) for m, s in samples.items())),
            plot.compare(pl.concat(frames.compare(g=g) for g in names), facet="g"),
            plot.intervals(pl.concat(frames.intervals(g=g) for g in names)),
            plot.confusion_matrix(frames.confusion_matrix(np.eye(45) * 12_345)),
            plot.threshold_explorer(frames.sweep(*samples["b"])),
        ]
    wide = Table.of(pl.DataFrame({f"column{n}": [n + 0.5] for n in range(30)}))
    sections = [Section(f"Part {n}", [Chart.of(c, validate=False)]) for n, c in enumerate(charts)]
    opening = Section("Summary", [Verdict("Use b.", [Tile("Model", "b", "of 3")]), wide])
    return Page([opening, *sections], "Review")


@pytest.fixture(scope="module")
def phone(page, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "page.html"
    page.save(path)
    with open_in_browser(path, width=390) as visit:
        yield visit
        assert (visit.errors, visit.requests) == ([], [])


def test_on_a_phone_text_is_readable_and_what_scrolls_says_so(phone):
    phone.settle()
    assert phone.smallest_text() >= 9
    assert not phone.sticks_out()
    scrolling = phone.page.evaluate(
        """[...document.querySelectorAll(".table, .drawing")].map((e) =>
        [e.scrollWidth > e.clientWidth + 1, !!e.previousElementSibling?.matches(".cue")])"""
    )
    assert all(scrolls == has_cue for scrolls, has_cue in scrolling)
    table, *_, matrix, explorer = (scrolls for scrolls, _ in scrolling)
    assert (table, matrix, explorer) == (True, True, False)


def test_with_print_styles_no_text_is_under_seven_points(phone):
    phone.page.emulate_media(media="print")
    phone.page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 900})
    phone.settle()
    try:
        assert phone.smallest_text() * 0.75 >= 7
        assert not phone.sticks_out()
    finally:
        phone.page.emulate_media(media="null")
        phone.page.set_viewport_size({"width": 390, "height": 900})


def test_a_pdf_of_a4_has_no_text_under_seven_points_or_off_the_page(phone, tmp_path):
    words = phone.printed(tmp_path / "page.pdf")
    assert {"29.5000", "False positive rate"} <= {word.text for word in words}
    assert min(word.size for word in words) >= 7
    assert max(word.right for word in words) <= A4_RIGHT_MARGIN


def saved_by_keyboard(tab, frame):
    frame.locator("figure summary").first.press("Enter")
    with tab.expect_download() as download:
        frame.get_by_text("Save as PNG").first.press("Enter")
    return download.value.path().read_bytes()


def test_save_as_png_works_by_keyboard(phone):
    assert saved_by_keyboard(phone.page, phone.page).startswith(b"\x89PNG")


def test_in_a_notebook_a_chart_can_be_saved_and_the_contents_stay_in_the_frame(phone, page):
    short = Page([*page.sections[:2], *(Section(heading, []) for heading in "abc")])
    tab = phone.page.context.browser.new_page(offline=True)
    tab.set_content(short._repr_html_())
    frame = tab.frame_locator("iframe")
    frame.locator("svg.marks").wait_for()
    frame.locator(UNFINISHED_CHART).wait_for(state="detached")
    assert saved_by_keyboard(tab, frame).startswith(b"\x89PNG")
    frame.get_by_role("link", name="c", exact=True).click()
    assert frame.locator("html").evaluate("() => scrollY") > 0
    assert frame.locator("h2").count() == 5


def test_a_page_with_vega_carries_its_licence(page):
    text = html.unescape(page.to_html())
    assert "University of Washington Interactive Data Lab" in text
    assert "Redistribution and use in source and binary forms" in text


def test_a_model_keeps_its_colour_from_chart_to_chart():
    def curves(*models):
        return plot.roc(pl.concat(frames.roc_curve(*frames.sample(9), model=m) for m in models))

    with debug_mode(False):
        charts = [curves("old", "m"), plot.compare(frames.compare()), curves("third", "m", "old")]
    document = Page([Section(None, [Chart.of(c, validate=False) for c in charts])]).to_html()
    blue, orange, green = '"#0072b2"', '"#d55e00"', '"#009e73"'
    wanted = [f"{blue},{orange}", orange, f"{green},{orange},{blue}"]
    for figure, inks in zip(document.split("<figure")[1:], wanted, strict=True):
        assert f'"range":[{inks}]' in figure.split("</figure")[0]


def test_a_data_transformer_does_not_take_the_rows_out_of_the_page(tmp_path):
    chart = alt.Chart(pl.DataFrame({"x": [123456]})).mark_point().encode(x="x")
    with alt.data_transformers.enable("vegafusion"):
        save_html(chart, tmp_path / "page.html")
        assert alt.data_transformers.active == "vegafusion"
    assert '[{"x":123456}]' in (tmp_path / "page.html").read_text("utf-8")
