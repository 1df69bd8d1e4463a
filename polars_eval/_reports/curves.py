"""Curves: two or three metrics at every threshold."""

from collections.abc import Callable, Mapping
from typing import Unpack

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._jobs.counts import counts_as_weight
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.request import ForScores, Request
from polars_eval._jobs.score_series import ScoreSeries
from polars_eval._jobs.sweeper import Sweeper
from polars_eval._metrics.mechanism.binding import over_counts
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._reports.band import Band, squared, with_bounds
from polars_eval._statistics.curve_bounds import Bounds, Sweep, pr_bounds, roc_bounds
from polars_eval._statistics.entries import GROUP, Entries


@verb
def roc_curve(
    frame: pl.LazyFrame,
    *,
    approx_bins: int | None = None,
    level: float | None = None,
    counts: IntoColumn | None = None,
    **shared: Unpack[ForScores],
) -> Job:
    """`fpr` and `tpr` at every `threshold`, from +inf (flag nothing) down to -inf (flag all).

    Thresholds lie halfway between neighbouring scores. Class probabilities give a curve per
    `label`. With `approx_bins`, the curve has about that many of its points, each exact, and memory
    is bounded. The other arguments are those of `report`.

    Parameters
    ----------
    level
        Such as 0.95: adds `lower` and `upper`, a pointwise band for the curve's height at each
        row's place on the horizontal axis. It takes the rows to be independent.
    counts
        In place of `weight`: how many independent rows each row stands for.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1], "p": [0.25, 0.75]})
    >>> df.eval.roc_curve(truth="y", pred="p").rows()
    [('p', inf, 0.0, 0.0), ('p', 0.5, 0.0, 1.0), ('p', -inf, 1.0, 1.0)]
    """
    request = Request(frame, **counts_as_weight(shared, counts), approx_bins=approx_bins)
    axes = {"fpr": _of("fpr"), "tpr": _of("recall")}
    return _banded(request, axes, Band(request, level, counts), roc_bounds)


@verb
def pr_curve(
    frame: pl.LazyFrame,
    *,
    approx_bins: int | None = None,
    level: float | None = None,
    counts: IntoColumn | None = None,
    **shared: Unpack[ForScores],
) -> Job:
    """`recall` and `precision` at every `threshold`; at +inf precision is null. See `roc_curve`.

    With `level`, `lower` and `upper` bound `precision` at each row's `recall`.
    """
    request = Request(frame, **counts_as_weight(shared, counts), approx_bins=approx_bins)
    axes = {"recall": _of("recall"), "precision": _of("precision")}
    return _banded(request, axes, Band(request, level, counts), pr_bounds)


@verb
def gain_curve(
    frame: pl.LazyFrame, *, approx_bins: int | None = None, **shared: Unpack[ForScores]
) -> Job:
    """At every `threshold`, the share of rows flagged and the share of positives found.

    The columns are `flag_rate`, `gain` and their ratio, `lift`. See `roc_curve`.
    """
    flag_rate, gain = _of("flag_rate"), _of("recall")
    lift = (gain / flag_rate).fill_nan(None)
    axes = {"flag_rate": flag_rate, "gain": gain, "lift": lift}
    sweeper = Sweeper(Request(frame, **shared, approx_bins=approx_bins))
    return sweeper.job(
        dict.fromkeys(axes, pl.Float64),
        lambda series, entries: sweeper.counts(series, entries).select(GROUP, "threshold", **axes),
    )


def _of(name: str) -> pl.Expr:
    return over_counts(Metric(name), weighted=True)


def _banded(
    request: Request,
    axes: Mapping[str, pl.Expr],
    band: Band,
    bounds: Callable[[Sweep, float], Bounds],
) -> Job:
    sweeper = Sweeper(request, further=band.fields)

    def rows_of(series: ScoreSeries, entries: Entries) -> pl.DataFrame:
        counts = sweeper.counts(series, entries)
        curve = counts.select(GROUP, "threshold", **axes)
        if band.level is None:
            return curve
        squares = sweeper.counts(series, squared(entries)) if band.is_weighted else counts
        return with_bounds(curve, bounds(Sweep(counts, squares), band.level))

    return band.added_to(sweeper.job(dict.fromkeys(axes, pl.Float64), rows_of))
