"""Files of predictions, as programs write them and as people save them, to one LazyFrame."""

from polars_eval._cli.reading.files import FileError, read_files
from polars_eval._cli.reading.request import Request

__all__ = ["FileError", "Request", "read_files"]
