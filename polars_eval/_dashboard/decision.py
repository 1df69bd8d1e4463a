"""The top of the page: which model to use, at which threshold, what to expect, and how surely."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from polars_eval._dashboard import criteria
from polars_eval._dashboard.choice import Choice
from polars_eval._dashboard.comparison import SIGNIFICANT
from polars_eval._dashboard.contest import Contest
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.effort import Effort
from polars_eval._dashboard.gaps import p_of_rise
from polars_eval._dashboard.leader import Leader
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.saving import HELD_OUT, Saving
from polars_eval._dashboard.standing import Figure, Standing
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import interval, joined, quoted, running
from polars_eval._formatting import number, percent, threshold_text
from polars_eval._inference.intervals import intervals
from polars_eval._page import Tile, Verdict

Rates: TypeAlias = dict[criteria.Criterion, Figure]

FRAGILE = " A few rows decide this comparison, so treat it with care."
RATES = {criteria.RECALL: "Positives found", criteria.PRECISION: "Flags that are right"}


@dataclass(frozen=True)
class Decision:
    study: Study
    effort: Effort
    standings: list[Standing]
    leader: Leader
    choices: list[Choice]

    def add(self, draft: Draft, contest: Contest) -> Model:
        """Gives back the model that the verdict is about."""
        if self.leader.standing.has_one_class or not self.leader.values:
            draft.verdict = Verdict("These rows cannot show how good a model is.")
            return self.leader.standing.model
        if self.study.cost is not None:
            return self._by_cost(draft, Saving.of(self.choices, self.study, self.effort))
        self._by_metric(draft, contest)
        return self.leader.standing.model

    def in_use(self, model: Model) -> list[Model]:
        """The model at the verdict's threshold, and at the one that was set if that differs."""
        if self.study.task != "binary":
            return []
        if model.is_tuned or (choice := self._choice(model)) is None or not model.ranks:
            return [model]
        as_set, best = [model] if model.has_set_threshold else [], choice.threshold
        if best is None or math.isinf(best) or (as_set and self.study.cost is None):
            return as_set
        return [model.tuned_to(best), *as_set]

    def _by_metric(self, draft: Draft, contest: Contest) -> None:
        standing, lead = self.leader.standing, self.study.lead
        model, figure, title = standing.model, standing[lead], running(lead.title)
        worse_decisions = list(self._better_decisions(standing))
        name, choice = quoted(model.name), self._choice(model)
        tuned = choice.threshold if choice and not model.has_set_threshold else None
        rule, rates = _rule(model, tuned), self._rates(standing, tuned)
        has_skill = standing.beats_guessing(lead)
        flaw = _flaw(rates, choice, tuned) if has_skill and choice else ""
        best = f"the {'lowest' if lead.better == 'lower' else 'highest'} {title}"
        is_alone, rival, role = len(self.leader.values) < 2, self.leader.runner_up, "Ahead"
        if not has_skill:
            role = "Model" if is_alone else "Least weak"
            subject = f"{name} is not" if is_alone else "No model is"
            text = f"{subject} clearly better than a guess that uses no model."
            if lead is criteria.F1:  # a precise rule can lose on F1, and still be of use
                text = f"{subject} clearly better by F1 than flagging everything."
        elif is_alone and flaw:
            role, text = "Model", f"{name} ranks rows clearly better than chance."
        elif is_alone:
            role, text = "Model", f"{name}{rule and f', {rule},'} {self._skill(standing, tuned)}."
        elif contest.rivals is None:
            text = f"{name} has {best}, but on rows of its own, so its lead is not tested."
        elif contest.rivals:
            others = joined(map(quoted, contest.rivals), 3)
            ties = figure.value == self._standing(contest.rivals[0])[lead].value
            text = f"{name} has {best}, but chance may explain its lead over {others}."
            if ties:
                role, text = "Level", f"{name} cannot be told from {others} by {title}."
        elif flaw:
            text = f"{name} has {best}."
        elif worse_decisions:
            text = f"{name} has {best}, but decides worse than another at the threshold set."
        else:
            others = quoted(rival) if contest.gap else "every other model"
            side = "lower" if lead.better == "lower" else "higher"
            role = "Use"
            subject = name + (rule and f", {rule}")
            text = f"Use {subject}: its {title} is clearly {side} than that of {others}."
        text += flaw + FRAGILE * (has_skill and contest.is_fragile)
        if unranked := [m.name for m in self.study.models if m.name not in self.leader.values]:
            text += f" There is no {title} of {joined(map(quoted, unranked), 3)} to compare with."

        tiles = [Tile(role, self.study.short_names[model.name])]
        if rule:
            how = "as set" if tuned is None else "for the best F1 on these rows"
            shown = model.threshold_text if tuned is None else threshold_text(tuned)
            tiles.append(Tile("Threshold", shown, how))
        tiles.append(Tile(lead.heading, number(figure.value), interval(figure.lower, figure.upper)))
        if (gap := contest.gap) and rival:
            label = f"Lead over {self.study.short_names[rival]}"
            tiles.append(Tile(label, number(gap.value), interval(gap.lower, gap.upper)))
        elif number(contest.after_selection) not in (number(None), number(figure.value)):
            corrected = number(contest.after_selection)
            tiles.append(
                Tile(f"{lead.title} to expect", corrected, "less the luck of coming first")
            )
        if self.study.task == "binary":
            tiles += _tiles(rates)
            draft.warnings += worse_decisions
        elif figure.baseline is not None:
            tiles.append(Tile(f"{lead.title} with no model", number(figure.baseline)))
        draft.verdict = Verdict(text, tiles)

    def _by_cost(self, draft: Draft, saving: Saving) -> Model:
        first, second, *_ = saving.options
        cost = number(first.cost) + (f" {saving.basis}" if saving.basis else "")
        if first.choice is None:
            text = (
                f"No model saves anything: {first.name} is the cheapest choice, and costs {cost}."
            )
            tiles = [Tile("Use", "no model"), Tile(f"Cost of {first.name}", number(first.cost))]
            draft.verdict = Verdict(text, tiles)
            return self.leader.standing.model

        def as_cost(value: float) -> str:
            """No finer than the costs that it is a difference of."""
            is_coarse = abs(first.cost) >= 1000 and abs(value) >= 1
            return number(round(value) if is_coarse or value % 1 == 0 else value)

        model, tuned = first.choice.model, first.choice.threshold
        standing, rule = self._standing(model.name), _rule(model, tuned)
        subject, amount = quoted(model.name) + (rule and f", {rule}"), as_cost(saving.amount)
        # The best threshold of any noise saves something.
        is_clear = saving.is_clear and (not model.ranks or standing.beats_guessing(criteria.AUC))
        is_clear &= tuned is None or math.isfinite(tuned)  # held-out costs can favour an end
        if is_clear:
            text = f"Use {subject}: it costs {cost}, which is {amount} less than {second.name}."
        elif math.isclose(first.cost, second.cost):
            text = f"{subject}{rule and ','} costs {cost}, the same as {second.name}."
        else:
            doubt = (
                "that saving is not tested" if saving.lower is None else "chance may explain that"
            )
            text = (
                f"{subject}{rule and ','} costs {cost}, which is {amount} less than {second.name}, "
                f"but {doubt}."
            )
        text += FRAGILE * saving.is_fragile
        short, plain = self.study.short_names, saving.without_model
        tiles = [Tile("Use" if is_clear else "Cheapest", short[model.name])]
        if tuned is not None:
            tiles.append(Tile("Threshold", threshold_text(tuned), "the cheapest on these rows"))
        rival = short[second.choice.model.name] if second.choice else second.name
        tiles += [
            Tile(
                f"Cost {saving.basis}".strip(),
                number(first.cost),
                f"against {number(plain.cost)} for {plain.name}",
            ),
            Tile(f"Saving over {rival}", amount, interval(saving.lower, saving.upper, as_cost)),
            *_tiles(self._rates(standing, tuned)),
        ]
        draft.verdict = Verdict(text, tiles)
        draft.warnings += self._cost_against_rank(saving, first.choice)
        held_out = " It is centred on the held-out costs." if saving.basis == HELD_OUT else ""
        draft.methods.append(
            "The saving is over the next cheapest choice, each at its cheapest threshold. Its "
            f"interval is of the difference row by row, with those thresholds fixed.{held_out}"
        )
        return model

    def _cost_against_rank(self, saving: Saving, cheapest: Choice) -> Iterator[str]:
        lead, name = self.study.lead, quoted(cheapest.model.name)
        costs = {o.choice.model.name: o.cost for o in saving.options if o.choice}
        own, values = costs[cheapest.model.name], self.leader.values
        if len(values) > 1 and costs[self.leader.name] > own:
            yield (
                f"{quoted(self.leader.name)} has the highest {running(lead.title)}, but costs "
                f"more than {name}: {number(costs[self.leader.name])} against {number(own)}."
            )
        as_set = [c for c in self.choices if c.current and c.model.inputs.threshold is not None]
        if any(c is cheapest for c in as_set) and not self.study.rows_differ:
            now = {c.model.name: c.current["cost"] for c in as_set if c.current}
            if now[other := min(now, key=now.__getitem__)] < now[cheapest.model.name]:
                yield (
                    f"At the thresholds as they are set, {quoted(other)} is cheaper than {name}: "
                    f"{number(now[other])} against {number(now[cheapest.model.name])}."
                )

    def _better_decisions(self, standing: Standing) -> Iterator[str]:
        """Ranking best is not deciding best, least of all at a threshold that was set."""
        own = standing[criteria.F1]
        if not standing.model.has_set_threshold or own.value is None:
            return
        for other in self.standings:
            if (f1 := other[criteria.F1]).lower is not None and f1.lower > (own.upper or own.value):
                yield (
                    f"At the threshold that is set, {quoted(standing.model.name)} has a worse F1 "
                    f"than {quoted(other.model.name)}: {number(own.value)} against "
                    f"{number(f1.value)}."
                )

    def _skill(self, standing: Standing, tuned: float | None) -> str:
        """What a lone model achieves, to follow its name."""
        figure = standing[self.study.lead]
        assert figure.value is not None
        if self.study.task == "binary":
            choice = self._choice(standing.model)
            found, right = (
                choice.best[c.metric.name]
                if tuned is not None and choice and choice.best
                else standing[c].value
                for c in RATES
            )
            if not found or right is None:
                return "finds none of the positives"
            hits = f"{percent(right)} of its flags are right"
            return f"finds {percent(found)} of the positives, and {hits}"
        assert figure.baseline is not None
        if self.study.task == "multiclass":
            own, guess = f"is right in {percent(figure.value)} of cases", percent(figure.baseline)
        else:
            own, guess = f"is off by {number(figure.value)} on average", number(figure.baseline)
        return f"{own}, against {guess} for a guess that uses no model"

    def _rates(self, standing: Standing, tuned: float | None) -> Rates:
        """At the `tuned` threshold, or else as the model stands. None at all for an end."""
        wanted = [*RATES, criteria.SPECIFICITY]
        if tuned is None or standing.model.is_tuned:
            return {criterion: standing[criterion] for criterion in wanted}
        if not math.isfinite(tuned):
            return {}
        found = self.effort.run(standing.model, intervals, wanted, threshold=tuned)
        figures = (Figure(v, None, *ends) for v, *ends in found["value", "lower", "upper"].rows())
        return dict(zip(wanted, figures, strict=True))

    def _standing(self, name: str) -> Standing:
        return next(each for each in self.standings if each.model.name == name)

    def _choice(self, model: Model) -> Choice | None:
        return next((each for each in self.choices if each.model is model), None)


