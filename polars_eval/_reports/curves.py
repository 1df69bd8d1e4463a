"""The ROC, precision-recall and gain curves, which give a few metrics at every threshold."""

from collections.abc import Callable, Mapping
from typing import Unpack

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._jobs.counts import counts_as_weight
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.request import ForScores, Request
from polars_eval._jobs.score_series import ScoreSeries
from polars_eval._jobs.sweeper import SQUARES, Sweeper
from polars_eval._metrics.mechanism.binding import over_counts
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._reports.band import Band, with_bounds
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
    """The ROC curve: the false and true positive rates, `fpr` and `tpr`, at every `threshold`.

    Thresholds lie halfway between neighbouring scores, from +inf (flag nothing) down to -inf (flag
    all). Class probabilities give a curve per `label`. With `approx_bins`, the curve has about that
    many of its points, each exact, and memory is bounded.

    Parameters
    ----------
    level
        A confidence level, such as 0.95. It adds `lower` and `upper`, a pointwise band for the
        curve's height at each point's horizontal position. The band assumes independent rows.
    counts
        How many independent rows each row stands for, in place of `weight`.

    Notes
    -----
    Tied scores are one step.

    The band bounds `tpr` at the row's `fpr`. It is Wilson's interval for `tpr` and how far the
    curve moves within the margin of `fpr`, added in squares. So it is wider than the interval at a
    fixed threshold, which `intervals` gives. Nothing is resampled, and it works with `approx_bins`
    and on Dask too. Weights are sampling weights, and those that look like counts draw a warning.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1], "p": [0.25, 0.75]})
    >>> df.eval.roc_curve(truth="y", pred="p").rows()
    [('p', inf, 0.0, 0.0), ('p', 0.5, 0.0, 1.0), ('p', -inf, 1.0, 1.0)]
    """
    request = Request(frame, **counts_as_weight(shared, counts), approx_bins=approx_bins)
    axes = {"fpr": _metric("fpr"), "tpr": _metric("recall")}
    return _curve_job(request, axes, Band(request, level, counts), roc_bounds)


@verb
def pr_curve(
    frame: pl.LazyFrame,
    *,
    approx_bins: int | None = None,
    level: float | None = None,
    counts: IntoColumn | None = None,
    **shared: Unpack[ForScores],
) -> Job:
    """The precision-recall curve: `recall` and `precision` at every `threshold`.

    At +inf nothing is flagged, so precision is null. With `level`, `lower` and `upper` bound
    `precision` at each row's `recall`. See `roc_curve`.

    Notes
    -----
    The band is made as that of `roc_curve` is, for the false positives per positive. It is never
    narrower than Wilson's interval for `precision`.
    """
    request = Request(frame, **counts_as_weight(shared, counts), approx_bins=approx_bins)
    axes = {"recall": _metric("recall"), "precision": _metric("precision")}
    return _curve_job(request, axes, Band(request, level, counts), pr_bounds)


@verb
def gain_curve(
    frame: pl.LazyFrame, *, approx_bins: int | None = None, **shared: Unpack[ForScores]
) -> Job:
    """The share of rows flagged and the share of positives found, at every `threshold`.

    The columns are `flag_rate`, `gain` and their ratio, `lift`. See `roc_curve`.
    """
    flag_rate, gain = _metric("flag_rate"), _metric("recall")
    lift = (gain / flag_rate).fill_nan(None)
    axes = {"flag_rate": flag_rate, "gain": gain, "lift": lift}
    sweeper = Sweeper(Request(frame, **shared, approx_bins=approx_bins))
    return sweeper.job(
        dict.fromkeys(axes, pl.Float64),
        lambda series, entries: sweeper.counts(series, entries).select(GROUP, "threshold", **axes),
    )


def _metric(name: str) -> pl.Expr:
    """Returns the named metric as an expression over the columns `tp`, `fp`, `fn` and `tn`."""
    return over_counts(Metric(name), weighted=True)


def _curve_job(
    request: Request,
    axes: Mapping[str, pl.Expr],
    band: Band,
    bounds: Callable[[Sweep, float], Bounds],
) -> Job:
    """Makes the job of a curve with these axes. `bounds` computes its band, if it has one."""
    sweeper = Sweeper(request, extra_fields=band.fields)

    def rows_of(series: ScoreSeries, entries: Entries) -> pl.DataFrame:
        counts = sweeper.counts(series, entries)
        curve = counts.select(GROUP, "threshold", **axes)
        if band.level is None:
            return curve
        squares = counts.with_columns(**SQUARES) if band.is_weighted else counts
        return with_bounds(curve, bounds(Sweep(counts, squares), band.level))

    return band.added_to(sweeper.job(dict.fromkeys(axes, pl.Float64), rows_of))
