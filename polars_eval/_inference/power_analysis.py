"""The `power_analysis` verb: from a pilot, how many rows a comparison needs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, TypeAlias, Unpack

import numpy as np
import polars as pl

from polars_eval._formulas import power as formulas
from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.distributions import normal_quantile
from polars_eval._inference.design import Design
from polars_eval._inference.estimator import Estimator, bootstrap_of
from polars_eval._inference.evidence.base import Cards
from polars_eval._inference.evidence.rows import SampledEvidence
from polars_eval._inference.evidence.units import CANNOT_PAIR
from polars_eval._inference.methods.bootstrap import DEFAULT_RESAMPLES
from polars_eval._inference.methods.closed_forms import FOR_DIFFERENCES
from polars_eval._inference.methods.support import FEW
from polars_eval._inference.pairs import Pairs, with_reference
from polars_eval._inference.verdict import for_each_metric
from polars_eval._inputs.arguments import Finite, Fraction, Rule, checked
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics, by_result_name
from polars_eval._jobs.notes import join_notes, note
from polars_eval._jobs.request import Columns, ForMetrics
from polars_eval._messages import arg
from polars_eval._progress import Progress

_NotZero: TypeAlias = Annotated[Finite, Rule("other than 0", bool)]
_Power: TypeAlias = Annotated[Fraction, Rule("0.5 or more", lambda power: power >= 0.5)]
_FEW_DISCORDANT = 12  # rows, with the two that the interval adds; our choice
_COLUMNS = {
    "metric": pl.String,
    "n": pl.Int64,
    "detectable": pl.Float64,
    "n_needed": pl.Int64,
    "note": pl.String,
}


class ForPilot(ForMetrics, total=False):
    """The shared arguments of `power_analysis`."""

    cluster: Columns | None
    counts: IntoColumn | None
    folds: IntoColumn | None
    repeats: IntoColumn | None
    per: Columns | None
    if_undefined: float | None


@verb
def power_analysis(
    frame: pl.LazyFrame,
    *,
    metrics: Metrics,
    reference: str,
    diff: float | Mapping[str, float],
    power: float = 0.8,
    level: float = 0.95,
    **shared: Unpack[ForPilot],
) -> Job:
    """From a pilot, how many rows `compare` needs to find a difference from the `reference`.

    The pilot only tells how much the difference varies, so further rows must be like its own. Each
    metric is taken alone: finding means a `p_value` under 1 − `level`, before any adjustment.

    Parameters
    ----------
    reference
        As for `compare`.
    diff
        The smallest true difference that is worth finding, in the metric's units; or
        {metric: number}. Its sign does not matter.
    power
        How often the test should find it.
    level
        That of the `compare` that you will run.

    Returns
    -------
    The keys, `metric`, the pilot's size `n`, `detectable` (the least true difference that is found
    with that power at this size), `n_needed` (the whole size that finds `diff`) and `note`. The
    sizes count rows, or with `per` its units.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": 1, "old": [0, 1, 1, 1, 1] * 20, "new": [1, 0, 1, 1, 1] * 20})
    >>> asked = {"truth": "y", "pred": "new", "reference": "old", "metrics": "accuracy"}
    >>> found = df.eval.power_analysis(**asked, diff=0.05)
    >>> found.select("n", pl.col("detectable").round(2), "n_needed").row(0)
    (100, 0.18, 1295)
    """
    shared["pred"] = with_reference(frame, shared, reference)
    design = Design(frame, shared, metrics)
    if design.request.long_form and not design.units:
        raise InputError(*CANNOT_PAIR)
    members, power = design.evaluation.members, checked("power", power, _Power)
    wanted = for_each_metric("diff", by_result_name(diff, members), members, _NotZero)
    for name, member in members.items():
        if member.metric._declared.depends_on_size and not design.units:
            cause = f"{name!r} depends on the number of rows, and so would the difference to find"
            raise InputError(cause, "use a rate or a mean")
        low, high = member.metric._declared.value_range
        if abs(wanted.get(name, 0)) > high - low:
            raise InputError(
                arg("diff") + f" is {wanted[name]:g}, but {name!r} lies in [{low:g}, {high:g}]",
                "give it in those units, as 0.02 for two points",
            )
    pairs, bootstrap = Pairs(design, reference), bootstrap_of(level, DEFAULT_RESAMPLES, 0)

    def rows_of(estimator: Estimator, cards: Cards, name: str, progress: Progress) -> pl.DataFrame:
        rows = estimator.estimate(cards, name, list(cards), progress)
        estimator.check_overlap(list(cards), rows["n"])
        rows = rows.with_columns(n="n_units") if design.units else rows
        n_independent, evidence = rows["n"].to_numpy(), estimator.evidence
        if isinstance(evidence, SampledEvidence) and design.cluster and rows["lower"].count():
            clusters = evidence.sample(cards, name, list(cards)).dependence.clusters
            assert clusters is not None
            counts = pl.DataFrame({"clusters": clusters.counts})
            n_independent = estimator.over_repeats(counts, {"clusters": pl.min("clusters")})[
                "clusters"
            ].to_numpy()
        rows = _with_sizes(rows, n_independent, abs(wanted.get(name, np.nan)), level, power)
        low, high = cards[reference].bounds(name)
        is_beyond = pl.col("detectable").is_null() | (pl.col("detectable") > high - low)
        remarks = [
            pl.when(name not in wanted).then(pl.lit(f"{arg('diff')} gives no number for it")),
            pl.when(is_beyond & rows["lower"].is_not_null()).then(
                pl.lit("the pilot is too small to find any difference")
            ),
            pl.col("doubt"),
        ]
        return rows.with_columns(
            detectable=pl.when(~is_beyond).then("detectable"),
            note=join_notes([pl.col("note"), note({name: join_notes(remarks)})]),
        )

    design.look_for_dependence(takes_time=False)
    estimator = Estimator(design, pairs.contrasts, FOR_DIFFERENCES, "auto", bootstrap, pairs=True)
    job = estimator.job(_COLUMNS, lambda done: pairs.assemble(done, "power_analysis", rows_of))
    return replace(job, columns=_COLUMNS)


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _with_sizes(
    rows: pl.DataFrame, n_independent: Floats, diff: float, level: float, power: float
) -> pl.DataFrame:
    """Adds `detectable`, `n_needed` and any `doubt` to the pilot's estimates of the difference.

    The variance is read from their intervals, so it allows for all that `compare` does.
    `n_independent` is each group's number of rows, units or clusters.
    """
    observed, lower, upper, n = rows["diff", "lower", "upper", "n"].cast(pl.Float64).to_numpy().T
    variance = ((upper - lower) / 2 / normal_quantile(level)) ** 2 * n_independent
    is_exact = (rows["method"] == "mcnemar").fill_null(False).to_numpy()
    discordant = (variance + observed**2).clip(max=1)
    needed = np.where(
        is_exact,
        formulas.pairs_needed(discordant, diff, level, power),
        formulas.size_needed(variance, diff, level, power),
    )
    detectable = np.where(
        is_exact,
        formulas.detectable_in_pairs(discordant, n, level, power),
        formulas.detectable(variance, n_independent, level, power),
    )
    return rows.with_columns(
        detectable=pl.Series(detectable, nan_to_null=True),
        n_needed=pl.Series(np.ceil(needed * n / n_independent)).cast(pl.Int64, strict=False),
        doubt=pl.when(pl.Series(is_exact & (discordant * n < _FEW_DISCORDANT)))
        .then(pl.lit("the models seldom disagree in the pilot, so the sizes are rough"))
        .when(pl.Series(~is_exact & (needed < FEW)))
        .then(pl.lit("so few are needed that the number is rough")),
    )
