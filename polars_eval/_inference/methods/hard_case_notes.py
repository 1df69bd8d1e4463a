"""Notes for the cases in which the bootstrap and the delta method are known to cover too seldom.

AUC, KS and ECE have safer methods, but those serve neither clusters nor differences.
"""

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.distributions import tail_index
from polars_eval._inference.methods.estimate import BIASED
from polars_eval._inference.methods.support import NEAR_THE_END, is_near_end, rarer_class
from polars_eval._inference.row_kinds import POSITIVE
from polars_eval._inference.sample import Sample, table_fields
from polars_eval._jobs.notes import NO_NOTE
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._statistics.entries import GROUP, WEIGHT, per_group, sum_groups
from polars_eval._statistics.units import COPIES

# Both are our own choices; benchmarks/hard_cases.py counts the misses that carry no note.
_CLEAR_KS = 3  # a KS above this, divided by the root of the rarer class's size, is mostly signal
_SLIGHT_DRIFT = 0.2  # in standard errors: resamples understate how much noise inflates a gap

# These too are our own, and benchmarks/dependence.py measures them.
_HEAVY_NEGATIVES, _FEW_NEGATIVES, _NOTABLE_SHARE = 5, 10, 0.2
_FEWEST_FOR_TAIL, _KURTOSIS, _ENOUGH_FOR_MEDIAN = 100, 25, 10_000
_SAMPLED_NEGATIVES = (
    "few negatives score as high as the positives, and each weighs a lot, so the value is likely "
    "too high and the interval too narrow"
)
_HEAVY_TAIL = "some rows are far out in a heavy tail, so the interval may be too narrow"


class HardCaseNotes:
    """Recognises from its resamples a KS or an ECE that noise inflates."""

    def __init__(self, sample: Sample) -> None:
        self._methods = sample.metrics[0].declared.methods
        is_ks = "kolmogorov" in self._methods and POSITIVE in sample.rows
        self._rarer = rarer_class(sample) if is_ks else None

    def about(self, group: int, values: Floats, draws: Floats) -> str | None:
        """Returns a group's note, if any, from each metric's value and its row of resamples."""
        if "per_bin" in self._methods:
            drifts = draws.mean(axis=1) - values > _SLIGHT_DRIFT * draws.std(axis=1)
            return BIASED if drifts.any() else None
        is_faint = (
            self._rarer is not None and values.min() * np.sqrt(self._rarer[group]) < _CLEAR_KS
        )
        return BIASED if is_faint else None


def doubts(sample: Sample) -> pl.Expr:
    """Notes the groups in which no large-sample interval can be trusted, whatever its method."""
    found = []
    declared = sample.metrics[0].declared
    if "newcombe" in declared.methods and POSITIVE in sample.rows and sample.has_influence:
        near_end = is_near_end(sample.linearised[0], rarer_class(sample))
        found.append(pl.when(pl.Series(near_end)).then(pl.lit(NEAR_THE_END)))
    if declared.predicted_class and declared.form is None and _has_sampling_weights(sample):
        found.append(pl.when(_few_negatives_on_top(sample)).then(pl.lit(_SAMPLED_NEGATIVES)))
    is_of_errors = declared.family.task == "regression" and sample.noun == "rows"
    if is_of_errors and len(sample.metrics) == 1 and sample.has_influence:
        found.append(pl.when(_has_heavy_tail(sample)).then(pl.lit(_HEAVY_TAIL)))
    return pl.coalesce([*found, NO_NOTE])


def _has_sampling_weights(sample: Sample) -> bool:
    metric = sample.metrics[0]
    is_binary_ranking = metric.positives is not None and metric.declared.family.bins_scores
    return is_binary_ranking and metric.rows.weight is not None and COPIES not in sample.rows


def _few_negatives_on_top(sample: Sample) -> pl.Series:
    """Whether the precision of many positives rests on a few negatives that each weigh a lot.

    A sample that happens to lack those has too high a precision, and no spread to show it.
    """
    weight, positive = pl.col(WEIGHT), pl.col(POSITIVE)
    is_heavy = weight.filter(~positive).mean() >= _HEAVY_NEGATIVES * weight.filter(positive).mean()

    def share_on_top(metric: BoundMetric) -> pl.Expr:
        score = table_fields(metric)["score"]
        cut = score.filter(~positive).top_k(_FEW_NEGATIVES).min()
        return weight.filter(positive & (score > cut)).sum() / weight.filter(positive).sum()

    on_top = pl.max_horizontal(map(share_on_top, sample.metrics)) > _NOTABLE_SHARE
    return per_group(sample.rows.group_by(GROUP).agg(found=is_heavy & on_top), sample.n_groups)[
        "found"
    ]


@np.errstate(divide="ignore", invalid="ignore")
def _has_heavy_tail(sample: Sample) -> pl.Series:
    """Whether the rows' influences fall off so slowly that they may have no finite variance.

    A sample then seldom holds the rare large errors that make up much of the true value.
    The test is Hill's index of the √n influences furthest from their median, which is under 2 then.
    """
    squares, offsets = np.square(sample.contrast), sample.offsets
    n = np.diff(offsets)
    kurtosis = n * sum_groups(squares, offsets, squares) / sum_groups(squares, offsets) ** 2
    is_heavy = (n >= _FEWEST_FOR_TAIL) & (kurtosis > _KURTOSIS)
    for group in np.flatnonzero(is_heavy):
        own = sample.contrast[offsets[group] : offsets[group + 1]]
        centre = np.median(own[:: len(own) // _ENOUGH_FOR_MEDIAN + 1])
        is_heavy[group] = 0 < tail_index(abs(own - centre), round(len(own) ** 0.5)) < 2
    return pl.Series(is_heavy)
