"""What has changed over the periods: in the leader itself, and in its lead."""

import math
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from polars_eval._dashboard.facts.breakdown import (
    WEAK,
    Finding,
    Loss,
    is_notably_worse,
    rival_wins,
)
from polars_eval._dashboard.facts.criteria import Criterion
from polars_eval._dashboard.facts.estimates import GROUP, between_parts
from polars_eval._dashboard.facts.groupings import Grouping
from polars_eval._dashboard.facts.model import Model
from polars_eval._dashboard.facts.study import Study
from polars_eval._formulas.multiple_testing import holm
from polars_eval._reports.report import report

FEWEST_TIMES = 4  # in a stretch, since with `time=` its interval rests on runs of times
FEW_TIMES = 12  # under which a stretch is also tested by its rows; our choice
SWINGS = 0.5  # how far outside the early values, as a part of their range; our choice
MOST_SEGMENTS = 24
_SEGMENT = "_page_segment"


def recent_loss(study: Study, periods: Grouping, models: Sequence[Model]) -> Loss | None:
    """The clearest win of a rival over the leader in one of four stretches that end now."""
    count, rows = len(periods.labels), periods.added_to(study).rows
    sixth = _stretch(study, periods)
    starts = sorted(
        {count - length for length in (1, min(2, sixth), sixth, min(2 * sixth, count // 2))}
    )
    stretches = [
        rows.filter(pl.col(GROUP) >= start).with_columns(pl.lit(start).alias(GROUP))
        for start in starts
    ]
    recent = replace(study, rows=pl.concat(stretches))
    if not _has_all(recent, models):
        return None
    places = {start: periods.span(start, count - 1) for start in starts}
    if losses := rival_wins(recent, models, places):
        return losses[0]
    if time := study.design.time:
        # A few times can confirm nothing, however badly the leader did in them.
        is_brief = time.values.n_unique().over(GROUP) < FEW_TIMES
        brief = replace(recent.without_time(), rows=recent.rows.filter(is_brief))
        if _has_all(brief, models) and (losses := rival_wins(brief, models, places)):
            return replace(losses[0], is_brief=True)
    return None


def _has_all(study: Study, models: Sequence[Model]) -> bool:
    return all(study.rows.select(model.is_used.any()).item() for model in models)


def declines(
    study: Study,
    periods: Grouping,
    segments: Grouping | None,
    model: Model,
    watched: Sequence[Criterion],
) -> list[Finding]:
    """Where the last sixth of the periods is worse than the first, overall or in a segment."""
    found = _declines(study, periods, segments, model, watched)
    if found or not study.design.time:
        return found
    # The change itself widens an interval over times. So the rows are tested too, and since whole
    # periods swing together, the end must also lie well outside the swings of the first half.
    study = periods.added_to(study.without_time())
    early = study.rows_of(model).filter(pl.col(GROUP) < len(periods.labels) // 2)

    def is_unusual(finding: Finding) -> bool:
        metrics = {"value": finding.criterion.metric}
        values = study.run(model, report, frame=early, by=GROUP, metrics=metrics)["value"]
        gaps = [finding.criterion.gain(value, finding.value) for value in values.drop_nulls()]
        return bool(gaps) and min(gaps) > SWINGS * (max(gaps) - min(gaps))

    return [*filter(is_unusual, _declines(study, periods, None, model, watched))]


def _declines(
    study: Study,
    periods: Grouping,
    segments: Grouping | None,
    model: Model,
    watched: Sequence[Criterion],
) -> list[Finding]:
    count, length = len(periods.labels), _stretch(study, periods)
    study, period = periods.added_to(study), pl.col(GROUP)
    is_late = pl.when(period >= count - length).then(True).when(period < length).then(False)
    seen = study.rows.filter(model.is_used).select(is_late.drop_nulls().n_unique()).item()
    if seen < 2 or not watched:
        return []
    when, criteria = periods.span(count - length, count - 1), {c.name: c for c in watched}

    def tested(found: pl.DataFrame, places: Sequence[str] = ()) -> list[Finding]:
        rows = found.with_columns(p_adjusted=holm(pl.col("p_value"))).iter_rows(named=True)
        return [
            Finding(
                criteria[row["metric"]],
                f"{when} {places[row[_SEGMENT]]}" if places else when,
                row["value"],
                row["reference_value"],
                row["p_adjusted"],
                count - length,
            )
            for row in rows
            if is_notably_worse(criteria[row["metric"]], row) and row["p_adjusted"] < WEAK
        ]

    found = tested(between_parts(study, model, watched, is_late))
    if not found and segments and len(segments.labels) <= MOST_SEGMENTS:
        study = study.with_columns(**{_SEGMENT: segments.of_row})
        found = tested(between_parts(study, model, watched, is_late, _SEGMENT), segments.places)
    return sorted(found, key=lambda finding: watched.index(finding.criterion))


def _stretch(study: Study, periods: Grouping) -> int:
    """The number of periods that count as the start, or as the end."""
    count, least = len(periods.labels), 1
    if time := study.design.time:
        least = math.ceil(FEWEST_TIMES * count / study.rows[time.key].n_unique())
    return min(max(round(count / 6), least), count // 2)
