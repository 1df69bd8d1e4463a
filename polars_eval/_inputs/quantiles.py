"""Reads a Struct, List or Array column as a forecast of some quantiles."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from polars_eval._inputs.class_probabilities import as_array
from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import InputError, UnfitPrediction, listing
from polars_eval._inputs.numbers import check_finite
from polars_eval._messages import kwarg, python, shell

# In a shell, --quantile joins plain columns, and the levels of a list are an option of a metric.
GIVE_COLUMNS = shell("give each level's column with --quantile, as in --quantile 0.9=q90")
LEVELS_OF_LIST = 'their levels in each metric, as in "mae(quantiles=[0.1,0.5,0.9])"'

_ENDS_IN_NUMBER = re.compile(r"(?:.*?[^\d.])?(\d*\.?\d+)%?")
_PERCENTILE = re.compile(
    r"(?:.*[^a-z])?(?:[pq]|quantile|percentile)_?\d\d?(?:\.\d+)?%?", re.IGNORECASE
)


@dataclass(frozen=True)
class Quantiles:
    """A quantile forecast. `of` maps each level, in ascending order, to its predicted value."""

    of: Mapping[float, pl.Expr]
    column: Column

    def at(self, level: float, needed_by: str, kind: type[InputError] = InputError) -> pl.Expr:
        """The forecast at one level. If it is absent, the error says that `needed_by` needs it."""
        for held, values in self.of.items():
            if math.isclose(held, level, abs_tol=1e-9):
                return values
        raise self.column.error(
            f"has no {level:g} quantile, which {needed_by} needs",
            f"its quantiles are {listing(self.of, 25)}",
            kind=kind,
        )

    @property
    def cross(self) -> pl.Expr:
        """An expression that is true where quantiles cross: a lower level has a higher value."""
        pairs = pairwise(self.of.values())
        return pl.any_horizontal(pl.lit(False), *(lower > upper for lower, upper in pairs))


def read(
    pred: Column, levels: Sequence[float], counted: pl.Expr, stage: Callable[[pl.Expr], pl.Expr]
) -> Quantiles:
    """Reads `pred` as forecasts of the quantile `levels`, null in rows that are not `counted`."""
    if not pred.is_nested:
        raise not_packed(pred, UnfitPrediction)
    size = len(pred.dtype.fields) if isinstance(pred.dtype, pl.Struct) else None
    size = pred.dtype.size if isinstance(pred.dtype, pl.Array) else size
    if size not in (None, len(levels)):
        raise pred.error(
            f"has {size} values a row, but " + kwarg("quantiles") + f" names {len(levels)}",
            "give one level for each",
        )
    if isinstance(pred.dtype, pl.Struct):
        levels = _levels_of_fields(pred, [field.name for field in pred.dtype.fields], levels)
    values = stage(as_array(pred, len(levels), counted, "values", "quantiles"))
    check_finite(pred, values.arr.sum())
    positions = sorted((level, position) for position, level in enumerate(levels))
    return Quantiles({level: values.arr.get(at) for level, at in positions}, pred)


def not_packed(pred: Column, kind: type[InputError] = InputError) -> InputError:
    """Builds the error for a prediction that has one number a row instead of several quantiles."""
    return pred.error(
        "holds one number a row, not "
        + python("the quantiles that quantiles= names", shell="several quantiles"),
        python(
            "put a model's columns together, as in pred=pl.struct('q10', 'q50', 'q90')",
            arrays="predict a matrix",
        ),
        GIVE_COLUMNS,
        kind=kind,
    )


def _levels_of_fields(pred: Column, names: list[str], levels: Sequence[float]) -> Sequence[float]:
    """The quantile level of each field of a Struct.

    Fields such as "0.1", "q0.1" or "p10" are matched to `levels` by name, and others by position.
    Names that clearly state other levels are an error.
    """
    found = [float(match[1]) for name in names if (match := _ENDS_IN_NUMBER.fullmatch(name))]
    if len(set(found)) < len(names):
        return levels
    given = {round(level, 9): level for level in levels}
    for whole in (1, 100):
        if (named := [round(number / whole, 9) for number in found]) and {*named} == {*given}:
            return [given[level] for level in named]
    are_ordinals = max(found) <= len(found)
    if all(0 < number < 1 for number in found) or (
        all(map(_PERCENTILE.fullmatch, names)) and not are_ordinals
    ):
        raise pred.error(
            f"has the fields {listing(names)}, which do not match "
            + kwarg("quantiles")
            + listing(levels),
            "pass their levels",
            "rename the fields",
        )
    return levels
