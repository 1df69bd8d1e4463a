import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import confusion_matrix

import polars_eval as pe
from polars_eval._dashboard.facts import estimates
from tests.browser import open_in_browser
from tests.dashboard.pages import AMOUNT, COST, NEW, OLD, ROWS, Y

HOSTILE = "</script><b id=out>"
LONG = "gradient_boosting_with_early_stopping"
WORDS_ABOVE_FIRST_CHART = """() => {
  const range = document.createRange();
  range.setStartBefore(document.querySelector("main"));
  range.setEndBefore(document.querySelector("figure"));
  getSelection().addRange(range);
  return getSelection().toString().trim().split(/\\s+/).length;
}"""
BROKEN_WORDS = """() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const broken = [];
  while (walker.nextNode()) {
    for (const word of walker.currentNode.data.matchAll(/\\w+/g)) {
      const range = document.createRange();
      range.setStart(walker.currentNode, word.index);
      range.setEnd(walker.currentNode, word.index + word[0].length);
      if (range.getClientRects().length > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """A page with every kind of section, more warnings than fit, and hostile names."""
    row = pl.int_range(pl.len())
    rows = ROWS.with_columns(
        pl.when("y").then(pl.lit(HOSTILE)).otherwise(pl.lit("no")).alias("label"),
        pl.when(row % 14 > 0).then(HOSTILE + (row % 14).cast(pl.String)).alias(HOSTILE),
        month=pl.date(2024, row // 50 + 1, 1),
        fold=row % 3,
        repeat=row % 2,
    )
    pred = {LONG: "old", HOSTILE: "new", "none": pl.lit(None)}
    pred |= {f"weaker {n}": pl.col("old") ** n for n in (2, 3)}
    shared = {"truth": "label", "positive": HOSTILE, "by": [HOSTILE, "month"], "cost": COST}
    path = tmp_path_factory.mktemp("dashboard") / "page.html"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(estimates, "SMALL", 0)
        pe.dashboard(rows, **shared, pred=pred, threshold={HOSTILE: 0.3}, title=HOSTILE).save(path)
    assert path.stat().st_size < 3e6
    with open_in_browser(path) as opened:
        yield opened
        assert (opened.errors, opened.requests) == ([], [])


def test_the_top_is_short_and_the_page_four_screens_at_most(visit):
    assert visit.page.evaluate(WORDS_ABOVE_FIRST_CHART) <= 130
    assert 1 <= visit.page.locator(".opening .notices li").count() <= 3
    assert visit.page.locator(".folded .notices li").count() > 0
    assert visit.page.evaluate("document.documentElement.scrollHeight") <= 4 * 900


def test_hostile_names_stay_text(visit):
    assert visit.texts("h1") == [HOSTILE]
    assert visit.page.locator("#out").count() == 0
    assert visit.page.locator("svg.marks").count() == visit.page.locator("figure").count() == 7


def test_printing_from_the_screen_opens_the_folds_and_reaches_the_last_line(visit, tmp_path):
    last = visit.texts("section:last-of-type li")[-1]
    words = visit.printed(tmp_path / "page.pdf")
    text = " ".join(word.text.strip() for word in words)
    assert "Mean predicted probability" in text
    assert last[-20:] in text
    assert min(word.size for word in words) >= 7
    assert visit.page.locator(".folded > details[open]").count() == 0


def test_the_slider_starts_at_the_operating_point_and_gives_true_counts(visit):
    def counts(flagged):
        return list(map(str, np.ravel(confusion_matrix(Y, flagged))))

    assert visit.texts("[class*=counts_] text") == counts(NEW > 0.3)
    visit.page.get_by_role("button", name="Go to the lowest cost").click()
    visit.settle()
    lowest = min(5 * (~Y & (cut < NEW)).sum() + AMOUNT[Y & (cut >= NEW)].sum() for cut in NEW)
    assert visit.texts("[class*=figures_] text")[-1] == f"{lowest:,}"
    for index, score in enumerate((NEW, OLD)):
        visit.page.select_option("select", index=index)
        for step in (40, 200):
            visit.page.locator("input[type=range]").fill(str(step))
            visit.settle()
            threshold = float(visit.texts("[class*=figures_] text")[0])
            assert visit.texts("[class*=counts_] text") == counts(score > threshold)


def test_on_a_phone_the_slider_keeps_its_place_and_no_name_breaks(visit):
    assert visit.page.evaluate(BROKEN_WORDS) == []
    before = visit.texts("[class*=counts_] text")
    visit.page.set_viewport_size({"width": 390, "height": 844})
    visit.page.wait_for_function("laidOutFor === 390")
    visit.page.evaluate("Promise.all(drawings.map((drawing) => drawing.work))")
    assert visit.smallest_text() >= 9
    assert not visit.sticks_out()
    assert visit.texts("[class*=counts_] text") == before
    assert visit.page.evaluate(BROKEN_WORDS) == []


def test_importing_the_package_loads_no_chart_library():
    code = "import sys, polars_eval; print({'altair', 'jinja2', 'scipy'} & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "set()"
