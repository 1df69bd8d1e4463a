"""How sure the leader's lead is, and with three or more models, the leaderboard."""

from dataclasses import dataclass

import polars as pl

from polars_eval import plot
from polars_eval._dashboard.comparison import SIGNIFICANT, differences_from, dominated, together
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.effort import Effort
from polars_eval._dashboard.leader import Leader
from polars_eval._dashboard.standing import Figure, Standing
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import counted, quoted, running, span
from polars_eval._formatting import number
from polars_eval._inference.leaderboard import leaderboard
from polars_eval._page import MISSING, Table, TableColumn

HEADING = "Leaderboard"
FEWEST_ON_A_BOARD = 3


@dataclass(frozen=True)
class Contest:
    """`rivals` could be the best too; None if that is untested.

    Attributes
    ----------
    gap
        Of two models, the leader's advantage, signed so that more is better.
    after_selection
        Of more, the leader's value less the luck of having been picked.
    is_fragile
        Whether a few rows decide how the leader compares with another model.
    """

    rivals: list[str] | None = None
    gap: Figure | None = None
    after_selection: float | None = None
    is_fragile: bool = False


def add(
    draft: Draft,
    study: Study,
    effort: Effort,
    standings: list[Standing],
    leader: Leader,
    differences: pl.DataFrame | None,
) -> Contest:
    if not study.paired or len(leader.values) < 2 or (leader.rows_differ and not leader.n_shared):
        return Contest()
    models = [model for model in study.models if model.name in leader.values]
    is_few = len(models) < FEWEST_ON_A_BOARD
    tests = {} if differences is None else _against(leader, differences, study)
    is_fragile = differences is not None and _is_fragile(leader, differences, study)
    if len(tests) < len(models) - 1 and (is_few or effort.is_large):
        own = differences_from(leader.standing.model, models, [study.lead], study, effort)
        tests = _against(leader, own, study) | tests
        is_fragile |= _is_fragile(leader, own, study)
    rivals = {name for name, (_, is_clear) in tests.items() if not is_clear}
    if is_few:
        return Contest(list(rivals), next(iter(tests.values()))[0], is_fragile=is_fragile)

    after_selection = None
    if effort.is_large:  # a leaderboard resamples
        own_rows = {each.model.name: each[study.lead] for each in standings}
        figures = {
            n: Figure(v) if leader.n_shared else own_rows[n] for n, v in leader.values.items()
        }
    else:
        metric = study.lead.metric
        board = models[0].run(
            leaderboard, **together(models, study), metric=metric, resamples=effort.resamples
        )
        rows = {row["model"]: row for row in board.iter_rows(named=True)}
        figures = {n: Figure(r["value"], None, r["lower"], r["upper"]) for n, r in rows.items()}
        # A model that either method cannot rule out stays in, so that no two sections disagree.
        rivals |= {name for name, row in rows.items() if row["could_be_best"] is not False}
        after_selection = board["after_selection"][0]
    in_order = [name for name in list(leader.values)[1:] if name in rivals]
    contest = Contest(in_order, None, after_selection, is_fragile)
    _add_board(draft, study, leader, contest, {name: figures[name] for name in leader.values})
    return contest


def _is_fragile(leader: Leader, differences: pl.DataFrame, study: Study) -> bool:
    pairs = dominated(differences.filter(metric=study.lead.title))["model", "reference"]
    return any(leader.name in pair for pair in pairs.rows())


def _against(
    leader: Leader, differences: pl.DataFrame, study: Study
) -> dict[str, tuple[Figure, bool]]:
    """For each model that was tested against the leader: the leader's gain, and if it is clear."""
    tests = {}
    for row in differences.filter(metric=study.lead.title).iter_rows(named=True):
        if leader.name in (row["model"], row["reference"]) and row["diff"] is not None:
            sign, other = (1, "reference") if row["model"] == leader.name else (-1, "model")
            gain, *ends = (
                study.lead.gain(sign * row[name])
                for name in ("diff", "lower", "upper")
                if row[name] is not None
            )
            is_clear = (
                gain > 0 and row["p_adjusted"] is not None and row["p_adjusted"] < SIGNIFICANT
            )
            tests[row[other]] = Figure(gain, None, *sorted(ends)), is_clear
    return tests


def _add_board(
    draft: Draft, study: Study, leader: Leader, contest: Contest, figures: dict[str, Figure]
) -> None:
    lead, best = study.lead, leader.values[leader.name]
    rows = f", on the {counted(leader.n_shared, 'row')} that all have" if leader.n_shared else ""
    introduction = f"The models by {running(lead.title)}{rows}, with 95% intervals."
    if contest.after_selection is not None:
        introduction += (
            " The best of several owes some of its lead to luck; without that, "
            f"{quoted(leader.name)} has {number(contest.after_selection)}."
        )
    values = [leader.values[name] for name in figures]
    ranks = [1 + sum(lead.gain(other - value) > 0 for other in values) for value in values]
    contenders = [leader.name, *(contest.rivals or [])]
    table = Table.whole(
        TableColumn("Rank", list(map(str, ranks)), True),
        TableColumn("Model", list(figures), False),
        TableColumn(
            lead.heading,
            list(map(number, values)),
            True,
            [span(figure.lower, figure.upper) for figure in figures.values()],
        ),
        TableColumn(
            "Behind the best", [MISSING, *(number(abs(v - best)) for v in values[1:])], True
        ),
        TableColumn(
            "Could be the best", ["yes" if n in contenders else "no" for n in figures], False
        ),
    )
    dots = pl.DataFrame(
        [(name, lead.heading, f.value, f.lower, f.upper) for name, f in figures.items()],
        {"model": pl.String, "metric": pl.String}
        | dict.fromkeys(("value", "lower", "upper"), pl.Float64),
        orient="row",
    )
    chart = plot.intervals(study.stack([dots]), title="Best first")
    draft.section(HEADING, introduction, table, chart)
