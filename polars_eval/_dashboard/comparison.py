"""Each model against the first, on the rows that both have."""

from collections import defaultdict
from itertools import compress

import polars as pl

from polars_eval import plot
from polars_eval._dashboard.criteria import Criterion
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.effort import Effort
from polars_eval._dashboard.model import Model, named
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import joined, quoted, running
from polars_eval._formulas.multiple_testing import holm
from polars_eval._inference.compare import compare

HEADING = "Model comparison"
SIGNIFICANT = 0.05
VERDICTS = ("better than {} on", "worse than {} on", "not clearly different from {} on")
# With costs, "better" means cheaper.
VERDICTS_BESIDE_COSTS = ("ahead of {} on", "behind {} on", VERDICTS[2])
MAX_FINDINGS = 2  # of more models, the leaderboard tells


def together(models: list[Model], study: Study) -> dict[str, object]:
    """The arguments that hand a verb all these models."""
    return {
        "frame": study.rows,
        "pred": {model.name: named(model.inputs.pred) for model in models},
        "threshold": {m.name: m.threshold for m in models if m.inputs.threshold is not None},
    }


def differences_from(
    reference: Model, models: list[Model], criteria: list[Criterion], study: Study, effort: Effort
) -> pl.DataFrame:
    found = effort.run(
        reference, compare, criteria, **together(models, study), reference=reference.name
    )
    return found.with_columns(p_adjusted=holm(pl.col("p_value")))


def dominated(results: pl.DataFrame) -> pl.DataFrame:
    """The rows of a verb's result whose note says that a few rows of the data decide them."""
    return results.filter("is_dominated")


def add(draft: Draft, study: Study, effort: Effort) -> pl.DataFrame | None:
    """Gives back the differences, if any could be tested."""
    if len(study.models) < 2:
        return None
    if not study.paired:
        draft.section(
            HEADING,
            "Each model has rows of its own, which cannot be paired, so their differences are "
            "not tested.",
        )
        draft.advice.append("For tests between the models, give each a column.")
        return None
    tested, models = [c for c in study.criteria if c.compared], study.models
    if not any(all(map(c.fits, models)) for c in tested):
        models = list(filter(study.lead.fits, models))
        others = joined(quoted(model.name) for model in study.models if not study.lead.fits(model))
        draft.methods.append(f"The comparison leaves out {others}: no metric suits all models.")
    overlaps = [study.rows.select((models[0].is_used & m.is_used).any()).item() for m in models]
    if apart := [
        quoted(m.name) for m, overlap in zip(models, overlaps, strict=True) if not overlap
    ]:
        draft.methods.append(
            f"The comparison leaves out {joined(apart)}: no row is shared with "
            f"{quoted(models[0].name)}."
        )
    if len(models := list(compress(models, overlaps))) < 2:
        return None

    reference, shared = models[0], [c for c in tested if all(map(c.fits, models))]
    differences = differences_from(reference, models, shared, study, effort)
    verdicts = [
        f"{quoted(model.name)} is {verdict}."
        for model in models[1:]
        if (verdict := _verdict(differences.filter(model=model.name), shared, study))
    ]
    if (fragile := dominated(differences)).height:
        names, titles = (fragile[name].unique(maintain_order=True) for name in ("model", "metric"))
        draft.warnings.append(
            f"A few rows decide how {quoted(reference.name)} compares with "
            f"{joined(map(quoted, names))} on {joined(map(running, titles))}, so those intervals "
            "and tests are unreliable. Look at the rows where the models differ most."
        )
    is_short = len(verdicts) <= MAX_FINDINGS
    draft.findings += verdicts if is_short else []
    draft.methods.append(
        f"Models are tested on {joined(running(c.title) for c in shared)}, row by row, with "
        "Holm's adjustment."
    )
    headings = pl.col("metric").replace({c.title: c.heading for c in shared})
    drawn = study.stack(
        [differences.with_columns(headings, pl.col("reference").replace(study.short_names))]
    )
    draft.section(
        HEADING,
        f"Each model minus {quoted(reference.name)}, on the rows that both have, with a 95% "
        f"interval. A difference counts as clear when its adjusted p is under {SIGNIFICANT}.",
        "" if is_short else " ".join(verdicts),
        plot.compare(drawn, color="model", title="Differences"),
    )
    return differences


def _verdict(differences: pl.DataFrame, criteria: list[Criterion], study: Study) -> str:
    better, worse, unclear = verdicts = VERDICTS if study.cost is None else VERDICTS_BESIDE_COSTS
    titles = defaultdict(list)
    for criterion in criteria:
        diff, p = differences.filter(metric=criterion.title)["diff", "p_adjusted"].row(0)
        if p is not None:
            verdict = unclear if p >= SIGNIFICANT else better if criterion.gain(diff) > 0 else worse
            titles[verdict].append(running(criterion.title))
    reference = quoted(differences["reference"][0])
    return "; ".join(f"{v.format(reference)} {joined(titles[v])}" for v in verdicts if v in titles)
