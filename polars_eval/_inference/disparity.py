"""The spread of a metric across groups."""

from collections.abc import Callable
from functools import partial
from typing import Unpack

import polars as pl

from polars_eval._formulas.distributions import normal_quantile
from polars_eval._inference.design import Design
from polars_eval._inference.estimator import Estimator
from polars_eval._inference.evidence.base import Model
from polars_eval._inference.methods.bootstrap import DEFAULT_RESAMPLES, Bootstrap
from polars_eval._inference.methods.closed_forms import FOR_INTERVALS
from polars_eval._inference.methods.estimate import NO_SPREAD
from polars_eval._inference.methods.gaps import gap_tests
from polars_eval._inference.streaming.one_pass import streams
from polars_eval._inputs.arguments import Fraction, checked
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics
from polars_eval._jobs.notes import join_notes, note
from polars_eval._jobs.request import Columns, ForMetrics
from polars_eval._messages import arg, kwarg
from polars_eval._progress import Progress, progress_bar
from polars_eval._statistics.entries import GROUP, Entries

_USUAL_LEVEL = 0.95  # for the note on chance
_BY_CHANCE = "chance may explain the gap"
_NO_UPPER = "a group has no interval, so the gap has no upper bound"


@verb
def disparity(
    frame: pl.LazyFrame,
    *,
    metrics: Metrics,
    across: Columns,
    level: float | None = None,
    cluster: Columns | None = None,
    **shared: Unpack[ForMetrics],
) -> Job:
    """Each metric's lowest and highest value among the groups of `across`.

    The `diff` of flag_rate is the demographic parity difference, that of recall is equal
    opportunity, and the larger of recall's and fpr's is equalised odds. Null is a group. One where
    the metric is undefined is left out, with a note.

    Parameters
    ----------
    level
        Adds bounds on `diff` that hold although its two groups were picked as the extremes, and a
        test of all groups being equal. Without it the verb streams, and a note says when chance may
        explain the gap.
    cluster
        What rows that depend on each other share, such as a user. It needs `level`. If clusters
        have rows in several groups, the test is cautious, and `compare(paired=False)` is sharper.

    Returns
    -------
    The keys, `metric`, `min`, `max`, `diff` (max − min), `ratio` (min / max), `min_group` and
    `max_group` (values of `across`; structs, if it names several columns) and `note`. With `level`,
    `lower` and `upper` follow `diff`, and `p_value` stands before `note`.

    Notes
    -----
    Several columns in `across` give their combinations. The bounds hold for all pairs of groups at
    once, by Šidák's rule, and `p_value` is Cochran's χ² test. Both take the groups to be
    independent. Without `level`, a metric that holds its rows, such as a median, gets no note on
    chance.

    The three criteria equal fairlearn's `demographic_parity_difference` (or, as `ratio`,
    `demographic_parity_ratio`), `equal_opportunity_difference` and `equalized_odds_difference`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> payments = pe.datasets.payments()  # synthetic
    >>> gap = payments.eval.disparity(truth="fraud", pred="new", metrics="recall", across="country")
    >>> gap.select("min_group", pl.col("diff").round(3)).row(0)
    ('BR', 0.459)
    """
    level = checked("level", level, Fraction | None)
    if cluster is not None and level is None:
        raise InputError(
            arg("cluster") + " changes only the bounds and the test",
            "ask for those with " + kwarg("level", 0.95),
        )
    design = Design(frame, {**shared, "cluster": cluster}, metrics, takes_repeats=False)
    request, cards = design.request, design.evaluation.scorecards()
    compared = request.columns(across, "across")
    if not compared:
        raise InputError(
            arg("across") + " selects no column", "name those that hold the groups to compare"
        )
    first, *more = compared.values()
    label, label_type = first.values, first.dtype
    if more:
        label = pl.struct(column.values.alias(name) for name, column in compared.items())
        label_type = pl.Struct({name: column.dtype for name, column in compared.items()})
    design.keys = [*request.keys, *(column.key for column in compared.values())]
    method = "auto" if level else "streaming"
    design.look_for_dependence(method, takes_time=False)
    tested = [
        name
        for name in design.evaluation.members
        if level or all(streams(card.bound[name]) for card in cards.values() if name in card.bound)
    ]

    def spread_of(
        estimator: Estimator, model: Model, name: str, progress: Progress
    ) -> pl.DataFrame:
        pooled = estimator.evidence.pooled
        outcome = cards[model].outcome(pooled, name)
        rows = pooled.values.with_columns(
            _owner=pl.struct(request.keys).rank("dense") if request.keys else 0,
            _label=label,
            value=outcome.number,
            reason=outcome.reason,
            caveat=outcome.caveat,
        ).select(*design.keys, "_owner", "_label", "value", "reason", "caveat")
        if name in tested and rows.height:
            estimate = partial(estimator.estimate, {model: cards[model]}, name, [model], progress)
            rows = _with_margins(rows, estimator, estimate, level or _USUAL_LEVEL)
        low, high = cards[model].bounds(name)
        # Sorted, so that the first of equal groups is named.
        rows = rows.sort(design.keys, nulls_last=True)
        return _spread(name, rows, request.keys, level).with_columns(
            pl.col("upper").clip(upper_bound=high - low)
        )

    def finish(estimator: Estimator) -> pl.DataFrame:
        work = [(model, name) for model in cards for name in design.evaluation.members]
        with progress_bar("disparity") as progress:
            parts = [(m, spread_of(estimator, m, n, progress)) for m, n in progress.over(work)]
        return request.assemble(parts[0][1], parts)

    numbers = ["min", "max", "diff", *["lower", "upper"] * bool(level), "ratio"]
    columns = {
        "metric": pl.String,
        **dict.fromkeys(numbers, pl.Float64),
        **dict.fromkeys(("min_group", "max_group"), label_type),
        **({"p_value": pl.Float64} if level else {}),
        "note": pl.String,
    }
    contrasts = [({model: card}, [model]) for model, card in cards.items()]
    bootstrap = Bootstrap(level or _USUAL_LEVEL, DEFAULT_RESAMPLES, seed=0)
    estimator = Estimator(design, contrasts, FOR_INTERVALS, method, bootstrap, names=tested)
    return estimator.job(columns, finish)


