"""Predicted against observed rates, in bins."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.labels import Label
from polars_eval._inputs.rows import Rows
from polars_eval._metrics import options
from polars_eval._reports.job import Job, verb
from polars_eval._reports.request import Columns, Request
from polars_eval._reports.scored import Scored, scored_job
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries
from polars_eval._statistics.order import uniform_bin, with_quantile_bins
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.ranking import RankingTable
from polars_eval._statistics.tables import Table


@verb
def calibration_curve(
    frame: pl.LazyFrame,
    *,
    truth: IntoColumn,
    pred: Columns,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    positive: Label | None = None,
    classes: Sequence[Label] | None = None,
    bins: int = 10,
    strategy: options.Strategy = "quantile",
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
    request = Request(
        frame, truth=truth, pred=pred, by=by, weight=weight, positive=positive, classes=classes
    )
    bins = options.checked("bins", bins, options.Count)
    options.checked("strategy", strategy, options.Strategy)

    def table_of(scored: Scored) -> Table[Any]:
        fields = {"score": scored.score, "positive": scored.positive}
        return RankingTable(fields, scored.totals.rows.weight)

    def mean(name: str) -> pl.Expr:
        return (pl.col(name) * pl.col(WEIGHT)).sum() / pl.col(WEIGHT).sum()

    def rows_of(_: Scored, __: Table[Any], entries: Entries) -> pl.DataFrame:
        if strategy == "quantile":
            binned = with_quantile_bins(entries.weighted(), "score", bins)
        else:
            binned = entries.weighted().with_columns(bin=uniform_bin(pl.col("score"), bins))
        rates = {"n": pl.len(), "mean_pred": mean("score"), "observed": mean("positive")}
        return binned.group_by(GROUP, "bin").agg(**rates).sort(GROUP, "bin")

    columns = {"bin": pl.Int64, "n": pl.Int64, "mean_pred": pl.Float64, "observed": pl.Float64}
    return scored_job(request, Plan(), columns, table_of, rows_of, read=Rows.probability)
