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

_READ_ERRORS = (OSError, pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException)


@dataclass(frozen=True)
class File(ABC):
    path: str

    @property
    @abstractmethod
    def filesystem(self) -> FileSystem: ...

    @abstractmethod
    def stored_schema(self) -> pl.Schema:
        """The columns in the file itself, without those that its folders name."""

    @abstractmethod
    def row_group_sizes(self) -> list[int]: ...

    @abstractmethod
    def scan(self, row_groups: range) -> pl.LazyFrame: ...

    def version(self) -> tuple[int | None, int | None]:
        """Changes when the file is rewritten."""
        info = self.filesystem.get_file_info(self.path)
        return info.size, info.mtime_ns

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except FileNotFoundError as error:
            raise InputError(
                f"{self.path} does not exist; the client and every worker must see it at this path."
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
    """`from_folders` are its Hive partition columns, as literals."""

    from_folders: Sequence[pl.Expr] = ()

    @property
    def filesystem(self) -> FileSystem:
        return LocalFileSystem()

    def stored_schema(self) -> pl.Schema:
        return self._stored().collect_schema()

    def row_group_sizes(self) -> list[int]:
        return _row_group_sizes(pq.read_metadata(self.path, filesystem=self.filesystem))

    def scan(self, row_groups: range) -> pl.LazyFrame:
        sizes = self.row_group_sizes()
        skipped, taken = sizes[: row_groups.start], sizes[row_groups.start : row_groups.stop]
        return self._stored().slice(sum(skipped), sum(taken)).with_columns(self.from_folders)

    def _stored(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.path, glob=False, hive_partitioning=False)


@dataclass(frozen=True)
class DatasetFile(File):
    """`schema` is the dataset's, which includes its partition columns."""

    fragment: ds.ParquetFileFragment
    schema: pa.Schema

    @property
    def filesystem(self) -> FileSystem:
        return self.fragment.filesystem

    def stored_schema(self) -> pl.Schema:
        return pl.DataFrame(self._afresh().physical_schema.empty_table()).schema

    def row_group_sizes(self) -> list[int]:
        sizes = _row_group_sizes(self._afresh().metadata)
        if self.fragment.num_row_groups != len(sizes):
            raise InputError(
                f"The dataset and {self.path} differ in their row groups; "
                "build the dataset again, from whole files."
            )
        return sizes

    def scan(self, row_groups: range) -> pl.LazyFrame:
        part = self._afresh().subset(row_group_ids=list(row_groups))
        dataset = ds.FileSystemDataset([part], self.schema, part.format, self.filesystem)
        # Polars applies the filters itself: PyArrow's differ on NaN and null.
        return pl.scan_pyarrow_dataset(dataset, allow_pyarrow_filter=False)

    def _afresh(self) -> ds.ParquetFileFragment:
        """A fragment remembers the footer that it once read."""
        known = self.fragment
        return known.format.make_fragment(self.path, self.filesystem, known.partition_expression)


def _row_group_sizes(footer: pq.FileMetaData) -> list[int]:
    return [footer.row_group(at).num_rows for at in range(footer.num_row_groups)]
