"""How much resampling a page can afford. Rows are never sampled; resamples are cut instead."""

from dataclasses import dataclass
from typing import Self

from polars_eval._dashboard.criteria import Criterion
from polars_eval._dashboard.study import Study

DRAWS_PER_METRIC = 10_000_000  # predictions times resamples
MOST_RESAMPLES, FEWEST_RESAMPLES = 1000, 20
LARGE = 500_000  # predictions; beyond it, only the lead metric is resampled
HUGE = 2_000_000  # beyond it, charts avoid sorting the scores


@dataclass(frozen=True)
class Effort:
    """`criteria` are those that get intervals."""

    resamples: int
    criteria: list[Criterion]

    @classmethod
    def for_study(cls, study: Study) -> Self:
        affordable = DRAWS_PER_METRIC // study.size // 10 * 10
        resamples = max(FEWEST_RESAMPLES, min(MOST_RESAMPLES, affordable))
        if study.size <= LARGE:
            return cls(resamples, study.criteria)
        return cls(resamples, [c for c in study.criteria if c.closed_form or c is study.lead])
