"""Resolves a `source` to its Parquet files. It lists folders, and reads at most one footer."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any, TypeAlias
from urllib.parse import unquote

import polars as pl
import pyarrow.dataset as ds
from pyarrow.fs import FileSelector, FileSystem, LocalFileSystem, SubTreeFileSystem

from polars_eval._inputs.errors import InputError, listing
from polars_eval.distributed._files import DatasetFile, File, PathFile
from polars_eval.distributed._storage import StorageError, storage_errors

Pattern: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Pattern | Sequence[Pattern] | ds.Dataset

_HIVE_NULLS = ("", "__HIVE_DEFAULT_PARTITION__")
# The folder in which each table format keeps its log, and the ending of a file in that folder.
_TABLE_LOGS = {
    "a Delta": ("_delta_log", ""),
    "a Hudi": (".hoodie", ""),
    "an Iceberg": ("metadata", ".metadata.json"),
}


def list_files(source: Source) -> Sequence[File]:
    files = _from_dataset(source) if isinstance(source, ds.Dataset) else _from_paths(_paths(source))
    if not files:
        raise InputError("`source` has no files", "name at least one Parquet file")
    return files


def _from_dataset(dataset: ds.Dataset) -> Sequence[File]:
    if not isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat):
        raise InputError("`source` is not a dataset of Parquet files", "write it as Parquet first")
    try:
        fragments = list(dataset.get_fragments())
    except ValueError as error:
        raise InputError(
            "`source` is a filtered dataset", "pass the whole one, and filter in prepare="
        ) from error
    system, base = dataset.filesystem, ""
    while isinstance(system, SubTreeFileSystem):
        system, base = system.base_fs, system.base_path + base
    # Absolute, since each worker has a working folder of its own.
    root = Path.cwd() if isinstance(system, LocalFileSystem) else ""
    paths = [os.path.join(root, base + fragment.path) for fragment in fragments]  # noqa: PTH118
    _refuse_table_formats(paths, system)
    files = []
    for fragment, path in zip(fragments, paths, strict=True):
        # Only a pickled fragment tells which row groups it has, mostly without opening its file.
        with storage_errors(path):
            partition, row_group_ids = fragment.__reduce__()[1][2:4]
        files.append(
            DatasetFile(path, system, fragment.format, dataset.schema, partition, row_group_ids)
        )
    return files


def _refuse_table_formats(paths: list[str], system: FileSystem) -> None:
    """Raises if a file belongs to a Delta, Hudi or Iceberg table.

    These formats keep the files of deleted rows, and only their logs tell which files those are.
    """
    if isinstance(system, LocalFileSystem):
        folders = {PurePath(folder.resolve()) for folder in {Path(path).parent for path in paths}}
    else:  # Each listing is a network request, so one partition stands for its siblings.
        folders = {PurePath(p).parent for p in {p.partition("=")[0]: p for p in paths}.values()}
    # A nameless root is left out: there a table's own reader has chosen the live files.
    for folder in sorted({f.as_posix() for at in folders for f in (at, *at.parents) if f.name}):
        for name, (log, ending) in _TABLE_LOGS.items():
            if any(path.endswith(ending) for path in _entries(f"{folder}/{log}", system)):
                raise InputError(
                    f"{folder} is {name} table, whose files may hold deleted rows",
                    "read it with a reader of that format, and use .eval or write it as plain "
                    "Parquet",
                )


def _entries(folder: str, system: FileSystem) -> list[str]:
    """Lists the paths in a folder. The list is empty if the folder is absent or unreadable."""
    try:
        with storage_errors(folder):
            return [entry.path for entry in system.get_file_info(FileSelector(folder))]
    except StorageError:
        raise
    except OSError:
        return []


def _paths(source: Source) -> list[str]:
    """Expands the source's globs, folders and file names into the absolute paths of files."""
    patterns: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    for pattern in patterns:
        if not isinstance(pattern, str | os.PathLike):
            raise InputError(
                "`source` must be a glob, a list of Parquet files or a PyArrow dataset, got "
                f"{type(pattern).__name__}",
                "for a frame, use its .eval methods",
            )
    # Absolute, since each worker has a working folder of its own.
    return [str(path.absolute()) for pattern in patterns for path in _matches(os.fspath(pattern))]


def _matches(pattern: str) -> list[Path]:
    """Lists the files that one glob, folder or file name stands for. Raises if there are none."""
    if "://" in pattern:
        raise InputError(f"{pattern} is a URL", "pass pyarrow.dataset.dataset(url) as the source")
    given = Path(pattern).expanduser()
    if given.is_dir():
        below = _files(Path(glob.escape(str(given)), "**", "*"))
        found = [path for path in below if not _is_hidden(path.relative_to(given))]
    else:
        found = [given] if given.exists() else _files(given)
    if not found:
        raise InputError(f"No file matches {pattern}", "check the path")
    return found


def _is_hidden(path: Path) -> bool:
    """Whether a path is a writer's marker or unfinished work, such as _SUCCESS or _temporary."""
    return any(part.startswith("_") and "=" not in part for part in path.parts)


def _files(pattern: Path) -> list[Path]:
    """Lists the files that match a glob. Raises if a folder that it matches cannot be opened."""
    # A glob passes over a folder that it may not open, and rows would go missing unseen.
    for level in pattern.parents:
        for folder in _glob(level) if glob.has_magic(str(level)) else []:
            if folder.is_dir() and not os.access(folder, os.R_OK | os.X_OK):
                raise InputError(f"{folder} cannot be opened", "get access", "leave it out")
    return [path for path in _glob(pattern) if not path.is_dir()]


def _glob(pattern: Path) -> list[Path]:
    return sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207 (absolute)


def _from_paths(paths: list[str]) -> Sequence[File]:
    """Makes a `File` of each path.

    Folders named `key=value` become columns, unless the files have a column of that name.
    """
    _refuse_table_formats(paths, LocalFileSystem())
    named = [_hive_values(path) for path in paths]
    if not any(named):
        return [PathFile(path) for path in paths]
    for path, keys in zip(paths, named, strict=True):
        if differing := sorted(keys.keys() ^ named[0].keys()):
            raise InputError(
                f"{path} and {paths[0]} differ in their partition folders ({listing(differing)})",
                "keep every file under the same key=value levels",
            )
    first = PathFile(paths[0])
    with first.named_in_errors():
        stored = first.stored_schema()
    # Polars infers the types from all the paths, and with a schema given it opens no file.
    types = pl.scan_parquet(paths, glob=False, hive_partitioning=True, schema={}).collect_schema()
    added = {key: dtype for key, dtype in types.items() if key not in stored}
    return [
        PathFile(path, [_literal(keys[key], dtype).alias(key) for key, dtype in added.items()])
        for path, keys in zip(paths, named, strict=True)
    ]


def _hive_values(path: str) -> dict[str, str]:
    """Returns the keys and values of the `key=value` folders in a path."""
    pairs = [folder.split("=") for folder in Path(path).parent.parts if folder.count("=") == 1]
    return {unquote(key): unquote(value) for key, value in pairs}


def _literal(text: str, dtype: pl.DataType) -> pl.Expr:
    """Parses the value in a partition folder's name into a literal of this type."""
    if text in _HIVE_NULLS:
        return pl.lit(None, dtype)
    if dtype == pl.Boolean:
        return pl.lit(text.lower() == "true")
    value = pl.Series([text])
    if isinstance(dtype, pl.Date | pl.Datetime | pl.Time):
        value = value.str.strptime(dtype)
    return pl.lit(value.cast(dtype).item(), dtype)
