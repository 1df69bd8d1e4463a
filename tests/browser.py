"""Open an HTML file in headless Chromium, and record what a user would not want to happen."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from playwright.sync_api import ConsoleMessage, Page, Request

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
UNFINISHED_CHART = "figure.chart:not([data-done])"
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll("main *")]
  .filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.data?.trim()))
  .map((e) => {
    const matrix = e.getScreenCTM?.() ?? { a: 1, b: 0 };
    return parseFloat(getComputedStyle(e).fontSize) * Math.hypot(matrix.a, matrix.b);
  }))"""


@dataclass
class Visit:
    """An open page, with its console errors and network requests so far."""

    page: "Page"
    errors: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)

    def texts(self, selector: str) -> list[str]:
        """The text of each element that matches a CSS selector."""
        return self.page.locator(selector).all_text_contents()

    def settle(self) -> None:
        """Wait until the page has drawn what the last action asked for."""
        self.page.evaluate("new Promise((f) => requestAnimationFrame(() => setTimeout(f)))")

    def smallest_text(self) -> float:
        """The height in pixels of the smallest font on the screen, after any scaling."""
        return self.page.evaluate(SMALLEST_TEXT)

    def sticks_out(self) -> bool:
        """Whether the page as a whole is wider than the window."""
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")

    def printed(self, path: Path) -> list["Word"]:
        """The words of the page when it is printed on A4. Without Poppler's tools, skip."""
        if not shutil.which("pdftohtml"):
            pytest.skip("pdftohtml is not installed")
        self.page.pdf(path=path, format="A4", prefer_css_page_size=True)
        command = ["pdftohtml", "-xml", "-stdout", "-i", "-zoom", "3", "-q", path]
        xml = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        sizes = dict(re.findall(r'<fontspec id="(\d+)" size="(-?[\d.]+)"', xml))
        found = re.findall(r'left="(-?\d+)" width="(-?\d+)" .*? font="(\d+)">(.*?)</text>', xml)
        return [
            Word(text, float(sizes[font]) / 3, (int(left) + int(width)) / 3)
            for left, width, font, text in found
            if text.strip()
        ]


@dataclass
class Word:
    """A run of printed text, with its font size and its right edge in points."""

    text: str
    size: float
    right: float


@contextmanager
def open_in_browser(path: Path, width: int = 1280, *, has_touch: bool = False) -> Iterator[Visit]:
    """Load the file offline and wait for its charts. Without a browser, skip; in CI, fail."""
    executable = shutil.which("chromium")
    if executable is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    address = path.resolve().as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=FLAGS)
        viewport = {"width": width, "height": 900}
        visit = Visit(browser.new_page(viewport=viewport, offline=True, has_touch=has_touch))

        def on_console(message: "ConsoleMessage") -> None:
            if message.type == "error":
                visit.errors.append(message.text)

        def on_request(request: "Request") -> None:
            if request.url != address and not request.url.startswith(("data:", "blob:")):
                visit.requests.append(request.url)

        visit.page.on("console", on_console)
        visit.page.on("pageerror", lambda error: visit.errors.append(str(error)))
        visit.page.on("request", on_request)
        try:
            visit.page.goto(address)
            visit.page.locator(UNFINISHED_CHART).first.wait_for(state="detached")
            yield visit
        finally:
            browser.close()
