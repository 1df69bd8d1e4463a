"""Redraw the docs' pictures from their own code: python docs/images/make.py

The dashboard's needs Chromium and Playwright.
"""

import contextlib
import re
import runpy
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import polars_eval as pe

IMAGES = Path(__file__).resolve().parent
WIDTH, HEIGHT = 1130, 980


def variables_of(page: str) -> dict:
    """Runs a page's code."""
    text, variables = (IMAGES.parent / page).read_text(encoding="utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", text, flags=re.DOTALL):
        exec(code, variables)
    return variables


def draw_charts() -> None:
    charts = variables_of("charts.md")
    charts["roc"].save(IMAGES / "roc.png", scale_factor=2)
    charts["panel_per_device"].save(IMAGES / "roc_by_device.png", scale_factor=2)
    variables_of("thresholds.md")["chart"].save(IMAGES / "explorer.png", scale_factor=2)
    variables_of("retrieval.md")["chart"].save(IMAGES / "differences.png", scale_factor=1.5)
    readme = variables_of("../README.md")
    gain = readme["df"].eval.compare(
        **readme["new"], reference="old", metrics="roc_auc", by="country"
    )
    pe.plot.compare(gain).save(IMAGES / "compare.png", scale_factor=2)


def draw_dashboard() -> None:
    """The example's page as it opens."""
    runpy.run_path(str(IMAGES.parents[1] / "examples" / "fraud_review.py"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}, offline=True)
        tab.goto(Path("fraud_review.html").resolve().as_uri())
        tab.locator("figure:not([data-done])").first.wait_for(state="detached")
        tab.screenshot(path=IMAGES / "dashboard.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        draw_charts()
        draw_dashboard()
