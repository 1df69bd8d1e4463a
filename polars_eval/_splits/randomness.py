"""The seeds of repeated splits, and the hashes of a split's keys."""

import polars as pl

from polars_eval._inputs.columns import is_text
from polars_eval._inputs.errors import InputError
from polars_eval._splits.columns import refuse_nulls
from polars_eval._statistics.hashing import UInt64s, another_seed, hash_ids, random_words


def seeds_from(seed: int, count: int) -> list[int]:
    """Returns a seed for each of `count` repeats: the given seed, and then unrelated ones.

    With consecutive seeds, repeat 1 of seed 0 would be the same split as repeat 0 of seed 1.
    """
    return [seed, *random_words(count - 1, another_seed(seed)).tolist()]


def hash_keys(keys: pl.Series, seed: int) -> UInt64s:
    """Hashes each id to 64 random bits, which depend only on the id's value and the seed."""
    check_key_type(keys.name, keys.dtype)
    refuse_nulls(keys, "key")
    return hash_ids(keys, seed)


def check_key_type(name: str, dtype: pl.DataType) -> None:
    if dtype in (pl.Int128, pl.UInt128) or not (dtype.is_integer() or is_text(dtype)):
        raise InputError(
            f"The key column {name!r} is {dtype}",
            "cast it to String or to an integer type of at most 64 bits",
        )
