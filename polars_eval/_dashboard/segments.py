"""The lead metric in each segment: where a model is weak, and where there is too little to tell."""

import polars as pl

from polars_eval import plot
from polars_eval._dashboard import weak_spots
from polars_eval._dashboard.concerns import FEW
from polars_eval._dashboard.criteria import Criterion, as_metrics
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.effort import Effort
from polars_eval._dashboard.leader import Leader
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import counted, joined, number, text
from polars_eval._inference.intervals import intervals
from polars_eval._page import MISSING, Column, Table
from polars_eval._reports.report import report
from polars_eval.plot._style import Chart
from polars_eval.plot._text import distinct

MAX_SHOWN = 20
FEW_OF_A_CLASS = 10
MAX_PERIODS = 400


def add(draft: Draft, study: Study, effort: Effort, leader: Leader) -> None:
    if not study.by:
        return
    keys = [column.values.meta.output_name() for column in study.by.values()]
    lead, subject = study.lead, joined(study.by)
    reports = study.stack(
        [
            model.run(
                report, by=keys, metrics=as_metrics(c for c in study.criteria if c.fits(model))
            )
            for model in study.models
        ]
    ).with_columns(small=_too_small(study))
    segments = _weakest_first(reports, keys, lead)

    shown = _labelled(segments.head(MAX_SHOWN), keys)[*keys, "segment", "small"]
    judged = (
        reports.filter(~pl.col("small"), model=leader.name).drop_nulls(lead.title).sort(lead.title)
    )
    if judged.height > 1:
        draft.findings.append(weak_spots.spread(_labelled(judged[[0, -1]], keys), lead, subject))
        weak_spots.warn_of_weak(draft, study, segments.height)

    def of_shown(results: pl.DataFrame) -> pl.DataFrame:
        return shown.join(results, on=keys, nulls_equal=True, maintain_order="left_right").drop(
            keys
        )

    estimates = [
        model.run(
            intervals,
            frame=model.rows.join(shown, on=keys, how="semi", nulls_equal=True),
            by=keys,
            metrics={lead.heading: lead.metric},
            resamples=effort.resamples,
        )
        for model in study.models
        if lead.fits(model)
    ]
    drawn = of_shown(study.stack(estimates))
    draft.warnings += weak_spots.reversals(drawn.filter(~pl.col("small")), lead, leader)
    _warn_of_small(draft, study, segments, keys)
    title = f"{lead.title} by {subject}"
    draft.section(
        f"Segments by {subject}",
        f"{_order(segments)} Lines are 95% intervals. Among many, some look weak by chance.",
        plot.intervals(drawn.drop("small"), color="model", title=title),
        *_over_time(reports, keys, study),
        _table(of_shown(reports), study),
    )


def _too_small(study: Study) -> pl.Expr:
    small = pl.col("n") < FEW
    if study.task == "binary":
        rarer = pl.min_horizontal("n_positive", pl.col("n") - pl.col("n_positive"))
        return small | (rarer < FEW_OF_A_CLASS)
    return small


def _weakest_first(reports: pl.DataFrame, keys: list[str], lead: Criterion) -> pl.DataFrame:
    """Each segment, by its worst model. Those that are `small` for any model follow, by size."""
    merit = (pl.col(lead.title) * lead.gain(1)).min()
    segments = reports.group_by(keys, maintain_order=True).agg(pl.any("small"), pl.max("n"), merit)
    within = pl.when("small").then(-pl.col("n")).otherwise(lead.title)
    return segments.sort("small", within, nulls_last=True, maintain_order=True)


def _order(segments: pl.DataFrame) -> str:
    judged = segments.filter(~pl.col("small")).height
    if judged > MAX_SHOWN:
        return f"The {MAX_SHOWN} weakest of the {judged:,} segments that are large enough to judge."
    cut = f"{MAX_SHOWN} of {segments.height:,} segments. " if segments.height > MAX_SHOWN else ""
    if not judged:
        return f"{cut}All are too small to judge; the largest come first."
    small = ", and those too small to judge last" if judged < segments.height else ""
    return f"{cut}The weakest segments come first{small}."


def _labelled(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """With the `segment` that the keys name."""
    names = distinct(", ".join(map(text, key)) for key in rows[keys].rows())
    return rows.with_columns(segment=pl.Series(names, dtype=pl.String))


def _warn_of_small(draft: Draft, study: Study, segments: pl.DataFrame, keys: list[str]) -> None:
    if (small := segments.filter("small")).is_empty():
        return
    rule = f"under {FEW} rows"
    if study.task == "binary":
        rule += f", or under {FEW_OF_A_CLASS} of either class"
    names = f": {'; '.join(_labelled(small, keys)['segment'])}" if small.height <= 6 else ""
    draft.warnings.append(
        f"{small.height:,} of {counted(segments.height, 'segment')} "
        f"{'is' if small.height == 1 else 'are'} too small to judge ({rule}){names}."
    )


def _over_time(reports: pl.DataFrame, keys: list[str], study: Study) -> list[Chart]:
    periods = reports[keys[0]]
    is_time = len(keys) == 1 and periods.dtype in (pl.Date, pl.Datetime)
    if not is_time or not 1 < periods.drop_nulls().n_unique() <= MAX_PERIODS:
        return []
    lead = study.lead
    timeline = reports.drop_nulls(keys).select(pl.col(keys).alias("time"), "model", lead.title)
    return [plot.report(timeline, color="model", title=f"{lead.title} over time")]


def _table(reports: pl.DataFrame, study: Study) -> Table:
    def figures(name: str, heading: str) -> Column:
        cells = [MISSING if value is None else number(value) for value in reports[name]]
        return Column(heading, cells, numeric=True)

    counts = {"n": "Rows", "n_positive": "Positives"}
    return Table.whole(
        Column(", ".join(study.by), reports["segment"].to_list(), numeric=False),
        Column("Model", reports["model"].to_list(), numeric=False),
        *(figures(name, heading) for name, heading in counts.items() if name in reports),
        *(figures(criterion.title, criterion.title) for criterion in study.criteria),
    )
