"""One name and one unit for each quantity, which every section takes from here."""

import math
import re
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from polars_eval._dashboard.facts.criteria import (
    COST,
    PRECISION,
    RECALL,
    SPECIFICITY,
    Criterion,
    nominal_of,
)
from polars_eval._dashboard.facts.estimates import Figure
from polars_eval._dashboard.facts.gather import Facts
from polars_eval._dashboard.facts.model import Model
from polars_eval._dashboard.facts.naming import sources
from polars_eval._dashboard.facts.ranking import Lead
from polars_eval._dashboard.wording import capitalised, joined, quoted, text
from polars_eval._formatting import number, percent, threshold_text
from polars_eval._inputs.columns import Column
from polars_eval._page import MISSING, TableColumn
from polars_eval.plot._text import distinct, shortened

# A metric's name in a sentence, and what it means. Others take their declared name and summary.
_METRICS = {
    "roc_auc": ("ROC AUC", "how often a {case} scores above another case; 0.5 is chance"),
    "average_precision": ("average precision", "how well the top scores pick the right cases"),
    "log_loss": ("log loss", "the error of the probabilities; confident mistakes count most"),
    "brier": ("Brier score", "the squared error of the probabilities"),
    "accuracy": ("accuracy", "the share of cases decided rightly"),
    "balanced_accuracy": ("balanced accuracy", "the share found, averaged over the classes"),
    "f1": ("F1", "a blend of the share found and the share of flags that are right; 1 is perfect"),
    "mcc": ("MCC", "the correlation of predicted and actual class; 0 is chance"),
    "mae": ("average error", "how far a prediction is from the actual value, either way (MAE)"),
    "rmse": ("RMSE", "an average error in which large ones count most"),
    "r2": ("R²", "the share of the variance explained; 1 is perfect"),
    "bias": ("bias", "the average of predicted minus actual; above 0 is too high"),
    "mase": ("MASE", "the average error, as a multiple of a naive forecast's on the history"),
    "rmsse": ("RMSSE", "the RMSE, as a multiple of a naive forecast's on the history"),
    "mape": ("MAPE", "the average error as a fraction of the actual value"),
    "wape": ("WAPE", "the total error as a fraction of the actual total"),
    "crps": ("CRPS", "the average error of the whole range that is forecast"),
    "coverage": ("coverage", "the share of actual values in the forecast range"),
    "interval_width": ("range width", "the average width of the forecast range"),
    "interval_score": ("interval score", "the range's width, plus a penalty for values outside it"),
    "mean": ("mean", "the average score, or the share that pass"),
    "hit_rate": ("hit rate", "how often a relevant result is among the top ones"),
    "ndcg": ("nDCG", "how near the top the relevant results come; 1 is perfect"),
    "reciprocal_rank": ("reciprocal rank", "1 over the position of the first relevant result"),
    "pass_at_k": ("pass rate", "the chance that at least one of that many tries passes"),
}
_UNTELLING_NAME = (
    r"(?i)(y|truth|true|label|target|class|actual|outcome|gold|ground)([_ ].*|s)?|.{1,2}"
)
_LONGEST_CLASS_NAME = 24


def _is_telling(name: str) -> bool:
    return bool(name) and not re.fullmatch(_UNTELLING_NAME, name)


