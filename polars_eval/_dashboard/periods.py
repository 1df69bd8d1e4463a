"""A `by` column of periods: every period, in order, and whether things got worse."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from polars_eval import plot
from polars_eval._dashboard.breakdown import SEGMENT, Breakdown, figures
from polars_eval._dashboard.criteria import LOG_LOSS, Criterion
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.gaps import p_of_worse
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.standing import Figure
from polars_eval._dashboard.weak_spots import MAX_MODELS_NAMED, SIGNIFICANT, WeakSpots
from polars_eval._dashboard.wording import counted, joined, quoted, running, text
from polars_eval._formatting import number
from polars_eval._inference.intervals import intervals
from polars_eval._page import Table, TableColumn
from polars_eval._periods import as_times
from polars_eval.plot._style import Chart
from polars_eval.plot._text import distinct

MAX_IN_FULL = 60  # periods whose table has all metrics
MAX_PANELS, MAX_POINTS = 24, 12_000
TIME = "time"


def add(draft: Draft, periods: Breakdown, others: Breakdown | None, spots: WeakSpots) -> None:
    study, lead, [key] = periods.study, periods.study.lead, periods.keys
    if study.rows[key].n_unique() > MAX_IN_FULL:
        periods = replace(periods, only_lead=True)
    in_order = _timed(periods.segments, key).sort(TIME, nulls_last=True)
    dated = in_order.drop_nulls(TIME)

    changes = sorted(
        (model for model in study.models if lead.fits(model)), key=lambda m: m.name != spots.chosen
    )
    has_trend = _add_trends(draft, periods, changes[:MAX_MODELS_NAMED], dated, [])
    spots.describe(periods)
    charts, remark = [_lines(periods, [], f"{lead.title} by {periods.subject}")], ""
    if others:
        size = others.segments.height
        if size <= MAX_PANELS and size * dated.height * len(changes) <= MAX_POINTS:
            names = [*periods.names, *others.names]
            cells = replace(others, names=names, noun="combination", only_lead=True)
            charts.append(_lines(cells, others.keys, f"{lead.title} by {cells.subject}"))
            spots.warn_of_weak(cells)
            if not has_trend:
                _add_trends(draft, periods, changes[:1], dated, others.keys)
        else:
            remark = f" There are too many segments by {others.subject} for a line of each."

    if periods.only_lead:
        table = _short_table(periods, in_order)
    else:
        spots.warn_of_reversals(periods)
        table = periods.table(in_order[SEGMENT], with_intervals=True)
        remark += f" Under the {running(lead.title)} is its 95% interval."
    pooled = f", each of them a whole {study.period_length}" if study.period_length else ""
    draft.section(
        f"Over time, by {periods.subject}",
        f"All {counted(dated.height, 'period')}, in order{pooled}. Small ones vary more by "
        f"chance.{remark}",
        *charts,
        table,
    )


def _timed(rows: pl.DataFrame, key: str) -> pl.DataFrame:
    times = rows[key] if rows[key].dtype.is_integer() else as_times(rows[key])
    assert times is not None
    return rows.with_columns(times.alias(TIME))


def _lines(breakdown: Breakdown, panels: list[str], title: str) -> Chart:
    study, lead = breakdown.study, breakdown.study.lead
    rows = _timed(breakdown.reports, breakdown.keys[0]).drop_nulls(TIME)
    rows = rows.filter(pl.col("model").is_in([m.name for m in study.models if lead.fits(m)]))
    # The names are the user's, and must differ from a report's own.
    own = ["model", "metric", "label", "n", "n_missing", "n_positive", lead.heading]
    names = distinct([*own, *breakdown.names])[len(own) :]
    columns = [rows[key].alias(name) for key, name in zip([TIME, *panels], names, strict=True)]
    drawn = pl.DataFrame([*columns, rows["model"], rows["n"], rows[lead.title].alias(lead.heading)])
    return plot.report(study.stack([drawn]), color="model", facet=names[1:], title=title)


def _short_table(periods: Breakdown, in_order: pl.DataFrame) -> Table:
    lead = periods.study.lead

    def of_model(name: str) -> TableColumn:
        own = periods.reports.filter(model=name)[SEGMENT, lead.title]
        values = in_order.join(own, on=SEGMENT, how="left", maintain_order="left")[lead.title]
        return figures(f"{lead.title} of {name}", values)

    return Table.whole(
        TableColumn(periods.subject, in_order[SEGMENT].to_list(), numeric=False),
        figures("Rows", in_order["n"]),
        *(of_model(model.name) for model in periods.study.models if lead.fits(model)),
    )


def _add_trends(
    draft: Draft, periods: Breakdown, models: list[Model], dated: pl.DataFrame, within: list[str]
) -> bool:
    """Tests the last sixth of the periods against the first. Gives back whether any got worse."""
    length = max(1, round(dated.height / 6))
    eras = dated.head(length), dated.tail(length)
    start, end = (" to ".join(era[SEGMENT][[0, -1]].unique(maintain_order=True)) for era in eras)
    # Months 10 to 3 may span a new year, so that only the order of the numbers is known.
    is_numbered = dated[TIME].dtype.is_integer()
    before = len(draft.warnings)
    for model in models:
        for criterion, place, first, last, is_worse in _changes(periods, model, eras, within):
            said = draft.warnings if is_worse else draft.findings
            subject = f"The {running(criterion.title)} of {quoted(model.name)}{place}"
            change = "worse" if is_worse else "better"
            said.append(
                f"{subject} gets {change} as {periods.subject} rises: {number(first)} in {start}, "
                f"and {number(last)} in {end}."
                if is_numbered
                else f"{subject} has got {change} over time: {number(first)} at the start "
                f"({start}), and {number(last)} at the end ({end})."
            )
    if not within:
        draft.methods.append(
            "A change over time is one between the first and the last sixth of the periods, with "
            f"p under {SIGNIFICANT}."
        )
    return len(draft.warnings) > before


def _changes(
    periods: Breakdown, model: Model, eras: tuple[pl.DataFrame, pl.DataFrame], within: list[str]
) -> Iterator[tuple[Criterion, str, float | None, float | None, bool]]:
    [key], study = periods.keys, periods.study
    # Probabilities can go wrong while their order holds.
    criteria = [c for c in (study.lead, LOG_LOSS) if c in study.criteria and c.fits(model)]
    is_early, is_late = (pl.col(key).is_in(era[key].implode()) for era in eras)
    rows = model.frame.filter(is_early | is_late).with_columns(is_late=is_late)
    found = periods.effort.run(model, intervals, criteria, frame=rows, by=[*within, "is_late"])
    series = found.partition_by([*within, "metric"])
    for both in series:
        *place, title = both[*within, "metric"].row(0)
        if both.height < 2:
            continue
        criterion = next(c for c in criteria if c.title == title)
        first, last = (
            Figure(v, None, *ends) for v, *ends in both["value", "lower", "upper"].rows()
        )
        where = f" in {joined(map(text, place))}" if place else ""
        for is_worse, pair in ((True, (last, first)), (False, (first, last))):
            p = p_of_worse(*pair, criterion.better)
            if p is not None and 2 * p * len(series) < SIGNIFICANT and (is_worse or not place):
                yield criterion, where, first.value, last.value, is_worse
