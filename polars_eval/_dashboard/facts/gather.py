"""All the facts of a page. Each is worked out when a section first asks for it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import polars as pl

from polars_eval._dashboard.facts import trends
from polars_eval._dashboard.facts.breakdown import Breakdown, Finding, Loss
from polars_eval._dashboard.facts.criteria import (
    AUC,
    COST,
    ECE,
    F1,
    LOG_LOSS,
    RECALL,
    SPECIFICITY,
    Criterion,
    coverage_for,
    nominal_of,
)
from polars_eval._dashboard.facts.estimates import Figure, differences, estimate
from polars_eval._dashboard.facts.groupings import Grouping, groupings_of
from polars_eval._dashboard.facts.model import Model, named
from polars_eval._dashboard.facts.operating_points import OperatingPoint
from polars_eval._dashboard.facts.ranking import Lead, Ranking, Scores, can_compare, cheapest_rule
from polars_eval._dashboard.facts.study import Study
from polars_eval._inputs.rows import Rows
from polars_eval._reports.classes import class_report
from polars_eval._reports.report import report

ROUNDING = 1e-9


class Facts:
    """What a page knows about a study that has at least one model.

    Attributes
    ----------
    points, scores
        Each model's operating point, if the task is binary, and its figures at that point.
    models
        The models, best first. Those without a value of the lead criterion come last.
    leader
        The first of them, which the summary is about even if a rule costs less.
    """

    def __init__(self, study: Study) -> None:
        self.points: dict[str, OperatingPoint] = {}
        rules: list[Model] = []
        if study.task == "binary":
            self.points = {model.name: OperatingPoint.of(model, study) for model in study.models}
            study = replace(study, models=[point.model for point in self.points.values()])
            rules = cheapest_rule(study, self.points[study.models[0].name])
        self.study, everyone = study, [*study.models, *rules]
        self.scores = {model.name: Scores.of(model, study) for model in everyone}
        self.ranking = Ranking.of(study, everyone, self.scores)
        self._ranked = [model for model in self.ranking.order if model.kind != "rule"]
        self.models = list(dict.fromkeys([*self._ranked, *study.models]))
        self.leader = self.models[0]
        self._periods, self._segments = groupings_of(study) if self._ranked else (None, [])

    def __getitem__(self, criterion: Criterion) -> Figure:
        """The leader's figure."""
        return self.scores[self.leader.name][criterion]

    @cached_property
    def n_of_each_class(self) -> tuple[int, int] | None:
        """The leader's numbers of positive and of negative rows, if the task is binary."""
        if self.study.task != "binary":
            return None
        design, model = self.study.design, self.leader
        counts = self.study.rows.select(
            positive=design.n_rows(model.is_used & model.is_positive),
            negative=design.n_rows(model.is_used & ~model.is_positive),
        )
        return counts["positive"][0], counts["negative"][0]

    @property
    def has_one_class(self) -> bool:
        if self.study.task == "multiclass":
            return self.classes.filter(pl.col("support") > 0)["label"].n_unique() < 2
        return 0 in (self.n_of_each_class or ())

    @cached_property
    def positive_share(self) -> float:
        """The weighted share of the leader's rows that are positive."""
        row = self.points[self.leader.name].current
        return float((row["tp"] + row["fn"]) / sum(row[c] for c in ("tp", "fp", "fn", "tn")))

    @cached_property
    def baseline(self) -> dict[str, float | None]:
        """The figures of the best constant guess on the leader's rows, by criterion.

        There are none with units, since a constant for each unit is chosen with hindsight.
        """
        study, model = self.study, self.leader
        if study.task is None or study.design.units:
            return {}
        metrics = {c.name: c.metric for c in study.criteria if c is not COST and c.fits(model)}
        rows = study.rows.filter(model.is_used)
        pred = {"own": named(model.inputs.pred)}  # the model itself may be called "baseline"
        found = study.run(model, report, frame=rows, pred=pred, metrics=metrics, baseline=True)
        values = {name: found[name][1] for name in metrics}
        for name, (own, guess) in ((name, found[name]) for name in metrics):
            if own and guess and abs(guess) < ROUNDING * abs(own):  # as the mean's bias is
                values[name] = 0.0
        for rule in (each for each in self.ranking.order if each.kind == "rule"):
            values[COST.name] = self.scores[rule.name][COST].value
        if F1 in study.criteria and study.task == "binary":
            # A report guesses the commoner class, but flagging everything has the best F1.
            values[F1.name] = 2 * self.positive_share / (1 + self.positive_share)
        return values

    def beats_guessing(self, criterion: Criterion, model: Model | None = None) -> bool | None:
        """Whether the leader's whole interval, or a model's, beats the baseline, if known."""
        figure = self.scores[(model or self.leader).name][criterion]
        guess = self.baseline.get(criterion.name)
        if figure.value is None or guess is None or not criterion.has_direction:
            return None
        is_sure = figure.lower is None or figure.excludes(guess)
        return criterion.gain(figure.value, guess) > 0 and is_sure

    def leads_over_next(self, wanted: Sequence[Criterion]) -> dict[str, Lead]:
        """The leader's gain over the next model, on those of the criteria that suit both."""
        study, pair = self.study, self._ranked[:2]
        criteria = {c.name: c for c in wanted if all(map(c.fits, pair)) and can_compare(study, c)}
        if len(pair) < 2 or not criteria:
            return {}
        found = differences(study, pair[0], pair[1:], list(criteria.values()))
        return {r["metric"]: Lead.of(r, criteria[r["metric"]]) for r in found.to_dicts()}

    @cached_property
    def watched(self) -> list[Criterion]:
        """The criteria on which the leader is searched for weak spots, the plainest first.

        The cost is none of them, since it also rises with the amounts at stake.
        """
        study = self.study
        wanted = [RECALL, SPECIFICITY, study.lead, AUC] if study.task == "binary" else [study.lead]
        return [
            c
            for c in dict.fromkeys(wanted)
            if c in study.criteria and c is not COST and c.fits(self.leader)
            if study.design.units or not c.declared.depends_on_size
        ]

    @cached_property
    def segments(self) -> list[Breakdown]:
        """The breakdown by all `by` columns but the periods, and then by each of them."""
        return [*map(self._breakdown, self._segments)]

    @cached_property
    def periods(self) -> Breakdown | None:
        return self._breakdown(self._periods) if self._periods else None

    @cached_property
    def recent_loss(self) -> Loss | None:
        if self._periods is None:
            return None
        return trends.recent_loss(self.study, self._periods, self._ranked)

    @cached_property
    def declines(self) -> list[Finding]:
        if self._periods is None:
            return []
        # Probabilities can go wrong while their order holds.
        has_loss = LOG_LOSS in self.study.criteria and LOG_LOSS.fits(self.leader)
        watched = list(dict.fromkeys(self.watched + [LOG_LOSS] * has_loss))
        segments = next(iter(self._segments), None)
        return trends.declines(self.study, self._periods, segments, self.leader, watched)

    @cached_property
    def calibration_error(self) -> Figure:
        """The leader's ECE, with the bounds for independent rows, which noise does not inflate."""
        if not self.leader.has_probabilities or self.study.design.units:
            return Figure()
        design = replace(self.study.design, cluster=None, time=None)
        found = estimate(replace(self.study, design=design), self.leader, [ECE])
        return Figure.of(found.row(0, named=True))

    @cached_property
    def excess_probability(self) -> float:
        """How far the leader's mean probability is above the share of cases that bear it out.

        Among many classes, it is the probability of the class that it picks.
        """
        study, model, rows = self.study, self.leader, Rows(self.leader.inputs)
        if study.task == "binary":
            excess = rows.probability() - model.is_positive.cast(pl.Float64)
        else:
            read = rows.class_probabilities
            excess = read.of(read.predicted) - (read.predicted == read.actual).cast(pl.Float64)
        own: dict[str, Any] = dict.fromkeys(("truth", "positive", "threshold", "classes"))
        pred = pl.when(model.is_used).then(excess).alias("excess")
        return float(study.run(model, report, pred=pred, metrics="mean", **own)["mean"][0])

    @cached_property
    def coverage(self) -> tuple[Figure, float] | None:
        """The share of actual values in the leader's forecast range, and the share it should be."""
        study, inputs = self.study, self.leader.inputs
        criterion = coverage_for(study.criteria, inputs.quantiles)
        if criterion is None or not (inputs.truth and inputs.pred.is_nested):
            return None
        found = estimate(study, self.leader, [criterion])
        return Figure.of(found.row(0, named=True)), nominal_of(criterion, inputs.quantiles)

    @cached_property
    def classes(self) -> pl.DataFrame:
        """The `class_report` of the first two models."""
        return self.of_each(class_report, self.models[:2])

    @cached_property
    def units(self) -> pl.DataFrame | None:
        """The `report` of the lead criterion by unit, for the first two models."""
        study, units = self.study, self.study.design.units
        if units is None or len(self._ranked) < 2 or not study.paired:
            return None
        own: dict[str, Any] = dict.fromkeys(("per", "if_undefined"))
        own["by"] = {f"unit {n}": column.values for n, column in enumerate(units.columns)}
        found = self.of_each(report, self.models[:2], metrics={"value": study.lead.metric}, **own)
        if units.if_undefined is None:
            return found
        return found.with_columns(pl.col("value").fill_null(units.if_undefined))

    def of_each(self, verb: Any, models: list[Model], **own: Any) -> pl.DataFrame:
        """A verb's results for these models, in one frame."""
        return pl.concat((self.study.run(m, verb, **own) for m in models), how="diagonal_relaxed")

    def _breakdown(self, grouping: Grouping) -> Breakdown:
        overall = self.scores[self.leader.name]
        return Breakdown.of(self.study, grouping, self._ranked, overall, self.watched)
