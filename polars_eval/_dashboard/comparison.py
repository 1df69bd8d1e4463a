"""Each model against the first, on the rows that both have."""

from collections import defaultdict

import polars as pl

import polars_eval as pe
from polars_eval._dashboard.criteria import Criterion, as_metrics
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.effort import LARGE, Effort
from polars_eval._dashboard.model import named
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import joined, running

HEADING = "Model comparison"
SIGNIFICANT = 0.05
VERDICTS = ("better than {} on", "worse than {} on", "not clearly different from {} on")


def add(draft: Draft, study: Study, effort: Effort) -> None:
    if len(study.models) < 2:
        return
    if not study.paired:
        draft.section(
            HEADING,
            "Each model has rows of its own, which cannot be paired, so their differences are "
            "not tested. For a test, give each model a column.",
        )
        return
    shared = [c for c in effort.criteria if c.compared and all(map(c.fits, study.models))]
    if study.size > LARGE:  # a difference in accuracy has a formula only without weights
        shared = [c for c in shared if c is study.lead]
    if not shared:
        draft.section(HEADING, "No metric suits all of these models, so they are not compared.")
        return

    reference, *others = study.models
    differences = reference.run(
        pe.compare,
        frame=study.rows,
        pred={model.name: named(model.inputs.pred) for model in study.models},
        threshold={m.name: m.threshold for m in study.models if m.inputs.threshold is not None},
        reference=reference.name,
        metrics=as_metrics(shared),
        resamples=effort.resamples,
    )
    for model in others:
        if verdict := _verdict(differences.filter(model=model.name), shared, reference.name):
            draft.findings.append(f"{model.name} is {verdict}.")
    if "bootstrap" in differences["method"]:
        draft.methods.append(
            f"Tests between models are paired. A bootstrap test has {effort.resamples:,} resamples."
        )
    headings = pl.col("metric").replace({c.title: c.heading for c in shared})
    drawn = study.stack([differences.with_columns(headings)])
    draft.section(
        HEADING,
        f"Each model minus {reference.name}, on the rows that both have, with a 95% interval. "
        f"A difference counts as clear when p, adjusted by Holm's method, is under {SIGNIFICANT}.",
        pe.plot.compare(drawn, color="model", title=f"Difference from {reference.name}"),
    )


def _verdict(differences: pl.DataFrame, criteria: list[Criterion], reference: str) -> str:
    better, worse, unclear = VERDICTS
    titles = defaultdict(list)
    for criterion, (diff, p) in zip(
        criteria, differences["diff", "p_adjusted"].rows(), strict=True
    ):
        if p is not None:
            verdict = unclear if p >= SIGNIFICANT else better if criterion.gain(diff) > 0 else worse
            titles[verdict].append(running(criterion.title))
    return "; ".join(f"{v.format(reference)} {joined(titles[v])}" for v in VERDICTS if v in titles)
