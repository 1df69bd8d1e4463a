"""The variance of an AUC, or of the difference of two on the same rows, by placement values.

The method is that of DeLong, DeLong and Clarke-Pearson (1988), and assumes independent rows. A
row's placement is the share of the other class that it is ranked correctly against. The AUC is the
mean placement of either class, and its variance is s²₊ / n₊ + s²₋ / n₋, where s² is the variance of
a class's placements. With weights, the means and variances are weighted. A row's
influence is its share of its class times its placement less the AUC, which is how they are found.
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
from polars_eval._formulas.weights import effective_size
from polars_eval._inference.methods.estimate import FEW_DEGREES, NO_SPREAD, dominated
from polars_eval._inference.methods.support import NEAR_THE_END, is_few, is_near_end
from polars_eval._inference.row_kinds import POSITIVE
from polars_eval._inference.sample import Sample
from polars_eval._statistics.entries import (
    WEIGHT,
    sum_groups,
)
from polars_eval._statistics.units import COPIES, copies_of

_GRADIENT_ERROR = 1e-9  # what central differences leave of an error that is truly 0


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
        rows, positive = sample.rows, sample.rows[POSITIVE].to_numpy()
        in_class = np.stack([~positive, positive], dtype=np.float64)
        if COPIES in rows:
            in_class *= copies_of(rows)

        def by_class(values: Floats | None = None) -> Floats:
            return sum_groups(in_class, sample.offsets, values)

        n, squares = by_class(), sample.contrast**2
        variances = by_class(squares) * n / (n - 1)
        effective = n
        if sample.metrics[0].rows.weight is not None:
            weight = rows[WEIGHT].to_numpy()
            effective = effective_size(by_class(weight), by_class(weight**2))
        return cls(
            aucs=sample.linearised[0].clip(0.0, 1.0),
            variances=variances,
            effective_sizes=effective,
            degrees=2 * variances.sum(axis=0) ** 2 / by_class(squares**2).sum(axis=0),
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
        return self.error <= _GRADIENT_ERROR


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
