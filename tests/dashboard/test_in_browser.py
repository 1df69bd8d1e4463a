import subprocess
import sys

import numpy as np
import polars as pl
from sklearn.metrics import confusion_matrix

import polars_eval as pe
from tests.browser import open_in_browser
from tests.dashboard.pages import AMOUNT, NEW, OLD, ROWS, Y

HOSTILE = "</script><b id=out>"


def test_the_slider_gives_true_counts_and_hostile_labels_stay_text(tmp_path):
    rows = ROWS.with_columns(
        pl.when("y").then(pl.lit(HOSTILE)).otherwise(pl.lit("no")).alias("label"),
        pl.when(half=1).then(pl.lit(HOSTILE)).alias(HOSTILE),
    )
    page = pe.dashboard(
        rows,
        truth="label",
        positive=HOSTILE,
        pred={"old": "old", HOSTILE: "new"},
        by=HOSTILE,
        cost={"fp": 5, "fn": "amount"},
        title=HOSTILE,
    )
    page.save(tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 3e6

    with open_in_browser(tmp_path / "page.html") as visit:
        assert visit.texts("h1") == [HOSTILE]
        assert visit.page.locator("#out").count() == 0
        assert visit.page.locator("svg.marks").count() == visit.page.locator("figure").count() == 7

        lowest = min(5 * (~Y & (cut < NEW)).sum() + AMOUNT[Y & (cut >= NEW)].sum() for cut in NEW)
        assert visit.texts("[class*=figures_] text")[-1] == f"{lowest:,}"
        assert visit.page.locator(".notices, nav").first.bounding_box()["y"] < 500
        visit.page.get_by_role("button", name="Go to the default").click()
        visit.settle()
        counts = np.ravel(confusion_matrix(Y, NEW > 0.5))
        assert visit.texts("[class*=counts_] text") == list(map(str, counts))
        assert visit.texts("[class*=current_key] text") == ["□ default: 0.5"]
        for index, score in enumerate((NEW, OLD)):
            visit.page.select_option("select", index=index)
            for step in (40, 200, 330):
                visit.page.locator("input[type=range]").fill(str(step))
                visit.page.evaluate("new Promise(requestAnimationFrame)")
                threshold = float(visit.texts("[class*=figures_] text")[0])
                counts = np.ravel(confusion_matrix(Y, score > threshold))
                assert visit.texts("[class*=counts_] text") == list(map(str, counts))

        visit.page.set_viewport_size({"width": 390, "height": 844})
        visit.page.wait_for_function("laidOutFor === 390")
        visit.settle()
        assert visit.smallest_text() >= 9
        assert not visit.sticks_out()
        assert visit.texts("[class*=counts_] text") == list(map(str, counts))
        assert (visit.errors, visit.requests) == ([], [])


def test_importing_the_package_loads_no_chart_library():
    code = "import sys, polars_eval; print({'altair', 'jinja2', 'scipy'} & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "set()"
