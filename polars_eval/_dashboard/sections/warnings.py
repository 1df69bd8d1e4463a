"""What a reader must know before acting on the verdict, the most important first."""

from collections.abc import Iterator, Sequence

import polars as pl

from polars_eval._dashboard.facts.breakdown import FEW_OF_A_KIND, FEW_ROWS, Breakdown, Finding
from polars_eval._dashboard.facts.criteria import (
    AUC,
    BIAS,
    MAE,
    NOTABLE_IN_SHARE,
    RECALL,
    Criterion,
)
from polars_eval._dashboard.facts.gather import Facts
from polars_eval._dashboard.sections.vocabulary import Vocabulary
from polars_eval._dashboard.wording import capitalised, counted, joined, quoted
from polars_eval._formatting import percent
from polars_eval._jobs.evaluation import unit_columns_in
from polars_eval._messages import Message, kwarg

# These limits are our choice.
NOTABLE_BIAS = 0.25  # as a part of the average error
NOTABLE_LOSS_OF_ROWS = 0.05
SELDOM_FOUND, SELDOM_AMONG_MANY = 0.25, 0.6  # a share of the class, and a part of the usual share
NOTABLE_ECE, NOTABLE_ECE_PER_POSITIVE = 0.05, 0.25
ONE_SIDED = 0.8  # the part of the ECE that must lie on one side, for that side to be named

_OVERLOOKED = {
    "fold": "if the column “fold” is from a cross-validation, the page is too sure",
    "repeat": "if the column “repeat” repeats the same rows, the page is too sure",
}


def warnings_of(facts: Facts, words: Vocabulary) -> list[str]:
    """Each warning once. Those about the leader's behaviour need rows that can show it."""
    left_out, is_notable = _left_out(facts, words)
    found = [*_about_the_data(facts, words), *left_out * is_notable]
    if facts.ranking.order and not facts.has_one_class:
        found += [*_about_places(facts, words), *_about_the_leader(facts, words)]
    return [capitalised(each) + "." for each in found + left_out * (not is_notable)]


def _about_the_data(facts: Facts, words: Vocabulary) -> Iterator[str]:
    study, scores = facts.study, facts.scores[facts.leader.name]
    if facts.has_one_class:
        yield "the truth has only one class"
    if unit := study.pooled_unit:
        column = next(iter(unit_columns_in(study.rows.schema, unit)), None)
        fix = kwarg("per", column) if column else kwarg("per")
        yield str(
            Message(f"the figures take all rows as one {unit}", "if there are more, pass " + fix)
        )
    if facts.ranking.undeclared:
        yield facts.ranking.undeclared
    for name in study.design.overlooked:
        yield str(Message(_OVERLOOKED[name], "pass " + kwarg(f"{name}s", name)))
    if study.absent:
        yield f"there are no rows to evaluate for {joined(map(quoted, study.absent), 2)}"
    if facts.ranking.order and (
        unranked := [m for m in facts.models if m not in facts.ranking.order]
    ):
        names = joined(map(words.model, unranked), 2)
        yield f"{names} cannot be ranked by {words.name(study.lead)}"
    if not study.paired:
        yield "each model has rows of its own, so they compare only if those are alike"
    for rival in facts.ranking.order[1:2]:
        if basis := words.basis_of_lead(study.lead, facts.ranking.leads[rival.name], rival):
            yield basis
    sizes = {"row": scores.n}
    if scores.n_units is not None:
        sizes = {f"{words.unit} value": scores.n_units}
    elif scores.n >= FEW_ROWS and facts.n_of_each_class:
        sizes = dict(zip((words.case, "other case"), facts.n_of_each_class, strict=True))
    for noun, size in sizes.items():
        if 0 < size < FEW_ROWS:
            yield f"with only {counted(size, noun)}, the figures are uncertain"


def _left_out(facts: Facts, words: Vocabulary) -> tuple[list[str], bool]:
    """The warning of rows that the page does not use, if any, and whether they are many."""
    study = facts.study
    sizes = [facts.scores[model.name].n for model in study.models]
    missing = study.n_given - (max(sizes) if study.paired and not study.is_long else sum(sizes))
    unshared = (
        study.n_given - study.rows.select(study.design.n_rows(pl.repeat(True, pl.len()))).item()
    )
    if study.is_retrieval:  # it has rows that only some models retrieve, and those are no loss
        missing = unshared
    if missing <= 0:
        return [], False
    share = missing / study.n_given
    rows = f"{counted(missing, 'row')} ({percent(share)}) {'is' if missing == 1 else 'are'}"
    for_all = "for all models, " * (len(sizes) > 1 and not study.is_long)
    why = [f"{for_all}for missing values"] * (missing > unshared)
    why += [f"because another model lacks that {words.unit}"] * (unshared > 0)
    return [f"{rows} left out {' or '.join(why)}"], share >= NOTABLE_LOSS_OF_ROWS


