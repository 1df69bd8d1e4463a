"""Binds a metric to the columns of one model, within a plan."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import polars as pl

from polars_eval._inputs import quantiles
from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import InputError, no_effect
from polars_eval._inputs.predictions import READING_OPTIONS, SCORE, Inputs
from polars_eval._inputs.rows import Rows
from polars_eval._messages import Phrase, kwarg, python
from polars_eval._metrics.mechanism.declaration import ClassWeighting, Declaration, Metric
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.class_table import Counts
from polars_eval._statistics.names import Asker
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.tables import Table
from polars_eval._statistics.totals import Total

TRUTH_IS_NOT_READ = (
    kwarg("truth")
    + " only leaves out the rows where it is null, since the prediction alone is scored"
)
TWO_CLASSES = "there are just a positive and a negative class"


@dataclass(frozen=True)
class BoundMetric:
    """A metric that is tied to one model's columns, and whose statistics are in a plan.

    Attributes
    ----------
    value, reason
        The value, and why it is null, as expressions over a summary's values.
    columns
        The further columns that the metric's options name.
    positives
        An expression that is true in the rows of the positive class, if the metric has one.
    formula
        The value before it is rounded or clipped to the metric's range, which is smooth.
    """

    metric: Metric
    view: Totals
    value: pl.Expr
    reason: pl.Expr
    columns: Mapping[str, Column]
    positives: pl.Expr | None
    formula: pl.Expr

    @cached_property
    def declared(self) -> Declaration:
        return self.metric._declared_for(self.rows.inputs)

    @property
    def rows(self) -> Rows:
        return self.view.rows

    @property
    def class_weighting(self) -> ClassWeighting:
        return self.declared.class_weighting if self.positives is None else None

    @property
    def ignored_options(self) -> dict[str, Phrase]:
        """A note for each of the metric's own options that has no effect on this prediction."""
        reasons = {}
        for option, value in self.metric.options.items():
            if option in self.declared.for_many_classes and self.rows.is_binary:
                reasons[option] = value and TWO_CLASSES
            elif option in self.declared.family.options and value is not None:
                reasons[option] = self.rows.inputs.reason_to_ignore(option)
        return {option: no_effect(option, reason) for option, reason in reasons.items() if reason}

    @property
    def has_influence(self) -> bool:
        """Whether the value is smooth in the rows' weights, so that each row has an influence."""
        smooth = (table.has_slopes(readings.values()) for table, readings in self.tables.values())
        return self.declared.form != "maximum" and all(smooth)

    @cached_property
    def totals(self) -> dict[str, Total]:
        """The plan's totals that the value needs, keyed by their column in the summary."""
        known = self.view.plan.totals
        return {name: known[name] for name in self.value.meta.root_names() if name in known}

    @cached_property
    def tables(self) -> dict[str, tuple[Table[Any], dict[str, Any]]]:
        """The plan's tables that the value needs, each with the readings that it takes."""
        plan, needed = self.view.plan, set(self.value.meta.root_names())
        return {
            name: (plan.tables[name], own)
            for name, readings in plan.readings.items()
            if (own := {column: each for column, each in readings.items() if column in needed})
        }


def bind(
    metric: Metric,
    inputs: Inputs,
    plan: Plan,
    model: Asker = Asker(),  # noqa: B008 (immutable)
    columns: Mapping[str, Column] | None = None,
    *,
    value_only: bool = False,
) -> BoundMetric:
    """Adds the metric's statistics and value checks to the plan, and returns the bound metric.

    With `value_only`, the statistics that only notes would read are left out.
    """
    inputs = as_read_by(metric, inputs)
    declared = metric._declared_for(inputs)
    family, average = declared.family, metric.options.get("average")
    asker = model._replace(metric="" if declared.is_custom else declared.name, call=metric._call)
    view = replace(Totals.of(inputs, plan, asker), explains=not value_only)
    further = {option: view.rows.column(column) for option, column in (columns or {}).items()}
    formula = family.over_rows(partial(_formula(metric, declared), **further), view, average)
    # Readings of an empty table are undefined already, so only the reason would need this total.
    has_rows = pl.lit(True) if value_only and not plan.totals else view.total > 0
    value = _as_result(metric, pl.when(has_rows).then(formula), weighted=inputs.weight is not None)
    why = pl.when(has_rows).then(_why_undefined(declared)).otherwise(pl.lit("no rows"))
    positives = None
    if not value_only and family.has_positive(view.rows, average):
        positives = view.rows.is_positive_unmasked()
        warn_of_float_labels(view)
    reason = pl.when(value.is_null()).then(pl.coalesce(*view.reasons, why))
    return BoundMetric(metric, view, value, reason, columns or {}, positives, formula)


