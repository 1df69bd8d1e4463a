"""Which sections a page has, and what it says about itself."""

from collections import defaultdict

from polars_eval._dashboard import (
    charts,
    comparison,
    concerns,
    contest,
    headline,
    periods,
    segments,
    thresholds,
    tuning,
)
from polars_eval._dashboard.breakdown import Breakdown
from polars_eval._dashboard.choice import choices_of
from polars_eval._dashboard.decision import Decision
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.effort import Effort
from polars_eval._dashboard.leader import Leader
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.standing import Standing, standings_of
from polars_eval._dashboard.study import MAX_MODELS, Study
from polars_eval._dashboard.weak_spots import WeakSpots
from polars_eval._dashboard.wording import counted, joined, quoted, running, text
from polars_eval._messages import (
    kwarg,
)
from polars_eval._page import Page

TASK_NAMES = {
    "binary": "Binary classification",
    "multiclass": "Multiclass classification",
    "regression": "Regression",
}
OVERLOOKED = {
    "fold": (
        "The data has a column “fold”. If the predictions are from a cross-validation, the "
        "intervals on this page are too narrow.",
        "If the predictions are out-of-fold, pass " + kwarg("folds", "fold") + ".",
    ),
    "repeat": (
        "The data has a column “repeat” with several values, and their rows are counted as "
        "different rows. If they are the same rows, the page is too sure, and its totals too high.",
        "If the rows come once for each repeat, pass " + kwarg("repeats", "repeat") + ".",
    ),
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
    for warning, advice in map(OVERLOOKED.__getitem__, study.design.overlooked):
        draft.warnings.append(warning)
        draft.advice.append(advice)

    effort = Effort.for_study(study)
    study, choices = tuning.tuned(study, choices_of(study, effort))
    standings = standings_of(study, effort)
    _describe_methods(draft, study, effort, standings)
    leader = Leader.of(standings, study)
    headline.add(draft, study, standings, leader)
    differences = comparison.add(draft, study, effort)
    tuning.add(draft, study)
    tested = contest.add(draft, study, effort, standings, leader, differences)
    draft.body.sort(key=lambda section: section.heading != contest.HEADING)
    decision = Decision(study, effort, standings, leader, choices)
    chosen = decision.add(draft, tested)
    concerns.add(draft, study, standings, {chosen.name, leader.name, study.models[0].name})
    if study.task == "binary":
        charts.add_decisions(draft, study, choices)
        thresholds.add(draft, study, effort, choices, chosen)
        charts.add_calibration(draft, study, effort)
    elif study.task == "multiclass":
        charts.add_classes(draft, study)
    else:
        charts.add_errors(draft, study)

    spots = WeakSpots(draft, standings, leader, chosen.name, decision.in_use(chosen))
    names = [name for name in study.by if name != study.time]
    others = Breakdown(study, effort, names) if names else None
    if study.time:
        periods.add(draft, Breakdown(study, effort, [study.time], "period"), others, spots)
    if others:
        segments.add(draft, others, spots)
    return Page(draft.sections(), title, _subtitle(study))


def _subtitle(study: Study) -> str:
    truth, weight, positive = study.inputs.truth, study.inputs.weight, study.inputs.positive
    assert truth is not None
    if positive is None and study.task == "binary" and not truth.is_text:
        positive = True if truth.is_boolean else 1
    source = "as asked" if study.task_was_given else "worked out from the data"
    design = study.design
    rows = counted(study.rows.select(design.size(weight)).item(), "row")
    if weight:
        rows += f", {'counted' if design.has_counts else 'weighted'} by {study.words.weight}"
    facts = [
        f"{TASK_NAMES[study.task]}, {source}",
        f"truth: {study.words.truth}"
        + ("" if positive is None else f" (positive: {text(positive)})"),
        rows + (f", in {counted(design.n_repeats, 'repeat')}" if design.repeats else ""),
    ]
    return " · ".join(facts)


def _describe_methods(
    draft: Draft, study: Study, effort: Effort, standings: list[Standing]
) -> None:
    resampled = f"from {effort.resamples:,} bootstrap resamples"
    ways = {
        "bootstrap": resampled,
        "streaming": "from leaving out random parts of the rows in turn",
    }
    titles = defaultdict(list)
    for title, method in {t: m for each in standings for t, m in each.methods.items()}.items():
        titles[ways.get(method, "from a formula")].append(running(title))
    how = "".join(f", {way} for {joined(names, 9)}" for way, names in titles.items())
    luck = (
        "They take rows to be independent, and cover the luck of these test rows, not that of "
        "training."
    )
    if study.design.is_out_of_fold:
        luck = (
            "The predictions are out-of-fold, so the intervals are √2 times as wide as those of "
            "independent rows, which allows for the luck of training."
        )
    draft.methods += [
        "Every figure uses all the rows that have the values it needs; nothing is sampled.",
        _readings(study.models),
        f"Intervals are 95% confidence intervals{how}. {luck}",
    ]
    if study.design.repeats:
        draft.methods.append("Figures and counts are means over the repeats.")
    if study.design.has_counts:
        draft.methods.append(f"Each row stands for as many as {study.words.weight} says.")
    elif study.inputs.weight:
        draft.methods.append(
            f"Metrics, costs and the counts in charts are weighted by {study.words.weight}. "
            "Numbers of rows are not."
        )
    draft.methods += [
        f"In charts, {quoted(name)} is shortened to {quoted(short)}."
        for name, short in study.short_names.items()
        if text(name) != short
    ]
    if any(not model.decides for model in study.models):
        draft.advice.append(
            "Pass " + kwarg("threshold") + " to judge the decisions of scores outside 0 to 1."
        )


def _readings(models: list[Model]) -> str:
    readings = [
        f"as {kind} for {joined((quoted(m.name) for m in models if m.kind == kind), MAX_MODELS)}"
        for kind in dict.fromkeys(model.kind for model in models)
    ]
    return f"Predictions are read {', and '.join(readings)}."
