"""`polars-eval compare`: a gate for "not worse than the current model"."""

from argparse import ArgumentParser, Namespace
from typing import Any, get_args

import polars as pl

import polars_eval as pe
from polars_eval._cli.command import Command, CommandResult, Context, Failure
from polars_eval._cli.gate import row_name, with_note
from polars_eval._cli.margins import add_margin, margin_argument
from polars_eval._cli.metrics import MetricColumns
from polars_eval._cli.options import add_output, add_predictions
from polars_eval._cli.predictions import read_predictions
from polars_eval._inference.methods.closed_forms import CompareMethod
from polars_eval._inputs.columns import exactly
from polars_eval._jobs.request import reading_unnamed

_PASSING = ("better", "not worse")


def _add_options(parser: ArgumentParser) -> None:
    add_predictions(parser)
    group = parser.add_argument_group("comparison")
    add = group.add_argument
    add("--reference", metavar="COLUMN", required=True, help="the model to compare with")
    add_margin(group)
    add("--folds", metavar="COLUMN", help="the fold, if the predictions are out-of-fold")
    add("--repeats", metavar="COLUMN", help="the repeat, if cross-validation was repeated")
    add("--cluster", metavar="COLUMN", help="what dependent rows share, such as a user")
    add("--time", metavar="COLUMN", help="when each row happened, if near rows have like errors")
    add(
        "--method",
        choices=get_args(CompareMethod),
        default="auto",
        help="of the test (default: auto)",
    )
    add_output(parser)


def _with_numeric_time(frame: pl.LazyFrame, time: str | None) -> pl.LazyFrame:
    """Reads a time such as 12.5 as a number, since a file's keys are read as integers or as text.

    2024.10 may be a month, so it stays text.
    """
    if time is None or frame.collect_schema()[time] != pl.String:
        return frame
    text, number = exactly(time), exactly(time).cast(pl.Float64, strict=False)
    is_number = (number.count() == text.count()) & ~text.str.contains(r"^\d{4}\.\d\d?$").all()
    return frame.with_columns(number) if frame.select(is_number).collect().item() else frame


def _run(options: Namespace, context: Context) -> CommandResult:
    design = {name: getattr(options, name) for name in ("folds", "repeats", "cluster", "time")}
    with (
        read_predictions(
            options,
            context,
            models=[options.reference],
            keys=[column for column in design.values() if column is not None],
            if_present=["fold", "repeat"],  # so that the verb can tell when an option was forgotten
            suspects=True,
        ) as read,
        reading_unnamed(),
    ):
        chosen = MetricColumns(read.metrics, average=options.average)
        rows = pe.compare(
            _with_numeric_time(read.frame, options.time),
            metrics=chosen.metrics,
            reference=options.reference,
            margin=margin_argument(options.margin, chosen),
            method=options.method,
            **design,
            **read.shared,
        ).collect()
        _note_missing_predictions(read.frame, options, context)
    failures = verdict_failures(rows, options.reference)
    if not failures:  # a failure's line has its note
        for caveat in rows["note"].drop_nulls().unique(maintain_order=True):
            context.note(caveat)
    return CommandResult(rows, failures, f"not worse than {options.reference!r}")


def _note_missing_predictions(frame: pl.LazyFrame, options: Namespace, context: Context) -> None:
    """Notes each model that lacks predictions in rows that the reference predicts.

    A model that skips the hard rows would be compared on the easy ones alone.
    """
    columns = [*options.pred, *(column for _, column in options.class_probability)]
    answered = frame.drop_nulls(pl.selectors.by_name(options.truth, options.reference))
    for count in answered.select(exactly(name).null_count() for name in columns).collect():
        if count.item():
            context.note(
                f"{count.name!r} is missing in {count.item():,} of the rows that "
                f"{options.reference!r} predicts; they were left out of the comparison."
            )


def verdict_failures(rows: pl.DataFrame, reference: str) -> list[Failure]:
    """Returns a failure for each row not shown to be better or not worse, or for having no rows."""
    if rows.is_empty():
        return [Failure(f"not worse than {reference!r}", "the comparison has no rows")]
    keys = rows.columns[: rows.columns.index("model") + 1]
    return [
        Failure(f"{row['metric']} for {row_name(row, keys)}", with_note(_failure_reason(row), row))
        for row in rows.iter_rows(named=True)
        if not (row["n"] and row["verdict"] in _PASSING)
    ]


def _failure_reason(row: dict[str, Any]) -> str:
    if not row["n"]:
        return "no row could be used"
    if None in (row["verdict"], row["diff"], row["lower"], row["upper"]):
        return "unclear, with no interval"
    return (
        f"{row['verdict']}, with a difference of {row['diff']:.4g} "
        f"[{row['lower']:.4g}, {row['upper']:.4g}]"
    )


COMPARE = Command(
    "compare",
    "Test models against a reference, and fail unless each is shown to be no worse.",
    _add_options,
    _run,
    fails_when="a verdict is worse or unclear",
)
