"""Reads files of predictions, as programs write them and people save them, into one LazyFrame."""

from polars_eval._cli.reading.files import read_files
from polars_eval._cli.reading.request import ReadRequest

__all__ = ["ReadRequest", "read_files"]
