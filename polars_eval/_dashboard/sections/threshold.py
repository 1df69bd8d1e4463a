"""The operating points: what each model finds and costs there, and what other thresholds give."""

from collections.abc import Callable, Iterator
from functools import partial

import altair as alt
import polars as pl

from polars_eval import plot
from polars_eval._dashboard.facts.criteria import COST, F1, PRECISION, RECALL, Criterion
from polars_eval._dashboard.facts.gather import Facts
from polars_eval._dashboard.facts.model import Model
from polars_eval._dashboard.facts.operating_points import OperatingPoint, Row
from polars_eval._dashboard.sections.parts import MOST_OPEN_MODELS, section, sentences
from polars_eval._dashboard.sections.vocabulary import Vocabulary
from polars_eval._dashboard.wording import capitalised
from polars_eval._formatting import number, threshold_text
from polars_eval._page import MISSING, Section, Table, TableColumn
from polars_eval.plot._explorer import Known, explorer
from polars_eval.plot._explorer_views import Wording
from polars_eval.plot._text import label


def threshold_sections(facts: Facts, words: Vocabulary) -> Iterator[Section]:
    if not facts.points:
        return
    points = [facts.points[model.name] for model in facts.models]
    scored = [point for point in points if point.model.has_scores]
    pooled = f"Counts and the slider pool all rows, whatever their {words.unit}."
    yield section(
        "Threshold" if scored else "Decisions",
        _explorer(facts, words, scored) if scored else _matrices(words, points[:MOST_OPEN_MODELS]),
        _table(facts, words, points[:MOST_OPEN_MODELS]),
        sentences(*_remarks(facts, words, scored), pooled if words.unit else ""),
    )
    tunable = [point for point in scored if point.best is not None]
    if any(not point.model.is_tuned or point.held_out is not None for point in tunable):
        yield _best_thresholds(facts, words, tunable)
    if len(points) > MOST_OPEN_MODELS:
        yield section("Every model's threshold", _table(facts, words, points), folded=True)


def _explorer(facts: Facts, words: Vocabulary, points: list[OperatingPoint]) -> alt.TopLevelMixin:
    goal = _goal(facts)
    columns = {"recall": RECALL, "precision": PRECISION, "f1" if goal is F1 else "cost": goal}
    sweeps = [
        p.sweep.select("model", "threshold", "tp", "fp", "fn", "tn", *columns) for p in points
    ]
    if goal is COST and not facts.study.paired:
        sweeps = [s.with_columns(pl.col("cost") / pl.sum_horizontal("^[tf][pn]$")) for s in sweeps]
    wording = Wording(
        classes=("Other cases", label(capitalised(words.case) + "s")),
        decisions=("Left alone", "Flagged"),
        cells={"tn": "left alone", "fp": "false alarms", "fn": "missed", "tp": "found"},
        axes=("Other cases flagged", label(words.title(RECALL))),
        threshold="Threshold",
        rate_format=".0%",
        figures={n: (words.title(c), partial(words.value, c)) for n, c in columns.items()},
    )
    known = dict(enumerate(map(_known, points)))
    title = "Outcomes at the threshold" + (
        f" (counts are {words.counted_as})" * bool(words.counted_as)
    )
    stacked = words.colored(pl.concat(sweeps, how="vertical_relaxed"))
    return explorer(stacked, None, title, known, wording)


def _known(point: OperatingPoint) -> Known:
    model, cuts, current = point.model, point.cuts, point.current["threshold"]
    assert cuts is not None

    def write(threshold: float) -> str:
        is_current = threshold == current and model.threshold is not None
        return threshold_text(model.threshold or 0.0) if is_current else cuts.write(threshold)

    return Known(write, None if model.is_tuned else current, "threshold you set")


