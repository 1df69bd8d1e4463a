"""What a reader must know before trusting the headline figures."""

from collections.abc import Iterator

from polars_eval._dashboard import criteria
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.standing import Figure, Standing
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import counted, quoted, span
from polars_eval._formatting import number, percent
from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._page import Notices, Section

HEADING = "Warnings on other models"
MAX_ABOUT_OTHERS = 3
FEW = 30
NOTABLE_BIAS = 0.25  # as a share of the MAE
_RARE = " With one class so rare, accuracy says little."


def add(draft: Draft, study: Study, standings: list[Standing], foremost: set[str]) -> None:
    """Those about the data come first, and only once if all models share them.

    Many about other models than the `foremost` would bury the rest, and get a section.
    """
    of_data = [list(_of_data(standing)) for standing in standings]
    shared = [each for each in of_data[0] if all(each in others for others in of_data)]
    found = [each[0].upper() + each[1:] for each in shared]
    others: list[str] = []
    for standing, own in zip(standings, of_data, strict=True):
        name, said = (
            quoted(standing.model.name),
            found if standing.model.name in foremost else others,
        )
        said += [f"For {name}, {each}" for each in own if each not in shared]
        said += [f"{name} {each}" for each in _of_model(standing, study)]
    if len(others) > MAX_ABOUT_OTHERS:
        draft.body.append(Section(HEADING, [Notices(others)]))
        others = [f"There are warnings on the other models too: see “{HEADING}”."]
    draft.warnings[:0] = found + others


def _of_data(standing: Standing) -> Iterator[str]:
    n, positives, missing = standing.n, standing.n_positive, standing.model.n_missing
    if missing:
        fold = ", fold" if standing.model.design.folds else ""
        yield (
            f"{counted(missing, 'row')} ({percent(missing / (n + missing))}) "
            f"{'was' if missing == 1 else 'were'} left out "
            f"for a missing truth, prediction{fold} or weight."
        )
    if standing.has_one_class or standing[criteria.ACCURACY].baseline == 1:
        yield "the truth has only one class, so nothing shows how well classes are told apart."
    elif n < FEW:
        yield f"with only {counted(n, 'row')}, every figure is uncertain."
    elif positives is not None and (rarer := min(positives, n - positives)) < FEW:
        rows = counted(rarer, "positive row" if rarer == positives else "negative row")
        yield f"with only {rows}, most figures are uncertain."


def _of_model(standing: Standing, study: Study) -> Iterator[str]:
    if not standing.model.decides:
        yield (
            "gives scores outside 0 to 1, such as logits, and no threshold was set, so "
            "the headline metrics judge only how it ranks rows."
        )
    if standing.has_one_class:
        return
    yield from _of_ranking(standing[criteria.AUC])
    model = standing.model
    at = f" at the default threshold of {model.threshold}" if model.has_default_threshold else ""
    if (recall := standing[criteria.RECALL].value) == 0:
        yield f"flags none of the positives{at}."

    for criterion, guess in (
        (
            criteria.ACCURACY,
            f"is{at and f',{at},'} no more accurate than always guessing the commonest class",
        ),
        (criteria.LOG_LOSS, "has a log loss no better than giving every row the same probability"),
        (criteria.MAE, "has an MAE no better than always guessing the median"),
        (criteria.RMSE, "has an RMSE no better than always guessing the mean"),
    ):
        figure = standing[criterion]
        is_beside_the_point = criterion is criteria.ACCURACY and study.cost is not None
        if figure.value is None or figure.baseline is None or is_beside_the_point:
            continue
        values = f"{number(figure.value)} against {number(figure.baseline)}"
        if criterion.gain(figure.value - figure.baseline) <= ROUNDING * abs(figure.baseline):
            finds_rare = criterion is criteria.ACCURACY and figure.baseline > 0.9 and recall
            yield f"{guess}: {values}." + (_RARE if finds_rare else "")

    bias, mae = standing[criteria.BIAS], standing[criteria.MAE].value
    if bias.value and mae and abs(bias.value) > NOTABLE_BIAS * mae and not bias.covers(0):
        side = "high" if bias.value > 0 else "low"
        yield f"predicts too {side}, by {number(abs(bias.value))} on average."


def _of_ranking(auc: Figure) -> Iterator[str]:
    if auc.value is None:
        return
    if auc.value < 0.5:
        cause = (
            f"Its interval, {span(auc.lower, auc.upper)}, includes chance."
            if auc.covers(0.5)
            else "Its scores may be reversed, or speak for the other class."
        )
        yield f"ranks worse than chance: its ROC AUC, {number(auc.value)}, is under 0.5. {cause}"
    elif auc.value == 0.5 or auc.covers(0.5):
        yield f"cannot be told from chance: its ROC AUC is {number(auc.value)}."
