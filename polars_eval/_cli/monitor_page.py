"""The page of `polars-eval monitor`: what alerted and since when, each metric, then drift."""

from collections.abc import Sequence

import polars as pl

from polars_eval._cli.calendar import Calendar, shown
from polars_eval._formatting import number
from polars_eval._inputs.errors import InputError, cause_of
from polars_eval._monitoring.history import AlertHistory, SeriesStatus
from polars_eval._page import (
    MISSING,
    Block,
    Chart,
    Notices,
    Page,
    Paragraph,
    Points,
    Section,
    Table,
    TableColumn,
    Tile,
    Verdict,
)
from polars_eval._stored.summary import Summary
from polars_eval.plot import _monitoring as plot
from polars_eval.plot._layout import MAX_DEFAULT_COLORS
from polars_eval.plot._text import one_line

_MOST_ROWS, _MOST_NOTES = 50, 8
_MOST_LINES = 60  # in one chart
_RULE = (
    "A series is one metric of one segment and model. It alerts when a period, or that and the "
    "three before it together, is worse than the reference by more than the margin and chance."
)


def monitor_page(
    history: AlertHistory,
    cautions: Sequence[str],
    summary: Summary,
    calendar: Calendar,
    by: list[str],
) -> Page:
    sections = [
        Section(None, _overview(history, cautions)),
        *_metric_sections(history, by),
        Section("Drift of the predictions", _drift_blocks(summary, calendar, by)),
    ]
    reference = f"Reference: from {shown(calendar.start)} until before {shown(calendar.end)}"
    return Page(sections, "Model monitoring", reference)


def _overview(history: AlertHistory, cautions: Sequence[str]) -> list[Block]:
    """Builds the top of the page: the verdict, the cautions, and the table of alerts."""
    alerting, latest = history.alerting, shown(history.latest)
    judged = sum(series.current is not None for series in history.series)
    earlier = [s for s in history.series if s.rows["alert"].any() and not s.is_alerting]
    text = f"No metric is clearly worse than its reference in the period {latest}."
    tiles = [Tile("Alerts now", str(len(alerting)), f"of {judged:,} series")]
    if alerting:
        first, more = alerting[0], len(alerting) - 1
        text = f"{_series_name(first, history)} has been clearly worse since {shown(first.since)}."
        text += f" Other series with an alert now: {more}." if more else ""
    tiles += [
        Tile("Earlier alerts", str(len(earlier)), "series with none now"),
        Tile("Latest period", latest, f"{history.rows['period'].n_unique()} since the reference"),
    ]
    blocks: list[Block] = [Verdict(text, tiles)]
    blocks.append(Notices([caution[0].upper() + caution[1:] for caution in cautions]))
    if alerting or earlier:
        blocks += [_alert_table([*alerting, *earlier], history), Paragraph(_RULE)]
    return blocks


def _segment_name(series: SeriesStatus, history: AlertHistory) -> str:
    return ", ".join(f"{key} {one_line(series.last[key])}" for key in history.keys)


def _series_name(series: SeriesStatus, history: AlertHistory) -> str:
    return f"{series.last['metric']} ({_segment_name(series, history)})"


def _alert_table(found: list[SeriesStatus], history: AlertHistory) -> Table:
    def state(series: SeriesStatus) -> str:
        if series.is_alerting:
            return f"since {shown(series.since)}"
        return f"last on {shown(series.rows.filter('alert')['period'][-1])}"

    def figure(series: SeriesStatus, name: str) -> str:
        return MISSING if series.last[name] is None else number(series.last[name])

    listed = found[:_MOST_ROWS]
    counts = [f"in {s.rows['alert'].sum()} of {s.rows['alert'].count()} periods" for s in listed]
    segments = [_segment_name(series, history) for series in listed]
    against = [f"reference {figure(series, 'reference_value')}" for series in listed]
    columns = [
        TableColumn("Metric", [series.last["metric"] for series in listed], False, segments),
        TableColumn("Alert", [*map(state, listed)], False, counts),
        TableColumn("Latest", [figure(series, "value") for series in listed], True, against),
    ]
    return Table(columns, len(listed), len(found))


def _metric_sections(history: AlertHistory, by: list[str]) -> list[Section]:
    """Builds a section for each metric. Metrics and segments with alerts come first."""
    is_now = pl.col("alert") & (pl.col("period") == pl.lit(history.latest))
    urgency = (is_now.any(), pl.col("alert").any())
    ranked = history.rows.sort(
        [u.over("metric") for u in urgency], descending=True, maintain_order=True
    )
    sections = []
    for (metric,), rows in ranked.group_by("metric", maintain_order=True):
        drawn, remark = _most_urgent(rows, by, "model", *urgency)
        chart = Chart.of(plot.monitor(drawn, title=f"{metric} over time"), validate=False)
        notes = _notes(rows.filter(period=pl.lit(history.latest)))
        sections.append(Section(str(metric), [*remark, chart, *notes]))
    return sections


def _drift_blocks(summary: Summary, calendar: Calendar, by: list[str]) -> list[Block]:
    """Builds the section on drift, or a paragraph that says why the summary cannot show any."""
    try:
        rows = summary.drift(
            period=calendar.period, reference_rows=calendar.reference_rows, by=by or None
        )
    except InputError as error:
        return [Paragraph(f"{cause_of(error)}.")]
    latest = rows.filter(pl.col("period") == pl.max("period"))
    text = (
        "Drift needs no labels. It shows that the predictions have moved, not that they are worse."
    )
    if (psi := latest["psi"]).count():
        largest = latest.row(psi.arg_max() or 0, named=True)
        where = "".join(f", {key} {one_line(largest[key])}" for key in by if key in largest)
        text += (
            f" The largest population stability index (PSI) in the period "
            f"{shown(largest['period'])} is {number(largest['psi'])} ({largest['column']}{where})."
        )
    segments = [key for key in by if key in rows.columns]
    drawn, remark = _most_urgent(rows, segments, "column", pl.col("psi").last().fill_null(0))
    chart = Chart.of(plot.drift(drawn), validate=False)
    return [Paragraph(text), *remark, chart, *_notes(latest)]


def _most_urgent(
    rows: pl.DataFrame, by: list[str], line: str, *urgency: pl.Expr
) -> tuple[pl.DataFrame, list[Block]]:
    """Returns the rows of the segments that fit in a chart, and a remark if others are left out.

    Segments are sorted by the expressions `urgency`, highest first. Each draws one line for every
    value of the column `line`.
    """
    if not by:
        return rows, []
    segments = sorted(
        rows.partition_by(pl.selectors.by_name(by)),
        key=lambda segment: [segment.select(each).item() for each in urgency],
        reverse=True,
    )
    most = max(1, min(MAX_DEFAULT_COLORS, _MOST_LINES // rows[line].n_unique()))
    remark = f"The {most} of {len(segments):,} segments that most need a look."
    return pl.concat(segments[:most]), [Paragraph(remark)] if len(segments) > most else []


def _notes(latest: pl.DataFrame) -> list[Block]:
    """Lists the notes of the latest period, each with the number of series that have it."""
    counted = latest.drop_nulls("note").group_by("note", maintain_order=True).len()
    return [
        Points(
            [
                f"In the latest period, for {count} of {latest.height} series: {note}."
                for note, count in counted.head(_MOST_NOTES).rows()
            ]
        )
    ]
