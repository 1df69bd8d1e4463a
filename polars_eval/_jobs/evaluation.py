"""A verb's metrics, bound to its models."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from polars_eval._inputs.columns import Column, is_text
from polars_eval._inputs.errors import InputError, UnfitPrediction, listing
from polars_eval._inputs.predictions import RETRIEVED, Inputs
from polars_eval._inputs.rows import Rows
from polars_eval._jobs.metric_set import Member, Metrics, metric_set
from polars_eval._jobs.notes import NO_NOTE, as_note, join_notes
from polars_eval._jobs.request import Request
from polars_eval._metrics.mechanism.binding import BoundMetric, as_read_by, bind, result_type
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.summary import Summary

_UNIT_NAMES = {
    "query": r"(query|topic|user|question)(_?id)?|q_?id",
    "question": r"(question|problem|prompt)(_?id)?|task_?id|q_?id",
}


@dataclass(frozen=True)
class Outcome:
    """Expressions over a summary's values: a metric's value, why it is null, and any warning."""

    value: pl.Expr
    reason: pl.Expr
    caveat: pl.Expr = NO_NOTE
    fits: bool = True  # whether the metric can use the prediction at all

    @classmethod
    def unfit(cls, dtype: pl.DataType, error: Exception) -> Self:
        return cls(pl.lit(None, dtype), pl.lit(as_note(error)), fits=False)

    @property
    def number(self) -> pl.Expr:
        """The value as Float64, which a count is not."""
        return self.value.cast(pl.Float64)


class Evaluation:
    """A row that lacks a further column of any metric is missing for all, so that `n` holds."""

    def __init__(self, request: Request, metrics: Metrics, taken: Collection[str] = ()) -> None:
        self.request, self.members = request, metric_set(metrics, taken)
        if not self.members:
            raise InputError("`metrics` is empty; name at least one, or a preset such as 'binary'.")
        self.columns = {
            name: {
                option: request.column(c, option) for option, c in member.metric._columns.items()
            }
            for name, member in self.members.items()
        }
        self.only = [c.values.is_not_null() for own in self.columns.values() for c in own.values()]
        self.is_retrieval = _check_retrieval(self.members, request)
        units = {member.metric._declared.family.unit for member in self.members.values()}
        self.unit_columns: dict[str, Column | None] = {
            unit: _likely_unit(request, unit) for unit in sorted(filter(None, units))
        }

    def scorecards(self, *only: pl.Expr) -> dict[str | None, "Scorecard"]:
        """Of each model, on the rows that meet these conditions."""
        return {model: Scorecard(self, model, only) for model in self.request.models}

    def paired(self, models: Sequence[str | None]) -> list["Scorecard"]:
        """Of these models, on the rows that they all have."""
        plan = self.request.plan
        inputs = [self.request.models[model] for model in models]
        rivals = [each.pred for each in inputs]
        used = [
            Rows(as_read_by(member.metric, replace(each, rivals=rivals)), plan.stage).used
            for each in inputs
            for member in self.members.values()
        ]
        shared = plan.stage(pl.all_horizontal({str(each): each for each in used}.values()))
        where = on_the_rows_of(models)
        return [Scorecard(self, model, [shared], where, rivals) for model in models]


def on_the_rows_of(models: Iterable[str | None]) -> str:
    """What follows a model in the names of its statistics, if it is paired."""
    return " on the rows of " + " and ".join(sorted(map(str, models)))


def _likely_unit(request: Request, unit: str) -> Column | None:
    """The column that should have been `per`: a `cluster`, or else one with the unit's name."""
    if "per" in request.by_argument:
        return None
    for cluster in request.by_argument.get("cluster", ()):
        return cluster
    for name, dtype in request.source_schema.items():
        is_key = dtype.is_integer() or is_text(dtype)
        if is_key and re.fullmatch(_UNIT_NAMES[unit], name.lower()) and name not in request.by:
            return request.column(name, unit)
    return None


def _check_retrieval(members: Mapping[str, Member], request: Request) -> bool:
    """Whether the metrics follow trec_eval's rules, which all or none of them must."""
    follows = [n for n, m in members.items() if RETRIEVED in m.metric._declared.family.kinds]
    if follows and (others := [name for name in members if name not in follows]):
        raise InputError(
            f"{listing(follows)} and {listing(others)} differ in which rows are missing, since "
            "only retrieval metrics count a row with a null score or truth; ask for them in two "
            "calls, or pass retrieval=True to those that take it."
        )
    if follows and request.plan.settings["positive"] is not None:
        raise InputError(
            "To retrieval metrics a truth above 0 is relevant; in place of positive=, pass a "
            "condition, as in truth=pl.col('grade') >= 2."
        )
    return bool(follows)


class Scorecard:
    """The metrics of one model. A preset's member that the prediction does not fit is null."""

    def __init__(
        self,
        evaluation: Evaluation,
        model: str | None,
        only: Iterable[pl.Expr],
        where: str = "",
        rivals: Sequence[Column] = (),
    ) -> None:
        request, self.members = evaluation.request, evaluation.members
        self.inputs = replace(request.models[model], only=[*evaluation.only, *only], rivals=rivals)
        self.bound: dict[str, BoundMetric] = {}
        self._unfit: dict[str, UnfitPrediction] = {}
        plan, asker = request.plan, f"{model}{where}"
        for name, member in self.members.items():
            try:
                bound = bind(
                    member.metric, self._read(member), plan, asker, evaluation.columns[name]
                )
            except UnfitPrediction as error:
                if member.preset is None:
                    raise
                self._unfit[name] = error
            else:
                self.bound[name] = bound
                if column := evaluation.unit_columns.get(unit := bound.declared.family.unit or ""):
                    bound.view.warn(
                        bound.view.varies(column.values.hash().cast(pl.Float64)),
                        f"takes all rows as one {unit}; "
                        f"for the mean over many, pass per={column.name!r}",
                    )
                if member.preset:
                    plan.may_be_unfit.add(bound.view.asker)
                if bound.positives is not None:
                    request.expect_positive(bound.view)
        rows = next((bound.rows for bound in self.bound.values()), None)
        self.view = Totals(rows or plan.rows(self.inputs, asker), plan, asker)
        if evaluation.is_retrieval and request.long_form:
            _require_judgments_of_each(replace(request.long_form, checks=self.view.rows.checks))

    def n(self) -> pl.Expr:
        """Asks the plan for the number of rows that are used."""
        return self.view.n(self.view.rows.used, "n")

    def outcomes(self, summary: Summary) -> dict[str, Outcome]:
        outcomes, unfit = {}, summary.checked().unfit or {}
        for name, member in self.members.items():
            bound = self.bound.get(name)
            if bound and bound.view.asker not in unfit:
                outcomes[name] = Outcome(bound.value, bound.reason, join_notes(bound.view.caveats))
            else:
                dtype = result_type(member.metric, weighted=self.inputs.weight is not None)
                error = unfit[bound.view.asker] if bound else self._unfit[name]
                outcomes[name] = Outcome.unfit(dtype, error)
        return outcomes

    def _read(self, member: Member) -> Inputs:
        return replace(self.inputs, floats_are_labels=member.preset == "multiclass")


def _require_judgments_of_each(model: Column) -> None:
    """A full join leaves the rows that nobody retrieved with no model, so they count for none."""

    def judge(has_null: bool) -> None:
        if has_null:
            raise model.error(
                "has nulls, so some judgments count for no model; give each model its own copy "
                "of the judgments with a cross join, or pivot the scores to a column per model."
            )

    model.check(judge, highest=[model.values.is_null()])
