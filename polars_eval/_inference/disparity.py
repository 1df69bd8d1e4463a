"""The spread of a metric across groups."""

from collections.abc import Sequence

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.labels import Label
from polars_eval._reports.chosen import Metrics, Outcome, Scorecard, choose, join_notes, note
from polars_eval._reports.job import Job, verb
from polars_eval._reports.request import Columns, Request, Threshold
from polars_eval._statistics.entries import GROUP, per_group
from polars_eval._statistics.plan import Plan

_ACROSS = "_across"


@verb
def disparity(
    frame: pl.LazyFrame,
    *,
    truth: IntoColumn | None = None,
    pred: Columns,
    metrics: Metrics,
    across: Columns,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    positive: Label | None = None,
    threshold: Threshold | None = None,
    classes: Sequence[Label] | None = None,
) -> Job:
    """Each metric's lowest and highest value among the groups of `across`.

    The `diff` of flag_rate is the demographic parity difference, that of recall is equal
    opportunity, and the larger of recall's and fpr's is equalised odds. Null is a group. One where
    the metric is undefined is left out, with a note. The other arguments are those of `report`.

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
    request = Request(
        frame,
        truth=truth,
        pred=pred,
        by=by,
        weight=weight,
        positive=positive,
        threshold=threshold,
        classes=classes,
    )
    compared = request.columns(across, "across")
    if not compared:
        raise InputError("`across` selects no column; name those that hold the groups to compare.")
    first, *more = compared.values()
    label, label_type = first.values, first.dtype
    if more:
        label = pl.struct(column.values.alias(name) for name, column in compared.items())
        label_type = pl.Struct({name: column.dtype for name, column in compared.items()})
    finer_keys = tuple(column.values.meta.output_name() for column in compared.values())
    plan, chosen = Plan(), choose(metrics)
    cards = {
        model: Scorecard(chosen, inputs, request, plan) for model, inputs in request.models.items()
    }

    def finish(summary: pl.DataFrame) -> pl.DataFrame:
        extremes, keys = plan.extremes(summary), request.keys
        outcomes = {model: card.outcomes(extremes) for model, card in cards.items()}
        summary = plan.read(summary).sort(*keys, *finer_keys, nulls_last=True)
        number = pl.struct(keys).rle_id() if keys else pl.lit(0, pl.UInt32)
        summary = summary.with_columns(number.alias(GROUP), label.alias(_ACROSS))
        groups = summary.filter(pl.col(GROUP).is_first_distinct())
        parts = [
            (model, _spread(name, outcome, summary, groups.height if keys else 1))
            for model in cards
            for name, outcome in outcomes[model].items()
        ]
        return request.assemble(groups, parts)

    columns = {
        "metric": pl.String,
        **dict.fromkeys(("min", "max", "diff", "ratio"), pl.Float64),
        **dict.fromkeys(("min_group", "max_group"), label_type),
        "note": pl.String,
    }
    return Job(request, plan, columns, finish, finer_keys)


def _spread(name: str, outcome: Outcome, summary: pl.DataFrame, n_groups: int) -> pl.DataFrame:
    value = pl.col("value")
    values = summary.with_columns(value=outcome.value.cast(pl.Float64), reason=outcome.reason)
    spread = values.group_by(GROUP).agg(
        min=value.min(),
        max=value.max(),
        min_group=pl.col(_ACROSS).filter(value == value.min()).first(),
        max_group=pl.col(_ACROSS).filter(value == value.max()).first(),
        defined=value.count(),
        undefined=value.null_count(),
        reason=pl.col("reason").drop_nulls().first(),
    )
    low, high, defined, undefined = map(pl.col, ("min", "max", "defined", "undefined"))
    can_compare, has_ratio = defined > 1, (low >= 0) & (high > 0)
    left_out = pl.format("{} in {} of {} groups", "reason", undefined, defined + undefined)
    problems = [
        pl.when(defined.is_null()).then(pl.lit("no rows")),
        left_out + pl.when(defined > 0).then(pl.lit(", left out")).otherwise(pl.lit("")),
        pl.when(defined == 1).then(pl.lit("only one group to compare")),
        pl.when(can_compare & ~has_ratio).then(pl.lit("a ratio needs positive values")),
    ]
    return (
        per_group(spread, n_groups)
        .with_row_index(GROUP)
        .with_columns(
            metric=pl.lit(name),
            diff=pl.when(can_compare).then(high - low),
            ratio=pl.when(can_compare & has_ratio).then(low / high),
            note=note({name: join_notes(problems)}),
        )
    )
