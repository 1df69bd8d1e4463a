"""What happens as the threshold moves: the curves, the best threshold and the explorer."""

import math
from collections.abc import Callable
from typing import Any

import polars as pl

from polars_eval import plot
from polars_eval._dashboard.choice import POINTS, Choice, Row
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.effort import Effort
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import joined, quoted
from polars_eval._formatting import number, percent, threshold_text
from polars_eval._page import MISSING, Table, TableColumn
from polars_eval.plot._explorer import Known, explorer

MAX_FINDINGS = 3  # of more models, the table tells


def add(draft: Draft, study: Study, effort: Effort, choices: list[Choice], first: Model) -> None:
    """The explorer starts with the `first` model, if that has scores."""
    if study.cost is not None:
        cheapest = sorted(choices, key=lambda choice: choice.cheapest["cost"])[:MAX_FINDINGS]
        draft.findings += (_saving(choice, study) for choice in cheapest)
    sweeps = {c.model.name: c.sweep for c in choices if c.sweep is not None}
    if not sweeps:
        draft.methods.append("Curves and thresholds need scores, so labels have none.")
        if choices:
            introduction = f"{_prices(study)} {_whose_rows(study)}".strip()
            draft.section("Cost", introduction, _table(choices, study))
        return
    if effort.is_huge:
        draft.methods.append(
            f"The curves and the explorer are drawn from about {POINTS:,} thresholds. Each point "
            "is exact, and a legend gives the range in which the area under the whole curve lies."
        )
    if defined := [sweep for sweep in sweeps.values() if sweep["tp"][-1] and sweep["fp"][-1]]:
        _add_curves(draft, study, study.stack(defined), effort.is_huge)

    explored = sorted((c for c in choices if c.model.ranks), key=lambda c: c.model is not first)
    stacked = study.stack([sweeps[choice.model.name] for choice in explored]).drop("fpr")
    known = dict(enumerate(map(_known, explored)))
    best, objective = ("best F1", "F1") if study.cost is None else ("lowest cost", "cost")
    sentences = [
        _prices(study),
        _whose_rows(study),
        f"The table gives the threshold with the {best}, in the fewest digits that flag the same "
        "rows. It was chosen on these same rows, so its figures are optimistic.",
    ]
    if folds := study.design.folds:
        sentences.append(
            f"The held-out {objective} is not: it scores each {folds.name} at the threshold chosen "
            "on the others."
        )
    draft.section(
        "Choosing a threshold",
        " ".join(filter(None, sentences)),
        _table(choices, study),
        f"Move the slider to try other thresholds. It starts at the {best} of "
        f"{quoted(explored[0].model.name)}.",
        explorer(stacked, None, "Threshold explorer", known),
    )


def _known(choice: Choice) -> Known:
    model = choice.model
    if choice.current is None or model.threshold is None or model.is_tuned:
        return Known(model.cuts.write)
    current, as_set = choice.current["threshold"], model.threshold_text

    def write(threshold: float) -> str:
        is_best = choice.best is not None and threshold == choice.best["threshold"]
        return as_set if threshold == current and not is_best else model.cuts.write(threshold)

    return Known(write, current, "default" if model.has_default_threshold else "threshold as set")


def _add_curves(draft: Draft, study: Study, sweeps: pl.DataFrame, binned: bool) -> None:
    pooled = " The curves pool the repeats, so their areas may differ from the means above."
    draft.section(
        "Ranking",
        "Each point of a curve is one threshold. Higher curves are better, and the dashed lines "
        f"show what flagging at random achieves.{pooled if study.design.repeats else ''}",
        plot.roc(sweeps.select("model", "threshold", "fpr", tpr="recall"), binned=binned),
        plot.pr(sweeps.select("model", "threshold", "recall", "precision"), binned=binned),
    )


def _prices(study: Study) -> str:
    return f"Here {joined(study.words.prices)}." if study.cost else ""


def _as_it_stands(model: Model) -> str:
    if model.has_default_threshold:
        return f"at the default threshold of {model.threshold_text}"
    return "by its likeliest class" if model.threshold is None else "as it is set now"


def _whose_rows(study: Study) -> str:
    return "Each model is taken on its own rows, which differ." if study.rows_differ else ""


def _saving(choice: Choice, study: Study) -> str:
    name, best, current = quoted(choice.model.name), choice.best, choice.current
    rows = " on its own rows" if study.rows_differ else ""
    others = [f"{number(choice.ends[0]['cost'])} for flagging nothing"]
    if best is None:
        return f"{name} costs {number(choice.cheapest['cost'])}{rows}, against {others[0]}."
    if current and not math.isclose(current["cost"], best["cost"]):
        others.insert(0, f"{number(current['cost'])} {_as_it_stands(choice.model)}")
    cost = number(best["cost"])
    if choice.held_out is not None:
        cost += f" ({number(choice.held_out)} held out)"
    if math.isinf(best["threshold"]):
        end = threshold_text(best["threshold"])
        return f"With {name}, the cheapest choice is to {end}, which costs {cost}{rows}."
    return (
        f"At its cheapest threshold, {name} flags {percent(best['flag_rate'])} of cases "
        f"and costs {cost}{rows}, against {joined(others)}."
    )


def _table(choices: list[Choice], study: Study) -> Table:
    def row_of(choice: Choice) -> Row:
        own = {"threshold": choice.threshold, "held_out": choice.held_out}
        if study.cost is not None:
            own["idle"] = choice.ends[0]["cost"]
            own["current"] = choice.current["cost"] if choice.best and choice.current else None
        figures = choice.best or (None if choice.model.ranks else choice.current) or {}
        return figures | own | {"model": choice.model.name}

    rows = list(map(row_of, choices))
    states = {_as_it_stands(c.model) for c in choices if c.best and c.current}
    current = f"Cost {states.pop().replace('it is ', '')}" if len(states) == 1 else "Cost untuned"
    fields: list[tuple[str, str, Callable[[Any], str]]] = [
        ("model", "Model", str),
        ("threshold", "Threshold", threshold_text),
        ("flag_rate", "Flagged", percent),
        ("precision", "Precision", number),
        ("recall", "Recall", number),
        ("f1", "F1", number),
        ("cost", "Cost", number),
        ("held_out", "Held-out F1" if study.cost is None else "Held-out cost", number),
        ("current", current, number),
        ("idle", "Cost of flagging nothing", number),
    ]
    at = [f"at {c.model.threshold_text}" if c.model.threshold is not None else "" for c in choices]
    return Table.whole(
        *(
            TableColumn(
                heading,
                [MISSING if row.get(name) is None else write(row[name]) for row in rows],
                numeric=write is not str,
                details=at if name == "current" and states else (),
            )
            for name, heading, write in fields
            if any(row.get(name) is not None for row in rows)
        )
    )
