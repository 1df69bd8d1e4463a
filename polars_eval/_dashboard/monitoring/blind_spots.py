"""Words the checks that could not fail, for the page and the command alike."""

from collections.abc import Callable
from typing import Any

from polars_eval._dashboard.monitoring.facts import Facts
from polars_eval._monitoring.drift import CAVEAT

NO_KNOWN_SEGMENT = (
    "The last period could not be judged, since the reference has none of its segments. "
    "Their column may be empty, or spelt in a new way."
)


def blind_spots(facts: Facts, name: Callable[[str, dict[str, Any]], str]) -> list[str]:
    """Returns a sentence for each. `name` words a model, and the keys of a segment."""

    def first_of(model: str, keys: dict[str, Any], n: int) -> str:
        return name(model, keys) + f" and {n - 1:,} more" * (n > 1)

    found = []
    if rows := facts.unseen_drift:
        keys = {key: rows[0][key] for key in facts.traffic.keys(0)}
        subject = first_of(rows[0]["column"], keys, len(rows))
        found.append(f"Drift could not be checked in {subject}: {rows[0][CAVEAT]}.")
    if excused := facts.excused:
        subject = first_of(excused[0].model, facts.traffic.keys(excused[0].segment), len(excused))
        found.append(
            f"The latest predictions of {subject} are all the same. That is no alert only because "
            "part of the reference is much like it; if that was an outage, leave it out."
        )
    if models := facts.traffic.unseen:
        found.append(
            f"Neither drift nor predictions that are all the same can be seen in "
            f"{first_of(models[0], {}, len(models))}, since a summary keeps no values of a List, "
            "an Array or a wide Struct."
        )
    return found
