"""Deals rows, or whole clusters, into buckets at random."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from polars_eval._inputs.columns import Column
from polars_eval._messages import CAST
from polars_eval._statistics.entries import BUCKET, N_BUCKETS
from polars_eval._statistics.hashing import as_fractions, hash_ids

PLACE = "_place"  # a cluster's random place within its bucket, from 0 to 1


@dataclass(frozen=True)
class Buckets:
    """Adds each row's BUCKET, from a hash of its position or of its cluster.

    The values in a row play no part, or tied rows would always share a bucket.

    Attributes
    ----------
    within
        Keys within whose groups positions are counted. Naming any holds the rows in memory.
    model
        The model column of the long form. Each model's rows are then dealt alike, as in wide form.
    """

    cluster: Column | None
    seed: int
    within: Sequence[str] = ()
    model: Column | None = None

    def __post_init__(self) -> None:
        if self.cluster and (isinstance(self.cluster.dtype, pl.List | pl.Array | pl.Object)):
            raise self.cluster.wrong_type("one id a row", CAST + " it to String")

    def __call__(self, rows: pl.LazyFrame, partition: int) -> pl.LazyFrame:
        """Deals one partition's rows, with a seed of its own so that small partitions differ."""
        if self.cluster is None:
            rows, ids = rows.with_row_index(PLACE), pl.col(PLACE)
            if self.within:
                group = pl.struct(self.within).first()
                start = group.map_batches(_first_ids, pl.UInt64, is_elementwise=True)
                ids = start + pl.int_range(pl.len(), dtype=pl.UInt64)
                ids = ids.over(*self.within, *([self.model.key] if self.model else []))
                rows, ids = rows.with_columns(ids.alias(PLACE)), pl.col(PLACE)
            seed = self.seed + (partition << 32)
        else:
            ids, seed = _as_ids(self.cluster), self.seed
        drawn = ids.map_batches(partial(_fractions, seed=seed), pl.Float64, is_elementwise=True)
        place = pl.col(PLACE)
        return rows.with_columns((drawn * N_BUCKETS).alias(PLACE)).with_columns(
            place.cast(pl.UInt8).alias(BUCKET), (place - place.floor()).cast(pl.Float32)
        )


def _fractions(ids: pl.Series, seed: int) -> pl.Series:
    return pl.Series(as_fractions(hash_ids(ids, seed)))


def _first_ids(groups: pl.Series) -> pl.Series:
    """Draws the id of each group's first row from the values of its keys, whatever their types."""
    keys = groups.struct.unnest()
    plain = keys.with_columns(
        pl.selectors.numeric().cast(pl.Float64),
        (pl.selectors.date() | pl.selectors.datetime()).dt.epoch("us"),
        pl.selectors.duration().dt.total_microseconds(),
    )
    return pl.Series(hash_ids(pl.Series(map(repr, plain.iter_rows()), dtype=pl.String), 0) // 2)


def _as_ids(cluster: Column) -> pl.Expr:
    """Turns a cluster column into integers or text to hash.

    Nulls are filled here. A row that counts and has no cluster is refused by a value check.
    """
    ids, dtype = cluster.values, cluster.dtype
    if dtype.is_temporal() or (dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128)):
        return ids.to_physical().fill_null(0)
    if isinstance(dtype, pl.Struct):
        return ids.struct.json_encode()
    return (ids.bin.encode("hex") if dtype == pl.Binary else ids.cast(pl.String)).fill_null("")
