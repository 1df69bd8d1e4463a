"""Which model is ahead."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from polars_eval._dashboard.criteria import Criterion, as_metrics
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.standing import Standing
from polars_eval._dashboard.study import Study
from polars_eval._reports.report import report


@dataclass(frozen=True)
class Leader:
    """The best by one criterion; among equals, the first.

    Attributes
    ----------
    rows_differ
        Whether the models' own figures may be of different rows.
    shared
        If they were therefore ranked on the rows that all have: how many, and its value there.
    """

    standing: Standing
    rows_differ: bool = False
    shared: tuple[int, float] | None = None

    @classmethod
    def of(cls, standings: list[Standing], lead: Criterion, study: Study) -> Self:
        rivals = [(each, value) for each in standings if (value := each[lead].value) is not None]
        if not rivals:
            return cls(standings[0])
        best, _ = max(rivals, key=lambda rival: lead.gain(rival[1]))
        if not study.paired:
            return cls(best, rows_differ=len(rivals) > 1)
        # A model that skips the hard rows must not lead by that.
        in_all = pl.all_horizontal(each.model.is_used for each, _ in rivals)
        n = study.rows.select(in_all.sum()).item()
        if all(each.n == n for each, _ in rivals):
            return cls(best)
        on_shared = [
            (each, value)
            for each, _ in rivals
            if (value := _value_where(in_all, each.model, lead, study)) is not None
        ]
        if len(on_shared) < len(rivals):
            return cls(best, rows_differ=True)
        best, value = max(on_shared, key=lambda rival: lead.gain(rival[1]))
        return cls(best, rows_differ=True, shared=(n, value))

    @property
    def name(self) -> str:
        return self.standing.model.name


def _value_where(kept: pl.Expr, model: Model, lead: Criterion, study: Study) -> float | None:
    pred = pl.when(kept).then(model.inputs.pred.values).alias(model.inputs.pred.name)
    found = model.run(report, frame=study.rows, pred=pred, metrics=as_metrics([lead]))
    value: float | None = found[lead.title].item()
    return value