def _with_margins(
    rows: pl.DataFrame, estimator: Estimator, estimate: Callable[[], pl.DataFrame], level: float
) -> pl.DataFrame:
    """Adds each group's margins `below` and `above`, so wide that all pairs hold at once.

    Each pair's level follows Šidák's rule, and `z` is its normal quantile.
    """
    n_groups = rows.select(pl.col("value").count().over("_owner").cast(pl.Int64)).to_series()
    n_pairs = (n_groups * (n_groups - 1) // 2).clip(lower_bound=1)
    parts = []
    for count in n_pairs.unique():
        estimator.evidence.level = own_level = level ** (1 / count)
        margins = estimate().select(
            "n",
            "method",
            doubt="caveat",
            is_flat=pl.col("caveat").eq_missing(NO_SPREAD),
            z=normal_quantile(own_level),
            below=pl.col("value") - pl.col("lower"),
            above=pl.col("upper") - pl.col("value"),
        )
        parts.append(rows.hstack(margins).filter(n_pairs == count))
    return pl.concat(parts)


def _spread(name: str, rows: pl.DataFrame, keys: list[str], level: float | None) -> pl.DataFrame:
    """Finds one metric's lowest and highest value, and their groups, within each of the `keys`."""
    value, label = pl.col("value"), pl.col("_label")
    columns = {
        "min": value.min(),
        "max": value.max(),
        "min_group": label.filter(value == value.min()).first(),
        "max_group": label.filter(value == value.max()).first(),
        "defined": value.count(),
        "undefined": value.null_count(),
        "reason": pl.col("reason").drop_nulls().first(),
        "caveat": pl.col("caveat").filter(value.is_not_null()).drop_nulls().first(),
    }
    is_tested = "z" in rows
    if is_tested:
        is_extreme = (value == value.min()) | (value == value.max())
        margins = pl.struct("value", "below", "above", "z", "n", "method", "is_flat")
        columns["doubt"] = pl.col("doubt").filter(is_extreme).drop_nulls().first()
        columns["is_bounded"] = (
            (pl.col("below").is_not_null() | pl.col("is_flat")).filter(is_extreme).all()
        )
        columns["margins"] = margins.filter(value.is_not_null()).implode()
    spread = (
        rows.group_by(keys, maintain_order=True).agg(**columns) if keys else rows.select(**columns)
    )
    low, high, defined, undefined = map(pl.col, ("min", "max", "defined", "undefined"))
    can_compare, has_ratio = defined > 1, (low >= 0) & (high > 0)
    left_out = pl.format("{} in {} of {} groups", "reason", undefined, defined + undefined)
    problems = [
        pl.col("caveat"),
        pl.when(defined + undefined == 0).then(pl.lit("no rows")),
        left_out + pl.when(defined > 0).then(pl.lit(", left out")).otherwise(pl.lit("")),
        pl.when(defined == 1).then(pl.lit("only one group to compare")),
        pl.when(can_compare & ~has_ratio).then(pl.lit("a ratio needs positive values")),
    ]
    tests = ("lower", "upper", "p_value")
    if is_tested:
        groups = Entries.from_lists(spread.drop_in_place("margins"))
        spread = spread.hstack(gap_tests(groups, with_bounds=bool(level)))
        problems.append(pl.when(can_compare).then(_note_on_test(level)))
    else:
        spread = spread.with_columns(pl.lit(None, pl.Float64).alias(each) for each in tests)
    return (
        spread.with_row_index(GROUP)
        .with_columns(
            pl.when(can_compare).then(pl.col(tests)),
            metric=pl.lit(name),
            diff=pl.when(can_compare).then(high - low),
            ratio=pl.when(can_compare & has_ratio).then(low / high),
            note=note({name: join_notes(problems)}),
        )
        .drop("doubt", "is_bounded", strict=False)
    )


def _note_on_test(level: float | None) -> pl.Expr:
    """Says why the bounds should be doubted, or without any, that chance may explain the gap."""
    if level:
        return join_notes(
            [pl.when(pl.col("upper").is_null()).then(pl.lit(_NO_UPPER)), pl.col("doubt")]
        )
    is_clear = pl.col("is_bounded") & (pl.col("p_value").fill_null(1.0) < 1 - _USUAL_LEVEL)
    return pl.when((pl.col("max") > pl.col("min")) & ~is_clear).then(pl.lit(_BY_CHANCE))
