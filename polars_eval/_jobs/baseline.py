"""The baseline model: each group's best constant prediction, scored like any other model.

A constant depends only on the distribution of the truth. That distribution is summarised during the
report's single scan, and then stands in for the rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from polars_eval._inputs import class_probabilities, labels, numbers, predictions
from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.predictions import Inputs
from polars_eval._jobs.evaluation import Evaluation, Outcome, Scorecard
from polars_eval._jobs.notes import as_reason
from polars_eval._messages import kwarg
from polars_eval._metrics.mechanism import families
from polars_eval._metrics.mechanism.binding import BoundMetric, bind, result_type
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.entries import GROUP, WEIGHT, per_group
from polars_eval._statistics.gather import summarise_batch
from polars_eval._statistics.names import Asker, StatisticName
from polars_eval._statistics.order import by_value, mean, quantile
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.tables import Listing, Tally

BASELINE = "baseline"

_value, _weight = pl.col("value"), pl.col(WEIGHT)
_MAJORITY = _value.filter(_weight == _weight.max()).first()
_NONE_FITS = "no constant prediction fits"


@dataclass(frozen=True)
class _Constant:
    """How to find the constant prediction for one metric.

    Attributes
    ----------
    truth
        Extracts the truth's distribution from a summary, as weighted entries sorted by `value`.
    pred
        Aggregates a group's entries into its constant.
    description
        Names the constant in a note, such as "the majority class".
    """

    bound: BoundMetric
    truth: Callable[[GroupSummary], pl.DataFrame]
    pred: pl.Expr
    description: str
    quantiles: Sequence[float] | None = None


class Baseline:
    """The model that `baseline=True` adds to a report.

    Creating it asks the plan for the truth's distribution. Each metric gets the constant that suits
    it, which is fitted and scored on the same rows.
    """

    def __init__(self, evaluation: Evaluation, cards: Sequence[Scorecard]) -> None:
        self._request, self._members = evaluation.request, evaluation.members
        truth, weight = cards[0].inputs.truth, cards[0].inputs.weight
        if truth is None:
            raise InputError(
                "A baseline is a constant guess at the truth", "name it with " + kwarg("truth")
            )
        # A constant is never missing, so the baseline uses every row with a truth and a weight.
        inputs = Inputs(truth, truth, weight, kinds=[predictions.ANYTHING], only=evaluation.only)
        self.view = Totals.of(inputs, self._request.plan, Asker(BASELINE))
        bound = {name: b for card in reversed(cards) for name, b in card.bound.items()}
        self._constants = {name: self._constant(b) for name, b in bound.items()}

    def outcomes(self, summary: GroupSummary) -> dict[str, Outcome]:
        """Scores each metric's constant in every group. A metric without a constant is null."""
        outcomes = {}
        for name, member in self._members.items():
            dtype = result_type(member.metric, weighted=self._request.weighted)
            try:
                if not (constant := self._constants.get(name)):
                    raise InputError(_NONE_FITS)
                value, reason = _score(constant, summary)
            except InputError as error:
                outcomes[name] = Outcome.unfit(dtype, error)
                continue
            outcomes[name] = Outcome(pl.lit(value.cast(dtype)), pl.lit(reason))
            # A preset needs no caveat: it scores one constant in several ways, as it does a model.
            best = constant.bound.declared.best_constant
            if isinstance(best, str) and best == "unknown" and member.preset is None:
                caveat = f"predicts {constant.description}, which another constant may beat"
                outcomes[name] = replace(outcomes[name], caveat=pl.lit(caveat))
        return outcomes

    def once_per_group(self, rows: pl.DataFrame, summary: pl.DataFrame) -> pl.DataFrame:
        """Reduces the baseline's result rows to one per `by` group.

        In long form each model has its own copy of the truth, and so its own baseline. The one with
        the largest `n` is kept, and placed after the group's models.
        """
        if self._request.long_form is None:
            return rows
        if BASELINE in summary.select(self._request.long_form.values.cast(pl.String)).to_series():
            raise InputError(f"A model in column 'model' is named {BASELINE!r}", "rename it")
        by = summary.select(column.values for column in self._request.by.values())
        ordered = (
            rows.hstack(by).with_columns(_place=self._request.positions(summary)).sort("_place")
        )
        within = by.columns or pl.lit(0)
        is_fullest = pl.int_range(pl.len()) == pl.col("n").arg_max()
        moved = ordered.with_columns(pl.col(GROUP).last().over(within)).filter(
            is_fullest.over(within)
        )
        return moved.drop(*by.columns, "_place")

    def _constant(self, bound: BoundMetric) -> _Constant | None:
        """Chooses the constant for a metric, or returns None if no constant applies."""
        declared, model, view = bound.declared, bound.rows, self.view
        column, decides = view.rows.truth, declared.family.task == "decision"
        if not declared.family.has_truth or column.is_nested or model.kind is predictions.RETRIEVED:
            return None
        constant = partial(_Constant, bound)
        if bound.positives is not None and not bound.columns:
            inputs = replace(view.rows.inputs, positive=model.inputs.positive)
            view = Totals.of(inputs, view.plan, Asker(BASELINE))
            positive = view.rows.is_positive()
            weights = view.count(~positive, "negatives"), view.count(positive, "positives")
            truth = partial(_binary_distribution, weights=weights)
            if decides:
                return constant(truth, _MAJORITY, "the majority class")
            return constant(truth, mean(_value), "the share of positives")

        def entries(table: Listing) -> Callable[[GroupSummary], pl.DataFrame]:
            name = view.plan.add_table(table, StatisticName("truth", bound.view.asker))
            return lambda summary: by_value(summary.entries(name).weighted())

        is_amount = column.is_number or (column.is_boolean and not declared.is_custom)
        is_numbers = not model.pred.is_nested or model.kind is predictions.QUANTILES
        if is_amount and not decides and is_numbers and bound.positives is None:
            read = labels.soft_truth if declared.family.task == "probability" else numbers.number
            further = {f"_{name}": each.values for name, each in bound.columns.items()}
            amounts = entries(
                Listing({"value": read(column), **further}, view.rows.weight, by_value)
            )
            if declared.family is families.QUANTILES:
                levels = model.inputs.quantiles or ()
                each = pl.concat_arr(map(quantile, levels))
                return constant(amounts, each, "the truth's quantiles", levels)
            best = declared.best_constant
            return constant(
                amounts, best if isinstance(best, pl.Expr) else mean(_value), "the mean"
            )
        if bound.columns:
            return None
        classes = entries(Tally({"value": column.values}, view.rows.weight, by_value, ("value",)))
        if decides or not model.pred.is_nested:
            return constant(classes, _MAJORITY, "the majority class")
        try:
            known = class_probabilities.classes_of(column, model.pred, model.inputs.classes)
        except InputError:  # a user's metric, whose Struct holds something else
            return None
        return constant(classes, _class_shares(known), "the class shares")


