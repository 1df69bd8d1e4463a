"""The tables of scores and labels from which ranking metrics, such as ROC AUC, are read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._statistics.entries import (
    WEIGHT,
    Entries,
    spread_groups,
    sum_groups,
)
from polars_eval._statistics.ranking import Ranking, Steps, Term
from polars_eval._statistics.shortcuts import fewer_entries
from polars_eval._statistics.tables import Linearised, ReadingsOfResamples, Table
from polars_eval._statistics.units import Units, drawn_entries


@dataclass(frozen=True)
class RankingTable(Table[Term]):
    """A table of entries with a `score` and a `positive` field, sorted once for all readings."""

    @property
    def ranks_scores(self) -> bool:
        return list(self.fields) == ["score", "positive"]

    @property
    def reads_in_ranges(self) -> bool:
        return not self.compacts

    def read(self, entries: Entries, readings: Mapping[str, Term]) -> pl.DataFrame:
        return pl.DataFrame(Ranking.of(fewer_entries(entries)).read(readings))

    def has_slopes(self, readings: Iterable[Term]) -> bool:
        return all(term.slopes for term in readings)

    def linearised(self, entries: Entries, readings: Mapping[str, Term]) -> Linearised:
        ranking, order, _ = Ranking.with_order(entries)
        steps = Steps(ranking, 0, len(order), (0.0, 0.0))
        values = {name: np.zeros(entries.n_groups) for name in readings}
        for name, term in readings.items():
            values[name][steps.groups] = sum_groups(term.of_steps(steps), steps.offsets)

        def slopes(coefficients: Mapping[str, Floats]) -> Floats:
            parts: list[list[Floats]] = [[], []]
            for name, term in readings.items():
                assert term.slopes is not None
                coefficient = spread_groups(coefficients[name][steps.groups], steps.offsets)
                for of_class, slope in zip(parts, term.slopes(steps), strict=True):
                    of_class.append(coefficient * slope)
            # Constants come first, so that they are added to each other and not to every step.
            by_class = [reduce(np.add, sorted(of_class, key=len)) for of_class in parts]
            if len(steps.positives) < len(order):
                step = ranking.step_numbers
                by_class = [each.take(step, mode="clip") for each in by_class]
            of_entries = np.empty(len(order))
            of_entries[order] = np.where(ranking.positive, *by_class)
            return of_entries

        return Linearised(values, slopes)

    def reweighted(
        self, units: Units, fields: pl.DataFrame, readings: Mapping[str, Term]
    ) -> ReadingsOfResamples:
        """Returns a function that takes the readings in resamples of the units.

        The rows are sorted once for all resamples. No reading distinguishes the negatives that lie
        between two positives, so each such run becomes one entry.
        """
        ranking, order, _ = Ranking.with_order(Entries(fields, units.offsets))
        step = ranking.step_numbers
        has_positive = np.bincount(step, ranking.positive) > 0
        begins = has_positive | np.append(True, has_positive[:-1])
        begins[step[units.offsets[units.offsets < len(step)]]] = True
        merged_step = (np.cumsum(begins) - 1)[step]

        # A merged step has an entry for its negatives, one for its positives, or both.
        slot = 2 * merged_step + ranking.positive
        is_filled = np.bincount(slot) > 0
        slots, entry = np.flatnonzero(is_filled), np.empty_like(order)
        entry[order] = (np.cumsum(is_filled) - 1)[slot]
        positive, steps = slots % 2 == 1, slots // 2
        has_ties = bool((steps[1:] == steps[:-1]).any())
        offsets = np.searchsorted(steps, np.append(merged_step, len(step))[units.offsets])
        weigh = units.sum_into(1.0, entry, len(slots))

        def read(times: Floats) -> dict[str, Floats]:
            weight = weigh(times)
            drawn, groups = drawn_entries(weight, offsets)
            ends_step = np.ones(len(drawn), dtype=np.bool_)
            if has_ties:
                ends_step[:-1] = np.diff(np.tile(steps, times.shape[1])[drawn]) != 0
                ends_step[groups[groups > 0] - 1] = True
            labels = np.tile(positive, times.shape[1]).take(drawn)
            return Ranking(groups, labels, weight.take(drawn), ends_step).read(readings)

        return read


class TalliedRankingTable(RankingTable):
    """An exact ranking table that merges tied entries, so it grows only with distinct scores."""

    @property
    def compacts(self) -> bool:
        return True

    def compact(self, entries: Entries) -> Entries:
        return tally_ties(entries)


def tally_ties(entries: Entries) -> Entries:
    """Merges entries into one per score and class, in order of falling score.

    This does what `tally` does, with the ranking's much faster sort. Further fields become
    weighted means. If the entries had no weights, the new weights are integers.
    """
    ranking, order, score = Ranking.with_order(entries)
    ends = np.flatnonzero(ranking.ends_step)
    cell = 2 * ranking.step_numbers + ranking.positive
    weight = np.bincount(cell, ranking.weight)
    filled = np.flatnonzero(weight)
    columns = {"score": score[ends[filled // 2]], "positive": filled % 2 == 1}
    for name in entries.frame.drop(*columns, WEIGHT, strict=False).columns:
        values = entries.frame[name].to_numpy()[order]
        weighted = values if ranking.weight is None else values * ranking.weight
        columns[name] = np.bincount(cell, weighted)[filled] / weight[filled]
    weight_type = pl.Int64 if ranking.weight is None else entries.frame[WEIGHT].dtype
    frame = pl.DataFrame(columns).with_columns(pl.Series(WEIGHT, weight[filled], weight_type))
    return Entries(frame, np.searchsorted(filled, 2 * np.searchsorted(ends, entries.offsets)))
