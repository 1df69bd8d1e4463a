"""What happens as the threshold moves: the curves, the best threshold and the explorer."""

import polars as pl

from polars_eval import plot
from polars_eval._dashboard import choice
from polars_eval._dashboard.criteria import AUC
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.effort import HUGE
from polars_eval._dashboard.leader import Leader
from polars_eval._dashboard.model import Model, named
from polars_eval._dashboard.standing import Standing
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import quoted
from polars_eval._reports.best_threshold import best_threshold
from polars_eval._reports.threshold_sweep import threshold_sweep

SWEPT = ["precision", "recall", "fpr", "f1"]
BINS = 10_000


def add(draft: Draft, study: Study, standings: list[Standing]) -> None:
    ranking = [standing for standing in standings if standing.model.ranks]
    if not ranking:
        draft.methods.append("Curves and thresholds need scores, so labels have none.")
        if study.cost is not None:
            draft.section("Cost", *choice.describe(draft, study, {}))
        return
    binned = study.size > HUGE
    if binned:
        draft.methods.append(
            f"The curves and the explorer are drawn from about {BINS:,} thresholds. Each point is "
            "exact, and a legend gives the range in which the area under the whole curve lies."
        )
    bests = {each.model.name: _best(each.model, study) for each in ranking}
    # One sweep holds both curves too, which saves sorting the scores twice more.
    sweeps = {e.model.name: _sweep(e.model, study, bests[e.model.name], binned) for e in ranking}
    if defined := [sweeps[each.model.name] for each in ranking if not each.has_one_class]:
        _add_curves(draft, study.stack(defined), binned)

    first = Leader.of(ranking, AUC, study).name
    explored = study.stack([sweeps.pop(first), *sweeps.values()]).drop("fpr")
    start = "best F1" if study.cost is None else "lowest cost"
    draft.section(
        "Choosing a threshold",
        *choice.describe(draft, study, bests),
        f"Move the slider to try other thresholds. It starts at the {start} of {quoted(first)}.",
        plot.threshold_explorer(explored, title="Threshold explorer"),
    )


def _best(model: Model, study: Study) -> pl.DataFrame:
    goal = {"maximize": "f1"} if study.cost is None else {"minimize": "cost"}
    folds = study.folds and named(study.folds)
    return model.run(best_threshold, **goal, metrics=SWEPT, cost=study.cost_argument, folds=folds)


def _sweep(model: Model, study: Study, best: pl.DataFrame, binned: bool) -> pl.DataFrame:
    bins = BINS if binned else None
    sweep = model.run(threshold_sweep, metrics=SWEPT, cost=study.cost_argument, approx_bins=bins)
    if not binned:
        return sweep
    # The best threshold may lie inside a bin, and the slider must stop there too.
    with_best = pl.concat([sweep, best.drop_nulls("threshold")[sweep.columns]])
    return with_best.unique("threshold", keep="last")


def _add_curves(draft: Draft, sweeps: pl.DataFrame, binned: bool) -> None:
    draft.section(
        "Ranking",
        "Each point of a curve is one threshold. Higher curves are better, and the dashed lines "
        "show what flagging at random achieves.",
        plot.roc(sweeps.select("model", "threshold", "fpr", tpr="recall"), binned=binned),
        plot.pr(sweeps.select("model", "threshold", "recall", "precision"), binned=binned),
    )
