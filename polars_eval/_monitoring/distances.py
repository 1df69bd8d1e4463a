"""How far one sample's distribution lies from another's: PSI and Kolmogorov-Smirnov."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from polars_eval._formulas.arrays import Floats

_EMPTY_BIN = 0.5  # the count that keeps a logarithm finite
_FLOAT32_ROUNDING, _FLOAT64_ROUNDING = 5e-7, 1e-14  # relative, after a few steps of arithmetic
_LARGEST_ROUNDING = 0.005  # so that whole numbers, and cents, stay apart
_COMMON_SHARE, _MOST_VARIANTS, _ENOUGH_TO_FIND_LEVELS = 0.001, 4, 100_000


@dataclass(frozen=True)
class ValueCounts:
    """A sample as its distinct values, in order, with their counts. Labels come as codes."""

    values: Floats
    counts: Floats
    missing: float

    @classmethod
    def of(cls, values: Floats, counts: Floats) -> Self:
        """NaN stands for a missing value."""
        is_missing = np.isnan(values)
        kept = ~is_missing & (counts > 0)
        distinct, position = np.unique(values[kept], return_inverse=True)
        summed = np.bincount(position, counts[kept]).astype(np.float64)
        return cls(distinct, summed, float(counts[is_missing].sum()))

    @cached_property
    def running(self) -> Floats:
        """The count before each value, and then the whole count."""
        return np.append(0.0, self.counts.cumsum())

    @property
    def present(self) -> float:
        return float(self.running[-1])

    @property
    def size(self) -> float:
        return self.present + self.missing

    def up_to(self, limits: Floats) -> Floats:
        return self.running[np.searchsorted(self.values, limits, side="right")]

    def below(self, limits: Floats) -> Floats:
        return self.running[np.searchsorted(self.values, limits, side="left")]

    def binned(self, edges: Floats) -> Floats:
        """The counts in bins that end at the edges, in one above them, and of missing values."""
        return np.diff(np.concatenate([[0.0], self.up_to(edges), [self.present, self.size]]))


def rounding_variants(values: Floats) -> dict[float, float]:
    """Maps the values that differ from a common value only by rounding to the lowest of them.

    Otherwise 0.3, 0.1 + 0.2, and 0.3 after a trip through Float32 would each have a bin of their
    own. A long run of close values is a measurement that is merely fine, and stays as it is.
    """
    if len(values) > _ENOUGH_TO_FIND_LEVELS:
        values = np.random.default_rng(0).choice(values, _ENOUGH_TO_FIND_LEVELS)
    levels, counts = np.unique(values[abs(values) < 1e300], return_counts=True)
    if len(levels) < 2:
        return {}
    low, high = levels[:-1], levels[1:]
    at_zero = ((low == 0) | (high == 0)) * _FLOAT64_ROUNDING * abs(levels).max()
    tolerance = np.maximum(_FLOAT32_ROUNDING * abs(high), at_zero).clip(max=_LARGEST_ROUNDING)
    first = np.flatnonzero(np.append(True, high - low > tolerance))
    size = np.diff(first, append=len(levels))
    is_common = np.maximum.reduceat(counts, first) >= max(2, _COMMON_SHARE * len(values))
    is_variant = ((size > 1) & (size <= _MOST_VARIANTS) & is_common).repeat(size)
    return dict(zip(levels[is_variant], levels[first].repeat(size)[is_variant], strict=True))


def quantile_edges(reference: ValueCounts, bins: int) -> Floats:
    """Where the bins end: at the quantiles, and just below a value that fills a bin by itself.

    Without the latter, a flag that is 1 in 95% of rows would have one bin, and never drift.
    """
    if not reference.present:
        return np.empty(0)
    ranks = np.arange(1, bins) * (reference.present - 1) / bins
    low, high = (
        reference.values[np.searchsorted(reference.running, rank, side="right") - 1]
        for rank in (np.floor(ranks), np.ceil(ranks))
    )
    with np.errstate(invalid="ignore", over="ignore"):
        between = low + (high - low) * (ranks % 1)
        is_common = reference.counts >= max(2, reference.present / bins)
        common = reference.values[is_common]
        around_common = [np.nextafter(common, -np.inf), common]
    return np.unique(np.concatenate([np.where(np.isfinite(between), between, low), *around_common]))


def psi(reference: Floats, period: Floats) -> tuple[float, float]:
    """The PSI of two samples' counts per bin, and about its mean if only chance set them apart."""
    is_used = (reference > 0) | (period > 0)
    before, now = (np.maximum(c[is_used], _EMPTY_BIN) / c.sum() for c in (reference, period))
    by_chance = (is_used.sum() - 1) * (1 / reference.sum() + 1 / period.sum())
    return float(((now - before) * np.log(now / before)).sum()), float(by_chance)


def ks(reference: ValueCounts, period: ValueCounts) -> float | None:
    """The widest gap between the two distribution functions, which is at a step of either."""
    if not (reference.present and period.present):
        return None
    reached = period.running / period.present
    ahead = reached[1:] - reference.up_to(period.values) / reference.present
    behind = reference.below(period.values) / reference.present - reached[:-1]
    return float(max(ahead.max(), behind.max()))
