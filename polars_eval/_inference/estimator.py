"""What `intervals` and `compare` share: the choice of a method, and the rules that hold for all."""

from collections.abc import Mapping, Sequence

import polars as pl

from polars_eval._inference.bootstrap import Bootstrap
from polars_eval._inference.estimate import Estimate, as_frame
from polars_eval._inference.methods import ClosedForm
from polars_eval._inference.row_methods import RowMethods
from polars_eval._inference.sample import RetainedRows
from polars_eval._inputs.arguments import Fraction, Resamples, Seed, checked
from polars_eval._inputs.columns import IntoColumn
from polars_eval._jobs.counts import rows_behind
from polars_eval._jobs.evaluation import Outcome, Scorecard
from polars_eval._jobs.notes import NO_NOTE, join_notes, note
from polars_eval._jobs.request import Request
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._progress import Progress, progress_bar
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.summary import Summary


class Estimator:
    """Of each model's `cards`: its own alone, or with the reference's for their difference."""

    def __init__(
        self,
        request: Request,
        cards: Mapping[str | None, Sequence[Scorecard]],
        closed_forms: Mapping[str, ClosedForm],
        method: str,
        level: float,
        cluster: IntoColumn | None,
        resamples: int,
        seed: int,
        counts: bool = False,
    ) -> None:
        self._request, self._cards = request, cards
        bootstrap = Bootstrap(
            checked("level", level, Fraction),
            checked("resamples", resamples, Resamples),
            checked("seed", seed, Seed),
        )
        self._methods = RowMethods(closed_forms, method, bootstrap, clustered=cluster is not None)
        clusters = None if cluster is None else request.column(cluster, "cluster")
        self._retained = RetainedRows(request, clusters, counts=counts)
        self._sizes = {model: rows_behind(own[0], counts) for model, own in cards.items()}
        self._work = [(model, name) for model, own in cards.items() for name in own[0].members]
        for model, name in self._work:
            if metrics := self._bound(model, name):
                self._methods.method_for(name, metrics)

    def result(self, summary: Summary, title: str) -> pl.DataFrame:
        """A row per group, model and metric."""
        rows = self._retained.of(summary)
        outcomes = {m: [card.outcomes(summary) for card in own] for m, own in self._cards.items()}

        def part(model: str | None, name: str, progress: Progress) -> pl.DataFrame:
            columns = _values(*(each[name] for each in outcomes[model]))
            values = summary.values.select(GROUP, **columns, n=self._sizes[model])
            is_defined = values["diff" if "diff" in columns else "value"].is_not_null()
            found = as_frame([Estimate()] * len(summary)).with_columns(method=NO_NOTE)
            if is_defined.any():
                sample = self._retained.sample(rows, len(summary), *self._bound(model, name))
                found = self._methods.estimate(name, sample, is_defined, progress)
            said = pl.coalesce("reason", join_notes([pl.col("warning"), pl.col("caveat")]))
            return values.hstack(found).with_columns(metric=pl.lit(name), note=note({name: said}))

        with progress_bar(title) as progress:
            parts = [(m, part(m, name, progress)) for m, name in progress.over(self._work)]
        return self._request.assemble(summary.frame, parts)

    def _bound(self, model: str | None, name: str) -> list[BoundMetric]:
        """None if it is a preset's member that a prediction does not fit."""
        cards = self._cards[model]
        return [card.bound[name] for card in cards] if all(name in c.bound for c in cards) else []


def _values(own: Outcome, reference: Outcome | None = None) -> dict[str, pl.Expr]:
    """The columns that need no method."""
    if reference is None:
        return {"value": own.number, "reason": own.reason, "warning": own.caveat}
    return {
        "value": own.number,
        "reference_value": reference.number,
        "diff": own.number - reference.number,
        "reason": pl.coalesce(own.reason, reference.reason + " (reference)"),
        "warning": pl.coalesce(own.caveat, reference.caveat),
    }
