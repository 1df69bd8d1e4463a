"""What the segments show, in sentences."""

from collections.abc import Iterator

import polars as pl

from polars_eval._dashboard.criteria import Criterion
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.effort import LARGE
from polars_eval._dashboard.leader import Leader
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import counted, joined, number, quoted, running
from polars_eval._inference.weak_segments import weak_segments

SIGNIFICANT = 0.01  # stricter than usual, as the tests are one-sided and each model has its own
MAX_TESTED = 1000  # segments


def spread(judged: pl.DataFrame, lead: Criterion, subject: str) -> str:
    """From one model's rows of `segment` and the lead metric, lowest first."""
    low, high = (f"{number(judged[lead.title][n])} ({judged['segment'][n]})" for n in (0, -1))
    model = quoted(judged["model"][0])
    return f"By {subject}, the {running(lead.title)} of {model} runs from {low} to {high}."


def reversals(estimates: pl.DataFrame, lead: Criterion, leader: Leader) -> Iterator[str]:
    """Where the model that is best overall loses to another, with intervals that do not meet."""
    best, rows = leader.name, ", each on its own rows" if leader.rows_differ else ""
    pairs = estimates.filter(model=best).join(estimates, on="segment", maintain_order="left_right")
    lower, upper = pl.col("lower"), pl.col("upper")
    loses = (
        lower > pl.col("upper_right") if lead.better == "lower" else upper < pl.col("lower_right")
    )
    for (other,), lost in pairs.filter(loses).group_by("model_right", maintain_order=True):
        places = (
            f"{segment} ({number(own)} against {number(others)})"
            for segment, own, others in lost["segment", "value", "value_right"].rows()
        )
        yield (
            f"{quoted(best)} leads overall, but has a worse {running(lead.title)} than "
            f"{quoted(other)} in {joined(places, 3)}{rows}."
        )


def warn_of_weak(draft: Draft, study: Study, n_segments: int) -> None:
    """Warns of the segments that are weaker than chance explains."""
    if study.size > LARGE or n_segments > MAX_TESTED:
        draft.methods.append("With this much data, no segment is tested against the other rows.")
        return
    lead = study.lead
    # As text, each value is a segment; numbers and dates would be cut into ranges.
    over = {
        name: column.values.cast(pl.String)
        for name, column in study.by.items()
        if not column.is_nested and column.dtype not in (pl.Duration, pl.Binary)
    }
    none_is_weak, n_tested = True, 0
    for model in filter(lead.fits, study.models if over else []):
        found = model.run(weak_segments, metric=lead.metric, over=over)
        weak = found.filter(pl.col("p_adjusted") < SIGNIFICANT)["segment", "value", "rest_value"]
        places = [
            f"{segment} ({number(value)} against {number(rest)} elsewhere)"
            for segment, value, rest in weak.rows()
        ]
        n_tested = max(n_tested, found["p_adjusted"].count())
        if places:
            none_is_weak = False
            draft.warnings.append(
                f"{quoted(model.name)} has a clearly worse {running(lead.title)} where "
                f"{joined(places, 3)}."
            )
    if not n_tested:
        draft.methods.append("No segment could be tested against the other rows.")
        return
    if none_is_weak:
        tested = counted(n_tested, "segment")
        draft.findings.append(f"No segment is clearly worse than the rest ({tested} tested).")
    draft.methods.append(
        f"A segment is called clearly worse than the other rows when p is under {SIGNIFICANT}, "
        "after Benjamini and Hochberg's adjustment."
    )
