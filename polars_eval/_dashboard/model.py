"""One model: its rows, what its predictions are good for, and how to hand it to a verb."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import polars as pl

from polars_eval._dashboard.cuts import Cuts
from polars_eval._dashboard.design import PageDesign
from polars_eval._formatting import threshold_text
from polars_eval._inputs.columns import Column
from polars_eval._inputs.numbers import within_unit
from polars_eval._inputs.predictions import CLASS_PROBABILITIES, Inputs
from polars_eval._inputs.rows import DEFAULT_THRESHOLD, Rows
from polars_eval._inputs.task import Task
from polars_eval._jobs.job import Verb
from polars_eval._jobs.repeats import mean_if_all
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._reports.report import report

Kind: TypeAlias = Literal["numbers", "labels", "scores", "probabilities", "class probabilities"]


def named(column: Column) -> pl.Expr:
    """A private column under the user's name for it, so that a verb's errors use that."""
    return column.values.alias(column.name)


@dataclass(frozen=True)
class Model:
    """`rows` are those with a truth, a prediction and a weight, of all that were `given`.

    `is_tuned` says that the page chose its threshold, and not the caller.
    """

    name: str
    rows: pl.DataFrame
    given: pl.DataFrame
    inputs: Inputs
    kind: Kind
    design: PageDesign
    is_tuned: bool = False

    @classmethod
    def of(
        cls, name: str, rows: pl.DataFrame, inputs: Inputs, task: Task, design: PageDesign
    ) -> Self:
        if task == "binary" and inputs.pred.is_nested and inputs.positive is None:
            inputs = replace(inputs, positive=Rows(inputs).class_probabilities.natural_positive)
        is_used = rows.select(Rows(inputs).used).to_series()
        used = rows if is_used.all() else rows.filter(is_used)
        model = cls(name, used, rows, inputs, _kind(used, inputs, task), design)
        if task == "multiclass" and inputs.pred.is_fractional:
            model.run(report, metrics="multiclass")  # refuses floats that are not whole
            whole = replace(inputs.pred, values=inputs.pred.values.cast(pl.Int64, strict=False))
            return replace(model, inputs=replace(inputs, pred=whole))
        return model

    @property
    def frame(self) -> pl.DataFrame:
        """What a verb gets. Each repeat must hold all rows, with a prediction or without."""
        return self.given if self.design.repeats else self.rows

    @property
    def n_missing(self) -> int:
        missing = self.design.size(self.inputs.weight, ~self.is_used)
        return int(self.given.select(missing).item())

    @property
    def share(self) -> pl.Expr:
        """What a row weighs, with the repeats averaged."""
        weight = self.inputs.weight
        whole = pl.repeat(1.0, pl.len()) if weight is None else weight.values.cast(pl.Float64)
        return whole / self.design.n_repeats

    @property
    def has_rows(self) -> bool:
        weight = self.inputs.weight
        weighs = pl.len() > 0 if weight is None else (weight.values.cast(pl.Float64) != 0).any()
        return bool(self.rows.select(weighs).item())

    @property
    def is_used(self) -> pl.Expr:
        """Picks its `rows` from those that it was made of."""
        return Rows(self.inputs).used

    @property
    def ranks(self) -> bool:
        return self.kind == "scores" or self.gives_probabilities

    @property
    def gives_probabilities(self) -> bool:
        return self.kind in ("probabilities", "class probabilities")

    @property
    def decides(self) -> bool:
        """Logits and other scores have no default threshold."""
        return self.kind != "scores" or self.threshold is not None

    @property
    def threshold(self) -> float | None:
        given = self.inputs.threshold
        assert not isinstance(given, pl.Expr)
        return DEFAULT_THRESHOLD if given is None and self.kind == "probabilities" else given

    @property
    def has_default_threshold(self) -> bool:
        return self.inputs.threshold is None and self.threshold is not None

    @property
    def has_set_threshold(self) -> bool:
        return self.inputs.threshold is not None and not self.is_tuned

    def tuned_to(self, threshold: float) -> Self:
        tuned = replace(self, inputs=replace(self.inputs, threshold=threshold), is_tuned=True)
        vars(tuned)["cuts"] = self.cuts  # the same scores need no second sort
        return tuned

    @property
    def threshold_text(self) -> str:
        """A threshold that a person chose stays as typed; a computed one is shortened."""
        cut = self.threshold
        assert cut is not None
        return threshold_text(cut) if float(f"{cut:.4g}") == cut else self.cuts.write(float(cut))

    @cached_property
    def cuts(self) -> Cuts:
        rows = Rows(self.inputs)
        scores = self.rows.select(rows.score().drop_nulls().cast(rows.score_type).sort())
        return Cuts(scores.to_series().to_numpy())

    @property
    def flagged(self) -> pl.Expr:
        return Rows(self.inputs).is_flagged()

    def is_judged_like(self, other: Self) -> bool:
        """Whether both have the same rows and the same metrics."""
        return self.rows is other.rows and (self.kind, self.decides) == (other.kind, other.decides)

    def run(self, verb: Verb[...], **own: Any) -> pl.DataFrame:
        """Calls a verb with those of the shared arguments that it takes, and with its `own`."""
        design, takes = self.design, inspect.signature(verb).parameters
        truth, weight = self.inputs.truth, self.inputs.weight
        weights, as_counts = weight and named(weight), design.has_counts and "counts" in takes
        if design.repeats and "repeats" not in takes:
            weights, as_counts = self.share.alias(weight.name if weight else "weight"), False
        shared = {
            "frame": self.frame,
            "truth": truth and named(truth),
            "pred": {self.name: named(self.inputs.pred)},
            "counts" if as_counts else "weight": weights,
            "positive": self.inputs.positive,
            "threshold": self.inputs.threshold,
            "classes": self.inputs.classes,
            "folds": design.folds and named(design.folds),
            "repeats": design.repeats and named(design.repeats),
        }
        arguments: dict[str, Any] = {k: v for k, v in shared.items() if k in takes} | own
        frame = arguments.pop("frame")
        job = verb._job(frame.lazy(), **arguments).with_working_columns()
        job.request.notes.clear()  # what this verb ignores, another part of the page may use
        return job.run(frame.lazy(), frame.height)

    def report(
        self, metrics: Mapping[str, Metric], by: Sequence[str] = (), **own: Any
    ) -> pl.DataFrame:
        """A report in which repeats are averaged, and `n` is the rows that the data stands for."""
        design, weight = self.design, self.inputs.weight
        own = {"frame": self.rows, "weight": weight and named(weight)} | own
        repeats = [design.repeats.key] if design.repeats else []
        found = self.run(report, metrics=metrics, by=[*by, *repeats] or None, **own)
        if not (repeats or design.has_counts):
            return found
        sizes = {"n": design.size(weight)}
        if "n_positive" in found:
            sizes["n_positive"] = design.size(weight, Rows(self.inputs).is_positive_unmasked())
        means = found.group_by(*by, "model", maintain_order=True).agg(
            *(mean_if_all(pl.col(name)) for name in metrics), pl.max("note")
        )
        if not by:
            return means.join(self.rows.select(**sizes), how="cross", maintain_order="left")
        counts = self.rows.group_by(by).agg(**sizes)
        return means.join(counts, on=by, nulls_equal=True, maintain_order="left")


def _kind(rows: pl.DataFrame, inputs: Inputs, task: Task) -> Kind:
    pred = inputs.pred
    if task == "regression":
        return "numbers"
    if inputs.kind is CLASS_PROBABILITIES:
        return "class probabilities"
    if task == "multiclass" or not pred.is_number:
        return "labels"
    values = pred.values.cast(pl.Float64)
    low, high = rows.select(low=values.min(), high=values.max()).fill_null(0).row(0)
    if pred.dtype.is_integer() and inputs.threshold is None:
        # The verbs take integers for labels. Where they could not, these are scores.
        has_number_labels = inputs.truth is not None and not inputs.truth.is_text
        if has_number_labels and (inputs.positive is not None or -1 <= low <= high <= 1):
            return "labels"
        return "scores"
    return "probabilities" if within_unit(low, high) else "scores"