class Vocabulary:
    """Words the facts of one page."""

    def __init__(self, facts: Facts) -> None:
        self._facts, self._study = facts, facts.study

    @cached_property
    def case(self) -> str:
        """What a positive row is called, such as "fraud case"."""
        truth, positive = self._study.inputs.truth, self._study.inputs.positive
        column = ""
        if truth and not sources(self._study.given["truth"]):
            column = text(truth.name)
        subject = re.sub(r"^(is|has|was)_", "", column).replace("_", " ")
        if positive in (None, 1, "yes"):
            names = [subject]
        elif positive in (0, -1, "no"):
            names = [f"non-{subject}" * _is_telling(subject), f"{column} = {text(positive)}"]
        else:
            names = [text(positive) * isinstance(positive, str), f"{column} = {text(positive)}"]
        usable = (name for name in names if _is_telling(name) or " = " in name)
        return (
            next((n.strip(" =") for n in usable if len(n) <= _LONGEST_CLASS_NAME), "positive")
            + " case"
        )

    @cached_property
    def unit(self) -> str:
        """What a unit of `per=` is called, or nothing."""
        units = self._study.design.units
        return joined(text(column.name) for column in units.columns) if units else ""

    def name(self, criterion: Criterion) -> str:
        """A criterion's name in mid-sentence."""
        own = {
            COST: "total cost" if self._study.paired else "cost per row",
            RECALL: f"{self.case}s found",
            PRECISION: "flags that are right",
            SPECIFICITY: "other cases left alone",
        }
        if criterion is COST or (criterion in own and self._study.task == "binary"):
            return own[criterion]
        if criterion in (RECALL, PRECISION) and self._study.task == "multiclass":
            return "found" if criterion == RECALL else "right when predicted"
        if criterion.is_renamed:
            return text(criterion.name)
        metric = criterion.metric
        name = _METRICS.get(metric.name, (metric.name.removesuffix("_at_k").replace("_", " "),))[0]
        options = {o: v for o, v in metric.options.items() if o not in metric._columns}
        options.pop("retrieval", None)
        name = f"{options.pop('average')} {name}" if options.get("average") else name
        name += f"@{options.pop('k')}" if options.get("k") else ""
        return name + "".join(f" ({option} {value})" for option, value in options.items())

    def subject(self, criterion: Criterion) -> str:
        """The name as it follows "its" or "the lowest"."""
        is_phrase = criterion in (RECALL, PRECISION, SPECIFICITY) and self._study.task == "binary"
        return "share of " * is_phrase + self.name(criterion)

    def title(self, criterion: Criterion) -> str:
        name = self.name(criterion)
        return capitalised(name) if name[1:2].islower() and not criterion.is_renamed else name

    def heading(self, criterion: Criterion, *, of_axis: bool = False) -> str:
        is_loss = criterion.declared.better == "lower" and criterion is not COST
        unit = ", %" * (of_axis and criterion.is_share)
        return self.title(criterion) + unit + " (lower is better)" * is_loss

    def meaning(self, criterion: Criterion) -> str:
        if criterion is COST:
            return self._prices
        if self.subject(criterion) != self.name(criterion):
            return f"also called {criterion.name}"
        if criterion.metric._is_custom or criterion.metric.name not in _METRICS:
            summary = criterion.declared.summary.removesuffix(".").replace("`", "")
            return summary[:1].lower() + summary[1:]
        meaning = _METRICS[criterion.metric.name][1].format(case=self.case)
        if criterion.metric.name == "coverage":
            meant = nominal_of(criterion, self._study.inputs.quantiles)
            return f"{meaning}; it should be near {100 * meant:.4g}%"
        return meaning

    def basis_of_lead(self, criterion: Criterion, lead: Lead, rival: Model) -> str:
        """Why a lead is not the gap between the two models' own values, if it is not."""
        if lead.values is None or not self.unit:
            return ""
        scores = (self._facts.scores[model.name] for model in (self._facts.leader, rival))
        shared = [self.value(criterion, value) for value in lead.values]
        if shared == [self.value(criterion, each[criterion].value) for each in scores]:
            return ""
        return (
            f"the lead in {self.name(criterion)} counts only each {self.unit} where both models "
            f"have a value: {' against '.join(shared)}"
        )

    def value(self, criterion: Criterion, value: float | None) -> str:
        if value is not None and criterion.is_share:
            return percent(value)
        if value is not None and criterion is COST and self._are_costs_coarse:
            return number(round(value))
        return number(value)

    def gap(self, criterion: Criterion, gap: float | None, *, unit: bool = True) -> str:
        """A difference of two values. That of two percentages is in points."""
        if gap is None or not criterion.is_share:
            return self.value(criterion, gap)
        digits = f"{100 * gap:.1f}" if abs(gap) >= 0.001 or not gap else f"{100 * gap:.1g}"
        return digits.replace("-", "−") + " points" * unit

    def likely(self, criterion: Criterion, figure: Figure, *, is_gap: bool = False) -> str:
        """A figure's 95% interval, or nothing if it has none."""
        if figure.lower is None or figure.upper is None:
            return ""
        lower, upper = (
            self.gap(criterion, end, unit=False) if is_gap else self.value(criterion, end)
            for end in (figure.lower, figure.upper)
        )
        return f"likely {lower} to {upper}"

    def column(
        self, heading: str, cells: Sequence[tuple[Criterion, Figure | None]], *, gaps: bool = False
    ) -> TableColumn:
        """A table's column of figures over their intervals, with a dash for None."""
        write = self.gap if gaps else self.value
        values = [MISSING if f is None else write(c, f.value) for c, f in cells]
        ranges = ["" if f is None else self.likely(c, f, is_gap=gaps) for c, f in cells]
        return TableColumn(heading, values, True, ranges)

    def model(self, model: Model) -> str:
        """A model's name in a sentence."""
        return model.name if model.kind == "rule" else quoted(self.short_names[model.name])

    @cached_property
    def short_names(self) -> dict[str, str]:
        """The models' names, best first, shortened together so that none passes for another."""
        names = list(dict.fromkeys([*(m.name for m in self._facts.models), *self._facts.scores]))
        return dict(zip(names, distinct(shortened([*map(text, names)])), strict=True))

    def colored(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Makes `model` an Enum of the short names, so that it has one colour in all charts."""
        names = self.short_names
        model = pl.col("model").replace_strict(names, return_dtype=pl.Enum(list(names.values())))
        return rows.with_columns(model)

    def rule(self, model: Model) -> str:
        """How a model of a binary task decides, to follow its name."""
        if model.threshold is None or not model.has_scores:
            return "flags by its own labels"
        if math.isinf(model.threshold):
            return threshold_text(model.threshold).replace("flag", "flags")
        return f"flags scores above {threshold_text(model.threshold)}"

    def operating_points(self, models: Sequence[Model]) -> str:
        """The sentence that names the thresholds in a section, or nothing if there are none."""
        if not any(model.has_scores for model in models) or not self._facts.points:
            return ""
        cuts = [self.rule(model).removeprefix("flags scores above ") for model in models]
        if len({*cuts}) == 1:
            return f"Threshold: {cuts[0]}."
        named = (f"{self.model(model)} {cut}" for model, cut in zip(models, cuts, strict=True))
        return f"Thresholds: {', '.join(named)}."

    @cached_property
    def counted_as(self) -> str:
        """What must be said beside counts that are not plain numbers of rows."""
        design = self._study.design
        ways = ["weighted"] * bool(design.weight and not design.has_counts)
        return joined([*ways, *["averaged over repeats"] * bool(design.repeats)])

    def count_label(self, label: str) -> str:
        return f"{label} ({self.counted_as})" if self.counted_as else label

    @cached_property
    def _are_costs_coarse(self) -> bool:
        """Whether all costs are written as whole numbers: because they are, or are large."""
        costs = [scores[COST].value or 0 for scores in self._facts.scores.values()]
        return max(map(abs, costs)) >= 1000 or all(abs(c - round(c)) < 1e-6 for c in costs)

    @cached_property
    def _prices(self) -> str:
        cells = {
            "fp": "false alarm",
            "fn": f"missed {self.case}",
            "tp": f"{self.case} found",
            "tn": "other case left alone",
        }

        def price(cell: str, own: float | Column) -> str:
            if not isinstance(own, Column):
                return f"{own:,} per {cells[cell]}"
            read = sources(self._study.given["cost"][cell])
            amount = f"a formula of {read} for" if read else f"the {text(own.name)} of"
            return f"{amount} each {cells[cell]}"

        prices = ", plus ".join(price(*each) for each in (self._study.cost or {}).items())
        return prices + (f", {self.counted_as}" if self.counted_as else "")
