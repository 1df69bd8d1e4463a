"""Whether a group has enough rows for an interval, counted in the kinds that its metric needs.

A recall needs positives, for example, and any number of negatives will not make up for them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats
from polars_eval._formulas.tolerances import COUNT_ROUNDING
from polars_eval._formulas.weights import effective_size
from polars_eval._inference.sample import CLASS, OF_ROW, POSITIVE, Sample
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._statistics.entries import GROUP, WEIGHT, per_group
from polars_eval._statistics.units import CLUSTER, copies_in

FEW = 30  # the usual rule of thumb for a normal approximation
NEAR_THE_END = "the AUC is near 0 or 1 for so few rows, so the interval is likely too narrow"
_FEW_MISRANKED = 5  # rows of the rarer class; our choice, measured in benchmarks/hard_cases.py


@dataclass(frozen=True)
class RowKind:
    """A kind of row that a metric needs, such as positives.

    Attributes
    ----------
    noun, where
        What a note calls these rows, and the condition that picks them from a sample.
    essential
        Whether there can be no interval without two of them.
    in_each
        Columns within whose values they are counted apart. The smallest count then stands.
    """

    noun: str
    where: pl.Expr
    essential: bool = True
    in_each: tuple[str, ...] = ()


_HAS_WEIGHT = pl.col(WEIGHT) > 0
_RAREST = RowKind("rows of the rarest class", _HAS_WEIGHT, essential=False, in_each=(CLASS,))


def needed_rows(metrics: Sequence[BoundMetric], noun: str = "rows") -> list[RowKind]:
    """Lists the kinds of row that one metric needs, or two that are compared."""
    metric, any_row = metrics[0], RowKind(noun, _HAS_WEIGHT)
    if metric.declared.form == "proportion":
        own = RowKind(f"{noun} in the denominator", pl.col(OF_ROW).is_not_null())
        of_reference = f"{noun} in the reference's denominator"
        return [own, *(RowKind(of_reference, other.value.is_not_null()) for other in metrics[1:])]
    if metric.positives is None:
        return [any_row, _RAREST] if metric.class_weighting == "equal" else [any_row]
    essential = metric.declared.form is None and metric.declared.family.task != "probability"
    classes = [RowKind("positives", pl.col(POSITIVE), essential)]
    classes += [RowKind("negatives", ~pl.col(POSITIVE), essential)]
    return classes if essential else [any_row, *classes]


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
    sizes = _size(sample.rows, RowKind("rows", _HAS_WEIGHT, in_each=(POSITIVE,)), "size")
    found = per_group(sizes.collect(engine="in-memory"), sample.n_groups)
    return found["size"].struct.field("effective").to_numpy()


def shortage(sample: Sample) -> pl.DataFrame:
    """Gives each group two notes: `too_few` if it can have no interval, `few` if a narrow one."""
    kinds = needed_rows(sample.metrics, sample.noun)
    if CLUSTER in sample.rows:
        kinds = [RowKind(sample.noun, _HAS_WEIGHT), *kinds]
    names = [f"need{at}" for at in range(len(kinds))]
    each = [_size(sample.rows, need, name) for need, name in zip(kinds, names, strict=True)]
    sizes = pl.concat(each, how="align")

    too_few: list[pl.Expr] = []
    few: list[pl.Expr] = []
    for name, need in zip(names, kinds, strict=True):
        count, effective = (pl.col(name).struct.field(field) for field in ("count", "effective"))
        noun = need.noun
        if CLUSTER in sample.rows:
            noun = "clusters" if noun == sample.noun else f"clusters with {noun}"
        if need.essential:
            problem = pl.format(f"too few {noun} for an interval ({{}})", count)
            too_few.append(pl.when(count < 2).then(problem))
        in_effect = pl.format("{} in effect", effective.floor().cast(pl.Int64))
        size = pl.when(count < FEW).then(count.cast(pl.String)).otherwise(in_effect)
        warning = pl.format(f"few {noun} ({{}}), so the interval is likely too narrow", size)
        few.append(pl.when(effective < FEW - COUNT_ROUNDING).then(warning))
    if (k := sample.metrics[0].declared.top_rows) and k < FEW:
        few.append(pl.lit(f"few rows in the top k ({k}), so the interval is likely too narrow"))
    found = sizes.select(GROUP, too_few=pl.coalesce(too_few), few=pl.coalesce(few))
    return per_group(found.collect(engine="in-memory"), sample.n_groups)


def _size(rows: pl.DataFrame, need: RowKind, name: str) -> pl.LazyFrame:
    """Counts a kind of row in each group, or the clusters that hold it, plainly and in effect."""
    keys, weight, copies = [GROUP, *need.in_each], pl.col(WEIGHT), copies_in(rows)
    units = rows.lazy().with_columns(weight * need.where)
    if CLUSTER in rows:
        units, copies = units.group_by(*keys, CLUSTER).agg((weight * copies).sum()), pl.lit(1.0)
    count = ((weight > 0) * copies).sum().cast(pl.Int64)
    effective = effective_size((weight * copies).sum(), (weight**2 * copies).sum()).fill_nan(0.0)
    sizes = units.group_by(keys).agg(count=count, effective=effective)
    return sizes.group_by(GROUP).agg(pl.struct(pl.min("count"), pl.min("effective")).alias(name))