def _binary_distribution(summary: GroupSummary, weights: tuple[pl.Expr, pl.Expr]) -> pl.DataFrame:
    """Builds the entries of a binary truth from the weights of its negatives and positives."""
    classes = [
        summary.values.select(GROUP, weight.alias(WEIGHT), value=value)
        for value, weight in zip((False, True), weights, strict=True)
    ]
    return by_value(pl.concat(classes))


def _class_shares(classes: dict[str, labels.Label]) -> pl.Expr:
    """Aggregates entries into a Struct of class shares, which is null if a label is unknown."""
    known = pl.Series(list(classes.values()))
    label = _value.cast(known.dtype)
    shares = pl.struct(mean(label == each).alias(name) for name, each in classes.items())
    return pl.when(label.is_in(known.implode()).all()).then(shares)


def _score(constant: _Constant, summary: GroupSummary) -> pl.DataFrame:
    """Returns the metric's `value` for each group's constant, and the `reason` if it is null.

    A constant that fails a value check makes only its own group null.
    """
    truth = constant.truth(summary).filter(_weight > 0)
    rows = truth.join(truth.group_by(GROUP).agg(pred=constant.pred), GROUP, maintain_order="left")

    def column(at: str, name: str) -> Column:
        return Column(pl.col(at), rows.schema[at], name)

    columns = column("value", "truth"), column("pred", BASELINE), column(WEIGHT, WEIGHT)
    further = {name: column(f"_{name}", name) for name in constant.bound.columns}
    metric, plan = constant.bound.metric, Plan()
    read_already = metric._declared.family.options.keys() - {"average"}
    inputs = Inputs(*columns, floats_are_labels=True, quantiles=constant.quantiles)
    bound = bind(metric._without(*read_already), inputs, plan, columns=further)
    scored = summarise_batch(plan, rows.rename({GROUP: "group"}), ["group"])
    problems = pl.Series([error and as_reason(error) for error in scored.errors()], dtype=pl.String)
    reason = pl.when(bound.view.total == 0).then(pl.lit(_NONE_FITS)).otherwise(bound.reason)
    sound = scored.filter(problems.is_null()).values.select(
        "group", value=bound.value, reason=reason
    )
    failed = scored.frame.select("group", reason=problems).drop_nulls()
    found = pl.concat([sound, failed], how="diagonal").rename({"group": GROUP})
    no_rows = pl.when(pl.col("value").is_null()).then(pl.lit("no rows"))
    return per_group(found, len(summary)).select("value", reason=pl.coalesce("reason", no_rows))
