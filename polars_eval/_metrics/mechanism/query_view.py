"""The view for formulas over the results of one query."""

import math
from collections.abc import Callable
from functools import cached_property

import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._inputs import numbers
from polars_eval._inputs.predictions import RETRIEVED, SCORE
from polars_eval._messages import CAST, kwarg
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.result_list import NOT_RETRIEVED, OverTies, ResultList, Ties

_UNJUDGED = "unjudged, since no row has a truth"


class Query(Totals):
    """The view of one query's results: a grade of relevance, and a score that ranks the rows."""

    @cached_property
    def gain(self) -> pl.Expr:
        """Each row's grade. Under trec_eval's rules, a null or negative grade counts as 0."""
        truth = self.rows.truth
        if not (truth.is_number or truth.is_boolean):
            raise truth.wrong_type(
                "grades of relevance: numbers or Booleans", CAST + " or compare it"
            )
        grade = numbers.number(truth)
        if self.rows.kind is RETRIEVED:
            if self.explains:
                n_judged = self.n(truth.values.is_not_null(), "judged")
                self.explain((n_judged == 0) & (self.total > 0), _UNJUDGED)
            return self.rows.masked(grade.fill_null(0.0).clip(lower_bound=0.0))
        as_zero = "for a search, pass " + kwarg("retrieval", True) + ", which counts it as 0"
        truth.forbid(grade < 0, "but relevance must be 0 or more", "shift it", as_zero)
        return grade

    @property
    def relevant(self) -> pl.Expr:
        """The weight of the relevant rows, retrieved or not."""
        return self.count(self.gain > 0, "relevant")

    def over_ties(
        self, of_ties: Callable[[Ties, float], Floats], k: int | None, *, ideal: bool = False
    ) -> pl.Expr:
        """Sums `of_ties` over the runs of equal scores. It is null if no row is relevant.

        With `ideal`, the rows are ranked by their gain, as a perfect model would rank them.
        """
        score = numbers.score(self.rows.pred).fill_null(NOT_RETRIEVED)
        table = ResultList({"gain": self.gain, "score": score}, self.rows.weight)
        found = self.read(table, "results", OverTies(of_ties, k or math.inf, ideal))
        return pl.when(self.relevant > 0).then(found)


def warn_of_nulls(view: Totals, *, is_graded: bool) -> None:
    """Adds notes where null scores or truths suggest that `retrieval=True` is needed.

    Without that option a row with a null is left out, which flatters a search.
    """
    rows, inputs = view.rows, view.rows.inputs
    if not view.explains or rows.kind is not SCORE or inputs.truth is None:
        return
    weighs = pl.lit(True) if inputs.weight is None else inputs.weight.values.cast(pl.Float64) > 0
    relevant = inputs.truth.values > 0 if is_graded else rows.is_positive_unmasked()
    # Summaries store this whatever the call looks like, since a roll-up by query may follow.
    n_unscored = view.n(relevant & weighs & inputs.pred.values.is_null(), "unscored")
    if is_graded or inputs.looks_like_search:
        view.warn(
            n_unscored > 0,
            "relevant rows with a null score are left out",
            kwarg("retrieval", True) + " counts them as missed",
        )
        is_unjudged = inputs.truth.values.is_null() & weighs & inputs.pred.values.is_not_null()
        has_unjudged = view.n(is_unjudged, "unjudged") > 0
        view.warn(
            has_unjudged,
            "rows with a null truth are left out, so the rest move up",
            "if they are the unjudged results of a search, "
            + kwarg("retrieval", True)
            + " counts them as not relevant",
        )
        view.explain(has_unjudged & (view.total == 0) & (n_unscored == 0), _UNJUDGED)
