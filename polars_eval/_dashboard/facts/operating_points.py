"""Each model's operating point: the threshold at which the whole page takes it."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl

from polars_eval._dashboard.facts.cuts import Cuts
from polars_eval._dashboard.facts.model import Model
from polars_eval._dashboard.facts.study import Study
from polars_eval._inputs.rows import DEFAULT_THRESHOLD, Rows
from polars_eval._reports.best_threshold import best_threshold
from polars_eval._reports.threshold_sweep import threshold_sweep

Row: TypeAlias = dict[str, Any]

SWEPT = ["recall", "precision", "fpr", "f1"]
LONGEST_SWEEP, THINNED_SWEEP = 250_000, 10_000


@dataclass(frozen=True)
class OperatingPoint:
    """A model at the caller's threshold, or else at its cheapest, or else at its best F1.

    Attributes
    ----------
    current
        The row of `threshold_sweep` at the operating point.
    best
        The row of `best_threshold`, with its threshold in few digits. Labels have none.
    sweep
        The rows of `threshold_sweep`. If `is_thinned`, only some of them.
    """

    model: Model
    current: Row
    sweep: pl.DataFrame
    best: Row | None = None
    cuts: Cuts | None = None
    is_thinned: bool = False

    @classmethod
    def of(cls, model: Model, study: Study) -> Self:
        shared: Row = {"metrics": SWEPT, "cost": study.cost_argument}
        if not model.has_scores:
            flags = pl.when(model.is_used).then(model.is_flagged.cast(pl.Float64))
            sweep = study.run(model, threshold_sweep, pred=flags, thresholds=[1, 0, -1], **shared)
            return cls(model, sweep.row(1, named=True), sweep)

        goal: Row = {"maximize": "f1"} if study.cost is None else {"minimize": "cost"}
        best = study.run(model, best_threshold, **shared, **goal).row(0, named=True)
        sweep, cuts = study.run(model, threshold_sweep, **shared), _cuts(model, study)
        marked = [0, sweep.height - 1]
        if best["threshold"] is not None:
            best["threshold"] = cuts.shortest(best["threshold"])
            marked.append(_row_at(best["threshold"], sweep, cuts))
        if model.threshold is None:
            chosen = best["threshold"]
            model = model.tuned_to(DEFAULT_THRESHOLD if chosen is None else chosen)
        assert model.threshold is not None
        at = _row_at(model.threshold, sweep, cuts)
        current, is_long = sweep.row(at, named=True), sweep.height > LONGEST_SWEEP + 1
        sweep = _thinned(sweep, [*marked, at]) if is_long else sweep
        return cls(
            model, current, sweep, None if best["threshold"] is None else best, cuts, is_long
        )

    @property
    def held_out(self) -> float | None:
        """The cost, or else the F1, if each fold takes the threshold that is best on the others."""
        return self.best.get("held_out") if self.best else None

    @property
    def cost_optimism(self) -> float:
        """How much of the cost's being low comes from choosing the threshold on these rows."""
        if not self.model.is_tuned or self.held_out is None or "cost" not in self.current:
            return 0.0
        return float(self.held_out - self.current["cost"])


def _cuts(model: Model, study: Study) -> Cuts:
    rows = Rows(model.inputs)
    scores = study.rows_of(model).select(rows.score().drop_nulls().cast(rows.score_type))
    return Cuts(np.sort(scores.to_series().to_numpy()))


def _row_at(threshold: float, sweep: pl.DataFrame, cuts: Cuts) -> int:
    """The number of the sweep's row that flags the same cases as this threshold."""
    passed = cuts.n_passed(threshold)
    if passed in (0, len(cuts.scores)):
        return 0 if passed else sweep.height - 1
    return int((sweep["threshold"] >= float(cuts.scores[passed])).sum())


def _thinned(sweep: pl.DataFrame, marked: list[int]) -> pl.DataFrame:
    """Rows at even steps of both classes, so that a rare one is drawn as finely as the other."""
    kept = [np.array(marked)]
    for count in ("tp", "fp"):
        found = sweep[count].to_numpy()
        kept.append(found.searchsorted(np.linspace(0, found[-1], THINNED_SWEEP // 2)))
    return sweep[np.unique(np.concatenate(kept))]
