"""The rows behind a summary, for the methods that need more than its totals."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats, Ints
from polars_eval._formulas.derivatives import FINE_STEP
from polars_eval._inference.error_terms import TIME, Dependence, ErrorTerms
from polars_eval._inference.influence import value_and_influence
from polars_eval._inference.resampling.reweighting import row_inputs
from polars_eval._inference.row_kinds import CLASS, OF_ROW, POSITIVE, needed_rows
from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import InputError, listing
from polars_eval._jobs.request import Request
from polars_eval._messages import python
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._periods import as_times, in_order
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries, spread_groups, sum_groups
from polars_eval._statistics.gather import staged
from polars_eval._statistics.names import StatisticName
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.tables import Listing
from polars_eval._statistics.totals import Count
from polars_eval._statistics.units import CLUSTER, COPIES, copies_in

COUNTED = "_counted"
SQUARES = "_squares"


@dataclass(frozen=True)
class Sample:
    """The rows that count for one metric, or for two that are compared, sorted by GROUP.

    Beside GROUP and the metrics' `row_inputs`, the rows have a WEIGHT and, where they apply:

        CLUSTER, TIME: the number of its cluster, and of its time in the order of time.
        POSITIVE, CLASS: whether its truth is the positive class, and its true class among many.
        OF_ROW: the first metric's value for this row alone, if that is a proportion.
        COPIES: how many identical rows it stands for. Each of those then weighs 1.
    """

    rows: pl.DataFrame
    metrics: Sequence[BoundMetric]
    n_groups: int
    noun: str = "rows"  # what a note calls them
    clusters_noun: str = "clusters"
    step: float = FINE_STEP  # over which the slope of a formula is measured

    @cached_property
    def offsets(self) -> Ints:
        """Where each group's rows start, and where the last one's end."""
        return np.searchsorted(self.rows[GROUP].to_numpy(), np.arange(self.n_groups + 1))

    @property
    def weights(self) -> dict[str, pl.Expr]:
        """Expressions for each row's total WEIGHT over its copies, and their summed SQUARES."""
        weight = pl.col(WEIGHT) * copies_in(self.rows)
        return {WEIGHT: weight, SQUARES: weight * pl.col(WEIGHT)}

    @property
    def sizes(self) -> Floats:
        """The number of rows in each group, with every copy counted."""
        if COPIES in self.rows:
            return sum_groups(self.rows[COPIES].to_numpy().astype(np.float64), self.offsets)
        return np.diff(self.offsets).astype(np.float64)

    @property
    def has_influence(self) -> bool:
        return all(metric.has_influence for metric in self.metrics)

    @cached_property
    def linearised(self) -> tuple[Floats, Floats]:
        """Each group's values, and each row's influences. Both have a row for each metric."""
        found = (value_and_influence(m, self.rows, self.offsets, self.step) for m in self.metrics)
        values, influences = zip(*found, strict=True)
        stacked = np.stack(influences) if len(influences) > 1 else influences[0][None]  # no copy
        return np.stack(values), stacked

    @cached_property
    def contrast(self) -> Floats:
        """Each row's influence on the one metric, or on the first of two minus the second."""
        first, *second = self.linearised[1]
        return np.asarray(first - second[0] if second else first)

    @cached_property
    def dependence(self) -> Dependence:
        return Dependence(self.rows, self.offsets, self._bearing() if TIME in self.rows else None)

    @np.errstate(divide="ignore", invalid="ignore")
    def _bearing(self) -> Floats:
        """About how much of its group's variance each row makes up, going by its kind alone.

        The variance is a sum over the kinds that the metric needs, each inverse to its weight.
        """
        weight = self.rows.select(self.weights[WEIGHT]).to_series().to_numpy()
        weight, bearing = weight / weight.max(initial=0), np.zeros(len(weight))
        for kind in (kind for kind in needed_rows(self.metrics) if kind.essential):
            own = weight * self.rows.select(kind.where.fill_null(False)).to_series().to_numpy()
            own *= spread_groups(np.nan_to_num(sum_groups(own, self.offsets) ** -2), self.offsets)
            bearing += own
        return bearing

    @cached_property
    def error_terms(self) -> list[ErrorTerms]:
        """The terms of each source of error in the `contrast`."""
        return self.dependence.terms(self.contrast[None])

    def groups(self) -> Iterator[pl.DataFrame]:
        return (self.rows[start:stop] for start, stop in pairwise(self.offsets.tolist()))


