"""Finds columns such as `query` and `task_id`, whose values some metrics should not pool.

Such a metric is meant for the rows of one unit, such as one query.
"""

import shlex
from collections.abc import Callable, Sequence

import polars as pl

from polars_eval._inputs.columns import exactly
from polars_eval._jobs.evaluation import UNIT_NAMES, unit_columns_in
from polars_eval._jobs.metric_set import Metrics, metric_set
from polars_eval._jobs.request import MODEL


def unit_names(metrics: Metrics) -> list[str]:
    """Returns patterns for the lower-case names of columns that may hold these metrics' units."""
    return [UNIT_NAMES[unit] for unit in dict.fromkeys(_units(metrics).values())]


def note_pooled_units(
    rows: pl.LazyFrame, metrics: Metrics, keys: Sequence[str], note: Callable[[str], None]
) -> None:
    """Notes each metric that pools several units in a group of `keys`.

    A summary cannot give this note later, since it does not keep the units' column.
    """
    for metric, unit in _units(metrics).items():
        for name in unit_columns_in(rows.collect_schema(), unit):
            if name not in keys and _varies(rows, name, keys):
                note(
                    f"{metric} takes all rows as one {unit}; "
                    f"for a value per {unit}, pass --by {shlex.quote(name)}."
                )
                break


def note_pooled_models(
    rows: pl.LazyFrame, keys: Sequence[str], note: Callable[[str], None]
) -> None:
    """Notes a column `model` that has several values in a unit, whose columns are `keys`."""
    for name in rows.collect_schema():
        if name.lower() == MODEL and name not in keys and _varies(rows, name, keys):
            note(
                f"column {name!r} has several values in a unit, and their rows are pooled; "
                "if it names the models, pass --by model."
            )


def _units(metrics: Metrics) -> dict[str, str]:
    """Maps the name of each metric that has a unit to that unit."""
    families = {name: each.metric._declared.family for name, each in metric_set(metrics).items()}
    return {name: family.unit for name, family in families.items() if family.unit}


def _varies(rows: pl.LazyFrame, name: str, keys: Sequence[str]) -> bool:
    """Whether the column `name` has more than one value within any group of `keys`."""
    varies = pl.col(name).n_unique() > 1
    found = rows.group_by(map(exactly, keys)).agg(varies) if keys else rows.select(varies)
    return found.collect()[name].any()
