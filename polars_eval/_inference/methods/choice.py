"""Chooses among the methods that read a sample's rows, and applies the rules that they share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl

from polars_eval._inference.design import Design
from polars_eval._inference.methods.bootstrap import Bootstrap
from polars_eval._inference.methods.closed_forms import ClosedForm
from polars_eval._inference.methods.delta import delta, from_terms
from polars_eval._inference.methods.estimate import NO_SPREAD, NO_SPREAD_IN_FEW, as_frame
from polars_eval._inference.methods.hard_case_notes import doubts
from polars_eval._inference.methods.support import shortage
from polars_eval._inference.sample import Sample
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.notes import NO_NOTE
from polars_eval._messages import Words, kwarg
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._progress import Progress

LARGE = 20_000  # rows, from which "auto" takes the delta method in place of the bootstrap


class RowMethods:
    """Applies the `method` that was named, or for "auto" the first that is reliable in each group.

    "auto" tries the `closed_forms` that fit the metric in their order, then the delta method, and
    then the bootstrap. The closed forms all need independent rows.
    """

    def __init__(
        self,
        closed_forms: Mapping[str, ClosedForm],
        method: str,
        bootstrap: Bootstrap,
        design: Design,
    ) -> None:
        dependence = "time" if design.time else "cluster" if design.cluster else None
        if dependence and method in closed_forms:
            raise InputError(
                kwarg("method", method) + " needs independent rows",
                "with " + kwarg(dependence) + ", use 'auto' or 'bootstrap'",
            )
        self._closed_forms = {} if dependence else closed_forms
        self.method, self.bootstrap, self._design = method, bootstrap, design

    @property
    def has_closed_forms(self) -> bool:
        """Whether a closed form may be chosen."""
        return bool(self._closed_forms) and self.method not in ("delta", "bootstrap")

    def candidates(self, name: str, metrics: Sequence[BoundMetric]) -> list[str]:
        """Lists the methods to try for these metrics, or raises if the named one does not fit."""
        is_weighted = metrics[0].rows.weight is not None and not self._design.has_counts
        fitting = [
            method
            for method, form in self._closed_forms.items()
            if all(map(form.fits, metrics)) and (form.takes_weights or not is_weighted)
        ]
        has_influence = all(metric.has_influence for metric in metrics)
        if self.method == "auto":
            return [
                *fitting,
                *["delta"] * (has_influence and self.bootstrap.is_default),
                "bootstrap",
            ]
        if self.method == "delta" and not has_influence:
            raise no_influence(name, kwarg("method", "delta"), "use " + kwarg("method", "auto"))
        if self.method not in (*fitting, "delta", "bootstrap"):
            raise InputError(
                kwarg("method", self.method)
                + f" serves {self._closed_forms[self.method].serves}, not {name!r}",
                "use " + kwarg("method", "auto"),
            )
        return [self.method]

    def estimate(
        self, name: str, sample: Sample, is_defined: pl.Series, level: float, progress: Progress
    ) -> pl.DataFrame:
        """Gives `lower`, `upper`, `p_value`, `caveat` and `method` for each group."""
        lacking = cache(partial(shortage, sample))

        def in_turn(methods: Sequence[str], wanted: pl.Series) -> pl.DataFrame:
            method, *later = methods
            suits = self.suits_delta(sample, lacking) if method == "delta" and later else wanted
            if later and not (wanted & suits).any():
                return in_turn(later, wanted)
            found = self._with_method(method, sample, wanted, level, lacking, progress)
            is_left = wanted & ~(found.drop_in_place("is_reliable") & suits)
            if not later or not is_left.any():
                return found
            return found.select(
                pl.when(is_left).then(c).otherwise(c.name) for c in in_turn(later, is_left)
            )

        return in_turn(self.candidates(name, sample.metrics), is_defined)

    def suits_delta(
        self, sample: Sample, lacking: Callable[[], pl.DataFrame] | None = None
    ) -> pl.Series:
        """Whether the delta method may stand in for the bootstrap, in each group.

        The two agree in a LARGE group that has enough of each kind of row. Over time the bootstrap
        has only a few blocks to draw, and adds nothing at any size.
        """
        if (
            self.method == "delta"
            or self.method == "bootstrap"
            or not (sample.has_influence and self.bootstrap.is_default)
        ):
            return pl.repeat(self.method == "delta", sample.n_groups, eager=True)
        is_large = pl.Series(sample.sizes >= LARGE)
        if self._design.time or not is_large.any():
            return is_large | bool(self._design.time)
        return is_large & (lacking() if lacking else shortage(sample))["few"].is_null()

    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def _with_method(
        self,
        method: str,
        sample: Sample,
        wanted: pl.Series,
        level: float,
        lacking: Callable[[], pl.DataFrame],
        progress: Progress,
    ) -> pl.DataFrame:
        """Runs one method, and keeps its bounds within the range of the metric or the difference.

        A group with too few rows for the method loses its bounds, and one with few gets a caveat.
        `is_reliable` is true unless the method says otherwise.
        """
        form = self._closed_forms.get(method)
        needs_rows = form.needs_rows if form else "many"
        too_few = NO_NOTE if needs_rows == "one" else pl.lit(lacking()["too_few"])
        few = pl.lit(lacking()["few"]) if needs_rows == "many" else NO_NOTE
        wanted = pl.select(pl.lit(wanted) & too_few.is_null()).to_series()
        if form:
            found = form.estimate(sample, level)
        elif method == "delta":
            found = delta(sample, level)
        elif self._design.time and sample.metrics[0].declared.form != "maximum":
            values, sources = self.bootstrap.terms(sample, progress)
            found = from_terms(sample, values, [each.of_contrast() for each in sources], level)
        else:
            found = replace(self.bootstrap, level=level).estimate(sample, wanted, progress)
        blank = as_frame([]).with_columns(pl.Series("is_reliable", [], pl.Boolean))
        found = pl.concat([blank, found], how="diagonal")
        low, high = sample.metrics[0].declared.bounds
        if len(sample.metrics) == 2:
            low, high = low - high, high - low
        has_bounds = pl.lit(wanted) & pl.col("lower").is_not_null()
        doubt = NO_NOTE if form else pl.when(has_bounds).then(doubts(sample))
        is_flat_by_chance = (pl.col("caveat") == NO_SPREAD) & few.is_not_null()
        few = pl.when(is_flat_by_chance).then(pl.lit(NO_SPREAD_IN_FEW)).when(has_bounds).then(few)
        return found.select(
            pl.when(wanted).then(pl.col("lower", "upper").clip(low, high)),
            pl.when(wanted).then("p_value"),
            caveat=pl.coalesce(too_few, few, "caveat", doubt),
            method=pl.lit(method),
            is_reliable=pl.col("is_reliable").fill_null(True) | bool(self._design.time),
        )


def no_influence(name: str, needed_by: Words, *fixes: Words) -> InputError:
    """The error for a metric whose rows have no influence values, such as a median."""
    cause = f"{name!r} cannot be traced to single rows, as " + needed_by + " needs"
    return InputError(cause, *fixes)
