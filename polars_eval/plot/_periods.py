"""Which columns are periods of time, whether their type says so or only their text."""

import re

import polars as pl

from polars_eval._inputs.columns import is_text

_YEAR_FIRST = r"^\d{4}[-/.]\d{1,2}"
_QUARTER = r"^(\d{4})[- ]?Q([1-4])$"
_TIMES = ("", " %H:%M", " %H:%M:%S%.f", " %H:%M%#z", " %H:%M:%S%.f%#z")
_UNITS = {"year", "quarter", "month", "week", "day", "hour", "period"}


def are_numbered_periods(name: str, dtype: pl.DataType) -> bool:
    """Only a name tells years from ids. "day_of_week" and "hours_per_week" are not periods."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]
    return dtype.is_integer() and bool(_UNITS & {*words[-1:]}) and not {"of", "per"} & {*words}


def as_times(column: pl.Series) -> pl.Series | None:
    """The start of each period as a Date or Datetime, or None unless every value is a period.

    Text must be in one layout that can be read in one way. So "03/04/2024" is a period only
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
    readings = [
        times
        for times in pl.DataFrame({"text": values}).select(_readings(values[0]))
        if not times.has_nulls() and times.n_unique() == len(values)
    ]
    if not readings or not all(each.equals(readings[0]) for each in readings):
        return None
    return text.replace_strict(values, readings[0], default=None).alias(column.name)


def _readings(example: str) -> list[pl.Expr]:
    text = pl.col("text").str.strip_chars()
    clock = text.str.replace(r"(\d)T(\d)", "$1 $2")
    year_first = pl.when(text.str.contains(_YEAR_FIRST)).then(clock.str.replace_all("/", "-"))
    year_last = pl.when(text.str.contains(r"^\d{1,2}[-/.]\d{1,2}[-/.]\d{4}")).then(
        clock.str.replace(r"^(\d+)[/.](\d+)[/.]", "$1-$2-")
    )
    quarter = text.str.extract_groups(_QUARTER).struct
    layouts = [
        (pl.when(text.str.contains(r"^\d{4}[-/]\d{1,2}$")).then(year_first + "-01"), "%Y-%m-%d"),
        (pl.format("{}-{}-01", quarter[0], quarter[1].cast(pl.Int8) * 3 - 2), "%Y-%m-%d"),
        (text + "-1", "%G-W%V-%u"),
        ("1 " + text, "%d %B %Y"),
    ]
    for time in _TIMES if ":" in example else _TIMES[:1]:
        layouts += [(year_first, f"%Y-%m-%d{time}")]
        layouts += [(year_last, f"{date}{time}") for date in ("%d-%m-%Y", "%m-%d-%Y")]
    return [
        written.str.to_datetime(layout, time_unit="us", strict=False).alias(str(n))
        for n, (written, layout) in enumerate(layouts)
    ]
