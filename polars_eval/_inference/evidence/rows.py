"""Evidence from the rows themselves, which the summary keeps for a second look."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from polars_eval._inference.design import Design
from polars_eval._inference.evidence.base import Cards, Evidence, Model, bound_metrics
from polars_eval._inference.methods.choice import RowMethods
from polars_eval._inference.sample import Sample
from polars_eval._inference.undeclared import Suspect, first_dependence, plausible
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._progress import Progress


class SampledEvidence(Evidence):
    """Evidence that can be laid out as a `Sample`, and so serves every method that reads rows."""

    def __init__(self, design: Design, methods: RowMethods) -> None:
        super().__init__(design, methods.bootstrap.level)
        self.methods = methods

    @abstractmethod
    def sample(self, cards: Cards, name: str, models: Sequence[Model]) -> Sample:
        """The rows that count for this metric, with its inputs for each of these models."""


class FromRows(SampledEvidence):
    """Keeps every row in memory. They are independent, but for the clusters and times named."""

    def __init__(self, design: Design, methods: RowMethods) -> None:
        super().__init__(design, methods)
        self._retained = design.retained_rows()
        self._last: tuple[list[BoundMetric], Sample] | None = None

    def expect(self, cards: Cards, name: str, models: Sequence[Model]) -> None:
        super().expect(cards, name, models)
        if metrics := bound_metrics(cards, name, models):
            self.methods.candidates(name, metrics)

    def sample(self, cards: Cards, name: str, models: Sequence[Model]) -> Sample:
        """The last sample is kept, since the look for dependence needs its influences too."""
        metrics = bound_metrics(cards, name, models)
        if not self._last or [*map(id, self._last[0])] != [*map(id, metrics)]:
            self._last = None  # frees its memory first
            # Beyond a few million copies, a tally is resampled with other random numbers.
            tallies = self.methods.method != "bootstrap" and self.methods.bootstrap.is_default
            sample = self._retained.sample(self._rows, len(self.summary), *metrics, tallies=tallies)
            self._last = metrics, sample
        return self._last[1]

    def estimate(
        self,
        cards: Cards,
        name: str,
        models: Sequence[Model],
        wanted: pl.Series,
        progress: Progress,
    ) -> pl.DataFrame:
        return self.methods.estimate(
            name, self.sample(cards, name, models), wanted, self.level, progress
        )

    def undeclared(
        self, cards: Cards, name: str, models: Sequence[Model], n_tests: int
    ) -> Suspect | None:
        return first_dependence(self._suspects, lambda _: self.sample(cards, name, models), n_tests)

    @cached_property
    def _rows(self) -> pl.DataFrame:
        return self._retained.of(self.summary)

    @cached_property
    def _suspects(self) -> dict[str, Suspect]:
        return plausible(self.design.suspects, self._rows)
