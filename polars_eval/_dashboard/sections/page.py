"""Which sections a page has, and what it says about itself."""

import re
from collections.abc import Iterator

from polars_eval._dashboard.facts.breakdown import FEW_OF_A_KIND, FEW_ROWS
from polars_eval._dashboard.facts.estimates import affordable
from polars_eval._dashboard.facts.gather import Facts
from polars_eval._dashboard.facts.naming import described
from polars_eval._dashboard.facts.study import MAX_MODELS, Study
from polars_eval._dashboard.result import Dashboard
from polars_eval._dashboard.sections import details
from polars_eval._dashboard.sections.breakdowns import period_sections, segment_sections
from polars_eval._dashboard.sections.comparison import comparison_sections
from polars_eval._dashboard.sections.parts import section
from polars_eval._dashboard.sections.summary import summary
from polars_eval._dashboard.sections.threshold import threshold_sections
from polars_eval._dashboard.sections.vocabulary import Vocabulary
from polars_eval._dashboard.wording import counted, joined, quoted, text
from polars_eval._page import Notices, Page, Points

TASK_NAMES = {
    "binary": "binary classification",
    "multiclass": "multiclass classification",
    "regression": "regression",
}


def page_of(study: Study, title: str) -> Page:
    subtitle = _subtitle(study)
    if not study.models:
        needed = "a prediction and a weight above 0" if study.design.weight else "a prediction"
        warning = f"There are no rows to evaluate: none has both a truth and {needed}."
        return Page([section("Summary", Notices([warning]))], title, subtitle)

    facts = Facts(study)
    words = Vocabulary(facts)
    body = [*threshold_sections(facts, words), *comparison_sections(facts, words)]
    if study.task == "multiclass":
        body += details.class_sections(facts, words)
    body += [*segment_sections(facts, words), *period_sections(facts, words)]
    body.append(details.all_metrics(facts, words))
    if study.task == "binary":
        body += details.binary_sections(facts, words)
    elif study.task == "regression":
        body.append(details.errors(facts, words))
    body.sort(key=lambda each: each.folded)

    opening, warnings = summary(facts, words, f"{title} {subtitle} Summary {body[0].heading}")
    if warnings:
        at = sum(not each.folded for each in body)
        body.insert(at, section(f"More warnings ({len(warnings)})", Notices(warnings), folded=True))
    method = section("How this page was made", Points([*_methods(facts, words)]), folded=True)
    picked = {m.name: m.threshold for m in facts.models if m.is_tuned and m.threshold is not None}
    ranked_by = study.lead.metric.name if len(facts.models) > 1 else None
    return Dashboard([opening, *body, method], title, subtitle, picked, ranked_by)


def _subtitle(study: Study) -> str:
    truth, positive, design = study.inputs.truth, study.inputs.positive, study.design
    parts = []
    if truth:
        task = f" ({TASK_NAMES[study.task]})" if study.task else ""
        sought = "" if positive is None else f", looking for {quoted(positive)}"
        parts.append(f"Predictions of {described(truth, study.given['truth'])}{sought}{task}")
    if design.units and study.rows.height:
        names = [text(column.name) for column in design.units.columns]
        parts.append(_counted_units(study.rows.n_unique(design.units.keys), joined(names)))
    rows = counted(study.n_given, "row")
    if design.weight:
        verb, argument = ("counted", "counts") if design.has_counts else ("weighted", "weight")
        rows += f", {verb} by {described(design.weight, study.given[argument])}"
    parts.append(rows + (f", in {counted(design.n_repeats, 'repeat')}" if design.repeats else ""))
    return " · ".join(parts)


def _counted_units(count: int, column: str) -> str:
    """As in "300 queries", if the column's name is a word whose plural is easy to form."""
    noun = column.removesuffix("_id")
    if re.fullmatch("[a-z]{2,}[^hsxz\\W\\d_]", noun):
        return counted(count, noun, re.sub("(?<=[^aeou])y$", "ie", noun) + "s")
    return f"{counted(count, 'value')} of {column}"


def _methods(facts: Facts, words: Vocabulary) -> Iterator[str]:
    study, design, scores = facts.study, facts.study.design, facts.scores[facts.leader.name]
    units = f", in {scores.n_units:,} units of {words.unit}" if scores.n_units else ""
    yield f"The figures rest on {counted(scores.n, 'row')}{units}; nothing is sampled."
    if study.task:
        source = "as asked" if study.given["task"] else "worked out from the data"
        yield f"Task: {TASK_NAMES[study.task].capitalize()}, {source}."
    for kind in dict.fromkeys(model.kind for model in study.models if study.task):
        names = joined((words.model(m) for m in study.models if m.kind == kind), MAX_MODELS)
        yield f"The predictions of {names} are read as {kind}."
    if scores.methods:
        resamples = affordable(study).get("resamples", 1000)
        methods = (
            m + f" ({resamples:,} resamples)" * (m == "bootstrap") for m in sorted(scores.methods)
        )
        yield f"Likely ranges are 95% confidence intervals, by these methods: {joined(methods, 9)}."
    related = [f"that share {text(design.cluster.name)}"] if design.cluster else []
    related += [f"that are close in {text(design.time.name)}"] if design.time else []
    if related:
        yield f"They allow for similar errors in rows {joined(related)}."
    else:
        yield f"They take {'the units' if design.units else 'rows'} to be independent."
    if design.folds or design.repeats:
        yield "Out of fold, ranges are √2 times as wide, to allow for the luck of training."
    if design.repeats:
        yield "Figures and counts are means over the repeats."
    if design.weight and not design.has_counts:
        yield "Metrics, costs and counts of outcomes are weighted. Numbers of rows are not."
    if len(facts.ranking.order) > 1:
        yield "A lead is clear if its p-value is under 0.05 after Holm's adjustment."
    fair, lead = facts.ranking.after_selection, study.lead
    if fair is not None and facts.ranking.order[0] is facts.leader:
        yield (
            "The best of several owes a little to luck. Allowing for that, the "
            f"{words.subject(lead)} of {words.model(facts.leader)} is {words.value(lead, fair)}."
        )
    if facts.segments or facts.periods:
        yield (
            "A segment or period is weak if it is notably worse than the other rows, with a "
            "one-sided p-value under 0.01 after adjusting for their number. It is too small to "
            f"judge with under {FEW_ROWS} rows, or under {FEW_OF_A_KIND} units or cases of a class."
        )
    for name, short in words.short_names.items():
        if text(name) != short:
            yield f"{quoted(name)} is shortened to {quoted(short)}."
