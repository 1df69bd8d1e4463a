"""Offline HTML pages. Altair, Jinja2 and vl-convert are loaded only when a page is made."""

from polars_eval._page._blocks import Block, Chart, Notices, Paragraph, Section, Table
from polars_eval._page._document import Page
from polars_eval._page._export import save_html

__all__ = ["Block", "Chart", "Notices", "Page", "Paragraph", "Section", "Table", "save_html"]
