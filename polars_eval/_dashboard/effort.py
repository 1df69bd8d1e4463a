"""How a page gets its intervals. Rows are never sampled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from polars_eval._dashboard.criteria import AUC, Criterion, as_metrics
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.study import Study
from polars_eval._jobs.job import Verb

DRAWS_PER_METRIC = 10_000_000  # predictions times resamples
COUNTS_ARE_SLOWER = 4  # to draw
MOST_RESAMPLES, FEWEST_RESAMPLES = 1000, 50
LARGE = 200_000  # predictions; beyond it, one pass takes the place of resampling
HUGE = 2_000_000  # beyond it, the same for the AUC's formula, and charts take fewer points


@dataclass(frozen=True)
class Effort:
    resamples: int
    is_large: bool
    is_huge: bool
    streams: bool

    @classmethod
    def for_study(cls, study: Study) -> Self:
        effort = study.size * (COUNTS_ARE_SLOWER if study.design.has_counts else 1)
        affordable = DRAWS_PER_METRIC // effort // 10 * 10
        resamples = max(FEWEST_RESAMPLES, min(MOST_RESAMPLES, affordable))
        is_large = study.size > LARGE
        return cls(resamples, is_large, study.size > HUGE, is_large and not study.design.has_counts)

    def options(self, criterion: Criterion | None = None) -> dict[str, Any]:
        """For `intervals` and `compare`."""
        if self.streams and (criterion is not AUC or self.is_huge):
            return {"method": "streaming"}
        return {"resamples": self.resamples}

    def run(
        self, model: Model, verb: Verb[...], criteria: Sequence[Criterion], **own: Any
    ) -> pl.DataFrame:
        """One of those two verbs, with each criterion by its method."""
        first = self.options(criteria[0])
        alike = [c for c in criteria if self.options(c) == first]
        found = model.run(verb, metrics=as_metrics(alike), **first, **own)
        others = [c for c in criteria if c not in alike]
        return pl.concat([found, self.run(model, verb, others, **own)]) if others else found
