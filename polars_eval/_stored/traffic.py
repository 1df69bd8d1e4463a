"""Reads from a summary how many rows, predictions and labels arrived."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from polars_eval._monitoring.traffic import Traffic
from polars_eval._periods import in_order
from polars_eval._statistics.names import Asker, StatisticName
from polars_eval._stored.conforming import contents_of
from polars_eval._stored.drift import counts_of_values, rows_of_models
from polars_eval._stored.file import Stored


def traffic_of(
    stored: Stored, by: Mapping[str, pl.Series], period: pl.Series, is_reference: pl.Series
) -> Traffic:
    """Counts the traffic. Each Series has a value for every row of the stored frame."""
    contents, is_long = contents_of(stored.recipe), stored.recipe.is_long_form
    segments = pl.DataFrame(by or {"": pl.repeat(0, len(period), eager=True)})
    segment = segments.to_struct().rank("dense").cast(pl.Int64) - 1
    periods = _in_order(period, is_reference)
    step = period.replace_strict(periods, range(len(periods)), return_dtype=pl.Int64)
    keys = pl.DataFrame({"segment": segment, "period": step, "is_reference": is_reference})

    frame, sizes, predictions, unseen = contents.in_terms_of_plan(stored.frame), [], [], []
    for model, (column, rows) in rows_of_models(stored).items():
        asker = Asker(None if is_long else model)
        totals = pl.DataFrame(
            {
                n: stored.statistic(StatisticName(n, asker))
                for n in ("n", "n_missing", "predictions")
            }
        )
        own = keys.hstack(totals.cast(pl.Int64)).filter(rows)
        own = own.with_columns(n_rows=pl.col("n") + pl.col("n_missing"))
        kept = [each for each in contents.distributions.values() if each.model == column]
        if kept:  # unlike the count of predictions, these know a NaN, or a Struct of nulls
            nulls = frame.filter(rows)[kept[0].nulls].cast(pl.Int64)
            own = own.with_columns(predictions=pl.col("n_rows") - nulls)
        else:
            unseen.append(model)
        own = own.group_by(keys.columns).agg(
            pl.sum("n_rows"), n_predicted=pl.sum("predictions"), n_used=pl.sum("n")
        )
        sizes.append(own.with_columns(model=pl.lit(model)))
        counts = [counts_of_values(frame.filter(rows), keys.filter(rows), d)[0] for d in kept]
        predictions += [(model, each) for each in counts or [_as_one_value(own)]]
    _, first_rows = np.unique(segment.to_numpy(), return_index=True)
    named = segments[first_rows].to_dicts() if by else [{}]
    return Traffic(named, periods, pl.concat(sizes), predictions, unseen)


def _in_order(period: pl.Series, is_reference: pl.Series) -> pl.Series:
    """Sorts the distinct periods. Names with no known order follow those of the reference."""
    periods = pl.DataFrame({"period": period, "is_later": ~is_reference}).unique()
    order = in_order(periods["period"])
    return periods.sort(["is_later", "period"] if order is None else pl.lit(order))["period"]


def _as_one_value(sizes: pl.DataFrame) -> pl.DataFrame:
    """Counts predictions whose values are not kept, such as Lists, as if all were the same."""
    present = sizes.with_columns(value=0, count="n_predicted")
    missing = sizes.with_columns(count=pl.col("n_rows") - pl.col("n_predicted"))
    return pl.concat([present, missing], how="diagonal").filter(pl.col("count") > 0)
