"""The options that say how the rows came about: in folds, in clusters, or over time."""

from argparse import Namespace, _ArgumentGroup
from typing import Any

import polars as pl

from polars_eval._inputs.columns import exactly

_HELP = {
    "folds": "the fold, if the predictions are out-of-fold",
    "repeats": "the repeat, if cross-validation was repeated",
    "cluster": "what dependent rows share, such as a user",
    "time": "when each row happened, if near rows have like errors",
}

# These are read though no option names them, so that a verb can tell when one was forgotten.
FOLD_COLUMNS = ("fold", "repeat")


def add_design(group: _ArgumentGroup) -> None:
    for name, text in _HELP.items():
        group.add_argument(f"--{name}", metavar="COLUMN", help=text)


def design_of(options: Namespace) -> dict[str, Any]:
    """Maps each of these options that was given to its column, as a verb's keyword arguments."""
    return {name: column for name in _HELP if (column := getattr(options, name)) is not None}


def with_numeric_time(frame: pl.LazyFrame, time: str | None) -> pl.LazyFrame:
    """Reads a time such as 12.5 as a number, since a file's keys are read as integers or as text.

    2024.10 may be a month, so it stays text.
    """
    if time is None or frame.collect_schema()[time] != pl.String:
        return frame
    text, number = exactly(time), exactly(time).cast(pl.Float64, strict=False)
    is_number = (number.count() == text.count()) & ~text.str.contains(r"^\d{4}\.\d\d?$").all()
    return frame.with_columns(number) if frame.select(is_number).collect().item() else frame
