"""Files of predictions, as programs write them and as people save them, to one LazyFrame."""

from polars_eval._cli.reading.files import read_files
from polars_eval._cli.reading.request import ReadRequest

__all__ = ["ReadRequest", "read_files"]
