"""Renders a page's sections into one self-contained HTML file."""

import html
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

from polars_eval._files import write_atomically
from polars_eval._page._blocks import Block, Chart, Section
from polars_eval._page._inks import PageInks

if TYPE_CHECKING:
    import jinja2


@dataclass(frozen=True, repr=False)
class Page:
    """An HTML page that opens with no network, and shows in a notebook.

    Parameters
    ----------
    sections
        The content, from top to bottom.
    title
        The main heading, and the name of the browser's tab.
    subtitle
        A line under the title.
    """

    sections: Sequence[Section]
    title: str | None = None
    subtitle: str | None = None

    def to_html(self) -> str:
        """The page as a complete HTML document, in which each model has one colour throughout."""
        inks = PageInks()

        def recolored(block: Block) -> Block:
            return Chart(inks.recolor(block.spec)) if isinstance(block, Chart) else block

        sections = [replace(s, blocks=[*map(recolored, s.blocks)]) for s in self.sections]
        has_charts = any(isinstance(block, Chart) for s in sections for block in s.blocks)
        vega = _vega_script() if has_charts else None
        return _template().render(page=self, sections=sections, vega=vega)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to `path`. If that fails, a file already there is left as it was."""
        write_atomically(path, lambda: self.to_html().encode())

    def __repr__(self) -> str:
        return f"<Page {self.title!r} with {len(self.sections)} sections>"

    def _repr_html_(self) -> str:
        # An iframe keeps the page's styles and scripts apart from the notebook's.
        return (
            f'<iframe srcdoc="{html.escape(self.to_html())}" '
            'sandbox="allow-scripts allow-downloads" '
            'style="width: 100%; height: 720px; border: 0"></iframe>'
        )


@cache
def _template() -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("polars_eval._page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")


@cache
def _vega_script() -> str:
    """Vega, Vega-Lite and Vega-Embed in one script, which takes a second or two to put together."""
    import vl_convert

    return vl_convert.javascript_bundle()  # type: ignore[call-arg, unused-ignore]  # stub is wrong