def table_fields(metric: BoundMetric) -> dict[str, pl.Expr]:
    """Selects, from a sample's rows, the fields of the one table that the metric reads."""
    [(name, (table, _))] = metric.tables.items()
    return {field: pl.col(f"{name}.{field}") for field in table.fields}


def missing_cluster(cluster: Column) -> InputError:
    return cluster.error("has rows with no cluster", "drop them", "give each an id of its own")


def time_order(times: pl.Series, column: Column) -> pl.Series:
    """Values that sort as these times do, with null for NaN. Raises for text of unknown order."""
    order = in_order(times.fill_nan(None) if times.dtype.is_float() else times, strict=True)
    if order is None:
        raise column.error(
            f"holds text such as {listing(times.drop_nulls().unique().sort(), 3)}, "
            "whose order in time is not known",
            "write dates year first, as in 2024-03-01",
            python("cast it to an Enum in the right order"),
        )
    return order


def read_as_times(text: pl.Series) -> pl.Series | None:
    """Reads text as dates, or as the whole numbers that a file's cells hold. Else gives None."""
    if (times := as_times(text)) is not None:
        return times
    numbers = text.cast(pl.String).cast(pl.Int64, strict=False)
    return numbers if numbers.null_count() == text.null_count() else None


def _numbered(values: pl.Series) -> pl.Series:
    """Numbers the distinct values from 0, in their order. Only those few have to be sorted."""
    if values.dtype.is_nested() or values.dtype == pl.Null:
        return values.rank("dense") - 1
    distinct = values.drop_nulls().unique().sort()
    return values.replace_strict(
        distinct, np.arange(len(distinct), dtype=np.uint32), default=None, return_dtype=pl.UInt32
    )


def _tallied(rows: pl.LazyFrame, conditions: Mapping[str, pl.Expr]) -> pl.LazyFrame:
    """Counts the COPIES of each combination of these conditions, packed as bits of one number."""
    named = {name: condition.fill_null(False) for name, condition in conditions.items()}
    group, *holds = rows.select(GROUP, **named).collect(engine="in-memory")
    packed = np.zeros(len(group), dtype=np.min_scalar_type(1 << len(holds)))
    for at, condition in enumerate(holds):
        packed |= condition.to_numpy().astype(packed.dtype) << at
    copies = np.bincount(packed | (group.to_numpy().astype(np.int64) << len(holds)))
    kinds = np.flatnonzero(copies)
    inputs = {
        name: (kinds >> at & 1).astype(bool if name == POSITIVE else float)
        for at, name in enumerate(named)
    }
    owners = pl.Series(kinds >> len(holds), dtype=pl.UInt32)
    return pl.LazyFrame(
        {GROUP: owners, COPIES: copies[kinds], WEIGHT: np.ones(len(kinds)), **inputs}
    )


