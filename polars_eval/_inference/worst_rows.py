"""The `worst_rows` verb: the rows that hurt a metric most."""

from collections.abc import Sequence
from functools import partial
from typing import Unpack

import numpy as np
import polars as pl

from polars_eval._inference.evidence.units import CANNOT_PAIR
from polars_eval._inference.methods.choice import no_influence
from polars_eval._inference.pairs import with_reference
from polars_eval._inference.sample import Sampler
from polars_eval._inputs.arguments import Count, checked
from polars_eval._inputs.columns import exactly
from polars_eval._inputs.errors import InputError, warn
from polars_eval._inputs.rows import DEFAULT_THRESHOLD
from polars_eval._jobs.evaluation import Evaluation
from polars_eval._jobs.job import Job, with_named_parameters
from polars_eval._jobs.metric_set import IntoMetric
from polars_eval._jobs.request import MODEL, ForMetrics, Request
from polars_eval._jobs.row_verbs import Pending, check_no_clash, row_verb
from polars_eval._messages import arg
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._metrics.mechanism.declaration import oriented
from polars_eval._statistics.entries import GROUP, spread_groups
from polars_eval._statistics.gather import for_each_batch, staged
from polars_eval._statistics.summary import GroupSummary

_IMPACT, _ORDER, _WRONGNESS, _ROW, _OTHER = "impact", "_order", "_wrongness", "_row", "_other"
_TIED_DIGITS = 8  # impacts are differences of nearly equal values, so later digits are rounding


@row_verb
@with_named_parameters
def worst_rows(
    frame: pl.LazyFrame,
    *,
    metric: IntoMetric,
    k: int = 20,
    reference: str | None = None,
    **shared: Unpack[ForMetrics],
) -> Pending:
    """The rows that hurt the metric most, worst first, per group and model.

    For a regression metric, a loss or a metric of the four counts, such as f1, the impacts are
    exact, and the frame is read again for each model but never held in memory. Other metrics hold
    it, and their impacts are first-order estimates.

    Parameters
    ----------
    metric
        One metric to which each row adds its part: a loss, a rate, roc_auc or average_precision,
        but not a median.
    k
        How many rows to give. Among equally bad ones, those furthest on the wrong side of the
        threshold come first.
    reference
        One of the models in `pred`, or another column. The rows are then those on which each model
        loses most against it.

    Returns
    -------
    The keys, `impact` (how much better the metric would be without that row, or null if it would be
    undefined), and then the frame's other columns.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"shop": ["a", "b", "c"], "y": [10, 20, 30], "p": [11, 27, 29]})
    >>> df.eval.worst_rows(truth="y", pred="p", metric="mae", k=1).to_dicts()
    [{'model': 'p', 'impact': 2.0, 'shop': 'b', 'y': 20, 'p': 27}]
    """
    k = checked("k", k, Count)
    if reference is not None:
        shared["pred"] = with_reference(frame, shared, reference)
    request = Request(frame, **shared)
    evaluation = Evaluation(request, metric)
    name = evaluation.only_metric()
    if reference is None:
        cards = {model: [card] for model, card in evaluation.scorecards().items()}
    elif request.long_form:
        raise InputError(CANNOT_PAIR[0], CANNOT_PAIR[-1])
    else:
        cards = {m: evaluation.paired([m, reference]) for m in request.models if m != reference}
    contrasts = {model: [card.bound[name] for card in own] for model, own in cards.items()}
    metrics = [each for own in contrasts.values() for each in own]
    if not all(each.has_influence for each in metrics):
        raise no_influence(name, "worst_rows()", "use a mean loss or a rate, such as mae or recall")
    streams = not any(each.tables for each in metrics)
    searches = {model: _Search(request, own, k, streams) for model, own in contrasts.items()}
    # The frame's columns travel under private names, so that none is taken for one of ours.
    others = {f"{_OTHER} {at}": each for at, each in enumerate(_other_columns(request))}
    columns = {_IMPACT: pl.Float64} | {at: request.source_schema[n] for at, n in others.items()}

    def finish(source: pl.LazyFrame, summary: GroupSummary) -> pl.DataFrame:
        own = (exactly(each).alias(at) for at, each in others.items())
        rows = source.select(*request.selected, *own).with_row_index(_ROW)
        parts = [(model, search.worst(rows, summary)) for model, search in searches.items()]
        defined = [(m, _where_defined(name, contrasts[m], summary, part)) for m, part in parts]
        return request.assemble(summary.frame, defined)

    def compute() -> pl.DataFrame:
        source = frame if streams else frame.collect().lazy()
        return Job(request, columns, partial(finish, source)).run(source).rename(others)

    schema = {others.get(at, at): dtype for at, dtype in request.schema(columns).items()}
    return Pending(compute, pl.Schema(schema))


