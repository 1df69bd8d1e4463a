"""Reads columns from the names of folders such as `day=2024-03-01`, as Hive partitions are."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from polars_eval._cli.reading.cells import LINE, Cells
from polars_eval._cli.reading.request import ReadRequest
from polars_eval._cli.reading.values import with_types

_NULL = "__HIVE_DEFAULT_PARTITION__"


def folder_columns(
    path: Path, request: ReadRequest, note: Callable[[str], None]
) -> dict[str, pl.Expr]:
    """Returns the value of each wanted column that a folder above the file gives.

    The values get their types as the cells of a CSV file do. Of two folders that give one column,
    the inner wins.
    """
    pairs = (part.partition("=") for part in Path(os.path.normpath(path)).parent.parts)
    folders = {unquote(key): unquote(value) for key, equals, value in pairs if key and equals}
    cells = [None if value == _NULL else value for value in folders.values()]
    positions = replace(request, optional=request.columns).positions_in(list(folders))
    if not positions:
        return {}
    row = pl.select(pl.lit(cells[at], pl.String).alias(name) for name, at in positions.items())
    numbered = Cells(row.lazy().with_row_index(LINE, offset=1), note, unit="row")
    typed = with_types(numbered, replace(request, decimal="."), separator=",").collect()
    return {column.name: pl.lit(column.item(), column.dtype) for column in typed}
