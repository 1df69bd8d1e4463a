"""Offline HTML pages. Altair, Jinja2 and vl-convert are loaded only when a page is made."""

from polars_eval._page._blocks import (
    Advice,
    Block,
    Chart,
    Notices,
    Paragraph,
    Points,
    Section,
    Table,
    Tile,
    Verdict,
)
from polars_eval._page._cells import MISSING, Column
from polars_eval._page._document import Page
from polars_eval._page._export import save_html

__all__ = [
    "MISSING",
    "Advice",
    "Block",
    "Chart",
    "Column",
    "Notices",
    "Page",
    "Paragraph",
    "Points",
    "Section",
    "Table",
    "Tile",
    "Verdict",
    "save_html",
]
