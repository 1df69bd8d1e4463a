"""What happens as the threshold moves: the curves, the best threshold and the explorer."""

import polars as pl

import polars_eval as pe
from polars_eval._dashboard import choice
from polars_eval._dashboard.criteria import AUC
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.standing import Standing, leader
from polars_eval._dashboard.study import Study

SWEPT = ["precision", "recall", "fpr", "f1"]


def add(draft: Draft, study: Study, standings: list[Standing]) -> None:
    ranking = [standing for standing in standings if standing.model.ranks]
    if not ranking:
        draft.methods.append("Curves and thresholds need scores, so labels have none.")
        if study.cost is not None:
            draft.section("Cost", *choice.describe(draft, study))
        return
    # One sweep holds both curves too, which saves sorting the scores twice more.
    sweeps = {
        each.model.name: each.model.run(pe.threshold_sweep, metrics=SWEPT, cost=study.cost_argument)
        for each in ranking
    }
    if defined := [sweeps[each.model.name] for each in ranking if not each.has_one_class]:
        _add_curves(draft, study.stack(defined))

    first = leader(ranking, AUC).model.name
    explored = study.stack([sweeps.pop(first), *sweeps.values()]).drop("fpr")
    start = "best F1" if study.cost is None else "lowest cost"
    draft.section(
        "Choosing a threshold",
        *choice.describe(draft, study),
        f"Move the slider to try other thresholds. It starts at the {start} of {first}.",
        pe.plot.threshold_explorer(explored, title="Threshold explorer"),
    )


def _add_curves(draft: Draft, sweeps: pl.DataFrame) -> None:
    draft.section(
        "Ranking",
        "Each point of a curve is one threshold. Higher curves are better, and the dashed lines "
        "show what flagging at random achieves.",
        pe.plot.roc(sweeps.select("model", "threshold", "fpr", tpr="recall"), binned=False),
        pe.plot.pr(sweeps.select("model", "threshold", "recall", "precision"), binned=False),
    )
