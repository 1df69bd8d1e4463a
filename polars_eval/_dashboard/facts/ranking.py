"""The models' figures, their order by the lead criterion, and how sure that order is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from polars_eval._dashboard.facts import estimates
from polars_eval._dashboard.facts.criteria import COST, Criterion
from polars_eval._dashboard.facts.estimates import SIGNIFICANT, Figure, differences, estimate
from polars_eval._dashboard.facts.model import Model
from polars_eval._dashboard.facts.operating_points import OperatingPoint
from polars_eval._dashboard.facts.study import Study
from polars_eval._inference.leaderboard import leaderboard
from polars_eval._metrics.mechanism.declaration import oriented
from polars_eval.plot._text import distinct


@dataclass(frozen=True)
class Scores:
    """One model's figures by the name of their criterion, and the rows or units behind them."""

    figures: dict[str, Figure]
    methods: set[str]
    n: int
    n_units: int | None

    @classmethod
    def of(cls, model: Model, study: Study) -> Self:
        found = estimate(study, model, study.criteria)
        figures = {row["metric"]: Figure.of(row) for row in found.iter_rows(named=True)}
        first = found.row(0, named=True)
        return cls(figures, {*found["method"].drop_nulls()}, first["n"], first.get("n_units"))

    def __getitem__(self, criterion: Criterion) -> Figure:
        """The figure, which is empty if the criterion does not fit the model."""
        return self.figures.get(criterion.name, Figure())


@dataclass(frozen=True)
class Lead:
    """How much better the leader is than one rival, and whether that is beyond chance.

    `is_fragile` says that a few rows decide the comparison. `values` are the two that were
    compared, the leader's first. With units, they leave out those where either is undefined.
    """

    gain: Figure
    is_clear: bool = False
    is_fragile: bool = False
    values: tuple[float, float] | None = None

    @classmethod
    def of(cls, row: Mapping[str, Any], criterion: Criterion) -> Self:
        """Reads a row of `compare`, in which the leader is the reference."""
        if row["diff"] is None:
            return cls(Figure())
        lower = upper = None
        if criterion.has_direction and None not in (row["lower"], row["upper"]):
            lower, upper = sorted(criterion.gain(0, row[end]) for end in ("lower", "upper"))
        gain = Figure(criterion.gain(row["reference_value"], row["value"]), lower, upper)
        p_value = row["p_adjusted"]
        is_clear = row["verdict"] == "worse" and p_value is not None and p_value < SIGNIFICANT
        return cls(
            gain, is_clear, bool(row["is_dominated"]), (row["reference_value"], row["value"])
        )


@dataclass(frozen=True)
class Ranking:
    """The models that have a value of the lead criterion, best first.

    Attributes
    ----------
    leads
        The first model's lead over each other one, by that one's name.
    after_selection
        Among three or more, the first one's value corrected for having been picked.
    undeclared
        The verbs' note on rows that depend on each other in a way that the call did not name.
    """

    order: list[Model]
    leads: dict[str, Lead]
    after_selection: float | None = None
    undeclared: str | None = None

    @classmethod
    def of(cls, study: Study, models: Sequence[Model], scores: Mapping[str, Scores]) -> Self:
        criterion = study.lead
        values = {m: v for m in models if (v := scores[m.name][criterion].value) is not None}
        # Among equals a rule comes first, since a model must save something to be worth having.
        order = sorted(
            values,
            key=lambda m: (
                -float(f"{oriented(criterion.declared.better, values[m]):.11g}"),
                m.kind != "rule",
            ),
        )
        if not order:
            return cls([], {})
        leader, *rivals = order
        notes, leads = [], {rival.name: Lead(Figure()) for rival in rivals}
        if rivals and can_compare(study, criterion):
            found = differences(study, leader, rivals, [criterion], suspicious=True)
            leads = {row["model"]: Lead.of(row, criterion) for row in found.iter_rows(named=True)}
            notes.append(found["undeclared"][0])
        elif study.suspects:
            notes.append(estimate(study, leader, [criterion], suspicious=True)["undeclared"][0])
        ranking = cls(order, leads, undeclared=next(filter(None, notes), None))
        is_affordable = estimates.n_predictions(study) <= estimates.LARGE  # it always resamples
        if study.paired and is_affordable and sum(m.kind != "rule" for m in order) > 2:
            return ranking._allowing_for_selection(study)
        return ranking

    def _allowing_for_selection(self, study: Study) -> Self:
        """A model that either `compare` or `leaderboard` cannot rule out could be the best."""
        models = [estimates.as_scored(study, model, study.lead) for model in self.order]
        arguments = estimates.together(study, models) | estimates.affordable(study)
        board = study.run(models[0], leaderboard, metric=study.lead.metric, **arguments)
        ruled_out = board.filter(~pl.col("could_be_best"))["model"]
        leads = {
            name: replace(lead, is_clear=lead.is_clear and name in ruled_out)
            for name, lead in self.leads.items()
        }
        is_same = board["model"][0] == self.order[0].name
        return replace(
            self, leads=leads, after_selection=board["after_selection"][0] if is_same else None
        )


def can_compare(study: Study, criterion: Criterion) -> bool:
    """A count or a sum says nothing about models that have different rows."""
    return study.paired or bool(study.design.units) or not criterion.declared.depends_on_size


def cheapest_rule(study: Study, point: OperatingPoint) -> list[Model]:
    """If the cost leads: flagging nothing or flagging everything, whichever costs less."""
    if study.lead is not COST:
        return []
    flags_all = point.sweep["cost"][-1] < point.sweep["cost"][0]
    name = "flagging everything" if flags_all else "flagging nothing"
    name = distinct([*(model.name for model in study.models), name])[-1]
    rule = point.model.tuned_to(-math.inf if flags_all else math.inf)
    return [replace(rule, name=name, kind="rule", is_tuned=False)]
