"""What monitoring found, as numbers. The page and the command both take their verdict from here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import polars as pl

from polars_eval._monitoring.history import AlertHistory, SeriesStatus
from polars_eval._monitoring.outages import Outage, find_outages
from polars_eval._monitoring.silences import Silence, find_silences
from polars_eval._monitoring.traffic import Traffic


@dataclass(frozen=True)
class Facts:
    """The findings about the last period of a summary.

    Attributes
    ----------
    history
        The result of `monitor`.
    traffic
        The counts of rows and predictions, which need no labels.
    measure_drift
        Gives the result of `drift`, or raises an `InputError` if the summary keeps none.
    alpha
        The level of one test, before it is divided among the series.
    """

    history: AlertHistory
    traffic: Traffic
    measure_drift: Callable[[], pl.DataFrame]
    alpha: float
    horizon: int
    max_psi: float | None

    @property
    def verdict(self) -> Literal["failed", "passed", "unjudged"]:
        """Whether anything alerts; or else whether a metric, or drift, could be judged at all."""
        if self.outages or self.history.alerting or self.drift_alerts:
            return "failed"
        is_tested = pl.col("alert").is_not_null() & (pl.col("null_share") < 1)
        judges_drift = self.max_psi is not None and self.last_drift.filter(is_tested).height > 0
        return "passed" if self.history.latest is not None or judges_drift else "unjudged"

    @property
    def last_period(self) -> Any:
        return self.traffic.periods[-1]

    @property
    def n_periods(self) -> int:
        """The number of periods after the reference."""
        return self.history.rows["period"].n_unique()

    @cached_property
    def outages(self) -> list[Outage]:
        """The outages of the last period. A Struct's fields count as one prediction."""
        traffic = self.traffic
        found: dict[object, Outage] = {}
        known = traffic.sizes.filter("is_reference").select("segment", "model").n_unique()
        alpha = self.alpha / (known * self.history.rows["metric"].n_unique())
        for model, counts in traffic.predictions:
            for each in find_outages(model, counts, traffic.last, alpha):
                found.setdefault((each.kind, each.model, each.segment), each)
        return list(found.values())

    @cached_property
    def silences(self) -> list[Silence]:
        """The segments that cannot be judged, unless an outage already says why."""
        stopped = {(e.model, e.segment) for e in self.outages if not e.n_predicted}

        def is_explained(silence: Silence) -> bool:
            models: Iterable[str] = [silence.model] if silence.model else self.traffic.models
            return silence.lacks == "predictions" and all(
                {(model, silence.segment), (model, None)} & stopped for model in models
            )

        found = find_silences(self.traffic.sizes, self.traffic.last)
        return [silence for silence in found if not is_explained(silence)]

    @property
    def unjudged(self) -> list[SeriesStatus]:
        """The series that were not tested in the latest period in which any was."""
        return [series for series in self.history.series if series.current is None]

    @cached_property
    def drift(self) -> pl.DataFrame:
        return self.measure_drift()

    @property
    def last_drift(self) -> pl.DataFrame:
        return self.drift.filter(pl.col("period") == self.traffic.periods[-1:].first())

    @property
    def drift_alerts(self) -> list[dict[str, Any]]:
        """The rows of `drift` that alert in the last period, the largest PSI first."""
        if self.max_psi is None:
            return []
        return self.last_drift.filter("alert").sort("psi", descending=True).to_dicts()
