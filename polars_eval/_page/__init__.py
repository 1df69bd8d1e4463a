"""Offline HTML pages. Altair, Jinja2 and vl-convert are loaded only when a page is made."""

from polars_eval._page._blocks import (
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
from polars_eval._page._cells import MISSING, TableColumn
from polars_eval._page._document import Page
from polars_eval._page._export import save_html

__all__ = [
    "MISSING",
    "Block",
    "Chart",
    "Notices",
    "Page",
    "Paragraph",
    "Points",
    "Section",
    "Table",
    "TableColumn",
    "Tile",
    "Verdict",
    "save_html",
]
