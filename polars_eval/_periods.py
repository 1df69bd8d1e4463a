"""Periods of time: which columns hold them, when each starts, and in what order they come.

Charts, `monitor`, `naive_scale`, the dashboard and the command line all read periods here. To
accept a new way of writing a date, add it to `_parses`.
"""

import re
from typing import Any, NamedTuple

import polars as pl

from polars_eval._inputs.columns import Column, is_text
from polars_eval._messages import CAST


class Length(NamedTuple):
    """A length of period: what it is called, and the format in which one such period is named."""

    noun: str
    layout: str


# By Polars' name for each length, from the shortest to the longest.
LENGTHS = {
    "1h": Length("hour", "%Y-%m-%d %H:00"),
    "1d": Length("day", "%Y-%m-%d"),
    "1w": Length("week", "week of %Y-%m-%d"),
    "1mo": Length("month", "%Y-%m"),
    "1q": Length("quarter", "%Y-Q%q"),
    "1y": Length("year", "%Y"),
}

_YEAR = r"(?:1[5-9]|2[01])\d\d"
_TIMES_OF_DAY = ("", " %H:%M", " %H:%M:%S%.f", " %H:%M%#z", " %H:%M:%S%.f%#z")
_ONE_NUMBER = r"^\D*\d+\D*$"  # "W9", "d_12"
_NUMBERS_AFTER_YEAR = rf"^\D*{_YEAR}\D"  # "2024-3", "FY2024 P13"
# Text of this form and of one length sorts in the order of time: "20240301-0800", "2024-W09".
_SORTS_AS_TEXT = rf"^{_YEAR}[-/ ]?[QWM]?[-\d/:. T]*(Z|\+00:?00)?$"
_COUNTED_WITHIN_YEAR = rf"^({_YEAR})[-/ ]?[QWM]?(\d{{1,3}})$"  # "2024 Q1", "2024-03", "202409"
_PERIODS_IN_A_YEAR = (2, 4, 12, 13, 52, 365)


def check_time_type(time: Column) -> None:
    """Refuses a `time=` column of a type that has no order in time."""
    if not (time.is_number or time.is_text or time.dtype.is_temporal()):
        raise time.wrong_type("dates, times or numbers", CAST + " it")


def as_times(column: pl.Series) -> pl.Series | None:
    """The start of each period as a Date or Datetime, or None unless every value has one.

    Text must be in one layout that can be read in just one way. So "03/04/2024" is a date only
    beside a value that tells the day from the month.
    """
    if column.dtype in (pl.Date, pl.Datetime):
        return column
    if not is_text(column.dtype):
        return None
    text = column.cast(pl.String).alias("text")  # its own name could pass for a pattern
    values = text.drop_nulls().unique()
    if values.is_empty() or not values.str.contains(r"\d{4}").all():
        return None
    parses = [
        times
        for times in values.to_frame().select(_parses(values[0]))
        if not times.has_nulls() and times.n_unique() == len(values)
    ]
    if not parses or not all(each.equals(parses[0]) for each in parses):
        return None
    return text.replace_strict(values, parses[0], default=None).alias(column.name)


def in_order(periods: pl.Series, *, strict: bool = False) -> pl.Series | None:
    """Values that sort as time does, or None for names with no known order, such as "March".

    Text is ordered as dates if it can be, and else by the numbers in it, so that "W9" comes before
    "W10". Any other type, an Enum included, has an order of its own. Numbers can mislead, as in
    "30012024" or when weeks start again. So for a caller that cannot show the order that it took,
    `strict` accepts only numbers that start with a year, or that count up with none missing.
    """
    if periods.dtype not in (pl.String, pl.Categorical):
        return periods
    if (times := as_times(periods)) is not None:
        return times
    text = periods.cast(pl.String)
    names = text.drop_nulls().unique()
    if names.str.contains(_SORTS_AS_TEXT).all() and names.str.len_bytes().n_unique() <= 1:
        return text
    is_numbered = names.str.contains(_NUMBERS_AFTER_YEAR).all() and not (
        strict and names.str.contains(r"^\d+\.\d+$").all()
    )
    if names.str.contains(_ONE_NUMBER).all():
        numbers = _running_numbers(names)
        is_numbered = not strict or (numbers is not None and (numbers.sort().diff() == 1).all())
    if not is_numbered or names.str.replace_all(r"\d+", "0").n_unique() > 1:
        return None
    padded = names.str.extract_all(r"[0-9]+").list.eval(pl.element().str.zfill(20)).list.join("")
    return text.replace_strict(names, padded, default=None)


