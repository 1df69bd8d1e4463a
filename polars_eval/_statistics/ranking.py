"""The ranking: the positive and negative weight at each distinct score, from high to low."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._statistics.entries import (
    Entries,
    reduce_groups,
)
from polars_eval._statistics.sorting import (
    BLOCK,
    even_cuts,
    gather,
    in_threads,
    sort_labels,
    sort_order,
)

Slopes: TypeAlias = Callable[["Steps"], tuple[Floats | float, Floats | float]]


class Steps:
    """A block of consecutive steps of a ranking, where a step is one distinct score in a group.

    `positives` and `negatives` are the weights at each step, and the cached properties also have
    one value per step. `groups` is the slice of groups that the block touches, and `offsets` their
    boundaries in it. `above` is the positive and negative weight of the first group before the
    block.
    """

    def __init__(
        self, ranking: "Ranking", start: int, stop: int, above: tuple[float, float]
    ) -> None:
        self._ranking, self._above = ranking, above
        first = int(np.searchsorted(ranking.offsets, start, side="right")) - 1
        self.groups = slice(first, int(np.searchsorted(ranking.offsets, stop)))
        self.offsets = ranking.offsets[first : self.groups.stop + 1].clip(start, stop) - start

        positive, ends_step = ranking.positive[start:stop], ranking.ends_step[start:stop]
        has_ties = not ends_step.all()
        if has_ties and ranking.weight is None:  # counting is far quicker than summing short runs
            ends, through = np.flatnonzero(ends_step), positive.astype(np.int64)
            np.cumsum(through, out=through)
            self.positives: Floats = _increments(through.take(ends, mode="clip"), 0)
            self.negatives: Floats = _increments(ends, -1)
            self.negatives -= self.positives
            self.offsets = np.searchsorted(ends, self.offsets)
            return
        weight = 1.0 if ranking.weight is None else ranking.weight[start:stop]
        self.positives = positive.astype(np.float64)
        if ranking.weight is not None:
            self.positives *= weight
        self.negatives = weight - self.positives
        if has_ties:
            starts = np.flatnonzero(np.append(True, ends_step[:-1]))
            self.positives = np.add.reduceat(self.positives, starts)
            self.negatives = np.add.reduceat(self.negatives, starts)
            self.offsets = np.searchsorted(starts, self.offsets)

    @cached_property
    def tp(self) -> Floats:
        """The weight of the positives at this score or above."""
        return self._running(self.positives, self._above[0])

    @cached_property
    def fp(self) -> Floats:
        """The weight of the negatives at this score or above."""
        return self._running(self.negatives, self._above[1])

    @cached_property
    def precision(self) -> Floats:
        return self.tp / (self.tp + self.fp)

    @cached_property
    def all_positives(self) -> Floats:
        """The weight of the positives in the step's whole group."""
        return self.spread(self._ranking.class_totals[0][self.groups])

    @cached_property
    def all_negatives(self) -> Floats:
        return self.spread(self._ranking.class_totals[1][self.groups])

    def from_here_down(self, values: Floats) -> Floats:
        """Sums the values of each step and of all below it. These steps must be whole groups."""
        return running_sum(values[::-1], self.offsets[-1] - self.offsets[::-1])[::-1]

    def last_counts(self) -> tuple[float, float]:
        """The `tp` and `fp` of the last step, computed without the running sums."""
        last = slice(self.offsets[-2], None)
        tp, fp = self._above if len(self.offsets) == 2 else (0.0, 0.0)
        return tp + self.positives[last].sum(), fp + self.negatives[last].sum()

    def spread(self, per_group: NDArray[Any]) -> NDArray[Any]:
        """Repeats each group's value for each of its steps."""
        return np.repeat(per_group, np.diff(self.offsets))

    def _running(self, values: Floats, above: float) -> Floats:
        running = running_sum(values, self.offsets, whole=self._ranking.weight is None)
        running[: self.offsets[1]] += above
        return running


