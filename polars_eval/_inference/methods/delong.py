"""The variance of an AUC, or of the difference of two on the same rows, by placement values.

The method is that of DeLong, DeLong and Clarke-Pearson (1988), and assumes independent rows. A
row's placement is the share of the other class that it is ranked correctly against. The AUC is the
mean placement of either class, and its variance is s²₊ / n₊ + s²₋ / n₋, where s² is the variance of
a class's placements. With weights, the means and variances are weighted.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats
from polars_eval._formulas.distributions import (
    normal_quantile,
    normal_tail,
)
from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._inference.methods.estimate import FEW_DEGREES, NO_SPREAD, dominated
from polars_eval._inference.methods.support import NEAR_THE_END, is_few, is_near_end
from polars_eval._inference.sample import POSITIVE, Sample, table_fields
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries
from polars_eval._statistics.ranking import Ranking, running_sum
from polars_eval._statistics.units import copies_of


@dataclass(frozen=True)
class Placements:
    """The AUCs of a sample and the parts of their variance. Each array has a column per group.

    Attributes
    ----------
    aucs
        A row for each of the sample's one or two metrics.
    variances
        A row per class, with what that class adds to the variance of the `value`.
    effective_sizes
        A row per class, with its effective number of rows.
    degrees
        Satterthwaite's degrees of freedom, which are few if a few rows make up the variance.
    """

    aucs: Floats
    variances: Floats
    effective_sizes: Floats
    degrees: Floats

    @classmethod
    def of(cls, sample: Sample) -> Self:
        rows = sample.rows
        weight, copies = rows[WEIGHT].to_numpy(), copies_of(rows)
        kind = 2 * rows[GROUP].to_numpy().astype(np.int64) + rows[POSITIVE].to_numpy()

        def per_class(values: Floats | float) -> Floats:
            return np.bincount(kind, values * copies, 2 * sample.n_groups).astype(np.float64)

        def by_class(sums: Floats) -> Floats:
            return sums.reshape(-1, 2).T

        share, n = weight / per_class(weight)[kind], per_class(1.0)
        each = [_placements(sample, metric, share * copies) for metric in sample.metrics]
        placement = each[0] - sum(each[1:])
        squares = (share * (placement - per_class(share * placement)[kind])) ** 2
        variances = by_class(per_class(squares) * n / (n - 1))
        return cls(
            aucs=np.stack([per_class(share * own)[1::2] for own in each]),
            variances=variances,
            effective_sizes=by_class(1 / per_class(share**2)),
            degrees=2 * variances.sum(axis=0) ** 2 / by_class(per_class(squares**2)).sum(axis=0),
        )

    @property
    def value(self) -> Floats:
        """The AUC, or the first minus the second."""
        value: Floats = self.aucs[0] - self.aucs[1:].sum(axis=0)
        return value

    @property
    def error(self) -> Floats:
        error: Floats = np.sqrt(self.variances.sum(axis=0))
        return error

    @property
    def is_flat(self) -> Bools:
        """Whether the standard error is 0, as when the classes are ranked perfectly."""
        return self.error <= ROUNDING


def delong(sample: Sample, level: float) -> pl.DataFrame:
    """The value ± z standard errors, and the test of 0 that agrees with it.

    One AUC's interval is marked as not reliable if a class is rare, or the AUC is near 0 or 1.
    """
    placed = Placements.of(sample)
    value, error, is_flat = placed.value, placed.error, placed.is_flat
    p_value, margin = 2 * normal_tail(abs(value) / error), normal_quantile(level) * error
    margin[is_flat] = np.nan
    p_value[is_flat] = np.where(abs(value[is_flat]) <= ROUNDING, 1.0, np.nan)
    rarer = placed.effective_sizes.min(axis=0)
    near_end = is_near_end(placed.aucs, rarer)
    columns = {"lower": value - margin, "upper": value + margin, "p_value": p_value}
    caveat = pl.coalesce(
        pl.when(pl.Series(is_flat)).then(pl.lit(NO_SPREAD)),
        pl.when(pl.Series(placed.degrees < FEW_DEGREES)).then(pl.lit(dominated(sample.noun))),
        pl.when(pl.Series(near_end)).then(pl.lit(NEAR_THE_END)),
    )
    is_reliable = ~(near_end | is_few(rarer)) | (len(sample.metrics) == 2)
    return pl.DataFrame(columns, nan_to_null=True).with_columns(
        caveat=caveat, is_reliable=is_reliable
    )


def _placements(sample: Sample, metric: BoundMetric, share: Floats) -> Floats:
    """The share of the other class that each row is ranked correctly against, with ties as half.

    `share` is each row's part of its own class's weight.
    """
    entries = Entries(sample.rows.select(**table_fields(metric)), sample.offsets)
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
