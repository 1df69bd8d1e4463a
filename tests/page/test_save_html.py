import re
import subprocess
import sys
from html import unescape
from pathlib import Path

import altair as alt
import numpy as np
import polars as pl
import pytest

from polars_eval import InputError, plot
from polars_eval._page import Notices, Page, Paragraph, Section, Table, save_html
from tests.browser import open_in_browser
from tests.plot import frames

MARKUP = '</script><b id="x">\'&amp;<!--<script>'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "page.html"


def cells(path):
    return [unescape(text) for text in re.findall(r"<td[^>]*>(.*?)</td>", path.read_text("utf-8"))]


def test_a_page_draws_offline_and_keeps_text_as_text(path):
    sample = frames.sample()
    own_chart = (
        alt.Chart(pl.DataFrame({"x": [1.0, np.nan]}), title=MARKUP).mark_point().encode(x="x")
    )
    content = {
        MARKUP: plot.roc(frames.roc_curve(*sample, model=MARKUP)),
        "Table": pl.DataFrame({MARKUP: [MARKUP]}),
        "More": [MARKUP, own_chart, plot.threshold_sweep(frames.sweep(*sample))],
    }
    save_html(content, path, title=MARKUP)

    with open_in_browser(path) as visit:
        assert visit.page.title() == MARKUP
        assert visit.texts("h1, h2") == [MARKUP, MARKUP, "Table", "More"]
        assert visit.texts("th, td, section > p") == [MARKUP] * 3
        assert visit.texts(".role-legend-label")[0].startswith(f"{MARKUP} (AUC 0.")
        assert MARKUP in visit.texts(".role-title-text")
        assert visit.page.locator(".role-mark.mark-line path").count() == 1 + 3

        visit.page.locator(".role-mark.mark-symbol path").nth(20).hover(force=True)
        tooltip = visit.page.locator("#vg-tooltip-element.visible").inner_text()
        assert MARKUP in tooltip
        assert re.search(r"threshold\W+0\.\d+", tooltip)
        assert visit.page.locator("b").count() == 0
        assert (visit.errors, visit.requests) == ([], [])


def test_a_few_charts_of_much_data_stay_under_two_megabytes(path):
    samples = {f"a model with a long name {n}": frames.sample(100_000, n) for n in (1, 2, 3)}
    charts = [
        chart(pl.concat(result(*sample, model=name) for name, sample in samples.items()))
        for chart, result in [
            (plot.roc, frames.roc_curve),
            (plot.pr, frames.pr_curve),
            (plot.threshold_sweep, frames.sweep),
            (plot.threshold_explorer, frames.sweep),
        ]
    ]
    save_html(charts, path)
    assert path.stat().st_size < 2_000_000


def test_numbers_in_tables_do_not_mislead(path):
    row = {
        "year": 2024,
        "n": 1_234_567,
        "threshold": 0.1234567891,
        "f1": 2 / 3,
        "recall": 0.999996,
        "p_value": 1.5e-9,
        "cost": 12345.678,
        "roc_auc": None,
    }
    save_html(pl.LazyFrame(row), path)
    assert cells(path) == [
        *("2024", "1,234,567", "0.1234567891", "0.6667", "0.999996", "1.5e-09", "12,345.68", "–")
    ]
    assert path.stat().st_size < 10_000  # no charts, so no Vega


def test_a_long_table_says_that_it_is_cut(path):
    save_html(pl.DataFrame({"x": range(1200)}).to_arrow(), path)
    assert len(cells(path)) == 500
    assert "The first 500 of 1,200 rows." in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("page.html", r"type str.*save_html\(content, path\)"),
        ({"ok": pl.DataFrame({"x": [1]}), "bad": 3}, "type int"),
        ({}, "nothing to save"),
        (alt.Chart("rows.csv").mark_point(), "reads its data from 'rows.csv'"),
    ],
)
def test_bad_content_leaves_the_old_file(path, content, message):
    path.write_text("old")
    with pytest.raises(InputError, match=message):
        save_html(content, path)
    assert path.read_text() == "old"


def test_a_write_that_fails_halfway_leaves_the_old_file_and_no_draft(path, monkeypatch):
    def fill_the_disk(self, data):
        self.write_text("half")
        raise OSError("No space left on device")

    path.write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        save_html(pl.DataFrame({"x": [1]}), path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_replacing_a_file_keeps_its_permissions_and_links(path):
    path.write_text("old")
    path.chmod(0o600)
    link = path.with_name("latest.html")
    link.symlink_to(path)
    save_html(pl.DataFrame({"x": [1]}), str(link))
    assert cells(path) == ["1"]
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        save_html(pl.DataFrame({"x": [1]}), tmp_path / "absent" / "page.html")


def test_a_page_shows_in_a_notebook_inside_a_frame():
    blocks = [Paragraph("a < b"), Notices(["AUC < 0.5"]), Table.of(pl.DataFrame({"x": [1]}))]
    page = Page([Section("Findings", blocks)], "Review", "Binary")
    document = unescape(re.fullmatch(r'<iframe srcdoc="([^"]*)".*', page._repr_html_()).group(1))
    assert document == page.to_html()
    assert "<li>AUC &lt; 0.5</li>" in document


def test_importing_loads_no_drawing_library():
    libraries = {"altair", "jinja2", "vl_convert"}
    code = f"import sys, polars_eval._page; print({libraries} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
