"""Whether a group has enough rows for an interval, counted in the kinds that its metric needs."""

from dataclasses import replace

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats
from polars_eval._formulas.tolerances import COUNT_ROUNDING
from polars_eval._formulas.weights import effective_size
from polars_eval._inference.row_kinds import HAS_WEIGHT, POSITIVE, RowKind, needed_rows
from polars_eval._inference.sample import Sample
from polars_eval._statistics.entries import GROUP, WEIGHT, per_group, sum_groups
from polars_eval._statistics.units import CLUSTER, COPIES, copies_of

FEW = 30  # the usual rule of thumb for a normal approximation
NEAR_THE_END = "the AUC is near 0 or 1 for so few rows, so the interval is likely too narrow"
_FEWEST_TIMES, _FEW_TIMES = 3, 8
_TOO_FEW_TIMES = "too few distinct times for an interval ({})"
_FEW_TIMES_NOTE = "few distinct times ({}), so the interval is rough"
_FEWEST_BLOCKS, _FEW_BLOCKS = 1.2, 2.5  # effective numbers; one block then has 90% or half of all
_AT_ONE_TIME = "nearly all rows that decide the metric are of one time, too few for an interval"
_AT_FEW_TIMES = "most rows that decide the metric are of one or two times, so the interval is rough"
_FEW_MISRANKED = 5  # rows of the rarer class; our choice, measured in benchmarks/hard_cases.py


def is_few(effective: Floats) -> Bools:
    """Whether an effective sample size is too small for a large-sample interval."""
    return effective < FEW - COUNT_ROUNDING


def is_near_end(aucs: Floats, rarer: Floats) -> Bools:
    """Whether an AUC is so near 0 or 1 that its variance rests on a few misranked rows.

    A sample that lacks those rows has both too good an AUC and too small a variance. `aucs` has a
    row per metric, and `rarer` is the effective size of the rarer class.
    """
    misranked: Floats = rarer * np.minimum(aucs, 1 - aucs).max(axis=0)
    return misranked < _FEW_MISRANKED - COUNT_ROUNDING


def rarer_class(sample: Sample) -> Floats:
    """Each group's effective number of rows, or of clusters, in the rarer of its two classes."""
    classes = (RowKind("rows", where) for where in (pl.col(POSITIVE), ~pl.col(POSITIVE)))
    return np.asarray(
        np.minimum(*(_size(sample, each)["effective"].to_numpy() for each in classes))
    )


def shortage(sample: Sample) -> pl.DataFrame:
    """Gives each group two notes: `too_few` if it can have no interval, `few` if a narrow one."""
    kinds = needed_rows(sample.metrics, sample.noun)
    if CLUSTER in sample.rows:
        kinds = [RowKind(sample.noun, HAS_WEIGHT), *kinds]
    too_few: list[pl.Expr] = []
    few: list[pl.Expr] = []
    if times := sample.dependence.times:
        n_times = pl.lit(pl.Series(times.counts))
        too_few.append(pl.when(n_times < _FEWEST_TIMES).then(pl.format(_TOO_FEW_TIMES, n_times)))
        few.append(pl.when(n_times < _FEW_TIMES).then(pl.format(_FEW_TIMES_NOTE, n_times)))
        n_blocks = pl.lit(pl.Series(sample.dependence.effective_blocks))
        too_few.append(pl.when(n_blocks < _FEWEST_BLOCKS).then(pl.lit(_AT_ONE_TIME)))
        few.append(pl.when(n_blocks < _FEW_BLOCKS).then(pl.lit(_AT_FEW_TIMES)))
    for kind in kinds:
        count, effective = map(pl.lit, _size(sample, kind))
        noun = kind.noun
        if CLUSTER in sample.rows:
            noun = sample.clusters_noun + ("" if noun == sample.noun else f" with {noun}")
        if kind.essential:
            problem = pl.format(f"too few {noun} for an interval ({{}})", count)
            too_few.append(pl.when(count < 2).then(problem))
        in_effect = pl.format("{} in effect", effective.floor().cast(pl.Int64))
        size = pl.when(count < FEW).then(count.cast(pl.String)).otherwise(in_effect)
        warning = pl.format(f"few {noun} ({{}}), so the interval is likely too narrow", size)
        few.append(pl.when(effective < FEW - COUNT_ROUNDING).then(warning))
    if (k := sample.metrics[0].declared.top_rows) and k < FEW:
        few.append(pl.lit(f"few rows in the top k ({k}), so the interval is likely too narrow"))
    return pl.select(too_few=pl.coalesce(too_few), few=pl.coalesce(few))


def _size(sample: Sample, kind: RowKind) -> pl.DataFrame:
    """Counts a kind of row in each group, or the clusters that hold it, plainly and in effect."""
    rows, offsets, clusters = sample.rows, sample.offsets, sample.dependence.clusters
    if kind.in_each:
        keys = [GROUP, *kind.in_each]
        by_value = rows.sort(keys).with_columns(_owner=GROUP, **{GROUP: pl.struct(keys).rle_id()})
        owners = by_value.unique(GROUP, maintain_order=True).select(**{GROUP: "_owner"})
        apart = replace(sample, rows=by_value, n_groups=owners.height)
        sizes = owners.hstack(_size(apart, replace(kind, in_each=())))
        return per_group(sizes.group_by(GROUP).min(), sample.n_groups)
    is_weighted = sample.metrics[0].rows.weight is not None and COPIES not in rows
    if kind.where is HAS_WEIGHT and not (clusters or is_weighted):
        return pl.DataFrame({"count": sample.sizes.astype(np.int64), "effective": sample.sizes})
    is_of_kind = rows.select(kind.where.fill_null(False)).to_series().to_numpy()
    copies = is_of_kind * copies_of(rows) if COPIES in rows else is_of_kind
    weight = rows[WEIGHT].to_numpy() * copies if is_weighted else copies
    if clusters:
        weight, offsets = clusters.sums(weight.astype(np.float64)), clusters.offsets
        copies = weight > 0
    count = effective = sum_groups(copies.astype(np.float64), offsets)
    if clusters or is_weighted:
        with np.errstate(invalid="ignore"):
            effective = np.nan_to_num(
                effective_size(sum_groups(weight, offsets), sum_groups(weight**2, offsets))
            )
    return pl.DataFrame({"count": count.astype(np.int64), "effective": effective})
