"""The split of periods into the reference and those that are compared with it."""

import polars as pl

from polars_eval._inputs.errors import InputError

# One number, or several that start with a year: "W9", "2024-3-1", "2024 Q1".
_NUMBERED = r"^(\D*\d+\D*|\D*(1[5-9]|2[01])\d\d\D.*)$"


def in_order(periods: pl.Series) -> pl.Series | None:
    """Values that sort as time does. None for names such as "live", "March" or "28/03/2024"."""
    if periods.dtype not in (pl.String, pl.Categorical):
        return periods
    text = periods.cast(pl.String)
    names = text.unique()
    shapes = names.str.replace_all(r"\d+", "0")
    if shapes.n_unique() > 1 or not names.str.contains(_NUMBERED).all():
        return None
    padded = names.str.extract_all(r"[0-9]+").list.eval(pl.element().str.zfill(20)).list.join("")
    return text.replace_strict(names, padded)


def by_period(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Sorts by these keys and then by `period`, in the order of time if that is known."""
    order = in_order(rows["period"]) if rows.height else None
    period = pl.col("period") if order is None else pl.lit(order)
    return rows.sort(*keys, period, nulls_last=True, maintain_order=True)


def check_periods(frame: pl.DataFrame) -> None:
    """Each `period` must lie wholly inside `is_reference` or outside it, and one inside."""
    if frame.schema["is_reference"] != pl.Boolean:
        raise InputError(
            f"`reference_rows` is {frame.schema['is_reference']}, but must be a condition, "
            'such as pl.col("day") < date(2024, 3, 1).'
        )
    periods = frame.select("period", "is_reference").unique().sort("period")
    period, is_reference = periods
    if period.has_nulls() or (period.dtype.is_float() and period.is_nan().any()):
        raise InputError("`period` is null or NaN in some rows; fill it, or filter those rows out.")
    if is_reference.has_nulls():
        raise InputError(
            "`reference_rows` is null in some rows; fill_null() it, or filter those rows out."
        )
    if not is_reference.any():
        span = f", whose periods run from {period[0]} to {period[-1]}" if len(period) else ""
        raise InputError(
            f"`reference_rows` holds in no row of the data{span}; "
            "give a condition that is true in the periods to compare with."
        )
    for split in period.filter(period.is_duplicated()):
        raise InputError(
            f"The period {split} is only partly in `reference_rows`; "
            "let the reference start and end where a period does."
        )
