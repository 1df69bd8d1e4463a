"""The types of argument that metrics, verbs and splits take, each with the rule it must meet."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypeAlias, get_args, get_origin

import numpy as np
import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError, did_you_mean, listing
from polars_eval._inputs.labels import Label
from polars_eval._messages import Words, arg


@dataclass(frozen=True)
class Rule:
    """A test that an argument must pass, and the words that follow "must be" in the error."""

    expected: str
    holds: Callable[[Any], bool]


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def whole(least: int, most: float = math.inf) -> Rule:
    """Makes the rule that a value is an integer from `least` to `most`, inclusive."""
    expected = f"{least} or more" + (f" and at most {most:,}" if most < math.inf else "")
    return Rule(f"a whole number, {expected}", lambda n: is_integer(n) and least <= n <= most)


def _number(expected: str, holds: Callable[[float], bool]) -> Rule:
    return Rule(expected, lambda value: _is_number(value) and holds(value))


def _is_label(value: Any) -> bool:
    return isinstance(value, str | bool) or (_is_number(value) and math.isfinite(value))


def _are_quantile_levels(value: Any) -> bool:
    are_shares = isinstance(value, tuple) and all(_is_number(q) and 0 < q < 1 for q in value)
    return are_shares and 0 < len(set(value)) == len(value)


Number: TypeAlias = Annotated[float, Rule("a number", _is_number)]
Finite: TypeAlias = Annotated[float, _number("a finite number", math.isfinite)]
AboveZero: TypeAlias = Annotated[float, _number("a number above 0", lambda x: 0 < x < math.inf)]
Share: TypeAlias = Annotated[float, _number("a number from 0 to 1", lambda x: 0 <= x <= 1)]
Epsilon: TypeAlias = Annotated[float, _number("from 0 to below 0.5", lambda x: 0 <= x < 0.5)]
PartShare: TypeAlias = Annotated[float, _number("above 0 and at most 1", lambda x: 0 < x <= 1)]
Count: TypeAlias = Annotated[int, whole(1)]
Seed: TypeAlias = Annotated[int, whole(0)]
Resamples: TypeAlias = Annotated[int, whole(2, 1_000_000)]
Fraction: TypeAlias = Annotated[float, _number("a number between 0 and 1", lambda x: 0 < x < 1)]
CountOrShare: TypeAlias = Annotated[
    float,
    _number(
        "a count of rows (an int) or a share up to 1.0",
        lambda k: k > 0 and (k <= 1 or is_integer(k)),
    ),
]
Power: TypeAlias = Annotated[
    float, _number("0 or less, or 1 or more", lambda x: math.isfinite(x) and not 0 < x < 1)
]
Positive: TypeAlias = Annotated[Label, Rule("one label", _is_label)]
Classes: TypeAlias = Annotated[
    Sequence[Label],
    Rule("a list of labels", lambda v: isinstance(v, tuple) and all(map(_is_label, v))),
]
Quantiles: TypeAlias = Annotated[
    Sequence[float], Rule("a list of distinct levels between 0 and 1", _are_quantile_levels)
]
Switch: TypeAlias = Annotated[bool, Rule("True or False", lambda value: isinstance(value, bool))]
Strategy: TypeAlias = Literal["uniform", "quantile"]
FurtherColumn: TypeAlias = Annotated[IntoColumn, "the formula gets this option as a Column"]


def checked(name: str, value: Any, kind: Any) -> Any:
    """Returns an argument as plain Python, or raises if it breaks a rule of its annotation.

    `kind` is the annotation: one of the aliases above or a Literal, perhaps with `| None`. Lists,
    ranges, arrays and Series become tuples.
    """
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
            raise InputError(arg(name) + f" must be {rule.expected}, got {value!r}.")
    return value


def flag(name: str, value: object, *fixes: Words) -> bool:
    """Returns a True/False argument as a bool. Text or a list, though truthy, is an error."""
    if not isinstance(value, Integral | np.bool_ | None):
        cause = arg(name) + f" must be True or False, got {value!r}"
        raise InputError(cause if fixes else cause + ".", *fixes)
    return bool(value)


def require_columns(wanted: Iterable[str], known: Collection[str], argument: str = "") -> None:
    """Raises an InputError for the first `wanted` column that is not among the `known` ones."""
    for name in wanted:
        if name not in known:
            raise no_such_column(name, known, argument) from None


def no_such_column(
    name: str, known: Collection[str], argument: str = "", *, hint: str = ""
) -> InputError:
    """Builds the error for an unknown column, with the closest name and the known columns."""
    start = arg(argument) + ": there" if argument else "There"
    hints = did_you_mean(name, known), f"The columns are {listing(known)}." if known else ""
    return InputError(start + f" is no column {name!r}.", hints=[*hints, hint])
