"""The `decision_curve` verb: the net benefit of acting on a model, at each risk threshold."""

from typing import Unpack

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._inputs import arguments
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.rows import Rows
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.request import ForScores, Request
from polars_eval._jobs.score_series import ScoreSeries
from polars_eval._jobs.sweeper import COUNTS, Sweeper, Thresholds, threshold_grid
from polars_eval._messages import arg
from polars_eval._statistics.entries import GROUP, Entries

_DEFAULT_COUNT = 99


@verb
def decision_curve(
    frame: pl.LazyFrame,
    *,
    thresholds: Thresholds | None = None,
    harm: float = 0,
    **shared: Unpack[ForScores],
) -> Job:
    """The `net_benefit` of flagging the rows whose probability is above each `threshold`.

    A threshold t says that a false positive costs t / (1 − t) true positives, so the net benefit
    is (tp − fp × t / (1 − t)) / rows − `harm` (Vickers and Elkin, 2006). It assumes that positives
    are as common in these rows, after weighting, as where the model will be used. `flag_all` is the
    net benefit of flagging every row, with no harm, and flagging none gives 0.

    Parameters
    ----------
    thresholds
        A list, from 0 to below 1, or a count to space evenly between them. By default 0.01 to 0.99.
    harm
        What it costs to use the model on one row, in true positives.

    Notes
    -----
    The package dcurves also flags a probability that equals the threshold, so the two differ at
    such a threshold. To judge a yes-or-no test, cast it to 0 and 1.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.3, 0.4, 0.9]})
    >>> df.eval.decision_curve(truth="y", pred="p", thresholds=[0.2, 0.5]).rows()
    [('p', 0.2, 0.4375, 0.375), ('p', 0.5, 0.25, 0.0)]
    """
    sweeper = Sweeper(Request(frame, **shared), thresholds=_risk_thresholds(thresholds))
    harm = arguments.checked("harm", harm, arguments.Share)
    tp, fp, fn, tn = map(pl.col, COUNTS)
    total, odds = tp + fp + fn + tn, pl.col("threshold") / (1 - pl.col("threshold"))
    benefits = {
        "net_benefit": (tp - fp * odds) / total - harm,
        "flag_all": (tp + fn - (fp + tn) * odds) / total,
    }

    def rows_of(series: ScoreSeries, entries: Entries) -> pl.DataFrame:
        curve = sweeper.counts(series, entries).select(GROUP, "threshold", **benefits)
        return curve.sort(GROUP, "threshold")

    return sweeper.job(dict.fromkeys(benefits, pl.Float64), rows_of, Rows.probability)


def _risk_thresholds(thresholds: Thresholds | None) -> Floats:
    """Returns the thresholds, which must lie in [0, 1). A count k gives i / (k + 1), i = 1…k."""
    given = _DEFAULT_COUNT if thresholds is None else thresholds
    grid = threshold_grid(given)
    if arguments.is_integer(given):
        return np.arange(1, len(grid) + 1) / (len(grid) + 1)
    for outside in grid[(grid < 0) | (grid >= 1)]:
        raise InputError(
            arg("thresholds")
            + f" holds {outside:g}, but net benefit needs a probability from 0 to below 1",
            "pass 0.1 for 10%, and leave out 1",
        )
    return grid
