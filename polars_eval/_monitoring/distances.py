"""How far one sample's distribution lies from another's: PSI and Kolmogorov-Smirnov."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

_EMPTY_BIN = 0.5  # the count that keeps a logarithm finite
_ROUNDING = 1e-14  # relative; what a few steps of arithmetic in Float64 leave


@dataclass(frozen=True)
class Tally:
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
    """Maps values that differ only by rounding to one of them.

    Otherwise 0.3, 0.1 + 0.2, and 0.3 after a trip through Float32 would each have a bin of their
    own. Whole numbers stay apart, and so do values that are merely too dense for Float32.
    """
    levels = np.unique(values[abs(values) < np.finfo(np.float32).max])
    narrow = levels.astype(np.float32).astype(np.float64)
    _, first, size = np.unique(narrow, return_index=True, return_counts=True)
    wide = np.where(levels == narrow, np.nan, levels)
    spread = np.fmax.reduceat(wide, first) - np.fmin.reduceat(wide, first)
    has_fraction = np.logical_or.reduceat(levels != np.floor(levels), first)
    is_one_level = (size > 1) & has_fraction & (spread <= _ROUNDING * abs(narrow[first]))
    is_variant = is_one_level.repeat(size)
    return dict(zip(levels[is_variant], narrow[is_variant], strict=True))


def quantile_edges(reference: Tally, bins: int) -> Floats:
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


def ks(reference: Tally, period: Tally) -> float | None:
    """The widest gap between the two distribution functions, which is at a step of either."""
    if not (reference.present and period.present):
        return None
    reached = period.running / period.present
    ahead = reached[1:] - reference.up_to(period.values) / reference.present
    behind = reference.below(period.values) / reference.present - reached[:-1]
    return float(max(ahead.max(), behind.max()))
