"""Intervals and tests from resamples."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_eval._inference import resampling
from polars_eval._inference.estimate import DOMINATED, FEW_DEGREES, Estimate, as_frame
from polars_eval._inference.reweighting import Reweighted, row_inputs
from polars_eval._inference.sample import Sample
from polars_eval._progress import Progress
from polars_eval._statistics.entries import Floats
from polars_eval._statistics.units import Units

MOST_UNDEFINED = 0.1  # share of the resamples
_ENOUGH_FOR_SHAPE = 200  # fewer resamples tell the spread, but not the tails
_RESAMPLES_PER_BLOCK = 5  # keeps the jackknife's cost to a fifth of the bootstrap's
_NOTABLE_BIAS = 0.75  # in standard errors
_ROUNDING = 1e-12

_EXTREME = "a bootstrap is not valid for a maximum, since no resample can exceed it"
_BIASED = "the metric is biased at this sample size, so the interval is rough"


@dataclass(frozen=True)
class Replicates:
    """A value, and what it becomes in the resamples where it is defined.

    Attributes
    ----------
    influence
        What each jackknife block adds to the value, scaled so that the squares sum to 1. It may
        be empty.
    """

    value: float
    draws: Floats
    influence: Floats
    n_units: int

    @property
    def spread(self) -> float:
        return float(self.draws.std(ddof=1))

    @property
    def widening(self) -> float:
        """A bootstrap's variance is too small by (n − 1) / n."""
        return math.sqrt(self.n_units / (self.n_units - 1))

    @property
    def degrees(self) -> float:
        """Satterthwaite's degrees of freedom: heavy tails make the spread itself uncertain."""
        blocks = len(self.influence)
        if_normal = 3 * (blocks - 1) / (blocks * (blocks + 1)) if blocks else 0.0
        excess = max(0.0, float((self.influence**4).sum()) - if_normal)
        return 1 / (1 / (self.n_units - 1) + excess / 2)

    def student(self, level: float) -> Estimate:
        """The value ± t standard errors, and the two-sided test of 0 that agrees with it."""
        from scipy.special import stdtr, stdtrit

        degrees = 1 / (1 / self.degrees + 1 / (len(self.draws) - 1))
        error = self.spread * self.widening
        margin = error * stdtrit(degrees, (1 + level) / 2)
        p_value = 2 * stdtr(degrees, -abs(self.value) / error)
        return Estimate(self.value - margin, self.value + margin, p_value, self._caveat())

    def bca(self, level: float) -> Estimate:
        """Efron's bias-corrected and accelerated percentiles, at Student's quantiles."""
        from scipy.special import ndtri, stdtrit

        draws = np.sort(self.draws)
        lead = (draws - self.value) / self.spread
        below = np.mean(np.where(abs(lead) < 1e-9, 0.5, lead < 0))
        bias = np.clip(ndtri(below), -1.5, 1.5)
        acceleration = (self.influence**3).sum() / 6
        reach = self.widening * stdtrit(self.degrees, (1 + level) / 2)
        z = bias + np.array([-reach, reach])
        z = bias + z / np.maximum(1 - acceleration * z, 0.5)

        # Beyond the last resample the tail goes on as a normal one, so that it is not cut short.
        scores = ndtri(np.arange(1, len(draws) + 1) / (len(draws) + 1))
        beyond = z - z.clip(scores[0], scores[-1])
        lower, upper = np.interp(z, scores, draws) + self.spread * beyond
        return Estimate(min(lower, self.value), max(upper, self.value), caveat=self._caveat())

    def _caveat(self) -> str | None:
        from scipy.special import stdtrit

        n = len(self.draws)
        by_chance = stdtrit(n - 1, 0.99) / math.sqrt(n)
        if abs(self.draws.mean() - self.value) / self.spread > _NOTABLE_BIAS + by_chance:
            return _BIASED
        return DOMINATED if self.degrees < FEW_DEGREES else None


@dataclass(frozen=True)
class Bootstrap:
    """Of a sample's one metric, or of the difference between its two."""

    level: float
    resamples: int
    seed: int

    def estimate(self, sample: Sample, wanted: Iterable[bool], progress: Progress) -> pl.DataFrame:
        inputs = list(row_inputs(*sample.metrics))

        def of_group(rows: pl.DataFrame) -> Estimate:
            if sample.metrics[0].declared.form == "maximum":
                return Estimate(caveat=_EXTREME)
            units = Units.of(rows, inputs)
            return self._of_units(units, Reweighted(units, *sample.metrics), progress)

        groups = progress.over(list(zip(sample.groups(), wanted, strict=True)))
        return as_frame(of_group(rows) if is_wanted else Estimate() for rows, is_wanted in groups)

    def _of_units(self, units: Units, metrics: Reweighted, progress: Progress) -> Estimate:
        def batches() -> Iterator[Floats]:
            yield from resampling.as_observed(units)
            for times in resampling.with_replacement(units, self.resamples, rng):
                yield times
                progress.advance(times.shape[1] / self.resamples)
            if blocks:
                yield from resampling.leaving_out(units, blocks, rng)

        # Every group starts from the seed, so that none depends on which others exist.
        rng, n_units = np.random.default_rng(self.seed), int(units.copies.sum())
        has_shape = self.resamples >= _ENOUGH_FOR_SHAPE
        blocks = min(n_units, self.resamples // _RESAMPLES_PER_BLOCK) if has_shape else 0
        each = metrics(batches())[:, :, 0]
        is_difference = len(each) == 2
        values = each[0] - each[1] if is_difference else each[0]
        [value], draws, left_out = np.split(values, [1, 1 + self.resamples])

        draws = draws[~np.isnan(draws)]
        undefined = self.resamples - len(draws)
        if undefined > MOST_UNDEFINED * self.resamples:
            return Estimate(caveat=f"undefined in {undefined} of {self.resamples} resamples")
        noise = _ROUNDING * abs(each[:, 0]).max()
        if np.ptp(draws) <= noise:
            return Estimate.without_spread(is_zero=abs(value) <= noise)
        replicates = Replicates(value, draws, _influence(left_out, noise), n_units)
        if has_shape and not is_difference:
            return replicates.bca(self.level)
        return replicates.student(self.level)


def _influence(left_out: Floats, noise: float) -> Floats:
    left_out = left_out[~np.isnan(left_out)]
    if len(left_out) < 2 or np.ptp(left_out) <= noise:
        return np.empty(0)
    influence: Floats = left_out.mean() - left_out
    return influence / math.sqrt((influence**2).sum())