def _matrices(words: Vocabulary, points: list[OperatingPoint]) -> alt.TopLevelMixin:
    classes = ["other case", words.case]
    cells = [
        (point.model.name, classes[at // 2], classes[at % 2], point.current[cell])
        for point in points
        for at, cell in enumerate(("tn", "fp", "fn", "tp"))
    ]
    matrices = pl.DataFrame(cells, ["model", "actual", "predicted", "count"], orient="row")
    return plot.confusion_matrix(words.colored(matrices), title=words.count_label("Counts"))


def _table(facts: Facts, words: Vocabulary, points: list[OperatingPoint]) -> Table:
    def column(heading: str, cell: Callable[[OperatingPoint], str]) -> TableColumn:
        return TableColumn(heading, [*map(cell, points)], True)

    def threshold(model: Model) -> str:
        is_cut = model.has_scores and model.threshold is not None
        return threshold_text(model.threshold or 0.0) if is_cut else MISSING

    def source(model: Model) -> str:
        return ("chosen on these rows" if model.is_tuned else "set by you") * model.has_scores

    def count(cell: str, point: OperatingPoint) -> str:
        return number(round(value) if (value := point.current[cell]) >= 10 else value)

    models = [point.model for point in points]
    criteria = [RECALL, PRECISION, _goal(facts)]
    return Table.whole(
        TableColumn("Model", [words.short_names[model.name] for model in models], False),
        TableColumn("Threshold", [*map(threshold, models)], True, [*map(source, models)]),
        column(words.count_label("Missed"), partial(count, "fn")),
        column(words.count_label("False alarms"), partial(count, "fp")),
        *(
            words.column(words.title(c), [(c, facts.scores[m.name][c]) for m in models])
            for c in criteria
            if c in facts.study.criteria
        ),
    )


def _goal(facts: Facts) -> Criterion:
    """What the best threshold is best at."""
    return F1 if facts.study.cost is None else COST


def _result(facts: Facts, point: OperatingPoint, row: Row | None, column: str = "") -> float:
    """The goal's value in a row of a sweep, or in one of its other columns, in the page's unit."""
    assert row is not None
    value = float(row[column or ("f1" if _goal(facts) is F1 else "cost")] or 0)
    if _goal(facts) is F1 or facts.study.paired:
        return value
    return value / float(sum(point.current[cell] for cell in ("tp", "fp", "fn", "tn")))


def _remarks(facts: Facts, words: Vocabulary, points: list[OperatingPoint]) -> Iterator[str]:
    """What choosing the threshold on these rows means, or would have given if that is notable."""
    goal = _goal(facts)
    if len(points) > 1:
        yield "The solid grey curves are the other models."
    if any(point.model.is_tuned for point in points):
        best = "the best F1" if goal is F1 else "the lowest cost"
        yield f"The threshold was picked for {best} on this data; new data may do a little worse."
    bests = [(_result(facts, p, p.best), p) for p in points if p.best and not p.model.is_tuned]
    if not bests:
        return
    value, point = max(bests, key=lambda each: goal.gain(each[0], 0))
    first = facts.points[facts.leader.name]
    now = _result(facts, first, first.current)
    if point.best and goal.gain(value, now) > goal.notable_gap(now):
        other = words.rule(point.model.tuned_to(point.best["threshold"])).replace(
            "flags", "flagged"
        )
        yield (
            f"As an aside: if {words.model(point.model)} {other}, its {words.name(goal)} would be "
            f"{words.value(goal, value)} on this data. The page does not use that threshold."
        )


def _best_thresholds(facts: Facts, words: Vocabulary, points: list[OperatingPoint]) -> Section:
    goal = _goal(facts)

    def column(heading: str, name: str = "") -> TableColumn:
        values = (_result(facts, point, point.best, name) for point in points)
        return TableColumn(heading, [words.value(goal, value) for value in values], True)

    has_check = all(point.held_out is not None for point in points)
    thresholds = [threshold_text(point.best["threshold"]) for point in points if point.best]
    return section(
        "The best thresholds",
        Table.whole(
            TableColumn("Model", [words.short_names[point.model.name] for point in points], False),
            TableColumn("Best threshold", thresholds, True),
            column(f"{words.title(goal)} there"),
            *([column("In a fair trial", "held_out")] if has_check else []),
        ),
        sentences(
            "A threshold looks a little too good on the data that it was picked on.",
            "A fair trial picks it on some folds of the data, and tries it on the one left over."
            * has_check,
        ),
        folded=True,
    )
