"""The split of periods into the reference and those that are compared with it."""

from collections.abc import Mapping

import polars as pl

from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.request import Columns, SelectedColumns
from polars_eval._messages import CAST, arg, python


def check_periods(frame: pl.DataFrame) -> None:
    """Checks that the Boolean column `is_reference` picks at least one `period`, and whole ones.

    Neither column may have a missing value.
    """
    if frame.schema["is_reference"] != pl.Boolean:
        raise InputError(
            arg("reference_rows")
            + f" is {frame.schema['is_reference']}, but must be a condition, such as "
            'pl.col("day") < date(2024, 3, 1).'
        )
    periods = frame.select("period", "is_reference").unique().sort("period")
    period, is_reference = periods
    if period.has_nulls() or (period.dtype.is_float() and period.is_nan().any()):
        raise InputError(
            arg("period") + " is null or NaN in some rows", "fill it", "filter those rows out"
        )
    if is_reference.has_nulls():
        raise InputError(
            arg("reference_rows") + " is null in some rows",
            python("fill_null() it"),
            "filter those rows out",
        )
    if not is_reference.any():
        span = f", whose periods run from {period[0]} to {period[-1]}" if len(period) else ""
        raise InputError(
            arg("reference_rows") + f" holds in no row of the data{span}",
            "give a condition that is true in the periods to compare with",
        )
    for split in period.filter(period.is_duplicated()):
        raise InputError(
            f"The period {split} is only partly in " + arg("reference_rows"),
            "let the reference start and end where a period does",
        )


def like_columns(
    reference: SelectedColumns, argument: str, given: Columns | None, found: Mapping[str, Column]
) -> list[tuple[Column, Column]]:
    """Pairs each column that an argument `found` in the frame with that of `reference_frame`."""
    try:
        others = {} if given is None else reference.columns(given, argument)
    except InputError as error:
        raise InputError("In " + arg("reference_frame") + f": {error}") from None
    for name, ours in found.items():
        if (theirs := others.get(name)) is None:
            raise InputError(
                arg("reference_frame") + f" has no such column as {name!r} ({ours.dtype})",
                "add it",
                "leave it out of " + arg(argument),
            )
        are_alike = (ours.is_number and theirs.is_number) or (ours.is_text and theirs.is_text)
        if not are_alike and ours.dtype.base_type() != theirs.dtype.base_type():
            raise ours.error(
                f"is {ours.dtype}, but {theirs.dtype} in " + arg("reference_frame"),
                CAST + " one of them",
            )
    return [(ours, others[name]) for name, ours in found.items()]
