"""Drift of the predictions, from the cells and tallies that a summary keeps of them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._inputs.arguments import Count, checked
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.request import MODEL
from polars_eval._messages import Message, arg, python
from polars_eval._monitoring.distances import ValueCounts
from polars_eval._monitoring.drift import Caveat, drift_of_counts, drift_schema, note_on_bins
from polars_eval._periods import sorted_by_period
from polars_eval._statistics.binned_ranking import grid_position
from polars_eval._statistics.cell_tables import BITS_PER_DOUBLING
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries
from polars_eval._stored.contents import Distribution
from polars_eval._stored.file import Stored
from polars_eval._stored.conforming import contents_of

# Values are crowded if so few cells hold these shares of them. The numbers are choices of ours.
_FEW_CELLS = 4
_AMOUNT_SHARE, _PROBABILITY_SHARE, _LEAST_SHARE = 0.8, 0.99, 0.25
_TOO_COARSE = Message(
    "most values are equal, or too close together for the summary to tell them apart, so it would "
    "miss a drift among them",
    python("use pe.drift on the rows"),
    "centre them before summarising",
)


def drift_of_stored(
    stored: Stored,
    by: Mapping[str, pl.Series],
    period: pl.Series,
    is_reference: pl.Series,
    bins: int,
) -> pl.DataFrame:
    """Computes `Summary.drift`. Each Series has a value for every row of the stored frame."""
    if is_reference.dtype != pl.Boolean:
        raise InputError(
            arg("reference_rows") + " must be a condition, such as pl.col('day') < launch."
        )
    contents = contents_of(stored.recipe)
    distributions, frame = contents.distributions, contents.in_terms_of_plan(stored.frame)
    if not distributions:
        raise InputError(
            "A summary keeps no drift of a List, an Array or a wide Struct", python("use pe.drift")
        )
    by = {
        name: values
        for name, values in by.items()
        if not (name == MODEL and stored.recipe.is_long_form)
    }
    schema = drift_schema({name: values.dtype for name, values in by.items()}, period.dtype)
    # The keys get private names, since one may be called "value".
    private = {f"_{at}": values for at, values in enumerate(by.values())}
    keys = pl.DataFrame({**private, "period": period, "is_reference": is_reference})
    models: dict[str | None, pl.Series] = {None: pl.repeat(True, keys.height, eager=True)}
    if stored.recipe.is_long_form:
        names = stored.frame[MODEL].cast(pl.String)
        models = {model: names == model for model in names.drop_nulls().unique().sort()}
    bins, parts = checked("bins", bins, Count), []
    on_bins = note_on_bins(bins, has_numbers=any(d.is_number for d in distributions.values()))
    for (model, rows), (name, distribution) in product(models.items(), distributions.items()):
        counts, shift = _counts(frame.filter(rows), keys.filter(rows), distribution)
        caveat: Caveat = partial(_too_coarse, shift, distribution.is_integer)
        column = name if model is None else model + name.removeprefix(stored.recipe.models[0])
        parts.append(
            drift_of_counts(
                counts,
                list(private),
                column,
                bins,
                is_number=distribution.is_number,
                caveat=caveat if distribution.is_number else lambda *_: on_bins,
            )
        )
    result = sorted_by_period(pl.concat(parts), list(private))
    return result.rename(dict(zip(result.columns, schema, strict=True)))


def _counts(
    frame: pl.DataFrame, keys: pl.DataFrame, distribution: Distribution
) -> tuple[pl.DataFrame, int]:
    """Returns the count of each value beside its keys, and the shift of the grid.

    Numbers are given as the cells of the coarsest grid that any group has. The shift is the number
    of low bits that this grid drops from a value's position.
    """
    entries = Entries.from_lists(frame[distribution.table]).grouped()
    value, shift = pl.col("value"), 0
    if distribution.is_number:
        shift = entries.select(pl.max("shift")).item() or 0
        value = pl.col("cell").cast(pl.Int64) // pl.lit(2, pl.Int64) ** (shift - pl.col("shift"))
    found = keys[entries[GROUP]].hstack(entries.select(value=value, count=WEIGHT))
    nulls = keys.hstack(frame.select(count=pl.col(distribution.nulls).cast(pl.Float64))).filter(
        pl.col("count") > 0
    )
    return pl.concat([found, nulls], how="diagonal"), shift


def _cells_of(values: Floats, shift: int) -> Floats:
    """Returns the cell of each value, in the grid with this shift."""
    return (grid_position(pl.DataFrame({"score": values})) >> np.uint64(shift)).astype(np.float64)


def _too_coarse(
    shift: int, is_integer: bool, reference: ValueCounts, period: ValueCounts
) -> str | None:
    """Gives a note if most values of both samples lie in the same few neighbouring cells.

    The cells of 0, 1 and small integers hold one value each, so their rows are set aside. The
    crowded cells must still hold more than `_LEAST_SHARE` of all the values.
    """
    reach = 2 ** max(0, BITS_PER_DOUBLING - shift) if is_integer else 1
    exact = _cells_of(np.arange(-reach, reach + 1, dtype=np.float64), shift)
    starts = np.union1d(reference.values, period.values)
    zero, one = _cells_of(np.array([0.0, 1.0]), shift)
    # A tree often gives most rows the very same probability, and that hides nothing.
    needed = np.where((zero < starts) & (starts < one), _PROBABILITY_SHARE, _AMOUNT_SHARE)
    is_crowded = np.full(len(starts), True)
    for sample in (reference, period):
        rest = replace(sample, counts=sample.counts * ~np.isin(sample.values, exact))
        held = rest.below(starts + _FEW_CELLS) - rest.below(starts)
        is_crowded &= (held >= needed * rest.n_present) & (held > _LEAST_SHARE * sample.n_present)
    return str(_TOO_COARSE) if is_crowded.any() else None
