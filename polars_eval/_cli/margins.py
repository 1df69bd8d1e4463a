"""`--margin`: how much worse a metric may be."""

import re
from argparse import ArgumentTypeError, _ArgumentGroup
from collections.abc import Sequence
from typing import NamedTuple

from polars_eval._cli.gate import NUMBER
from polars_eval._cli.metrics import METRIC, Asked, MetricColumns
from polars_eval._inputs.errors import InputError

_MARGIN = rf"\s*(?:({METRIC})\s*=\s*)?({NUMBER})\s*"


class Margin(NamedTuple):
    """One value of `--margin`. Without a metric, it applies to all of them."""

    metric: Asked | None
    size: float


def add_margin(group: _ArgumentGroup) -> None:
    group.add_argument(
        "--margin",
        metavar="METRIC=X",
        type=_margins,
        action="extend",
        default=[],
        help="how much worse it may be, in its units; repeatable; or one X for all (default: 0)",
    )


def margin_argument(margins: Sequence[Margin], chosen: MetricColumns) -> float | dict[str, float]:
    """Returns the value to pass as a verb's `margin`: one number, or one for each named column."""
    named = {chosen.column(metric): size for metric, size in margins if metric}
    if len(margins) == 1 and not named:
        return margins[0].size
    if len(named) < len(margins):
        raise InputError('Give --margin one number, or one for each metric, as in "f1=0.01".')
    return named or 0.0


def _margins(text: str) -> list[Margin]:
    """Parses one number, or a list such as `roc_auc=0.005,f1=0.01`."""
    # Only a named margin may follow a comma, or 0,005 would be read as 0 and 5.
    if not re.fullmatch(rf"{_MARGIN}(?:,(?=\s*[^\d\s]){_MARGIN})*", text):
        raise ArgumentTypeError(
            f"expected a metric and a number, as in roc_auc=0.005, got {text!r}"
        )
    return [
        Margin(Asked.parse(metric) if metric else None, float(size))
        for metric, size in re.findall(_MARGIN, text)
    ]
