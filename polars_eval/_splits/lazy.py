"""Folds for a LazyFrame, which must come out the same each time that it is collected."""

import numpy as np
import polars as pl
import polars.selectors as cs

from polars_eval._inputs.errors import InputError
from polars_eval._splits.columns import (
    Integers,
    expressions,
    read,
    require,
    require_one,
    working_name,
)
from polars_eval._splits.folds import (
    REPEAT_COLUMNS,
    check_repeat_names_are_free,
    fold_column,
    with_fold_columns,
)
from polars_eval._splits.randomness import check_key_type
from polars_eval._splits.scheme import Scheme
from polars_eval._statistics.hashing import mix


def with_lazy_folds(frame: pl.LazyFrame, scheme: Scheme, name: str) -> pl.LazyFrame:
    """Adds the fold column to the query, without reading a row.

    Unless a key decides the folds, a collect raises if its folds differ from the first collect's.
    """
    schema = frame.collect_schema()
    options = scheme._column_options()
    for option, columns in options.items():
        require(schema.names(), columns, option)
    is_repeated = getattr(scheme, "repeats", 1) > 1
    if is_repeated:
        check_repeat_names_are_free([*schema, name])
    elif "key" in options:
        return frame.with_columns(_keyed_folds(frame, scheme).alias(name))

    remembered: dict[str, int] = {}

    def add_folds(rows: pl.DataFrame) -> pl.DataFrame:
        repeats = scheme._repeats(rows)
        if "key" not in options:
            check_unchanged(_fingerprint(_identifying_columns(rows, scheme), repeats[0].tested_in))
        return with_fold_columns(rows, repeats, name)

    def check_unchanged(fingerprint: int) -> None:
        # setdefault is atomic, and collect_all may run both sides of a split at once.
        if remembered.setdefault("first", fingerprint) != fingerprint:
            raise InputError(
                "The rows of this LazyFrame, or their order, changed between two collects, so "
                "test rows would leak into training; sort by a unique column before splitting, "
                "pass key=, or collect first.\n"
                "Polars promises no row order after group_by, unique or join."
            )

    # A filter, select or head that moved ahead of the split would change it.
    return frame.map_batches(
        add_folds,
        schema={**schema, **(REPEAT_COLUMNS if is_repeated else {}), name: pl.Int32},
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
    )


def _keyed_folds(frame: pl.LazyFrame, scheme: Scheme) -> pl.Expr:
    """The fold column of a scheme with `key=`, as an expression.

    A row's fold depends only on its key, so this streams, and cannot change between collects.
    """
    keys = expressions(scheme._column_options()["key"], "key", frame.collect_schema())
    schema = frame.select(keys).collect_schema()
    require_one(schema.names(), "key")
    ((name, dtype),) = schema.items()
    check_key_type(name, dtype)
    return keys[0].map_batches(
        lambda batch: fold_column(scheme._folds_of_keys(batch.alias(working_name(name)))),
        return_dtype=pl.Int32,
        is_elementwise=True,
    )


def _identifying_columns(rows: pl.DataFrame, scheme: Scheme) -> pl.DataFrame:
    """The columns that identify what must stay in its fold: groups, times, or else whole rows."""
    for option, columns in scheme._column_options().items():
        if option in ("group", "time"):
            found = read(rows, columns, option)
            return pl.DataFrame({str(nth): column for nth, column in enumerate(found)})
    return rows


def _fingerprint(rows: pl.DataFrame, tested_in: Integers) -> int:
    """A hash of which rows went to which fold, whatever the order of the rows.

    It is never stored, so it may use Polars' own hash, which can change between versions.
    """
    # A category's physical number, unlike its text, can change between collects.
    rows = rows.with_columns(cs.categorical().cast(pl.String), cs.object().is_null())
    # A float aggregate can differ in its last bit between collects of a well-sorted frame, so
    # floats count only where the other columns cannot tell the rows apart.
    exact = rows.select(~cs.float())
    hashes = exact.hash_rows() if exact.width else None
    if hashes is None or hashes.n_unique() < rows.height:
        hashes = rows.hash_rows()
    words = mix(hashes.to_numpy(writable=True))
    return int(mix(words + tested_in.view(np.uint64)).sum())
