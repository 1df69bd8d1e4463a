"""Sorts scores from high to low within each group, all groups in one call.

NumPy sorts plain values several times as fast as it sorts indices, so what must travel with a
score (its label, or its row number) is packed into the score's low bits.
"""

import math
import timeit
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_eval._formulas.arrays import Bools, Floats, Ints

# These sizes are our choices. They affect only speed.
BLOCK = 1 << 18  # few enough values to stay in cache, and enough that threads seldom swap the GIL
_FEWEST_FOR_THREADS = 1 << 18
_FEWEST_TO_TIME_SORTS = 1 << 20
_TIMED_SORT_SIZE = 1 << 16

T = TypeVar("T")


def side_by_side(work: Callable[[Any], T], parts: Sequence[Any], size: int) -> list[T]:
    """Calls `work` on each part, in threads if `size` is large, and returns the results in order.

    `work` may use NumPy only: Polars would hang in these threads.
    """
    if size < _FEWEST_FOR_THREADS or pl.thread_pool_size() == 1:
        return [work(part) for part in parts]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, parts))


def in_threads(work: Callable[[int, int], T], cuts: Sequence[int]) -> list[T]:
    """Calls `work(start, stop)` for each pair of neighbouring cuts, in threads for many items."""
    return side_by_side(lambda span: work(*span), list(pairwise(cuts)), cuts[-1])


def in_blocks(work: Callable[[slice], None], n: int) -> None:
    """Calls `work` on slices of at most BLOCK items that cover range(n), in threads if large."""

    def run(start: int, stop: int) -> None:
        for at in range(start, stop, BLOCK):
            work(slice(at, min(at + BLOCK, stop)))

    in_threads(run, even_cuts(n))


