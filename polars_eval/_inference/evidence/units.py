"""Evidence for `per=`: each unit's value becomes a row, and the metric is their plain mean."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from polars_eval._inference.design import Design
from polars_eval._inference.error_terms import TIME
from polars_eval._inference.evidence.base import Cards, Model
from polars_eval._inference.evidence.rows import SampledEvidence
from polars_eval._inference.methods.choice import RowMethods, no_influence
from polars_eval._inference.sample import Sample, Sampler, missing_cluster
from polars_eval._inference.undeclared import Suspect, first_dependence, plausible
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.evaluation import Evaluation
from polars_eval._jobs.notes import join_notes
from polars_eval._jobs.request import Request
from polars_eval._messages import (
    arg,
    kwarg,
    python,
)
from polars_eval._metrics.mechanism.declaration import built_in
from polars_eval._metrics.mechanism.functions import UNIT
from polars_eval._progress import Progress
from polars_eval._statistics.entries import GROUP, WEIGHT, per_group, spread_groups, sum_groups
from polars_eval._statistics.totals import count
from polars_eval._statistics.units import CLUSTER

_UNIT = "_unit"
_VALUES = pl.col(r"^value\d+$")
FOR_PASS_OR_FAIL = ("wilson", "mcnemar")
CANNOT_PAIR = (
    "Column 'model' in "
    + arg("by")
    + " puts each model in rows of its own, which cannot be paired",
    "name what pairs them with " + kwarg("per"),
    "give each model a column"
    + python(", as with pivot('model', index=<row id>, values=<pred>)", shell=""),
)


class FromUnits(SampledEvidence):
    """Takes the units, such as queries or series, to be independent; or else their clusters.

    With `pairs_long_form`, the models named in a column `model` are paired unit by unit. With
    `skip_absent_models`, a model that has no rows in a group takes no units from the others.
    """

    def __init__(
        self,
        design: Design,
        methods: RowMethods,
        *,
        pairs_long_form: bool,
        skip_absent_models: bool,
    ) -> None:
        super().__init__(design, methods)
        self._skip_absent_models = skip_absent_models
        assert design.units is not None
        self._units, self._cluster = design.units, design.cluster
        self.finer_keys = [*design.units.keys, *([design.cluster.key] if design.cluster else [])]
        self._is_tested = pl.lit(True)
        if design.fold:
            tested = count(design.fold.values.is_not_null())
            self._is_tested = design.request.plan.total(tested, "rows with a fold") > 0
        self._model = design.request.long_form if pairs_long_form else None
        self._retained = design.retained_rows() if design.time or design.suspects else None

    @cached_property
    def groups(self) -> pl.DataFrame:
        """The keys of each group. If a `model` column's models are paired, that key is null."""
        if not self.keys:
            return pl.DataFrame({GROUP: [0]})
        groups = self._rows.unique(GROUP, keep="first").sort(GROUP).select(self.keys)
        return groups.with_columns(
            pl.lit(None).alias(key) for key in self.keys if self._is_model(key)
        )

    def values(self, cards: Cards, name: str, model: Model) -> pl.DataFrame:
        """Gives the mean over units as `value`, with `reason`, `warning`, `n` and `n_units`."""
        units, at = self._side_by_side(cards, name), list(cards).index(model)
        value, reason, n = (pl.col(f"{part}{at}") for part in ("value", "reason", "n"))
        # A unit is left out for all models if it is for one, so the note gives any model's reason.
        others = (pl.when(~pl.col(f"absent{i}")).then(f"reason{i}") for i in range(len(cards)))
        reason = pl.coalesce(reason, *others)
        is_shared = pl.col("is_shared")
        why, gaps = self._units.reason_and_caveat(value.filter(is_shared), reason.filter(is_shared))
        lacking = pl.format("{} units that not every model has are left out", (~is_shared).sum())
        caveat = pl.col(f"caveat{at}").filter(value.is_not_null()).max()
        found = units.group_by(GROUP).agg(
            value=value.mean(),
            reason=pl.when(pl.col(f"absent{at}").all())
            .then(pl.lit("no rows"))
            .when(is_shared.any())
            .then(why)
            .otherwise(pl.lit("no unit that every model has")),
            warning=join_notes([gaps, pl.when(~is_shared.all()).then(lacking), caveat]),
            n=n.filter(is_shared).sum(),
            n_units=value.count(),
        )
        no_rows = pl.when(pl.col("n").is_null()).then(pl.lit("no rows"))
        return per_group(found, self.groups.height).with_columns(
            pl.col("n", "n_units").fill_null(0), reason=pl.coalesce("reason", no_rows)
        )

    def sample(self, cards: Cards, name: str, models: Sequence[Model]) -> Sample:
        if self.design.time:
            return self._sample_of(self._cells(cards, name, models, TIME))
        return self._sample_of(self._values_of(cards, name, models))

    def undeclared(
        self, cards: Cards, name: str, models: Sequence[Model], n_tests: int
    ) -> Suspect | None:
        def sample_for(suspect: str) -> Sample:
            return self._sample_of(self._cells(cards, name, models, suspect), suspect)

        return first_dependence(self._suspects, sample_for, n_tests)

    def estimate(
        self,
        cards: Cards,
        name: str,
        models: Sequence[Model],
        wanted: pl.Series,
        progress: Progress,
    ) -> pl.DataFrame:
        """Gives bounds on the mean over units, in the `wanted` groups.

        A group whose units are all exactly 0 or 1 is treated as a Boolean column, and so gets
        Wilson's or McNemar's method. Naming one of those for any other group is an error.
        """
        methods = self.methods
        run = partial(methods.estimate, name, level=self.level, progress=progress)
        if self.design.time:
            return run(self.sample(cards, name, models), wanted)
        units = self._values_of(cards, name, models)
        is_binary = wanted & False  # UNIT is the range from 0 to 1
        if methods.has_closed_forms and all(cards[m].bounds(name) == UNIT for m in models):
            only_ends = pl.all_horizontal(_VALUES.is_in(UNIT).all())
            of_groups = per_group(units.group_by(GROUP).agg(only_ends=only_ends), len(wanted))
            is_binary = wanted & of_groups["only_ends"].fill_null(False)
        passes = units.with_columns(_VALUES.cast(pl.Boolean))
        if (is_binary == wanted).all():
            found = run(self._sample_of(passes), wanted)
        elif methods.method in FOR_PASS_OR_FAIL:
            raise InputError(
                "With "
                + arg("per")
                + ", "
                + kwarg("method", methods.method)
                + f" needs units that pass or fail, but {name!r} takes other values",
                "leave out that method, to resample the units",
            )
        else:
            found = run(self._sample_of(units), wanted & ~is_binary)
            if is_binary.any():
                exact = run(self._sample_of(passes), is_binary)
                found = found.select(pl.when(is_binary).then(c).otherwise(c.name) for c in exact)
        return found

    def _values_of(self, cards: Cards, name: str, models: Sequence[Model]) -> pl.DataFrame:
        """A row per unit, with its GROUP, any cluster, and the values of these models."""
        values = [f"value{list(cards).index(model)}" for model in models]
        cluster = [self._cluster.key] if self._cluster else []
        return self._side_by_side(cards, name).select(GROUP, _UNIT, *cluster, *values)

    def _cells(
        self, cards: Cards, name: str, models: Sequence[Model], grouping: str
    ) -> pl.DataFrame:
        """Splits each unit's row into one for each value of a grouping, such as TIME.

        A unit's cells share a weight of 1. Each has the unit's value, plus its own rows' influence
        on that value over its weight. So the weighted mean of all cells is still the mean over
        units, and a cell has the influence on it that its rows have.
        """
        assert self._retained is not None
        units, rows = self._values_of(cards, name, models), self._retained_rows
        values = units.select(_VALUES).columns
        keys = [GROUP, _UNIT, *dict.fromkeys([grouping, *[TIME] * bool(self.design.time)])]

        def in_cells(rows: pl.DataFrame, **columns: Any) -> pl.DataFrame:
            return self._rows[rows[GROUP]].hstack(rows.select(keys[2:])).with_columns(**columns)

        parts = []
        for model, value in zip(models, values, strict=True):
            sample = self._retained.sample(rows, len(self.summary), cards[model].bound[name])
            if sample.has_influence:
                mean = sum_groups(sample.contrast, sample.offsets) / sample.sizes.clip(min=1)
                influence = np.nan_to_num(sample.contrast - spread_groups(mean, sample.offsets))
                own = in_cells(sample.rows, **{value: influence})
                parts.append(self._of_model(own, model).select(*keys, value))
            elif (
                grouping == TIME
                and sample.rows.n_unique([GROUP, TIME]) > sample.rows[GROUP].n_unique()
            ):
                needed_by = kwarg("time") + " within the units of " + arg("per")
                raise no_influence(name, needed_by, "give each unit one time, such as its first")
            else:
                parts.append(self._of_model(in_cells(sample.rows), model).select(keys))
        # A unit with no row that counts may still have a value, from `if_undefined`.
        every = in_cells(rows.drop_nulls(keys[2:])).select(keys)
        counted = pl.concat(part.select(GROUP, _UNIT) for part in parts)
        parts.append(every.join(counted, on=[GROUP, _UNIT], how="anti"))
        cells = (
            pl.concat([units.select(values).clear(), *parts], how="diagonal").group_by(keys).sum()
        )
        both = units.join(cells, on=[GROUP, _UNIT], suffix=" within").sort(keys)
        n_cells = pl.len().over(GROUP, _UNIT)
        moved = (pl.col(value) + n_cells * pl.col(f"{value} within") for value in values)
        return both.select(*units.drop(values).columns, *keys[2:], *moved, **{WEIGHT: 1 / n_cells})

    def _sample_of(self, units: pl.DataFrame, *kept: str) -> Sample:
        """Makes a sample whose metrics are the means of the values of units, or of their cells."""
        are_cells = WEIGHT in units
        request = Request(units.lazy(), pred=_VALUES, weight=WEIGHT if are_cells else None)
        cluster = self._cluster.key if self._cluster else _UNIT if are_cells else None
        names = {CLUSTER: cluster, TIME: TIME if TIME in units else None, **{k: k for k in kept}}
        groupings = {name: request.column(of, "grouping") for name, of in names.items() if of}
        sampler = Sampler(request, groupings)
        means = Evaluation(request, built_in("mean")).scorecards().values()
        rows = sampler.numbered(units.select(GROUP, *request.selected))
        sample = sampler.sample(rows, self.groups.height, *(card.bound["mean"] for card in means))
        return replace(sample, noun="units", clusters_noun="clusters" if self._cluster else "units")

    @cached_property
    def _retained_rows(self) -> pl.DataFrame:
        """The rows themselves, whose GROUP is their row of the summary."""
        assert self._retained is not None
        return self._retained.of(self.summary)

    @cached_property
    def _suspects(self) -> dict[str, Suspect]:
        """Leaves out an id that cuts across units, since `cluster=` could not take it."""
        if not self.design.suspects:
            return {}
        rows = self._retained_rows
        owners = self._rows.select(GROUP, _UNIT)[rows[GROUP]]
        rows = rows.with_columns(owners)
        n_units = rows.n_unique(owners.columns)
        found = plausible(self.design.suspects, rows).items()
        return {
            n: s for n, s in found if s.is_time or rows.n_unique([*owners.columns, n]) == n_units
        }

    def _of_model(self, rows: pl.DataFrame, model: Model) -> pl.DataFrame:
        """Keeps this model's rows, if the models are told apart by a column."""
        return (
            rows.filter(self._model.values.cast(pl.String).eq_missing(model))
            if self._model
            else rows
        )

    @cached_property
    def _rows(self) -> pl.DataFrame:
        """The summary's checked values, with the GROUP and the _UNIT number of each row."""
        self._units.check(self.summary)
        rows, keys = self.summary.values, self.keys
        if self._cluster:
            if rows[self._cluster.key].has_nulls():
                raise missing_cluster(self._cluster)
            within = [key for key in (*keys, *self._units.keys) if not self._is_model(key)]
            if rows.n_unique(within) < rows.n_unique([*within, self._cluster.key]):
                raise self._cluster.error(
                    f"cuts across the units of {self._units.columns[0].name!r}, but a cluster "
                    "must hold whole units",
                    "if it tells when the rows happened, pass it as " + kwarg("time"),
                    "else leave it out",
                )

        def number(columns: list[str]) -> pl.Expr:
            return pl.struct(columns).rank("dense") - 1 if columns else pl.lit(0, pl.UInt32)

        keys = [key for key in keys if not self._is_model(key)]
        return rows.with_columns(number(keys).alias(GROUP), number(self._units.keys).alias(_UNIT))

    def _is_model(self, key: str) -> bool:
        return self._model is not None and key == self._model.key

    def _side_by_side(self, cards: Cards, name: str) -> pl.DataFrame:
        """Puts the models side by side, in one row per unit.

        The model at position 0 has the columns `value0`, `reason0`, `caveat0`, `n0` and `absent0`.
        A unit's values are null for all models if one of them has none. `is_shared` says whether
        every model has rows of the unit.
        """
        keys = [GROUP, _UNIT, *([self._cluster.key] if self._cluster else [])]
        units = self._rows.select(keys).unique().sort(GROUP, _UNIT)
        for at, (model, card) in enumerate(cards.items()):
            outcome = card.outcome(self.summary, name)
            own = {"value": self._units.value(outcome), "reason": outcome.reason}
            own |= {"caveat": outcome.caveat, "n": self._own[card]["n"]}
            rows = self._rows.with_columns(**{f"{part}{at}": each for part, each in own.items()})
            rows = self._of_model(rows, model)
            rows = rows.filter(self._is_tested).select(*keys, *(f"{part}{at}" for part in own))
            units = units.join(rows, on=keys, how="left", maintain_order="left")
        places = range(len(cards))
        units = units.filter(pl.any_horizontal(pl.col(f"n{at}").is_not_null() for at in places))
        for at in places:
            has_nothing = (pl.sum(f"n{at}") == 0) & (pl.col(f"value{at}").count() == 0)
            is_absent = has_nothing.over(GROUP) if self._skip_absent_models else pl.lit(False)
            units = units.with_columns(is_absent.alias(f"absent{at}"))

        def all_have(part: str) -> pl.Expr:
            return pl.all_horizontal(
                pl.col(f"{part}{at}").is_not_null() | pl.col(f"absent{at}") for at in places
            )

        return units.with_columns(pl.when(all_have("value")).then(_VALUES), is_shared=all_have("n"))
