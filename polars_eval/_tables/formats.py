"""Renders columns of text as a table for a terminal, Markdown, LaTeX or a notebook."""

import html
import re
from collections.abc import Sequence
from dataclasses import replace

from polars_eval._tables.cells import NOTE, TextColumn

_SHORT_NOTE = 40
# An underscore inside a word, as in roc_auc, is no emphasis.
_MARKDOWN_MARKS = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")


def as_text(columns: Sequence[TextColumn], n_keys: int, width: int | None) -> str:
    """The table as plain text, with long notes as footnotes.

    Columns that do not fit in `width` characters continue in a further table below, which repeats
    the first `n_keys` columns.
    """
    columns, footnotes = with_footnotes(columns)
    parts = [columns] if width is None else _split_to_fit(columns, n_keys, width)
    paragraphs = [*(_tabulated(part, "simple") for part in parts), "\n".join(footnotes)]
    return "\n\n".join(filter(None, paragraphs))


def escaped(text: str) -> str:
    """The text as Markdown that shows it literally, and stays within its cell."""
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", html.escape(text, quote=False))


def as_markdown(columns: Sequence[TextColumn]) -> str:
    safe = [
        TextColumn(escaped(c.name), c.cells if c.numeric else [*map(escaped, c.cells)], c.numeric)
        for c in columns
    ]
    return _tabulated(safe, "pipe")


def as_latex(columns: Sequence[TextColumn]) -> str:
    """The table as a booktabs `tabular`, in which a last column of long notes wraps."""
    text = _tabulated(columns, "latex_booktabs").replace("|", r"\textbar{}")
    # After the \\ that ends a row, LaTeX would read "[0, 40)" or "*" as that command's option.
    text = re.sub(r"(?m)^ *(?=[\[*])", " {}", text)
    if columns and _has_long_notes(columns[-1]):
        text = text.replace("l}", r"p{0.3\linewidth}}", 1)
    return text


def as_html(columns: Sequence[TextColumn]) -> str:
    text = re.sub(r"<(t[dh])>", r'<\1 style="text-align: left;">', _tabulated(columns, "html"))
    text = text.replace('"text-align: right;">', '"text-align: right; white-space: nowrap;">')
    # Notebooks would set whatever stands between two dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{text}</div>'


def _tabulated(columns: Sequence[TextColumn], style: str) -> str:
    """The table in one of the formats of the tabulate package, with the cells' text unparsed."""
    from tabulate import tabulate

    rows = list(zip(*(column.cells for column in columns), strict=True))
    alignment = ["right" if column.numeric else "left" for column in columns] if rows else None
    names = [column.name for column in columns]
    return str(tabulate(rows, names, style, disable_numparse=True, colalign=alignment))


def _has_long_notes(column: TextColumn) -> bool:
    return column.name == NOTE and any(len(cell) > _SHORT_NOTE for cell in column.cells)


def with_footnotes(columns: Sequence[TextColumn]) -> tuple[list[TextColumn], list[str]]:
    """The columns with their notes replaced by marks such as "(1)", and the footnotes for those.

    If every note is short, the columns are unchanged and there are no footnotes.
    """
    notes = dict.fromkeys(cell for c in columns if _has_long_notes(c) for cell in c.cells if cell)
    marks = {note: f"({number})" for number, note in enumerate(notes, 1)}
    marked = [
        replace(c, cells=[marks.get(cell, cell) for cell in c.cells]) if c.name == NOTE else c
        for c in columns
    ]
    return marked, [f"{mark} {note}" for note, mark in marks.items()]


def _split_to_fit(columns: list[TextColumn], n_keys: int, width: int) -> list[list[TextColumn]]:
    """Split the columns into tables that each start with the keys and, if possible, fit `width`."""

    def room(part: Sequence[TextColumn]) -> int:
        return sum(max([len(c.name) + 2, *map(len, c.cells)]) + 2 for c in part) - 2

    keys = columns[:n_keys]
    if room(keys) > width * 2 // 3:  # repeating them would leave room for nothing else
        return [columns]
    parts = [keys + columns[n_keys : n_keys + 1]]
    for column in columns[n_keys + 1 :]:
        if room([*parts[-1], column]) > width:
            parts.append([*keys])
        parts[-1].append(column)
    return parts
