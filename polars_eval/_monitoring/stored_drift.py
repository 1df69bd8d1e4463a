"""Drift of the predictions, from the cells and tallies that a summary keeps of them."""

from collections.abc import Mapping

import polars as pl

from polars_eval._inputs.arguments import Count, checked
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.request import MODEL
from polars_eval._monitoring.contents import Distribution
from polars_eval._monitoring.drift import drift_of_counts, drift_schema
from polars_eval._monitoring.merging import contents_of
from polars_eval._monitoring.stored import Stored
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries


def drift_of_stored(
    stored: Stored,
    by: Mapping[str, pl.Series],
    period: pl.Series,
    is_reference: pl.Series,
    bins: int,
) -> pl.DataFrame:
    if is_reference.dtype != pl.Boolean:
        raise InputError("`reference_rows` must be a condition, such as pl.col('day') < launch.")
    distributions = contents_of(stored.recipe).distributions
    if not distributions:
        raise InputError(
            "A summary keeps no drift of a List, an Array or a wide Struct; use pe.drift."
        )
    by = {
        name: values
        for name, values in by.items()
        if not (name == MODEL and stored.recipe.is_long_form)
    }
    schema = drift_schema({name: values.dtype for name, values in by.items()}, period.dtype)
    private = {f"_{at}": values for at, values in enumerate(by.values())}  # as "value" may be one
    keys = pl.DataFrame({**private, "period": period, "is_reference": is_reference})
    models: dict[str | None, pl.Series] = {None: pl.repeat(True, keys.height, eager=True)}
    if stored.recipe.is_long_form:
        names = stored.frame[MODEL].cast(pl.String)
        models = {model: names == model for model in names.drop_nulls().unique().sort()}
    parts = [
        drift_of_counts(
            _counts(stored.frame.filter(rows), keys.filter(rows), distribution),
            list(private),
            name if model is None else model + name.removeprefix(stored.recipe.models[0]),
            checked("bins", bins, Count),
            is_number=distribution.is_number,
        )
        for model, rows in models.items()
        for name, distribution in distributions.items()
    ]
    result = pl.concat(parts).sort(*private, "period", nulls_last=True, maintain_order=True)
    return result.rename(dict(zip(result.columns, schema, strict=True)))


def _counts(frame: pl.DataFrame, keys: pl.DataFrame, distribution: Distribution) -> pl.DataFrame:
    entries, value = Entries.from_lists(frame[distribution.table]).grouped(), pl.col("value")
    if distribution.is_number:  # in the coarsest grid of any group
        value = pl.col("cell").cast(pl.Int64) // pl.lit(2, pl.Int64) ** (
            pl.max("shift") - pl.col("shift")
        )
    found = keys[entries[GROUP]].hstack(entries.select(value=value, count=WEIGHT))
    nulls = keys.hstack(frame.select(count=distribution.nulls)).filter(pl.col("count") > 0)
    return pl.concat([found, nulls], how="diagonal")
