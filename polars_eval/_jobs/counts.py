"""`counts=`: each row stands for that many independent rows. To a metric they are weights."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.evaluation import Scorecard
from polars_eval._jobs.notes import NO_NOTE
from polars_eval._metrics.mechanism.views import Totals

Shared = TypeVar("Shared", bound=Mapping[str, Any])

_LARGEST_COUNT = 2**53
_SUSPICIOUS_MEAN = 10
_MAY_BE_COUNTS = (
    "weights are taken as sampling weights; if these whole numbers count rows, pass them as counts="
)


def counts_as_weight(shared: Shared, counts: IntoColumn | None) -> Shared:
    """A verb's shared arguments, with its `counts` as the weight."""
    if counts is None:
        return shared
    if shared.get("weight") is not None:
        raise InputError("Pass `weight` (sampling weights) or `counts` (repeated rows), not both.")
    return cast(Shared, {**shared, "weight": counts})


def refuse_counts(counts: object) -> None:
    if counts is not None:
        raise InputError(
            "`counts` cannot be dealt into buckets; repeat the rows, or pass them as weight=, "
            "which gives the right values but wider intervals."
        )


def expect_counts(view: Totals) -> None:
    """Checks that the weights of these rows are whole numbers."""
    rows = view.rows
    assert rows.inputs.weight is not None
    assert rows.weight is not None
    rows.column(rows.inputs.weight).forbid(
        _is_no_count(rows.weight),
        "holds {}, but `counts` must be whole numbers of rows; for other weights use weight=.",
    )


def rows_behind(card: Scorecard, counts: bool) -> pl.Expr:
    """The `n` of a result: the rows that are used, or those that they stand for."""
    if not counts:
        return card.n()
    expect_counts(card.view)
    return card.view.total.cast(pl.Int64)


def hint_at_counts(view: Totals) -> pl.Expr:
    """A note for weights that look like counts, which would make an interval far too wide."""
    rows = view.rows
    if rows.weight is None:
        return NO_NOTE
    is_whole = view.n(_is_no_count(rows.weight), "fractional weights") == 0
    is_large = view.total > _SUSPICIOUS_MEAN * view.n(rows.used, "n")
    return pl.when(is_whole & is_large).then(pl.lit(_MAY_BE_COUNTS))


def _is_no_count(weight: pl.Expr) -> pl.Expr:
    return (weight != weight.floor()) | (weight > _LARGEST_COUNT)
