"""An interval for a macro average of recall or F1, where a class is too rare to be resampled.

The method is our own, and benchmarks/hard_cases.py measures its coverage.
"""

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._formulas.distributions import (
    normal_quantile,
)
from polars_eval._formulas.proportions import (
    share_and_size,
    wilson_bounds,
)
from polars_eval._formulas.weights import effective_size
from polars_eval._inference.methods.support import is_few
from polars_eval._inference.row_kinds import POSITIVE
from polars_eval._inference.sample import SQUARES, Sample, table_fields
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._statistics.entries import GROUP, WEIGHT

_LABELS = ("actual", "predicted")


def is_mean_of_rates(metric: BoundMetric) -> bool:
    """Whether the metric is the plain mean of each class's recall or F1."""
    return bool(metric.declared.class_rate) and metric.declared.class_weighting == "equal"


def per_class(sample: Sample, level: float) -> pl.DataFrame:
    """Combines the classes' own intervals into one for their mean, for independent rows.

    On each side the margin is the larger of two: the classes' Wilson margins added in squares, and
    z standard errors with half a hit and half a miss added to each class. F1 is 2J / (1 + J) for
    the proportion J = TP / (TP + FP + FN), so its bounds follow from J's. It also gets a
    covariance, since one mistake lowers two classes, and a term for the bias of that concave
    function. The result is marked as reliable only where some class is rare, so "auto" resamples
    the others.
    """
    form, z = sample.metrics[0].declared.class_rate, normal_quantile(level)
    group, actual, predicted, weight, squares = _cells(sample)
    is_hit = actual == predicted

    def of_class(values: Floats, label: Ints = actual) -> Floats:
        return np.bincount(label, values, len(group)).astype(np.float64)

    def misses(values: Floats) -> Floats:
        missed = of_class(values * ~is_hit)
        return missed + of_class(values * ~is_hit, predicted) if form == "f1" else missed

    hits, missed, support = of_class(weight * is_hit), misses(weight), of_class(weight)
    rate, size = share_and_size(hits, missed, of_class(squares * is_hit), misses(squares))
    is_seen = hits + missed > 0
    low, high = wilson_bounds(rate, size, level)
    # A class that was only predicted has a recall of 0 in a macro average, and might have any.
    rate, size, low = (np.where(is_seen, each, 0.0) for each in (rate, size, low))
    high = np.where(is_seen, high, 1.0)
    eased = (rate * size + 0.5) / (size + 1)
    variance = eased * (1 - eased) / size.clip(min=1)
    counted = is_seen | (form != "recall of true classes")

    def of_group(values: Floats | Bools) -> Floats:
        return np.bincount(group, values * counted, sample.n_groups).astype(np.float64)

    shared = bias = np.zeros(sample.n_groups)
    if form == "f1":  # a function of Jaccard's index, which is a proportion
        bias = of_group(2 * variance / (1 + eased) ** 3)
        variance *= (2 / (1 + eased) ** 2) ** 2
        rate, low, high = (2 * jaccard / (1 + jaccard) for jaccard in (rate, low, high))
        # One mistake lowers the F1 of two classes.
        cost = rate / (2 * hits + missed)
        shared = of_group(of_class(2 * squares * ~is_hit * cost[actual] * cost[predicted]))

    below, above = (
        np.sqrt(np.maximum(of_group((rate - end) ** 2), z**2 * of_group(variance)) + z**2 * shared)
        for end in (low, high)
    )
    total, classes = of_group(rate), of_group(np.ones(len(group)))
    is_rare = (support > 0) & is_few(effective_size(support, of_class(squares)))
    bounds = {"lower": (total - below) / classes, "upper": (total + bias + above) / classes}
    return pl.DataFrame(bounds, nan_to_null=True).with_columns(is_reliable=of_group(is_rare) > 0)


def _cells(sample: Sample) -> tuple[Ints, Ints, Ints, Floats, Floats]:
    """Lists the cells of all groups' confusion matrices, with classes numbered through the groups.

    Returns the group of each class. Then, for each cell: its actual class, its predicted class, its
    weight, and the sum of its squared weights.
    """
    [metric] = sample.metrics
    if metric.tables:
        labels = table_fields(metric)
    else:  # of a single row, the metric is 1 if that is right and 0 if not
        labels = {"actual": pl.col(POSITIVE), "predicted": pl.col(POSITIVE) == (metric.value > 0)}
    cells = sample.rows.select(GROUP, **labels, **sample.weights).group_by(GROUP, *_LABELS).sum()
    both = pl.concat(cells.select(GROUP, label=side) for side in _LABELS)
    number = (
        both.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy().astype(np.int64) - 1
    )
    group = np.zeros(number.max() + 1, dtype=np.int64)
    group[number] = both[GROUP].to_numpy()
    actual, predicted = np.split(number, 2)
    return group, actual, predicted, cells[WEIGHT].to_numpy(), cells[SQUARES].to_numpy()
