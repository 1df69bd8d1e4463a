"""Reads the result of `monitor` to tell which series alert in the latest period, and since when.

A row counts as tested if its `alert` is not null.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from polars_eval._periods import sorted_by_period

_SHORT_GAP, _RECENT = 3, 7  # periods; both are our choices


def alerting_since(series: pl.DataFrame) -> object | None:
    """Returns the first period of the run of alerts that ends a series, or None if none does.

    Periods that were not tested do not break a run. Nor does a short gap without alerts, or a
    longer one in which the value stayed over a third as far from the reference as in the run.
    The alert before a gap must lie on the same side of the reference as the run.
    """
    tested = series.filter(pl.col("alert").is_not_null())
    alerts = np.flatnonzero(tested["alert"].to_numpy())
    if not len(alerts) or alerts[-1] < tested.height - 1:
        return None
    diff = (tested["value"] - tested["reference_value"]).fill_null(0).to_numpy()
    start = alerts[-1]
    for earlier in alerts[-2::-1]:
        gap, usual = diff[earlier + 1 : start], diff[start:].mean()
        if len(gap) > _SHORT_GAP and gap.mean() * np.sign(usual) <= abs(usual) / 3:
            break
        if not len(gap) or diff[earlier] * usual > 0:
            start = earlier
    since: object = tested["period"][int(start)]
    return since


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

    @property
    def recent_alert(self) -> object | None:
        """The last period that alerted, if the alert has ended and is among the last few tested."""
        recent = self.rows.drop_nulls("alert").tail(_RECENT).filter("alert")
        return None if self.last["alert"] else recent["period"].last()


@dataclass(frozen=True)
class AlertHistory:
    """The result of `monitor`, split into its series.

    `keys` names the columns of the segments and the model. `latest` is the last period in which any
    series was tested, or None if none was.
    """

    rows: pl.DataFrame
    keys: list[str]
    latest: object
    series: list[SeriesStatus]

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Self:
        keys = rows.columns[: rows.columns.index("period")]
        is_tested = pl.col("alert").is_not_null()
        periods = sorted_by_period(rows.select("period", "alert"), []).filter(is_tested)["period"]
        latest = periods.last()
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
    def why_untested(self) -> str:
        """The reason to give if no row was tested."""
        return str(self.rows["note"].drop_nulls().last())

    @property
    def alerting(self) -> list[SeriesStatus]:
        """The series that alert in the latest period, with the longest-running alert first."""
        found = [series for series in self.series if series.is_alerting]
        periods = sorted_by_period(self.rows.select("period").unique(), [])["period"].to_list()
        return sorted(found, key=lambda series: periods.index(series.since))
