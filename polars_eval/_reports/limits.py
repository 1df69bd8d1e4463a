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

_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_MIRRORED = {">=": "<=", ">": "<", "<=": ">=", "<": ">"}
_CLASSES = (("tp", "fn"), ("fp", "tn"))
_USUAL_LEVEL = 0.95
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

    def holds(self, counts: pl.DataFrame, level: float) -> Bools:
        """Whether the one-sided bound at this level meets the limit, in each row of a sweep."""
        if self.least <= 0:
            return np.ones(counts.height, dtype=bool)
        squared = SQUARES if SQUARES["tp"] in counts else {cell: cell for cell in COUNTS}

        def summed(cells: Sequence[str]) -> Floats:
            sums = pl.sum_horizontal(cells), pl.sum_horizontal(squared[cell] for cell in cells)
            return counts.select(total=sums[0], squares=sums[1]).cast(pl.Float64).to_numpy().T

        sums, squares = np.stack([summed(self.helps), summed(self.hurts)], axis=1)
        # A row that has not turned up yet would weigh as those of its true class do.
        of_class = summed([cell for own in _CLASSES if {*own} & {*self.hurts} for cell in own])
        with np.errstate(divide="ignore", invalid="ignore"):
            next_weight = np.where(of_class[0] > 0, of_class[1] / of_class[0], squares[0] / sums[0])
        return p_value_above(min(self.least, 1.0), sums, squares, next_weight) <= 1 - level


def limits_in(where: pl.Expr, metrics: Mapping[str, Metric], *, strict: bool) -> list[Limit]:
    """Lists the limits on proportions among the conditions that `where` joins with &.

    With `strict`, a condition that is neither such a limit nor one on the threshold is an error.
    """
    found = []
    for condition in _conditions(where):
        name, sign, number = _as_comparison(condition) or ("", "", 0.0)
        if name in metrics and metrics[name]._declared.form == "proportion":
            hits, misses = _outcomes(metrics[name])
            text = f"{name} {sign} {number:g}"
            is_lower = sign.startswith(">")
            found.append(
                Limit(text, hits, misses, number)
                if is_lower
                else Limit(text, misses, hits, 1 - number)
            )
        elif strict and name != "threshold":
            problem = f"{name!r} is no proportion" if name else "it has another kind of condition"
            raise InputError(
                "With "
                + arg("level")
                + ", "
                + arg("where")
                + " may only compare proportions or the "
                f"threshold with numbers, joined by &, but {problem}",
                "write it like (pl.col('recall') >= 0.9) & (pl.col('flag_rate') <= 0.2)",
                "leave out " + arg("level"),
            )
    return found


def note_if_narrow(limits: Sequence[Limit], chosen: pl.DataFrame) -> Iterator[pl.Expr]:
    """Yields a note for each limit that the chosen rows may notably miss on new data."""
    for limit in limits:
        slip = _NOTABLE_SLIP * min(limit.least, 1 - limit.least)
        is_safe = replace(limit, least=limit.least - slip).holds(chosen.fill_null(0), _USUAL_LEVEL)
        message = Message(
            f"{limit.text} is met so narrowly that it may fail on new data",
            "for a threshold that keeps to it, pass " + kwarg("level", _USUAL_LEVEL),
        )
        is_narrow = chosen["threshold"].is_finite() & pl.Series(~is_safe)
        yield pl.when(is_narrow).then(as_note(message))


def _conditions(where: pl.Expr) -> list[pl.Expr]:
    """Splits an expression at each &."""
    parts = where.meta.pop()
    is_and = len(parts) == 2 and any(where.meta.eq(a & b) for a, b in permutations(parts))
    return [each for part in parts[::-1] for each in _conditions(part)] if is_and else [where]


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
