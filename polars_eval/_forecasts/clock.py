"""A history's times as numbers or moments, so that the distance between two can be measured."""

import polars as pl

from polars_eval._inputs.columns import is_text

_COUNTED_WITHIN_YEAR = r"^((?:1[5-9]|2[01])\d\d)[-/ ]?[QWM]?(\d{1,3})$"  # 2024 Q1, 2024-03, 202409
_PERIODS_IN_A_YEAR = (2, 4, 12, 13, 52, 365)


def as_clock(times: pl.Series) -> pl.Series | None:
    """Numbers or Datetimes whose differences are lengths of time. None if text gives no such."""
    if times.dtype == pl.Date:
        return times.cast(pl.Datetime("ms"))
    if times.dtype == pl.Datetime:
        return times
    if is_text(times.dtype):
        names = times.unique()
        found = _parsed(names.cast(pl.String))
        if found is None:  # an Enum's order still shows a period that was skipped
            return times.to_physical().cast(pl.Int64) if times.dtype == pl.Enum else None
        return times.replace_strict(names, found)
    if times.dtype.is_integer() and _spell_periods(times):
        names = times.unique()
        if (found := _parsed(names.cast(pl.String))) is not None:
            return times.replace_strict(names, found)
    is_whole = times.dtype.is_integer() or times.dtype.is_temporal()
    return (
        times.to_physical().cast(pl.Int64, wrap_numerical=True)
        if is_whole
        else times.cast(pl.Float64)
    )


def _spell_periods(numbers: pl.Series) -> bool:
    """Whether all could be a year and a quarter (20241), a month or week (202403), or a date."""
    extremes = pl.Series([numbers.min(), numbers.max()], dtype=numbers.dtype).cast(pl.Float64)
    for digits, most in ((1, 4), (2, 53), (4, 1231), (6, 123123)):
        if extremes.is_between(1900 * 10**digits, 2200 * 10**digits).all():
            return bool((numbers.cast(pl.Int64) % 10**digits).is_between(1, most).all())
    return False


def _parsed(names: pl.Series) -> pl.Series | None:
    """Text that begins with a year, as a count of periods or as a moment."""
    if names.str.contains(r"^\d{4}$").all():
        return names.cast(pl.Int64)
    if names.str.contains(_COUNTED_WITHIN_YEAR).all():
        year, nth = (names.str.extract(_COUNTED_WITHIN_YEAR, n).cast(pl.Int64) for n in (1, 2))
        return _counted(year, nth)
    # Pandas writes a week as its first and last day: "2024-01-01/2024-01-07".
    digits = names.str.replace(r"/\d{4}-.*", "").str.replace_all(r"\D", "")
    if not digits.str.contains(r"^(1[5-9]|2[01])\d{6}").all():
        return None
    padded = digits.str.pad_end(20, "0").str.head(20)
    moments = padded.str.to_datetime("%Y%m%d%H%M%S%6f", strict=False)
    return None if moments.has_nulls() else moments


def _counted(year: pl.Series, nth: pl.Series) -> pl.Series:
    """Numbers the periods through the years. Some years have a 53rd week, or a 366th day."""
    periods = pl.DataFrame({"year": year, "nth": nth})
    highest = periods.select(pl.max("nth")).item()
    usual = next((n for n in _PERIODS_IN_A_YEAR if highest <= n + (n >= 52)), highest)
    years = periods.group_by("year").agg(first=pl.min("nth"), last=pl.max("nth")).sort("year")
    first, last = pl.col("first").clip(upper_bound=1), pl.col("last").clip(lower_bound=usual)
    beyond_usual = (last.shift(1) - usual + 1 - first).fill_null(0).cum_sum()
    starts = years.select(pl.col("year") * usual + beyond_usual).to_series()
    return year.replace_strict(years["year"], starts) + nth
