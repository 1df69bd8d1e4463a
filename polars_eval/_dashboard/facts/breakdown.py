"""The models in each segment or period: where the leader is weak, and where a rival beats it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from polars_eval._dashboard.facts.criteria import RECALL, Criterion
from polars_eval._dashboard.facts.estimates import (
    GROUP,
    LARGE,
    SIGNIFICANT,
    between_parts,
    differences,
    estimate,
    n_predictions,
)
from polars_eval._dashboard.facts.groupings import MOST_PERIODS, Grouping
from polars_eval._dashboard.facts.model import Model
from polars_eval._dashboard.facts.ranking import Scores, can_compare
from polars_eval._dashboard.facts.study import Study
from polars_eval._formulas.multiple_testing import benjamini_hochberg

FEW_ROWS, FEW_OF_A_KIND = 30, 10  # a kind is a class, or the units of `per=`
WEAK = 0.02  # two-sided, so that about one page in a hundred names a weak spot by chance
MOST_TESTED = 8  # for each criterion; a test is a pass over all rows


@dataclass(frozen=True)
class Finding:
    """A place where the leader's `value` is clearly worse than its `other` value elsewhere."""

    criterion: Criterion
    place: str
    value: float
    other: float
    p_value: float
    group: int


@dataclass(frozen=True)
class Loss(Finding):
    """A place where the leader's `value` is clearly worse than the `other` value of a rival.

    It `is_brief` if its rows show it clearly, but cover too few times to show that it will last.
    """

    rival: Model
    is_brief: bool = False


@dataclass(frozen=True)
class Breakdown:
    """The figures of one grouping, and what is clear among them.

    Attributes
    ----------
    sizes
        Each GROUP's `n`, and whether it is too `small` to judge.
    figures
        The result of `intervals` by GROUP.
    """

    grouping: Grouping
    sizes: pl.DataFrame
    figures: pl.DataFrame
    weak: list[Finding]
    reversals: list[Loss]

    @classmethod
    def of(
        cls,
        study: Study,
        grouping: Grouping,
        models: Sequence[Model],
        overall: Scores,
        watched: Sequence[Criterion],
    ) -> Self:
        """`models` come best first. `overall` and `watched` are the first one's."""
        study, leader = grouping.added_to(study), models[0]
        sizes = _sizes(study, leader)
        # Thousands of tiny segments would take long and show nothing.
        kept = sizes.filter(~pl.col("small") | (pl.int_range(pl.len()) < MOST_PERIODS))[GROUP]
        study = study.with_columns(
            **{GROUP: pl.when(pl.col(GROUP).is_in(kept.implode())).then(GROUP)}
        )
        shown = list(dict.fromkeys([study.lead, *watched, *study.asked]))
        shown = [criterion for criterion in shown if criterion in study.criteria]
        # The leader and the runner-up get all of them, but on a large page the latter gets fewer.
        fewer = [c for c in shown if c in (study.lead, RECALL, *study.asked)]
        wanted = [shown, fewer if n_predictions(study) > LARGE else shown]
        figures = pl.concat(
            estimate(study, model, wanted[rank] if rank < 2 else [study.lead], by=GROUP)
            for rank, model in enumerate(models)
        ).drop_nulls(GROUP)
        judged = sizes.filter(~pl.col("small"))[GROUP]
        own = figures.filter(pl.col(GROUP).is_in(judged.implode()), model=leader.name)
        weak = _weak(study, grouping, leader, own, overall, watched) if sizes.height > 1 else []
        reversals = rival_wins(study, models, {group: grouping.places[group] for group in judged})
        return cls(grouping, sizes, figures, weak, reversals)


def rival_wins(study: Study, models: Sequence[Model], places: Mapping[int, str]) -> list[Loss]:
    """The GROUPs among these where a rival clearly beats the first model, the clearest first."""
    if len(models) < 2 or not places or not can_compare(study, study.lead):
        return []
    found = differences(study, models[0], models[1:], [study.lead], by=GROUP)
    found = found.filter(pl.col("p_adjusted") < SIGNIFICANT, verdict="better").sort("p_value")
    by_name, columns = (
        {m.name: m for m in models},
        (GROUP, "reference_value", "value", "p_adjusted"),
    )
    return [
        Loss(study.lead, places[group], own, other, p_value, group, by_name[name])
        for group, own, other, p_value, name in found[*columns, "model"].rows()
        if group in places
    ]


def is_notably_worse(criterion: Criterion, row: Mapping[str, Any]) -> bool:
    """Whether a row of `compare` shows a value that is worse by enough to matter."""
    if row["verdict"] != "worse" or row["p_value"] is None:
        return False
    rest = row["reference_value"]
    return criterion.gain(rest, row["value"]) >= criterion.notable_gap(rest)


def _sizes(study: Study, model: Model) -> pl.DataFrame:
    """The size of each group that has rows, the largest first."""
    design = study.design
    has_row = model.is_used if study.task else model.own_rows & pl.col(GROUP).is_not_null()
    n = design.n_rows(has_row)
    scarcest = [n // (FEW_ROWS // FEW_OF_A_KIND)]
    if study.task == "binary":
        scarcest += [design.n_rows(has_row & c) for c in (model.is_positive, ~model.is_positive)]
    if design.units:
        scarcest.append(pl.struct(design.units.keys).filter(has_row).n_unique())
    sizes = study.rows.group_by(GROUP).agg(n=n, small=pl.min_horizontal(scarcest) < FEW_OF_A_KIND)
    return sizes.filter(pl.col("n") > 0).drop_nulls(GROUP).sort(-pl.col("n"), GROUP)


def _weak(
    study: Study,
    grouping: Grouping,
    model: Model,
    figures: pl.DataFrame,
    overall: Scores,
    watched: Sequence[Criterion],
) -> list[Finding]:
    """Tests the groups that look worst against all other rows, allowing for how many there are."""
    tests = []
    for criterion in watched:
        own = figures.filter(metric=criterion.name).drop_nulls(["value", "lower", "upper"])
        for group in _suspicious(own, criterion, overall[criterion].value):
            is_inside = pl.col(GROUP).eq_missing(group)
            rows = between_parts(study, model, [criterion], is_inside).to_dicts()
            tests += [(criterion, group, row) for row in rows if is_notably_worse(criterion, row)]
    n_looks = figures.filter(pl.col("metric").is_in([each.name for each in watched])).height
    # The groups that were passed over count among the tests.
    p_values = [row["p_value"] for *_, row in tests] + [1.0] * (n_looks - len(tests))
    adjusted = pl.select(benjamini_hochberg(pl.lit(pl.Series(p_values, dtype=pl.Float64))))
    found = [
        Finding(criterion, grouping.places[group], row["value"], row["reference_value"], p, group)
        for (criterion, group, row), p in zip(tests, adjusted.to_series(), strict=False)
        if p < WEAK
    ]
    return sorted(
        found, key=lambda f: (watched.index(f.criterion), f.criterion.gain(f.value, f.other))
    )


def _suspicious(figures: pl.DataFrame, criterion: Criterion, overall: float | None) -> list[int]:
    """The groups worth testing: those that fall furthest short, for the width of their interval."""
    if overall is None:
        return []
    shortfalls = {}
    for group, value, lower, upper in figures[GROUP, "value", "lower", "upper"].rows():
        gap, width = criterion.gain(overall, value), upper - lower
        if gap > max(criterion.notable_gap(overall), width) / 4:
            shortfalls[group] = width / gap
    return sorted(shortfalls, key=shortfalls.__getitem__)[:MOST_TESTED]
