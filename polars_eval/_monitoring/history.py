"""Reads the result of `monitor` to tell which series alert in the latest period, and since when.

A row counts as tested if its `alert` is not null.
"""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Self

import polars as pl


def alerting_since(series: pl.DataFrame) -> object | None:
    """Returns the first period of the run of alerts that ends a series, or None if none does.

    Periods that were not tested do not break a run.
    """
    tested = series.filter(pl.col("alert").is_not_null())
    run = tested["alert"].cast(pl.Int8).reverse().cum_min().sum()
    return tested["period"][-int(run)] if run else None


@dataclass(frozen=True)
class SeriesStatus:
    """The state of one metric of one segment and model.

    Attributes
    ----------
    rows
        The series' rows in the result of `monitor`.
    last
        The last row that was tested, or the last row if none was.
    current
        The same row if it was tested in the latest period, and otherwise None.
    since
        The first period of the run of alerts that ends at `last`, if that row alerts.
    """

    rows: pl.DataFrame
    last: dict[str, Any]
    current: dict[str, Any] | None
    since: object | None

    @property
    def is_alerting(self) -> bool:
        return bool(self.current and self.current["alert"])


@dataclass(frozen=True)
class AlertHistory:
    """The result of `monitor`, split into its series.

    `keys` names the columns of the segments and the model. `latest` is the last period in which any
    series was tested.
    """

    rows: pl.DataFrame
    keys: list[str]
    latest: object
    series: list[SeriesStatus]

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Self:
        keys = rows.columns[: rows.columns.index("period")]
        is_tested = pl.col("alert").is_not_null()
        latest = rows.filter(is_tested)["period"].max()
        series = []
        for own in rows.partition_by(pl.selectors.by_name(*keys, "metric")):
            tested = own.filter(is_tested)
            last = (tested if tested.height else own).row(-1, named=True)
            is_current = last["period"] == latest and last["alert"] is not None
            series.append(
                SeriesStatus(own, last, last if is_current else None, alerting_since(own))
            )
        return cls(rows, keys, latest, series)

    @property
    def alerting(self) -> list[SeriesStatus]:
        """The series that alert in the latest period, with the longest-running alert first."""
        found = [series for series in self.series if series.is_alerting]
        return sorted(found, key=attrgetter("since"))
