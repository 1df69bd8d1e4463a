"""One Parquet file, as a worker reads it: by its path, or through a PyArrow dataset."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow.fs import FileSystem, LocalFileSystem

from polars_eval._inputs.errors import InputError
from polars_eval._inputs.foreign_columns import readable_type
from polars_eval.distributed._storage import StorageError, storage_errors

_READ_ERRORS = (OSError, pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException)


@dataclass(frozen=True)
class File(ABC):
    """A Parquet file that can be sent to a worker, and read there by row groups."""

    path: str

    @property
    @abstractmethod
    def filesystem(self) -> FileSystem: ...

    @abstractmethod
    def stored_schema(self) -> pl.Schema:
        """Returns the columns in the file itself, without those that its folders name."""

    @abstractmethod
    def row_group_sizes(self) -> list[int]: ...

    @abstractmethod
    def scan(self, row_groups: range) -> pl.LazyFrame: ...

    def version(self) -> tuple[int | None, int | None]:
        """Returns the file's size and modification time, which show whether it was rewritten."""
        info = self.filesystem.get_file_info(self.path)
        return info.size, info.mtime_ns

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Makes any error within the block name this file.

        A failure to read or evaluate the file becomes an `InputError`, and a transient failure of
        the storage a `StorageError`.
        """
        try:
            with storage_errors(self.path):
                yield
        except (InputError, StorageError):
            raise
        except PermissionError as error:
            raise InputError(
                f"{self.path} cannot be opened", "get access", "leave it out"
            ) from error
        except FileNotFoundError as error:
            raise InputError(
                f"{self.path} does not exist",
                "the client and every worker must see it at this path",
            ) from error
        except _READ_ERRORS as error:
            cause, _, details = str(error).strip().partition("\n")
            raise InputError(
                f"{self.path} cannot be evaluated ({cause.rstrip('.')}); "
                f"mend or leave out the file, or adapt `prepare` to it.\n{details}".strip()
            ) from error
        except Exception as error:
            error.add_note(f"This happened while evaluating {self.path}.")
            raise


@dataclass(frozen=True)
class PathFile(File):
    """A local file. `from_folders` holds the values of its Hive partition columns, as literals."""

    from_folders: Sequence[pl.Expr] = ()

    @property
    def filesystem(self) -> FileSystem:
        return LocalFileSystem()

    def stored_schema(self) -> pl.Schema:
        return self._stored(range(0)).collect_schema()

    def row_group_sizes(self) -> list[int]:
        return _row_group_sizes(pq.read_metadata(self.path, filesystem=self.filesystem))

    def scan(self, row_groups: range) -> pl.LazyFrame:
        return self._stored(row_groups).with_columns(self.from_folders)

    def _stored(self, row_groups: range) -> pl.LazyFrame:
        """Scans these row groups, through PyArrow if the file has a time zone that Polars lacks."""
        fragment = ds.ParquetFileFormat().make_fragment(self.path, self.filesystem)
        if _with_known_zones(schema := fragment.physical_schema) != schema:
            return DatasetFile(self.path, self.filesystem, fragment.format, schema).scan(row_groups)
        sizes = _row_group_sizes(fragment.metadata)
        skipped, taken = sizes[: row_groups.start], sizes[row_groups.start : row_groups.stop]
        rows = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        return rows.slice(sum(skipped), sum(taken))


@dataclass(frozen=True)
class DatasetFile(File):
    """A file of a PyArrow dataset. It holds no fragment, since pickling one may open its file.

    Attributes
    ----------
    schema
        The dataset's schema, which includes its partition columns.
    row_group_ids
        The row groups that the dataset takes from the file, if it names them.
    """

    system: FileSystem
    format: ds.ParquetFileFormat
    schema: pa.Schema
    partition: ds.Expression | None = None
    row_group_ids: Sequence[int] | None = None

    @property
    def filesystem(self) -> FileSystem:
        return self.system

    def stored_schema(self) -> pl.Schema:
        return pl.DataFrame(
            _with_known_zones(self._new_fragment().physical_schema).empty_table()
        ).schema

    def row_group_sizes(self) -> list[int]:
        sizes = _row_group_sizes(self._new_fragment().metadata)
        if self.row_group_ids is not None and len(self.row_group_ids) != len(sizes):
            raise InputError(
                f"The dataset and {self.path} differ in their row groups",
                "build the dataset again, from whole files",
            )
        return sizes

    def scan(self, row_groups: range) -> pl.LazyFrame:
        part = self._new_fragment().subset(row_group_ids=list(row_groups))
        dataset = ds.FileSystemDataset(
            [part], _with_known_zones(self.schema), part.format, self.filesystem
        )
        # Polars applies the filters itself: PyArrow's differ on NaN and null.
        return pl.scan_pyarrow_dataset(dataset, allow_pyarrow_filter=False)

    def _new_fragment(self) -> ds.ParquetFileFragment:
        """Makes a new fragment, since an old one would remember a footer that may have changed."""
        return self.format.make_fragment(self.path, self.filesystem, self.partition)


def _with_known_zones(schema: pa.Schema) -> pa.Schema:
    """Replaces each time zone that would make Polars panic, such as +05:30, with UTC."""
    return pa.schema([_in_known_zone(field) for field in schema])


def _in_known_zone(field: pa.Field) -> pa.Field:
    kind = field.type
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct([_in_known_zone(each) for each in kind]))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        as_list = pa.list_ if pa.types.is_list(kind) else pa.large_list
        return field.with_type(as_list(_in_known_zone(kind.value_field)))
    return field.with_type(readable_type(kind)) if pa.types.is_timestamp(kind) else field


def _row_group_sizes(footer: pq.FileMetaData) -> list[int]:
    return [footer.row_group(at).num_rows for at in range(footer.num_row_groups)]
