"""The sections of the monitoring page that hold charts: each metric over time, and drift."""

from collections.abc import Mapping, Sequence

import polars as pl

from polars_eval._dashboard.monitoring.facts import Facts
from polars_eval._formatting import number
from polars_eval._inputs.errors import InputError, cause_of
from polars_eval._page import Block, Chart, Paragraph, Points, Section
from polars_eval.plot import _monitoring as plot
from polars_eval.plot._layout import MAX_DEFAULT_COLORS
from polars_eval.plot._text import one_line

_MOST_NOTES = 8
_MOST_LINES = 60  # in one chart


def segment_name(keys: Mapping[str, object]) -> str:
    """Names a segment by its keys, as in "country BR, model new"."""
    return ", ".join(f"{key} {one_line(value)}" for key, value in keys.items())


def metric_sections(facts: Facts) -> list[Section]:
    """Builds a section for each metric that has values.

    Metrics and segments that alert now come first, then those that could not be judged, and then
    those with an earlier alert.
    """
    history, alert = facts.history, pl.col("alert")
    if history.latest is None:
        return []
    is_latest = pl.col("period") == pl.lit(history.latest, history.rows.schema["period"])
    is_silent = alert.filter(is_latest).count() == 0
    urgency = ((alert & is_latest).any(), is_silent, alert.any())
    ranked = history.rows.sort(
        [u.over("metric") for u in urgency], descending=True, maintain_order=True
    )
    sections = []
    for (metric,), rows in ranked.group_by("metric", maintain_order=True):
        drawn, remark = _most_urgent(rows, [*facts.traffic.keys(0)], "model", *urgency)
        chart = Chart.of(plot.monitor(drawn, title=f"{metric} over time"), validate=False)
        sections.append(Section(str(metric), [*remark, chart, _notes(rows.filter(is_latest))]))
    return sections


def drift_blocks(facts: Facts) -> list[Block]:
    """Builds the section on drift, or a paragraph that says why the summary cannot show any."""
    try:
        rows, latest, by = facts.drift, facts.last_drift, [*facts.traffic.keys(0)]
    except InputError as error:
        return [Paragraph(f"{cause_of(error)}.")]
    text = (
        "Drift needs no labels. It shows that the predictions have moved, not that they are worse."
    )
    if (psi := latest["psi"]).count():
        largest = latest.row(psi.arg_max() or 0, named=True)
        name = segment_name({key: largest[key] for key in by} | {"model": largest["column"]})
        text += (
            " It is measured by the population stability index (PSI), which is near 0 if nothing "
            f"has moved. The largest in the period {one_line(largest['period'])} is "
            f"{number(largest['psi'])} ({name})."
        )
    drawn, remark = _most_urgent(rows, by, "column", pl.col("psi").last().fill_null(0))
    return [Paragraph(text), *remark, Chart.of(plot.drift(drawn), validate=False), _notes(latest)]


def _most_urgent(
    rows: pl.DataFrame, by: Sequence[str], line: str, *urgency: pl.Expr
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


def _notes(latest: pl.DataFrame) -> Points:
    """Lists the notes of the latest period, each with the number of lines that have it."""
    counted = latest.drop_nulls("note").group_by("note", maintain_order=True).len()
    return Points(
        [
            f"In the latest period, for {count} of {latest.height} lines: {note}."
            for note, count in counted.head(_MOST_NOTES).rows()
        ]
    )
