"""What an interval rests on. Here the rows themselves; subclasses use buckets, units or folds."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Self, TypeAlias

import polars as pl

from polars_eval._inference.design import Design
from polars_eval._jobs.counts import hint_at_counts, rows_behind
from polars_eval._jobs.evaluation import Scorecard
from polars_eval._jobs.notes import NO_NOTE, join_notes
from polars_eval._jobs.uneven_folds import UnevenFolds
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._progress import Progress
from polars_eval._statistics.summary import GroupSummary

Model: TypeAlias = str | None
Cards: TypeAlias = Mapping[Model, Scorecard]  # models that are judged on the same rows


def bound_metrics(cards: Cards, name: str, models: Sequence[Model]) -> list[BoundMetric]:
    """Empty for a preset's member that a prediction does not fit."""
    fits = all(name in cards[model].bound for model in models)
    return [cards[model].bound[name] for model in models] if fits else []


class Evidence(ABC):
    """Its frames have a row for each of its `groups`: each group of the result, in each repeat.

    `models` names one of the `cards`, or two for their difference.
    """

    finer_keys: Sequence[str] = ()
    widens_out_of_fold = True
    summary: GroupSummary

    def __init__(self, design: Design) -> None:
        self.design, self._own = design, dict[Scorecard, dict[str, pl.Expr]]()
        self.prepare: Callable[[pl.LazyFrame, int], pl.LazyFrame] = lambda rows, _: rows
        self._uneven: dict[tuple[Scorecard, str], UnevenFolds] = {}
        self.keys = [*design.request.keys, *design.repeats.keys]

    def expect(self, cards: Cards, name: str, models: Sequence[Model]) -> None:
        """Asks the plan for what an estimate will need, or refuses."""
        for card in cards.values():
            if card not in self._own:
                counts = self.design.has_counts
                is_sampled = not (counts or self.design.units)
                hint = hint_at_counts(card.view, card.positives) if is_sampled else NO_NOTE
                self._own[card] = {"n": rows_behind(card, counts), "hint": hint}
        fold = self.design.fold
        if fold and self.widens_out_of_fold and not self.design.units:
            for model, bound in zip(models, bound_metrics(cards, name, models), strict=False):
                self._uneven[cards[model], name] = UnevenFolds(bound, fold)

    def over(self, summary: GroupSummary) -> Self:
        """A copy for one run, since a lazy query may run twice at once."""
        evidence = copy.copy(self)
        evidence.summary = summary
        return evidence

    @cached_property
    def pooled(self) -> GroupSummary:
        return self.summary.roll_up(self.keys) if self.finer_keys else self.summary

    @property
    def groups(self) -> pl.DataFrame:
        return self.pooled.frame

    def values(self, cards: Cards, name: str, model: Model) -> pl.DataFrame:
        """`value`, why it is null (`reason`), any `warning`, and `n`."""
        outcome, own = cards[model].outcomes(self.pooled)[name], self._own[cards[model]]
        columns = {"value": outcome.number, "reason": outcome.reason, "n": own["n"]}
        uneven = self._uneven.get((cards[model], name))
        biased = uneven.note(self.pooled, self.design.repeats.keys) if uneven else NO_NOTE
        columns["warning"] = join_notes([outcome.caveat, own["hint"], biased])
        return self.pooled.values.with_columns(**columns).select(*columns)

    @abstractmethod
    def estimate(
        self,
        cards: Cards,
        name: str,
        models: Sequence[Model],
        wanted: pl.Series,
        progress: Progress,
    ) -> pl.DataFrame:
        """`lower`, `upper`, `p_value`, `caveat` and `method`."""
