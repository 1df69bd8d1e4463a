"""Words the facts of monitoring for a reader who knows no statistics."""

from dataclasses import dataclass
from typing import Any

from polars_eval._dashboard.monitoring.blind_spots import NO_KNOWN_SEGMENT, blind_spots
from polars_eval._dashboard.monitoring.charts import drift_blocks, metric_sections, segment_name
from polars_eval._dashboard.monitoring.facts import Facts
from polars_eval._formatting import number, percent
from polars_eval._monitoring.history import SeriesStatus
from polars_eval._monitoring.outages import Outage
from polars_eval._monitoring.silences import Silence
from polars_eval._page import (
    MISSING,
    Block,
    Notices,
    Page,
    Paragraph,
    Section,
    Table,
    TableColumn,
    Tile,
    Verdict,
)
from polars_eval.plot._text import one_line

_MOST_ROWS = 50
_RULE = (
    "A metric alerts when a period, or that and the three before it together, is worse than the "
    "reference by more than the margin and chance."
)


@dataclass(frozen=True)
class _Alert:
    """One alert, as a sentence for the verdict and as the cells of a table's row.

    Each of `what`, `when` and `latest` holds a cell's text and its small print.
    """

    sentence: str
    what: tuple[str, str]
    when: tuple[str, str]
    latest: tuple[str, str]


def monitoring_page(facts: Facts, title: str | None) -> Page:
    """Builds the page: the verdict and what it leaves out, then the metrics and drift."""
    metrics, drift = (
        metric_sections(facts),
        [Section("Drift of the predictions", drift_blocks(facts))],
    )
    # Calm metrics at the top would seem to deny an alert that only the predictions show.
    leads_with_drift = facts.verdict == "failed" and not facts.history.alerting
    sections = [
        Section(None, _overview(facts)),
        *(drift + metrics if leads_with_drift else metrics + drift),
    ]
    reference = facts.traffic.reference
    span = " to ".join(dict.fromkeys(one_line(reference[at]) for at in (0, -1)))
    subtitle = f"Reference: {_counted(len(reference), 'period')}, {span}"
    return Page(sections, "Model monitoring" if title is None else title, subtitle)


def _overview(facts: Facts) -> list[Block]:
    """Builds the verdict, the alerts, the segments that were not checked, and earlier alerts."""
    history = facts.history
    alerts = [
        *(_outage_alert(facts, outage) for outage in facts.outages),
        *(_metric_alert(facts, series) for series in history.alerting),
        *(_drift_alert(facts, row) for row in facts.drift_alerts),
    ]
    earlier = [s for s in history.series if s.rows["alert"].any() and not s.is_alerting]
    n_silent, n_segments = len({s.segment for s in facts.silences}), len(facts.traffic.segments)
    tiles = [Tile("Alerts now", str(len(alerts)), f"and {len(earlier)} earlier" * bool(earlier))]
    if n_silent and n_segments > 1:
        tiles.append(Tile("Not checked", str(n_silent), f"of {n_segments:,} segments"))
    after = f"{_counted(facts.n_periods, 'period')} since the reference"
    tiles.append(Tile("Last period", one_line(facts.last_period), after))

    blind = blind_spots(facts, lambda model, keys: segment_name({"model": model, **keys}))
    blocks: list[Block] = [Verdict(_verdict(facts, alerts, bool(blind or facts.silences)), tiles)]
    if alerts:
        blocks.append(_table("Alert", alerts))
    blocks.append(
        Notices([*(_silence(facts, s) for s in facts.silences), *blind, *_cautions(facts)])
    )
    if earlier:
        blocks.append(_table("Earlier alert", [_metric_alert(facts, each) for each in earlier]))
    if earlier or history.alerting:
        blocks.append(Paragraph(_RULE))
    return blocks


def _verdict(facts: Facts, alerts: list[_Alert], is_partial: bool) -> str:
    """Words the verdict. Its first sentence says what the command's exit code does."""
    if facts.verdict == "failed":
        more = f" See {_counted(len(alerts) - 1, 'more alert')} below." * (len(alerts) > 1)
        return f"Needs attention: {alerts[0].sentence}.{more}"
    if not facts.has_known_segment:
        return NO_KNOWN_SEGMENT
    if facts.verdict == "unjudged":
        return "No period after the reference could be judged, perhaps for lack of labels."
    if (latest := facts.history.latest) is None:
        last = one_line(facts.last_period)
        return f"No alert on drift in the period {last}. The metrics could not be checked yet."
    text = f"No metric is clearly worse than its reference in the period {one_line(latest)}."
    return text + " But some of the data could not be checked." * is_partial


