"""The table of headline metrics, and the sentence that sums it up."""

from collections import defaultdict

from polars_eval._dashboard.criteria import BIAS, F1, R2, Criterion
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.leader import Leader
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.standing import Standing
from polars_eval._dashboard.study import MAX_MODELS, Study
from polars_eval._dashboard.wording import counted, joined, quoted, running, span
from polars_eval._formatting import number
from polars_eval._page import MISSING, Table, TableColumn

BASELINES = {
    "binary": (
        "the commoner class, or the share of positives, for every row; for F1, flagging everything"
    ),
    "multiclass": "the commonest class, or the classes' shares, for every row",
    "regression": "the median for MAE, and otherwise the mean",
}


def add(draft: Draft, study: Study, standings: list[Standing], leader: Leader) -> None:
    if sentence := _summary(leader, study):
        draft.findings.append(sentence)
    introduction = (
        "Under a value is its 95% confidence interval. The baseline is the best guess that uses "
        f"no model: {BASELINES[study.task]}."
    )
    rules = decision_rules(study.models) if study.task == "binary" else ""
    table = _table(study.criteria, standings)
    draft.section("Headline metrics", f"{introduction} {rules}".strip(), table, _notes(standings))


def decision_rules(models: list[Model]) -> str:
    """When each model flags a row."""
    users = defaultdict(list)
    for model in models:
        if model.kind == "labels" or (model.decides and model.threshold is None):
            users["the positive class is the one predicted"].append(quoted(model.name))
        elif model.decides:
            default = ", the default" if model.has_default_threshold else ""
            why = ", its best for F1" if model.is_tuned else default
            users[f"its score is above {model.threshold_text}{why}"].append(quoted(model.name))
    rules = [f"by {joined(names, MAX_MODELS)} when {rule}" for rule, names in users.items()]
    return f"In this section, a row is flagged {', and '.join(rules)}." if rules else ""


def _summary(leader: Leader, study: Study) -> str:
    lead, name, figure = study.lead, quoted(leader.name), leader.standing[study.lead]
    if figure.value is None:
        return ""
    own = number(figure.value)
    if interval := span(figure.lower, figure.upper):
        own += f" (95% interval {interval})"
    if figure.baseline is not None:
        guess = "for flagging everything" if lead is F1 else "with no model"
        own += f", against {number(figure.baseline)} {guess}"
    if sum(map(lead.fits, study.models)) < 2:
        return f"{name} has {running(lead.title)} {own}."
    best = (
        f"{name} has the {'lowest' if lead.better == 'lower' else 'highest'} {running(lead.title)}"
    )
    if n := leader.n_shared:
        value = leader.values[leader.name]
        return (
            f"{best}, {number(value)}, on the {counted(n, 'row')} that the models share. "
            f"The headline metrics take each model on its own rows, where it has {own}."
        )
    caveat = (
        " Each model is measured on its own rows, so the values compare only if those are alike."
    )
    return f"{best}, {own}.{caveat if leader.rows_differ else ''}"


def _table(criteria: list[Criterion], standings: list[Standing]) -> Table:
    def counts(standing: Standing) -> list[str]:
        return [f"{n:,}" for n in (standing.n, standing.n_positive) if n is not None]

    def of_model(standing: Standing) -> TableColumn:
        figures = [standing[c] if c.fits(standing.model) else None for c in criteria]
        values = [number(figure.value) if figure else MISSING for figure in figures]
        spans = [span(figure.lower, figure.upper) if figure else "" for figure in figures]
        return TableColumn(standing.model.name, values + counts(standing), True, spans)

    def baseline(criterion: Criterion) -> str:
        fitting = (standing for standing in standings if criterion.fits(standing.model))
        value = max(fitting, key=lambda standing: standing.n)[criterion].baseline
        if value is None:
            return MISSING
        # For the mean these two are 0, and anything else is rounding.
        return number(0.0 if criterion in (R2, BIAS) else value)

    sizes = ["Rows used", "Positive rows"][: len(counts(standings[0]))]
    titles = [criterion.heading for criterion in criteria]
    return Table.whole(
        TableColumn("Metric", titles + sizes, False, [criterion.meaning for criterion in criteria]),
        *map(of_model, standings),
        TableColumn("Baseline", [*map(baseline, criteria), *[""] * len(sizes)], True),
    )


def _notes(standings: list[Standing]) -> str:
    """Each of the verbs' notes once, after the metrics and models that it is about."""
    subjects: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for standing in standings:
        for title, remark in standing.notes:
            subjects[remark][quoted(standing.model.name)].append(running(title))
    sentences = [
        "For "
        + ", and ".join(f"{joined(titles)} of {name}" for name, titles in models.items())
        + f": {remark}."
        for remark, models in subjects.items()
    ]
    return " ".join(sentences)
