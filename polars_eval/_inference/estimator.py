"""What `intervals` and `compare` share: the choice of a method, and the rules that hold for all."""

from collections.abc import Mapping, Sequence

import polars as pl

from polars_eval._inference.bootstrap import Bootstrap
from polars_eval._inference.estimate import Estimate, as_frame
from polars_eval._inference.methods import ClosedForm
from polars_eval._inference.sample import RetainedRows, Sample
from polars_eval._inference.support import shortage
from polars_eval._inputs.arguments import Fraction, Resamples, Seed, checked
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError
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
    ) -> None:
        if cluster is not None and method in closed_forms:
            raise InputError(
                f"method={method!r} needs independent rows; with cluster=, use 'bootstrap'."
            )
        self._request, self._cards, self._method = request, cards, method
        self._closed_forms = closed_forms if cluster is None else {}
        self._bootstrap = Bootstrap(
            checked("level", level, Fraction),
            checked("resamples", resamples, Resamples),
            checked("seed", seed, Seed),
        )
        clusters = None if cluster is None else request.column(cluster, "cluster")
        self._retained = RetainedRows(request, clusters)
        self._sizes = {model: own[0].n() for model, own in cards.items()}
        self._work = [(model, name) for model, own in cards.items() for name in own[0].members]
        for model, name in self._work:
            if metrics := self._bound(model, name):
                self._method_for(name, metrics)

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
                found = self._estimate(name, sample, is_defined, progress)
            said = pl.coalesce("reason", join_notes([pl.col("warning"), pl.col("caveat")]))
            return values.hstack(found).with_columns(metric=pl.lit(name), note=note({name: said}))

        with progress_bar(title) as progress:
            parts = [(m, part(m, name, progress)) for m, name in progress.over(self._work)]
        return self._request.assemble(summary.frame, parts)

    def _bound(self, model: str | None, name: str) -> list[BoundMetric]:
        """None if it is a preset's member that a prediction does not fit."""
        cards = self._cards[model]
        return [card.bound[name] for card in cards] if all(name in c.bound for c in cards) else []

    def _method_for(self, name: str, metrics: Sequence[BoundMetric]) -> str:
        fitting = [m for m, form in self._closed_forms.items() if all(map(form.fits, metrics))]
        if self._method == "auto":
            return next(iter(fitting), "bootstrap")
        if self._method not in (*fitting, "bootstrap"):
            raise InputError(
                f"method={self._method!r} serves {self._closed_forms[self._method].serves}, "
                f"not {name!r}; use method='auto'."
            )
        return self._method

    def _estimate(
        self, name: str, sample: Sample, is_defined: pl.Series, progress: Progress
    ) -> pl.DataFrame:
        """The COLUMNS and the `method`, for each group."""
        method = self._method_for(name, sample.metrics)
        form = self._closed_forms.get(method)
        is_safe = form and form.suits_small_samples
        lacking = pl.select(too_few=NO_NOTE, few=NO_NOTE) if is_safe else shortage(sample)
        wanted = is_defined & lacking["too_few"].is_null()
        if form:
            found = form.estimate(sample, self._bootstrap.level)
        else:
            found = self._bootstrap.estimate(sample, wanted, progress)
        found = pl.concat([as_frame([]), found], how="diagonal")

        low, high = sample.metrics[0].declared.bounds
        if len(sample.metrics) == 2:
            low, high = low - high, high - low
        found = found.select(
            pl.when(wanted).then(pl.col("lower", "upper").clip(low, high)),
            pl.when(wanted).then("p_value"),
            "caveat",
        )
        few = pl.when(pl.col("lower").is_not_null()).then(lacking["few"])
        caveat = pl.coalesce(lacking["too_few"], few, "caveat")
        return found.with_columns(caveat=caveat, method=pl.lit(method))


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
