"""The lead metric in each segment: where a model is weak, and where there is too little to tell."""

import polars as pl

from polars_eval import plot
from polars_eval._dashboard.breakdown import MAX_SHOWN, SEGMENT, Breakdown
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.weak_spots import WeakSpots


def add(draft: Draft, breakdown: Breakdown, spots: WeakSpots) -> None:
    study, subject = breakdown.study, breakdown.subject
    spots.describe(breakdown)
    spots.warn_of_reversals(breakdown)
    shown = breakdown.segments[SEGMENT].head(MAX_SHOWN)
    drawn = breakdown.estimates.filter(pl.col(SEGMENT).is_in(shown.implode())).drop("small")
    drawn = study.stack([drawn.with_columns(metric=pl.lit(study.lead.heading))])
    draft.section(
        f"Segments by {subject}",
        f"{_order(breakdown.segments)} Lines are 95% intervals. Among many, some look weak by "
        "chance.",
        plot.intervals(drawn, color="model", title=f"{study.lead.title} by {subject}"),
        breakdown.table(shown),
    )


def _order(segments: pl.DataFrame) -> str:
    judged = segments.filter(~pl.col("small")).height
    if judged > MAX_SHOWN:
        return f"The {MAX_SHOWN} weakest of the {judged:,} segments that are large enough to judge."
    cut = f"{MAX_SHOWN} of {segments.height:,} segments. " if segments.height > MAX_SHOWN else ""
    if not judged:
        return f"{cut}All are too small to judge; the largest come first."
    small = ", and those too small to judge last" if judged < segments.height else ""
    return f"{cut}The weakest segments come first{small}."