@dataclass(frozen=True)
class Ranking:
    """Entries in order of falling score within each group. Tied entries make one *step*.

    `ends_step` is true for the last entry of each step. The scores themselves are not kept.
    """

    offsets: Ints
    positive: Bools
    weight: Floats | None
    ends_step: Bools
    step_type: ClassVar[type[Steps]] = Steps

    @classmethod
    def of(cls, entries: Entries) -> Self:
        """Ranks entries that have a `score` and a `positive` field."""
        if entries.weight is None:
            score, positive = (entries.frame[name].to_numpy() for name in ("score", "positive"))
            if packed := sort_labels(score, positive, entries.offsets):
                return cls(entries.offsets, packed[0], None, _mark_group_ends(packed[1], entries))
        order, score = sort_order(entries.frame["score"].to_numpy(), entries.offsets)
        differs = _differs_from_next(score)
        del score  # makes room for the weights
        return cls._in_order(entries, order, differs)

    @classmethod
    def with_order(cls, entries: Entries) -> tuple[Self, Ints, Floats]:
        """The ranking, the position in `entries` of each of its entries, and their scores."""
        order, score = sort_order(entries.frame["score"].to_numpy(), entries.offsets)
        return cls._in_order(entries, order, _differs_from_next(score)), order, score

    @classmethod
    def _in_order(cls, entries: Entries, order: Ints, differs: Bools) -> Self:
        positive = gather(entries.frame["positive"].to_numpy(), order)
        weight = None if entries.weight is None else gather(entries.weight, order)
        return cls(entries.offsets, positive, weight, _mark_group_ends(differs, entries))

    def read(self, terms: Mapping[str, "Term"]) -> dict[str, Floats]:
        """Evaluates each term, giving one value per group."""
        cuts = [self._next_step(cut) for cut in even_cuts(len(self.positive))]
        parts = in_threads(partial(self._read_between, terms), cuts)
        return {
            name: term.ufunc.reduce([part[name] for part in parts]) for name, term in terms.items()
        }

    def _read_between(
        self, terms: Mapping[str, "Term"], start: int, stop: int
    ) -> dict[str, Floats]:
        results = {name: np.zeros(len(self.offsets) - 1) for name in terms}
        with np.errstate(divide="ignore", invalid="ignore"):
            for steps in self._steps(start, stop):
                for name, term in terms.items():
                    so_far, values = (
                        results[name][steps.groups],
                        term.of_steps(steps, *term.arguments),
                    )
                    term.ufunc(so_far, reduce_groups(term.ufunc, values, steps.offsets), out=so_far)
        return results

    def _steps(self, start: int, stop: int) -> Iterator[Steps]:
        """Yields the steps between two entries in blocks, so that formulas need little memory."""
        above = self._above(start)
        while start < stop:
            end = self._next_step(min(start + BLOCK, stop))
            steps = self.step_type(self, start, end, above)
            yield steps
            continues = self.offsets[steps.groups.stop] > end
            start, above = end, (steps.last_counts() if continues else (0.0, 0.0))

    def _next_step(self, at: int) -> int:
        """The first entry from `at` on that begins a step."""
        return at + int(self.ends_step[at - 1 :].argmax()) if at else 0

    def _above(self, at: int) -> tuple[float, float]:
        """The positive and negative weight before an entry, in its group."""
        before = slice(self.offsets[np.searchsorted(self.offsets, at, side="right") - 1], at)
        positive = self.positive[before]
        if self.weight is None:
            positives = np.count_nonzero(positive)
            return float(positives), float(len(positive) - positives)
        weight = self.weight[before]
        return float(np.sum(weight * positive)), float(np.sum(weight * ~positive))

    @property
    def step_numbers(self) -> Ints:
        """The index of each entry's step. The numbering runs on from one group to the next."""
        return np.cumsum(self.ends_step, dtype=np.int64) - self.ends_step

    @cached_property
    def class_totals(self) -> tuple[Floats, Floats]:
        """The weight of each group's positives, and of its negatives."""
        totals = self.read({"positives": POSITIVES, "negatives": NEGATIVES})
        return totals["positives"], totals["negatives"]


@dataclass(frozen=True)
class Term:
    """A reading of a ranking: the sum, or the maximum, over steps of a non-negative function.

    The function is called as `of_steps(steps, *arguments)`, and returns one value per step.
    If the sum is smooth, `slopes(steps)` gives its derivatives by each step's positive weight and
    by its negative weight.
    """

    of_steps: Callable[..., Floats]
    combine: Literal["sum", "max"] = "sum"
    arguments: tuple[float, ...] = ()
    slopes: Slopes | None = None

    @property
    def ufunc(self) -> np.ufunc:
        return np.add if self.combine == "sum" else np.maximum


def _positives_slopes(_: Steps) -> tuple[float, float]:
    return 1.0, 0.0


def _negatives_slopes(_: Steps) -> tuple[float, float]:
    return 0.0, 1.0


def _positives(steps: Steps) -> Floats:
    return steps.positives


def _negatives(steps: Steps) -> Floats:
    return steps.negatives


POSITIVES, NEGATIVES = (
    Term(_positives, slopes=_positives_slopes),
    Term(_negatives, slopes=_negatives_slopes),
)


def running_sum(
    values: Floats, offsets: Ints, *, whole: bool = False, out: Floats | None = None
) -> Floats:
    """The cumulative sum within each group.

    Pass `whole` if the values are whole numbers, which a faster method sums exactly.
    """
    running = np.empty_like(values) if out is None else out
    if len(offsets) == 2:
        return np.cumsum(values, out=running)
    if whole:
        np.cumsum(values, out=running)
        before = np.where(offsets[:-1] > 0, running[offsets[:-1] - 1], 0.0)
        running -= np.repeat(before, np.diff(offsets))
        return running
    # Subtracting from one long sum would drown a light group that follows a heavy one.
    for start, stop in pairwise(offsets.tolist()):
        np.add.accumulate(values[start:stop], out=running[start:stop])
    return running


def _increments(counts: Ints, before: int) -> Floats:
    """The differences between consecutive counts, where `before` precedes the first."""
    rises = np.empty(len(counts))
    rises[0] = counts[0] - before
    np.subtract(counts[1:], counts[:-1], out=rises[1:])
    return rises


def _differs_from_next(score: Floats) -> Bools:
    differs = np.ones(len(score), dtype=np.bool_)
    np.not_equal(score[1:], score[:-1], out=differs[:-1])
    return differs


def _mark_group_ends(differs: Bools, entries: Entries) -> Bools:
    """Marks each group's last entry in `differs`, in place, so that no step spans two groups."""
    differs[entries.offsets[entries.offsets > 0] - 1] = True
    return differs
