"""What a monitor's result comes to: which series alert now, and since when."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Self

import polars as pl


def alerting_since(series: pl.DataFrame) -> object | None:
    """The start of the run of alerts that ends a series. Periods not judged do not break it."""
    judged = series.filter(pl.col("alert").is_not_null())
    run = judged["alert"].cast(pl.Int8).reverse().cum_min().sum()
    return judged["period"][-int(run)] if run else None


@dataclass(frozen=True)
class Series:
    """One metric of one segment and model.

    Attributes
    ----------
    last
        Its last row that was judged, or else its last row.
    now
        That row, if it was judged in the latest period.
    """

    rows: pl.DataFrame
    last: dict[str, Any]
    now: dict[str, Any] | None
    since: object | None


@dataclass(frozen=True)
class AlertHistory:
    """`keys` are the segments and the model. `latest` is the last period that was judged."""

    rows: pl.DataFrame
    keys: list[str]
    latest: object
    series: list[Series]

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Self:
        keys, is_judged = (
            rows.columns[: rows.columns.index("period")],
            pl.col("alert").is_not_null(),
        )
        latest = rows.filter(is_judged)["period"].max()
        series = []
        for own in rows.partition_by(pl.selectors.by_name(*keys, "metric")):
            judged = own.filter(is_judged)
            last = (judged if judged.height else own).row(-1, named=True)
            is_current = last["period"] == latest and last["alert"] is not None
            series.append(Series(own, last, last if is_current else None, alerting_since(own)))
        return cls(rows, keys, latest, series)

    @property
    def alerting(self) -> list[Series]:
        """The longest alert comes first."""
        found = [series for series in self.series if series.now and series.now["alert"]]
        return sorted(found, key=attrgetter("since"))
