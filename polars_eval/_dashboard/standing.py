"""A model's headline figures, beside those of the best constant guess on the same rows."""

from dataclasses import dataclass
from typing import Self

from polars_eval._dashboard.criteria import Criterion, as_metrics
from polars_eval._dashboard.effort import Effort
from polars_eval._dashboard.model import Model, named
from polars_eval._dashboard.study import Study
from polars_eval._inference.intervals import intervals
from polars_eval._reports.report import report


@dataclass(frozen=True)
class Figure:
    value: float | None = None
    baseline: float | None = None
    lower: float | None = None
    upper: float | None = None


@dataclass(frozen=True)
class Standing:
    """`notes` are the verbs' own, on values that are undefined or should not be trusted."""

    model: Model
    n: int
    n_positive: int | None
    figures: dict[str, Figure]
    notes: list[str]

    @classmethod
    def of(cls, model: Model, study: Study, effort: Effort, twin: Self | None) -> Self:
        """A `twin` has the same baseline, which is slow to find for the MAE."""
        criteria = [criterion for criterion in study.criteria if criterion.fits(model)]
        pred = {"own": named(model.inputs.pred)}  # the user's model may be called "baseline"
        found = model.run(report, pred=pred, metrics=as_metrics(criteria), baseline=not twin)
        own = found.row(0, named=True)
        constant = {c.title: twin[c].baseline if twin else found[c.title][1] for c in criteria}
        notes, bounds = (own["note"] or "").split("; "), {}
        if wanted := [c for c in criteria if c in effort.criteria and own[c.title] is not None]:
            found = model.run(intervals, metrics=as_metrics(wanted), resamples=effort.resamples)
            bounds = {title: ends for title, *ends in found["metric", "lower", "upper"].rows()}
            notes += found["note"].to_list()
        figures = {
            c.title: Figure(own[c.title], constant[c.title], *bounds.get(c.title, ()))
            for c in criteria
        }
        n_positive = own["n_positive"] if study.task == "binary" else None
        return cls(model, own["n"], n_positive, figures, list(filter(None, notes)))

    def __getitem__(self, criterion: Criterion) -> Figure:
        """Empty for a criterion that does not fit the model."""
        return self.figures.get(criterion.title, Figure())

    @property
    def has_one_class(self) -> bool:
        return self.n_positive in (0, self.n)


def standings_of(study: Study, effort: Effort) -> list[Standing]:
    found: list[Standing] = []
    for model in study.models:
        twin = next((each for each in found if each.model.is_judged_like(model)), None)
        found.append(Standing.of(model, study, effort, twin))
    return found
