"""Formats a result as text: a table for people, or JSON or CSV for programs."""

import re
from collections.abc import Callable

import polars as pl
import polars.selectors as cs

from polars_eval._inputs.columns import is_text
from polars_eval._tables.cells import printable
from polars_eval._tables.formats import escaped

_TEXT = cs.string() | cs.categorical() | cs.enum()
_FORMULA_START = r"^([\t\r\n]|\s*[=+\-@＝＋－＠])"


def as_table(report: pl.DataFrame) -> str:
    """Formats every row and column in full, as a Markdown table."""
    shown = pl.DataFrame([_as_markdown(column) for column in report])
    with pl.Config(
        tbl_formatting="ASCII_MARKDOWN",
        tbl_hide_dataframe_shape=True,
        tbl_hide_column_data_types=True,
        tbl_cell_numeric_alignment="RIGHT",
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=10_000,
    ):
        return f"{shown}\n"


def _as_markdown(column: pl.Series) -> pl.Series:
    """Escapes a column's name for Markdown, and its values too if they can hold text."""
    name = escaped(printable(column.name))
    if not (is_text(column.dtype) or column.dtype.is_nested()):
        return column.alias(name)
    cells = [None if cell is None else escaped(printable(str(cell))) for cell in column.to_list()]
    return pl.Series(name, cells, pl.String)


def as_json(report: pl.DataFrame) -> str:
    return report.write_json() + "\n"


def as_csv(report: pl.DataFrame) -> str:
    """Formats as CSV, with an apostrophe before text that a spreadsheet would run as a formula."""
    return (
        report.with_columns(_TEXT.cast(pl.String).str.replace(_FORMULA_START, "'${1}"))
        .rename(lambda name: re.sub(_FORMULA_START, r"'\1", name))
        .write_csv()
    )


FORMATS: dict[str, Callable[[pl.DataFrame], str]] = {
    "table": as_table,
    "json": as_json,
    "csv": as_csv,
}