def _about_places(facts: Facts, words: Vocabulary) -> Iterator[str]:
    name = words.model(facts.leader)

    def against(criterion: Criterion, first: float, second: float) -> str:
        own, other, what = (
            *(words.value(criterion, v) for v in (first, second)),
            words.name(criterion),
        )
        figure = f"{what} is {own}" if words.subject(criterion) == what else f"{own} of {what}"
        return f"{figure}, against {other}"

    def worse(finding: Finding) -> str:
        return against(finding.criterion, finding.value, finding.other)

    def places(findings: Sequence[Finding]) -> str:
        more = len({finding.group for finding in findings}) - 1
        return findings[0].place + (f" (and {more} more)" if more else "")

    decline = next(iter(facts.declines), None)
    if decline:
        yield f"{name} has got worse {decline.place}: {worse(decline)} at first"
    # A column alone tells the story better than its combinations, if its test is the clearer.
    by_clarity = sorted(facts.segments, key=lambda b: min((f.p_value for f in b.weak), default=1))
    breakdowns: list[Breakdown] = by_clarity[:1]
    if facts.periods and not (decline or facts.recent_loss):
        breakdowns.append(facts.periods)
    for each in breakdowns:
        rival = next((finding.rival for finding in each.reversals), None)
        wins = [finding for finding in each.reversals if finding.rival == rival]
        if each.weak:
            yield f"{name} is weak {places(each.weak)}: {worse(each.weak[0])} elsewhere"
        if rival:
            figures = against(wins[0].criterion, wins[0].other, wins[0].value)
            yield f"{words.model(rival)} clearly beats {name} {places(wins)}: {figures}"


def _about_the_leader(facts: Facts, words: Vocabulary) -> Iterator[str]:
    name, task = words.model(facts.leader), facts.study.task
    if task == "binary" and (facts[AUC].upper or 1) < 0.5:
        yield f"the scores of {name} may be reversed: they are lower for {words.case}s"
    if task == "binary" and 0 < (facts[RECALL].value or 0) < SELDOM_FOUND:
        yield f"{name} misses most {words.case}s"
    if task == "multiclass":
        yield from _about_classes(facts, name)
    bias, error = facts[BIAS], facts[MAE].value
    if bias.value and error and abs(bias.value) > NOTABLE_BIAS * error and bias.excludes(0):
        side, size = "high" if bias.value > 0 else "low", words.value(BIAS, abs(bias.value))
        yield f"{name} predicts too {side}, by {size} on average"
    limit, ece = NOTABLE_ECE, facts.calibration_error
    if task == "binary":
        rarer = min(facts.positive_share, 1 - facts.positive_share)
        limit = min(limit, NOTABLE_ECE_PER_POSITIVE * rarer)
    if ece.value is not None and (ece.lower or 0) > limit / 2 and ece.value > limit:
        excess = facts.excess_probability
        side = "too high" if excess > 0 else "too low"
        how = f"{words.gap(RECALL, abs(excess))} {side} on average"
        if abs(excess) < ONE_SIDED * ece.value:
            how = f"{words.gap(RECALL, ece.value)} off on average, some too high and some too low"
        whose = "they are" if task == "binary" else "for the class that it picks they are"
        yield f"do not read the scores of {name} as probabilities: {whose} {how}"
    if facts.coverage:
        held, meant = facts.coverage
        notable = min(NOTABLE_IN_SHARE, (1 - meant) / 2)
        if held.value is not None and held.excludes(meant) and abs(held.value - meant) > notable:
            how = "misses too often" if held.value < meant else "is too wide"
            share = f"it holds {percent(held.value)} of the actual values"
            yield f"the {100 * meant:.4g}% range of {name} {how}: {share}"


def _about_classes(facts: Facts, name: str) -> Iterator[str]:
    support, recall = pl.col("support"), pl.col("recall")
    classes = facts.classes.filter(support > 0, model=facts.leader.name)
    never = classes.filter(pl.col("precision").is_null())
    if never.height:
        yield f"{name} never predicts {joined(map(quoted, never['label']), 2)}"
    usual = (recall * support).sum() / support.sum()
    is_seldom = (recall < SELDOM_AMONG_MANY * usual) & (support >= FEW_OF_A_KIND)
    seldom = classes.filter(is_seldom, pl.col("precision").is_not_null()).sort("recall")
    if seldom.height:
        label, share = seldom["label", "recall"].row(0)
        more = f", and few of {seldom.height - 1} more classes" if seldom.height > 1 else ""
        yield f"{name} finds only {percent(share)} of the {quoted(label)} cases{more}"
