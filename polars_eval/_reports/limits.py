"""Reads a constraint as limits on proportions, and tests whether they would hold on new data."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats
from polars_eval._formulas.proportions import p_value_above
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.notes import as_note
from polars_eval._jobs.sweeper import COUNTS, SQUARES
from polars_eval._messages import Message, arg, kwarg
from polars_eval._metrics.mechanism.binding import over_counts
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._statistics.entries import GROUP

_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_MIRRORED = {">=": "<=", ">": "<", "<=": ">=", "<": ">"}
_CLASSES, _DECISIONS = ({"tp", "fn"}, {"fp", "tn"}), ({"tp", "fp"}, {"fn", "tn"})
_USUAL_LEVEL = 0.95
_MANY_TRIES = 10  # independent tests that a sweep is worth; measured in benchmarks/decisions.py
_NOTABLE_SLIP = 0.05  # of the way from a limit to 0 or 1, whichever is nearer; our choice


@dataclass(frozen=True)
class Limit:
    """A bound that a proportion must reach, such as recall >= 0.9.

    An upper limit is held as a lower limit on the other outcome, so `helps` and `hurts` name the
    counts that are on the good and the bad side, and their proportion must be `least` or more.
    """

    text: str
    helps: Sequence[str]
    hurts: Sequence[str]
    least: float

    @property
    def is_monotone(self) -> bool:
        """Whether the proportion only moves one way with the threshold, as a recall does."""
        return any({*self.helps} <= a and {*self.hurts} <= b for a, b in permutations(_DECISIONS))

    def holds(self, counts: pl.DataFrame, level: float) -> Bools:
        """Whether the one-sided bound at this level meets the limit, in each row of a sweep."""
        if self.least <= 0:
            return np.ones(counts.height, dtype=bool)
        good, good_squares = _sums(counts, self.helps)
        bad, bad_squares = _sums(counts, self.hurts)
        # A row that has not turned up yet would weigh as those of its true class do.
        alike = [cell for own in _CLASSES if own & {*self.hurts} for cell in sorted(own)]
        total, squares = _sums(counts, alike)
        with np.errstate(divide="ignore", invalid="ignore"):
            next_weight = np.where(total > 0, squares / total, good_squares / good)
        p_value = p_value_above(
            min(self.least, 1.0), (good, good_squares), (bad, bad_squares), next_weight
        )
        return p_value <= 1 - level


def _sums(counts: pl.DataFrame, cells: Sequence[str]) -> tuple[Floats, Floats]:
    """The total weight of these cells in each row of a sweep, and their total squared weight."""
    squared = [SQUARES[cell] if SQUARES[cell] in counts else cell for cell in cells]
    sums = counts.select(total=pl.sum_horizontal(cells), squares=pl.sum_horizontal(squared))
    total, squares = sums.cast(pl.Float64)
    return total.to_numpy(), squares.to_numpy()


class Constraint:
    """A `where`, read as limits on proportions as far as it can be.

    Attributes
    ----------
    limits
        Those of the conditions that it joins with & which are such limits.
    obstacle
        Why it cannot be made to hold with a given confidence, or None if it can.
    """

    def __init__(self, where: pl.Expr | None, metrics: Mapping[str, Metric]) -> None:
        self.limits: list[Limit] = []
        self.obstacle: str | None = None
        for condition in [] if where is None else _conditions(where):
            name, sign, number = _as_comparison(condition) or ("", "", 0.0)
            if name in metrics and metrics[name]._declared.form == "proportion":
                (hits, misses), text = _outcomes(metrics[name]), f"{name} {sign} {number:g}"
                if sign.startswith(">"):
                    self.limits.append(Limit(text, hits, misses, number))
                else:
                    self.limits.append(Limit(text, misses, hits, 1 - number))
            elif name != "threshold":
                self.obstacle = f"{name!r} is no proportion" if name else "it has another condition"

    def check_can_hold(self) -> None:
        """Refuses a constraint that `level` cannot serve."""
        if self.obstacle:
            raise InputError(
                "With " + arg("level") + ", " + arg("where") + " may only compare proportions or "
                f"the threshold with numbers, joined by &, but {self.obstacle}",
                "write it like (pl.col('recall') >= 0.9) & (pl.col('flag_rate') <= 0.2)",
                "leave out " + arg("level"),
            )

    def notes_if_narrow(self, chosen: pl.DataFrame) -> Iterator[pl.Expr]:
        """Yields a note for each limit that the chosen rows may notably miss on new data."""
        for limit in self.limits:
            eased = limit.least - _NOTABLE_SLIP * min(limit.least, 1 - limit.least)
            is_safe = replace(limit, least=eased).holds(chosen.fill_null(0), _USUAL_LEVEL)
            fix = "for a threshold that keeps to it, pass " + kwarg("level", _USUAL_LEVEL)
            message = Message(
                f"{limit.text} is met so narrowly that it may fail on new data"
                + _on_weights(chosen),
                "leave it more room" if self.obstacle or limit.least >= 1 else fix,
            )
            is_narrow = chosen["threshold"].is_finite() & pl.Series(~is_safe)
            yield pl.when(is_narrow).then(as_note(message))

    def notes_if_by_chance(
        self, counts: pl.DataFrame, chosen: pl.DataFrame, level: float
    ) -> Iterator[pl.Expr]:
        """Yields a note for each limit that may pass only because many thresholds were tried.

        That can happen to a proportion that stays just short of its limit over a long range. It is
        ruled out if some threshold also passes a much stricter test.
        """
        for limit in (limit for limit in self.limits if not limit.is_monotone):
            strict = 1 - (1 - level) / (len(self.limits) * _MANY_TRIES)
            passing = counts[GROUP].filter(limit.holds(counts, strict)).unique()
            message = Message(
                f"{limit.text} passes only barely, and among so many thresholds perhaps by chance",
                "confirm it on new rows",
            )
            is_weak = chosen["threshold"].is_not_null() & ~chosen[GROUP].is_in(passing.implode())
            yield pl.when(is_weak).then(as_note(message))


def unmet(chosen: pl.DataFrame, level: float | None) -> Message:
    """The note for a group in which no threshold is allowed."""
    if not level:
        return Message("no threshold meets the constraint")
    cause = f"no threshold meets the constraint with a confidence of {level:g}{_on_weights(chosen)}"
    return Message(cause, "use more rows", "ease the limit or the " + arg("level"))


def _on_weights(counts: pl.DataFrame) -> str:
    return " (a weight adds no rows)" if SQUARES["tp"] in counts else ""


def _conditions(where: pl.Expr) -> list[pl.Expr]:
    """Splits an expression into the conditions that must all hold."""
    parts = where.meta.pop()[::-1]
    if len(parts) == 3 and where.meta.eq(parts[0].is_between(parts[1], parts[2])):
        return [parts[0] >= parts[1], parts[0] <= parts[2]]
    is_and = len(parts) == 2 and where.meta.eq(parts[0] & parts[1])
    if is_and or (parts and where.meta.eq(pl.all_horizontal(parts))):
        return [each for part in parts for each in _conditions(part)]
    return [where]


def _as_comparison(condition: pl.Expr) -> tuple[str, str, float] | None:
    """The column, the sign and the number of a condition such as recall >= 0.9, if it is one."""
    parts = condition.meta.pop()
    for column, number in permutations(parts) if len(parts) == 2 else ():
        if not (column.meta.is_column() and number.meta.is_literal()):
            continue
        value = pl.select(number).to_series()
        for sign, compare in _COMPARISONS.items():
            spellings = compare(column, number), _COMPARISONS[_MIRRORED[sign]](number, column)
            if any(map(condition.meta.eq, spellings)) and value.dtype.is_numeric():
                return column.meta.output_name(), sign, float(value.item())
    return None


def _outcomes(proportion: Metric) -> tuple[list[str], list[str]]:
    """The counts that are a proportion's hits, and those that are its misses."""
    one_row_each = pl.DataFrame(np.eye(len(COUNTS)), COUNTS)
    values = one_row_each.select(over_counts(proportion, weighted=True)).to_series()
    hits, misses = ([c for c, v in zip(COUNTS, values, strict=True) if v == end] for end in (1, 0))
    return hits, misses
