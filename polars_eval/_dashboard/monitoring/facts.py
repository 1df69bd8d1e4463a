"""What monitoring found, as numbers. The page and the command both take their verdict from here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import polars as pl

from polars_eval._monitoring.drift import CAVEAT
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
    finer_traffic
        The same for each day, say, if the periods are weeks. A week can hide its last days.
    measure_drift
        Gives the rows of `drift` with CAVEAT, or raises an `InputError` if the summary keeps none.
    alpha
        The level of one test, before it is divided among the series.
    """

    history: AlertHistory
    traffic: Traffic
    finer_traffic: Traffic | None
    measure_drift: Callable[[], pl.DataFrame]
    alpha: float
    horizon: int
    max_psi: float | None

    @property
    def verdict(self) -> Literal["failed", "passed", "unjudged"]:
        """Whether anything alerts; or else whether a metric, or drift, could be judged at all."""
        if self.outages or self.history.alerting or self.drift_alerts:
            return "failed"
        is_judged = self.history.latest is not None or self.judges_drift
        return "passed" if is_judged and self.has_known_segment else "unjudged"

    @property
    def judges_drift(self) -> bool:
        """Whether `max_psi` could have caught a drift of some predictions in the last period."""
        is_tested = pl.col("alert").is_not_null() & (pl.col("null_share") < 1)
        can_see = is_tested & pl.col(CAVEAT).is_null()
        return self.max_psi is not None and self.last_drift.filter(can_see).height > 0

    @property
    def has_known_segment(self) -> bool:
        """Whether any row of the last period is in a segment that the reference has."""
        sizes, is_last = self.traffic.sizes, pl.col("period") == self.traffic.last
        known = sizes.filter("is_reference")["segment"].implode()
        return sizes.filter(is_last, pl.col("segment").is_in(known)).height > 0

    @property
    def last_period(self) -> Any:
        return self.traffic.periods[-1]

    @property
    def n_periods(self) -> int:
        """The number of periods after the reference."""
        return self.history.rows["period"].n_unique()

    @property
    def outages(self) -> list[Outage]:
        return [each for each in self._suspects if each.kind != "excused"]

    @property
    def excused(self) -> list[Outage]:
        """The constant predictions that would alert but for some periods of the reference."""
        failed = {each.model for each in self.outages if each.segment is None}
        return [e for e in self._suspects if e.kind == "excused" and e.model not in failed]

    @cached_property
    def _suspects(self) -> list[Outage]:
        """Tests the last period, and its last part. A Struct's fields count as one prediction."""
        traffic = self.traffic
        found: dict[object, Outage] = {}
        known = traffic.sizes.filter("is_reference").select("segment", "model").n_unique()
        alpha = self.alpha / (known * self.history.rows["metric"].n_unique())
        for own in filter(None, [traffic, self.finer_traffic]):
            level = alpha * len(traffic.periods) / len(own.periods)  # shared by a period's parts
            for model, counts in own.predictions:
                for each in find_outages(
                    model, counts, own.periods, level, is_part=own is not traffic
                ):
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
    def unseen_drift(self) -> list[dict[str, Any]]:
        """The last period's rows of `drift` in which the grid is too coarse for `max_psi`."""
        if self.max_psi is None:
            return []
        return self.last_drift.filter(pl.col(CAVEAT).is_not_null(), ~pl.col("alert")).to_dicts()

    @property
    def drift_alerts(self) -> list[dict[str, Any]]:
        """The rows of `drift` that alert in the last period, the largest PSI first."""
        if self.max_psi is None:
            return []
        return self.last_drift.filter("alert").sort("psi", descending=True).to_dicts()
