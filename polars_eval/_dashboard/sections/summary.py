"""The top of the page: the verdict, the tiles, and the warnings that there is room for."""

import math

from polars_eval._dashboard.facts.criteria import AUC, COST, F1, PRECISION, RECALL, Criterion
from polars_eval._dashboard.facts.estimates import Figure
from polars_eval._dashboard.facts.gather import Facts
from polars_eval._dashboard.facts.model import Model
from polars_eval._dashboard.sections.parts import section
from polars_eval._dashboard.sections.vocabulary import Vocabulary
from polars_eval._dashboard.sections.warnings import warnings_of
from polars_eval._dashboard.wording import joined
from polars_eval._formatting import threshold_text
from polars_eval._page import Notices, Section, Tile, Verdict

MOST_WARNINGS, MOST_WORDS = 3, 130
# With undeclared dependence, a lead must be this many times its margin. That is our choice.
SAFE_MARGINS = 3


def summary(facts: Facts, words: Vocabulary, headings: str) -> tuple[Section, list[str]]:
    """The opening section, and the warnings that it leaves for later.

    `headings` are the other words that stand above the first chart.
    """
    verdict = Verdict("These rows cannot show how good a model is.")
    if facts.ranking.order and not facts.has_one_class:
        lead = facts.study.lead
        averaged = f" Each {words.unit} counts equally." if words.unit else ""
        meaning = f"{words.title(lead)}: {words.meaning(lead)}.{averaged}"
        verdict = Verdict(_verdict(facts, words), _tiles(facts, words), meaning)
    said = [headings, verdict.text, verdict.caption]
    said += (f"{tile.label} {tile.value} {tile.detail}" for tile in verdict.tiles)
    warnings = warnings_of(facts, words)

    def fitting(count: int) -> list[str]:
        n_left = len(warnings) - count
        return warnings[:count] + [f"{n_left} more below."] * (n_left > 0)

    count = min(MOST_WARNINGS, len(warnings))
    while count > 1 and len(" ".join(said + fitting(count)).split()) > MOST_WORDS:
        count -= 1
    notices = Notices(warnings[:count], "".join(fitting(count)[count:]))
    return section("Summary", verdict, notices), warnings[count:]


def _verdict(facts: Facts, words: Vocabulary) -> str:
    """Says "Use" only if nothing speaks against the leader, and otherwise says what does."""
    lead, (first, *rivals) = facts.study.lead, facts.ranking.order
    name, subject = words.model(facts.leader), words.subject(lead)
    if first.kind == "rule":
        is_set = any(model.has_scores and not model.is_tuned for model in facts.models)
        return f"No model saves anything{' at your threshold' * is_set}: {first.name} costs least."
    best = {"higher": "highest", "lower": "lowest"}.get(lead.declared.better, "best")
    if loss := facts.recent_loss:
        when, wins = loss.place.removeprefix("in "), "did" if loss.is_brief else "is clearly"
        overall = f"{name} has the {best} {subject} overall"
        return f"{overall}, but lately ({when}) {words.model(loss.rival)} {wins} better."
    if flaw := _flaw_of_threshold(facts):
        return f"{'Even at its best' if first.is_tuned else 'At your'} threshold, {name} {flaw}."
    # The best threshold of any noise saves something, so for a cost the ranking must show skill.
    skill = AUC if lead is COST else lead
    if facts.beats_guessing(skill) is False:
        guess = "flagging everything" if lead == F1 else "a guess that uses no model"
        if sure := [model for model in facts.models if facts.beats_guessing(skill, model)]:
            unlike = f"unlike {words.model(sure[0])} it is not clearly better than {guess}"
            return f"{name} has the {best} {subject}, but {unlike}."
        if len(facts.models) > 1:
            return f"Even the best model, {name}, is not clearly better than {guess}."
        return f"{name} is not clearly better than {guess}."
    if not rivals:
        if len(facts.models) > 1:
            return f"Only {name} can be judged by its {subject}."
        if facts.beats_guessing(lead):
            return f"{name} is clearly better than a guess that uses no model."
        return f"The {subject} of {name} is {words.value(lead, facts[lead].value)}."

    if facts.ranking.leads[rivals[0].name].gain.value == 0:
        return f"{name} and {words.model(rivals[0])} have the same {subject}."
    if doubt := _doubt(facts, words, rivals):
        return f"{name} has the {best} {subject}, but {doubt}."
    return f"Use {name}: it clearly has the {best} {subject}."


