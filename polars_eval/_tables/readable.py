"""`table`, which formats any result for people to read."""

import shutil
import sys
from typing import Annotated

from polars_eval._inputs.arguments import checked, whole
from polars_eval._inputs.frames import Frame, as_eager
from polars_eval._tables import formats
from polars_eval._tables.cells import TextColumn, count_keys, text_columns

MAX_ROWS = 5_000


class ReadableTable:
    """The formatted table that `table` returns, for `print`, a notebook or `save_html`."""

    def __init__(self, result: Frame, digits: int) -> None:
        rows = as_eager(result)
        self._columns = text_columns(rows.head(MAX_ROWS), digits)
        self._n_keys, self._height = count_keys(rows), rows.height

    def __repr__(self) -> str:
        is_terminal = sys.stdout is not None and sys.stdout.isatty()
        width = shutil.get_terminal_size().columns if is_terminal else None
        return formats.as_text(self._columns, self._n_keys, width) + self._cut_remark("\n\n{}")

    def to_markdown(self) -> str:
        """The table in GitHub's Markdown."""
        return formats.as_markdown(self._columns) + self._cut_remark("\n\n{}")

    def to_latex(self) -> str:
        """The table as a `tabular`, for a document that loads the package booktabs."""
        return formats.as_latex(self._columns) + self._cut_remark("\n\n{}")

    def _repr_html_(self) -> str:
        return formats.as_html(self._columns) + self._cut_remark("<p>{}</p>")

    def _with_footnotes(self) -> tuple[list[TextColumn], list[str]]:
        return formats.with_footnotes(self._columns)

    def _cut_remark(self, template: str) -> str:
        """A sentence, put in `template`, that says that rows were left out, or "" if none were."""
        remark = f"The first {MAX_ROWS:,} of {self._height:,} rows."
        return template.format(remark) if self._height > MAX_ROWS else ""


def table(result: Frame, digits: int = 3) -> ReadableTable:
    """Format a result for reading, with every column, whole notes, and bounds beside their value.

    Parameters
    ----------
    result
        A verb's result, or any other frame; a lazy one is collected. The table shows the first
        5,000 rows, and says so if there are more.
    digits
        The number of decimals. A value that would then pass for 0 or 1 gets more, and a
        `threshold` or a group's key is never rounded.

    Returns
    -------
    A table to print or to show in a notebook, with `.to_markdown()` and `.to_latex()`.
    `save_html` takes it too.

    Notes
    -----
    In a terminal, long notes go under the table, and columns that do not fit go on below, beside
    their keys. Null is a dash. Labels and notes are escaped for each format, and LaTeX needs the
    package booktabs.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [1] * 263, "p": [1] * 81 + [0] * 182})
    >>> found = df.eval.intervals(truth="y", pred="p", metrics="recall")
    >>> pe.table(found.select("model", "metric", "value", "lower", "upper"))
    model    metric      value [lower, upper]
    -------  --------  ----------------------
    p        recall      0.308 [0.255, 0.366]
    """
    return ReadableTable(result, checked("digits", digits, Annotated[int, whole(0, 17)]))