class Sampler:
    """Makes a `Sample` of a request's rows, once they are in memory and sorted by their GROUP.

    `groupings` are columns such as CLUSTER and TIME, by the name that they get in a sample.
    """

    def __init__(
        self,
        request: Request,
        groupings: Mapping[str, Column] | None = None,
        *,
        counts: bool = False,
    ) -> None:
        self._plan, self._groupings, self._counts = request.plan, groupings or {}, counts
        self._weight = next(iter(request.models.values())).weight

    def numbered(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Adds each grouping as numbers from 0, which are in the order of its values or of time."""

        def ordered(name: str, column: Column) -> pl.Series:
            values = rows[column.key]
            if name in (TIME, CLUSTER):
                return time_order(values, column) if name == TIME else values
            times = read_as_times(values) if column.is_text else None
            return values if times is None else times

        return rows.with_columns(
            _numbered(ordered(*each)).alias(each[0]) for each in self._groupings.items()
        )

    def sample(
        self, rows: pl.DataFrame, n_groups: int, *metrics: BoundMetric, tallies: bool = False
    ) -> Sample:
        """Keeps the rows that count for these metrics, and works out what they read from each.

        With `tallies`, plain rows of which the metrics only count a few kinds become one row of
        each kind, with its COPIES.
        """
        first, columns = metrics[0], {WEIGHT: pl.col(WEIGHT), **row_inputs(*metrics)}
        if first.positives is not None:
            columns[POSITIVE] = first.positives
        if first.class_weighting:
            columns[CLASS] = first.rows.truth.values
        columns |= {name: pl.col(name) for name in self._groupings}
        if self._counts:
            columns |= {COPIES: pl.col(WEIGHT).cast(pl.Int64), WEIGHT: pl.lit(1.0)}
        found = staged(self._plan, self._weight_aside(rows.lazy()))
        found = found.filter(first.rows.counted)
        counted = {n: t.where for m in metrics for n, t in m.totals.items() if isinstance(t, Count)}
        is_plain = not (self._weight or self._groupings or first.class_weighting)
        if (
            tallies
            and is_plain
            and columns.keys() <= {*counted, WEIGHT, POSITIVE}
            and n_groups << len(columns) <= rows.height
        ):
            found = _tallied(
                found,
                {name: counted.get(name, columns[name]) for name in columns if name != WEIGHT},
            )
        else:
            found = found.select(GROUP, **columns)
        if first.declared.form == "proportion":
            found = found.with_columns(first.value.alias(OF_ROW))
        sample = Sample(found.collect(engine="in-memory"), metrics, n_groups)
        if CLUSTER in self._groupings and sample.rows[CLUSTER].has_nulls():
            raise missing_cluster(self._groupings[CLUSTER])
        if TIME in self._groupings and sample.rows[TIME].has_nulls():
            raise self._groupings[TIME].error("has rows with no time", "drop them", "fill it in")
        return sample

    def _weight_aside(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Moves the weights to the column WEIGHT, so that metrics read each row unweighted."""
        if self._weight is None:
            return rows.with_columns(pl.lit(1.0).alias(WEIGHT))
        weight = self._weight.values.cast(pl.Float64)
        return rows.with_columns(weight.alias(WEIGHT), (weight > 0).cast(pl.Float64))


class RetainedRows(Sampler):
    """Has the plan keep the columns that the verb reads, so that the frame is scanned only once."""

    def __init__(
        self,
        request: Request,
        groupings: Mapping[str, Column] | None = None,
        *,
        counts: bool = False,
    ) -> None:
        super().__init__(request, groupings, counts=counts)
        by = {column.key for column in request.by.values()}
        names = request.select(request.source).collect_schema()
        fields = {name: pl.col(name) for name in names if name not in by}
        self._table = request.plan.add_table(
            Listing(fields, None, pl.DataFrame.clone), StatisticName("retained rows")
        )

    def of(self, summary: GroupSummary) -> pl.DataFrame:
        """Takes the kept rows out of a summary, with their GROUP and their numbered groupings."""
        return self.numbered(Entries.from_lists(summary.frame[self._table]).grouped())

    def used(self, rows: pl.DataFrame, metric: BoundMetric) -> pl.DataFrame:
        """Keeps the rows that `n` counts. COUNTED is false in those of them that weigh 0."""
        used = staged(self._plan, rows.lazy()).filter(metric.rows.used)
        columns = {COUNTED: metric.rows.counted}
        if self._counts and self._weight:
            columns[COPIES] = self._weight.values.cast(pl.Int64)
        return used.select(*rows.columns, **columns).collect(engine="in-memory")
