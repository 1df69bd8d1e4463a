"""`polars-eval monitor`: a gate for "no worse than in the reference period"."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import polars as pl

from polars_eval._cli.calendar import Calendar, add_calendar, read_calendar, shown
from polars_eval._cli.command import Command, CommandResult, Context, Failure
from polars_eval._cli.gate import row_name, with_note
from polars_eval._cli.margins import add_margin, margin_argument
from polars_eval._cli.metrics import MetricColumns, parse_metrics
from polars_eval._cli.options import add_output, number
from polars_eval._inputs.errors import InputError
from polars_eval._monitoring.history import AlertHistory
from polars_eval._stored.summarize import read_summary
from polars_eval._stored.summary import Summary


def _add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="SUMMARY", help="files from summarize, or a glob")
    add("--overlap", action="store_true", help="files with equal keys are shards of a day")
    add_calendar(parser)
    group = parser.add_argument_group("alerts")
    add = group.add_argument
    add("--by", metavar="COLUMN", action="append", default=[], help="a segment; repeatable")
    add(
        "--metrics",
        metavar="M1,M2",
        type=parse_metrics,
        action="extend",
        default=[],
        help="some of those in the summaries (default: all)",
    )
    add_margin(group)
    add("--horizon", metavar="N", type=int, default=52, help="a number of periods (default: 52)")
    add(
        "--level",
        metavar="P",
        type=number,
        default=0.95,
        help="how often a stable model has no alert in all that time (default: 0.95)",
    )
    add_output(parser, page="the alerts, metrics and drift")


def _run(options: Namespace, context: Context) -> CommandResult:
    summary = read_summary(options.files, overlap=options.overlap)
    if options.overlap and len(options.files) == 1 and Path(options.files[0]).exists():
        context.note("--overlap has no effect, since there is only one file.")
    calendar = read_calendar(summary._keys(), options, context.note)
    if options.time in options.by:
        raise InputError(f"{options.time!r} is the --time, so it cannot be a segment of --by too.")
    rows = summary.monitor(
        period=calendar.period,
        reference_rows=calendar.reference_rows,
        by=options.by or None,
        metrics=[str(each) for each in options.metrics] or None,
        margin=margin_argument(options.margin, MetricColumns([])),
        horizon=options.horizon,
        level=options.level,
    )
    if rows["alert"].is_null().all():
        why = rows["note"].drop_nulls().last() or "it has no rows"
        raise InputError(f"No period after the reference could be judged ({why!s}).")
    history = AlertHistory.of(rows)
    cautions = _cautions(history, options.horizon)
    for caution in cautions:
        context.note(caution)
    stopped = _stopped_models(summary, calendar, history)
    cautions += [f"{failure.subject}: {failure.reason}." for failure in stopped]
    if options.html is not None:
        from polars_eval._cli.monitor_page import monitor_page  # Altair is slow to load

        monitor_page(history, cautions, summary, calendar, options.by).save(options.html)
    failures = [*_failures(history), *stopped]
    return CommandResult(rows, failures, f"no alert in the period {shown(history.latest)}")


def _cautions(history: AlertHistory, horizon: int) -> list[str]:
    """Lists what a pass does not cover: untested periods and series, and an exceeded horizon."""
    latest, periods = shown(history.latest), history.rows["period"]
    found = []
    if periods.max() != history.latest:
        found.append(
            f"nothing after the period {latest} could be judged, perhaps for lack of labels, "
            "so that period counts as the latest."
        )
    unjudged = [series for series in history.series if series.current is None]
    for series in (series for series in unjudged if series.since is not None):
        found.append(
            f"{_subject(series.last, history)} had an alert when it was last judged, in the period "
            f"{shown(series.last['period'])}."
        )
    if unjudged:
        found.append(
            f"{len(unjudged)} of {len(history.series)} series could not be judged in the period "
            f"{latest}, such as {_subject(unjudged[0].last, history)}."
        )
    if (count := periods.n_unique()) > horizon:
        found.append(
            f"{count} periods follow the reference, but false alerts are limited over {horizon}; "
            "raise --horizon."
        )
    return found


def _stopped_models(summary: Summary, calendar: Calendar, history: AlertHistory) -> list[Failure]:
    """Returns a failure for each model with predictions in the reference, but none at the end.

    Labels may be late, but a model that has stopped predicting must not pass.
    """
    last = history.rows["period"].max()
    if history.rows.filter(period=pl.lit(last))["alert"].null_count() == 0:
        return []
    try:
        moved = summary.drift(period=calendar.period, reference_rows=calendar.reference_rows)
    except InputError:  # the summary keeps no drift of such predictions
        return []
    stopped = moved.filter(pl.col("reference_null_share") < 1, period=pl.lit(last), null_share=1)
    reason = f"every prediction in the period {shown(last)} is missing"
    return [Failure(f"column {column!r}", reason) for column in stopped["column"]]


def _subject(row: dict[str, Any], history: AlertHistory) -> str:
    """Names a series by its metric and its keys."""
    return f"{row['metric']} for {row_name(row, history.keys)}"


def _failures(history: AlertHistory) -> list[Failure]:
    """Returns a failure for each series that alerts in the latest period."""

    def reason(row: dict[str, Any], since: object) -> str:
        value = "null" if row["value"] is None else f"{row['value']:.4g}"
        against = f"{value} against {row['reference_value']:.4g} in the reference"
        return with_note(f"{against}, with an alert since {shown(since)}", row)

    return [
        Failure(_subject(series.last, history), reason(series.last, series.since))
        for series in history.alerting
    ]


MONITOR = Command(
    "monitor",
    "Compare each period of saved summaries with a reference, and fail if the latest is worse.",
    _add_options,
    _run,
    fails_when="the latest period has an alert",
)
