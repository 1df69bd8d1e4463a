"""The operating points: what each model finds and costs there, and what other thresholds give."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import altair as alt
import polars as pl

from polars_eval import plot
from polars_eval._dashboard.facts.criteria import COST, F1, PRECISION, RECALL
from polars_eval._dashboard.facts.gather import Facts
from polars_eval._dashboard.facts.model import Model
from polars_eval._dashboard.facts.operating_points import OperatingPoint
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
    if len(points) > MOST_OPEN_MODELS:
        yield section("Every model's threshold", _table(facts, words, points), folded=True)


def _explorer(facts: Facts, words: Vocabulary, points: list[OperatingPoint]) -> alt.TopLevelMixin:
    goal = F1 if facts.study.cost is None else COST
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
    criteria = [RECALL, PRECISION, F1 if facts.study.cost is None else COST]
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


def _remarks(facts: Facts, words: Vocabulary, points: list[OperatingPoint]) -> Iterator[str]:
    """What choosing the threshold on these rows means, or would have given."""
    if not points:
        return
    point, goal = points[0], F1 if facts.study.cost is None else COST
    name, column = words.model(point.model), "f1" if goal is F1 else "cost"
    total = sum(point.current[cell] for cell in ("tp", "fp", "fn", "tn"))
    scale = 1 if goal is F1 or facts.study.paired else 1 / total
    held_out = None if point.held_out is None else words.value(goal, point.held_out * scale)
    if any(each.model.is_tuned for each in points):
        best = "the best F1" if goal is F1 else "the lowest cost"
        yield f"These rows chose the threshold, for {best}, so new rows may do a little worse."
    if point.model.is_tuned and held_out:
        yield (
            f"With each fold at the threshold that the other folds choose, the {words.name(goal)} "
            f"of {name} is {held_out}."
        )
    best_row, now = point.best, point.current[column]
    if point.model.is_tuned or best_row is None or math.isclose(best_row[column], now or 0):
        return
    other = words.rule(point.model.tuned_to(best_row["threshold"])).replace("flags", "flagged")
    checked = f" ({held_out} if each fold takes the other folds' choice)" if held_out else ""
    yield (
        f"As an aside: if {name} {other}, its {words.name(goal)} would be "
        f"{words.value(goal, best_row[column] * scale)}{checked}. These rows chose that threshold, "
        "and the page does not use it."
    )