def sorted_by_period(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Sorts by these keys and then by `period`, in the order of time if that is known."""
    order = in_order(rows["period"]) if rows.height else None
    period = pl.col("period") if order is None else pl.lit(order)
    return rows.sort(*keys, period, nulls_last=True, maintain_order=True)


def as_clock(periods: pl.Series) -> pl.Series | None:
    """Numbers or Datetimes whose differences are lengths of time, so that a gap can be seen.

    Returns None for text that gives no such lengths.
    """
    if periods.dtype in (pl.Date, pl.Datetime):
        return periods.cast(pl.Datetime("ms")) if periods.dtype == pl.Date else periods
    if is_text(periods.dtype) or (periods.dtype.is_integer() and _spell_dates(periods)):
        names = periods.unique()
        if (found := _clock_of_text(names.cast(pl.String))) is not None:
            return periods.replace_strict(names, found)
    if periods.dtype in (pl.String, pl.Categorical):
        return None
    if periods.dtype.is_float() or periods.dtype.is_decimal():
        return periods.cast(pl.Float64)
    return periods.to_physical().cast(pl.Int64, wrap_numerical=True)


def are_numbered_periods(name: str, dtype: pl.DataType) -> bool:
    """Whether a column of whole numbers counts periods. Only its name tells years from ids.

    The name must end in a length of time, as "fiscalYear" does, but not be like "day_of_week".
    """
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]
    nouns = {"period", *(length.noun for length in LENGTHS.values())}
    return dtype.is_integer() and bool(nouns & {*words[-1:]}) and not {"of", "per"} & {*words}


def pooling_lengths(times: pl.Series, most: int) -> list[str]:
    """The LENGTHS that pool these times into at most so many periods, shortest first."""
    lengths = [each for each in LENGTHS if each != "1h" or times.dtype != pl.Date]
    return [each for each in lengths if times.dt.truncate(each).n_unique() <= most]


def period_name(start: Any, length: str) -> str:
    """Names the period of this length that starts at a date or time, such as "2024-Q1"."""
    layout = LENGTHS[length].layout.replace("%q", str((start.month + 2) // 3))
    if (
        getattr(start, "tzinfo", None)
        and len({start.replace(fold=f).utcoffset() for f in (0, 1)}) > 1
    ):
        layout += " %z"  # the clock shows this time twice, as daylight saving time ends
    return str(start.strftime(layout))


def _parses(example: str) -> list[pl.Expr]:
    """Every way of reading the column `text` as times. Each is null where it does not fit."""
    # Pandas writes a week as its first and last day: "2024-01-01/2024-01-07".
    text = pl.col("text").str.strip_chars().str.replace(r"/\d{4}-\d\d-\d\d$", "")
    spaced = text.str.replace(r"(\d)T(\d)", "$1 $2")
    year_first = pl.when(text.str.contains(r"^\d{4}[-/.]\d{1,2}")).then(
        spaced.str.replace_all("/", "-")
    )
    year_last = pl.when(text.str.contains(r"^\d{1,2}[-/.]\d{1,2}[-/.]\d{4}")).then(
        spaced.str.replace(r"^(\d+)[/.](\d+)[/.]", "$1-$2-")
    )
    quarter = text.str.extract_groups(r"^(\d{4})[- ]?Q([1-4])$").struct
    layouts = [
        (pl.when(text.str.contains(r"^\d{4}[-/]\d{1,2}$")).then(year_first + "-01"), "%Y-%m-%d"),
        (pl.format("{}-{}-01", quarter[0], quarter[1].cast(pl.Int8) * 3 - 2), "%Y-%m-%d"),
        (text + "-1", "%G-W%V-%u"),
        ("1 " + text, "%d %B %Y"),
    ]
    for time in _TIMES_OF_DAY if ":" in example else _TIMES_OF_DAY[:1]:
        layouts += [(year_first, f"%Y-%m-%d{time}")]
        layouts += [(year_last, f"{date}{time}") for date in ("%d-%m-%Y", "%m-%d-%Y")]
    return [
        written.str.to_datetime(layout, time_unit="us", strict=False).alias(str(n))
        for n, (written, layout) in enumerate(layouts)
    ]


def _spell_dates(numbers: pl.Series) -> bool:
    """Whether all could be a year and a quarter (20241), a month or week (202403), or a date."""
    extremes = pl.Series([numbers.min(), numbers.max()], dtype=numbers.dtype).cast(pl.Float64)
    for digits, most in ((1, 4), (2, 53), (4, 1231), (6, 123123)):
        if extremes.is_between(1900 * 10**digits, 2200 * 10**digits).all():
            return bool((numbers.cast(pl.Int64) % 10**digits).is_between(1, most).all())
    return False


def _clock_of_text(names: pl.Series) -> pl.Series | None:
    """Reads distinct names as a running count of periods, or as times."""
    if names.str.contains(_COUNTED_WITHIN_YEAR).all():
        year, nth = (names.str.extract(_COUNTED_WITHIN_YEAR, n).cast(pl.Int64) for n in (1, 2))
        return _counted_through_years(year, nth)
    if (times := as_times(names)) is not None:
        return times
    # Whatever stands between them, digits that start with a year may run on to the time of day.
    digits = names.str.replace_all(r"\D", "")
    if digits.str.contains(rf"^{_YEAR}\d{{4}}").all():
        padded = digits.str.pad_end(20, "0").str.head(20)
        moments = padded.str.to_datetime("%Y%m%d%H%M%S%6f", strict=False)
        return None if moments.has_nulls() else moments
    # Digits alone may spell a date in some other way, unless they are years.
    return _running_numbers(names) if names.str.contains(r"^\d{4}$|[A-Za-z]").all() else None


def _running_numbers(names: pl.Series) -> pl.Series | None:
    """The number in each of some names that are otherwise alike, such as "d_9" and "d_10"."""
    numbers = names.str.extract(r"^\D*([0-9]{1,5})\D*$").cast(pl.Int64)
    is_one_series = names.str.replace(r"\d+", "0").n_unique() == 1
    return numbers if is_one_series and not numbers.has_nulls() else None


def _counted_through_years(year: pl.Series, nth: pl.Series) -> pl.Series:
    """Numbers each year's `nth` period. Some years have a 53rd week, or a 366th day."""
    periods = pl.DataFrame({"year": year, "nth": nth})
    highest = periods.select(pl.max("nth")).item()
    usual = next((n for n in _PERIODS_IN_A_YEAR if highest <= n + (n >= 52)), highest)
    years = periods.group_by("year").agg(first=pl.min("nth"), last=pl.max("nth")).sort("year")
    first, last = pl.col("first").clip(upper_bound=1), pl.col("last").clip(lower_bound=usual)
    beyond_usual = (last.shift(1) - usual + 1 - first).fill_null(0).cum_sum()
    starts = years.select(pl.col("year") * usual + beyond_usual).to_series()
    return year.replace_strict(years["year"], starts) + nth
