"""What every kind of evidence does: it gives a metric's values, and then bounds on them."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Self, TypeAlias

import polars as pl

from polars_eval._inference.design import Design
from polars_eval._inference.undeclared import Suspect
from polars_eval._jobs.counts import hint_at_counts, row_count
from polars_eval._jobs.evaluation import Scorecard
from polars_eval._jobs.notes import NO_NOTE, join_notes
from polars_eval._jobs.uneven_folds import UnevenFolds
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._progress import Progress
from polars_eval._statistics.summary import GroupSummary

Model: TypeAlias = str | None
Cards: TypeAlias = Mapping[Model, Scorecard]  # models that are judged on the same rows


def bound_metrics(cards: Cards, name: str, models: Sequence[Model]) -> list[BoundMetric]:
    """The metric `name` of each of these models. It is empty if a preset's member does not fit."""
    fits = all(name in cards[model].bound for model in models)
    return [cards[model].bound[name] for model in models] if fits else []


class Evidence(ABC):
    """The data from which intervals are worked out, and the statistics that it needs.

    While a verb is planned, `expect` is told of each estimate to come. `over` then supplies the
    summary, and `values` and `estimate` return a row for each of the `groups`. In all of these,
    `models` names one of the `cards`, or two for the first minus the second.

    Attributes
    ----------
    keys
        The columns that tell the groups apart: the result's keys, and the repeat.
    finer_keys, prepare
        Further columns to summarise by, and a step that adds them to the rows.
    widens_out_of_fold
        Whether its intervals take out-of-fold rows as independent, and so must be widened.
    """

    finer_keys: Sequence[str] = ()
    widens_out_of_fold = True
    summary: GroupSummary

    def __init__(self, design: Design, level: float) -> None:
        self.level = level
        self.design, self._own = design, dict[Scorecard, dict[str, pl.Expr]]()
        self.prepare: Callable[[pl.LazyFrame, int], pl.LazyFrame] = lambda rows, _: rows
        self._uneven: dict[tuple[Scorecard, str], UnevenFolds] = {}
        self.keys = [*design.keys, *design.repeats.keys]

    def expect(self, cards: Cards, name: str, models: Sequence[Model]) -> None:
        """Asks the plan for what this estimate will need, or raises if it cannot be made."""
        for card in cards.values():
            if card not in self._own:
                counts = self.design.has_counts
                is_sampled = not (counts or self.design.units)
                hint = hint_at_counts(card.view, card.positives) if is_sampled else NO_NOTE
                self._own[card] = {"n": row_count(card, counts), "hint": hint}
        fold = self.design.fold
        if fold and self.widens_out_of_fold and not self.design.units:
            for model, bound in zip(models, bound_metrics(cards, name, models), strict=False):
                self._uneven[cards[model], name] = UnevenFolds(bound, fold)

    def over(self, summary: GroupSummary) -> Self:
        """Returns a copy that holds the summary. A lazy query may be run twice at once."""
        evidence = copy.copy(self)
        evidence.summary = summary
        return evidence

    @cached_property
    def pooled(self) -> GroupSummary:
        """The summary with one row per group, without the finer keys."""
        return self.summary.roll_up(self.keys) if self.finer_keys else self.summary

    @property
    def groups(self) -> pl.DataFrame:
        return self.pooled.frame

    def models(self) -> list[str]:
        """Lists the models that the column `model` names, in long form."""
        column = self.design.request.long_form
        assert column is not None
        found = self.summary.frame[column.key].unique().sort()
        if found.has_nulls():
            raise column.error("has rows with no model", "drop them", "name their model")
        return found.cast(pl.String).to_list()

    def values(self, cards: Cards, name: str, model: Model) -> pl.DataFrame:
        """Gives one model's `value`, the `reason` if that is null, any `warning`, and `n`."""
        outcome, own = cards[model].outcome(self.pooled, name), self._own[cards[model]]
        columns = {"value": outcome.number, "reason": outcome.reason, "n": own["n"]}
        uneven = self._uneven.get((cards[model], name))
        biased = uneven.note(self.pooled, self.design.repeats.keys) if uneven else NO_NOTE
        columns["warning"] = join_notes([outcome.caveat, own["hint"], biased])
        return self.pooled.values.with_columns(**columns).select(*columns)

    def undeclared(
        self, cards: Cards, name: str, models: Sequence[Model], n_tests: int
    ) -> Suspect | None:
        """Finds a column by which the rows of this estimate depend on each other, unknown to it."""
        return None

    @abstractmethod
    def estimate(
        self,
        cards: Cards,
        name: str,
        models: Sequence[Model],
        wanted: pl.Series,
        progress: Progress,
    ) -> pl.DataFrame:
        """Gives `lower`, `upper`, `p_value`, `caveat` and `method` for the `wanted` groups."""
