"""Evidence for `paired=False`: models in long form that saw different rows, as in an experiment."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from polars_eval._formulas.distributions import bounds_of_difference, p_value_of_bounds
from polars_eval._inference.evidence.base import Cards, Evidence, Model, bound_metrics
from polars_eval._inference.evidence.rows import SampledEvidence
from polars_eval._inference.methods.delta import from_terms
from polars_eval._inference.methods.support import is_few
from polars_eval._inference.undeclared import Suspect
from polars_eval._inputs.errors import InputError
from polars_eval._messages import kwarg
from polars_eval._progress import Progress
from polars_eval._statistics.entries import GROUP, WEIGHT, per_group
from polars_eval._statistics.summary import GroupSummary

_ARM = "_arm"  # an arm's number among the groups of the evidence that has one for each
_MOSTLY_SHARED = 0.8  # of each arm's weight; our choice, measured in benchmarks/dependence.py


class BetweenArms(Evidence):
    """Sets the arms against each other, given evidence that has a group for each arm.

    Independent arms get the interval that combines their own two, which for proportions is
    Newcombe's. Arms that share clusters or times get the delta method over the rows of both, so
    that what they share cancels. Arms that share few of them, as before and after a release, are
    taken to be independent, and so are any without influence values. That errs on the wide side.
    """

    def __init__(self, of_arms: Evidence) -> None:
        super().__init__(of_arms.design, of_arms.level)
        assert self.design.request.long_form is not None
        self._of_arms, self._model = of_arms, self.design.request.long_form

    def expect(self, cards: Cards, name: str, models: Sequence[Model]) -> None:
        metrics = bound_metrics(cards, name, [None])
        if metrics and metrics[0].declared.depends_on_size and not self.design.units:
            raise InputError(
                f"{name!r} depends on the number of rows, which differs between arms",
                "use a rate or a mean",
                "give " + kwarg("k") + " as a share",
            )
        self._of_arms.expect(cards, name, [None])
        self.finer_keys, self.prepare = self._of_arms.finer_keys, self._of_arms.prepare

    def over(self, summary: GroupSummary) -> Self:
        evidence = super().over(summary)
        evidence._of_arms = self._of_arms.over(summary)
        return evidence

    @cached_property
    def groups(self) -> pl.DataFrame:
        groups = self._arms.unique(GROUP, maintain_order=True).sort(GROUP).select(self.keys)
        return groups.with_columns(pl.lit(None).alias(self._model.key))

    def values(self, cards: Cards, name: str, model: Model) -> pl.DataFrame:
        found = self._of_arm(self._of_arms.values({None: cards[model]}, name, None), model)
        return found.with_columns(
            reason=pl.when(pl.col("n").is_null()).then(pl.lit("no rows")).otherwise("reason")
        )

    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def estimate(
        self,
        cards: Cards,
        name: str,
        models: Sequence[Model],
        wanted: pl.Series,
        progress: Progress,
    ) -> pl.DataFrame:
        cards = {None: cards[models[0]]}
        value = self._of_arms.values(cards, name, None)["value"]
        is_wanted = self._arms[self._model.key].cast(pl.String).is_in(
            models
        ) & value.is_finite().fill_null(False)
        each = self._of_arms.estimate(cards, name, [None], is_wanted, progress).with_columns(value)
        own, *other = (self._of_arm(each, model) for model in models)
        if not other:
            return own.drop("value")
        values, *ends = (
            np.stack([own[c].to_numpy(), other[0][c].to_numpy()])
            for c in ("value", "lower", "upper")
        )
        lower, upper = bounds_of_difference(values, *ends)
        p_value = p_value_of_bounds(values[0] - values[1], lower, upper, self.level)
        found = pl.DataFrame({"lower": lower, "upper": upper, "p_value": p_value}, nan_to_null=True)
        found = found.with_columns(own["method"])
        if (joint := self._jointly(cards, name, models, values)) is not None:
            is_better = found["lower"].is_not_null() & joint["is_shared"]
            found = found.select(pl.when(is_better).then(joint[c.name]).otherwise(c) for c in found)
        caveat = pl.coalesce(own["caveat"], other[0]["caveat"] + " (reference)").alias("caveat")
        return found.select("lower", "upper", "p_value", caveat, "method")

    def undeclared(
        self, cards: Cards, name: str, models: Sequence[Model], n_tests: int
    ) -> Suspect | None:
        return self._of_arms.undeclared({None: cards[models[0]]}, name, [None], n_tests)

    def _jointly(
        self, cards: Cards, name: str, models: Sequence[Model], values: np.ndarray
    ) -> pl.DataFrame | None:
        """The delta method's interval over the rows of both arms, and whether they share much.

        An arm's influences sum to 0, so its error would vanish if it lay in few of the cells.
        """
        evidence = self._of_arms
        if not (self.design.cluster or self.design.time) or not isinstance(
            evidence, SampledEvidence
        ):
            return None
        sample = evidence.sample(cards, name, [None])
        if evidence.methods.method == "bootstrap" or not sample.has_influence:
            return None
        sign = self._model.values.cast(pl.String).replace_strict(models, [1.0, -1.0], default=None)
        arms = self._arms.select(GROUP, _sign=sign)[sample.rows[GROUP]]
        rows = (
            sample.rows.with_columns(*arms, _influence=sample.contrast)
            .drop_nulls("_sign")
            .sort(GROUP)
        )
        both = replace(sample, rows=rows, n_groups=self.groups.height)
        terms = both.dependence.terms((rows["_sign"] * rows["_influence"]).to_numpy()[None])
        cells = both.dependence.blocks or both.dependence.clusters
        assert cells is not None
        weight, sign = rows.select(both.weights[WEIGHT], "_sign").to_numpy().T
        own, other = (cells.sums(weight * (sign == side)) for side in (1, -1))
        own, other = (each / cells.total(each)[cells.group] for each in (own, other))
        is_shared = cells.total(np.minimum(own, other)) >= _MOSTLY_SHARED
        if not self.design.time:
            is_shared |= ~is_few(np.minimum(*map(cells.effective_counts, (own, other))))
        found = from_terms(both, values, terms, self.level)
        return found.with_columns(method=pl.lit("delta"), is_shared=is_shared)

    @cached_property
    def _arms(self) -> pl.DataFrame:
        """The keys of each arm in each group, with the number of that GROUP and of the _ARM."""
        others = [key for key in self.keys if key != self._model.key]
        group = pl.struct(others).rank("dense") - 1 if others else pl.lit(0, pl.UInt32)
        return (
            self._of_arms.groups.select(self.keys)
            .with_columns(group.alias(GROUP))
            .with_row_index(_ARM)
        )

    def _of_arm(self, of_arms: pl.DataFrame, model: Model) -> pl.DataFrame:
        """Picks this arm's row for each group, or a row of nulls where the group lacks the arm."""
        own = self._arms.filter(self._model.values.cast(pl.String) == model).select(GROUP, _ARM)
        return of_arms.select(pl.all().gather(per_group(own, self.groups.height)[_ARM]))
