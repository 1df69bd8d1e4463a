"""Beside labels, scores are ranked by F1, and must not lose by a threshold that nobody set."""

import math
from dataclasses import replace

from polars_eval._dashboard.choice import Choice
from polars_eval._dashboard.criteria import F1
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import joined, quoted


def tuned(study: Study, choices: list[Choice]) -> tuple[Study, list[Choice]]:
    """If F1 decides the verdict, each model with no threshold gets its best for the whole page."""
    if study.lead is not F1 or study.cost is not None:
        return study, choices
    choices = list(map(_at_its_best, choices))
    models = {choice.model.name: choice.model for choice in choices}
    return replace(study, models=[models.get(m.name, m) for m in study.models]), choices


def add(draft: Draft, study: Study) -> None:
    """Says at which thresholds the F1 of the summary is taken, unless the caller set them."""
    if best := [f"{quoted(m.name)} at {m.threshold_text}" for m in study.models if m.is_tuned]:
        draft.findings.append(
            f"To compare with labels, scores are cut where their F1 is best: {joined(best)}. "
            "That was chosen on these same rows, which flatters the scores a little."
        )
    if study.lead is F1 and (plain := [m for m in study.models if m.has_default_threshold]):
        draft.findings.append(
            f"The F1 of {joined(quoted(model.name) for model in plain)} is that at the default "
            f"threshold of {plain[0].threshold_text}; another may give more."
        )


def _at_its_best(choice: Choice) -> Choice:
    # A model whose best is to flag everything has the baseline's F1, and so changes no verdict.
    best = choice.threshold
    if choice.model.has_set_threshold or best is None or math.isinf(best):
        return choice
    return replace(choice, model=choice.model.tuned_to(best), current=choice.best)
