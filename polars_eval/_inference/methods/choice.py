"""Chooses among the methods that read a sample's rows, and applies the rules that they share."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np
import polars as pl

from polars_eval._inference.methods.bootstrap import Bootstrap
from polars_eval._inference.methods.closed_forms import ClosedForm
from polars_eval._inference.methods.estimate import as_frame
from polars_eval._inference.methods.support import shortage
from polars_eval._inference.sample import Sample
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.notes import NO_NOTE
from polars_eval._messages import kwarg
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._progress import Progress


class RowMethods:
    """Applies the `method` that was named, or for "auto" the first that is reliable in each group.

    "auto" tries the `closed_forms` that fit the metric in their order, and then the bootstrap.
    """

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
                kwarg("method", method) + " needs independent rows",
                "with " + kwarg("cluster") + ", use 'bootstrap'",
            )
        self._closed_forms = {} if clustered else closed_forms
        self.method, self._bootstrap, self._counts = method, bootstrap, counts

    @property
    def has_closed_forms(self) -> bool:
        """Whether any method other than the bootstrap may be chosen."""
        return bool(self._closed_forms) and self.method != "bootstrap"

    def method_for(self, name: str, metrics: Sequence[BoundMetric]) -> str:
        """Names the method that is tried first, or raises if the named one does not fit."""
        return self._candidates(name, metrics)[0]

    def _candidates(self, name: str, metrics: Sequence[BoundMetric]) -> list[str]:
        """Lists the methods to try for these metrics, in order."""
        is_weighted = metrics[0].rows.weight is not None and not self._counts
        fitting = [
            method
            for method, form in self._closed_forms.items()
            if all(map(form.fits, metrics)) and (form.takes_weights or not is_weighted)
        ]
        if self.method == "auto":
            return [*fitting, "bootstrap"]
        if self.method not in (*fitting, "bootstrap"):
            raise InputError(
                kwarg("method", self.method)
                + f" serves {self._closed_forms[self.method].serves}, not {name!r}",
                "use " + kwarg("method", "auto"),
            )
        return [self.method]

    def estimate(
        self, name: str, sample: Sample, is_defined: pl.Series, progress: Progress
    ) -> pl.DataFrame:
        """Gives `lower`, `upper`, `p_value`, `caveat` and `method` for each group."""
        methods = self._candidates(name, sample.metrics)
        lacking = cache(partial(shortage, sample))

        def in_turn(methods: Sequence[str], wanted: pl.Series) -> pl.DataFrame:
            found = self._with_method(methods[0], sample, wanted, lacking, progress)
            is_left = wanted & ~found.drop_in_place("is_reliable")
            if len(methods) == 1 or not is_left.any():
                return found
            later = in_turn(methods[1:], is_left)
            return found.select(pl.when(is_left).then(c).otherwise(c.name) for c in later)

        return in_turn(methods, is_defined)

    def _with_method(
        self,
        method: str,
        sample: Sample,
        wanted: pl.Series,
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
            with np.errstate(divide="ignore", invalid="ignore"):
                found = form.estimate(sample, self._bootstrap.level)
        else:
            found = self._bootstrap.estimate(sample, wanted, progress)
        blank = as_frame([]).with_columns(pl.Series("is_reliable", [], pl.Boolean))
        found = pl.concat([blank, found], how="diagonal")

        low, high = sample.metrics[0].declared.bounds
        if len(sample.metrics) == 2:
            low, high = low - high, high - low
        few = pl.when(pl.lit(wanted) & pl.col("lower").is_not_null()).then(few)
        return found.select(
            pl.when(wanted).then(pl.col("lower", "upper").clip(low, high)),
            pl.when(wanted).then("p_value"),
            caveat=pl.coalesce(too_few, few, "caveat"),
            method=pl.lit(method),
            is_reliable=pl.col("is_reliable").fill_null(True),
        )
