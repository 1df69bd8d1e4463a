"""The sections for a closer look: all metrics, curves, calibration, classes and errors."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl

from polars_eval import plot
from polars_eval._dashboard.facts.criteria import PRECISION, RECALL
from polars_eval._dashboard.facts.estimates import LARGE, Figure, n_predictions
from polars_eval._dashboard.facts.gather import Facts
from polars_eval._dashboard.facts.model import Model
from polars_eval._dashboard.facts.study import Study
from polars_eval._dashboard.sections.parts import LIKELY, dots, section, sentences
from polars_eval._dashboard.sections.vocabulary import Vocabulary
from polars_eval._dashboard.wording import capitalised, joined, text
from polars_eval._page import Section, Table, TableColumn
from polars_eval._reports.calibration_curve import calibration_curve
from polars_eval._reports.classes import confusion_matrix
from polars_eval._reports.curves import roc_curve
from polars_eval.plot._regression import actual_chart, residual_chart
from polars_eval.plot._scatter import Scatter

MOST_CLASSES_DRAWN, MOST_CLASSES_WITH_CURVES = 10, 10
MOST_CELLS = 500_000  # of all confusion matrices
MOST_SCORES_IN_CURVES = 5_000_000


def all_metrics(facts: Facts, words: Vocabulary) -> Section:
    criteria, models = facts.study.criteria, facts.models
    meanings = [capitalised(words.meaning(criterion)) for criterion in criteria]
    columns = [TableColumn("Metric", [*map(words.heading, criteria)], False, meanings)]
    for model in models:
        figures = [(c, facts.scores[model.name].figures.get(c.name)) for c in criteria]
        columns.append(words.column(words.short_names[model.name], figures))
    if leads := facts.leads_over_next(criteria if n_predictions(facts.study) <= LARGE else []):
        gains = [(c, leads[c.name].gain if c.name in leads else None) for c in criteria]
        heading = f"Lead of {words.model(models[0])} over {words.model(models[1])}"
        columns.append(words.column(heading, gains, gaps=True))
    if guesses := facts.baseline:
        cells = [(c, None if (v := guesses.get(c.name)) is None else Figure(v)) for c in criteria]
        columns.append(words.column("With no model", cells))

    bases = [words.basis_of_lead(c, leads[c.name], models[1]) for c in criteria if c.name in leads]
    subjects = defaultdict(list)
    for model in models:
        for criterion in criteria:
            if remark := facts.scores[model.name][criterion].remark:
                subjects[remark].append(f"{words.name(criterion)} of {words.model(model)}")
    return section(
        "All metrics",
        Table.whole(*columns),
        sentences(
            LIKELY,
            f"Only the {words.subject(facts.study.lead)} ranks the models." * (len(models) > 1),
            *(f"{capitalised(basis)}." for basis in bases if basis),
            "“With no model” is the best constant guess for each metric." * bool(guesses),
            words.operating_points(models),
        ),
        sentences(*(f"For the {joined(each)}: {remark}." for remark, each in subjects.items())),
        folded=True,
    )


def binary_sections(facts: Facts, words: Vocabulary) -> Iterator[Section]:
    points = [facts.points[model.name] for model in facts.models if model.has_scores]
    thresholds = words.operating_points([point.model for point in points])
    if points and not facts.has_one_class:
        sweeps = words.colored(pl.concat((p.sweep for p in points), how="vertical_relaxed"))
        binned = any(point.is_thinned for point in points)
        yield section(
            "Ranking",
            plot.roc(sweeps.select("model", "threshold", "fpr", tpr="recall"), binned=binned),
            plot.pr(sweeps.select("model", "threshold", "recall", "precision"), binned=binned),
            sentences(
                "Each point of a curve is one threshold. Higher is better, and the dashed lines "
                "are flagging at random. The true positive rate and recall are the",
                f"{words.subject(RECALL)}, and precision is the {words.subject(PRECISION)}.",
                "The curves pool all rows, so their areas may differ from the means above."
                * bool(facts.study.design.repeats or words.unit),
                thresholds,
            ),
            folded=True,
        )
    if models := [model for model in facts.models if model.has_probabilities]:
        curves = facts.of_each(calibration_curve, models)
        curves = curves.with_columns(pl.col("n") // facts.study.design.n_repeats)
        yield section(
            "Calibration",
            plot.calibration(words.colored(curves)),
            "Can the scores be read as probabilities? On the dashed line they can; below it a "
            f"model expects too many {words.case}s. Each dot is a tenth of the rows, and no "
            "threshold plays a part.",
            folded=True,
        )


def class_sections(facts: Facts, words: Vocabulary) -> Iterator[Section]:
    study, models = facts.study, facts.models[:2]
    own = facts.classes.filter(model=facts.leader.name).sort("recall", nulls_last=True)
    count, shown = own.height, own["label"].head(MOST_CLASSES_DRAWN)
    in_order = shown.to_frame().join(facts.classes, on="label", maintain_order="left_right")
    rows = [
        ({"class": text(row["label"]), "model": row["model"]}, c, Figure(row[c.name]))
        for c in (RECALL, PRECISION)
        for row in in_order.iter_rows(named=True)
    ]
    yield section(
        "Classes",
        dots(words, rows, "Each class", extent=(0, 100)),
        sentences(
            f"These are the {len(shown)} of {count:,} classes found least often."
            * (count > len(shown)),
            "“Found” is the share of a class's cases that get its label. “Right when predicted” is "
            "the share of those labels that are right.",
        ),
    )

    def charts(verb: Any, chart: Any, some: list[Model], *keys: str, **own: Any) -> list[Any]:
        results = (_in_order(study.run(model, verb), study, *keys) for model in some)
        return [chart(words.colored(result), **own) for result in results]

    if count**2 * len(models) <= MOST_CELLS:
        title = words.count_label("Counts")
        yield section(
            "Confusions",
            *charts(
                confusion_matrix, plot.confusion_matrix, models, "actual", "predicted", title=title
            ),
            "Cells on the diagonal are right; the others show which classes are mixed up.",
            folded=True,
        )
    scored = [model for model in models if model.has_scores]
    n_scores = count * study.rows.height * len(scored)
    if scored and count <= MOST_CLASSES_WITH_CURVES and n_scores <= MOST_SCORES_IN_CURVES:
        yield section(
            "Ranking",
            *charts(roc_curve, plot.roc, scored, "label"),
            "Each class against all the others. Higher is better; the dashed line is chance.",
            folded=True,
        )


def _in_order(rows: pl.DataFrame, study: Study, *labels: str) -> pl.DataFrame:
    """Sorts the rows as `classes` lists the classes, or else as the fields of a Struct do."""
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


def errors(facts: Facts, words: Vocabulary) -> Section:
    study, design = facts.study, facts.study.design
    rows = words.colored(pl.concat(_pairs(model, study) for model in facts.models))
    scatter = Scatter.of(rows, "actual", "predicted", "model", "n")
    return section(
        "Errors",
        actual_chart(scatter, 0, "Predicted against actual"),
        residual_chart(scatter, 0, "Residuals"),
        sentences(
            "Darker cells hold more rows, and a good model keeps close to the dashed lines. A "
            "residual is actual minus predicted, so above 0 the prediction is too low. The bias "
            "has the opposite sign.",
            "Here every row counts once, whatever its weight."
            * bool(design.weight and not design.has_counts),
            "These are the predictions of one repeat." * bool(design.repeats),
        ),
        folded=len(facts.models) > 1,
    )


def _pairs(model: Model, study: Study) -> pl.DataFrame:
    truth, design = model.inputs.truth, study.design
    assert truth is not None
    rows = study.rows.filter(model.is_used, design.row_weight > 0)
    if design.repeats:
        rows = rows.filter(design.repeats.values == design.repeats.values.first())
    n = design.weight.values if design.weight and design.has_counts else pl.lit(1)
    return rows.select(
        model=pl.lit(model.name),
        actual=truth.values.cast(pl.Float64),
        predicted=model.inputs.pred.values.cast(pl.Float64),
        n=n.cast(pl.Int64),
    )
