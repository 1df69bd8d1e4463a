"""`save_html`, which writes charts and frames as one offline page."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias, cast

import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import Frame
from polars_eval._page._blocks import Block, Chart, Paragraph, Section, Table
from polars_eval._page._cells import TableColumn
from polars_eval._page._document import Page
from polars_eval._tables import ReadableTable

if TYPE_CHECKING:
    import altair as alt

Item: TypeAlias = "alt.TopLevelMixin | Frame | ReadableTable"
Items: TypeAlias = "Item | Sequence[Item | str]"


def save_html(
    content: "Items | Mapping[str, Items]",
    path: str | os.PathLike[str],
    title: str | None = None,
) -> None:
    """Write charts and frames as one HTML page that opens with no network.

    Parameters
    ----------
    content
        An Altair chart, a frame or a `table`, or ``{heading: one of those}``. A list may replace
        any one item: its charts go side by side, and its strings become paragraphs. The page shows
        a frame's first 500 rows, and says so if there are more.
    path
        The file to write. If the export fails, a file already there is left as it was.
    title
        The page's heading.

    Notes
    -----
    A page with charts holds 0.9 MB of script, with its licences, and then the charts' data. Four or
    more headings get a table of contents, and each chart's menu saves it as PNG or SVG. Thresholds
    in tables are written in full. On a line chart, the point nearest to the pointer is marked and
    shown.

    Charts are laid out for the width at hand. On a phone, panels stack or scroll below their
    legend, a tap opens a tooltip, and no text is under 9 pixels. On A4 none is under 7 points, so a
    confusion matrix of over about 25 classes prints without its counts. A chart of your own that
    cannot be narrowed is scaled to fit the paper.

    Examples
    --------
    >>> pe.save_html({"Metrics": report, "ROC": chart}, "review.html")  # doctest: +SKIP
    """
    if isinstance(content, Mapping):
        sections = [Section(str(heading), _blocks(items)) for heading, items in content.items()]
    else:
        sections = [Section(None, _blocks(content))]
    if not any(section.blocks for section in sections):
        raise InputError("There is nothing to save", "pass a chart, a frame, or {heading: either}")
    Page(sections, title).save(path)


def _blocks(items: object) -> list[Block]:
    """The blocks for one item or for a list of items, in which strings become paragraphs."""
    if isinstance(items, list | tuple):
        parts = ([Paragraph(item)] if isinstance(item, str) else _blocks_of(item) for item in items)
        return [block for part in parts for block in part]
    return _blocks_of(items)


def _blocks_of(item: object) -> list[Block]:
    """The blocks for one item. A `ReadableTable` is followed by a paragraph for each footnote."""
    if not isinstance(item, ReadableTable):
        return [_block(item)]
    shown, footnotes = item._with_footnotes()
    columns = [TableColumn(c.name, list(c.cells), c.numeric) for c in shown]
    table = Table(columns, len(columns[0].cells) if columns else 0, item._height)
    return [table, *map(Paragraph, footnotes)]


def _block(item: object) -> Block:
    """The block for a chart or a frame. Anything else is an error."""
    altair = sys.modules.get("altair")  # whoever has a chart has loaded it
    if altair is not None and isinstance(item, altair.TopLevelMixin):
        return Chart.of(item)
    is_arrow_table = hasattr(item, "__arrow_c_stream__") and not isinstance(item, pl.Series)
    if is_arrow_table or isinstance(item, pl.LazyFrame):
        return Table.of(cast(Frame, item))
    raise InputError(
        f"Cannot put a value of type {type(item).__name__} on a page",
        "call save_html(content, path) with a chart, a frame, or {heading: either}",
    )