def sort_labels(score: Floats, positive: Bools, offsets: Ints) -> tuple[Bools, Bools] | None:
    """Sorts the labels by falling score, and marks the entries whose next score differs.

    A float scaled to below 1 has a spare exponent bit; shifting it out makes room for the label.
    Returns None if the scores span so wide a range that scaling would round some.
    """
    n, few = len(score), score[:: len(score) // 256 + 1]
    packed = None
    with np.errstate(over="ignore"):
        if n >= _FEWEST_FOR_THREADS and (few.astype(np.float32) == few).all():
            packed = _pack_labels(score, positive, np.float32)  # half the bytes to sort
    if packed is None and (packed := _pack_labels(score, positive, np.float64)) is None:
        return None
    bits = _sort_groups(packed, offsets).view(f"u{packed.itemsize}")

    labels, differs = np.empty(n, dtype=np.bool_), np.ones(n, dtype=np.bool_)

    def unpack(rows: slice) -> None:
        np.bitwise_and(bits[rows], 1, out=labels[rows].view(np.uint8), casting="unsafe")
        following = bits[rows.start + 1 : rows.stop + 1]
        rows = slice(rows.start, rows.start + len(following))
        np.greater(bits[rows] ^ following, 1, out=differs[rows])

    in_blocks(unpack, n)
    return labels, differs


def _pack_labels(score: Floats, positive: Bools, width: type[np.floating]) -> NDArray[Any] | None:
    """Packs each score and label into one float, or returns None if that would round a score.

    The floats rise as the scores fall, and hold the label in their last bit.
    """
    exponent = math.frexp(max(score.max(initial=0.0), -score.min(initial=0.0)))[1]
    scale, packed = -math.ldexp(1.0, -max(exponent, 0)), np.empty(len(score), dtype=width)
    bits = packed.view(f"u{packed.itemsize}")
    magnitude = np.iinfo(bits.dtype).max >> 1

    def pack(rows: slice) -> None:
        with np.errstate(under="raise"):
            if width is np.float64:
                np.multiply(score[rows], scale, out=packed[rows])
            else:
                packed[rows] = scaled = score[rows] * scale
                if (packed[rows] != scaled).any():
                    raise FloatingPointError
        packed[rows] += 0.0  # -0.0 becomes 0.0
        bits[rows] += bits[rows] & magnitude
        bits[rows] |= positive[rows]

    try:
        in_blocks(pack, len(score))
    except FloatingPointError:
        return None
    return packed


def sort_order(score: Floats, offsets: Ints) -> tuple[Ints, Floats]:
    """The row numbers in order of falling score, and the scores in that order."""
    n = len(score)
    if n == 0:
        return np.empty(0, dtype=np.int64), score
    top, bottom = ordered_bits(np.array([score.max(), score.min()]))
    spare = np.uint64(64 - max(1, int(top - bottom).bit_length()))
    row_bits = np.uint64((1 << n.bit_length()) - 1)
    packed = np.empty(n, dtype=np.uint64)

    def pack(rows: slice) -> None:
        leading = ((top - ordered_bits(score[rows])) << spare) & ~row_bits
        packed[rows] = leading | np.arange(rows.start, rows.stop, dtype=np.uint64)

    in_blocks(pack, n)
    packed = _sort_groups(packed, offsets)

    # Row numbers took the last bits, so scores that differ only there are not yet in order.
    alike = np.zeros(n, dtype=np.bool_)

    def compare(rows: slice) -> None:
        following = slice(rows.start + 1, rows.stop + 1)
        np.less_equal(packed[rows] ^ packed[following], row_bits, out=alike[following])

    in_blocks(compare, n - 1)
    alike[offsets[offsets < n]] = False
    packed &= row_bits
    order = packed.view(np.int64)
    ordered = gather(score, order)
    later = np.flatnonzero(alike)
    if np.any(ordered[later] > ordered[later - 1]):
        is_in_run = alike.copy()
        is_in_run[later - 1] = True
        rows = np.flatnonzero(is_in_run)
        mended = rows[np.lexsort((-ordered[rows], np.cumsum(~alike[rows])))]
        order[rows], ordered[rows] = order[mended], ordered[mended]
    return order, ordered


def gather(values: NDArray[Any], order: Ints) -> NDArray[Any]:
    """Returns `values[order]`, using threads for large arrays."""
    gathered = np.empty(len(order), dtype=values.dtype)
    in_threads(
        lambda start, stop: values.take(order[start:stop], out=gathered[start:stop], mode="clip"),
        even_cuts(len(order)),
    )
    return gathered


def ordered_bits(score: Floats) -> NDArray[np.uint64]:
    """Maps floats to unsigned integers that sort in the same order."""
    bits = (score + 0.0).view(np.int64)
    return (bits ^ ((bits >> 63) | np.int64(-(1 << 63)))).view(np.uint64)


def even_cuts(n: int) -> list[int]:
    """The boundaries that split n items evenly between threads, or [0, n] if n is small."""
    parts = pl.thread_pool_size() if n >= _FEWEST_FOR_THREADS else 1
    return [n * part // parts for part in range(parts + 1)]


@cache
def numpy_sorts_faster() -> bool:
    """Whether NumPy sorts faster than Polars on this machine, as timed once on random integers.

    NumPy is far faster if it can use vector instructions. Polars is faster if NumPy cannot, or
    where those are slow, as on AMD Zen 4.
    """
    words = np.random.default_rng(0).integers(1 << 62, size=_TIMED_SORT_SIZE)

    def seconds(sort: Callable[[], object]) -> float:
        return min(timeit.repeat(sort, number=1, repeat=5))

    on_one_thread = partial(pl.Series(words).sort, multithreaded=False)
    return seconds(partial(np.sort, words)) < seconds(on_one_thread)


def _sort_groups(values: NDArray[Any], offsets: Ints) -> NDArray[Any]:
    """Sorts each group's values in place, ascending. NumPy and Polars give the same bits."""
    is_large = len(values) >= _FEWEST_TO_TIME_SORTS
    if is_large and len(values) >= _TIMED_SORT_SIZE * len(offsets) and not numpy_sorts_faster():
        _sort_with_polars(values, offsets)
    else:
        _sort_with_numpy(values, offsets)
    return values


def _sort_with_polars(values: NDArray[Any], offsets: Ints) -> None:
    """Sorts each group in place with Polars.

    Floats are sorted as integers, which is faster. That puts negative floats in reverse order, so
    they are flipped afterwards.
    """
    keys = values.view(f"i{values.itemsize}") if values.dtype.kind == "f" else values
    for first, last in pairwise(offsets.tolist()):
        ordered = pl.Series(keys[first:last]).sort().to_numpy()
        zero = int(np.searchsorted(ordered, ordered.dtype.type(0)))
        keys[first : first + zero], keys[first + zero : last] = ordered[:zero][::-1], ordered[zero:]


def _sort_with_numpy(values: NDArray[Any], offsets: Ints) -> None:
    # Partition a group that straddles a cut, so that threads sort its sides apart.
    cuts = even_cuts(len(values))
    for cut in cuts[1:-1]:
        at = int(np.searchsorted(offsets, cut))
        if offsets[at] != cut:
            values[offsets[at - 1] : offsets[at]].partition(cut - offsets[at - 1])
            offsets = np.insert(offsets, at, cut)

    def sort(start: int, stop: int) -> None:
        for first, last in pairwise(offsets[(offsets >= start) & (offsets <= stop)].tolist()):
            values[first:last].sort()

    # Threads would only compete for the GIL between the sorts of small groups.
    in_threads(sort, cuts if len(values) > 500 * len(offsets) else [0, len(values)])
