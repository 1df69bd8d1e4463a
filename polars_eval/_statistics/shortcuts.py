"""Shrinks a large ranking before it is sorted, without changing any of its readings."""

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats, Ints
from polars_eval._statistics.entries import WEIGHT, Entries
from polars_eval._statistics.sorting import BLOCK, even_cuts, in_threads

# These sizes are our choices. They affect only speed.
_FEWEST_ENTRIES = 1 << 18
_SAMPLE_SIZE = 1 << 13
_RARE_SHARE = 1 / 32
_CELLS_PER_POSITIVE = 16
_SLOT_BITS, _HASH_MULTIPLIER = 15, np.uint64(0x9E3779B97F4A7C15)


def fewer_entries(entries: Entries) -> Entries:
    """Returns equivalent but fewer entries, if scores are often tied or positives are rare.

    Only one large, unweighted group is shrunk. Any other entries are returned unchanged.
    """
    frame = entries.frame
    if entries.n_groups > 1 or WEIGHT in frame or frame.height < _FEWEST_ENTRIES:
        return entries
    common = frame["score"].gather_every(frame.height // _SAMPLE_SIZE).unique()
    if len(common) < _SAMPLE_SIZE / 2:
        fewer = _count_common_scores(frame, common.to_numpy())
    elif 0 < frame["positive"].sum() < _RARE_SHARE * frame.height:
        fewer = _merge_runs_of_negatives(frame)
    else:
        return entries
    return entries if fewer is frame else Entries(fewer, np.array([0, fewer.height]))


def _count_common_scores(frame: pl.DataFrame, common: Floats) -> pl.DataFrame:
    """Merges the rows that have one of the `common` scores, by counting them in a hash table.

    The other rows are kept, each with a weight of 1.
    """
    score, positive = frame["score"].to_numpy(), frame["positive"].to_numpy()

    def slot_of(scores: Floats) -> Ints:
        return (scores.view(np.uint64) * _HASH_MULTIPLIER >> np.uint64(64 - _SLOT_BITS)).view(
            np.int64
        )

    table, is_kept = np.full(1 << _SLOT_BITS, np.nan), np.empty(len(score), dtype=np.bool_)
    table[slot_of(common)] = common

    def count(start: int, stop: int) -> Floats:
        counts = np.zeros(2 * len(table) + 1)
        for rows in _blocks(start, stop):
            slot = slot_of(score[rows])
            np.not_equal(table.take(slot), score[rows], out=is_kept[rows])
            slot += slot + positive[rows]
            slot[is_kept[rows]] = len(counts) - 1
            counts += np.bincount(slot, minlength=len(counts))
        return counts[:-1]

    counts = np.sum(in_threads(count, even_cuts(len(score))), axis=0)
    filled = np.flatnonzero(counts)
    counted = {"score": table[filled // 2], "positive": filled % 2 == 1, WEIGHT: counts[filled]}
    kept = frame.select("score", "positive").filter(pl.Series(is_kept))
    return pl.concat([pl.DataFrame(counted), kept.with_columns(pl.lit(1.0).alias(WEIGHT))])


def _blocks(start: int, stop: int) -> list[slice]:
    return [slice(at, min(at + 2 * BLOCK, stop)) for at in range(start, stop, 2 * BLOCK)]


def _merge_runs_of_negatives(frame: pl.DataFrame) -> pl.DataFrame:
    """Merges runs of negatives, since no reading distinguishes those between two positives.

    The range of the positives' scores is divided into equal cells. The rows of a cell with a
    positive are kept, and each run of other cells becomes one entry. The entries get new scores in
    the same order. If this would save little, `frame` itself is returned.
    """
    score, positives = (
        frame["score"].to_numpy(),
        frame["score"].filter(frame["positive"]).to_numpy(),
    )
    low, n_cells = positives.min(), min(_CELLS_PER_POSITIVE * len(positives), 1 << 22)
    with np.errstate(all="ignore"):
        scale = n_cells / (positives.max() - low)
    if not 0 < scale < np.inf:
        return frame

    def cell_of(scores: Floats) -> Ints:
        with np.errstate(over="ignore"):
            cells = scores - low
            cells *= scale
        cells += 1
        return np.asarray(cells.clip(0, n_cells + 2, out=cells), dtype=np.int64)

    has_positive = np.zeros(n_cells + 3, dtype=np.bool_)
    has_positive[cell_of(positives)] = True
    # Cells with a positive have odd places, and the runs between them even ones.
    place = 2 * has_positive.cumsum(dtype=np.int32) - has_positive
    n_places, is_kept = int(place[-1]) + 1, np.empty(len(score), dtype=np.bool_)

    def count(start: int, stop: int) -> Floats:
        counts = np.zeros(n_places)
        for rows in _blocks(start, stop):
            places = place.take(cell_of(score[rows]))
            np.bitwise_and(places, 1, out=is_kept[rows].view(np.uint8), casting="unsafe")
            counts += np.bincount(places, minlength=n_places)
        return counts

    runs = np.sum(in_threads(count, even_cuts(len(score))), axis=0)[::2]
    if runs.sum() < 0.75 * len(score):  # the scores crowd into few cells
        return frame
    kept = frame.select("score", "positive").filter(pl.Series(is_kept)).sort("score")
    scores = kept["score"].to_numpy()
    # A run lies just below the kept rows of the next cell.
    rank = np.cumsum(np.append(True, scores[1:] != scores[:-1]))
    first_above = np.searchsorted(place.take(cell_of(scores)), 2 * np.arange(len(runs)))
    between = np.append(rank, rank[-1] + 1)[first_above] - 0.5
    counted = pl.DataFrame({"score": between, "positive": False, WEIGHT: runs}).filter(runs > 0)
    own = kept.with_columns(pl.lit(1.0).alias(WEIGHT), score=rank.astype(np.float64))
    return pl.concat([own, counted])
