"""Each model against the first, on the rows that both have."""

from collections import defaultdict

import polars as pl

from polars_eval import plot
from polars_eval._dashboard.criteria import Criterion, as_metrics
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.effort import LARGE, Effort
from polars_eval._dashboard.model import named
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import joined, quoted, running
from polars_eval._inference.compare import compare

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
    tested = [c for c in effort.criteria if c.compared]
    if study.size > LARGE:  # even accuracy is resampled here, if it is weighted
        tested = [study.lead]
    models = study.models
    if not any(all(map(c.fits, models)) for c in tested):
        models = list(filter(study.lead.fits, models))
        others = joined(quoted(model.name) for model in study.models if not study.lead.fits(model))
        draft.methods.append(f"The comparison leaves out {others}: no metric suits all models.")
    if len(models) < 2:
        return

    reference, shared = models[0], [c for c in tested if all(map(c.fits, models))]
    differences = reference.run(
        compare,
        frame=study.rows,
        pred={model.name: named(model.inputs.pred) for model in models},
        threshold={m.name: m.threshold for m in models if m.inputs.threshold is not None},
        reference=reference.name,
        metrics=as_metrics(shared),
        resamples=effort.resamples,
    )
    for model in models[1:]:
        if verdict := _verdict(
            differences.filter(model=model.name), shared, quoted(reference.name)
        ):
            draft.findings.append(f"{quoted(model.name)} is {verdict}.")
    resampled = differences.filter(method="bootstrap")["metric"].unique(maintain_order=True)
    how = f"Tests of {joined(map(running, resampled))} take {effort.resamples:,} resamples."
    draft.methods.append(
        f"Models are tested on {joined(running(c.title) for c in shared)}, row by row, with "
        f"Holm's adjustment. {how if len(resampled) else ''}".strip()
    )
    headings = pl.col("metric").replace({c.title: c.heading for c in shared})
    drawn = study.stack([differences.with_columns(headings)])
    draft.section(
        HEADING,
        f"Each model minus {quoted(reference.name)}, on the rows that both have, with a 95% "
        f"interval. A difference counts as clear when its adjusted p is under {SIGNIFICANT}.",
        plot.compare(drawn, color="model", title="Differences"),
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
