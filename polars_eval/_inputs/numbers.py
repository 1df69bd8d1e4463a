"""Reads a column as Float64: a quantity, a score, a probability or a weight."""

import math
from dataclasses import replace
from functools import partial

import polars as pl

from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import UnfitPrediction
from polars_eval._messages import CAST, python

PROBABILITY_SLACK = 1e-6  # chosen to allow for Float32 rounding just outside [0, 1]
_LARGEST_EXACT_INTEGER = 2**53


def number(column: Column) -> pl.Expr:
    """Reads a numeric or Boolean column as Float64, and checks that its values are finite."""
    if not (column.is_number or column.is_boolean):
        raise column.wrong_type("numbers", CAST + " it", "choose a metric for labels")
    values = column.values.cast(pl.Float64)
    if column.dtype.is_float():
        check_finite(column, values)
    return values


def check_finite(column: Column, values: pl.Expr) -> None:
    """Adds a check that `values` holds no NaN or infinity.

    One sum reveals both, at a third of the cost of a minimum and a maximum.
    """
    column.check(partial(_refuse_unless_finite, column), summed=[values])


def _refuse_unless_finite(column: Column, *found: float) -> None:
    if any(map(math.isnan, found)):
        raise column.error(
            "holds NaN (or infinity of both signs)",
            python("use fill_nan(None)", shell="write nulls", arrays="put None in its place")
            + " to leave those rows out",
        )
    if any(map(math.isinf, found)):
        raise column.error("holds infinity", "clip it", "set it to null to leave the row out")


def score(column: Column) -> pl.Expr:
    """Reads a column of scores, which may be any finite numbers whose order Float64 keeps."""
    if not column.is_number:
        expected = "scores"
        if column.fixes_for_ids:  # in the cause, since a preset's note leaves out the fixes
            expected += " (join_judgments makes them from ranked ids)"
        raise column.wrong_type(
            expected, "pass the model's probability or score", kind=UnfitPrediction
        )

    def judge(low: int, high: int) -> None:
        if max(-low, high) > _LARGEST_EXACT_INTEGER:
            raise column.error(
                f"holds {max(low, high, key=abs)}, an integer score beyond 2^53, where Float64 "
                "would tie neighbours",
                "subtract an offset",
                python("use rank()"),
            )

    if column.dtype in (pl.Int64, pl.UInt64, pl.Int128, pl.UInt128):
        column.check_range(column.values, judge)
    values = column.values.cast(pl.Float64)
    # Scores are never added up, so they may be as large as a float can be.
    column.check_range(values, partial(_refuse_unless_finite, column))
    return values


def probability(column: Column) -> pl.Expr:
    """Reads a column of probabilities, clipping values that rounding put just outside [0, 1]."""
    if not column.is_number:
        raise column.wrong_type(
            "probabilities", "pass the model's probability", kind=UnfitPrediction
        )
    values = score(column)

    def judge(low: float, high: float) -> None:
        if not within_unit(low, high):
            raise column.error(
                f"runs from {low:g} to {high:g}, but a probability lies in [0, 1]",
                "turn logits or margins into probabilities first",
                kind=UnfitPrediction,
            )

    column.check_range(values, judge)
    return values.clip(0.0, 1.0)


def within_unit(low: float, high: float) -> bool:
    """Whether a range lies within [0, 1], up to PROBABILITY_SLACK."""
    return low >= -PROBABILITY_SLACK and high <= 1 + PROBABILITY_SLACK


def weight(column: Column, used: pl.Expr) -> pl.Expr:
    """Reads a column of weights, which must be finite and 0 or more in the `used` rows."""
    if not (column.is_number or column.is_boolean):
        raise column.wrong_type("numbers to serve as a weight", CAST + " it")
    values = number(replace(column, values=pl.when(used).then(column.values)))

    def judge(low: float) -> None:
        if low < 0:
            raise column.error(f"holds the negative weight {low:g}", "weights must be 0 or more")

    column.check(judge, lowest=[values])
    return values


def comparable_threshold(threshold: pl.Expr, scores: pl.DataType) -> pl.Expr:
    """Rounds a threshold to the scores' type, and returns it as Float64.

    A Float32 score of 0.3 then equals a threshold of 0.3, as it equals that literal in Polars.
    """
    return threshold.cast(scores).cast(pl.Float64)
