"""The figures by segment and over time."""

from collections.abc import Iterator, Sequence

import altair as alt
import polars as pl

from polars_eval._dashboard.facts.breakdown import Breakdown, Finding
from polars_eval._dashboard.facts.criteria import COST, RECALL, Criterion
from polars_eval._dashboard.facts.estimates import GROUP, Figure
from polars_eval._dashboard.facts.gather import Facts
from polars_eval._dashboard.facts.model import Model
from polars_eval._dashboard.sections.parts import dots, drawn, section, sentences
from polars_eval._dashboard.sections.vocabulary import Vocabulary
from polars_eval._dashboard.wording import counted, joined
from polars_eval._page import Section, Table, TableColumn
from polars_eval.plot import _style as style
from polars_eval.plot._layout import Layout
from polars_eval.plot._lines import Line, line_chart
from polars_eval.plot._text import label, labels

MOST_DRAWN, MOST_LISTED, MOST_DOTTED = 12, 400, 40


class Figures:
    """A breakdown's figures, to be looked up by group, model and criterion."""

    def __init__(self, facts: Facts, breakdown: Breakdown, findings: Sequence[Finding]) -> None:
        self._found = {
            (row[GROUP], row["model"], row["metric"]): Figure.of(row)
            for row in breakdown.figures.iter_rows(named=True)
        }
        lead, names = facts.study.lead, {*breakdown.figures["metric"]}
        self.criteria = [criterion for criterion in facts.study.criteria if criterion.name in names]
        second = [finding.criterion for finding in findings] + [RECALL] * bool(facts.points)
        self.drawn_criteria = [c for c in dict.fromkeys([lead, *second]) if c.name in names][:2]
        self.models = [model for model in facts.models if lead.fits(model)]
        # The charts show the leader, the runner-up, and a rival that a sentence names.
        rivals = [f.rival for f in (facts.recent_loss, *breakdown.reversals[:1]) if f]
        self.drawn_models = [m for n, m in enumerate(self.models) if n < 2 or m in rivals][:3]

    def get(self, group: int, model: Model, criterion: Criterion) -> Figure | None:
        return self._found.get((group, model.name, criterion.name))


def segment_sections(facts: Facts, words: Vocabulary) -> Iterator[Section]:
    for at, breakdown in enumerate(facts.segments):
        subject, figures = breakdown.grouping.subject, Figures(facts, breakdown, breakdown.weak)
        order = _weakest_first(facts, breakdown, figures)
        if at == 0:
            yield _segments(facts, words, breakdown, figures, order)
        table = _table(words, breakdown, figures, order)
        thresholds = words.operating_points(figures.models)
        yield section(f"Every segment by {subject}", table, thresholds, folded=True)


def _weakest_first(facts: Facts, breakdown: Breakdown, figures: Figures) -> list[int]:
    """The groups that have a finding, then the others from the worst, then the small by size."""
    lead, named = facts.study.lead, [f.group for f in (*breakdown.weak, *breakdown.reversals)]

    def merit(group: int) -> float:
        figure = figures.get(group, facts.leader, lead)
        return float("inf") if not figure or figure.value is None else lead.gain(figure.value, 0)

    large, small = (breakdown.sizes.filter(small=s)[GROUP].to_list() for s in (False, True))
    return list(dict.fromkeys([*named, *sorted(large, key=merit), *small]))


def _segments(
    facts: Facts, words: Vocabulary, breakdown: Breakdown, figures: Figures, order: list[int]
) -> Section:
    grouping, small = breakdown.grouping, breakdown.sizes.filter("small")[GROUP]
    count = MOST_DRAWN * 2 // max(2, len(figures.drawn_models))
    rows = [
        ({"segment": grouping.labels[g] + " (too few rows)" * (g in small), "model": m.name}, c, f)
        for c in figures.drawn_criteria
        for g in order[:count]
        for m in figures.drawn_models
        if (f := figures.get(g, m, c))
    ]
    name, judged = words.model(facts.leader), len(order) - len(small)
    is_sound = not any(each.weak for each in facts.segments) and bool(judged) and len(order) > 1
    noun = grouping.subject if len(facts.segments) == 1 else f"segment by {grouping.subject}"
    return section(
        f"Segments by {grouping.subject}",
        dots(words, rows, f"Each {grouping.subject}"),
        sentences(
            f"These are {count} of {len(order):,} segments." * (len(order) > count),
            "Lines are likely ranges.",
            _remark_on_costs(facts, "segment"),
            f"No {noun} is clearly weak for {name}." * (is_sound and bool(facts.watched)),
            f"Too small to judge: {counted(len(small), 'segment')}." * bool(len(small)),
            words.operating_points(figures.drawn_models),
        ),
    )


