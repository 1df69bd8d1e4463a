"""Tells whether a user's metric still means what it meant when a summary was made.

A summary stores sums of the metric's values, but not its function. So it also stores the defaults
of its options, and its values on some fixed rows.
"""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from polars_eval._inputs.columns import must_run_once
from polars_eval._jobs.evaluation import Evaluation
from polars_eval._jobs.request import Request
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._statistics.gather import summarise_batch
from polars_eval._statistics.hashing import as_fractions, random_words

# Stored files hold values of these very rows, so none of them may change.
_FOUR_ROWS = {"truth": [1.0, 0.0, 1.0, 0.0], "pred": [0.125, 0.25, 0.875, 0.625]}
_TEXTS = ["Paris", "paris", " Paris ", "Paris.", "the Paris", "Paris, France", "Rome", "12", "12.0"]
_ROWS_PER_SCALE = 500
_SCALES = [1, 10, 100, 10_000, 1_000_000]


def fingerprint(metric: Metric) -> dict[str, Any]:
    """Describes a custom mean as JSON: its values on fixed rows, and its options' defaults.

    A built-in metric needs no description. Nor does a formula over the four confusion counts, since
    it is worked out anew from the stored counts.
    """
    if not metric._is_custom or metric._declared.form != "mean":
        return {"trial": None}
    options, four_rows = metric._as_declared.options.items(), pl.DataFrame(_FOUR_ROWS)
    return {
        "trial": None if metric._columns else _value_on(four_rows, metric, may_run_code=True),
        "trials": [_value_on(rows, metric) for rows in _trial_rows()],
        "defaults": {name: json.dumps(o.default, default=_jsonable) for name, o in options},
    }


def change_since(stored: Mapping[str, Any], metric: Metric) -> str | None:
    """Says how the metric differs from its `stored` fingerprint, if it does."""
    current = fingerprint(metric)
    for name, old in stored.get("defaults", {}).items():
        default = current.get("defaults", {}).get(name, old)
        given = (
            json.dumps(metric.options[name], default=_jsonable) if name in metric.options else old
        )
        if default != old and given in (old, default):
            return f"the default of {name} was {old}, and is {default}"
    values = zip(_values_in(stored), _values_in(current), strict=False)
    for old, value in values:
        if old is not None and (value is None or not math.isclose(old, value, rel_tol=1e-9)):
            return "it gave other values for the same rows"
    return None


def _values_in(described: Mapping[str, Any]) -> list[float | None]:
    """Lists the values on the fixed rows that a fingerprint holds."""
    return [described["trial"], *described.get("trials", [])]


def _jsonable(value: object) -> object:
    """Converts sets and arrays to lists, and NumPy's scalars to Python's, for `json.dumps`.

    Any other object may print differently in each process, so it becomes null.
    """
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else None


@cache
def _trial_rows() -> list[pl.DataFrame]:
    """Returns the fixed rows: probabilities, amounts at several scales, and pairs of texts.

    Each frame has `truth`, `pred`, and a column `further` for options that name a column.
    """
    truth, pred, further = as_fractions(random_words(3 * _ROWS_PER_SCALE, seed=0)).reshape(3, -1)
    numbers = pl.DataFrame({"truth": truth, "pred": pred, "further": further})
    texts = pl.DataFrame({"truth": _TEXTS}).join(pl.DataFrame({"pred": _TEXTS}), how="cross")
    return [
        numbers.with_columns(pl.col("truth").round()),
        *(numbers * scale for scale in _SCALES),
        texts.with_columns(further=1.0),
    ]


def _value_on(rows: pl.DataFrame, metric: Metric, *, may_run_code: bool = False) -> float | None:
    """Returns the metric's value, or None if it cannot take these rows, which are made up.

    Python code within the formula may be slow, or call a paid service, so it runs only if allowed.
    """
    options = {**metric._without("positive", "classes").options}
    options |= dict.fromkeys(metric._columns, pl.col("further"))
    with suppress(Exception):  # the user's function may fail in any way
        request = Request(rows.lazy(), truth="truth", pred="pred")
        [card] = (
            Evaluation(request, {"value": Metric(metric.name, **options)}).scorecards().values()
        )
        if may_run_code or not any(must_run_once(t.values) for t in request.plan.totals.values()):
            summary = summarise_batch(request.plan, request.select(request.source).collect(), ())
            value: float | None = summary.values.select(card.bound["value"].value).item()
            return value
    return None
