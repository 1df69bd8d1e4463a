"""Evidence from the rows themselves, which the summary keeps for a second look."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from polars_eval._inference.design import Design
from polars_eval._inference.evidence.base import Cards, Evidence, Model, bound_metrics
from polars_eval._inference.methods.choice import RowMethods
from polars_eval._inference.sample import RetainedRows, Sample
from polars_eval._progress import Progress


class SampledEvidence(Evidence):
    """Evidence that can be laid out as a `Sample`, and so serves every method that reads rows."""

    def __init__(self, design: Design, methods: RowMethods) -> None:
        super().__init__(design)
        self._methods = methods

    @abstractmethod
    def sample(self, cards: Cards, name: str, models: Sequence[Model]) -> Sample:
        """The rows that count for this metric, with its inputs for each of these models."""

    def estimate(
        self,
        cards: Cards,
        name: str,
        models: Sequence[Model],
        wanted: pl.Series,
        progress: Progress,
    ) -> pl.DataFrame:
        return self._methods.estimate(name, self.sample(cards, name, models), wanted, progress)


class FromRows(SampledEvidence):
    """Keeps every row in memory. The rows, or their clusters, are taken to be independent."""

    def __init__(self, design: Design, methods: RowMethods) -> None:
        super().__init__(design, methods)
        self._retained = RetainedRows(design.request, design.cluster, counts=design.has_counts)

    def expect(self, cards: Cards, name: str, models: Sequence[Model]) -> None:
        super().expect(cards, name, models)
        if metrics := bound_metrics(cards, name, models):
            self._methods.method_for(name, metrics)

    def sample(self, cards: Cards, name: str, models: Sequence[Model]) -> Sample:
        metrics = bound_metrics(cards, name, models)
        return self._retained.sample(self._rows, len(self.summary), *metrics)

    @cached_property
    def _rows(self) -> pl.DataFrame:
        return self._retained.of(self.summary)
