"""Evidence that needs no rows in memory: totals for each bucket, or a closed form's few sums."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from polars_eval._inference.design import Design
from polars_eval._inference.evidence.base import Cards, Evidence, Model, bound_metrics
from polars_eval._inference.streaming.buckets import Buckets
from polars_eval._inference.streaming.jackknife import Jackknife
from polars_eval._inference.streaming.one_pass import Estimand, OnePass
from polars_eval._inputs.errors import InputError
from polars_eval._messages import kwarg
from polars_eval._progress import Progress
from polars_eval._statistics.entries import BUCKET


class FromBuckets(Evidence):
    """Serves `method="streaming"`, and calls in which Wilson's or McNemar's method does it all."""

    def __init__(self, design: Design, level: float, seed: int) -> None:
        if design.has_counts or design.units or design.time:
            given = "counts" if design.has_counts else "per" if design.units else "time"
            raise InputError(
                kwarg("method", "streaming")
                + " deals whole rows into buckets, which does not serve "
                + kwarg(given),
                "use " + kwarg("method", "auto"),
            )
        super().__init__(design, level)
        self._buckets = Buckets(design.cluster, seed)
        self._one_pass = OnePass(design.request.plan, design.cluster)
        self._estimands: dict[tuple[object, ...], Estimand] = {}

    def expect(self, cards: Cards, name: str, models: Sequence[Model]) -> None:
        super().expect(cards, name, models)
        if metrics := bound_metrics(cards, name, models):
            estimand = self._one_pass.expect(name, metrics)
            self._estimands[name, *(cards[model] for model in models)] = estimand
            if estimand.method == "streaming":
                self.finer_keys, self.prepare = [BUCKET], self._buckets

    def estimate(
        self,
        cards: Cards,
        name: str,
        models: Sequence[Model],
        wanted: pl.Series,
        progress: Progress,
    ) -> pl.DataFrame:
        estimand = self._estimands[name, *(cards[model] for model in models)]
        return self._one_pass.estimate(estimand, self.pooled, self._jackknife, self.level)

    @cached_property
    def _jackknife(self) -> Jackknife:
        return self._one_pass.jackknife(self.summary, self.pooled)
