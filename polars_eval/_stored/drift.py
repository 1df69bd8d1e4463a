"""Drift of the predictions, from the cells and tallies that a summary keeps of them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._inputs.arguments import Count, checked
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.request import MODEL
from polars_eval._messages import Message, arg, python
from polars_eval._monitoring.distances import ValueCounts
from polars_eval._monitoring.drift import (
    CAVEAT,
    Caveat,
    drift_of_counts,
    drift_schema,
    note_on_bins,
)
from polars_eval._monitoring.reference import check_periods
from polars_eval._periods import sorted_by_period
from polars_eval._statistics.binned_ranking import grid_position
from polars_eval._statistics.cell_tables import BITS_PER_DOUBLING
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries
from polars_eval._stored.conforming import contents_of
from polars_eval._stored.contents import Distribution
from polars_eval._stored.file import Stored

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
    max_psi: float | None,
) -> pl.DataFrame:
    """Computes `Summary.drift`, and CAVEAT. Each Series has a value for every stored row."""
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
    schema = drift_schema({name: each.dtype for name, each in by.items()}, period.dtype, max_psi)
    # The keys get private names, since one may be called "value".
    private = {f"_{at}": values for at, values in enumerate(by.values())}
    keys = pl.DataFrame({**private, "period": period, "is_reference": is_reference})
    check_periods(keys)
    periods = keys.select("period", "is_reference").unique()  # also those that a model lacks
    bins, parts = checked("bins", bins, Count), []
    on_bins = note_on_bins(bins, has_numbers=any(d.is_number for d in distributions.values()))
    for model, (column, rows) in rows_of_models(stored).items():
        for name, distribution in distributions.items():
            if distribution.model != column:
                continue
            counts, shift = counts_of_values(frame.filter(rows), keys.filter(rows), distribution)
            caveat: Caveat = partial(_too_coarse, shift, distribution.is_integer)
            parts.append(
                drift_of_counts(
                    pl.concat([counts, periods], how="diagonal"),
                    list(private),
                    model + name.removeprefix(column),
                    bins,
                    max_psi=max_psi,
                    is_number=distribution.is_number,
                    caveat=caveat if distribution.is_number else lambda *_: on_bins,
                )
            )
    result = sorted_by_period(pl.concat(parts), list(private))
    return result.rename(dict(zip(result.columns, [*schema, CAVEAT], strict=True)))


def rows_of_models(stored: Stored) -> dict[str, tuple[str, pl.Series]]:
    """Returns, for each model, the recipe's name for its prediction and its rows of the frame."""
    if not stored.recipe.is_long_form:
        every = pl.repeat(True, stored.frame.height, eager=True)
        return {model: (model, every) for model in stored.recipe.models}
    [column], names = stored.recipe.models, stored.frame[MODEL].cast(pl.String)
    return {
        model: (column, names.eq_missing(model)) for model in names.drop_nulls().unique().sort()
    }


def counts_of_values(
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
