"""The `counts=` argument, by which each row stands for that many independent rows.

Metrics treat counts as weights. Intervals differ: counts add to the sample size, and sampling
weights do not.
"""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.evaluation import Scorecard
from polars_eval._jobs.notes import NO_NOTE, as_note
from polars_eval._messages import Message, arg, kwarg
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.totals import Max, Min

Shared = TypeVar("Shared", bound=Mapping[str, Any])

_LARGEST_COUNT = 2**53  # up to here, Float64 holds every whole number
_SUSPICIOUS_MEAN = 10  # whole weights with a larger mean may be counts; a choice of ours
_MAY_BE_COUNTS = Message(
    "the weights are large whole numbers: if they undo sampling, the bounds are right, but if they "
    "count identical rows, the bounds are too wide",
    "if so, pass them as " + kwarg("counts"),
)


def counts_as_weight(shared: Shared, counts: IntoColumn | None) -> Shared:
    """Returns a verb's shared arguments, with any `counts` in the place of `weight`."""
    if counts is None:
        return shared
    if shared.get("weight") is not None:
        either = arg("weight") + " (sampling weights) or " + arg("counts") + " (repeated rows)"
        raise InputError("Pass " + either + ", not both.")
    return cast(Shared, {**shared, "weight": counts})


def refuse_counts(counts: object) -> None:
    """Raises if `counts` is given to a verb that assigns each row to one random bucket."""
    if counts is not None:
        raise InputError(
            arg("counts") + " cannot be dealt into buckets",
            "repeat the rows",
            "pass them as "
            + kwarg("weight")
            + ", which gives the right values but wider intervals",
        )


def expect_counts(view: Totals) -> None:
    """Adds a value check that the weights of these rows are whole numbers."""
    rows = view.rows
    assert rows.inputs.weight is not None
    assert rows.weight is not None
    rows.column(rows.inputs.weight).forbid(
        _is_invalid_count(rows.weight),
        "but " + arg("counts") + " must be whole numbers of rows",
        "for other weights use " + kwarg("weight"),
    )


def row_count(card: Scorecard, counts: bool) -> pl.Expr:
    """Returns a result's `n`: the number of rows used or, with `counts`, the sum of the counts."""
    if not counts:
        return card.n()
    expect_counts(card.view)
    return card.view.total.cast(pl.Int64)


def hint_at_counts(view: Totals, is_positive: pl.Expr | None, label: str | None = None) -> pl.Expr:
    """Returns a note for each group whose weights look like counts.

    Counts that are passed as weights make an interval far too wide. Weights look like counts if
    they are whole and large on average, unless they depend only on the class.
    """
    rows = view.rows
    if rows.weight is None:
        return NO_NOTE
    is_whole = view.n(_is_invalid_count(rows.weight), "fractional weights") == 0
    is_large = view.total > _SUSPICIOUS_MEAN * view.n(rows.used, "n")
    may_be_counts = is_whole & is_large
    if is_positive is not None:
        lightest, heaviest, *of_negatives = class_weights(view, is_positive, label).values()
        is_by_class = (
            (lightest == heaviest)
            & (of_negatives[0] == of_negatives[1])
            & (lightest != of_negatives[0])
        )
        may_be_counts &= ~is_by_class.fill_null(False)
    return pl.when(may_be_counts).then(as_note(_MAY_BE_COUNTS))


def class_weights(
    view: Totals, is_positive: pl.Expr, label: str | None = None
) -> dict[str, pl.Expr]:
    """Asks for the lowest and highest weight of the positives, and then of the negatives."""
    if view.rows.weight is None:
        return {}
    found = {}
    for side, of_class in {"positive": is_positive, "negative": ~is_positive}.items():
        for end, total in {"lightest": Min, "heaviest": Max}.items():
            name = f"{end} {side}" if label is None else f"{end} {side} of {label}"
            found[name] = view.ask(total(pl.when(of_class).then(view.rows.weight)), name)
    return found


def _is_invalid_count(weight: pl.Expr) -> pl.Expr:
    return (weight != weight.floor()) | (weight > _LARGEST_COUNT)
