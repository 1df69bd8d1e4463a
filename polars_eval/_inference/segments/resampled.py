"""Tests each segment against its rest by resampling, for metrics such as AUC and F1."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._formulas.distributions import (
    t_quantile,
    t_tail,
)
from polars_eval._inference.methods.bootstrap import MOST_UNDEFINED
from polars_eval._inference.methods.support import is_few
from polars_eval._inference.resampling import drawing
from polars_eval._inference.resampling.reweighting import Reweighted, row_inputs
from polars_eval._inference.sample import Sample
from polars_eval._inference.segments.contrasts import (
    LEVEL,
    Contrast,
    allow_for_direction,
    worse_direction,
)
from polars_eval._inference.segments.segmentation import Segmentation
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._statistics.entries import GROUP, WEIGHT
from polars_eval._statistics.units import PART, Units, copies_of

_RESAMPLES = 200
_SIZE_STEPS = (1, 4, 16)
_LEAST_SUPPORT = 5
_SIZEABLE = 0.25  # of all rows; the rest of a smaller segment varies as all rows do


class RandomSegments:
    """The metric's mean and variance in segments of random rows, as functions of their size.

    They are measured at a few sizes and interpolated. The mean matters too, since calibration
    errors and maxima over thresholds grow as segments shrink.
    """

    def __init__(self, units: Units, metric: BoundMetric, smallest: float, seed: int) -> None:
        self._units, self._metric, self._rng = units, metric, np.random.default_rng(seed)
        self._through = units.copies.cumsum()
        n = self._n = int(self._through[-1])
        sizes = np.unique([max(1, int(min(smallest * step, n / 2))) for step in _SIZE_STEPS])
        values = np.stack([self._random_segments(size) for size in sizes.tolist()])
        means, variances = _moments(values.T)
        overall = Reweighted(units, metric)(drawing.as_observed(units)).item()
        # Both are near enough to linear in 1 / √size.
        self._at = np.append(sizes, n)[::-1] ** -0.5
        self._means = np.append(means, overall)[::-1]
        self._row_variances = (variances * sizes / (1 - sizes / n))[::-1]

    def moments(self, size: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of the metric in a segment of each of these sizes."""
        at = size**-0.5
        per_row = np.interp(at, self._at[1:], self._row_variances)
        return np.interp(at, self._at, self._means), per_row / size

    def _random_segments(self, size: int) -> Floats:
        """Works out the metric in random segments of this size, drawn without replacement."""
        if not self._units.can_be_listed:
            return self._thinned(size / self._n)

        def draw(count: int) -> Floats:
            places = [self._rng.choice(self._n, size, replace=False) for _ in range(count)]
            drawn = np.concatenate(places)
            if self._n > len(self._through):
                drawn = np.searchsorted(self._through, drawn, side="right")
            part = pl.Series(PART, np.repeat(np.arange(count), size))
            units = Units.in_order(self._units.frame[drawn].hstack([part]), count)
            return Reweighted(units, self._metric)(drawing.as_observed(units)).ravel()

        return np.concatenate([draw(len(batch)) for batch in drawing.batches(_RESAMPLES, size)])

    def _thinned(self, share: float) -> Floats:
        """Does the same for rows with too many copies to list, by taking each copy by chance."""
        copies = self._units.copies
        times = (
            self._rng.binomial(copies[:, None], share, (len(copies), len(batch))).astype(np.float64)
            for batch in drawing.batches(_RESAMPLES, len(copies))
        )
        return Reweighted(self._units, self._metric)(times).ravel()


