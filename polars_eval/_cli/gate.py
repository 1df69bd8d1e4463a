"""`--require`: conditions that every row of the report must meet."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_eval._inputs.errors import InputError, listing

_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_REQUIREMENT = re.compile(rf"\s*(\w+)\s*({'|'.join(_COMPARISONS)})\s*({_NUMBER})\s*")


@dataclass(frozen=True)
class Requirement:
    column: str
    comparison: str
    bound: str

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        match = _REQUIREMENT.fullmatch(text)
        if match is None:
            raise InputError(
                f"--require {text!r} is not a metric, one of {' '.join(_COMPARISONS)} and a "
                'number. Write each condition in quotes, as in --require "roc_auc>=0.8".'
            )
        return cls(*match.groups())

    def __str__(self) -> str:
        return f"{self.column}{self.comparison}{self.bound}"

    def objection(self, row: dict[str, Any]) -> str | None:
        """Why the row fails, or None if it passes. No evidence is not a pass."""
        value = row[self.column]
        if row["n"] == 0:
            return "no row could be used"
        if value is None:
            return f"{self.column} is null" + (f" ({row['note']})" if row["note"] else "")
        if _COMPARISONS[self.comparison](value, float(self.bound)):
            return None
        return f"{self.column} is {value!r}"  # unrounded, or a near miss would look like a pass


def failures(report: pl.DataFrame, requirements: Sequence[Requirement]) -> list[str]:
    """A line for each requirement that a row fails, naming the row by its keys."""
    if report.is_empty():
        return [f"{requirement}: the report has no rows" for requirement in requirements]
    for requirement in requirements:
        if requirement.column not in report.columns[report.columns.index("n") :]:
            raise InputError(
                f"--require cannot test {requirement.column!r}; "
                f"the report's columns are {listing(report.columns, limit=report.width)}."
            )
    keys = report.columns[: report.columns.index("n")]
    return [
        f"{requirement} for {_name(row, keys)}: {objection}"
        for row in report.iter_rows(named=True)
        for requirement in requirements
        if (objection := requirement.objection(row))
    ]


def _name(row: dict[str, Any], keys: Sequence[str]) -> str:
    return ", ".join(f"{key}={_shown(row[key])}" for key in keys)


def _shown(value: object) -> str:
    if value is None:
        return "null"
    return repr(value) if isinstance(value, str) else str(value)
