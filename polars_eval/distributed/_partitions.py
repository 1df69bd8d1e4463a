"""Partitions: a file, or some row groups of a large one, with the user's `prepare` applied."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval.distributed._files import File

Prepare: TypeAlias = Callable[[pl.LazyFrame], pl.LazyFrame]

PARTITION_ROWS = 4_000_000


@dataclass(frozen=True)
class Partition:
    file: File
    row_groups: range
    version: object  # the file's, when it was divided


class Reader:
    """Takes the columns from the first file, and holds every other file to them.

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
        reader = copy.copy(self)
        reader._prepare = lambda rows: step(self._prepared(rows))
        reader.schema = step(pl.LazyFrame(schema=self.schema)).collect_schema()
        return reader

    def divide(self, file: File) -> list[Partition]:
        """At least one partition, from the footer alone."""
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
        """Collect the rows inside the block, so that a failure names the file."""
        file = partition.file
        with file.named_in_errors():
            # In the first file's order, since pl.nth(0) must mean one column throughout.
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
