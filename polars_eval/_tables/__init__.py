"""Results as tables for people to read."""

from polars_eval._tables.readable import ReadableTable, table

__all__ = ["ReadableTable", "table"]
