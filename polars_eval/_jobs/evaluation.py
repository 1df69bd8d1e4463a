"""Binds a verb's metrics to each of its models, and gives their values as expressions."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import polars as pl

from polars_eval._inputs.class_probabilities import is_complete
from polars_eval._inputs.columns import Column, is_text
from polars_eval._inputs.errors import InputError, UnfitPrediction, listing
from polars_eval._inputs.predictions import RETRIEVED
from polars_eval._inputs.rows import Rows
from polars_eval._jobs.metric_set import Member, Metrics, metric_set
from polars_eval._jobs.notes import NO_NOTE, as_reason, join_notes
from polars_eval._jobs.request import Request
from polars_eval._messages import arg, kwarg, python, shell
from polars_eval._metrics.mechanism.binding import (
    TRUTH_IS_NOT_READ,
    BoundMetric,
    as_read_by,
    bind,
    result_type,
)
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.names import Asker
from polars_eval._statistics.summary import GroupSummary

_NOT_TAKEN = "none of these metrics takes it"
# Patterns for the column names that suggest search queries, and each kind of unit.
_QUERY_NAMES = r"query(_?id)?|topic_?id|q_?id"
UNIT_NAMES = {
    "query": r"(query|topic|user|question)(_?id)?|q_?id",
    "question": r"(question|problem|prompt)(_?id)?|task_?id|q_?id",
}


@dataclass(frozen=True)
class Outcome:
    """A metric's `value`, the `reason` if that is null, and any `caveat` about it.

    Each is an expression over a summary's values.
    """

    value: pl.Expr
    reason: pl.Expr
    caveat: pl.Expr = NO_NOTE
    fits: bool = True  # whether the metric can use the prediction at all

    @classmethod
    def unfit(cls, dtype: pl.DataType, error: InputError) -> Self:
        """Makes the null outcome of a metric that cannot use the prediction."""
        return cls(pl.lit(None, dtype), pl.lit(as_reason(error)), fits=False)

    @property
    def number(self) -> pl.Expr:
        """The value as Float64, even if the metric gives an integer count."""
        return self.value.cast(pl.Float64)


class Evaluation:
    """The metrics of one call, from which a `Scorecard` is made for each model.

    Some metrics read a further column, such as a scale. A row in which any such column is null is
    missing for every metric, so that all of them share one `n`.

    Attributes
    ----------
    members
        The metrics, by the name of their result column. None may have a name in `taken`.
    columns
        Each metric's further columns, by the option that names them.
    only
        The conditions that keep the rows in which no further column is null.
    is_retrieval
        Whether the metrics follow trec_eval's rules for missing scores and judgments.
    unit_columns
        For each unit that a metric expects, such as "query", the column that was probably
        meant as `per`, if there is one.
    """

    def __init__(self, request: Request, metrics: Metrics, taken: Collection[str] = ()) -> None:
        self.request, self.members = request, metric_set(metrics, taken)
        if not self.members:
            raise InputError(
                arg("metrics") + " is empty", "name at least one, or a preset such as 'binary'"
            )
        self.columns = {
            name: {
                option: request.column(c, option) for option, c in member.metric._columns.items()
            }
            for name, member in self.members.items()
        }
        self.only = [c.values.is_not_null() for own in self.columns.values() for c in own.values()]
        self.is_retrieval = _check_retrieval(self.members, request)
        _note_ignored_arguments([member.metric for member in self.members.values()], request)
        units = {member.metric._declared.family.unit for member in self.members.values()}
        self.unit_columns: dict[str, Column | None] = {
            unit: _likely_unit(request, unit) for unit in sorted(filter(None, units))
        }

    def only_metric(self) -> str:
        """Returns the name of the one metric of a verb's `metric`. Raises if that names several."""
        if len(self.members) != 1:
            cause = arg("metric") + f" names {len(self.members)} metrics"
            raise InputError(cause, f"name one, such as {next(iter(self.members))!r}")
        return next(iter(self.members))

    def looks_like_search(self, member: Member) -> bool:
        """Whether the metric seems to rank search results, so that notes should mention retrieval.

        The signs are `per=` with a metric that was named outside a preset, a cut-off rank, or a
        column that is named like a query id.
        """
        is_per_unit = "per" in self.request.by_argument and member.preset is None
        return is_per_unit or self._has_queries or member.metric._declared.top_rows is not None

    @cached_property
    def _has_queries(self) -> bool:
        names = (*self.request.by, *self.request.source_schema)
        return any(re.fullmatch(_QUERY_NAMES, name.lower()) for name in names)

    def scorecards(self, *only: pl.Expr) -> dict[str | None, "Scorecard"]:
        """Makes a scorecard for each model, on the rows that meet the conditions `only`."""
        return {model: Scorecard(self, model, only) for model in self.request.models}

    def paired(
        self, models: Sequence[str | None], *, skip_absent_models: bool = False
    ) -> list["Scorecard"]:
        """Makes the scorecards of these models, on the rows that they all have.

        With `skip_absent_models`, a model that has no prediction in a group takes no rows from
        the others there. That holds all rows in memory.
        """
        plan = self.request.plan
        inputs = [self.request.models[model] for model in models]
        rivals = [each.pred for each in inputs]
        used = []
        for each in inputs:
            is_absent = self._is_absent(each.pred) if skip_absent_models else None
            for member in self.members.values():
                own = Rows(as_read_by(member.metric, replace(each, rivals=rivals)), plan.stage).used
                used.append(own if is_absent is None else own | is_absent)
        shared = plan.stage(pl.all_horizontal({str(each): each for each in used}.values()))
        paired = tuple(sorted(map(str, models)))
        return [Scorecard(self, model, [shared], paired, rivals) for model in models]

    def _is_absent(self, pred: Column) -> pl.Expr:
        """Adds a column that is true throughout each group where the model predicts nothing."""
        name = f"_absent {pred.key}"
        is_null = ~is_complete(pred) if isinstance(pred.dtype, pl.Struct) else pred.values.is_null()
        self.request.derived.append(is_null.all().over(self.request.keys).alias(name))
        return pl.col(name)


