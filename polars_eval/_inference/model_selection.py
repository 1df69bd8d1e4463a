"""Which models could be the best, and how much picking the best of many flatters its value."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._formulas.distributions import (
    summed_degrees,
    t_over_z,
)
from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._inference.error_terms import ErrorTerms
from polars_eval._inference.methods.bootstrap import LARGEST_TO_SQUARE, MOST_UNDEFINED
from polars_eval._inference.methods.choice import RowMethods
from polars_eval._inference.methods.support import shortage
from polars_eval._inference.resampling import drawing
from polars_eval._inference.resampling.reweighting import Reweighted, row_inputs
from polars_eval._inference.sample import Sample
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._metrics.mechanism.declaration import Better, oriented
from polars_eval._progress import Progress
from polars_eval._statistics.units import Units


@dataclass(frozen=True)
class ModelSelection:
    """Ranks the models of one group in paired bootstrap resamples of its rows or clusters.

    Attributes
    ----------
    repeats
        The group's rows in each repeat of a cross-validation, with the metrics' `row_inputs`.
    metrics
        The same metric, for each model.
    """

    repeats: Sequence[pl.DataFrame]
    metrics: Sequence[BoundMetric]
    better: Better
    resamples: int
    seed: int

    def __call__(
        self, level: float, widening: float, progress: Progress
    ) -> tuple[Bools, float] | None:
        """Returns whether each model could be the best, and the winner's selection bias.

        The bias is how much worse the winner should be expected to do on new rows. It is estimated
        by picking a winner in each resample, and scoring it on the rows that the resample left out.
        `widening` multiplies the margins. Returns None if too many resamples are undefined.
        """
        inputs = list(row_inputs(*self.metrics))
        units = [Units.of(rows, inputs) for rows in self.repeats]
        n_units = min(int(each.copies.sum()) for each in units)
        metrics = [Reweighted(each, *self.metrics) for each in units]
        observed = [m(drawing.as_observed(u))[:, :, 0] for m, u in zip(metrics, units, strict=True)]
        value = np.mean(observed, axis=0)

        def oriented_draws(*, left_out: bool) -> Floats:
            """The values by model and resample, signed so that more is better.

            Each repeat's resamples are shifted to centre on the mean over repeats.
            """
            draws = [
                metric(self._draws(each, at, progress, left_out))[:, :, 0] - own + value
                for at, (metric, each, own) in enumerate(zip(metrics, units, observed, strict=True))
            ]
            return oriented(self.better, np.concatenate(draws, axis=1))

        drawn, best = oriented_draws(left_out=False), oriented(self.better, value[:, 0])
        is_defined = ~np.isnan(drawn).any(axis=0)
        if n_units < 2 or is_defined.mean() < 1 - MOST_UNDEFINED:
            return None
        if abs(drawn[:, is_defined]).max() > LARGEST_TO_SQUARE:
            return None
        # A bootstrap's variance is too small by (n − 1) / n.
        widening *= math.sqrt(n_units / (n_units - 1)) * t_over_z(0.95, n_units - 1)
        contenders = _contenders(best, drawn[:, is_defined], level, widening)
        winner = drawn[:, is_defined].argmax(axis=0)
        if (winner == best.argmax()).all():
            return contenders, 0.0

        unseen = oriented_draws(left_out=True)[:, is_defined]
        is_scored = ~np.isnan(unseen).any(axis=0)
        if is_scored.mean() < 0.5:
            return contenders, math.nan
        return contenders, _bias(best, unseen[:, is_scored], winner[is_scored])

    def _draws(
        self, units: Units, repeat: int, progress: Progress, left_out: bool
    ) -> Iterator[Floats]:
        """Yields how often each unit is drawn, the same on every call.

        With `left_out`, it yields the units that each resample lacks instead, weighted up to the
        size of the data.
        """
        rng, other = (np.random.default_rng([self.seed, repeat, stream]) for stream in (0, 1))
        count, copies = math.ceil(self.resamples / len(self.repeats)), units.copies[:, None]
        for times in drawing.with_replacement(units, count, rng):
            progress.advance(times.shape[1] / self.resamples / 2)
            if left_out:
                unseen = (
                    other.binomial(copies, (1 - 1 / copies) ** times)
                    if copies.max() > 1
                    else times == 0
                )
                times = unseen * (copies.sum() / unseen.sum(axis=0).clip(min=1))
            yield times


@dataclass(frozen=True)
class NormalSelection:
    """Ranks the models of one group in normal draws of their errors, in place of resamples.

    `covariance` is that of the models' `values`, and has so many `degrees` of freedom.
    """

    values: Floats
    covariance: Floats
    degrees: float
    better: Better
    resamples: int
    seed: int

    def __call__(self, level: float, widening: float, _: Progress) -> tuple[Bools, float] | None:
        """Gives what `ModelSelection` does. The rows that a draw leaves out err the other way."""
        if not (np.isfinite(self.covariance).all() and self.degrees >= 1):
            return None
        spreads, axes = np.linalg.eigh(self.covariance)
        spreads[spreads < ROUNDING * spreads.max()] = 0.0
        normal = np.random.default_rng(self.seed).standard_normal((len(spreads), self.resamples))
        errors = (axes * np.sqrt(spreads)) @ normal
        drawn, unseen = (oriented(self.better, self.values[:, None] + e) for e in (errors, -errors))
        best, winner = oriented(self.better, self.values), drawn.argmax(axis=0)
        contenders = _contenders(best, drawn, level, widening * t_over_z(0.95, self.degrees))
        return contenders, 0.0 if (winner == best.argmax()).all() else _bias(best, unseen, winner)


class Selections:
    """Picks the way to rank each group of a sample: by its error terms, or by resamples."""

    def __init__(self, sample: Sample, methods: RowMethods, progress: Progress) -> None:
        self._sample, self._bootstrap, self._progress = sample, methods.bootstrap, progress
        self._suits_delta = methods.suits_delta(replace(sample, metrics=sample.metrics[:1]))

    def selection(
        self, groups: list[int], better: Better
    ) -> ModelSelection | NormalSelection | None:
        """The selection among the models of one group, given as its groups in all repeats.

        It is None if the group has too few times to tell the models apart.
        """
        sample, draws = self._sample, (self._bootstrap.resamples, self._bootstrap.seed)
        if not (self._suits_delta[groups].all() or sample.dependence.times):
            rows = [sample.rows[sample.offsets[at] : sample.offsets[at + 1]] for at in groups]
            return ModelSelection(rows, sample.metrics, better, *draws)
        if sample.dependence.times and self._is_short[groups].any():
            return None
        values, sources = self._terms
        covariances = np.array([[each.covariance(at) for at in groups] for each in sources]).mean(
            axis=1
        )
        degrees = np.array([each.counts[groups].min() - 1 for each in sources])
        with np.errstate(divide="ignore", invalid="ignore"):
            together = np.fmin(
                summed_degrees(covariances.trace(axis1=1, axis2=2), degrees), degrees.sum()
            )
        return NormalSelection(
            values[:, groups].mean(axis=1), covariances.sum(axis=0), float(together), better, *draws
        )

    @cached_property
    def _is_short(self) -> pl.Series:
        """Whether each group has too few rows or times for an interval."""
        return shortage(self._sample)["too_few"].is_not_null()

    @cached_property
    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def _terms(self) -> tuple[Floats, list[ErrorTerms]]:
        if not self._suits_delta.any():
            return self._bootstrap.terms(self._sample, self._progress)
        values, influence = self._sample.linearised
        return values, self._sample.dependence.terms(influence)


def _bias(best: Floats, unseen: Floats, winner: Ints) -> float:
    """How far each draw's winner, scored on unseen rows, falls short of the best observed value.

    Fewer rows bias some metrics, so what every model shows there, picked or not, is taken away.
    """
    unseen = unseen + (best - unseen.mean(axis=1))[:, None]
    return float(max(0.0, best.max() - unseen[winner, np.arange(len(winner))].mean()))


def _contenders(value: Floats, drawn: Floats, level: float, widening: float) -> Bools:
    """Marks the models that are not clearly worse than some other one.

    This is a bootstrap max-t test for each model. Its deficits against all others are divided by
    their standard errors, and it stays unless the largest exceeds the `level` quantile of that
    maximum in the centred resamples. So the true best stays at least as often as `level`.
    """
    noise, centred = ROUNDING * np.abs(value).max(), drawn - drawn.mean(axis=1, keepdims=True)
    kept = []
    for own in range(len(value)):
        gaps, deficit = centred - centred[own], value - value[own]
        error = np.maximum(gaps.std(axis=1), max(noise, np.finfo(float).tiny))
        limit = widening * np.quantile((gaps / error[:, None]).max(axis=0), level)
        kept.append(bool(np.all(deficit <= limit * error + noise)))
    return np.array(kept)
