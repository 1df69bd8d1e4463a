"""`polars-eval summarize`: a day's predictions as a small file, for `polars-eval monitor`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import polars as pl

from polars_eval._cli.command import Command, CommandResult, Context
from polars_eval._cli.metrics import MetricColumns
from polars_eval._cli.options import add_predictions
from polars_eval._cli.predictions import read_predictions
from polars_eval._cli.units import note_pooled_units
from polars_eval._inputs.columns import exactly
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.evaluation import Evaluation
from polars_eval._jobs.request import Request
from polars_eval._stored.file import Stored
from polars_eval._stored.summarize import summarize


def _add_options(parser: ArgumentParser) -> None:
    add_predictions(parser)
    add = parser.add_argument_group("summary").add_argument
    add("--out", metavar="PATH", type=Path, required=True, help="the Parquet file to write")
    add("--cluster", metavar="COLUMN", help="what dependent rows share, such as a user")


def _run(options: Namespace, context: Context) -> CommandResult:
    _check_replaceable(options.out)
    keys = [] if options.cluster is None else [options.cluster]
    with read_predictions(options, context, keys=keys, may_be_blank=True) as read:
        frame = _with_dates(read.frame, [name for name in options.by if name not in options.text])
        frame = _with_scores(frame, options.pred, read.shared["positive"])
        metrics = MetricColumns(read.metrics, average=options.average).metrics
        summary = summarize(frame, metrics=metrics, cluster=options.cluster, **read.shared)
        note_pooled_units(frame, metrics, options.by, context.note)
        # Without this, notes on the options would appear only when the summary is evaluated.
        for note in Evaluation(Request(frame, **read.shared), metrics).request.notes.values():
            context.note(f"{note}.")
    summary.write_parquet(options.out)
    return CommandResult()


def _check_replaceable(path: Path) -> None:
    """Refuses an `--out` that is a folder, or a file that holds anything but a summary.

    A slip, such as naming the log itself, must not lose the rows.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder", "give --out the name of a file")
    try:
        if path.is_file() and path.stat().st_size:
            Stored.read(path)
    except InputError as error:
        raise InputError(
            f"{path} exists and cannot be read as a summary", "remove it", "give --out a new name"
        ) from error


def _with_scores(frame: pl.LazyFrame, pred: list[str], positive: object) -> pl.LazyFrame:
    """Reads integer predictions as scores if the positive class is a word, which none can match."""
    if not isinstance(positive, str) or positive.lstrip("+-").isdigit():
        return frame
    schema = frame.collect_schema()
    return frame.with_columns(exactly(n).cast(pl.Float64) for n in pred if schema[n].is_integer())


def _with_dates(frame: pl.LazyFrame, keys: list[str]) -> pl.LazyFrame:
    """Converts keys of text such as 2024-03-01 to dates, so that CSV and Parquet days merge."""
    schema = frame.collect_schema()
    for name in (name for name in keys if schema[name] == pl.String):
        text = exactly(name)
        date = text.str.to_date("%Y-%m-%d", strict=False)
        is_date = (date.cast(pl.String).eq_missing(text)).all().alias("is_date")
        filled = frame.filter(text.is_not_null())
        first = filled.head(1).select(is_date, pl.len()).collect()
        if all(first.row(0)) and filled.select(is_date).collect().item():
            frame = frame.with_columns(date)
    return frame


SUMMARIZE = Command(
    "summarize",
    "Save what later evaluation needs of these rows, as a small file that merges with others.",
    _add_options,
    _run,
)
