"""The kinds of option that metrics and verbs take, each with the rule that its value must meet."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypeAlias, TypedDict, get_args, get_origin

import numpy as np
import polars as pl

from polars_eval._inputs.errors import InputError, listing
from polars_eval._inputs.labels import Label


@dataclass(frozen=True)
class Rule:
    expected: str
    holds: Callable[[Any], bool]


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def _is_count(value: Any) -> bool:
    return _is_number(value) and isinstance(value, Integral) and int(value) >= 1


def _number(expected: str, holds: Callable[[float], bool]) -> Rule:
    return Rule(expected, lambda value: _is_number(value) and holds(value))


def _is_label(value: Any) -> bool:
    return isinstance(value, str | bool) or (_is_number(value) and math.isfinite(value))


Number: TypeAlias = Annotated[float, Rule("a number", _is_number)]
Finite: TypeAlias = Annotated[float, _number("a finite number", math.isfinite)]
AboveZero: TypeAlias = Annotated[float, _number("a number above 0", lambda x: 0 < x < math.inf)]
Share: TypeAlias = Annotated[float, _number("a number from 0 to 1", lambda x: 0 <= x <= 1)]
Epsilon: TypeAlias = Annotated[float, _number("a number from 0 to 0.5", lambda x: 0 <= x < 0.5)]
PartShare: TypeAlias = Annotated[float, _number("above 0 and at most 1", lambda x: 0 < x <= 1)]
Count: TypeAlias = Annotated[int, Rule("a whole number, 1 or more", _is_count)]
CountOrShare: TypeAlias = Annotated[
    float,
    _number("a count of rows (an int) or a share up to 1.0", lambda k: _is_count(k) or 0 < k <= 1),
]
Power: TypeAlias = Annotated[
    float, _number("0 or less, or 1 or more", lambda x: math.isfinite(x) and not 0 < x < 1)
]
Positive: TypeAlias = Annotated[Label, Rule("one label", _is_label)]
Classes: TypeAlias = Annotated[
    Sequence[Label],
    Rule("a list of labels", lambda v: isinstance(v, tuple) and all(map(_is_label, v))),
]
Strategy: TypeAlias = Literal["uniform", "quantile"]


class Options(TypedDict, total=False):
    """Every option of a built-in metric, for type checkers. A metric refuses those it lacks."""

    positive: Label | None
    threshold: float | None
    classes: Sequence[Label] | None
    average: Literal["macro", "weighted", "micro", "hand_till"] | None
    alpha: float
    beta: float
    bins: int
    delta: float
    eps: float
    k: float | None
    max_fpr: float | None
    min_precision: float
    min_recall: float
    penalty: Literal["linear", "quadratic"] | None
    power: float
    strategy: Strategy


def checked(name: str, value: Any, kind: Any) -> Any:
    """The option's value as plain Python, if it is of the kind that its annotation asks for."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | range | pl.Series):
        value = tuple(value)
    if type(None) in get_args(kind):
        if value is None:
            return None
        kind = get_args(kind)[0]
    rules = [rule for rule in get_args(kind) if isinstance(rule, Rule)]
    if get_origin(kind) is Literal:
        rules = [Rule(f"one of {listing(get_args(kind))}", get_args(kind).__contains__)]
    for rule in rules:
        if isinstance(value, pl.Expr) or not rule.holds(value):
            raise InputError(f"`{name}` must be {rule.expected}, got {value!r}.")
    return value
