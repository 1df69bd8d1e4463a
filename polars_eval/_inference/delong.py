"""DeLong's variance of an AUC, or of the difference of two on the same rows."""

import numpy as np
import polars as pl

from polars_eval._inference.estimate import DOMINATED, FEW_DEGREES, NO_SPREAD
from polars_eval._inference.proportions import normal_quantile
from polars_eval._inference.sample import POSITIVE, Sample
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries, Floats
from polars_eval._statistics.ranking import Ranking, running_sum
from polars_eval._statistics.units import copies_of

_ROUNDING = 1e-12
_FEW_MISRANKED = 5  # rows' worth, of the rarer class
_NEAR_THE_END = "the AUC is near 0 or 1 for so few rows, so the interval is likely too narrow"


def delong(sample: Sample, level: float) -> pl.DataFrame:
    """An AUC is the mean placement of either class, and varies as those two means do."""
    from scipy.special import ndtr

    weight, copies = sample.rows[WEIGHT].to_numpy(), copies_of(sample.rows)
    kind = 2 * sample.rows[GROUP].to_numpy().astype(np.int64) + sample.rows[POSITIVE].to_numpy()

    def per_class(values: Floats | float) -> Floats:
        return np.bincount(kind, values * copies, 2 * sample.n_groups).astype(np.float64)

    with np.errstate(divide="ignore", invalid="ignore"):
        share = weight / per_class(weight)[kind]
        placement, *of_reference = (_placements(sample, m, share * copies) for m in sample.metrics)
        placement -= sum(of_reference)
        mean, n = per_class(share * placement), per_class(1.0)
        squares = (share * (placement - mean[kind])) ** 2
        variance = (per_class(squares) * n / (n - 1)).reshape(-1, 2).sum(axis=1)
        degrees = 2 * variance**2 / per_class(squares**2).reshape(-1, 2).sum(axis=1)
        value, error = mean[1::2], np.sqrt(variance)
        p_value = 2 * ndtr(-abs(value) / error)
        # Near an end the variance rests on a few misranked rows, and shrinks as they go unseen.
        rarer = 1 / per_class(share**2).reshape(-1, 2).max(axis=1)
        is_near_end = (rarer * np.minimum(value, 1 - value) < _FEW_MISRANKED) & (not of_reference)

    is_flat, margin = error <= _ROUNDING, normal_quantile(level) * error
    margin[is_flat] = np.nan
    p_value[is_flat] = np.where(abs(value[is_flat]) <= _ROUNDING, 1.0, np.nan)
    columns = {"lower": value - margin, "upper": value + margin, "p_value": p_value}
    caveat = pl.coalesce(
        pl.when(pl.Series(is_flat)).then(pl.lit(NO_SPREAD)),
        pl.when(pl.Series(degrees < FEW_DEGREES)).then(pl.lit(DOMINATED)),
        pl.when(pl.Series(is_near_end)).then(pl.lit(_NEAR_THE_END)),
    )
    return pl.DataFrame(columns, nan_to_null=True).with_columns(caveat=caveat)


def _placements(sample: Sample, metric: BoundMetric, share: Floats) -> Floats:
    """The share of the other class that each row is ranked correctly against, ties as half."""
    [table] = metric.tables
    entries = Entries(sample.rows.select(score=f"{table}.score", positive=POSITIVE), sample.offsets)
    ranking, order, _ = Ranking.with_order(entries)
    step, share = ranking.step_numbers, share[order]

    def above(of_class: Floats) -> Floats:
        through = running_sum(of_class, sample.offsets)[ranking.ends_step]
        middle: Floats = through - np.bincount(step, of_class) / 2
        return middle[step]

    positives, negatives = above(share * ranking.positive), above(share * ~ranking.positive)
    placements = np.empty(len(order))
    placements[order] = np.where(ranking.positive, 1 - negatives, positives)
    return placements
