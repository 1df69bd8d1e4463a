"""Bootstrap intervals and tests. They assume independent rows, or independent clusters."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.distributions import (
    heavy_tail_degrees,
    t_critical_value,
    t_quantile,
    t_test,
)
from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._inference.error_terms import Cells, ErrorTerms
from polars_eval._inference.methods.estimate import (
    BIASED,
    FEW_DEGREES,
    Estimate,
    as_frame,
    dominated,
)
from polars_eval._inference.methods.hard_case_notes import HardCaseNotes
from polars_eval._inference.resampling.resampler import ResampledValues, Resampler
from polars_eval._inference.resampling.reweighting import row_inputs
from polars_eval._inference.sample import Sample
from polars_eval._progress import Progress
from polars_eval._statistics.units import CLUSTER, Units

DEFAULT_RESAMPLES = 1000
LARGEST_TO_SQUARE = 1e150
# These three are our own choices. benchmarks/simulation.py and hard_cases.py measure the coverage.
MOST_UNDEFINED = 0.1  # share of the resamples
_NOTABLE_BIAS = 0.75  # in standard errors
_NOISE_OVER_DRIFT = (1.0, 2.5)  # around the 2 that simulations of an isotonic fit show

_EXTREME = "a bootstrap is not valid for a maximum, since no resample can exceed it"


@dataclass(frozen=True)
class Replicates:
    """A metric's observed value, and its values in the resamples where it is defined.

    Attributes
    ----------
    influence
        Each jackknife block's contribution to the value, scaled so that the squares sum to 1. It is
        empty if there was no jackknife.
    n_units, noun
        How many rows or clusters were resampled, and what a note calls them.
    """

    value: float
    draws: Floats
    influence: Floats
    n_units: int
    noun: str = "rows"

    @cached_property
    def spread(self) -> float:
        """The bootstrap standard error."""
        return float(self.draws.std(ddof=1))

    @property
    def widening(self) -> float:
        """The factor √(n / (n − 1)), by which a bootstrap standard error is too small."""
        return math.sqrt(self.n_units / (self.n_units - 1))

    @cached_property
    def degrees(self) -> float:
        """The degrees of freedom of the standard error, which heavy tails make fewer than n − 1."""
        if not len(self.influence):
            return self.n_units - 1
        return float(
            heavy_tail_degrees((self.influence**4).sum(), len(self.influence), self.n_units)
        )

    def student(self, level: float) -> Estimate:
        """The value ± t standard errors, with the two-sided test of 0 that agrees with it."""
        margin, p_value = self._margin_and_p(self.value, level)
        return Estimate(self.value - margin, self.value + margin, p_value, self._caveat())

    def less_noise(self, level: float) -> Estimate:
        """A t interval for the gain of a flexible fit to its own rows, which noise inflates.

        The resamples' mean drifts from the value by a part of that bias. So the interval spans
        every bias in the range _NOISE_OVER_DRIFT times the drift, and always holds the value
        itself.
        """
        drift = float(self.draws.mean()) - self.value
        low, high = sorted(self.value - times * drift for times in _NOISE_OVER_DRIFT)
        nearest_to_zero = min(max(low, 0.0), high)
        margin, p_value = self._margin_and_p(nearest_to_zero, level)
        bounds = min(low - margin, self.value), max(high + margin, self.value)
        return Estimate(*bounds, p_value, self._if_dominated())

    def bca(self, level: float) -> Estimate:
        """The bias-corrected and accelerated interval of Efron (1987), with t in place of z.

        The bounds are the resamples' quantiles at Φ(z₀ + (z₀ ± t) / (1 − a(z₀ ± t))). Here z₀ is
        the normal score of the share of resamples below the value, and a = Σu³ / 6 over the
        jackknife's scaled contributions u. We limit z₀ and the denominator, so that a freak sample
        cannot turn the interval over.
        """
        from scipy.special import ndtri

        draws = np.sort(self.draws)
        lead = (draws - self.value) / self.spread
        below = np.mean(np.where(abs(lead) < 1e-9, 0.5, lead < 0))
        bias = np.clip(ndtri(below), -1.5, 1.5)
        acceleration = (self.influence**3).sum() / 6
        reach = self.widening * t_quantile(level, self.degrees)
        z = bias + np.array([-reach, reach])
        z = bias + z / np.maximum(1 - acceleration * z, 0.5)

        # Beyond the last resample the tail goes on as a normal one, so that it is not cut short.
        scores = ndtri(np.arange(1, len(draws) + 1) / (len(draws) + 1))
        beyond = z - z.clip(scores[0], scores[-1])
        lower, upper = np.interp(z, scores, draws) + self.spread * beyond
        return Estimate(min(lower, self.value), max(upper, self.value), caveat=self._caveat())

    def _margin_and_p(self, value: float, level: float) -> tuple[float, float]:
        """A t-test whose degrees of freedom also allow for the finite number of resamples."""
        degrees = 1 / (1 / self.degrees + 1 / (len(self.draws) - 1))
        return t_test(value, self.spread * self.widening, degrees, level)

    def _caveat(self) -> str | None:
        """Notes resamples that centre clearly away from the value, or a few decisive rows."""
        n = len(self.draws)
        by_chance = t_critical_value(0.01, n - 1) / math.sqrt(n)
        if abs(self.draws.mean() - self.value) / self.spread > _NOTABLE_BIAS + by_chance:
            return BIASED
        return self._if_dominated()

    def _if_dominated(self) -> str | None:
        return dominated(self.noun) if self.degrees < FEW_DEGREES else None


@dataclass(frozen=True)
class Bootstrap:
    """Resamples each group for a sample's one metric, or for the difference of its two.

    One metric gets a BCa interval, and a difference gets a t interval, as does anything with too
    few resamples to show its tails.
    """

    level: float
    resamples: int
    seed: int

    @property
    def is_default(self) -> bool:
        """Whether the caller left `resamples` and `seed` alone, and so did not ask to resample."""
        return self.resamples == DEFAULT_RESAMPLES and not self.seed

    def estimate(self, sample: Sample, wanted: Iterable[bool], progress: Progress) -> pl.DataFrame:
        found = [Estimate()] * sample.n_groups
        groups = [group for group, is_wanted in enumerate(wanted) if is_wanted]
        if sample.metrics[0].declared.form == "maximum":
            for group in groups:
                found[group] = Estimate(caveat=_EXTREME)
        elif groups:
            notes = HardCaseNotes(sample)
            for group, each in self._resampled(sample, groups, progress):
                found[group] = self._from(each, sample, partial(notes.about, group))
        return as_frame(found)

    def terms(self, sample: Sample, progress: Progress) -> tuple[Floats, list[ErrorTerms]]:
        """Resamples the blocks of time, and any clusters, for each metric's values and error terms.

        Such terms are the centred resamples. They are NaN in a group where too many are undefined.
        """
        values = np.full((len(sample.metrics), sample.n_groups), np.nan)

        def resampled(cells: Cells) -> ErrorTerms:
            rows = sample.rows.with_columns(pl.Series(CLUSTER, cells.of_row))
            terms = np.full((len(values), sample.n_groups, self.resamples), np.nan)
            groups = np.flatnonzero(cells.counts > 1).tolist()
            for group, each in self._resampled(replace(sample, rows=rows), groups, progress):
                draws, values[:, group] = (
                    each.draws[:, ~np.isnan(each.draws).any(axis=0)],
                    each.values,
                )
                if (n := draws.shape[1]) >= max(2, (1 - MOST_UNDEFINED) * self.resamples):
                    scale = math.sqrt(each.n_units / (each.n_units - 1) / (n - 1))
                    terms[:, group, :n], terms[:, group, n:] = (
                        scale * (draws - draws.mean(axis=1)[:, None]),
                        0,
                    )
            offsets = np.arange(sample.n_groups + 1) * self.resamples
            counts = cells.counts.astype(np.float64)
            return ErrorTerms(terms.reshape(len(values), -1), offsets, counts, shows_shape=False)

        return values, sample.dependence.sources(resampled)

    def _resampled(
        self, sample: Sample, groups: list[int], progress: Progress
    ) -> Iterator[tuple[int, ResampledValues]]:
        units_of = Units.by_group(sample.rows, list(row_inputs(*sample.metrics)))
        resampler = Resampler(self.resamples, self.seed, sample.metrics)
        for bundle in progress.over(resampler.bundles(groups, np.diff(sample.offsets))):
            yield from zip(
                bundle, resampler([units_of(group) for group in bundle], progress), strict=True
            )

    def _from(
        self, each: ResampledValues, sample: Sample, doubt: Callable[[Floats, Floats], str | None]
    ) -> Estimate:
        """Picks the interval for one group's resamples. `doubt` gives the note of a hard case."""
        is_difference = len(each.values) == 2
        value, draws, left_out = (
            own[0] - own[1] if is_difference else own[0]
            for own in (each.values, each.draws, each.left_out)
        )
        draws = draws[~np.isnan(draws)]
        undefined = self.resamples - len(draws)
        if undefined > MOST_UNDEFINED * self.resamples:
            return Estimate(caveat=f"undefined in {undefined} of {self.resamples} resamples")
        if abs(draws).max() > LARGEST_TO_SQUARE:
            return Estimate(caveat="some resamples are too large for a float to hold their spread")
        noise = ROUNDING * abs(each.values).max()
        if np.ptp(draws) <= noise:
            return Estimate.without_spread(is_zero=abs(value) <= noise)
        replicates = Replicates(
            value, draws, _influence(left_out, noise), each.n_units, sample.noun
        )
        if sample.metrics[0].declared.fits_noise:
            return replicates.less_noise(self.level)
        has_shape = len(left_out) > 0 and not is_difference
        found = replicates.bca(self.level) if has_shape else replicates.student(self.level)
        return found._replace(caveat=found.caveat or doubt(each.values, each.draws))


def _influence(left_out: Floats, noise: float) -> Floats:
    """Turns the values without each block into contributions whose squares sum to 1."""
    left_out = left_out[~np.isnan(left_out)]
    if len(left_out) < 2 or np.ptp(left_out) <= noise:
        return np.empty(0)
    influence: Floats = left_out.mean() - left_out
    return influence / math.sqrt((influence**2).sum())
