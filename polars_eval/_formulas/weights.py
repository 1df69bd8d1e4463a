"""How much a weighted sample tells, compared with one of equal weights."""

from typing import TypeVar

import polars as pl

from polars_eval._formulas.arrays import Floats

Sums = TypeVar("Sums", pl.Expr, Floats)


def effective_size(weights: Sums, squared_weights: Sums) -> Sums:
    """Kish's (1965) effective sample size, (Σw)² / Σw², from those two sums.

    A weighted mean varies as the plain mean of that many rows does, provided that the weights are
    unrelated to the values.
    """
    return weights**2 / squared_weights
