"""An interval for the KS statistic, the largest gap between two classes' score distributions.

Taking the largest of many noisy gaps biases it upwards, so resampling covers too seldom.
"""

import math

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.proportions import (
    score_bounds,
    share_and_size,
    wilson_bounds,
)
from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._formulas.weights import effective_size
from polars_eval._inference.sample import Sample, table_fields
from polars_eval._statistics.entries import GROUP, Entries, per_group
from polars_eval._statistics.ranking import Ranking, running_sum


def kolmogorov(sample: Sample, level: float) -> pl.DataFrame:
    """Bounds the true gap from each side, for independent rows.

    The lower bound takes off the most that noise adds at any threshold. The upper bound is that of
    Newcombe's interval for a difference of two proportions, at the threshold with the largest gap.
    """
    fields = sample.rows.select(**table_fields(sample.metrics[0]))
    ranking, order, _ = Ranking.with_order(Entries(fields, sample.offsets))
    group = sample.rows[GROUP].to_numpy()
    own = [column.to_numpy()[order] for column in sample.rows.select(**sample.weights)]
    classes = (ranking.positive, ~ranking.positive)
    # Indexed by weights or their squares, then by class, then by row.
    above = np.array([[running_sum(w * side, sample.offsets) for side in classes] for w in own])
    last = sample.offsets[1:][group] - 1

    gaps = abs(above[0, 0] / above[0, 0, last] - above[0, 1] / above[0, 1, last])
    gaps[~ranking.ends_step] = 0.0
    largest = np.zeros(sample.n_groups)
    np.maximum.at(largest, group, gaps)
    best = np.flatnonzero(ranking.ends_step & (gaps >= largest[group] - ROUNDING))

    above, totals = above[:, :, best], above[:, :, last[best]]
    below, ks = totals - above, largest[group[best]]
    rates, sizes = share_and_size(above[0], below[0], above[1], below[1])
    low, high = wilson_bounds(rates, sizes, level)
    outward = np.where(rates > rates[::-1], high - rates, rates - low)
    size = 1 / (1 / effective_size(*totals)).sum(axis=0)
    cuts = {GROUP: group[best], "lower": _lower(ks, size, level), "upper": ks + np.hypot(*outward)}
    return per_group(pl.DataFrame(cuts).group_by(GROUP).max(), sample.n_groups)


def _lower(ks: Floats, size: Floats, level: float) -> Floats:
    """The KS statistic less Kolmogorov's critical value, √(−log(α / 2) / 2n).

    Here n = 1 / (1 / n₊ + 1 / n₋). That value allows for rates that vary as much as a rate of ½
    does. A gap above ½ keeps both rates at least as far from ½ as it is itself, so there a score
    bound is used, which allows for their smaller variance.
    """
    critical = math.sqrt(-math.log((1 - level) / 2) / 2)
    lower = ks - critical / np.sqrt(size)
    return np.where(lower > 0.5, score_bounds(ks, size, 2 * critical)[0], lower)
