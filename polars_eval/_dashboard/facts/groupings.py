"""Ways to divide the rows: into the segments of the `by` columns, and into periods in order."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from polars_eval._dashboard.facts.estimates import GROUP
from polars_eval._dashboard.facts.study import Study
from polars_eval._dashboard.wording import joined, text
from polars_eval._inputs.columns import is_text
from polars_eval._periods import (
    LENGTHS,
    are_numbered_periods,
    as_times,
    in_order,
    period_name,
    pooling_lengths,
)
from polars_eval.plot._text import distinct

MOST_PERIODS, MOST_PERIODS_OF_TIME = 400, 60  # of a `by` column, and of `time=`
# "W9" and "FY2024 P3" are periods whatever their column is called, and "store 9" is not.
_PERIOD_TEXT = r"(?i)^((w|wk|week|day|month|quarter|period|year)[-_ ]?\d+|(fy)?(19|20)\d\d\D+\d+)$"


@dataclass(frozen=True)
class Grouping:
    """Each row's group, as a position in `labels`. A row with no period has none.

    Attributes
    ----------
    subject
        The names of the columns that make the groups.
    places
        Each group as it reads in a sentence, such as "where country = BR".
    pooled
        What a period is, if there were too many to show and neighbours were pooled.
    runs
        The labels of the periods in each, if they were pooled by their number.
    """

    subject: str
    of_row: pl.Series
    labels: list[str]
    places: list[str]
    pooled: str = ""
    runs: Sequence[Sequence[str]] = ()

    @classmethod
    def by_values(cls, study: Study, names: Sequence[str]) -> Self:
        keys = study.rows.select(study.by[name].values for name in names)
        levels = keys.unique().sort(keys.columns, nulls_last=True).with_row_index(GROUP)
        of_row = keys.join(levels, on=keys.columns, nulls_equal=True, maintain_order="left")[GROUP]
        values = [[*map(text, key)] for key in levels.drop(GROUP).rows()]
        places = [
            "where " + " & ".join(f"{text(n)} = {v}" for n, v in zip(names, key, strict=True))
            for key in values
        ]
        return cls(joined(map(text, names)), of_row, distinct(map(", ".join, values)), places)

    @classmethod
    def by_period(cls, name: str, values: pl.Series, most: int) -> Self:
        """Puts periods in order, and pools them if there are more than `most`."""
        times, order, pooled = as_times(values), in_order(values), ""
        assert order is not None
        if times is not None and times.n_unique() > most:
            length = next(iter(pooling_lengths(times.drop_nulls().unique(), most)), "1y")
            order, pooled = times.dt.truncate(length), LENGTHS[length].noun
            labels = [period_name(start, length) for start in order.drop_nulls().unique().sort()]
        else:
            firsts = pl.DataFrame({"order": order, "value": values}).drop_nulls().unique("order")
            labels = [*map(text, firsts.sort("order")["value"])]
        of_row, runs = order.rank("dense") - 1, []
        if (run := math.ceil(len(labels) / most)) > 1:
            runs = [labels[start : start + run] for start in range(0, len(labels), run)]
            labels, of_row = [_from_to(each[0], each[-1]) for each in runs], of_row // run
            pooled = f"run of {run:,}"
        word = "in" if times is not None or not values.dtype.is_numeric() else f"in {text(name)}"
        return cls(
            text(name), of_row, labels, [f"{word} {label}" for label in labels], pooled, runs
        )

    def added_to(self, study: Study) -> Study:
        """The study, with each row's group in the column GROUP."""
        return replace(study, rows=study.rows.with_columns(self.of_row.alias(GROUP)))

    def span(self, first: int, last: int) -> str:
        """A stretch of periods as it reads in a sentence, such as "in W9 to W12"."""
        runs = self.runs or [[label] for label in self.labels]
        opening = self.places[first].removesuffix(self.labels[first])
        return opening + _from_to(runs[first][0], runs[last][-1])


def _from_to(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"


def groupings_of(study: Study) -> tuple[Grouping | None, list[Grouping]]:
    """The periods, if any, and the segments: of all other `by` columns, then of each alone."""
    columns = {name: study.rows[column.key] for name, column in study.by.items()}
    dated = [name for name, values in columns.items() if _holds_periods(name, values)]
    dated.sort(key=lambda name: as_times(columns[name]) is None)
    periods, time = None, study.design.time
    if dated:
        periods = Grouping.by_period(dated[0], columns.pop(dated[0]), MOST_PERIODS)
    elif time and in_order(study.rows[time.key]) is not None:
        columns.pop(time.name, None)
        periods = Grouping.by_period(time.name, study.rows[time.key], MOST_PERIODS_OF_TIME)
    names = list(columns)
    subsets = [names, *([name] for name in names if len(names) > 1)] if names else []
    has_course = periods is not None and len(periods.labels) > 1
    return periods if has_course else None, [Grouping.by_values(study, each) for each in subsets]


def _holds_periods(name: str, values: pl.Series) -> bool:
    values = values.drop_nulls().unique()
    if len(values) < 2:
        return False
    if as_times(values) is not None or are_numbered_periods(name, values.dtype):
        return True
    if not is_text(values.dtype) or in_order(values) is None:
        return False
    is_spelt = all(re.match(_PERIOD_TEXT, value) for value in values.cast(pl.String))
    return is_spelt or are_numbered_periods(name, pl.Int64())
