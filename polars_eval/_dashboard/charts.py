"""The sections that are mostly a chart: decisions, calibration, classes and errors."""

from itertools import product
from typing import Any

import polars as pl

from polars_eval import plot
from polars_eval._dashboard.choice import Choice
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.effort import Effort
from polars_eval._dashboard.headline import decision_rules
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import joined, quoted
from polars_eval._reports.calibration_curve import calibration_curve
from polars_eval._reports.classes import class_report, confusion_matrix
from polars_eval._reports.curves import roc_curve
from polars_eval.plot._regression import actual_chart, residual_chart
from polars_eval.plot._scatter import Scatter

MAX_CLASSES_LISTED = 20
MAX_CLASSES_WITH_CURVES = 10
MAX_CELLS = 500_000  # of all confusion matrices
MAX_SCORES_IN_CURVES = 5_000_000


def add_decisions(draft: Draft, study: Study, choices: list[Choice]) -> None:
    if not (models := [model for model in study.models if model.decides]):
        return
    known = {choice.model.name: choice.current for choice in choices if choice.current}

    def counts(model: Model) -> list[float]:
        if row := known.get(model.name):
            return [row[cell] for cell in ("tn", "fp", "fn", "tp")]
        # Naming the positive class gives every kind of prediction the classes False and True.
        positive = 1 if study.inputs.positive is None else study.inputs.positive
        return model.run(confusion_matrix, positive=positive)["count"].to_list()

    actual, predicted = zip(*product(["negative", "positive"], repeat=2), strict=True)
    matrices = [
        pl.DataFrame(
            {"model": m.name, "actual": actual, "predicted": predicted, "count": counts(m)}
        )
        for m in models
    ]
    draft.section("Decisions", decision_rules(models), plot.confusion_matrix(study.stack(matrices)))


def add_calibration(draft: Draft, study: Study, effort: Effort) -> None:
    if not (models := [model for model in study.models if model.gives_probabilities]):
        return
    bins: dict[str, Any] = {"bins": 10, "strategy": "quantile"}
    each = "about a tenth of the data"
    if effort.is_huge:
        highest = max(0.001, *(float(model.cuts.scores[-1]) for model in models))
        bins, each = {"bins": round(20 / highest), "strategy": "uniform"}, "a band of scores"
    n = pl.col("n") // study.design.n_repeats
    curves = [model.run(calibration_curve, **bins).with_columns(n) for model in models]
    draft.section(
        "Calibration",
        "Can the scores be taken as probabilities? On the dashed line they can; below it a model "
        f"expects too many positives. Each dot is {each}.",
        plot.calibration(study.stack(curves)),
    )


def add_classes(draft: Draft, study: Study) -> None:
    classes = pl.concat(
        (_in_order(model.run(class_report), study, "label") for model in study.models),
        how="diagonal_relaxed",
    )
    for (name,), ignored in classes.filter(pl.col("precision").is_null()).group_by(
        "model", maintain_order=True
    ):
        noun = "class" if ignored.height == 1 else "classes"
        labels = joined(map(quoted, ignored["label"]))
        draft.warnings.append(f"{quoted(name)} never predicts the {noun} {labels}.")

    count = classes["label"].n_unique()
    introduction = (
        "Precision is how often a predicted class is right, and recall how often it is found."
    )
    if count > MAX_CLASSES_LISTED:
        worst = classes.sort("f1", -pl.col("support"), "label")["label"].unique(maintain_order=True)
        classes = classes.filter(pl.col("label").is_in(worst.head(MAX_CLASSES_LISTED).implode()))
        introduction += (
            f" These are the {MAX_CLASSES_LISTED} of {count:,} classes with the lowest F1."
        )
    draft.section(
        "Classes",
        introduction,
        plot.report(study.stack([classes]), color="model", title="Each class"),
    )

    if count**2 * len(study.models) > MAX_CELLS:
        draft.methods.append(f"With {count:,} classes, no confusion matrix is drawn.")
    else:
        matrices = [
            _in_order(model.run(confusion_matrix), study, "actual", "predicted")
            for model in study.models
        ]
        draft.section(
            "Confusions",
            "Cells on the diagonal are correct; the others show which classes are mixed up.",
            *(plot.confusion_matrix(study.stack([matrix])) for matrix in matrices),
        )
    _add_class_curves(draft, study, count)


def _in_order(rows: pl.DataFrame, study: Study, *labels: str) -> pl.DataFrame:
    """Sorted as `classes` lists the classes, or else as the fields of a Struct do."""
    dtype = study.inputs.pred.dtype
    fields = [field.name for field in dtype.fields] if isinstance(dtype, pl.Struct) else []
    order = [
        str(label).lower() if isinstance(label, bool) else str(label)
        for label in study.inputs.classes or fields
    ]
    if not order or not all(name in rows for name in labels):
        return rows
    places = (
        pl.col(name).cast(pl.String).replace_strict(order, range(len(order)), default=len(order))
        for name in labels
    )
    return rows.sort(*places, maintain_order=True)


def _add_class_curves(draft: Draft, study: Study, n_classes: int) -> None:
    if not (models := [model for model in study.models if model.ranks]):
        return
    if n_classes > MAX_CLASSES_WITH_CURVES or n_classes * study.size > MAX_SCORES_IN_CURVES:
        draft.methods.append("There are too many classes or rows for a ROC curve of each class.")
        return
    draft.section(
        "Ranking",
        "Each class against all the others. Higher curves are better; the dashed line is chance.",
        *(
            plot.roc(study.stack([_in_order(model.run(roc_curve), study, "label")]))
            for model in models
        ),
    )


def add_errors(draft: Draft, study: Study) -> None:
    rows = pl.concat(_pairs(model, study) for model in study.models)
    scatter = Scatter.of(rows, "actual", "predicted", "model", "n")
    remarks = ["Darker cells hold more rows. A good model keeps close to the dashed lines."]
    if study.inputs.weight and not study.design.has_counts:
        remarks.append("Here every row counts once, whatever its weight.")
    if study.design.repeats:
        remarks.append("These are the predictions of one repeat.")
    draft.section(
        "Errors",
        " ".join(remarks),
        actual_chart(scatter, 0, "Predicted against actual"),
        residual_chart(scatter, 0, "Residuals"),
    )


def _pairs(model: Model, study: Study) -> pl.DataFrame:
    truth, pred, weight = model.inputs.truth, model.inputs.pred, model.inputs.weight
    assert truth is not None
    rows = model.rows.filter(weight.values.cast(pl.Float64) > 0) if weight else model.rows
    if repeats := model.design.repeats:
        rows = rows.filter(repeats.values == repeats.values.first())
    values = {"actual": truth.values.cast(pl.Float64), "predicted": pred.values.cast(pl.Float64)}
    n = weight.values if weight and model.design.has_counts else pl.lit(1)
    name = pl.lit(study.short_names[model.name], pl.Enum(study.short_names.values()))
    return rows.select(model=name, **values, n=n.cast(pl.Int64))
