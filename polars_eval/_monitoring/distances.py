"""Distances between the distributions of two samples: PSI and Kolmogorov-Smirnov."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from polars_eval._formulas.arrays import Floats

# All these constants are choices of ours.
_EMPTY_BIN = 0.5  # the count given to an empty bin, which keeps its logarithm finite
_FLOAT32_ROUNDING, _FLOAT64_ROUNDING = 5e-7, 1e-14  # relative, after a few steps of arithmetic
_LARGEST_ROUNDING = 0.005  # so that whole numbers, and cents, stay apart
_COMMON_SHARE, _MOST_VARIANTS, _SAMPLE_SIZE = 0.001, 4, 100_000
_PSI_LEVEL = 0.01  # of the test of one PSI


@dataclass(frozen=True)
class ValueCounts:
    """A sample as its sorted distinct values, their counts, and the count of missing values.

    Categories are given as numeric codes.
    """

    values: Floats
    counts: Floats
    n_missing: float

    @classmethod
    def of(cls, values: Floats, counts: Floats) -> Self:
        """Adds up the counts of equal values. NaN stands for a missing value."""
        is_missing = np.isnan(values)
        kept = ~is_missing & (counts > 0)
        distinct, position = np.unique(values[kept], return_inverse=True)
        summed = np.bincount(position, counts[kept]).astype(np.float64)
        return cls(distinct, summed, float(counts[is_missing].sum()))

    @cached_property
    def cumulative(self) -> Floats:
        """The count below each distinct value, followed by the count of all values present."""
        return np.append(0.0, self.counts.cumsum())

    @property
    def n_present(self) -> float:
        return float(self.cumulative[-1])

    @property
    def size(self) -> float:
        """The size of the sample, including its missing values."""
        return self.n_present + self.n_missing

    def up_to(self, limits: Floats) -> Floats:
        """Counts the values that are at or below each limit."""
        return self.cumulative[np.searchsorted(self.values, limits, side="right")]

    def below(self, limits: Floats) -> Floats:
        """Counts the values that are strictly below each limit."""
        return self.cumulative[np.searchsorted(self.values, limits, side="left")]

    def binned(self, edges: Floats) -> Floats:
        """Counts the values in bins that end at, and include, each of the sorted `edges`.

        Two more bins follow: the values above the last edge, and the missing values.
        """
        return np.diff(np.concatenate([[0.0], self.up_to(edges), [self.n_present, self.size]]))


def rounding_variants(values: Floats) -> dict[float, float]:
    """Maps values that differ only by rounding, if one of them is common, to the lowest of them.

    Otherwise 0.3, 0.1 + 0.2, and 0.3 after a trip through Float32 would each have a bin of their
    own. A value is common if it occurs twice or more, and makes up `_COMMON_SHARE` of the values. A
    run of more than `_MOST_VARIANTS` close values is taken for a fine measurement, and is left
    alone. A large input is judged by a random sample of it.
    """
    if len(values) > _SAMPLE_SIZE:
        values = np.random.default_rng(0).choice(values, _SAMPLE_SIZE)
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
    """Returns the upper edges of the bins for the PSI.

    They are the reference's quantiles at 1 / `bins`, 2 / `bins` and so on, by linear interpolation.
    A repeated value that makes up 1 / `bins` of the reference or more also gets a bin of its own.
    Without that, a flag that is 1 in 95% of rows would have one bin, and never drift.
    """
    if not reference.n_present:
        return np.empty(0)
    ranks = np.arange(1, bins) * (reference.n_present - 1) / bins
    low, high = (
        reference.values[np.searchsorted(reference.cumulative, rank, side="right") - 1]
        for rank in (np.floor(ranks), np.ceil(ranks))
    )
    with np.errstate(invalid="ignore", over="ignore"):
        between = low + (high - low) * (ranks % 1)
        is_common = reference.counts >= max(2, reference.n_present / bins)
        common = reference.values[is_common]
        around_common = [np.nextafter(common, -np.inf), common]
    return np.unique(np.concatenate([np.where(np.isfinite(between), between, low), *around_common]))


def psi(reference: Floats, period: Floats) -> tuple[float, float]:
    """Returns the population stability index of two samples' counts per bin, and its null mean.

    PSI = Σ (p − q) × ln(p / q), where p and q are a bin's shares of the period and the reference.
    Bins that are empty in both are left out, and a bin that is empty in one counts as half a row
    there.

    If n and m independent rows come from one distribution, the PSI over B bins is asymptotically (1
    / n + 1 / m) × χ² with B − 1 degrees of freedom. The second result is the mean of that, (B − 1)
    × (1 / n + 1 / m). It is rough when bins hold few rows.
    """
    is_used = (reference > 0) | (period > 0)
    q, p = (np.maximum(c[is_used], _EMPTY_BIN) / c.sum() for c in (reference, period))
    null_mean = (is_used.sum() - 1) * (1 / reference.sum() + 1 / period.sum())
    return float(((p - q) * np.log(p / q)).sum()), float(null_mean)


def is_psi_above(reference: Floats, period: Floats, limit: float) -> bool:
    """Tests whether the true PSI exceeds `limit`, from two samples' counts per bin.

    If it equals `limit`, the samples' PSI is asymptotically s × a noncentral χ² with B − 1 degrees
    of freedom and the noncentrality `limit` / s, where s = 1 / n + 1 / m. That fails for nearly
    empty bins, so those in which the smaller sample expects less than a row are pooled first.
    benchmarks/monitoring.py measures the level and the power.
    """
    from scipy.special import chndtr

    counts = np.stack([reference, period])
    sizes = counts.sum(axis=1)
    is_rare = counts.sum(axis=0) * sizes.min() / sizes.sum() < 1
    pooled = np.column_stack([counts[:, ~is_rare], counts[:, is_rare].sum(axis=1)])
    (value, null_mean), scale = psi(*pooled), (1 / sizes).sum()
    if min(value, psi(reference, period)[0]) <= limit:
        return False
    return bool(chndtr(value / scale, null_mean / scale, limit / scale) > 1 - _PSI_LEVEL)


def ks(reference: ValueCounts, period: ValueCounts) -> float | None:
    """Returns the two-sample Kolmogorov-Smirnov distance, or None if either sample has no value.

    That is the largest |F(x) − G(x)| of the two empirical distribution functions, without missing
    values. The largest gap lies at, or just below, one of the period's values, so only those points
    are tried.
    """
    if not (reference.n_present and period.n_present):
        return None
    reached = period.cumulative / period.n_present
    ahead = reached[1:] - reference.up_to(period.values) / reference.n_present
    behind = reference.below(period.values) / reference.n_present - reached[:-1]
    return float(max(ahead.max(), behind.max()))
