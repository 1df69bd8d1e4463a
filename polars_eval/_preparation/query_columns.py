"""Tells the columns that describe a whole query from the scores and grades of its documents.

A score that is copied to a document makes it retrieved, and a grade makes it relevant. Either can
be constant within every query, as in a run of one result each, or in judgments that list only the
relevant documents. So a constant column is copied only if it cannot be the score or the grade.
"""

from collections.abc import Collection, Mapping, Sequence

import polars as pl

from polars_eval._inputs.errors import listing, warn
from polars_eval._messages import Message


def constant_within(rows: pl.DataFrame, keys: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Lists the columns that have one value for each combination of the keys."""
    columns = [name for name in columns if rows.schema[name] != pl.Object]
    same = (pl.col(name).eq_missing(pl.col(name).first().over(keys)).all() for name in columns)
    return [column.name for column in rows.select(same) if column.item()]


def possible_scores(
    run: pl.DataFrame, names: Mapping[str, str], constant: Collection[str]
) -> list[str]:
    """Lists the run's columns that may be scores. `names` has the user's name for each column."""
    numbers = _numbers(run, names)
    named = [column for column in numbers if names[column] in ("score", "rank")]
    if any(column not in constant for column in numbers):
        return named
    # No number orders any query's documents. Floats are then taken to be the scores.
    floats = [column for column in numbers if run.schema[column].is_float()]
    if floats or named:
        return [*named, *floats, *_single_valued(run, numbers)]
    _warn_if_ambiguous(run, numbers, names, "score", "judgments")
    return numbers


def possible_grades(
    judgments: pl.DataFrame, names: Mapping[str, str], constant: Collection[str]
) -> list[str]:
    """Lists the judgments' columns that may be grades. `names` is as for `possible_scores`."""
    numbers = _numbers(judgments, names)
    if any(column not in constant for column in numbers):
        return _single_valued(judgments, numbers)
    candidates = numbers or list(names)  # without a number, the grades are words
    if all(column in constant for column in candidates):
        _warn_if_ambiguous(judgments, candidates, names, "grade", "run")
        return candidates
    return _single_valued(judgments, candidates)


def _numbers(rows: pl.DataFrame, columns: Collection[str]) -> list[str]:
    return [c for c in columns if rows.schema[c].is_numeric() or rows.schema[c] == pl.Boolean]


def _single_valued(rows: pl.DataFrame, columns: Collection[str]) -> list[str]:
    return [column for column in columns if rows[column].n_unique() == 1]


def _warn_if_ambiguous(
    rows: pl.DataFrame, columns: list[str], names: Mapping[str, str], role: str, other_frame: str
) -> None:
    """Warns if one of these columns may be a segment, by which a report would lose rows."""
    if len(columns) > 1 and _single_valued(rows, columns) != columns:
        cause = (
            f"any of {listing(names[column] for column in columns)} could be the {role}, since "
            "each has one value a query, so none is filled on the rows that the join adds"
        )
        warn(Message(cause, f"move those that describe the query to the {other_frame}"))
