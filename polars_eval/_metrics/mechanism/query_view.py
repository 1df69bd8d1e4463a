"""The view for formulas over the results of one query."""

import math
from collections.abc import Callable
from functools import cached_property

import polars as pl

from polars_eval._inputs import numbers
from polars_eval._inputs.predictions import RETRIEVED, SCORE
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.entries import Floats
from polars_eval._statistics.result_list import NOT_RETRIEVED, OverTies, ResultList, Ties


class Query(Totals):
    """A graded truth, and a score that ranks the rows."""

    @cached_property
    def gain(self) -> pl.Expr:
        truth = self.rows.truth
        if not (truth.is_number or truth.is_boolean):
            raise truth.wrong_type("grades of relevance: numbers or Booleans; cast or compare it")
        grade = numbers.number(truth)
        if self.rows.kind is RETRIEVED:
            return self.rows.masked(grade.fill_null(0.0).clip(lower_bound=0.0))
        truth.forbid(grade < 0, "holds {}, but relevance must be 0 or more; shift it.")
        return grade

    @property
    def relevant(self) -> pl.Expr:
        """The weight of the relevant rows, retrieved or not."""
        return self.count(self.gain > 0, "relevant")

    def over_ties(
        self, of_ties: Callable[[Ties, float], Floats], k: int | None, *, ideal: bool = False
    ) -> pl.Expr:
        """A sum over the runs of equal scores. It is null if no row is relevant."""
        score = numbers.score(self.rows.pred).fill_null(NOT_RETRIEVED)
        table = ResultList({"gain": self.gain, "score": score}, self.rows.weight)
        found = self.read(table, "results", OverTies(of_ties, k or math.inf, ideal))
        return pl.when(self.relevant > 0).then(found)


def warn_of_unscored(view: Totals, *, is_graded: bool) -> None:
    """A relevant row with no score is missing, which flatters a search that failed to find it."""
    rows, inputs = view.rows, view.rows.inputs
    if view.explains and rows.kind is SCORE and inputs.truth is not None:
        relevant = inputs.truth.values > 0 if is_graded else rows.is_positive_unmasked()
        if inputs.weight is not None:
            relevant &= inputs.weight.values.cast(pl.Float64) > 0
        view.warn(
            view.n(relevant & inputs.pred.values.is_null(), "unscored") > 0,
            "relevant rows with a null score are left out; retrieval=True counts them as missed",
        )
