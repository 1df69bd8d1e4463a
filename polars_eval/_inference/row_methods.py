"""Chooses among the methods that look at the rows, and applies the rules that hold for all."""

from collections.abc import Mapping, Sequence

import polars as pl

from polars_eval._inference.bootstrap import Bootstrap
from polars_eval._inference.estimate import as_frame
from polars_eval._inference.methods import ClosedForm
from polars_eval._inference.sample import Sample
from polars_eval._inference.support import shortage
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.notes import NO_NOTE
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._progress import Progress
from polars_eval._statistics.units import COPIES


class RowMethods:
    def __init__(
        self,
        closed_forms: Mapping[str, ClosedForm],
        method: str,
        bootstrap: Bootstrap,
        *,
        clustered: bool,
        counts: bool = False,
    ) -> None:
        if clustered and method in closed_forms:
            raise InputError(
                f"method={method!r} needs independent rows; with cluster=, use 'bootstrap'."
            )
        self._closed_forms = {} if clustered else closed_forms
        self._method, self._bootstrap, self._counts = method, bootstrap, counts

    def method_for(self, name: str, metrics: Sequence[BoundMetric]) -> str:
        return self._method_for(name, metrics, counts=self._counts)

    def _method_for(self, name: str, metrics: Sequence[BoundMetric], *, counts: bool) -> str:
        is_weighted = metrics[0].rows.weight is not None and not counts
        fitting = [
            method
            for method, form in self._closed_forms.items()
            if all(map(form.fits, metrics)) and (form.takes_weights or not is_weighted)
        ]
        if self._method == "auto":
            return next(iter(fitting), "bootstrap")
        if self._method not in (*fitting, "bootstrap"):
            raise InputError(
                f"method={self._method!r} serves {self._closed_forms[self._method].serves}, "
                f"not {name!r}; use method='auto'."
            )
        return self._method

    def estimate(
        self, name: str, sample: Sample, is_defined: pl.Series, progress: Progress
    ) -> pl.DataFrame:
        """The COLUMNS and the `method`, for each group."""
        method = self._method_for(name, sample.metrics, counts=COPIES in sample.rows)
        form = self._closed_forms.get(method)
        is_safe = form and form.suits_small_samples
        lacking = pl.select(too_few=NO_NOTE, few=NO_NOTE) if is_safe else shortage(sample)
        wanted = is_defined & lacking["too_few"].is_null()
        if form:
            found = form.estimate(sample, self._bootstrap.level)
        else:
            found = self._bootstrap.estimate(sample, wanted, progress)
        found = pl.concat([as_frame([]), found], how="diagonal")

        low, high = sample.metrics[0].declared.bounds
        if len(sample.metrics) == 2:
            low, high = low - high, high - low
        found = found.select(
            pl.when(wanted).then(pl.col("lower", "upper").clip(low, high)),
            pl.when(wanted).then("p_value"),
            "caveat",
        )
        few = pl.when(pl.col("lower").is_not_null()).then(lacking["few"])
        caveat = pl.coalesce(lacking["too_few"], few, "caveat")
        return found.with_columns(caveat=caveat, method=pl.lit(method))
