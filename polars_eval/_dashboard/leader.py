"""Which model is ahead."""

from dataclasses import dataclass

import polars as pl

from polars_eval._dashboard.criteria import Criterion, as_metrics
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.standing import Standing
from polars_eval._dashboard.study import Study


@dataclass(frozen=True)
class Leader:
    """The best by the lead metric; among equals, the first.

    Attributes
    ----------
    values
        Of the models that have one, best first.
    rows_differ
        Whether the models' own figures may be of different rows.
    n_shared
        If the `values` are therefore of the rows that all have: how many.
    """

    standing: Standing
    values: dict[str, float]
    rows_differ: bool = False
    n_shared: int | None = None

    @classmethod
    def of(cls, standings: list[Standing], study: Study) -> "Leader":
        lead, by_name = study.lead, {each.model.name: each for each in standings}

        def by(
            values: dict[str, float], rows_differ: bool, n_shared: int | None = None
        ) -> "Leader":
            ranked = dict(sorted(values.items(), key=lambda item: -lead.gain(item[1])))
            return cls(by_name[next(iter(ranked or by_name))], ranked, rows_differ, n_shared)

        own = {name: v for name, each in by_name.items() if (v := each[lead].value) is not None}
        if len(own) < 2 or not study.paired:
            return by(own, len(own) > 1)
        # A model that skips the hard rows must not lead by that.
        rivals = [by_name[name].model for name in own]
        in_all = pl.all_horizontal(model.is_used for model in rivals)
        n = study.rows.select(in_all.sum()).item()
        if all(model.rows.height == n for model in rivals):
            return by(own, False)
        on_shared = {
            model.name: value
            for model in rivals
            if (value := _value_where(in_all, model, lead, study)) is not None
        }
        if len(on_shared) < len(own):
            return by(own, True)
        return by(
            on_shared,
            True,
            study.rows.select(study.design.size(study.inputs.weight, in_all)).item(),
        )

    @property
    def name(self) -> str:
        return self.standing.model.name

    @property
    def runner_up(self) -> str | None:
        return next(iter(list(self.values)[1:]), None)


def _value_where(kept: pl.Expr, model: Model, lead: Criterion, study: Study) -> float | None:
    pred = pl.when(kept).then(model.inputs.pred.values).alias(model.inputs.pred.name)
    value: float | None = model.report(as_metrics([lead]), frame=study.rows, pred=pred)[lead.title][
        0
    ]
    return value