class _Search:
    """Finds the `k` worst rows of each group for one metric, or for the first of two."""

    def __init__(
        self, request: Request, metrics: Sequence[BoundMetric], k: int, streams: bool
    ) -> None:
        self._request, self._metrics, self._k, self._streams = request, metrics, k, streams
        self._wrongness = _wrongness(metrics[0])

    def worst(self, rows: pl.LazyFrame, summary: GroupSummary) -> pl.DataFrame:
        """Reads the rows, in batches if it streams, and keeps the worst so far."""
        if not self._streams:
            return self._top(self._judged(rows.collect(), summary))
        found = self._judged(rows.clear().collect(), summary)

        def take(batch: pl.DataFrame) -> None:
            nonlocal found
            found = self._top(pl.concat([found, self._judged(batch, summary)]))

        for_each_batch(rows, take)
        return found

    def _judged(self, rows: pl.DataFrame, summary: GroupSummary) -> pl.DataFrame:
        """Keeps the rows that count, with their GROUP, their impact, and what orders them."""
        rows, first = _with_groups(rows, summary), self._metrics[0]
        rows = staged(summary.plan, rows.lazy()).filter(first.rows.counted).collect()
        if self._streams:
            rows = _exact_impacts(rows, summary, self._metrics)
        else:
            rows = _estimated_impacts(self._request, rows, summary, self._metrics)
        # A row without which the metric is undefined is all that it rests on, for good or bad.
        better = first.declared.better
        ideal = max(oriented(better, end) for end in first.declared.value_range)
        is_ideal = summary.values.select(oriented(better, first.value) >= ideal).to_series()
        if_undefined = pl.when(is_ideal.gather(rows[GROUP])).then(-np.inf).otherwise(np.inf)
        order = pl.col(_IMPACT).round_sig_figs(_TIED_DIGITS).fill_null(if_undefined)
        own = pl.selectors.starts_with(_OTHER)
        return rows.select(
            GROUP, _ROW, _IMPACT, own, order.alias(_ORDER), self._wrongness.alias(_WRONGNESS)
        )

    def _top(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Keeps each group's worst rows, in order. Only the few near the top are sorted."""
        rows = rows.filter(pl.col(_ORDER) >= pl.col(_ORDER).top_k(self._k).min().over(GROUP))
        rows = rows.sort(_ORDER, _WRONGNESS, _ROW, descending=[True, True, False])
        return rows.filter(pl.int_range(pl.len()).over(GROUP) < self._k)


def _other_columns(request: Request) -> list[str]:
    """Lists the frame's columns that are no keys. Raises if one has the name of a result column."""
    keys = request.key_columns
    read = {each.meta.output_name(raise_if_undetermined=False): each for each in request.selected}

    def is_key(name: str) -> bool:
        expr = read.get(keys[name].key) if name in keys else None
        if expr is None:  # one of several columns that a selector gave
            return name in keys
        return expr.meta.undo_aliases().meta.eq(exactly(name))

    others = [name for name in request.source_schema if not is_key(name)]
    if shadowed := request.by.keys() & others:
        raise InputError(
            arg("by") + f" makes a key named {min(shadowed)!r}, like a column of the frame",
            "give the key another name, with alias()",
        )
    if MODEL in others:
        raise InputError(
            f"The frame has a column {MODEL!r}, and the result would add another",
            "if it tells the models apart, add it to " + arg("by"),
            "else rename it",
        )
    check_no_clash([_IMPACT], others)
    return others


def _wrongness(metric: BoundMetric) -> pl.Expr:
    """How far each row's score is on the wrong side, or 0 if the prediction is no score."""
    rows = metric.rows
    if rows.has_class_probabilities and not rows.is_binary:
        return -rows.class_probabilities.of(rows.class_probabilities.actual)
    if metric.positives is None or not (rows.has_class_probabilities or rows.pred.is_number):
        return pl.lit(0.0)
    threshold = DEFAULT_THRESHOLD if rows.inputs.threshold is None else rows.inputs.threshold
    lead = rows.score() - threshold
    return pl.when(metric.positives).then(-lead).otherwise(lead)


def _with_groups(rows: pl.DataFrame, summary: GroupSummary) -> pl.DataFrame:
    """Adds each row's GROUP, which is its row of the summary."""
    if not summary.keys:
        return rows.with_columns(pl.lit(0, pl.UInt32).alias(GROUP))
    groups = summary.values.select(GROUP, *summary.keys)
    return rows.join(groups, on=summary.keys, nulls_equal=True)


def _gain(metric: BoundMetric, before: pl.Expr, after: pl.Expr) -> pl.Expr:
    better = metric.declared.better
    return oriented(better, after.cast(pl.Float64)) - oriented(better, before.cast(pl.Float64))


def _exact_impacts(
    rows: pl.DataFrame, summary: GroupSummary, metrics: Sequence[BoundMetric]
) -> pl.DataFrame:
    """Adds the rows' impacts, by taking each row out of its group's totals."""

    def impact(metric: BoundMetric) -> pl.Series:
        whole = summary.values.select(*metric.totals, _before=metric.value)[rows[GROUP]]
        without = rows.hstack(whole).with_columns(
            total.without(pl.col(name)).alias(name) for name, total in metric.totals.items()
        )
        return without.select(_gain(metric, pl.col("_before"), metric.value)).to_series()

    first, *second = map(impact, metrics)
    return rows.with_columns((first - second[0] if second else first).alias(_IMPACT))


def _estimated_impacts(
    request: Request, rows: pl.DataFrame, summary: GroupSummary, metrics: Sequence[BoundMetric]
) -> pl.DataFrame:
    """Adds the rows' impacts. Without a row, a value moves by its influence."""
    if rows.is_empty():
        return rows.with_columns(pl.lit(None, pl.Float64).alias(_IMPACT))
    rows = rows.sort(GROUP)
    sample = Sampler(request).sample(rows, len(summary), *metrics)
    values, influences = sample.linearised
    before, better = spread_groups(values, sample.offsets), metrics[0].declared.better
    gains = oriented(better, before - influences) - oriented(better, before)
    impact = gains[0] - np.sum(gains[1:], axis=0)
    return rows.with_columns(pl.Series(_IMPACT, impact, nan_to_null=True))


def _where_defined(
    name: str, metrics: Sequence[BoundMetric], summary: GroupSummary, rows: pl.DataFrame
) -> pl.DataFrame:
    """Leaves out the groups in which the metric is undefined. It warns of those, and of caveats."""
    said = summary.values.with_columns(
        _reason=pl.coalesce(each.reason for each in metrics),
        _caveat=pl.coalesce(*metrics[0].view.caveats, pl.lit(None, pl.String)),
    )
    for caveat in said["_caveat"].drop_nulls().unique().sort():
        warn(f"{name}: {caveat}")
    if undefined := said["_reason"].count():
        where = f" in {undefined} of {said.height} groups" if summary.keys else ""
        reason = said["_reason"].drop_nulls().min()
        warn(f"{name} is undefined{where}, and so has no worst rows: {reason!s}")
    return rows.filter(said["_reason"].is_null().gather(rows[GROUP]))
