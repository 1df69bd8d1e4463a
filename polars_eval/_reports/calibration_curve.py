"""The `calibration_curve` verb: predicted against observed rates, in bins of probability."""

from typing import Any, Literal, TypeAlias, Unpack

import polars as pl

from polars_eval._formulas.proportions import share_and_size, wilson_bounds
from polars_eval._inputs import arguments
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.rows import Rows
from polars_eval._jobs.counts import counts_as_weight
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.request import ForScores, Request
from polars_eval._jobs.score_series import ScoreSeries, scores_job
from polars_eval._reports.band import Band, with_bounds
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries
from polars_eval._statistics.isotonic import with_isotonic_bins
from polars_eval._statistics.order import mean, uniform_bin, with_quantile_bins
from polars_eval._statistics.ranking_table import RankingTable
from polars_eval._statistics.sweep import OWN_WEIGHT
from polars_eval._statistics.tables import Table

Strategy: TypeAlias = Literal["uniform", "quantile", "isotonic"]

_DEFAULT_BINS = 10
# An isotonic fit assumes that the rate never falls, so a block's neighbours bound its rate too.
_RISING = [pl.col("lower").cum_max().over(GROUP), pl.col("upper").cum_min(reverse=True).over(GROUP)]


@verb
def calibration_curve(
    frame: pl.LazyFrame,
    *,
    bins: int = _DEFAULT_BINS,
    strategy: Strategy = "quantile",
    level: float | None = None,
    counts: IntoColumn | None = None,
    **shared: Unpack[ForScores],
) -> Job:
    """The mean predicted probability and the observed rate of positives, in bins.

    Each `bin` has its number of rows `n`, their `mean_pred`, and the `observed` rate. Tied
    probabilities stay together, and an empty bin has no row.

    Parameters
    ----------
    strategy
        "quantile" bins hold equal weight and "uniform" bins have equal width. "isotonic" bins are
        the blocks of the isotonic fit, which chooses their number itself.
    level
        A confidence level, such as 0.95. It adds `lower` and `upper`, Wilson's interval for each
        `observed` rate, which assumes independent rows.
    counts
        How many independent rows each row stands for, in place of `weight`. `n` counts those.

    Notes
    -----
    A bin's `n` leaves out rows of weight 0. The band of an isotonic block is also bounded by those
    of its neighbours. The metric `ece` has uniform bins by default, as is usual and so that it
    streams.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 1, 1], "p": [0.25, 0.25, 0.5, 1.0]})
    >>> df.eval.calibration_curve(truth="y", pred="p", bins=2).rows()
    [('p', 0, 2, 0.25, 0.5), ('p', 1, 2, 0.75, 1.0)]
    """
    request = Request(frame, **counts_as_weight(shared, counts))
    band = Band(request, level, counts)
    bins = arguments.checked("bins", bins, arguments.Count)
    arguments.checked("strategy", strategy, Strategy)
    if strategy == "isotonic" and bins != _DEFAULT_BINS:
        request.ignore("bins", "the isotonic fit chooses its own")

    def table_of(series: ScoreSeries) -> Table[Any]:
        fields = {"score": series.score, "positive": series.positive, **band.fields(series)}
        return RankingTable(fields, series.totals.rows.weight)

    def rows_of(series: ScoreSeries, _: Table[Any], entries: Entries) -> pl.DataFrame:
        weight, positive = pl.col(WEIGHT), pl.col("positive")
        square = weight * pl.col(OWN_WEIGHT) if band.is_weighted else weight
        sums = {} if band.level is None else _sums_by_class(weights=weight, squares=square)
        curve = (
            _binned(entries, strategy, bins, series.totals.rows.score_type)
            .group_by(GROUP, "bin")
            .agg(
                **sums,
                n=pl.len() if counts is None else weight.sum(),
                mean_pred=mean(pl.col("score")),
                observed=mean(positive),
            )
            .sort(GROUP, "bin")
        )
        if band.level is None:
            return curve
        share, size = share_and_size(*(curve[name].to_numpy() for name in sums))
        curve = with_bounds(curve, wilson_bounds(share, size, band.level))
        return curve.with_columns(_RISING) if strategy == "isotonic" else curve

    columns = {"bin": pl.Int64, "n": pl.Int64, "mean_pred": pl.Float64, "observed": pl.Float64}
    return band.added_to(scores_job(request, columns, table_of, rows_of, read=Rows.probability))


def _binned(entries: Entries, strategy: Strategy, bins: int, dtype: pl.DataType) -> pl.DataFrame:
    """Returns the entries as a frame, with the `bin` that the strategy assigns to each."""
    if strategy == "isotonic":
        return with_isotonic_bins(entries)
    if strategy == "quantile":
        return with_quantile_bins(entries.weighted(), "score", bins)
    return entries.weighted().with_columns(bin=uniform_bin(pl.col("score"), bins, dtype))


def _sums_by_class(**values: pl.Expr) -> dict[str, pl.Expr]:
    """Aggregates each of the values twice: its sum over the positives, then over the negatives."""
    return {
        f"{name} of {label}": (each * (pl.col("positive") == label)).sum()
        for name, each in values.items()
        for label in (True, False)
    }
