"""A model's headline figures, beside those of the best constant guess on the same rows."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from polars_eval._dashboard.criteria import AUC, F1, Criterion, as_metrics
from polars_eval._dashboard.effort import Effort
from polars_eval._dashboard.model import Model, named
from polars_eval._dashboard.study import Study
from polars_eval._inference.intervals import intervals
from polars_eval._inputs.rows import Rows


@dataclass(frozen=True)
class Figure:
    value: float | None = None
    baseline: float | None = None
    lower: float | None = None
    upper: float | None = None

    def covers(self, value: float) -> bool:
        return (
            self.lower is not None and self.upper is not None and self.lower <= value <= self.upper
        )

    @property
    def margin(self) -> float:
        """Half the width of the interval."""
        assert self.lower is not None
        assert self.upper is not None
        return (self.upper - self.lower) / 2


@dataclass(frozen=True)
class Standing:
    """`notes` pair a title with a verb's remark on a value that is undefined or doubtful.

    `methods` has the method of each criterion's interval.
    """

    model: Model
    n: int
    n_positive: int | None
    figures: dict[str, Figure]
    notes: list[tuple[str, str]]
    methods: dict[str, str]

    @classmethod
    def of(cls, model: Model, study: Study, effort: Effort, twin: Self | None) -> Self:
        """A `twin` has the same baseline, which is slow to find for the MAE."""
        criteria = [criterion for criterion in study.criteria if criterion.fits(model)]
        pred = {"own": named(model.inputs.pred)}  # the user's model may be called "baseline"
        found = model.report(as_metrics(criteria), pred=pred, baseline=not twin)
        own = found.row(0, named=True)
        constant = {c.title: twin[c].baseline if twin else found[c.title][1] for c in criteria}
        if F1 in criteria and not twin:
            constant[F1.title] = _f1_of_flagging_everything(model)
        found = effort.run(model, intervals, criteria)
        notes = found["metric", "remark"].drop_nulls().rows()
        found = found.drop_nulls("value")
        bounds = {title: ends for title, *ends in found["metric", "lower", "upper"].rows()}
        methods = dict(found["metric", "method"].drop_nulls().rows())
        figures = {
            c.title: Figure(own[c.title], constant[c.title], *bounds.get(c.title, ()))
            for c in criteria
        }
        n_positive = own["n_positive"] if study.task == "binary" else None
        return cls(model, own["n"], n_positive, figures, notes, methods)

    def __getitem__(self, criterion: Criterion) -> Figure:
        """Empty for a criterion that does not fit the model."""
        return self.figures.get(criterion.title, Figure())

    @property
    def has_one_class(self) -> bool:
        return self.n_positive in (0, self.n)

    def beats_guessing(self, criterion: Criterion) -> bool:
        """Whether the figure and its whole interval are better than the baseline."""
        figure = self[criterion]
        baseline = 0.5 if criterion is AUC else figure.baseline
        if figure.value is None or baseline is None:
            return False
        return criterion.gain(figure.value - baseline) > 0 and not figure.covers(baseline)


def _f1_of_flagging_everything(model: Model) -> float | None:
    """No constant does better. A report's baseline is the commoner class, whose F1 is often 0."""
    positive = pl.when(Rows(model.inputs).is_positive()).then(model.share).sum()
    rate: float = model.rows.select(positive / model.share.sum()).item()
    return 2 * rate / (1 + rate) if rate else None


def standings_of(study: Study, effort: Effort) -> list[Standing]:
    found: list[Standing] = []
    for model in study.models:
        twin = next((each for each in found if each.model.is_judged_like(model)), None)
        found.append(Standing.of(model, study, effort, twin))
    return found
