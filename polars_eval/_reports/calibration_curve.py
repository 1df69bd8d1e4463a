"""Predicted against observed rates, in bins."""

from typing import Any, Unpack

import polars as pl

from polars_eval._inputs import arguments
from polars_eval._inputs.rows import Rows
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.request import ForScores, Request
from polars_eval._jobs.score_series import ScoreSeries, scores_job
from polars_eval._statistics.entries import GROUP, Entries
from polars_eval._statistics.order import mean, uniform_bin, with_quantile_bins
from polars_eval._statistics.ranking_table import RankingTable
from polars_eval._statistics.tables import Table


@verb
def calibration_curve(
    frame: pl.LazyFrame,
    *,
    bins: int = 10,
    strategy: arguments.Strategy = "quantile",
    **shared: Unpack[ForScores],
) -> Job:
    """Per `bin` of probabilities: its `n` rows, their `mean_pred`, and the `observed` rate.

    "quantile" bins hold equal weight and "uniform" bins have equal width. Tied probabilities stay
    together, and an empty bin has no row. The other arguments are those of `report`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 1, 1], "p": [0.25, 0.25, 0.5, 1.0]})
    >>> df.eval.calibration_curve(truth="y", pred="p", bins=2).rows()
    [('p', 0, 2, 0.25, 0.5), ('p', 1, 2, 0.75, 1.0)]
    """
    request = Request(frame, **shared)
    bins = arguments.checked("bins", bins, arguments.Count)
    arguments.checked("strategy", strategy, arguments.Strategy)

    def table_of(series: ScoreSeries) -> Table[Any]:
        fields = {"score": series.score, "positive": series.positive}
        return RankingTable(fields, series.totals.rows.weight)

    def rows_of(_: ScoreSeries, __: Table[Any], entries: Entries) -> pl.DataFrame:
        if strategy == "quantile":
            binned = with_quantile_bins(entries.weighted(), "score", bins)
        else:
            binned = entries.weighted().with_columns(bin=uniform_bin(pl.col("score"), bins))
        rates = {
            "n": pl.len(),
            "mean_pred": mean(pl.col("score")),
            "observed": mean(pl.col("positive")),
        }
        return binned.group_by(GROUP, "bin").agg(**rates).sort(GROUP, "bin")

    columns = {"bin": pl.Int64, "n": pl.Int64, "mean_pred": pl.Float64, "observed": pl.Float64}
    return scores_job(request, columns, table_of, rows_of, read=Rows.probability)
