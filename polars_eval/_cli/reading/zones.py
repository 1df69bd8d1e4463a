"""Handles times at a fixed offset that Polars refuses: one that is no whole hour, like +05:30."""

import re
from collections.abc import Callable

import polars as pl

# Zones that keep their offset all year.
_ZONE_AT = {
    "+04:30": "Asia/Kabul",
    "+05:30": "Asia/Kolkata",
    "+05:45": "Asia/Kathmandu",
    "+06:30": "Asia/Yangon",
    "+09:30": "Australia/Darwin",
}


def in_known_zones(frame: pl.LazyFrame, note: Callable[[str], None]) -> pl.LazyFrame:
    """Converts times at a fixed offset to a named zone with that offset, or to UTC with a note."""
    for at, (name, dtype) in enumerate(frame.collect_schema().items()):
        offset = dtype.time_zone if isinstance(dtype, pl.Datetime) else None
        if offset and re.search(r"[+-]\d\d:?\d\d$", offset):
            frame = frame.with_columns(pl.nth(at).dt.convert_time_zone(_ZONE_AT.get(offset, "UTC")))
            if offset not in _ZONE_AT:
                note(
                    f"column {name!r} is at {offset}, which Polars lacks, so its times and days "
                    "are those of UTC; for local ones, save it with a zone such as Asia/Tehran."
                )
    return frame
