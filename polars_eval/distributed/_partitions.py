"""Divides files into partitions, and reads each with the user's `prepare` applied."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval.distributed._files import File

Prepare: TypeAlias = Callable[[pl.LazyFrame], pl.LazyFrame]

PARTITION_ROWS = 4_000_000  # the most rows in a partition, unless one row group has more


@dataclass(frozen=True)
class Partition:
    """The rows that one task reads: a whole file, or consecutive row groups of a large one."""

    file: File
    row_groups: range
    version: object  # the file's version when it was divided


class Reader:
    """Reads partitions, and checks that every file has the same columns as the first.

    Attributes
    ----------
    schema
        The columns of every partition, once it is prepared.
    """

    def __init__(self, first: File, prepare: Prepare | None) -> None:
        if prepare is not None and not callable(prepare):
            raise InputError(
                f"`prepare` must be a function of a LazyFrame, got {type(prepare).__name__}",
                "write prepare=lambda rows: rows.filter(...)",
            )
        self._first, self._prepare, self._most_rows = first.path, prepare, PARTITION_ROWS
        with first.named_in_errors():
            self._stored = first.stored_schema()
            self._scanned = first.scan(range(0)).collect_schema()
            self.schema = self._prepared(pl.LazyFrame(schema=self._scanned)).collect_schema()

    def followed_by(self, step: Prepare) -> "Reader":
        """Returns a reader that also applies `step`, after the user's `prepare`."""
        reader = copy.copy(self)
        reader._prepare = lambda rows: step(self._prepared(rows))
        reader.schema = step(pl.LazyFrame(schema=self.schema)).collect_schema()
        return reader

    def divide(self, file: File) -> list[Partition]:
        """Checks a file's columns and divides it into at least one partition, from its footer."""
        with file.named_in_errors():
            version = file.version()
            self._check_columns(file, file.stored_schema(), self._stored)
            sizes = file.row_group_sizes()
        partitions, start, n_rows = [], 0, 0
        for at, size in enumerate(sizes):
            if n_rows and n_rows + size > self._most_rows:
                partitions.append(Partition(file, range(start, at), version))
                start, n_rows = at, 0
            n_rows += size
        return [*partitions, Partition(file, range(start, len(sizes)), version)]

    @contextmanager
    def rows(self, partition: Partition) -> Iterator[pl.LazyFrame]:
        """Yields a partition's prepared rows, and raises afterwards if the file has changed.

        Collect the rows inside the block, so that a failure names the file.
        """
        file = partition.file
        with file.named_in_errors():
            # Use the first file's column order, since pl.nth(0) must mean one column throughout.
            rows = self._prepared(file.scan(partition.row_groups).select(_columns(self._scanned)))
            self._check_columns(file, rows.collect_schema(), self.schema)
            yield rows.select(_columns(self.schema))
            if file.version() != partition.version:
                raise InputError(
                    f"{file.path} changed during the run", "run again once it is final"
                )

    def _prepared(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        prepared = rows if self._prepare is None else self._prepare(rows)
        if not isinstance(prepared, pl.LazyFrame | pl.DataFrame):
            raise InputError(
                f"`prepare` returned {type(prepared).__name__}", "make it return the LazyFrame"
            )
        return prepared.lazy()

    def _check_columns(
        self, file: File, found: Mapping[str, pl.DataType], expected: Mapping[str, pl.DataType]
    ) -> None:
        for name in {**expected, **found}:
            here, there = (schema.get(name, "absent") for schema in (found, expected))
            if here != there:
                raise InputError(
                    f"Column {name!r} is {here} in {file.path} but {there} in {self._first}",
                    "write every file with the same schema",
                )


def _columns(schema: pl.Schema) -> pl.Expr:
    return pl.selectors.by_name(schema.names())
