"""The spread of a metric across groups."""

from typing import Unpack

import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval._jobs.evaluation import Evaluation, Outcome
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics
from polars_eval._jobs.notes import join_notes, note
from polars_eval._jobs.request import Columns, ForMetrics, Request
from polars_eval._messages import arg
from polars_eval._statistics.summary import GroupSummary


@verb
def disparity(
    frame: pl.LazyFrame, *, metrics: Metrics, across: Columns, **shared: Unpack[ForMetrics]
) -> Job:
    """Each metric's lowest and highest value among the groups of `across`.

    The `diff` of flag_rate is the demographic parity difference, that of recall is equal
    opportunity, and the larger of recall's and fpr's is equalised odds. Null is a group. One where
    the metric is undefined is left out, with a note.

    Returns
    -------
    The keys, `metric`, `min`, `max`, `diff` (max − min), `ratio` (min / max), `min_group` and
    `max_group` (values of `across`; structs, if it names several columns) and `note`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"sex": list("ffmm"), "y": [1, 1, 1, 1], "p": [1, 0, 1, 1]})
    >>> found = df.eval.disparity(truth="y", pred="p", metrics="recall", across="sex")
    >>> found.select("diff", "ratio", "min_group").row(0)
    (0.5, 0.5, 'f')
    """
    request = Request(frame, **shared)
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
    cards = Evaluation(request, metrics).scorecards()

    def finish(summary: GroupSummary) -> pl.DataFrame:
        summary = summary.sorted()  # so that the first of equal groups is named
        parts = [
            (model, _spread(name, outcome, label, summary, request.keys))
            for model, card in cards.items()
            for name, outcome in card.outcomes(summary).items()
        ]
        return request.assemble(parts[0][1], parts)

    columns = {
        "metric": pl.String,
        **dict.fromkeys(("min", "max", "diff", "ratio"), pl.Float64),
        **dict.fromkeys(("min_group", "max_group"), label_type),
        "note": pl.String,
    }
    return Job(request, columns, finish, [column.key for column in compared.values()])


def _spread(
    name: str, outcome: Outcome, label: pl.Expr, summary: GroupSummary, keys: list[str]
) -> pl.DataFrame:
    """Finds one metric's lowest and highest value, and their groups, within each of the `keys`."""
    value = pl.col("value")
    spread = summary.roll_up_values(
        keys,
        {"value": outcome.number, "reason": outcome.reason, "caveat": outcome.caveat},
        min=value.min(),
        max=value.max(),
        min_group=label.filter(value == value.min()).first(),
        max_group=label.filter(value == value.max()).first(),
        defined=value.count(),
        undefined=value.null_count(),
        reason=pl.col("reason").drop_nulls().first(),
        caveat=pl.col("caveat").filter(value.is_not_null()).drop_nulls().first(),
    )
    low, high, defined, undefined = map(pl.col, ("min", "max", "defined", "undefined"))
    can_compare, has_ratio = defined > 1, (low >= 0) & (high > 0)
    left_out = pl.format("{} in {} of {} groups", "reason", undefined, defined + undefined)
    problems = [
        pl.when(defined + undefined == 0).then(pl.lit("no rows")),
        left_out + pl.when(defined > 0).then(pl.lit(", left out")).otherwise(pl.lit("")),
        pl.when(defined == 1).then(pl.lit("only one group to compare")),
        pl.when(can_compare & ~has_ratio).then(pl.lit("a ratio needs positive values")),
    ]
    return spread.with_columns(
        metric=pl.lit(name),
        diff=pl.when(can_compare).then(high - low),
        ratio=pl.when(can_compare & has_ratio).then(low / high),
        note=note({name: join_notes([pl.col("caveat"), *problems])}),
    )
