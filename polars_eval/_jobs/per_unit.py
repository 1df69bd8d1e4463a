"""The `per=` argument: a metric is computed for each unit, and then averaged without weights.

A unit is a query, a series or a question, for example.
"""

from dataclasses import dataclass, field
from typing import Self

import polars as pl

from polars_eval._inputs.arguments import Finite, checked
from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.evaluation import Evaluation, Outcome
from polars_eval._jobs.notes import NO_NOTE, as_note
from polars_eval._jobs.request import Columns, Request
from polars_eval._messages import Message, arg, kwarg, python
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.totals import Max, Min, count

_WEIGHTS_OF_UNITS = Message(
    kwarg("weight") + " is the same throughout each unit, but acts only within a unit, so the "
    "mean over units is not weighted",
    "for a weighted mean, group with " + kwarg("by") + " and average the result",
)


@dataclass(frozen=True)
class PerUnit:
    """The columns that identify a unit, and what a unit counts as if its metric is undefined.

    If `if_undefined` is None, such units are left out of the mean.
    """

    columns: list[Column]
    if_undefined: float | None
    _relevant: list[tuple[Request, pl.Expr]] = field(default_factory=list)
    _weight_range: list[pl.Expr] = field(default_factory=list)

    @classmethod
    def of(cls, request: Request, per: Columns | None, if_undefined: float | None) -> Self | None:
        """Checks and resolves a verb's `per` and `if_undefined`. Returns None without `per`."""
        if per is None:
            if if_undefined is not None:
                raise InputError(
                    arg("if_undefined") + " is for the units of " + arg("per"),
                    "name them",
                    "leave it out",
                )
            return None
        if not (columns := request.columns(per, "per")):
            raise InputError(
                arg("per") + " selects no column", "name the one that tells the units apart"
            )
        return cls(list(columns.values()), checked("if_undefined", if_undefined, Finite | None))

    @property
    def keys(self) -> list[str]:
        return [column.key for column in self.columns]

    def expect(self, evaluation: Evaluation) -> None:
        """Asks the plan for the totals that `check` and `note` read."""
        request = evaluation.request
        weight = next(iter(request.models.values())).weight
        forms = {member.metric._declared.form for member in evaluation.members.values()}
        if weight and not forms <= {"count", "sum"}:
            values = weight.values.cast(pl.Float64, strict=False)
            self._weight_range.append(request.plan.total(Min(values), "lowest weight"))
            self._weight_range.append(request.plan.total(Max(values), "highest weight"))
        # In long form, a run that lacks the relevant rows that it missed would look perfect.
        if evaluation.is_retrieval and request.long_form and (truth := request.models[None].truth):
            relevant = count(truth.values.cast(pl.Float64, strict=False) > 0)
            self._relevant.append((request, request.plan.total(relevant, "relevant rows")))

    def check(self, summary: GroupSummary) -> None:
        """Raises if a row has no unit, or if models differ in a unit's number of relevant rows."""
        for column in self.columns:
            if summary.frame[column.key].has_nulls():
                raise column.error("has rows with no unit", "drop them", "give each unit an id")
        for request, relevant in self._relevant:
            within = [key for key in summary.keys if key != request.keys[-1]]
            counts = summary.frame.group_by(within).agg(_counts=relevant.n_unique())
            if (unlike := counts.filter(pl.col("_counts") > 1)).height:
                raise self.columns[0].error(
                    f"has a unit ({unlike[self.keys[0]].min()!r}) whose models differ in their "
                    "number of relevant rows",
                    "give each model all the judgments, "
                    + python("with join_judgments", shell="by crossing them with the models"),
                )

    def note(self, summary: GroupSummary) -> pl.Expr:
        """Returns a note if the weights vary only between units, where they have no effect."""
        if not self._weight_range:
            return NO_NOTE
        low, high = self._weight_range
        is_by_unit = summary.frame.select((low == high).all() & (low.min() < high.max())).item()
        return as_note(_WEIGHTS_OF_UNITS) if is_by_unit else NO_NOTE

    def value(self, outcome: Outcome) -> pl.Expr:
        """Returns each unit's value, with `if_undefined` in the place of a null.

        A metric that cannot use the prediction at all stays null.
        """
        if self.if_undefined is None or not outcome.fits:
            return outcome.number
        return outcome.number.fill_null(self.if_undefined)

    def reason_and_caveat(self, value: pl.Expr, reason: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        """Aggregates the units' values and reasons into two notes on their mean.

        The first says why the mean is null. The second, for a mean that is not null, says how many
        units were undefined and why.
        """
        why = reason.drop_nulls().unique().sort().str.join(", or ").replace("", None)
        has_mean = value.count() > 0
        effect = "are left out" if self.if_undefined is None else f"count as {self.if_undefined:g}"
        template = f"undefined in {{}} of {{}} units ({{}}), which {effect}"
        gaps = pl.format(template, reason.count(), reason.len(), why)
        return pl.when(~has_mean).then(why.fill_null("no rows")), pl.when(has_mean).then(gaps)
