"""`--require`: conditions that every row of the report must meet."""

import math
import operator
import re
from argparse import ArgumentTypeError
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_eval._cli.command import Failure
from polars_eval._cli.metrics import METRIC, Asked
from polars_eval._formulas.tolerances import SUMMED_ROUNDING
from polars_eval._inputs.errors import InputError, listing
from polars_eval._metrics.mechanism.declaration import DECLARED

_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_REQUIREMENT = re.compile(rf"\s*({METRIC})\s*({'|'.join(_COMPARISONS)})\s*({NUMBER})\s*")


@dataclass(frozen=True)
class Requirement:
    """One condition, such as `roc_auc>=0.8`. `column` is the report's column that it tests."""

    metric: Asked
    column: str
    comparison: str
    bound: str

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        match = _REQUIREMENT.fullmatch(text)
        if match is None:
            raise ArgumentTypeError(
                f"{text!r} is not a metric, one of {' '.join(_COMPARISONS)} and a "
                'number. Write each condition in quotes, as in --require "roc_auc>=0.8"'
            )
        metric = Asked.parse(match[1])
        return cls(metric, str(metric), match[2], match[3])

    def __str__(self) -> str:
        return f"{self.metric}{self.comparison}{self.bound}"

    def failure_reason(self, row: dict[str, Any]) -> str | None:
        """Says why the row fails, or returns None if it passes. A null value, or no data, fails."""
        value = row[self.column]
        if row["n"] == 0:
            return "no row could be used"
        if value is None:
            return with_note(f"{self.column} is null", row)
        if isinstance(value, float) and self._is_at_bound(value):
            value = float(self.bound)
        if _COMPARISONS[self.comparison](value, float(self.bound)):
            return None
        return f"{self.column} is {value!r}"  # unrounded, or a near miss would look like a pass

    def _is_at_bound(self, value: float) -> bool:
        """Whether the value differs from the bound by no more than rounding."""
        bound = float(self.bound)
        low, high = DECLARED[self.metric.name].bounds
        # A score such as R² or MCC reaches 0 as a difference of numbers near 1.
        slack = SUMMED_ROUNDING if bound == 0 and low < 0 < high < math.inf else 0
        return math.isclose(value, bound, rel_tol=SUMMED_ROUNDING, abs_tol=slack)


def failures(report: pl.DataFrame, requirements: Sequence[Requirement]) -> list[Failure]:
    """Returns a failure for each row and requirement that it fails. An empty report fails all."""
    if report.is_empty():
        return [Failure(str(each), "the report has no rows") for each in requirements]
    for requirement in requirements:
        if requirement.column not in report.columns[report.columns.index("n") :]:
            raise InputError(
                f"--require cannot test {requirement.column!r}",
                f"the report's columns are {listing(report.columns, limit=report.width)}",
            )
    keys = report.columns[: report.columns.index("n")]
    return [
        Failure(f"{requirement} for {row_name(row, keys)}", reason)
        for row in report.iter_rows(named=True)
        for requirement in requirements
        if (reason := requirement.failure_reason(row))
    ]


def with_note(reason: str, row: dict[str, Any]) -> str:
    """Appends the row's note, if it has one, to the reason."""
    return f"{reason} ({row['note']})" if row["note"] else reason


def row_name(row: dict[str, Any], keys: Sequence[str]) -> str:
    """Names a row by its keys, as in "country='DE', model='new'"."""
    return ", ".join(f"{key}={_shown(row[key])}" for key in keys)


def _shown(value: object) -> str:
    if value is None:
        return "null"
    return repr(value) if isinstance(value, str) else str(value)
