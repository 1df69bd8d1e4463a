"""`polars-eval monitor`: a gate for "no worse than in the reference period"."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from polars_eval._cli.calendar import add_calendar, read_calendar, shown
from polars_eval._cli.command import Command, CommandResult, Context, Failure
from polars_eval._cli.gate import row_name, with_note
from polars_eval._cli.margins import add_margin, margin_argument
from polars_eval._cli.metrics import MetricColumns, parse_metrics
from polars_eval._cli.options import add_output, number
from polars_eval._dashboard.monitoring.blind_spots import NO_KNOWN_SEGMENT, blind_spots
from polars_eval._dashboard.monitoring.facts import Facts
from polars_eval._formatting import percent
from polars_eval._inputs.errors import InputError
from polars_eval._monitoring.history import AlertHistory
from polars_eval._monitoring.outages import Outage
from polars_eval._monitoring.silences import Silence
from polars_eval._stored.summarize import read_summary

_POOLED = "the last periods that have a value are together worse than"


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
    add(
        "--max-psi",
        metavar="X",
        type=number,
        help="also fail if the last period's predictions have clearly drifted beyond this, as 0.25",
    )
    add_output(parser, page="the alerts, metrics and drift")


def _run(options: Namespace, context: Context) -> CommandResult:
    summary = read_summary(options.files, overlap=options.overlap)
    if options.overlap and len(options.files) == 1 and Path(options.files[0]).exists():
        context.note("--overlap has no effect, since there is only one file.")
    calendar = read_calendar(summary._keys(), options, context.note)
    if options.time in options.by:
        raise InputError(f"{options.time!r} is the --time, so it cannot be a segment of --by too.")
    facts = summary._facts(
        period=calendar.period,
        reference_rows=calendar.reference_rows,
        by=options.by or None,
        metrics=[str(each) for each in options.metrics] or None,
        margin=margin_argument(options.margin, MetricColumns([])),
        horizon=options.horizon,
        level=options.level,
        max_psi=options.max_psi,
    )
    history = facts.history
    if options.html is not None:  # whatever the verdict, lest an earlier page pass for today's
        from polars_eval._dashboard.monitoring.sections import monitoring_page  # Altair is slow

        monitoring_page(facts, title=None).save(options.html)
    for spot in blind_spots(facts, _column_name):
        context.note(spot[0].lower() + spot[1:])
    if facts.verdict == "unjudged":
        if not facts.has_known_segment:
            raise InputError(NO_KNOWN_SEGMENT)
        raise InputError(
            f"No period after the reference could be judged ({history.why_untested})."
            + _advice_on_drift(facts)
        )
    for caution in _cautions(facts):
        context.note(caution)
    failures = [
        *(_outage(facts, outage) for outage in facts.outages),
        *_metric_failures(history),
        *(_drift_failure(facts, row) for row in facts.drift_alerts),
    ]
    checked = [f"no alert in the period {shown(history.latest)}"] * (history.latest is not None)
    if facts.judges_drift:
        checked.append(
            f"no drift beyond {facts.max_psi:g} in the period {shown(facts.last_period)}"
            + " where that could be checked" * bool(facts.unseen_drift or facts.traffic.unseen)
        )
    unjudged = [_silence(facts, silence) for silence in facts.silences]
    return CommandResult(history.rows, failures, ", and ".join(checked), unjudged)


def _advice_on_drift(facts: Facts) -> str:
    """Points to the check that needs no labels, if it is off and could be used."""
    could_help = facts.max_psi is None and not facts.traffic.unseen
    return " To catch a shift in the predictions without labels, add --max-psi 0.25." * could_help


def _cautions(facts: Facts) -> list[str]:
    """Lists what a pass does not cover: untested periods and series, and an exceeded horizon."""
    history, unjudged, found = facts.history, facts.unjudged, []
    if history.latest is None:
        return [f"no metric could be judged after the reference ({history.why_untested})."]
    latest = shown(history.latest)
    if facts.last_period != history.latest:
        found.append(
            f"nothing after the period {latest} could be judged, perhaps for lack of labels, "
            "so that period counts as the latest for the metrics." + _advice_on_drift(facts)
        )
    for series in (series for series in unjudged if series.since is not None):
        found.append(
            f"{_subject(series.last, history)} had an alert when it was last judged, in the period "
            f"{shown(series.last['period'])}."
        )
    # Labels that come in batches can start and end an alert between two runs.
    for series in (series for series in history.series if series.recent_alert is not None):
        found.append(
            f"{_subject(series.last, history)} had an alert in the period "
            f"{shown(series.recent_alert)}, which has ended."
        )
    if unjudged:
        found.append(
            f"{len(unjudged)} of {len(history.series)} series could not be judged in the period "
            f"{latest}, such as {_subject(unjudged[0].last, history)}."
        )
    if facts.n_periods > facts.horizon:
        found.append(
            f"{facts.n_periods} periods follow the reference, but false alerts are limited over "
            f"{facts.horizon}; raise --horizon."
        )
    return found


def _outage(facts: Facts, outage: Outage) -> Failure:
    period, since = shown(outage.periods[-1]), shown(outage.periods[0])
    if outage.kind == "constant":
        reason = f"all {outage.n_predicted:,} predictions in the period {period} are the same"
    elif outage.n_predicted:
        reason = (
            f"only {outage.n_predicted:,} of {outage.n_rows:,} rows in the period {period} have a "
            f"prediction, against {percent(outage.reference_share)} in the reference"
        )
    else:
        reason = f"every prediction in the period {period} is missing"
    subject = _column_name(outage.model, facts.traffic.keys(outage.segment))
    return Failure(subject, f"{reason}, with an alert since {since}")


def _drift_failure(facts: Facts, row: dict[str, Any]) -> Failure:
    subject = _column_name(row["column"], {key: row[key] for key in facts.traffic.keys(0)})
    period = shown(row["period"])
    if not row["n"]:
        return Failure(subject, f"no rows in the period {period}")
    reason = f"a PSI of {row['psi']:.3g} in the period {period}, clearly above {facts.max_psi:g}"
    return Failure(subject, with_note(reason, row))


def _silence(facts: Facts, silence: Silence) -> Failure:
    keys = facts.traffic.keys(silence.segment) | ({"model": silence.model} if silence.model else {})
    since = shown(facts.traffic.periods[silence.since])
    return Failure(row_name(keys, list(keys)) or "all rows", f"no {silence.lacks} since {since}")


def _column_name(column: str, keys: dict[str, Any]) -> str:
    """Names a model's predictions, in the segment with these keys if there are any."""
    return f"column {column!r}" + f" for {row_name(keys, list(keys))}" * bool(keys)


def _subject(row: dict[str, Any], history: AlertHistory) -> str:
    """Names a series by its metric and its keys."""
    return f"{row['metric']} for {row_name(row, history.keys)}"


def _metric_failures(history: AlertHistory) -> list[Failure]:
    """Returns a failure for each series that alerts in the latest period."""

    def reason(row: dict[str, Any], since: object) -> str:
        value = f"{row['value']:.4g} against" if row["value"] is not None else _POOLED
        against = f"{value} {row['reference_value']:.4g} in the reference"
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
    fails_when="the latest period has an alert, or its predictions are missing or all the same",
)
