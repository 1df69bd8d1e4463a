"""The split of periods into the reference and those that are compared with it."""

import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval._messages import arg, python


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
