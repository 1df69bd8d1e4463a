"""Stable hashes and random numbers from SplitMix64 (Steele, Lea and Flood, 2014).

Polars' hashes and NumPy's generators may change between releases; this arithmetic cannot. Any edit
here moves users' rows to the other side of a split, and clusters to another bucket of a summary. A
*word* is an unsigned 64-bit integer.
"""

from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_eval._inputs.columns import is_text

UInt64s: TypeAlias = NDArray[np.uint64]

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_WORDS_IN_CACHE = 1 << 15
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], dtype=np.uint64)


def mix(words: UInt64s) -> UInt64s:
    """Scrambles each word in place, with SplitMix64's output function."""
    for start in range(0, len(words), _WORDS_IN_CACHE):
        block = words[start : start + _WORDS_IN_CACHE]
        block ^= block >> np.uint64(30)
        block *= np.uint64(0xBF58476D1CE4E5B9)
        block ^= block >> np.uint64(27)
        block *= np.uint64(0x94D049BB133111EB)
        block ^= block >> np.uint64(31)
    return words


def random_words(count: int, seed: int) -> UInt64s:
    """The first `count` outputs of SplitMix64."""
    states = np.arange(1, count + 1, dtype=np.uint64)
    states *= _GAMMA
    states += np.uint64(int(seed) % 2**64)
    return mix(states)


def another_seed(seed: int) -> int:
    """Derives a seed whose random stream is unrelated to that of `seed`."""
    return int(random_words(1, seed)[0])


def as_fractions(words: UInt64s) -> NDArray[np.float64]:
    """Converts random words to uniform floats in [0, 1)."""
    return (words >> np.uint64(11)).astype(np.float64) / 2.0**53


def hash_ids(ids: pl.Series, seed: int) -> UInt64s:
    """A random word for each text or integer, which depends only on its value and the seed."""
    salt = np.uint64(another_seed(seed))
    if is_text(ids.dtype):
        return _hash_text(ids.cast(pl.String), salt)
    return mix(ids.to_numpy().astype(np.uint64) * _GAMMA + salt)


def _hash_text(keys: pl.Series, salt: np.uint64) -> UInt64s:
    """Hashes each string by starting from its length, and mixing in eight UTF-8 bytes at a time."""
    lengths = keys.str.len_bytes().to_numpy().astype(np.int64)
    ends = lengths.cumsum()
    text = keys.str.join("").cast(pl.Binary).item() + bytes(8)
    word_at: UInt64s = np.ndarray(len(text) - 7, dtype="<u8", buffer=text, strides=(1,))

    hashes = mix(lengths.astype(np.uint64) * _GAMMA + salt)
    rows = np.flatnonzero(lengths)
    unread = lengths[rows]
    while len(rows):
        words = word_at[ends[rows] - unread] & _LOW_BYTES[np.minimum(unread, 8)]
        hashes[rows] = mix((hashes[rows] ^ words) + _GAMMA)
        rows, unread = rows[unread > 8], unread[unread > 8] - 8
    return hashes
