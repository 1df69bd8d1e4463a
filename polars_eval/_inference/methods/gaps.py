"""Whether several groups differ, and bounds on the gap between the highest and the lowest.

Both are made from each group's own interval, so they serve any metric. They take the groups to be
independent. A cluster with rows in several groups moves those together, so the result errs on the
cautious side.
"""

from itertools import pairwise

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.distributions import chi_square_tail
from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._statistics.entries import GROUP, Entries, spread_groups, sum_groups

_STEPS = 3
_MOST_WIDENING = 40  # over √n; our choice, measured in benchmarks/dependence.py


@np.errstate(divide="ignore", invalid="ignore")
def gap_tests(groups: Entries, *, with_bounds: bool) -> pl.DataFrame:
    """Gives `lower`, `upper` and `p_value` for each set of groups.

    An entry is a group with its `value`, its `n` rows, and the margins `below` and `above` that its
    `method` gives at `z` standard errors. It `is_flat` if it has none for lack of variation.
    """
    rows, offsets = _with_typical_margins(groups.grouped()), groups.offsets
    value, below, above, z = (
        rows[c].cast(pl.Float64).to_numpy() for c in ("value", "below", "above", "z")
    )
    bounds = np.full((groups.n_groups, 2), np.nan)
    for at, (start, stop) in enumerate(pairwise(offsets.tolist()) if with_bounds else ()):
        bounds[at] = _range_bounds(value[start:stop], below[start:stop], above[start:stop])
    p_value = _homogeneity(value, below / z, above / z, offsets)
    return pl.DataFrame(
        {"lower": bounds[:, 0], "upper": bounds[:, 1], "p_value": p_value}, nan_to_null=True
    )


def _with_typical_margins(rows: pl.DataFrame) -> pl.DataFrame:
    """Widens a margin toward what the other groups suggest for so many rows.

    A small group that happens to lack the rare large losses has both too good a value and too small
    a margin. The larger the group, the less it may be widened, and Wilson's interval needs none of
    this. A group that has enough rows and no variation takes the typical margin as it is.
    """
    root_n, is_rough = pl.col("n").sqrt(), pl.col("method") != "wilson"
    per_row = (pl.col("below") + pl.col("above")) / 2 * root_n
    weight = pl.col("n").filter(per_row.is_not_null())
    typical = ((per_row * pl.col("n")).sum() / weight.sum()).over(GROUP).fill_nan(ROUNDING) / root_n
    return rows.with_columns(
        pl.when("is_flat")
        .then(typical)
        .when(is_rough & pl.col(side).is_not_null())
        .then(typical.clip(side, pl.col(side) * (1 + _MOST_WIDENING / root_n)))
        .otherwise(side)
        .alias(side)
        for side in ("below", "above")
    )


def _homogeneity(value: Floats, below: Floats, above: Floats, offsets: np.ndarray) -> Floats:
    """Cochran's χ² test of equal true values: Σ(value − mean)² / variance, with one degree less.

    A group's standard error is the one, `below` or `above`, that faces the weighted mean.
    """
    is_known = below + above > 0
    error, mean = (below + above) / 2, value
    for _ in range(_STEPS):
        weight = np.where(is_known & (error > 0), error**-2, 0.0)
        weighted = sum_groups(np.where(is_known, weight * value, 0.0), offsets)
        mean = spread_groups(weighted / sum_groups(weight, offsets), offsets)
        error = np.where(value > mean, below, np.where(value < mean, above, error))
    statistic = sum_groups(
        np.where(is_known, np.nan_to_num(((value - mean) / error) ** 2), 0.0), offsets
    )
    degrees = sum_groups(is_known.astype(np.float64), offsets) - 1
    return np.where(degrees > 0, chi_square_tail(statistic, degrees), np.nan)


def _range_bounds(value: Floats, below: Floats, above: Floats) -> tuple[float, float]:
    """The largest lower and upper bound of any pair's difference, whose margins add in squares.

    If all pairs' bounds hold, so do these for the true gap. A group without margins leaves the
    upper bound unknown.
    """
    lower = upper = 0.0
    for at in range(len(value)):
        others, diff = np.arange(len(value)) != at, value[at] - value
        lower = np.fmax.reduce((diff - np.hypot(below[at], above))[others], initial=lower)
        upper = np.maximum.reduce((diff + np.hypot(above[at], below))[others], initial=upper)
    return lower, upper