def _outage_alert(facts: Facts, outage: Outage) -> _Alert:
    since, keys = one_line(outage.periods[0]), facts.traffic.keys(outage.segment)
    model, where = f"model {one_line(outage.model)}", f" for {segment_name(keys)}" * bool(keys)
    if outage.kind == "constant":
        what, does = "Predictions all the same", "has given every row the same prediction"
        latest = f"all {outage.n_predicted:,} rows", "varied in the reference"
    else:
        what = "Predictions missing"
        does = f"has made {'far too few' if outage.n_predicted else 'no'} predictions"
        latest = (
            f"{outage.n_predicted:,} of {outage.n_rows:,} predicted",
            f"reference {percent(outage.reference_share)}",
        )
    return _Alert(
        f"{model} {does}{where} since {since}",
        (what, segment_name({**keys, "model": outage.model})),
        (f"since {since}", f"up to {one_line(outage.periods[-1])}"),
        latest,
    )


def _metric_alert(facts: Facts, series: SeriesStatus) -> _Alert:
    row, alerts = series.last, series.rows["alert"]
    name = segment_name({key: row[key] for key in facts.history.keys})
    when = f"since {one_line(series.since)}"
    if not series.is_alerting:
        when = f"last on {one_line(series.rows.filter('alert')['period'][-1])}"
    value, reference = (
        MISSING if row[n] is None else number(row[n]) for n in ("value", "reference_value")
    )
    figures = "" if row["value"] is None else f", and is now {value} against {reference}"
    return _Alert(
        f"{row['metric']} ({name}) has been clearly worse {when}{figures}",
        (row["metric"], name),
        (when, f"in {alerts.sum()} of {alerts.count()} periods"),
        (value, f"reference {reference}"),
    )


def _drift_alert(facts: Facts, row: dict[str, Any]) -> _Alert:
    keys = {key: row[key] for key in facts.traffic.keys(0)}
    name, when = segment_name({**keys, "model": row["column"]}), f"in {one_line(row['period'])}"
    if not row["n"]:
        return _Alert(
            f"no rows arrived for {name} {when}", ("No rows", name), (when, ""), ("0 rows", "")
        )
    return _Alert(
        f"the predictions ({name}) have clearly moved from those of the reference",
        ("Predictions moved", name),
        (when, ""),
        (f"PSI {number(row['psi'])}", f"limit {facts.max_psi:g}"),
    )


def _table(heading: str, alerts: list[_Alert]) -> Table:
    def column(name: str, cells: list[tuple[str, str]], *, numeric: bool = False) -> TableColumn:
        return TableColumn(
            name, [text for text, _ in cells], numeric, [small for _, small in cells]
        )

    listed = alerts[:_MOST_ROWS]
    columns = [
        column(heading, [alert.what for alert in listed]),
        column("When", [alert.when for alert in listed]),
        column("Latest", [alert.latest for alert in listed], numeric=True),
    ]
    return Table(columns, len(listed), len(alerts))


def _silence(facts: Facts, silence: Silence) -> str:
    keys = facts.traffic.keys(silence.segment) | ({"model": silence.model} if silence.model else {})
    since = one_line(facts.traffic.periods[silence.since])
    length = _counted(facts.traffic.last - silence.since + 1, "period")
    name = segment_name(keys) or "the model"
    return f"Not checked: {name} has had no {silence.lacks} since {since} ({length})."


def _cautions(facts: Facts) -> list[str]:
    """Lists what else a pass does not cover: late labels, untested series, a long watch."""
    history, found = facts.history, []
    if history.latest is None:
        return [f"No metric could be checked: {history.why_untested}."]
    if history.latest != facts.last_period:
        found.append(
            f"The metrics end with the period {one_line(history.latest)}, since later periods "
            "have too few labels or predictions."
        )
    silent = [facts.traffic.keys(silence.segment) for silence in facts.silences]
    silent += [facts.traffic.keys(e.segment) for e in facts.outages if not e.n_predicted]
    others = []
    for series in facts.unjudged:
        row = series.last
        name = f"{row['metric']} ({segment_name({key: row[key] for key in history.keys})})"
        if series.since is not None:
            found.append(f"When last checked, in {one_line(row['period'])}, {name} had an alert.")
        if not any(keys.items() <= row.items() for keys in silent):
            others.append(name)
    if others:
        more = f" and {len(others) - 1:,} more" * (len(others) > 1)
        found.append(f"Not checked, for too little data: {others[0]}{more}.")
    if facts.n_periods > facts.horizon:
        found.append(
            f"False alerts are kept rare over {facts.horizon} periods, but {facts.n_periods} have "
            "passed since the reference."
        )
    return found


def _counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
