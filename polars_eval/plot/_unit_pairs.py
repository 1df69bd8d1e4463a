"""Pairs each model's value in each unit of a report with the reference model's."""

import re

import polars as pl

from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._inputs.errors import InputError, did_you_mean, listing
from polars_eval._metrics.mechanism.declaration import DECLARED, Better
from polars_eval.plot._results import (
    Result,
    as_numbers,
)

TARGETS = {"zero": 0, "one": 1}


def checked_reference(result: Result, reference: object, unit_keys: list[str]) -> str:
    """Returns the reference's name as text, once the report is known to compare models by unit."""
    fix = "pass report(..., by='query') of two or more models, with your own unit for 'query'"
    if "model" not in result.keys or "metric" in result.rows.columns:
        raise InputError("The frame is not a report with a column 'model'", fix)
    if not unit_keys:
        raise InputError("The report has no key that names a unit", fix)
    result.require_unique(argument="facet")
    models = result.rows["model"].cast(pl.String).drop_nulls().unique(maintain_order=True)
    if str(reference) not in models:
        raise InputError(
            f"`reference`: the report has no model {reference!r}.",
            hints=[did_you_mean(str(reference), models), f"Its models are {listing(models)}."],
        )
    if len(models) == 1:
        raise InputError(f"The report has no model besides {reference!r}", fix)
    return str(reference)


def declared_direction(column: str) -> Better | None:
    """Which way is better, if the column is named after a metric, as "MAE" or "ndcg(k=10)" is."""
    name = re.split(r"[(@]", column)[0].strip()
    declared = DECLARED.get(name) or DECLARED.get(name.lower())
    return declared.better if declared else None


def pair_with_reference(
    result: Result, reference: str, metric: str, direction: Better | None
) -> pl.DataFrame:
    """Pairs the `value` of each other `model` with the `reference_value`, for every unit.

    `row` is a row of the report that has the unit's keys. A value is null where the report lacks
    it. A metric with a target is replaced by its distance from the target.
    """
    values = as_numbers(result.rows[metric]).cast(pl.Float64)
    if direction in TARGETS:
        values = (values - TARGETS[direction]).abs()
    unit_keys = [result.rows[name] for name in result.keys if name != "model"]
    unit = pl.DataFrame({str(at): key for at, key in enumerate(unit_keys)}).to_struct()
    rows = pl.DataFrame({"unit": unit, "model": result.rows["model"], "value": values})
    rows = rows.with_columns(row=pl.int_range(pl.len())).with_columns(
        pl.col("row").first().over("unit")
    )
    is_reference = pl.col("model").cast(pl.String).eq_missing(reference)
    others, references = rows.filter(~is_reference), rows.filter(is_reference)
    return (
        others.select(pl.col("model").unique(maintain_order=True))
        .join(rows.select(pl.col("row").unique().sort()), how="cross", maintain_order="left_right")
        .join(others, on=["model", "row"], how="left", nulls_equal=True, maintain_order="left")
        .join(
            references.select("row", reference_value="value"),
            on="row",
            how="left",
            maintain_order="left",
        )
        .select("model", "row", "value", "reference_value")
    )


def rank_units(pairs: pl.DataFrame, direction: Better | None) -> pl.DataFrame:
    """The units that have both values, best first, with `diff`, `rank` and `outcome`.

    The outcome is 0 for a win, 1 for a tie and 2 for a loss. Rounding error is a tie.
    """
    value, other = pl.col("value"), pl.col("reference_value")
    is_tie = (value == other) | value.is_close(other, rel_tol=ROUNDING)
    gain = pl.col("diff") * (1 if direction in ("higher", None) else -1)
    return (
        pairs.drop_nulls(["value", "reference_value"])
        .with_columns(diff=pl.when(is_tie).then(0.0).otherwise(value - other))
        .sort(gain, descending=True, maintain_order=True)
        .with_columns(outcome=(1 - gain.sign()).cast(pl.Int64), rank=pl.int_range(pl.len()))
    )
