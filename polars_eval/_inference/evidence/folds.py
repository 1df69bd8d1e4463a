"""Evidence from the scores of a cross-validation's folds, for `method="corrected_t"`."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from polars_eval._formulas.distributions import (
    t_test,
)
from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._inference.design import Design
from polars_eval._inference.evidence.base import Cards, Evidence, Model
from polars_eval._inference.methods.estimate import NO_SPREAD
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.notes import join_notes
from polars_eval._messages import kwarg
from polars_eval._progress import Progress
from polars_eval._statistics.totals import count


class FromFolds(Evidence):
    """The corrected resampled t-test of Nadeau and Bengio (2003).

    The value is the mean of the J scores of all folds in all repeats. Their training sets overlap,
    so its variance is taken to be s² × (1 / J + n_test / n_train), with J − 1 degrees of freedom.
    That assumes that the scores of two folds correlate by the share of the rows that a fold tests.
    """

    widens_out_of_fold = False

    def __init__(self, design: Design, level: float) -> None:
        if design.fold is None:
            raise InputError(
                kwarg("method", "corrected_t") + " tests the scores of folds",
                "name them with " + kwarg("folds"),
            )
        if design.cluster or design.units or design.time:
            raise InputError(
                kwarg("method", "corrected_t") + " treats folds as the units",
                "leave out " + kwarg("cluster") + ", " + kwarg("time") + " and " + kwarg("per"),
                "use " + kwarg("method", "auto"),
            )
        super().__init__(design, level)
        self.keys, self.finer_keys = design.request.keys, [*design.repeats.keys, design.fold.key]
        self._is_tested = design.fold.values.is_not_null()
        weight = next(iter(design.request.models.values())).weight if design.has_counts else None
        every_row = count(self._is_tested | ~self._is_tested, weight.values if weight else None)
        self._rows = design.request.plan.total(every_row, "rows of the fold")

    @cached_property
    def groups(self) -> pl.DataFrame:
        return self.summary.roll_up_values(self.keys, {}, _folds=pl.len())

    def values(self, cards: Cards, name: str, model: Model) -> pl.DataFrame:
        value, outcome = pl.col("value"), cards[model].outcome(self.summary, name)
        columns = {"value": self._score(cards, name, [model]), "n": self._own[cards[model]]["n"]}
        columns |= {"reason": outcome.reason, "caveat": outcome.caveat}
        n_folds = self._is_tested.sum()
        gaps = pl.format("undefined in {} of {} folds, left out", n_folds - value.count(), n_folds)
        why = (
            pl.col("reason")
            .filter(self._is_tested)
            .max()
            .fill_null("no fold where all models have a value")
        )
        return self.summary.roll_up_values(
            self.keys,
            columns,
            value=value.mean(),
            reason=pl.when(value.count() == 0).then(why),
            warning=join_notes([pl.when(value.count() < n_folds).then(gaps), pl.max("caveat")]),
            n=pl.sum("n") // self._n_repeats,
        ).select("value", "reason", "warning", "n")

    def estimate(
        self,
        cards: Cards,
        name: str,
        models: Sequence[Model],
        wanted: pl.Series,
        progress: Progress,
    ) -> pl.DataFrame:
        value, rows = pl.col("value"), pl.col("rows")
        tested = rows.filter(self._is_tested).mean()
        folds = self.summary.roll_up_values(
            self.keys,
            {"value": self._score(cards, name, models), "rows": self._rows},
            mean=value.mean(),
            variance=value.var(),
            n=value.count().cast(pl.Float64),
            overlap=tested / (rows.sum() / self._n_repeats - tested),
        )
        mean, variance, n, overlap = (
            folds[c].to_numpy() for c in ("mean", "variance", "n", "overlap")
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            error = np.sqrt(variance * (1 / n + overlap))
            is_flat, is_short = error <= ROUNDING, ~np.isfinite(error)
            error[is_flat | is_short] = np.nan
            margin, p_value = t_test(mean, error, n - 1, self.level)
        p_value[is_flat & (abs(mean) <= ROUNDING)] = 1.0
        columns = {"lower": mean - margin, "upper": mean + margin, "p_value": p_value}
        caveat = pl.coalesce(
            pl.when(pl.Series(is_short)).then(pl.lit("too few folds for an interval")),
            pl.when(pl.Series(is_flat)).then(pl.lit(NO_SPREAD)),
        )
        found = pl.DataFrame(columns, nan_to_null=True)
        return found.with_columns(caveat=caveat, method=pl.lit("corrected_t"))

    @property
    def _n_repeats(self) -> pl.Expr:
        keys = self.design.repeats.keys
        return pl.col(*keys).n_unique().clip(lower_bound=1) if keys else pl.lit(1)

    def _score(self, cards: Cards, name: str, models: Sequence[Model]) -> pl.Expr:
        """Each fold's score, or difference of scores. It is null unless every model has one."""
        scores = {m: card.outcome(self.summary, name).number for m, card in cards.items()}
        score = scores[models[0]] - (scores[models[1]] if len(models) == 2 else 0.0)
        return pl.when(pl.all_horizontal(s.is_not_null() for s in scores.values())).then(score)
