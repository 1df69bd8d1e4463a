"""Segments where a model's decisions fail. Its scores may be shifted there, which no AUC shows."""

import numpy as np
import polars as pl

from polars_eval._dashboard.breakdown import SEGMENT, Breakdown
from polars_eval._dashboard.criteria import RECALL, SPECIFICITY
from polars_eval._dashboard.model import Model
from polars_eval._formulas.multiple_testing import benjamini_hochberg
from polars_eval._formulas.proportions import (
    binomial_lower_tail,
)
from polars_eval._formulas.weights import effective_size
from polars_eval._inputs.rows import Rows

NOTABLE = 0.75  # of the rate elsewhere; in large data, any small gap is significant


def lapses(breakdown: Breakdown, model: Model) -> pl.DataFrame:
    """Each segment's recall and specificity as `value`, beside the `rest`, worst first.

    `p` is adjusted, and null where the segment is too small or the gap is not notable.
    """

    def elsewhere(name: str) -> pl.Expr:
        return pl.col(name).sum().over("metric") - pl.col(name)

    # As many rows of equal weight as would tell as much. Out of fold, the variance is doubled.
    inflation = 2 if model.design.is_out_of_fold else 1
    own = breakdown.reports.filter(model=model.name)[*breakdown.keys, SEGMENT, "place", "small"]
    rates = (
        own.join(_tallies(breakdown, model), on=breakdown.keys, nulls_equal=True)
        .with_columns(
            value=pl.col("right") / pl.col("weight"),
            rest=elsewhere("right") / elsewhere("weight"),
            n=effective_size(pl.col("weight"), pl.col("squares")) / inflation,
            n_rest=effective_size(elsewhere("weight"), elsewhere("squares")) / inflation,
        )
        .filter(~pl.col("small"), (pl.col("n") + pl.col("n_rest")).is_finite())
    )
    value, rest, n, n_rest = rates["value", "rest", "n", "n_rest"].to_numpy().T
    pooled = np.clip((value * n + rest * n_rest) / (n + n_rest), 0, 1)
    # The binomial's lower tail, which holds for few rows and for rates of 0.
    tail = np.nan_to_num(binomial_lower_tail(n * value, n * (1 - value), pooled), nan=1)
    adjusted = benjamini_hochberg(pl.lit(pl.Series(np.where(value < rest, tail, 1.0))))
    is_notable = pl.col("value") < NOTABLE * pl.col("rest")
    return rates.with_columns(p=pl.when(is_notable).then(adjusted)).sort("value", SEGMENT)


def _tallies(breakdown: Breakdown, model: Model) -> pl.DataFrame:
    """Per segment and class: the weight, its squares, and the weight that is decided rightly."""
    keys, has_weights = breakdown.keys, model.inputs.weight is not None
    is_reported = any(model is each for each in breakdown.study.models) and not breakdown.only_lead
    if is_reported and (not has_weights or model.design.has_counts):
        own = breakdown.reports.filter(model=model.name)
        sizes = {RECALL: pl.col("n_positive"), SPECIFICITY: pl.col("n") - pl.col("n_positive")}
        return pl.concat(
            own.select(*keys, rate=c.title, metric=pl.lit(c.title), weight=n.cast(pl.Float64))
            for c, n in sizes.items()
        ).with_columns(squares="weight", right=pl.col("rate") * pl.col("weight"))

    # The reports have neither another threshold nor the spread of the weights.
    positive, weight = Rows(model.inputs).is_positive(), pl.col("weight")
    squares = weight if model.design.has_counts else weight**2 * model.design.n_repeats
    return (
        model.rows.lazy()
        .select(*keys, positive=positive, flagged=model.flagged, weight=model.share)
        .group_by(*keys, "positive")
        .agg(
            weight.sum(),
            squares=squares.sum(),
            right=(weight * (pl.col("flagged") == pl.col("positive"))).sum(),
        )
        .with_columns(
            metric=pl.when("positive")
            .then(pl.lit(RECALL.title))
            .otherwise(pl.lit(SPECIFICITY.title))
        )
        .collect()
    )
