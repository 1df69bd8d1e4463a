"""Each model's best threshold, and with costs, what it saves."""

import math
from collections.abc import Mapping
from typing import Any

import polars as pl

from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import joined, number, percent, quoted
from polars_eval._inputs.columns import Column as Input
from polars_eval._page import MISSING, Column, Table
from polars_eval._reports.threshold_sweep import threshold_sweep

CELLS = {
    "fp": "false positive",
    "fn": "false negative",
    "tp": "true positive",
    "tn": "true negative",
}
ENDS = {math.inf: "flag nothing", -math.inf: "flag everything"}


def describe(draft: Draft, study: Study, bests: Mapping[str, pl.DataFrame]) -> list[str | Table]:
    """A paragraph and a table on the `bests` of the models that have scores."""
    found = {name: best.row(0, named=True) for name, best in bests.items()}
    rows = [
        {"model": model.name} | found.get(model.name, {}) | _costs(model, study)
        for model in study.models
        if model.ranks or study.cost is not None
    ]
    objective = "F1" if study.cost is None else "cost"
    sentences = [_prices(study)]
    if bests:
        best = "best F1" if study.cost is None else "lowest cost"
        sentences.append(
            f"The table gives the threshold with the {best}. "
            "It was chosen on these same rows, so its figures are optimistic."
        )
        if study.folds:
            sentences.append(
                f"The held-out {objective} is not: it scores each {study.folds.name} at the "
                "threshold chosen on the others."
            )
    if study.cost is not None:
        draft.findings += map(_saving, rows)
    return [" ".join(filter(None, sentences)), _table(rows, objective)]


def _costs(model: Model, study: Study) -> dict[str, float]:
    """Of flagging nothing, and of the model's decisions as they stand, whatever makes them."""
    if study.cost is None:
        return {}
    flagged = model.flagged.cast(pl.Float64) if model.decides else pl.lit(0.0)
    sweep = model.run(threshold_sweep, pred=flagged, thresholds=[1, 0], cost=study.cost_argument)
    idle, current = sweep["cost"]
    return {"idle": idle, "current": current} if model.decides else {"idle": idle}


def _prices(study: Study) -> str:
    prices = [
        f"a {CELLS[cell]} costs "
        + (f"its {price.name}" if isinstance(price, Input) else f"{price:,}")
        for cell, price in (study.cost or {}).items()
    ]
    return f"Here {joined(prices)}." if prices else ""


def _saving(row: dict[str, Any]) -> str:
    name, others = quoted(row["model"]), [f"{number(row['idle'])} for flagging nothing"]
    if row.get("threshold") is None:
        return f"{name} costs {number(row['current'])}, against {others[0]}."
    if "current" in row and not math.isclose(row["current"], row["cost"]):
        others.insert(0, f"{number(row['current'])} as it is set now")
    cost = number(row["cost"])
    if row.get("held_out") is not None:
        cost += f" ({number(row['held_out'])} held out)"
    if end := ENDS.get(row["threshold"]):
        return f"With {name}, the cheapest choice is to {end}, which costs {cost}."
    return (
        f"At its cheapest threshold, {name} flags {percent(row['flag_rate'])} of cases "
        f"and costs {cost}, against {joined(others)}."
    )


def _table(rows: list[dict[str, Any]], objective: str) -> Table:
    def threshold(value: float) -> str:
        return ENDS.get(value, repr(value))  # in full, since people copy it

    fields: list[tuple[str, str, Any]] = [
        ("model", "Model", str),
        ("threshold", "Threshold", threshold),
        ("flag_rate", "Flagged", percent),
        ("precision", "Precision", number),
        ("recall", "Recall", number),
        ("f1", "F1", number),
        ("cost", "Cost", number),
        ("held_out", f"Held-out {objective}", number),
        ("current", "Cost as set now", number),
        ("idle", "Cost of flagging nothing", number),
        ("note", "Note", str),
    ]
    return Table.whole(
        *(
            Column(
                heading,
                [MISSING if row.get(name) is None else write(row[name]) for row in rows],
                numeric=write is not str,
            )
            for name, heading, write in fields
            if any(row.get(name) is not None for row in rows)
        )
    )
