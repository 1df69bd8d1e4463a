"""How much data stands behind a value, counted in what its metric needs."""

from dataclasses import dataclass

import polars as pl

from polars_eval._inference.cells import CLUSTER
from polars_eval._inference.measure import Measure
from polars_eval._inference.sample import OF_ROW, POSITIVE, Sample
from polars_eval._statistics.entries import GROUP, WEIGHT, per_group

FEW = 30


@dataclass(frozen=True)
class Need:
    """A kind of row. Without two of an `essential` kind, nothing shows how they vary."""

    noun: str
    where: pl.Expr
    essential: bool = True


ANY_ROW = Need("rows", pl.col(WEIGHT) > 0)


def needs(measure: Measure, reference: Measure | None = None) -> list[Need]:
    if measure.form == "proportion":
        own = Need("rows in the denominator", pl.col(OF_ROW).is_not_null())
        if reference is None:
            return [own]
        return [
            own,
            Need("rows in the reference's denominator", reference.of_one_row.is_not_null()),
        ]
    if measure.bound.rows.positives is None:
        return [ANY_ROW]
    essential = measure.form is None and measure.declared.family.task != "probability"
    classes = [Need("positives", pl.col(POSITIVE), essential)]
    classes += [Need("negatives", ~pl.col(POSITIVE), essential)]
    return classes if essential else [ANY_ROW, *classes]


def effective_count(weight: pl.Expr) -> pl.Expr:
    """Kish's: the number of equally weighted rows that tell as much."""
    return (weight.sum() ** 2 / (weight**2).sum()).fill_nan(0.0)


def shortage(sample: Sample) -> pl.DataFrame:
    """Per group: `too_few`, why there can be no interval, and `few`, why it may be too narrow."""
    kinds, rows = needs(*sample.measures), sample.rows.lazy()
    if CLUSTER in sample.rows:
        kinds = [ANY_ROW, *kinds]
    weights = {f"weight{at}": pl.col(WEIGHT) * need.where for at, need in enumerate(kinds)}
    units = rows.select(GROUP, **weights)
    if CLUSTER in sample.rows:
        units = rows.group_by(GROUP, CLUSTER).agg(**{k: w.sum() for k, w in weights.items()})
    sizes = units.group_by(GROUP).agg(
        pl.struct(count=(pl.col(name) > 0).sum(), worth=effective_count(pl.col(name))).alias(name)
        for name in weights
    )

    too_few: list[pl.Expr] = []
    few: list[pl.Expr] = []
    for name, need in zip(weights, kinds, strict=True):
        count, worth = (pl.col(name).struct.field(field) for field in ("count", "worth"))
        noun = need.noun
        if CLUSTER in sample.rows:
            noun = "clusters" if need is ANY_ROW else f"clusters with {noun}"
        if need.essential:
            problem = pl.format(f"too few {noun} for an interval ({{}})", count)
            too_few.append(pl.when(count < 2).then(problem))
        in_effect = pl.format("{} in effect", worth.floor().cast(pl.Int64))
        size = pl.when(count < FEW).then(count.cast(pl.String)).otherwise(in_effect)
        warning = pl.format(f"few {noun} ({{}}), so the interval is likely too narrow", size)
        few.append(pl.when(worth < FEW - 1e-6).then(warning))
    if (k := sample.measures[0].top_rows) and k < FEW:
        few.append(pl.lit(f"few rows in the top k ({k}), so the interval is likely too narrow"))
    found = sizes.select(GROUP, too_few=pl.coalesce(too_few), few=pl.coalesce(few))
    return per_group(found.collect(engine="in-memory"), sample.n_groups)
