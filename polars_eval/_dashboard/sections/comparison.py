"""The models in order, how far each is behind the first, and the units where they differ."""

from collections.abc import Iterator, Sequence

import polars as pl

from polars_eval import plot
from polars_eval._dashboard.facts.criteria import COST
from polars_eval._dashboard.facts.gather import Facts
from polars_eval._dashboard.facts.model import Model
from polars_eval._dashboard.sections.parts import LIKELY, MOST_OPEN_MODELS, dots, section, sentences
from polars_eval._dashboard.sections.vocabulary import Vocabulary
from polars_eval._dashboard.wording import text
from polars_eval._page import MISSING, Section, Table, TableColumn
from polars_eval.plot._text import distinct


def comparison_sections(facts: Facts, words: Vocabulary) -> Iterator[Section]:
    order, lead = facts.ranking.order, facts.study.lead
    if len(order) < 2 or facts.has_one_class:
        return
    first, *rivals = shown = order[: MOST_OPEN_MODELS + 1]
    gaps = [({"model": m.name}, lead, facts.ranking.leads[m.name].gain) for m in rivals]
    title = f"{'Extra cost against' if lead is COST else 'How far behind'} {words.model(first)}"
    own, other = (facts.scores[model.name][lead] for model in order[:2])
    overlap = any(end is not None and not own.excludes(end) for end in (other.lower, other.upper))
    overlap &= facts.study.paired and facts.ranking.leads[order[1].name].is_clear
    yield section(
        "Comparison",
        dots(words, gaps, title, gaps=True),
        _table(facts, words, shown),
        sentences(
            LIKELY,
            "Where it reaches 0, chance may explain the gap.",
            "The models are judged on the same cases, so a gap can be clear though their own "
            "ranges overlap." * overlap,
            words.operating_points([model for model in shown if model.kind != "rule"]),
        ),
    )
    if len(order) > len(shown):
        yield section(f"All {len(order)} in order", _table(facts, words, order), folded=True)
    if facts.units is not None:
        yield _by_unit(facts, words, facts.units)


def _table(facts: Facts, words: Vocabulary, models: Sequence[Model]) -> Table:
    lead = facts.study.lead
    leads = [facts.ranking.leads.get(model.name) for model in models]
    is_untested = [each is not None and each.gain.value is None for each in leads]
    could_lead = ["no" if each and each.is_clear else "yes" for each in leads]
    return Table.whole(
        TableColumn("Model", [words.short_names[model.name] for model in models], False),
        words.column(words.heading(lead), [(lead, facts.scores[m.name][lead]) for m in models]),
        TableColumn(
            "Could be the best" + " overall" * bool(facts.recent_loss),
            [MISSING if skip else word for skip, word in zip(is_untested, could_lead, strict=True)],
            False,
        ),
    )


def _by_unit(facts: Facts, words: Vocabulary, units: pl.DataFrame) -> Section:
    lead, (leader, other), design = facts.study.lead, facts.models[:2], facts.study.design
    assert design.units is not None
    # A metric with a target is known to the chart by its name.
    metric = words.name(lead) if lead.has_direction else lead.metric.name
    value = pl.col("value")
    if lead.is_share:
        metric, value = f"{metric} in %", 100 * value
    names = distinct(["model", "n", metric, *(text(c.name) for c in design.units.columns)])
    keys = [pl.col(f"unit {n}").alias(name) for n, name in enumerate(names[3:])]
    rows = words.colored(units).select(*keys, "model", "n", value.alias(names[2]))
    better = lead.declared.better
    # The chart subtracts the reference, and a lead is to be above 0 here as everywhere.
    drawn, reference = (leader, other) if better == "higher" else (other, leader)
    chart = plot.differences(
        rows.with_columns(pl.col("model").cast(pl.String)),
        reference=words.short_names[reference.name],
        better=better if better == "higher" or better == "lower" else None,
        title=f"Where {words.model(drawn)} wins and loses against {words.model(reference)}",
    )
    remark = f"Each bar is one {words.unit}, and a single one may differ by chance."
    remark += " The bars cover all periods together, and hide any change over time." * bool(
        facts.periods
    )
    # Beside thresholds or classes, segments and periods, it would make the page too long.
    is_crowded = facts.study.task in ("binary", "multiclass") and facts.segments and facts.periods
    remark = sentences(remark, words.operating_points([leader, other]))
    return section(f"By {words.unit}", chart, remark, folded=bool(is_crowded))