def _flaw_of_threshold(facts: Facts) -> str:
    """What is wrong with the leader's decisions, if they waste scores that rank well."""
    if not facts.leader.has_scores or not facts.points or facts.beats_guessing(AUC) is False:
        return ""
    row, right = facts.points[facts.leader.name].current, facts[PRECISION]
    if not row["tp"] + row["fp"]:
        return "flags nothing"
    if not row["tn"] + row["fn"]:
        return "flags everything"
    if right.lower is None or facts.study.design.units or right.lower > facts.positive_share:
        return ""
    return "flags cases no better than at random"


def _doubt(facts: Facts, words: Vocabulary, rivals: list[Model]) -> str:
    """Why the leader's lead over these rivals cannot be relied on, or nothing if it can."""
    leads = {rival: facts.ranking.leads[rival.name] for rival in rivals}
    if any(lead.is_fragile for lead in leads.values()):
        return "a few rows decide that"
    if close := [rival for rival, lead in leads.items() if not lead.is_clear]:
        names = joined(map(words.model, close), 2)
        if all(leads[rival].gain.lower is None for rival in close):
            return f"its lead over {names} could not be confirmed"
        return f"chance may explain its lead over {names}"

    def optimism(model: Model) -> float:
        is_tuned = facts.study.lead is COST and facts.study.paired and model.kind != "rule"
        return facts.points[model.name].cost_optimism if is_tuned else 0.0

    for rival, lead in leads.items():
        gain, least = lead.gain.value, lead.gain.lower
        if gain is None or least is None:
            continue
        if least < optimism(facts.leader) - optimism(rival):
            return "its lead may come from choosing the threshold on these rows"
        is_narrow = facts.ranking.undeclared and gain < SAFE_MARGINS * (gain - least)
        if is_narrow or facts.study.pooled_unit:
            return "its lead is not yet certain"
    ranks_only = facts.study.lead == AUC and bool(facts.points)
    decisions = facts.leads_over_next([F1] * ranks_only).get(F1.name)
    if decisions and (decisions.gain.upper or 0) < 0:
        return f"at these thresholds {words.model(facts.models[1])} decides better"
    return ""


def _tiles(facts: Facts, words: Vocabulary) -> list[Tile]:
    lead, leader, tiles = facts.study.lead, facts.leader, []
    if facts.points and leader.has_scores and leader.threshold is not None:
        goal = "cheapest" if facts.study.cost is not None else "best F1"
        source = f"{goal} on these rows" if leader.is_tuned else "your threshold"
        label = "Threshold" if math.isinf(leader.threshold) else "Flag scores above"
        tiles.append(Tile(label, threshold_text(leader.threshold), source))

    def tile(criterion: Criterion, owner: str = "") -> list[Tile]:
        figure, label = facts[criterion], words.title(criterion) + owner
        shown = Tile(label, words.value(criterion, figure.value), words.likely(criterion, figure))
        return [] if figure.value is None else [shown]

    first, *rivals = facts.ranking.order
    tiles += tile(lead, f" of {words.model(leader)}" if rivals else "")
    gain = facts.ranking.leads[rivals[0].name].gain if rivals and first is leader else Figure()
    if gain.value is not None:
        label = f"{'Saving against' if lead is COST else 'Lead over'} {words.model(rivals[0])}"
        tiles.append(
            Tile(label, words.gap(lead, gain.value), words.likely(lead, gain, is_gap=True))
        )
    if facts.points:
        return tiles + [each for c in (RECALL, PRECISION) if c != lead for each in tile(c)]
    if loss := facts.recent_loss:
        other = f"against {words.value(lead, loss.other)} for {words.model(loss.rival)}"
        label = f"{words.title(lead)} of {words.model(leader)} lately"
        tiles.append(Tile(label, words.value(lead, loss.value), other))
    if lead.has_direction and (guess := facts.baseline.get(lead.name)) is not None:
        tiles.append(Tile("With no model", words.value(lead, guess), "the best constant guess"))
    return tiles
