"""`polars-eval compare`: a gate for "not worse than the current model"."""

from argparse import ArgumentParser, Namespace
from typing import Any, get_args

import polars as pl

import polars_eval as pe
from polars_eval._cli.command import Command, CommandResult, Context, Failure
from polars_eval._cli.design import FOLD_COLUMNS, add_design, design_of, with_numeric_time
from polars_eval._cli.gate import row_name, with_note
from polars_eval._cli.margins import add_margin, margin_argument
from polars_eval._cli.metrics import MetricColumns
from polars_eval._cli.options import add_output, add_predictions
from polars_eval._cli.predictions import Predictions, read_predictions
from polars_eval._inference.methods.closed_forms import CompareMethod
from polars_eval._inputs.columns import exactly
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.request import MODEL, reading_unnamed
from polars_eval._metrics.mechanism.families import QUANTILES

_PASSING = ("better", "not worse")


def _add_options(parser: ArgumentParser) -> None:
    add_predictions(parser, per=True)
    group = parser.add_argument_group("comparison")
    add = group.add_argument
    add(
        "--reference",
        metavar="MODEL",
        required=True,
        help="the column to compare with; with --by model and --per, a value of that column",
    )
    add_margin(group)
    add_design(group)
    add(
        "--method",
        choices=get_args(CompareMethod),
        default="auto",
        help="of the test (default: auto)",
    )
    add_output(parser)


def _run(options: Namespace, context: Context) -> CommandResult:
    design = design_of(options)
    is_long_form = MODEL in options.by and len(options.pred) <= 1
    with (
        read_predictions(
            options,
            context,
            models=[] if is_long_form else [options.reference],
            per=options.per,
            keys=[*design.values()],
            if_present=FOLD_COLUMNS,
            suspects=True,
        ) as read,
        reading_unnamed(),
    ):
        chosen = MetricColumns(read.metrics, average=options.average)
        if options.quantile and not is_long_form:
            _check_point_reference(read.frame, options.reference, chosen)
        rows = pe.compare(
            with_numeric_time(read.frame, options.time),
            metrics=chosen.metrics,
            reference=options.reference,
            margin=margin_argument(options.margin, chosen),
            method=options.method,
            **design,
            **read.shared,
        ).collect()
        if not chosen.is_retrieval:
            if is_long_form:
                _note_missing_of_long_form(read, context)
            else:
                _note_missing_predictions(read, options.reference, context)
    failures = verdict_failures(rows, options.reference)
    if not failures:  # a failure's line has its note
        for caveat in rows["note"].drop_nulls().unique(maintain_order=True):
            context.note(caveat)
    return CommandResult(rows, failures, f"not worse than {options.reference!r}")


def _check_point_reference(frame: pl.LazyFrame, reference: str, chosen: MetricColumns) -> None:
    """Refuses metrics of quantiles if the reference has none, since that gate could never pass."""
    if QUANTILES in chosen.families and not frame.collect_schema()[reference].is_nested():
        raise InputError(
            f"--reference {reference!r} holds one number a row, not several quantiles",
            "compare it with the median, as with --metrics mae",
            "give each forecast rows of its own, and pass --by model and --per",
        )


def _note_missing_predictions(read: Predictions, reference: str, context: Context) -> None:
    """Notes each model that lacks predictions in rows that the reference predicts.

    A model that skips the hard rows would be compared on the easy ones alone.
    """
    answered = read.with_truth.filter(exactly(reference).is_not_null())
    for count in answered.select(exactly(name).null_count() for name in read.columns).collect():
        if count.item():
            context.note(
                f"{count.name!r} is missing in {count.item():,} of the rows that "
                f"{reference!r} predicts; they were left out of the comparison."
            )


def _note_missing_of_long_form(read: Predictions, context: Context) -> None:
    """Notes each model that lacks predictions in some of its own rows, as when a sample failed."""
    is_missing = pl.any_horizontal(exactly(name).is_null() for name in read.columns)
    counts = read.with_truth.filter(is_missing).group_by(pl.col(MODEL).cast(pl.String)).len()
    for model, count in counts.sort(MODEL).collect().iter_rows():
        context.note(
            f"{model!r} is missing in {count:,} of its rows; they were left out of the comparison."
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
