"""How the rows came about, which decides how much a metric of them varies."""

from collections.abc import Sequence
from typing import Any, cast

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.counts import counts_as_weight
from polars_eval._jobs.evaluation import Evaluation, Scorecard
from polars_eval._jobs.metric_set import Metrics
from polars_eval._jobs.notes import NO_NOTE, as_note, join_notes
from polars_eval._jobs.per_unit import PerUnit
from polars_eval._jobs.repeats import FORGOTTEN_FOLDS, Repeats, is_ungrouped_column
from polars_eval._jobs.request import Columns, ForMetrics, Request
from polars_eval._messages import arg, kwarg
from polars_eval._statistics.summary import GroupSummary


class ForInference(ForMetrics, total=False):
    """The shared arguments of a verb that gives intervals."""

    cluster: IntoColumn | None
    counts: IntoColumn | None
    folds: IntoColumn | None
    repeats: IntoColumn | None
    per: Columns | None
    if_undefined: float | None


class Design:
    """The arguments of an inference verb that say how its rows were sampled.

    Attributes
    ----------
    request, evaluation
        The columns that the verb reads, and its metrics bound to its models.
    cluster, fold
        The columns of `cluster=` and `folds=`, if they were named.
    has_counts
        Whether the weights are counts of identical rows, and not sampling weights.
    repeats, units
        What `repeats=` and `per=` ask for.
    """

    def __init__(
        self,
        frame: pl.LazyFrame,
        given: ForInference,
        metrics: Metrics,
        approx_bins: int | None = None,
    ) -> None:
        own: dict[str, Any] = dict(given)
        shared = {name: own.pop(name) for name in given if name in ForMetrics.__annotations__}
        shared = counts_as_weight(shared, own.get("counts"))
        request = self.request = Request(frame, **cast(ForMetrics, shared), approx_bins=approx_bins)
        self.cluster, self.fold = (
            None if own.get(name) is None else request.column(own[name], name)
            for name in ("cluster", "folds")
        )
        self.has_counts = own.get("counts") is not None
        self.repeats = Repeats(request, own.get("repeats"))
        self.units = PerUnit.of(request, own.get("per"), own.get("if_undefined"))
        if self.units and self.has_counts:
            raise InputError(
                "With " + arg("per") + ", units are sampled, not rows",
                "pass the counts as " + kwarg("weight"),
            )
        self.evaluation = Evaluation(request, metrics)
        if self.units:
            self.units.expect(self.evaluation)
        if self.fold:
            self.evaluation.only.append(self.fold.values.is_not_null())

    def paired(
        self, models: Sequence[str | None], *, skip_absent_models: bool = False
    ) -> dict[str | None, Scorecard]:
        """Makes these models' scorecards on the rows that they all have.

        With `if_undefined`, each model keeps its own rows. Otherwise a row that one model lacks
        could make a unit undefined for another, which would then be charged for it.
        """
        if self.units and self.units.if_undefined is not None:
            cards = self.evaluation.scorecards()
            return {model: cards[model] for model in models}
        paired = self.evaluation.paired(models, skip_absent_models=skip_absent_models)
        return dict(zip(models, paired, strict=True))

    @property
    def is_out_of_fold(self) -> bool:
        return bool(self.fold or self.repeats.keys)

    def notes(self, summary: GroupSummary) -> pl.Expr:
        """Notes a fold or repeat column that was not named, and weights that `per` ignores."""
        has_forgotten = not self.fold and is_ungrouped_column("fold", self.request)
        folds = as_note(FORGOTTEN_FOLDS) if has_forgotten else NO_NOTE
        weights = self.units.note(summary) if self.units else NO_NOTE
        return join_notes([folds, self.repeats.note(summary), weights])
