"""Notes for an AUC, KS or ECE that is resampled where the bootstrap covers too seldom.

These metrics have safer methods, but those serve neither clusters nor differences.
"""

import numpy as np

from polars_eval._formulas.arrays import Floats
from polars_eval._inference.methods.estimate import BIASED
from polars_eval._inference.methods.support import NEAR_THE_END, is_near_end, rarer_class
from polars_eval._inference.sample import POSITIVE, Sample

# Both are our own choices; benchmarks/hard_cases.py counts the misses that carry no note.
_CLEAR_KS = 3  # a KS above this, divided by the root of the rarer class's size, is mostly signal
_SLIGHT_DRIFT = 0.2  # in standard errors: resamples understate how much noise inflates a gap


class HardCaseNotes:
    """Recognises the hard cases among a sample's groups."""

    def __init__(self, sample: Sample) -> None:
        self._methods = sample.metrics[0].declared.methods
        ranks_two_classes = {"newcombe", "kolmogorov"} & {
            *self._methods
        } and POSITIVE in sample.rows
        self._rarer = rarer_class(sample) if ranks_two_classes else None

    def about(self, group: int, values: Floats, draws: Floats) -> str | None:
        """Returns a group's note, if any, from each metric's value and its row of resamples."""
        if "per_bin" in self._methods:
            drifts = draws.mean(axis=1) - values > _SLIGHT_DRIFT * draws.std(axis=1)
            return BIASED if drifts.any() else None
        if self._rarer is None:
            return None
        if "kolmogorov" in self._methods:
            return BIASED if values.min() * np.sqrt(self._rarer[group]) < _CLEAR_KS else None
        return NEAR_THE_END if is_near_end(values, self._rarer[group]) else None
