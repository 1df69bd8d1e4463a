"""Looks for dependence among rows that the call did not declare, in a few columns that it left out.

The test sums the rows' influences within each value of such a column, or within runs of its times.
If the rows are as independent as the call says, those sums vary as much as the influences do.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from operator import attrgetter

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.distributions import chi_square_tail
from polars_eval._inference.error_terms import ErrorTerms, cells_of
from polars_eval._inference.sample import Sample, read_as_times
from polars_eval._inputs.columns import Column, exactly, is_text
from polars_eval._jobs.request import Request
from polars_eval._messages import Message, kwarg
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.units import CLUSTER, copies_of

# Patterns for a whole name, in lower case.
ID_NAMES = r".+[_ .-]id|(user|patient|query|question|customer|session|subject)(id)?|qid|source_row"
TIME_NAMES = r"(.+[_ .-])?(date|day|week|timestamp|datetime)|ds|time|.+_at"
_NUMBERED_TIME_NAMES = ("day", "week", "date", "ds", "timestamp")

# These are our own choices, and benchmarks/dependence.py measures how often the note then appears.
_MOST_SUSPECTS = 8
_FEWEST_LEVELS, _MOST_RUNS, _TIMES_PER_RUN = 20, 64, 4
_NOTABLE_RATIO = 1.5  # of the variance, which is 1.22 times the margin
_CHANCE_FOR_ID, _CHANCE_FOR_TIME = 0.001, 0.01


@dataclass(frozen=True)
class Suspect:
    """A column by which the rows may depend on each other.

    Attributes
    ----------
    is_time
        Whether it is tested in runs of neighbouring values.
    takes_time
        Whether the verb has a `time=`.
    within
        A column of folds, if this is suspected only where none of its values lies in two of them.
    crosses_clusters
        Whether it splits clusters that the call names, so that it cannot just take their place.
    """

    column: Column
    is_time: bool
    takes_time: bool
    within: Column | None = None
    crosses_clusters: bool = False

    def note(self) -> Message:
        name = self.column.name
        if self.is_time:
            cause = f"rows that are close in {name!r} have similar errors"
            fix = "pass long stretches of it, such as its months, as " + kwarg("cluster")
            if self.takes_time:
                fix = "if that is when they happened, pass " + kwarg("time", name)
        else:
            cause = f"rows that share {name!r} have similar errors"
            fix = "pass " + kwarg("cluster", name)
            if self.crosses_clusters:
                fix = (
                    "run it again with "
                    + kwarg("cluster", name)
                    + ", and go by the less sure result"
                )
        return Message(f"{cause}, so the result is less sure than it looks", fix)


def _is_time(name: str, dtype: pl.DataType) -> bool:
    if is_text(dtype):
        return bool(re.fullmatch(TIME_NAMES, name.lower()))
    is_numbered = dtype.is_integer() and name.lower() in _NUMBERED_TIME_NAMES
    return is_numbered or dtype in (pl.Date, pl.Datetime)


def _is_key(name: str, dtype: pl.DataType) -> bool:
    return (dtype.is_integer() or is_text(dtype)) and not _is_time(name, dtype)


def _is_id(name: str, dtype: pl.DataType) -> bool:
    snake_case = re.sub(r"(?<=[a-z])(?=I[dD]$)", "_", name).lower()
    return _is_key(name, dtype) and bool(re.fullmatch(ID_NAMES, snake_case))


def suspects(
    request: Request, fold: Column | None, *, time: Column | None, takes_time: bool
) -> list[Suspect]:
    """Selects the unused columns that look like times or ids, and with folds any other key.

    A verb that takes no `time=` first tests a date as it would an id.
    """

    def found() -> Iterator[Suspect]:
        for name in () if time else request.unnamed(_is_time):
            column = request.column(exactly(name), "suspect")
            if not takes_time:
                yield Suspect(column, is_time=False, takes_time=False)
            yield Suspect(column, is_time=True, takes_time=takes_time)
        for wanted, within in [(_is_id, None)] + [(_is_key, fold)] * bool(fold):
            for name in request.unnamed(wanted):
                yield Suspect(request.column(exactly(name), "suspect"), False, takes_time, within)

    return list(islice(found(), _MOST_SUSPECTS))


def plausible(suspects: Mapping[str, Suspect], rows: pl.DataFrame) -> dict[str, Suspect]:
    """Keeps the suspects whose values bear out their names. `rows` has them numbered."""

    def holds(name: str, suspect: Suspect) -> bool:
        values, n_levels = rows[suspect.column.key], rows.select(pl.max(name) + 1).item() or 0
        if n_levels < _FEWEST_LEVELS or (n_levels == rows.height and not suspect.is_time):
            return False
        if suspect.within:
            tested = rows.filter(suspect.within.values.is_not_null())
            return tested.n_unique([GROUP, name, suspect.within.key]) == tested.n_unique(
                [GROUP, name]
            )
        if not (suspect.is_time and is_text(values.dtype)):
            return True
        times = read_as_times(values)
        return times is not None and _is_time(suspect.column.name, times.dtype)

    def crosses_clusters(name: str) -> bool:
        return CLUSTER in rows and rows.n_unique([CLUSTER, name]) > rows[CLUSTER].n_unique()

    return {
        name: replace(suspect, crosses_clusters=crosses_clusters(name))
        for name, suspect in suspects.items()
        if holds(name, suspect)
    }


def first_dependence(
    suspects: Mapping[str, Suspect],
    sample_for: Callable[[str], Sample],
    n_tests: int,
    influence_of: Callable[[Sample], Floats] = attrgetter("contrast"),
) -> Suspect | None:
    """The first suspect that the rows clearly depend on. `sample_for` gives its sample.

    `influence_of` may leave out of the rows' influences what the verb itself sets out to explain.
    """
    for name, suspect in suspects.items():
        sample = sample_for(name)
        if (
            sample.has_influence
            and sample.rows.height
            and _shows_dependence(
                sample, influence_of(sample), name, is_time=suspect.is_time, n_tests=n_tests
            )
        ):
            return suspect
    return None


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _shows_dependence(
    sample: Sample, influence: Floats, column: str, *, is_time: bool, n_tests: int
) -> bool:
    """Whether, in some group, this numbered column would clearly raise the variance by half.

    The variance that the call overlooks comes from products of influences that share one of the
    column's cells, but no declared cluster or block. Without dependence their sum is near 0, and
    its own variance gives a χ² tail. A row with no value is a cell of its own, or for a time is put
    at the start. The chance of a false note is shared among the call's `n_tests` and its groups.
    """
    rows, ids, dependence = sample.rows, pl.col(column), sample.dependence
    filler = 0 if is_time else ids.max().fill_null(0) + ids.is_null().cum_sum()
    cells = cells_of(rows.with_columns(ids.fill_null(filler)), column, sample.n_groups)
    has_enough = cells.counts >= _FEWEST_LEVELS
    if not has_enough.any():
        return False
    if is_time:
        cells = cells.in_runs((cells.counts // _TIMES_PER_RUN).clip(10, _MOST_RUNS))
    declared = sum(terms.variance for terms in dependence.terms(influence[None]))
    by_cells = ErrorTerms.of_cells(rows, cells, influence[None]).variance

    # A piece is what one cell holds of one declared cluster or block, or else a row.
    squares, copies, cell = influence**2, copies_of(rows), cells.of_row
    if known := dependence.clusters or dependence.blocks:
        _, first, piece = np.unique(
            cell.astype(np.int64) * len(known.size) + known.of_row,
            return_index=True,
            return_inverse=True,
        )
        squares, cell = np.square(np.bincount(piece, influence * copies), dtype=float), cell[first]
        copies = np.ones(len(first), dtype=np.int64)
    second, fourth = (replace(cells, of_row=cell).sums(squares**k * copies) for k in (1, 2))
    by_pieces, crossed = cells.total(second), cells.total(second**2)
    spread = 2 * (crossed - cells.total(fourth)) / by_pieces**2
    shape = (by_pieces**2 / crossed - 1).clip(min=1)  # the effective number of cells, less 1
    excess = by_cells / by_pieces - 1
    p_value = chi_square_tail(shape + excess * np.sqrt(2 * shape / spread), shape)
    chance = (_CHANCE_FOR_TIME if is_time else _CHANCE_FOR_ID) / (n_tests * has_enough.sum())
    is_notable = 1 + (by_cells - by_pieces) / declared > _NOTABLE_RATIO
    return bool((has_enough & is_notable & (p_value < chance)).any())
