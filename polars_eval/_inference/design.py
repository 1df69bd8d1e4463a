"""How the rows came about, which decides how much a metric of them varies."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import polars as pl

from polars_eval._inference.error_terms import TIME
from polars_eval._inference.sample import RetainedRows
from polars_eval._inference.undeclared import Suspect, suspects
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
from polars_eval._periods import check_time_type
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.units import CLUSTER


class ForInference(ForMetrics, total=False):
    """The shared arguments of a verb that gives intervals."""

    cluster: Columns | None
    time: IntoColumn | None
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
    cluster, time, fold
        The columns of `cluster=`, `time=` and `folds=`, if they were named.
    keys
        The columns that tell apart the groups to estimate in. A verb may add to the request's.
    suspects
        Columns that the call does not name, but by which its rows may depend on each other.
    has_counts
        Whether the weights are counts of identical rows, and not sampling weights.
    repeats, units
        What `repeats=` and `per=` ask for.
    """

    def __init__(
        self,
        frame: pl.LazyFrame,
        given: Mapping[str, Any],
        metrics: Metrics,
        approx_bins: int | None = None,
        *,
        takes_repeats: bool = True,
    ) -> None:
        own: dict[str, Any] = dict(given)
        shared = {name: own.pop(name) for name in given if name in ForMetrics.__annotations__}
        shared = counts_as_weight(shared, own.get("counts"))
        request = self.request = Request(frame, **cast(ForMetrics, shared), approx_bins=approx_bins)
        self.cluster, self.keys = request.cluster(own.get("cluster")), request.keys
        self.time, self.fold = (
            None if own.get(name) is None else request.column(own[name], name)
            for name in ("time", "folds")
        )
        if self.time:
            check_time_type(self.time)
        self.suspects: dict[str, Suspect] = {}
        self.has_counts = own.get("counts") is not None
        self.repeats = Repeats(request, own.get("repeats"), advises=takes_repeats)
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

    def look_for_dependence(self, method: str = "auto", *, takes_time: bool = True) -> None:
        """Selects the `suspects`. Call it once the verb has selected all of its own columns.

        A method that keeps no rows has none.
        """
        if method in ("streaming", "corrected_t"):
            return
        found = suspects(self.request, self.fold, time=self.time, takes_time=takes_time)
        self.suspects = {f"_suspect {at}": suspect for at, suspect in enumerate(found)}

    def retained_rows(self) -> RetainedRows:
        """Has the plan keep the rows, with the clusters, times and suspects that group them."""
        named = {CLUSTER: self.cluster, TIME: self.time}
        groupings = {name: column for name, column in named.items() if column}
        groupings |= {name: suspect.column for name, suspect in self.suspects.items()}
        return RetainedRows(self.request, groupings, counts=self.has_counts)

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