def period_sections(facts: Facts, words: Vocabulary) -> Iterator[Section]:
    if (breakdown := facts.periods) is None:
        return
    figures = Figures(facts, breakdown, facts.declines + breakdown.weak)
    lately = ""
    if loss := facts.recent_loss:
        own, other = (words.value(loss.criterion, v) for v in (loss.value, loss.other))
        lately = (
            f"Lately, {loss.place}, the {words.subject(loss.criterion)} of "
            f"{words.model(facts.leader)} is {own}, against {other} for {words.model(loss.rival)}."
        ) + " That is too short a time to tell whether it will last." * loss.is_brief
    yield section(
        "Over time",
        _lines(words, breakdown, figures),
        sentences(
            lately,
            "Small ups and downs may be chance." * (not lately),
            _remark_on_costs(facts, "period"),
            words.operating_points(figures.drawn_models),
        ),
    )
    table = _table(words, breakdown, figures, breakdown.sizes[GROUP].sort().to_list())
    yield section("Every period", table, words.operating_points(figures.models), folded=True)


def _remark_on_costs(facts: Facts, noun: str) -> str:
    is_total = facts.study.lead is COST and facts.study.paired
    return f"A larger {noun} costs more, so compare the models within each." * is_total


def _lines(words: Vocabulary, breakdown: Breakdown, figures: Figures) -> alt.TopLevelMixin:
    """A line for each model over the periods, which stand evenly spaced under their labels."""
    names = labels(breakdown.grouping.labels)

    def point(period: int, model: Model, criterion: Criterion) -> style.Row:
        value = (figures.get(period, model, criterion) or Figure()).value
        shown = {"when": names[period], "text": words.value(criterion, value)}
        return {"period": period, "value": drawn(criterion, value), **shown}

    series = [
        (model, criterion)
        for criterion in figures.drawn_criteria
        for model in figures.drawn_models
        if any(figures.get(period, model, criterion) for period in range(len(names)))
    ]
    headings = [(m.name, words.heading(c, of_axis=True)) for m, c in series]
    keys = words.colored(pl.DataFrame(headings, ["model", "metric"], orient="row"))
    step = -(-len(names) * (max(map(len, names)) + 3) // 50)  # so that the labels do not touch
    ticks = list(range(len(names) - 1, -1, -step))[::-1]
    axis = style.axis(values=ticks, labelExpr=style.by_number(names))
    scale = alt.Scale(domain=[-0.3, len(names) - 0.7], nice=False, zero=False)
    return line_chart(
        [Line([point(period, *each) for period in range(len(names))]) for each in series],
        Layout.of(keys, ["model"], ["metric"]),
        x=alt.X("period:Q", title=None, scale=scale, axis=axis),
        y=alt.Y("value:Q", title=None, scale=alt.Scale(zero=False), axis=style.axis()),
        tooltip=[alt.Tooltip("when:N", title="period"), alt.Tooltip("text:N", title="value")],
        title=f"Each {breakdown.grouping.pooled or label(breakdown.grouping.subject)}",
        dots="true" if len(names) <= MOST_DOTTED else None,
        aspect=1.9,
        own_scale="y",
    )


def _table(words: Vocabulary, breakdown: Breakdown, figures: Figures, order: list[int]) -> Table:
    sizes = {group: (n, is_small) for group, n, is_small in breakdown.sizes.rows()}
    rows = [(group, model) for group in order[:MOST_LISTED] for model in figures.models]

    def finding(group: int, model: Model) -> str:
        weak = [words.name(f.criterion) for f in breakdown.weak if f.group == group]
        if any((f.group, f.rival) == (group, model) for f in breakdown.reversals):
            return f"beats {words.model(figures.models[0])}"
        if model is figures.models[0] and weak:
            return f"weak in {joined(weak)}"
        return "too small to judge" if sizes[group][1] else ""

    columns = [
        TableColumn(
            breakdown.grouping.subject, [breakdown.grouping.labels[g] for g, _ in rows], False
        ),
        TableColumn("Model", [words.short_names[model.name] for _, model in rows], False),
        TableColumn("Rows", [f"{sizes[group][0]:,}" for group, _ in rows], True),
        *(
            words.column(words.heading(c), [(c, figures.get(*row, c)) for row in rows])
            for c in figures.criteria
        ),
        TableColumn("Finding", [finding(*row) for row in rows], False),
    ]
    return Table(columns, len(rows), len(order) * len(figures.models))