def is_named_like_unit(column: str, unit: str) -> bool:
    """Whether a column's name suggests that it tells queries, or questions, apart."""
    return bool(re.fullmatch(UNIT_NAMES[unit], column.lower()))


def unit_columns_in(schema: pl.Schema, unit: str) -> list[str]:
    """Lists the columns of text or integers whose names suggest that they hold this unit."""
    keys = (name for name, dtype in schema.items() if dtype.is_integer() or is_text(dtype))
    return [name for name in keys if is_named_like_unit(name, unit)]


def _likely_unit(request: Request, unit: str) -> Column | None:
    """Guesses the column that should have been passed as `per`, if that was left out.

    The guess is the `cluster`, or else a column that is named like the unit and is not in `by`.
    """
    if "per" in request.by_argument:
        return None
    for cluster in request.by_argument.get("cluster", ()):
        return cluster
    for name in unit_columns_in(request.source_schema, unit):
        if name not in request.by:
            return request.column(name, unit)
    return None


def _note_ignored_arguments(metrics: Sequence[Metric], request: Request) -> None:
    """Notes each argument of the verb that reaches none of its metrics."""
    models = request.models.values()
    for option in request.options:
        without_own = [metric for metric in metrics if metric.options.get(option) is None]
        if all(
            getattr(as_read_by(m, inputs), option) is None for m in without_own for inputs in models
        ):
            is_overridden = len(without_own) < len(metrics)
            reason = "the metrics that take it have their own" if is_overridden else _NOT_TAKEN
            request.ignore(option, reason)
    families = [metric._declared.family for metric in metrics]
    if request.plan.approx_bins and not any(family.bins_scores for family in families):
        request.ignore("approx_bins", "none of these metrics ranks scores in bins")
    if next(iter(models)).truth and not any(family.has_truth for family in families):
        request.notes["truth"] = TRUTH_IS_NOT_READ


def _check_retrieval(members: Mapping[str, Member], request: Request) -> bool:
    """Returns whether the metrics follow trec_eval's rules. Raises if only some of them do.

    It also refuses `positive`, since those rules decide what is relevant.
    """
    follows = [n for n, m in members.items() if RETRIEVED in m.metric._declared.family.kinds]
    if follows and (others := [name for name in members if name not in follows]):
        raise InputError(
            f"{listing(follows)} and {listing(others)} differ in which rows are missing, since "
            "only retrieval metrics count a row with a null score or truth",
            "ask for them in two calls",
            "pass " + kwarg("retrieval", True) + " to those that take it",
        )
    if follows and request.plan.settings["positive"] is not None:
        raise InputError(
            "To retrieval metrics a truth above 0 is relevant",
            python("in place of positive=, pass a condition, as in truth=pl.col('grade') >= 2"),
        )
    return bool(follows)


