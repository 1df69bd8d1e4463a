"""Which method fits a metric, and the rules that hold whichever is used."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

import polars as pl

from polars_eval._inference.bootstrap import Bootstrap
from polars_eval._inference.delong import delong, is_plain_auc
from polars_eval._inference.estimate import COLUMNS, Estimate, as_frame
from polars_eval._inference.measure import Measure
from polars_eval._inference.progress import Progress
from polars_eval._inference.proportions import mcnemar, wilson
from polars_eval._inference.sample import Sample
from polars_eval._inference.support import shortage
from polars_eval._inputs.errors import InputError
from polars_eval._metrics.options import Rule, checked
from polars_eval._reports.chosen import note

IntervalMethod: TypeAlias = Literal["auto", "wilson", "delong", "bootstrap"]
CompareMethod: TypeAlias = Literal["auto", "mcnemar", "delong", "bootstrap"]
Fraction: TypeAlias = Annotated[
    float, Rule("a number between 0 and 1", lambda x: isinstance(x, float) and 0 < x < 1)
]


def _whole_from(least: int) -> Rule:
    return Rule(f"a whole number, {least} or more", lambda n: type(n) is int and n >= least)


Seed: TypeAlias = Annotated[int, _whole_from(0)]
Resamples: TypeAlias = Annotated[int, _whole_from(2)]


@dataclass(frozen=True)
class ClosedForm:
    serves: str
    fits: Callable[[Measure], bool]
    estimate: Callable[[Sample, float], pl.DataFrame]
    suits_small_samples: bool


def _is_unweighted_accuracy(measure: Measure) -> bool:
    return measure.declared.name == "accuracy" and measure.bound.rows.weight is None


_DELONG = ClosedForm("the whole roc_auc of two classes", is_plain_auc, delong, False)
FOR_INTERVALS = {
    "wilson": ClosedForm("proportions", lambda m: m.form == "proportion", wilson, True),
    "delong": _DELONG,
}
FOR_DIFFERENCES = {
    "mcnemar": ClosedForm("unweighted accuracy", _is_unweighted_accuracy, mcnemar, True),
    "delong": _DELONG,
}


class Estimator:
    """The arguments that `intervals` and `compare` share, checked."""

    def __init__(
        self,
        closed_forms: Mapping[str, ClosedForm],
        method: str,
        level: float,
        resamples: int,
        seed: int,
        *,
        clustered: bool,
    ) -> None:
        if clustered and method in closed_forms:
            raise InputError(
                f"method={method!r} needs independent rows; with cluster=, use 'bootstrap'."
            )
        self._closed_forms = {} if clustered else closed_forms
        self._method = method
        self._bootstrap = Bootstrap(
            checked("level", level, Fraction),
            checked("resamples", resamples, Resamples),
            checked("seed", seed, Seed),
        )

    def method_for(self, name: str, *measures: Measure) -> str:
        fitting = [m for m, form in self._closed_forms.items() if all(map(form.fits, measures))]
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
        method = self.method_for(name, *sample.measures)
        form = self._closed_forms.get(method)
        if form and form.suits_small_samples:
            lacking = pl.select(too_few=pl.lit(None, pl.String), few=pl.lit(None, pl.String))
        else:
            lacking = shortage(sample)
        wanted = is_defined & lacking["too_few"].is_null()
        if form:
            found = form.estimate(sample, self._bootstrap.level)
        else:
            found = self._bootstrap.estimate(sample, wanted, progress)
        found = found.match_to_schema(COLUMNS, missing_columns="insert")

        low, high = sample.measures[0].declared.bounds
        if len(sample.measures) == 2:
            low, high = low - high, high - low
        found = found.select(
            pl.when(wanted).then(pl.col("lower", "upper").clip(low, high)),
            pl.when(wanted).then("p_value"),
            "caveat",
        )
        few = pl.when(pl.col("lower").is_not_null()).then(lacking["few"])
        caveat = pl.coalesce(lacking["too_few"], few, "caveat")
        return found.with_columns(caveat=caveat, method=pl.lit(method))


def no_estimate(n_groups: int) -> pl.DataFrame:
    """For a preset's member that cannot use the prediction."""
    return as_frame([Estimate()] * n_groups).with_columns(method=pl.lit(None, pl.String))


def with_note(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """A null value's `reason` comes before any `caveat` about its interval."""
    said = note({name: pl.coalesce("reason", "caveat")})
    return rows.with_columns(metric=pl.lit(name), note=said).drop("reason", "caveat")
