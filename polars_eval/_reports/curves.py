"""Curves: two or three metrics at every threshold."""

from typing import Unpack

import polars as pl

from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.request import ForScores, Request
from polars_eval._jobs.sweeper import Sweeper
from polars_eval._metrics.mechanism.binding import over_counts
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._statistics.entries import GROUP


@verb
def roc_curve(
    frame: pl.LazyFrame, *, approx_bins: int | None = None, **shared: Unpack[ForScores]
) -> Job:
    """`fpr` and `tpr` at every `threshold`, from +inf (flag nothing) down to -inf (flag all).

    Thresholds lie halfway between neighbouring scores. Class probabilities give a curve per
    `label`. With `approx_bins`, the curve has about that many of its points, each exact, and memory
    is bounded. The other arguments are those of `report`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1], "p": [0.25, 0.75]})
    >>> df.eval.roc_curve(truth="y", pred="p").rows()
    [('p', inf, 0.0, 0.0), ('p', 0.5, 0.0, 1.0), ('p', -inf, 1.0, 1.0)]
    """
    return _curve(
        Request(frame, **shared, approx_bins=approx_bins), fpr=_of("fpr"), tpr=_of("recall")
    )


@verb
def pr_curve(
    frame: pl.LazyFrame, *, approx_bins: int | None = None, **shared: Unpack[ForScores]
) -> Job:
    """`recall` and `precision` at every `threshold`; at +inf precision is null. See `roc_curve`."""
    return _curve(
        Request(frame, **shared, approx_bins=approx_bins),
        recall=_of("recall"),
        precision=_of("precision"),
    )


@verb
def gain_curve(
    frame: pl.LazyFrame, *, approx_bins: int | None = None, **shared: Unpack[ForScores]
) -> Job:
    """At every `threshold`, the share of rows flagged and the share of positives found.

    The columns are `flag_rate`, `gain` and their ratio, `lift`. See `roc_curve`.
    """
    flag_rate, gain = _of("flag_rate"), _of("recall")
    lift = (gain / flag_rate).fill_nan(None)
    return _curve(
        Request(frame, **shared, approx_bins=approx_bins), flag_rate=flag_rate, gain=gain, lift=lift
    )


def _of(name: str) -> pl.Expr:
    return over_counts(Metric(name), weighted=True)


def _curve(request: Request, **axes: pl.Expr) -> Job:
    sweeper = Sweeper(request)
    return sweeper.job(
        dict.fromkeys(axes, pl.Float64),
        lambda series, entries: sweeper.counts(series, entries).select(GROUP, "threshold", **axes),
    )
