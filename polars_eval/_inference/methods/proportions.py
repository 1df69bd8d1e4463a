"""Applies Wilson's interval and McNemar's test to a sample, or to sums that were streamed."""

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.proportions import (
    mcnemar_p_value,
    paired_difference_bounds,
    share_and_size,
    wilson_bounds,
)
from polars_eval._inference.sample import OF_ROW, Sample
from polars_eval._statistics.entries import GROUP, WEIGHT, per_group
from polars_eval._statistics.units import copies_in

_FEW_OF_AN_OUTCOME = 10
_UNEVEN = "uneven weights and few rows of one outcome, so the interval is likely too narrow"


def wilson(sample: Sample, level: float) -> pl.DataFrame:
    """Wilson's interval for a proportion in each group, at its effective sample size."""
    weight, outcome = pl.col(WEIGHT), pl.col(OF_ROW)
    sides = (outcome, 1 - outcome)
    sums = [w * side for w in (weight, weight**2) for side in sides]
    n, hits, misses, hit_squares, miss_squares = _per_group(sample, outcome.is_not_null(), *sums)
    return wilson_of_sums(n, hits, misses, hit_squares, miss_squares, level)


def wilson_of_sums(
    n: Floats, hits: Floats, misses: Floats, hit_squares: Floats, miss_squares: Floats, level: float
) -> pl.DataFrame:
    """Wilson's interval from the denominator's `n` rows, their weights and squared weights."""
    share, size = share_and_size(hits, misses, hit_squares, miss_squares)
    lower, upper = wilson_bounds(share, size, level)
    is_shaky = ~np.isclose(size, n) & (size * np.minimum(share, 1 - share) < _FEW_OF_AN_OUTCOME)
    found = pl.DataFrame({"lower": lower, "upper": upper}, nan_to_null=True)
    return found.with_columns(caveat=pl.when(pl.Series(is_shaky)).then(pl.lit(_UNEVEN)))


def mcnemar(sample: Sample, level: float) -> pl.DataFrame:
    """McNemar's test of two models' accuracy in each group, with an interval for the difference."""
    lead = pl.col(OF_ROW) - sample.metrics[1].value
    wins, losses, n = _per_group(sample, lead > 0, lead < 0, lead.is_not_null())
    return mcnemar_of_counts(wins, losses, n, level)


def mcnemar_of_counts(wins: Floats, losses: Floats, n: Floats, level: float) -> pl.DataFrame:
    """The same as `mcnemar`, from the numbers of the `n` rows that only one model gets right."""
    lower, upper = paired_difference_bounds(wins, losses, n, level)
    columns = {"lower": lower, "upper": upper, "p_value": mcnemar_p_value(wins, losses)}
    return pl.DataFrame(columns, nan_to_null=True)


def _per_group(sample: Sample, *values: pl.Expr) -> list[Floats]:
    """Sums each of these expressions over a group's rows, with every copy of a row counted."""
    copies = copies_in(sample.rows)
    named = {f"sum{at}": value.cast(pl.Float64) * copies for at, value in enumerate(values)}
    sums = sample.rows.select(GROUP, **named).group_by(GROUP).sum()
    return [column.to_numpy() for column in per_group(sums, sample.n_groups)]
