"""What the inference verbs share: the choice of evidence, and the rules for every method."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl

from polars_eval._formulas.distributions import (
    p_value_of_bounds,
)
from polars_eval._inference.design import Design
from polars_eval._inference.evidence.arms import BetweenArms
from polars_eval._inference.evidence.base import Cards, Evidence, Model, bound_metrics
from polars_eval._inference.evidence.buckets import FromBuckets
from polars_eval._inference.evidence.folds import FromFolds
from polars_eval._inference.evidence.rows import FromRows
from polars_eval._inference.evidence.units import FOR_PASS_OR_FAIL, FromUnits
from polars_eval._inference.methods.bootstrap import DEFAULT_RESAMPLES, Bootstrap
from polars_eval._inference.methods.choice import RowMethods
from polars_eval._inference.methods.closed_forms import ClosedForm
from polars_eval._inference.methods.estimate import Estimate, as_frame, dominated
from polars_eval._inference.streaming.one_pass import method_from_sums
from polars_eval._inference.undeclared import Suspect
from polars_eval._inputs.arguments import Fraction, Resamples, Seed, checked
from polars_eval._inputs.errors import InputError, listing
from polars_eval._jobs.job import Job
from polars_eval._jobs.notes import NO_NOTE, as_note, join_notes, note
from polars_eval._jobs.repeats import mean_if_all
from polars_eval._jobs.request import Request
from polars_eval._messages import (
    arg,
    kwarg,
    python,
)
from polars_eval._progress import Progress
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.totals import count

# Out-of-fold rows share their training rows, which can about double the variance of a metric.
# The factor is our choice; benchmarks/selection.py measures the false winners that it leaves.
OUT_OF_FOLD = math.sqrt(2)


class Estimator:
    """Gives the value and interval of each metric, for one model or for the difference of two.

    It is made while the verb is planned, so that its evidence can ask for statistics. Whatever the
    method, it then averages repeats, widens out-of-fold intervals, and keeps bounds within the
    metric's range.

    Parameters
    ----------
    contrasts
        What will be estimated: some scorecards, with the name of one of their models, or of two for
        the first minus the second.
    closed_forms
        The methods without resampling that this verb offers.
    pairs
        Whether the models are judged on the same rows.
    ranks
        Whether the verb will also resample those rows to rank the models.
    arms
        Whether the models of a column `model` are compared, though each has rows of its own.
    names
        The metrics to estimate, if not all.
    """

    def __init__(
        self,
        design: Design,
        contrasts: Iterable[tuple[Cards, Sequence[Model]]],
        closed_forms: Mapping[str, ClosedForm],
        method: str,
        bootstrap: Bootstrap,
        *,
        pairs: bool = False,
        ranks: bool = False,
        arms: bool = False,
        names: Iterable[str] | None = None,
    ) -> None:
        self.design, plan = design, design.request.plan
        names = list(design.evaluation.members if names is None else names)
        work = [(cards, name, models) for cards, models in contrasts for name in names]
        if plan.approx_bins and method != "streaming":
            raise InputError(
                arg("approx_bins") + " serves " + kwarg("method", "streaming"),
                "pass both, or neither",
            )
        if method not in ("auto", "bootstrap") and not ranks:
            _note_no_resampling(design.request, method, bootstrap)
        self._n_tests, self._undeclared = len(work), list[Suspect]()

        def needs_only_sums() -> bool:
            forms = {method_from_sums(m) for each in work if (m := bound_metrics(*each))}
            needs_rows = design.cluster or design.time or design.suspects or design.has_counts
            is_plain = not (needs_rows or design.units or ranks)
            return is_plain and None not in forms and (method == "auto" or forms == {method})

        self.evidence: Evidence
        if method == "corrected_t":
            self.evidence = FromFolds(design, bootstrap.level)
        elif method == "streaming" or needs_only_sums():
            self.evidence = FromBuckets(design, bootstrap.level, bootstrap.seed)
        elif design.units:
            if method not in ("auto", "delta", "bootstrap", *FOR_PASS_OR_FAIL):
                raise InputError(
                    "With " + arg("per") + ", units are resampled",
                    "leave out " + kwarg("method", method),
                )
            methods = RowMethods(closed_forms, method, bootstrap, design)
            self.evidence = FromUnits(
                design, methods, pairs_long_form=pairs, skip_absent_models=ranks
            )
        else:
            self.evidence = FromRows(design, RowMethods(closed_forms, method, bootstrap, design))
        if arms:
            self.evidence = BetweenArms(self.evidence)
        for each in work:
            self.evidence.expect(*each)
        self._predictions = {
            model: plan.total(count(inputs.pred.values.is_not_null()), "predictions", model)
            for model, inputs in design.request.models.items()
            if pairs
        }

    def job(self, columns: Mapping[str, Any], finish: Callable[["Estimator"], pl.DataFrame]) -> Job:
        """Makes the verb's job. `finish` is called with a copy of this that has the summary."""
        design, evidence = self.design, self.evidence
        if design.units:
            *before, last = columns.items()
            columns = dict([*before, ("n_units", pl.Int64), last])
        keys = dict.fromkeys(
            [*design.keys[len(design.request.keys) :], *design.repeats.keys, *evidence.finer_keys]
        )

        def finished(summary: GroupSummary) -> pl.DataFrame:
            estimator = self._over(summary)
            rows = finish(estimator)
            undeclared = next((as_note(each.note()) for each in estimator._undeclared), NO_NOTE)
            return rows.with_columns(
                undeclared=undeclared, note=join_notes([pl.col("note"), undeclared])
            )

        return Job(
            design.request,
            columns,
            finished,
            list(keys),
            evidence.prepare,
            working_columns={
                "remark": pl.String,
                "is_dominated": pl.Boolean,
                "undeclared": pl.String,
            },
        )

    def _over(self, summary: GroupSummary) -> Self:
        self.design.repeats.check(summary)
        estimator = copy.copy(self)
        estimator.evidence, estimator._undeclared = self.evidence.over(summary), []
        return estimator

    @property
    def groups(self) -> pl.DataFrame:
        """The result's group keys, in the row order of every frame that this returns."""
        return self.over_repeats(self.evidence.groups.select(self.evidence.keys), {})

    def over_repeats(self, rows: pl.DataFrame, aggregates: Mapping[str, pl.Expr]) -> pl.DataFrame:
        """Aggregates the repeats, to give one row and GROUP number for each group of the result."""
        if not self._has_repeats:
            return rows.with_row_index(GROUP)
        keys = self.design.keys
        rows = pl.DataFrame([*self.evidence.groups.select(keys), *rows.drop(keys, strict=False)])
        named = {**aggregates, "_repeats": pl.len()}
        found = (
            rows.group_by(keys, maintain_order=True).agg(**named) if keys else rows.select(**named)
        )
        return found.with_row_index(GROUP)

    def estimate(
        self, cards: Cards, name: str, models: Sequence[Model], progress: Progress
    ) -> pl.DataFrame:
        """Estimates one metric in every group, for one model or for the first minus the second.

        The columns are GROUP, `metric`, `value`, `lower`, `upper`, `p_value`, `method`, `n` and
        `note`. A difference also has `reference_value` and `diff`.
        """
        own, *other = (self.evidence.values(cards, name, model) for model in models)
        rows, centre = own, pl.col("diff" if other else "value")
        for reference in other:
            rows = own.with_columns(
                reference_value=reference["value"],
                diff=(own["value"] - reference["value"]).fill_nan(None),
                reason=pl.coalesce("reason", reference["reason"] + " (reference)"),
                warning=pl.coalesce("warning", reference["warning"]),
            )
        wanted = rows.select(centre.is_finite().fill_null(False)).to_series()
        found = as_frame([Estimate()] * rows.height).with_columns(method=NO_NOTE)
        if wanted.any():
            found = self.evidence.estimate(cards, name, models, wanted, progress)
            if self.design.suspects and not self._undeclared:
                suspect = self.evidence.undeclared(cards, name, models, self._n_tests)
                self._undeclared += [suspect] if suspect else []
        rows = self._averaged(rows.hstack(found))
        if self.design.is_out_of_fold and self.evidence.widens_out_of_fold:
            rows = self._widened(rows, centre)

        lows, highs = zip(*(cards[model].bounds(name) for model in models), strict=True)
        low, high = min(lows), max(highs)
        low, high = (low - high, high - low) if other else (low, high)
        if self.design.units and (filler := self.design.units.if_undefined) is not None:
            low, high = (-math.inf, math.inf) if other else (min(low, filler), max(high, filler))
        said = pl.coalesce("reason", join_notes([pl.col("warning"), pl.col("caveat")]))
        return rows.with_columns(
            pl.when(centre.is_finite()).then(
                pl.col("lower", "upper").fill_nan(None).clip(low, high)
            ),
            pl.when(centre.is_finite()).then(pl.col("p_value").fill_nan(None)),
            metric=pl.lit(name),
            remark=said,
            is_dominated=pl.col("reason").is_null()
            & pl.col("caveat").eq_missing(dominated("rows")),
            note=join_notes([note({name: said}), self.design.notes(self.evidence.summary)]),
        )

    def check_predictions(self) -> None:
        """Refuses a model with no prediction at all, which would leave no row for the others."""
        frame = self.evidence.summary.frame
        absent = [
            model for model, n in self._predictions.items() if not frame.select(n.sum()).item()
        ]
        if 0 < len(absent) < len(self._predictions):
            raise InputError(
                f"Every prediction of {listing(absent)} is null",
                "leave that out of " + arg("pred"),
            )

    def check_overlap(self, models: Sequence[Model], shared: pl.Series) -> None:
        """Refuses models that share no row, as when their frames were stacked by mistake."""
        frame, is_long = self.evidence.summary.frame, self.design.request.long_form is not None
        if shared.sum() or frame.is_empty():
            return
        if is_long or all(frame.select(self._predictions[m].sum()).item() for m in models):
            raise InputError(
                f"The models {listing(models)} have no "
                f"{'unit' if is_long else 'row with a truth'} in common, so they cannot be "
                "compared",
                "join their predictions on an id",
                python("evaluate each alone with intervals()"),
            )

    @property
    def _has_repeats(self) -> bool:
        return len(self.evidence.keys) > len(self.design.keys)

    def _averaged(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Averages values and bounds over repeats, which hold the same rows and so add no data."""
        aggregates = {
            column.name: pl.col(column.name).drop_nulls().min()
            if column.dtype == pl.String
            else mean_if_all(pl.col(column.name))
            for column in rows
        }
        rows = self.over_repeats(rows, aggregates).select(GROUP, *aggregates)
        no_rows = pl.when(pl.col("n").is_null()).then(pl.lit("no rows"))
        sizes = pl.selectors.by_name("n", "n_units", require_all=False).as_expr()
        return rows.with_columns(
            sizes.cast(pl.Float64).round().fill_null(0), reason=pl.coalesce("reason", no_rows)
        )

    def _widened(self, rows: pl.DataFrame, centre: pl.Expr) -> pl.DataFrame:
        """Widens both margins by OUT_OF_FOLD, and gives the p-value that agrees with them."""
        rows = rows.with_columns(
            (centre + OUT_OF_FOLD * (pl.col(end) - centre)).alias(end) for end in ("lower", "upper")
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            value, lower, upper = (c.to_numpy() for c in rows.select(centre, "lower", "upper"))
            p_value = pl.Series(
                p_value_of_bounds(value, lower, upper, self.evidence.level), nan_to_null=True
            )
        return rows.with_columns(
            p_value=pl.coalesce(p_value, pl.when(pl.col("p_value") == 1).then(1.0))
        )


def _note_no_resampling(request: Request, method: str, bootstrap: Bootstrap) -> None:
    """Notes a `resamples` or `seed` that was given to a method that has no use for it."""
    reason = kwarg("method", method) + " does not resample"
    if bootstrap.resamples != DEFAULT_RESAMPLES:
        request.ignore("resamples", reason)
    if bootstrap.seed and method != "streaming":  # which deals the rows into buckets at random
        request.ignore("seed", reason)


def bootstrap_of(level: float, resamples: int, seed: int) -> Bootstrap:
    """Checks a verb's `level`, `resamples` and `seed`, and puts them together."""
    return Bootstrap(
        checked("level", level, Fraction),
        checked("resamples", resamples, Resamples),
        checked("seed", seed, Seed),
    )
