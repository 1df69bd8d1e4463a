"""The data of a saved summary, and its Parquet file, which docs/summary-format.md describes."""

import io
import json
import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from polars_eval._files import write_atomically
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.labels import Label
from polars_eval._messages import python
from polars_eval._statistics.names import StatisticName
from polars_eval._stored.format_1 import is_optional, stored_name
from polars_eval._stored.recipe import Recipe

FORMAT = 1
_METADATA, _CHECKSUM = b"polars_eval", b"polars_eval_crc32"


@dataclass(frozen=True)
class Stored:
    """The statistics from one or more runs of `summarize` with the same arguments.

    Attributes
    ----------
    recipe
        Those arguments.
    frame
        The user's keys under their own names, the summary's own keys, and the statistics.
    columns
        The frame's column for each name of a statistic.
    unfit
        The reason, for each model and metric, why that metric could not use the prediction.
    labels
        Some labels of the runs that lacked the `positive` class, for an error if all did.
    runs
        The id of each call of `summarize` that went into the summary.
    origin
        The summary's name in an error, such as the path of its file.
    """

    recipe: Recipe
    frame: pl.DataFrame
    columns: Mapping[str, str]
    unfit: Mapping[str, str]
    labels: Sequence[Label]
    runs: Sequence[str]
    origin: str = ""

    def statistic(self, name: StatisticName, *, strict: bool = False) -> pl.Series | None:
        """Returns the column of a statistic.

        If the file lacks it, the result is None; or, unless `strict`, a column of nulls for an
        optional statistic.
        """
        column = self.columns.get(stored_name(name), "")
        if column in self.frame:
            return self.frame[column]
        if strict or not is_optional(name):
            return None
        return pl.repeat(None, self.frame.height, eager=True)

    def write(self, path: str | os.PathLike[str]) -> None:
        if (target := Path(path).expanduser()).is_dir():
            raise InputError(f"{target} is a folder", "name the file to write")
        write_atomically(target, self._as_parquet)

    def _as_parquet(self) -> bytes:
        import pyarrow.parquet as pq

        about = {"format": FORMAT, "arguments": self.recipe.data, "statistics": self.columns}
        text = json.dumps(
            {**about, "unfit": self.unfit, "labels": self.labels, "runs": self.runs}
        ).encode()
        table = self.frame.to_arrow(compat_level=pl.CompatLevel.oldest())
        table = table.replace_schema_metadata({_METADATA: text, _CHECKSUM: str(zlib.crc32(text))})
        file = io.BytesIO()
        pq.write_table(table, file, compression="zstd", write_page_checksum=True)
        return file.getvalue()

    @classmethod
    def read(cls, path: Path) -> Self:
        """Reads a file and verifies its checksums. Any damage raises an `InputError`."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(path, page_checksum_verification=True) as file:
                metadata = file.metadata.metadata or {}
                if _METADATA not in metadata:
                    maker = python(
                        "summarize(...).write_parquet(path)", shell="polars-eval summarize"
                    )
                    raise InputError(f"{path} is no summary", "make one with " + maker)
                about = json.loads(metadata[_METADATA])
                _check_format(about["format"], path)
                if str(zlib.crc32(metadata[_METADATA])).encode() != metadata.get(_CHECKSUM):
                    raise ValueError("its metadata fails the checksum")
                recipe = Recipe(about["arguments"])
                frame = pl.DataFrame(file.read())
            # A copy, since Arrow's buffers are far larger than what they hold.
            frame = frame[np.arange(frame.height)]
            keys = [frame[name].cast(dtype) for name, dtype in recipe.keys.items()]
            return cls(
                recipe,
                frame.with_columns(keys),
                about["statistics"],
                about["unfit"],
                about["labels"],
                about["runs"],
                str(path),
            )
        except InputError:
            raise
        except (
            OSError,
            ValueError,
            LookupError,
            TypeError,
            pa.ArrowException,
            pl.exceptions.PolarsError,
        ) as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise InputError(
                f"{path} is damaged, or no summary ({cause})",
                "summarise those rows again",
                "leave it out",
            ) from error


def _check_format(number: int, path: Path) -> None:
    if number > FORMAT:
        raise InputError(
            f"{path} has format {number}, and this version reads up to {FORMAT}",
            "upgrade polars_eval",
        )