class Scorecard:
    """The metrics of one model, bound to its columns and added to the plan.

    If the prediction does not suit a metric, that is an error, unless the metric came from a
    preset. Its value is then null.

    Attributes
    ----------
    bound
        The metrics that could be bound, by name.
    view
        The model's rows, for totals that belong to no single metric.
    """

    def __init__(
        self,
        evaluation: Evaluation,
        model: str | None,
        only: Iterable[pl.Expr],
        paired: tuple[str, ...] = (),
        rivals: Sequence[Column] = (),
    ) -> None:
        request, self.members = evaluation.request, evaluation.members
        self.inputs = replace(request.models[model], only=[*evaluation.only, *only], rivals=rivals)
        self.bound: dict[str, BoundMetric] = {}
        self._unfit: dict[str, UnfitPrediction] = {}
        plan, asker, models = request.plan, Asker(model, paired=paired), request.models.values()
        for name, member in self.members.items():
            inputs = replace(
                self.inputs,
                floats_are_labels=member.preset == "multiclass",
                looks_like_search=evaluation.looks_like_search(member),
            )
            try:
                bound = bind(member.metric, inputs, plan, asker, evaluation.columns[name])
            except UnfitPrediction as error:
                if member.preset is None:
                    raise
                self._unfit[name] = error
            else:
                self.bound[name] = bound
                for option, text in bound.ignored_options.items():
                    # A model that predicts labels may stand beside others that need a threshold.
                    if option != "threshold" or all(m.reason_to_ignore(option) for m in models):
                        bound.view.warn(pl.lit(True), text)
                if column := evaluation.unit_columns.get(unit := bound.declared.family.unit or ""):
                    bound.view.warn(
                        bound.view.varies(column.values.hash().cast(pl.Float64), "unit"),
                        f"takes all rows as one {unit}",
                        "for the mean over many, pass " + kwarg("per", column.name),
                        shell(f"for a value per {unit}, pass --by {shlex.quote(column.name)}"),
                    )
                if member.preset:
                    plan.may_be_unfit.add(bound.view.asker)
                if bound.positives is not None:
                    request.expect_positive(bound.view)
        rows = next((bound.rows for bound in self.bound.values()), None)
        self.view = Totals(rows or plan.rows(self.inputs, asker), plan, asker)
        if evaluation.is_retrieval and request.long_form:
            _require_judgments_of_each(replace(request.long_form, checks=self.view.rows.checks))

    @property
    def positives(self) -> pl.Expr | None:
        """The mask of positive rows, taken from the first metric that has a positive class."""
        found = (bound.positives for bound in self.bound.values())
        return next((each for each in found if each is not None), None)

    def bounds(self, name: str) -> tuple[float, float]:
        """The lowest and highest value that this metric can take for this type of prediction."""
        bound = self.bound.get(name)
        return (bound.declared if bound else self.members[name].metric._declared).value_range

    def n(self) -> pl.Expr:
        """Asks the plan for the number of rows that are used."""
        return self.view.n(self.view.rows.used, "n")

    def outcomes(self, summary: GroupSummary) -> dict[str, Outcome]:
        return {name: self.outcome(summary, name) for name in self.members}

    def outcome(self, summary: GroupSummary, name: str) -> Outcome:
        """Returns one metric's outcome, which is null if the prediction did not suit it."""
        bound, unfit = self.bound.get(name), summary.checked().unfit or {}
        if bound and bound.view.asker not in unfit:
            return Outcome(bound.value, bound.reason, join_notes(bound.view.caveats))
        dtype = result_type(self.members[name].metric, weighted=self.inputs.weight is not None)
        return Outcome.unfit(dtype, unfit[bound.view.asker] if bound else self._unfit[name])


def _require_judgments_of_each(model: Column) -> None:
    """Adds a check that the `model` column of a long-form retrieval frame has no nulls.

    After a full join, the judged documents that no model retrieved have a null model, and would
    count for none of them.
    """

    def judge(has_null: bool) -> None:
        if has_null:
            raise model.error(
                "has nulls, so some judgments count for no model",
                "give each model its own copy of the judgments"
                + python(" with join_judgments", shell=" with a cross join"),
                "pivot the scores to a column per model",
            )

    model.check(judge, highest=[model.values.is_null()])
