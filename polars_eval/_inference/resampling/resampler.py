"""Works out each group's metrics in its resamples, with small groups taken together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from polars_eval._formulas.arrays import Floats, Ints
from polars_eval._inference.resampling import drawing
from polars_eval._inference.resampling.reweighting import Reweighted
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._progress import Progress
from polars_eval._statistics.units import Units

_ENOUGH_FOR_SHAPE = 200  # fewer resamples tell the spread, but not the tails
_RESAMPLES_PER_BLOCK = 5  # keeps the jackknife's cost to a fifth of the bootstrap's
_BUNDLE_VALUES = 1 << 20  # units × resamples that may be held at once


class ResampledValues(NamedTuple):
    """One group's metrics, with a row for each metric. NaN stands for undefined.

    Attributes
    ----------
    values, draws
        The observed values, and those in each bootstrap resample.
    left_out
        The values without each jackknife block. With few resamples there are no blocks.
    """

    values: Floats
    draws: Floats
    left_out: Floats
    n_units: int


class Resampler:
    """Gives each group the same results, whichever other groups it is resampled with."""

    def __init__(self, resamples: int, seed: int, metrics: Sequence[BoundMetric]) -> None:
        self._resamples, self._seed, self._metrics = resamples, seed, metrics
        self._last_drawn: dict[tuple[bytes, int], Floats] = {}

    def bundles(self, groups: Sequence[int], heights: Ints) -> list[list[int]]:
        """Packs groups into bundles that fit in memory. `heights` are their numbers of rows.

        Groups of equal size follow each other, since they can share their draws.
        """
        bundles: list[list[int]] = []
        room = 0
        for group in sorted(groups, key=heights.__getitem__):
            if heights[group] > room:
                bundles.append([])
                room = _BUNDLE_VALUES // self._resamples
            bundles[-1].append(group)
            room -= heights[group]
        return bundles

    def __call__(self, groups: Sequence[Units], progress: Progress) -> Iterator[ResampledValues]:
        # Counts may stand for more units than their rows, and then leave no room for others.
        rows = sum(len(units.unit) for units in groups)
        if len(groups) > 1 and rows * self._resamples <= _BUNDLE_VALUES:
            return self._together(groups)
        return (self._alone(units, progress) for units in progress.over(groups))

    def _alone(self, units: Units, progress: Progress) -> ResampledValues:
        """Resamples one group, a batch at a time."""
        width = self._width(units)

        def batches() -> Iterator[Floats]:
            for times in drawing.ahead(self._times(units), units.height * self._resamples):
                yield times
                progress.advance(times.shape[1] / width)

        return self._split(units, Reweighted(units, *self._metrics)(batches())[:, :, 0])

    def _together(self, groups: Sequence[Units]) -> Iterator[ResampledValues]:
        """Resamples several groups in one pass through the formulas, each with its own draws.

        A group that has fewer jackknife blocks than another is padded with columns of ones.
        """
        joined, start = Units.side_by_side(groups), 0
        times = np.ones((len(joined.copies), max(map(self._width, groups))))
        for units in groups:
            key = (units.copies.tobytes(), units.height)
            if key not in self._last_drawn:
                self._last_drawn = {key: np.hstack(list(self._times(units)))}
            own = self._last_drawn[key]
            times[start : start + len(own), : own.shape[1]] = own
            start += len(own)
        batches = drawing.batches(times.shape[1], len(joined.unit))
        found = Reweighted(joined, *self._metrics)(times[:, b.start : b.stop] for b in batches)
        return (self._split(units, found[:, :, part]) for part, units in enumerate(groups))

    def _times(self, units: Units) -> Iterator[Floats]:
        """Yields the data as observed, then the bootstrap resamples, then the jackknife's."""
        # Every group starts from the seed, so that none depends on which others exist.
        rng = np.random.default_rng(self._seed)
        yield from drawing.as_observed(units)
        yield from drawing.with_replacement(units, self._resamples, rng)
        if blocks := self._blocks(units):
            yield from drawing.leaving_out(units, blocks, rng)

    def _blocks(self, units: Units) -> int:
        if self._resamples < _ENOUGH_FOR_SHAPE:
            return 0
        return min(int(units.copies.sum()), self._resamples // _RESAMPLES_PER_BLOCK)

    def _width(self, units: Units) -> int:
        """The number of columns that `_times` yields in all."""
        return 1 + self._resamples + self._blocks(units)

    def _split(self, units: Units, found: Floats) -> ResampledValues:
        draws, left_out = found[:, 1 : 1 + self._resamples], found[:, 1 + self._resamples :]
        left_out = left_out[:, : self._blocks(units)]
        return ResampledValues(found[:, 0], draws, left_out, int(units.copies.sum()))
