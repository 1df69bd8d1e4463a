"""Open an HTML file in headless Chromium, and record what a user would not want to happen."""

import os
import shutil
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


@dataclass
class Visit:
    """An open page, with its console errors and network requests so far."""

    page: "Page"
    errors: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)

    def texts(self, selector: str) -> list[str]:
        """The text of each element that matches a CSS selector."""
        return self.page.locator(selector).all_text_contents()


@contextmanager
def open_in_browser(path: Path) -> Iterator[Visit]:
    """Load the file offline and wait for its charts. Without a browser, skip; in CI, fail."""
    executable = shutil.which("chromium")
    if executable is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    address = path.resolve().as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=FLAGS)
        visit = Visit(browser.new_page(viewport={"width": 1280, "height": 900}, offline=True))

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
