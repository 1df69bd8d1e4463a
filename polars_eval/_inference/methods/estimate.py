"""What a method returns for a group, and the caveats that several methods give."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

NO_SPREAD = "the data shows no variation to base an interval on"
NO_SPREAD_IN_FEW = "so few rows show no variation to base an interval on"
BIASED = "the metric is biased at this sample size, so the interval is rough"
FEW_DEGREES = 6  # degrees of freedom; our choice, which about three equal outliers reach
COLUMNS = {"lower": pl.Float64, "upper": pl.Float64, "p_value": pl.Float64, "caveat": pl.String}


def dominated(noun: str) -> str:
    """The caveat for a variance with under FEW_DEGREES of freedom."""
    return f"a few {noun} decide the result, so the interval is likely too narrow"


class Estimate(NamedTuple):
    """Bounds and a two-sided p-value. `caveat` says why they are null, or should be doubted."""

    lower: float | None = None
    upper: float | None = None
    p_value: float | None = None
    caveat: str | None = None

    @classmethod
    def without_spread(cls, *, is_zero: bool) -> "Estimate":
        """The estimate for data that does not vary. It has no bounds, which would claim certainty.

        A difference that is 0 throughout still has a p-value of 1.
        """
        return cls(p_value=1.0 if is_zero else None, caveat=NO_SPREAD)


def as_frame(estimates: Iterable[Estimate]) -> pl.DataFrame:
    return pl.DataFrame(list(estimates), schema=COLUMNS, orient="row")
