"""Which sections a page has, and what it says about itself."""

from polars_eval._dashboard import charts, comparison, headline, segments, thresholds
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.effort import Effort
from polars_eval._dashboard.leader import Leader
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.standing import standings_of
from polars_eval._dashboard.study import MAX_MODELS, Study
from polars_eval._dashboard.wording import counted, joined, quoted, running, text
from polars_eval._page import Page

TASK_NAMES = {
    "binary": "Binary classification",
    "multiclass": "Multiclass classification",
    "regression": "Regression",
}


def write(study: Study, title: str) -> Page:
    draft = Draft()
    if not study.models:
        needed = "a prediction and a weight above 0" if study.inputs.weight else "a prediction"
        draft.warnings.append(f"There are no rows to evaluate: none has both a truth and {needed}.")
        return Page(draft.sections(), title, _subtitle(study))
    if study.absent:
        draft.warnings.append(
            f"There are no rows to evaluate for {joined(map(quoted, study.absent))}."
        )

    effort = Effort.for_study(study)
    standings = standings_of(study, effort)
    _describe_methods(draft, study, effort)
    leader = Leader.of(standings, study.lead, study)
    headline.add(draft, study, standings, leader)
    comparison.add(draft, study, effort)
    if study.task == "binary":
        charts.add_decisions(draft, study)
        thresholds.add(draft, study, standings)
        charts.add_calibration(draft, study)
    elif study.task == "multiclass":
        charts.add_classes(draft, study)
    else:
        charts.add_errors(draft, study)
    segments.add(draft, study, effort, leader)
    return Page(draft.sections(), title, _subtitle(study))


def _subtitle(study: Study) -> str:
    truth, weight, positive = study.inputs.truth, study.inputs.weight, study.inputs.positive
    assert truth is not None
    if positive is None and study.task == "binary" and not truth.is_text:
        positive = True if truth.is_boolean else 1
    source = "as asked" if study.task_was_given else "worked out from the data"
    facts = [
        f"{TASK_NAMES[study.task]}, {source}",
        f"truth: {truth.name}" + ("" if positive is None else f" (positive: {text(positive)})"),
        counted(study.rows.height, "row") + (f", weighted by {weight.name}" if weight else ""),
    ]
    return " · ".join(facts)


def _describe_methods(draft: Draft, study: Study, effort: Effort) -> None:
    closed = [running(c.title) for c in effort.criteria if c.closed_form]
    resampled = [running(c.title) for c in effort.criteria if not c.closed_form]
    skipped = [running(c.title) for c in study.criteria if c not in effort.criteria]
    ways = [f"from a formula for {joined(closed)}"] if closed else []
    if resampled:
        ways.append(f"from {effort.resamples:,} bootstrap resamples for {joined(resampled)}")
    draft.methods += [
        "Every figure uses all the rows that have the values it needs; nothing is sampled.",
        _readings(study.models),
        f"Intervals are 95% confidence intervals, {', and '.join(ways)}. They take rows to be "
        "independent, and cover the luck of these test rows, not that of training.",
    ]
    if skipped:
        draft.methods.append(
            f"With {study.size:,} predictions, resampling is slow, so there is no interval or "
            f"test for {joined(skipped)}."
        )
    if weight := study.inputs.weight:
        draft.methods.append(
            f"Metrics, costs and the counts in charts are weighted by the column {weight.name}. "
            "Numbers of rows are not."
        )


def _readings(models: list[Model]) -> str:
    readings = [
        f"as {kind} for {joined((quoted(m.name) for m in models if m.kind == kind), MAX_MODELS)}"
        for kind in dict.fromkeys(model.kind for model in models)
    ]
    return f"Predictions are read {', and '.join(readings)}."
