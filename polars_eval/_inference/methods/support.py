"""How much data stands behind a value, counted in what its metric needs."""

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

FEW = 30
NEAR_THE_END = "the AUC is near 0 or 1 for so few rows, so the interval is likely too narrow"
_FEW_MISRANKED = 5  # rows' worth, of the rarer class


@dataclass(frozen=True)
class Need:
    """A kind of row. Without two of an `essential` kind, nothing shows how they vary.

    With `in_each`, the rows are counted for each value of that column, and the least count stands.
    """

    noun: str
    where: pl.Expr
    essential: bool = True
    in_each: tuple[str, ...] = ()


_HAS_WEIGHT = pl.col(WEIGHT) > 0
_RAREST = Need("rows of the rarest class", _HAS_WEIGHT, essential=False, in_each=(CLASS,))


def needs(metrics: Sequence[BoundMetric], noun: str = "rows") -> list[Need]:
    metric, any_row = metrics[0], Need(noun, _HAS_WEIGHT)
    if metric.declared.form == "proportion":
        own = Need(f"{noun} in the denominator", pl.col(OF_ROW).is_not_null())
        of_reference = f"{noun} in the reference's denominator"
        return [own, *(Need(of_reference, other.value.is_not_null()) for other in metrics[1:])]
    if metric.positives is None:
        return [any_row, _RAREST] if metric.class_weighting == "equal" else [any_row]
    essential = metric.declared.form is None and metric.declared.family.task != "probability"
    classes = [Need("positives", pl.col(POSITIVE), essential)]
    classes += [Need("negatives", ~pl.col(POSITIVE), essential)]
    return classes if essential else [any_row, *classes]


def is_few(worth: Floats) -> Bools:
    return worth < FEW - COUNT_ROUNDING


def is_near_end(aucs: Floats, rarer: Floats) -> Bools:
    """There the variance rests on a few misranked rows, and shrinks as they go unseen.

    `aucs` has a row per metric, and `rarer` is what the rarer class's rows are worth.
    """
    misranked: Floats = rarer * np.minimum(aucs, 1 - aucs).max(axis=0)
    return misranked < _FEW_MISRANKED - COUNT_ROUNDING


def rarer_class(sample: Sample) -> Floats:
    """Per group, what the rows, or the clusters, of the rarer of two classes are worth."""
    sizes = _size(sample.rows, Need("rows", _HAS_WEIGHT, in_each=(POSITIVE,)), "size")
    found = per_group(sizes.collect(engine="in-memory"), sample.n_groups)
    return found["size"].struct.field("worth").to_numpy()


def shortage(sample: Sample) -> pl.DataFrame:
    """Per group: `too_few`, why there can be no interval, and `few`, why it may be too narrow."""
    kinds = needs(sample.metrics, sample.noun)
    if CLUSTER in sample.rows:
        kinds = [Need(sample.noun, _HAS_WEIGHT), *kinds]
    names = [f"need{at}" for at in range(len(kinds))]
    each = [_size(sample.rows, need, name) for need, name in zip(kinds, names, strict=True)]
    sizes = pl.concat(each, how="align")

    too_few: list[pl.Expr] = []
    few: list[pl.Expr] = []
    for name, need in zip(names, kinds, strict=True):
        count, worth = (pl.col(name).struct.field(field) for field in ("count", "worth"))
        noun = need.noun
        if CLUSTER in sample.rows:
            noun = "clusters" if noun == sample.noun else f"clusters with {noun}"
        if need.essential:
            problem = pl.format(f"too few {noun} for an interval ({{}})", count)
            too_few.append(pl.when(count < 2).then(problem))
        in_effect = pl.format("{} in effect", worth.floor().cast(pl.Int64))
        size = pl.when(count < FEW).then(count.cast(pl.String)).otherwise(in_effect)
        warning = pl.format(f"few {noun} ({{}}), so the interval is likely too narrow", size)
        few.append(pl.when(worth < FEW - COUNT_ROUNDING).then(warning))
    if (k := sample.metrics[0].declared.top_rows) and k < FEW:
        few.append(pl.lit(f"few rows in the top k ({k}), so the interval is likely too narrow"))
    found = sizes.select(GROUP, too_few=pl.coalesce(too_few), few=pl.coalesce(few))
    return per_group(found.collect(engine="in-memory"), sample.n_groups)


def _size(rows: pl.DataFrame, need: Need, name: str) -> pl.LazyFrame:
    """Per group, the `count` of rows or clusters that meet the need, and what they are `worth`."""
    keys, weight, copies = [GROUP, *need.in_each], pl.col(WEIGHT), copies_in(rows)
    units = rows.lazy().with_columns(weight * need.where)
    if CLUSTER in rows:
        units, copies = units.group_by(*keys, CLUSTER).agg((weight * copies).sum()), pl.lit(1.0)
    count = ((weight > 0) * copies).sum().cast(pl.Int64)
    worth = effective_size((weight * copies).sum(), (weight**2 * copies).sum()).fill_nan(0.0)
    sizes = units.group_by(keys).agg(count=count, worth=worth)
    return sizes.group_by(GROUP).agg(pl.struct(pl.min("count"), pl.min("worth")).alias(name))
