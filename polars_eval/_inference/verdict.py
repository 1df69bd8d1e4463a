"""`margin=`: is a model better than the reference, or at least not worse by more than that?"""

from collections.abc import Collection, Mapping
from typing import Annotated, TypeAlias

import polars as pl

from polars_eval._inputs.arguments import Finite, Rule, checked
from polars_eval._inputs.errors import InputError, did_you_mean, listing
from polars_eval._messages import (
    arg,
)
from polars_eval._metrics.mechanism.declaration import Better, oriented

Margin: TypeAlias = float | Mapping[str, float]
_NotNegative: TypeAlias = Annotated[Finite, Rule("0 or more", lambda x: x >= 0)]


def margins(given: Margin, metrics: Collection[str]) -> dict[str, float]:
    """Checks `margin=`, and returns the margin of each metric by its name in the result."""
    return dict.fromkeys(metrics, 0.0) | for_each_metric("margin", given, metrics, _NotNegative)


def for_each_metric(
    argument: str, given: Margin, metrics: Collection[str], kind: object
) -> dict[str, float]:
    """Checks an argument that is one number for all metrics, or a number for each of some."""
    if not isinstance(given, Mapping):
        given = dict.fromkeys(metrics, given)
    for name in given.keys() - metrics:
        raise InputError(
            arg(argument) + f" names {name!r}, but the metrics are {listing(metrics)}",
            "add it to " + arg("metrics"),
            "leave it out",
            hints=[did_you_mean(str(name), metrics)],
        )
    return {name: checked(argument, number, kind) for name, number in given.items()}


def has_target(better: Better) -> bool:
    """Whether the metric is best at a target value, as a bias is at 0, and not at an extreme."""
    return better not in ("higher", "lower")


def gain_bounds(
    better: Better, own: pl.DataFrame | None = None, reference: pl.DataFrame | None = None
) -> tuple[pl.Expr, pl.Expr]:
    """Turns the bounds of a difference into the least and the most that the model is better by.

    For a metric with a target, pass each model's own bounds too. With a and b their distances from
    the target, the loss is |a| − |b|. That is the smaller in size of a − b and a + b, with the sign
    of their product, so it is bounded by trying the ends of both.
    """
    differences = [pl.col("lower"), pl.col("upper")]
    if own is None or reference is None:
        gains = [oriented(better, difference) for difference in differences]
    else:
        target = 1 if better == "one" else 0
        sums = [pl.lit(own[end] + reference[end] - 2 * target) for end in ("lower", "upper")]
        gains = [
            -(d * s).sign() * pl.min_horizontal(d.abs(), s.abs()) for d in differences for s in sums
        ]
    is_known = pl.all_horizontal(gain.is_not_null() for gain in gains)
    return pl.when(is_known).then(pl.min_horizontal(gains)), pl.when(is_known).then(
        pl.max_horizontal(gains)
    )


def verdict(at_worst: pl.Expr, at_best: pl.Expr, margin: float) -> pl.Expr:
    """Names the outcome of a non-inferiority test, from the bounds that `gain_bounds` gives."""
    return pl.coalesce(
        pl.when(at_worst > 0).then(pl.lit("better")),
        pl.when(at_worst >= -margin).then(pl.lit("not worse")),
        pl.when(at_best < -margin).then(pl.lit("worse")),
        pl.lit("unclear"),
    )