class ResampledTest:
    """A t-test of each segment against its rest.

    Each side's variance is the larger of its own and that of random rows. The difference that the
    two sizes alone would cause is no evidence, and is taken off. `kinds` marks each kind of row
    that the metric needs, and `least` is the fewest that a tested segment has. A side's own
    variance is a bootstrap's. With `linearises` it comes from influence values, where no segment is
    short of rows.
    """

    def __init__(
        self,
        rows: pl.DataFrame,
        metric: BoundMetric,
        kinds: Sequence[Bools],
        least: int,
        seed: int,
        *,
        linearises: bool,
    ) -> None:
        self._linearises = linearises
        self._rows, self._metric, self._seed = rows, metric, seed
        self._weights, copies = [rows[WEIGHT].to_numpy() * kind for kind in kinds], copies_of(rows)
        self._n = int(copies.sum())
        self._scarcity = sum((w**2 * copies).sum() / (w * copies).sum() ** 2 for w in self._weights)
        scarcest = max(1, min(int(copies[kind].sum()) for kind in kinds))
        smallest = max(least, _LEAST_SUPPORT) * self._n / scarcest
        self._by_chance = RandomSegments(
            Units.of(rows, list(row_inputs(metric))), metric, smallest, seed
        )

    def __call__(self, segmentation: Segmentation) -> Contrast:
        # The number of random rows that would hold as many of the needed kinds as each side does.
        effective_sizes = np.stack(
            [segmentation.effective_sizes(weight) for weight in self._weights]
        )
        size = self._n * self._scarcity / (1 / effective_sizes).sum(axis=0)
        expected, pooled = self._by_chance.moments(size)
        by_influence = self._linearises and not is_few(effective_sizes).any()
        values, own = self._values_and_variances(segmentation, by_influence)
        error = np.sqrt(np.fmax(own, pooled).sum(axis=0) * segmentation.design_effect)
        degrees = np.clip(
            effective_sizes.min(axis=(0, 1)) / segmentation.design_effect - 1, 1, _RESAMPLES - 1
        )

        # The part of the difference that size alone may explain is no evidence.
        diff, by_size = values[0] - values[1], expected[0] - expected[1]
        low, high = diff - by_size.clip(min=0), diff - by_size.clip(max=0)
        better = self._metric.declared.better
        excess = np.where(worse_direction(better, values) > 0, low, -high)
        p_value = allow_for_direction(t_tail(excess / error, degrees), better, values)
        margin = error * t_quantile(LEVEL, degrees)
        return Contrast(values, low - margin, high + margin, p_value)

    def _values_and_variances(
        self, segmentation: Segmentation, by_influence: bool
    ) -> tuple[Floats, Floats]:
        """Gives both sides' values and bootstrap variances, with NaN where none was measured."""
        rows = self._rows.hstack([pl.Series(PART, segmentation.part)])
        units = Units.of(rows, list(row_inputs(self._metric)), len(segmentation) + 1)
        whole = replace(units, offsets=units.offsets[[0, -1]])
        apart, together = Reweighted(units, self._metric), Reweighted(whole, self._metric)
        part, [observed] = units.part[:, None], drawing.as_observed(units)

        def draws() -> Iterator[Floats]:
            rng = np.random.default_rng(self._seed)
            return drawing.with_replacement(units, _RESAMPLES, rng)

        batches = drawing.batches(len(segmentation), len(part))
        rests = together(observed * (part != np.array(batch)) for batch in batches)
        values = np.stack([apart([observed]).ravel()[:-1], rests.ravel()])

        variances = np.full_like(values, np.nan)
        if by_influence:
            variances[0] = self._delta_variances(segmentation.part)[: len(segmentation)]
        else:
            variances[0] = _measured_variance(apart(draws())[0])[:-1]
        for segment in np.flatnonzero(segmentation.sums(1.0)[0] > _SIZEABLE * self._n):
            if by_influence:
                variances[1, segment] = self._delta_variances(segmentation.part == segment)[0]
            else:
                rest = together(times * (part != segment) for times in draws())
                variances[1, segment] = _measured_variance(rest[0]).item()
        return values, variances

    def _delta_variances(self, part: Ints | Bools) -> Floats:
        """The metric's variance in each numbered part of the rows, from their influences."""
        rows = self._rows.with_columns(pl.Series(GROUP, part).cast(pl.Int64)).sort(GROUP)
        sample = Sample(rows, [self._metric], int(part.max()) + 1)
        [terms] = sample.error_terms
        return terms.variance


def _moments(draws: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of each column's defined values."""
    n = (~np.isnan(draws)).sum(axis=0)
    mean = np.nansum(draws, axis=0) / n
    return mean, np.nansum((draws - mean) ** 2, axis=0) / (n - 1)


def _measured_variance(draws: Floats) -> Floats:
    """Each column's variance, or NaN if too many of its resamples are undefined."""
    is_sound = np.isnan(draws).mean(axis=0) <= MOST_UNDEFINED
    return np.where(is_sound, _moments(draws)[1], np.nan)