def warn_of_float_labels(view: Totals) -> None:
    """Adds a note if float predictions look like labels, and the positive class is not 1.

    Read as a score, 1.0 speaks for the positive class; as a label, it would be another class.
    """
    rows, positive = view.rows, view.rows.inputs.positive
    is_float = rows.kind is SCORE and rows.pred.is_fractional
    if is_float and not rows.truth.is_text and positive not in (None, 1):
        score = rows.score()
        view.warn(
            view.n(score != score.floor(), "fractions") == 0,
            f"{rows.pred.name!r} holds only whole numbers, yet as floats they are scores for "
            + kwarg("positive", positive),
            python("cast labels to integers", shell="write labels as integers"),
        )


def over_counts(metric: Metric, *, weighted: bool) -> pl.Expr:
    """The metric as an expression over a frame with the columns tp, fp, fn and tn."""
    apply = metric._declared.family.over_counts
    if apply is None:
        raise InputError(
            f"{metric.name} does not depend on a threshold",
            python(
                "use report() for it, and here a metric whose task in pe.catalog() is 'decision'"
            ),
        )
    value = apply(
        _formula(metric, metric._declared), Counts.columns(), metric.options.get("average")
    )
    if metric._declared.form == "proportion":  # already in range, so spare long curves the clip
        return value.fill_nan(None)
    return _as_result(metric, value, weighted=weighted)


def reason_over_counts(metric: Metric) -> pl.Expr:
    """The reason why `over_counts` is null, in the rows where it is."""
    return pl.when(over_counts(metric, weighted=True).is_null()).then(
        _why_undefined(metric._declared)
    )


def _why_undefined(declared: Declaration) -> pl.Expr:
    return pl.lit(declared.undefined or "not a finite number")


def result_type(metric: Metric, *, weighted: bool) -> pl.DataType:
    return pl.Int64() if metric._declared.form == "count" and not weighted else pl.Float64()


def _formula(metric: Metric, declared: Declaration) -> Callable[[Any], pl.Expr]:
    """The formula with the metric's own options filled in, but not those of its family."""
    own = declared.options.keys() - declared.family.options.keys()
    return partial(declared.formula, **{n: v for n, v in metric.options.items() if n in own})


def _as_result(metric: Metric, value: pl.Expr, *, weighted: bool) -> pl.Expr:
    """Makes an undefined value null, clips to the metric's bounds, and casts to its type."""
    value = value.cast(pl.Float64)
    is_defined = value.is_not_nan() if metric._declared.may_be_infinite else value.is_finite()
    # Rounding may take a value a hair beyond its bounds.
    value = pl.when(is_defined).then(value.clip(*metric._declared.bounds) + 0.0)
    return value.cast(result_type(metric, weighted=weighted))


def as_read_by(metric: Metric, inputs: Inputs) -> Inputs:
    """The inputs with the options and the kinds of prediction that apply to this metric.

    A verb's options reach only the metrics that take them, and a metric's own options override
    them.
    """
    takes, own = metric._declared.family.options, metric.options
    chosen: dict[str, Any] = {
        name: (getattr(inputs, name) if own.get(name) is None else own[name])
        if name in takes
        else None
        for name in READING_OPTIONS
    }
    if "quantiles" in takes and own.get("quantiles") and not inputs.pred.is_nested:
        raise quantiles.not_packed(inputs.pred)
    if own.get("average"):
        has_scores = inputs.pred.is_number or inputs.pred.is_nested
        cuts_scores = has_scores and chosen["threshold"] is not None
        chosen["positive"] = chosen["positive"] if cuts_scores else own.get("positive")
        chosen["floats_are_labels"] = True
    inputs = replace(inputs, **chosen)
    return replace(inputs, kinds=metric._declared_for(inputs).family.kinds)
