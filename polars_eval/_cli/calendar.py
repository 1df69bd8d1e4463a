"""Turns `--time`, `--every` and `--reference-until` into the periods and the reference."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime

import polars as pl

from polars_eval._inputs.arguments import require_columns
from polars_eval._inputs.columns import exactly
from polars_eval._inputs.errors import InputError, listing
from polars_eval._periods import as_times


@dataclass(frozen=True)
class Calendar:
    """The arguments `period` and `reference_rows` of `monitor`."""

    period: pl.Expr
    reference_rows: pl.Expr


def add_calendar(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("periods").add_argument
    add("--time", metavar="COLUMN", required=True, help="the --by column that holds the day")
    add(
        "--every",
        metavar="LENGTH",
        type=_period_length,
        help="such as 1d, 1w (from Monday) or 1mo (default: each value of --time is a period)",
    )
    add(
        "--reference-until",
        metavar="DATE",
        type=_date_or_number,
        required=True,
        help="the reference ends before it; a number if --time holds numbers",
    )


def read_calendar(keys: pl.DataFrame, options: Namespace, note: Callable[[str], None]) -> Calendar:
    """Builds the calendar from a summary's keys and the command's options.

    The reference is every period that ends before `--reference-until`.
    """
    if not keys.width:
        raise InputError("The summaries have no --by column", "make them with --by for the day")
    require_columns([options.time], keys.columns, "time")
    # The column is renamed, since Polars could take its own name for a pattern.
    values, until = keys[options.time].alias("time").unique().sort(), options.reference_until
    if values.has_nulls():
        raise InputError(
            f"Some rows have no {options.time!r}", "fill it or leave them out, and summarise again"
        )
    if isinstance(until, int):
        if options.every or not values.dtype.is_numeric():
            raise InputError("Give --reference-until a date, as in 2024-03-01.")
        periods, end = values, pl.Series([until])
    else:
        periods = _read_times(values, options.time)
        end = pl.Series([until])
        if isinstance(periods.dtype, pl.Datetime):
            midnight = end.cast(pl.Datetime(periods.dtype.time_unit))
            end = midnight.dt.replace_time_zone(periods.dtype.time_zone, ambiguous="earliest")
    if options.every:
        if options.every.endswith("h") and periods.dtype == pl.Date:
            raise InputError(f"{options.time!r} holds whole days", "give --every 1d or more")
        periods, start = periods.dt.truncate(options.every), end.dt.truncate(options.every)
        if not start.equals(end):
            note(f"{until} lies inside a period, so the reference ends before {shown(start[0])}.")
        end = start

    before, span = periods.filter(periods < end), _span(periods)
    if before.is_empty():
        raise InputError(f"No period ends before {until}: {span}. Give a later --reference-until.")
    if len(before) == len(periods):
        raise InputError(
            f"There is no period to judge after the reference: {span}. "
            "Add later summaries, or give an earlier --reference-until."
        )
    period = exactly(options.time).replace_strict(values, periods)
    return Calendar(period, period < pl.lit(end).first())


def shown(period: object) -> str:
    """Formats a period for a message. A time at midnight is shown as its date."""
    is_midnight = isinstance(period, datetime) and period.time() == datetime.min.time()
    return str(period.date() if isinstance(period, datetime) and is_midnight else period)


def _span(periods: pl.Series) -> str:
    return f"the periods run from {shown(periods.min())} to {shown(periods.max())}"


def _read_times(values: pl.Series, name: str) -> pl.Series:
    """Reads the values of `--time` as dates or times, also from text or integers like 20240301."""
    if values.dtype in (pl.Date, pl.Datetime):
        return values
    if values.dtype.is_integer() and values.is_between(1000_01_01, 9999_12_31).all():
        values = values.cast(pl.String).str.replace(r"(\d{4})(\d\d)", "$1-$2-")
    times = as_times(values)
    if times is None:
        fix = "write them year first, as in 2024-03-01, and summarise again"
        if values.dtype.is_numeric():
            fix = "give --reference-until a number, and leave out --every"
        raise InputError(
            f"{name!r} holds {listing(values, 3)}, which cannot be read as dates in just one way",
            fix,
        )
    return times.dt.date() if (times == times.dt.truncate("1d")).all() else times


def _period_length(text: str) -> str:
    """Checks the value of `--every`."""
    # To Polars "1m" is a minute, which no one who types it here is likely to mean.
    if not re.fullmatch(r"[1-9]\d{0,3}(h|d|w|mo|q|y)", text):
        raise ArgumentTypeError(f"expected a length such as 6h, 1d, 1w, 1mo or 1q, got {text!r}")
    return text


def _date_or_number(text: str) -> date | int:
    try:
        return date.fromisoformat(text)
    except ValueError:
        if re.fullmatch(r"-?\d{1,18}", text):
            return int(text)
        raise ArgumentTypeError(f"expected a date such as 2024-03-01, got {text!r}") from None
