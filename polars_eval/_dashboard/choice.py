"""Each model's sweep, its best threshold and what its decisions cost."""

import math
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl

from polars_eval._dashboard.effort import Effort
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.study import Study
from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._reports.best_threshold import best_threshold
from polars_eval._reports.threshold_sweep import threshold_sweep

Row: TypeAlias = dict[str, Any]

SWEPT = ["precision", "recall", "fpr", "f1"]
POINTS = 10_000  # of a sweep of huge data


@dataclass(frozen=True)
class Choice:
    """`best` and `current` are rows of a sweep. A model of labels has only the latter.

    Attributes
    ----------
    held_out
        The cost, or else the F1, when each fold takes the best threshold of the others.
    ends
        The rows of flagging nothing and of flagging everything.
    """

    model: Model
    sweep: pl.DataFrame | None
    best: Row | None
    current: Row | None
    held_out: float | None
    ends: tuple[Row, Row]

    @classmethod
    def of(cls, model: Model, study: Study, effort: Effort) -> Self:
        def swept(**own: Any) -> pl.DataFrame:
            return model.run(threshold_sweep, metrics=SWEPT, cost=study.cost_argument, **own)

        current = None
        if model.decides and model.threshold is None:
            labels = swept(pred=model.flagged.cast(pl.Float64), thresholds=[1, 0, -1])
            nothing, current, everything = labels.to_dicts()
            if not model.ranks:
                return cls(model, None, None, current, None, (nothing, everything))

        sweep = swept()
        marked = [0, sweep.height - 1]
        if (best := _best_row(sweep, study)) is not None:
            marked.append(best)
        if model.threshold is not None:
            marked.append(_row_of(sweep, model, model.threshold))
            current = sweep.row(marked[-1], named=True)
        return cls(
            model,
            _thinned(sweep, marked) if effort.is_huge else sweep,
            None if best is None else sweep.row(best, named=True),
            current,
            _held_out(model, study),
            (sweep.row(0, named=True), sweep.row(-1, named=True)),
        )

    @property
    def cheapest(self) -> Row:
        """With costs: the best row, or the decisions as they are if there is no choice."""
        row = self.best or self.current
        assert row is not None
        return row

    @property
    def threshold(self) -> float | None:
        """The best, in few digits."""
        return None if self.best is None else self.model.cuts.shortest(self.best["threshold"])


def choices_of(study: Study, effort: Effort) -> list[Choice]:
    if study.task != "binary":
        return []
    return [Choice.of(m, study, effort) for m in study.models if m.ranks or study.cost is not None]


def _best_row(sweep: pl.DataFrame, study: Study) -> int | None:
    """As in `best_threshold`, which would sort the scores again."""
    gain = pl.col("f1") if study.cost is None else -pl.col("cost")
    is_best = gain >= gain.max() - ROUNDING * gain.max().abs()
    row: int | None = sweep.select(is_best.arg_true().first()).item()
    return row


def _row_of(sweep: pl.DataFrame, model: Model, threshold: float) -> int:
    """The row that flags the same cases."""
    passed = model.cuts.n_passed(threshold)
    if passed in (0, len(model.cuts.scores)):
        return 0 if passed else sweep.height - 1
    return int((sweep["threshold"] >= float(model.cuts.scores[passed])).sum())


def _held_out(model: Model, study: Study) -> float | None:
    if study.design.folds is None:
        return None
    goal = {"maximize": "f1"} if study.cost is None else {"minimize": "cost"}
    value: float | None = model.run(best_threshold, **goal, cost=study.cost_argument)["held_out"][0]
    return value


def _thinned(sweep: pl.DataFrame, marked: list[int]) -> pl.DataFrame:
    """Rows at even steps of both classes, so that a rare one is drawn as finely as the other."""
    kept = [np.array(marked)]
    for count in ("tp", "fp"):
        found = sweep[count].to_numpy()
        kept.append(found.searchsorted(np.linspace(0, found[-1], math.ceil(POINTS / 2))))
    return sweep[np.unique(np.concatenate(kept))]