def _tiles(rates: Rates) -> list[Tile]:
    return [
        Tile(label, percent(figure.value), interval(figure.lower, figure.upper, percent))
        for criterion, label in RATES.items()
        if (figure := rates.get(criterion, Figure())).value is not None
    ]


def _flaw(rates: Rates, choice: Choice, tuned: float | None) -> str:
    """Sentences on a threshold that wastes a good ranking, if this one does."""
    best, threshold = choice.best, choice.threshold
    if best is None or threshold is None or (rates and _beats_random_flags(rates)):
        return ""
    no_better = "No threshold gives it a better F1 than flagging everything."
    if tuned is not None and math.isinf(tuned):
        return f" {no_better}"
    row = choice.current if tuned is None else best
    assert row is not None
    does = f"flags {percent(row['flag_rate'])} of cases, not clearly better than at random"
    if not row["tp"] + row["fp"]:
        does = "flags nothing"
    elif not row["tn"] + row["fn"]:
        does = "flags everything"
    if tuned is not None:
        return f" At the threshold with its best F1, {threshold_text(tuned)}, it {does}."
    advice = f"Its best F1, {number(best['f1'])}, comes from {_rule(choice.model, threshold)}."
    return (
        f" At the threshold that is set, {choice.model.threshold_text}, it {does}. "
        f"{no_better if math.isinf(threshold) else advice}"
    )


def _beats_random_flags(rates: Rates) -> bool:
    """Whether positives are clearly more often flagged than negatives."""
    found, passed = rates[criteria.RECALL], rates[criteria.SPECIFICITY]
    alarms, lower, upper = (
        None if share is None else 1 - share for share in (passed.value, passed.upper, passed.lower)
    )
    if (p := p_of_rise(Figure(alarms, None, lower, upper), found)) is not None:
        return 2 * p < SIGNIFICANT
    return found.value is not None and alarms is not None and found.value > alarms


def _rule(model: Model, tuned: float | None) -> str:
    """How the model is to decide, at the `tuned` threshold or else the one that was set."""
    if tuned is None:
        is_set = model.has_set_threshold and model.ranks
        return f"flagging scores above {model.threshold_text}" if is_set else ""
    if math.isinf(tuned):
        return threshold_text(tuned).replace("flag", "flagging")
    return f"flagging scores above {threshold_text(tuned)}"
