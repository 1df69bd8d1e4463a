"""The rows behind a summary, for the methods that need more than its totals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Ints
from polars_eval._inference.resampling.reweighting import row_inputs
from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.request import Request
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries
from polars_eval._statistics.gather import staged
from polars_eval._statistics.names import StatisticName
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.tables import Listing
from polars_eval._statistics.units import CLUSTER, COPIES, copies_in

POSITIVE = "_is_positive"
CLASS = "_class"
OF_ROW = "_of_row"
COUNTED = "_counted"
SQUARES = "_squares"


@dataclass(frozen=True)
class Sample:
    """The rows that count for one metric, or for two that are compared, sorted by GROUP.

    Beside GROUP and the metrics' `row_inputs`, the rows have a WEIGHT and, where they apply:

        CLUSTER: the cluster that the row belongs to.
        POSITIVE, CLASS: whether its truth is the positive class, and its true class among many.
        OF_ROW: the first metric's value for this row alone, if that is a proportion or a mean.
        COPIES: how many identical rows it stands for. Each of those then weighs 1.
    """

    rows: pl.DataFrame
    metrics: Sequence[BoundMetric]
    n_groups: int
    noun: str = "rows"  # what a note calls them

    @cached_property
    def offsets(self) -> Ints:
        """Where each group's rows start, and where the last one's end."""
        return np.searchsorted(self.rows[GROUP].to_numpy(), np.arange(self.n_groups + 1))

    @property
    def weights(self) -> dict[str, pl.Expr]:
        """Expressions for each row's total WEIGHT over its copies, and their summed SQUARES."""
        weight = pl.col(WEIGHT) * copies_in(self.rows)
        return {WEIGHT: weight, SQUARES: weight * pl.col(WEIGHT)}

    def groups(self) -> Iterator[pl.DataFrame]:
        return (self.rows[start:stop] for start, stop in pairwise(self.offsets.tolist()))


def table_fields(metric: BoundMetric) -> dict[str, pl.Expr]:
    """Selects, from a sample's rows, the fields of the one table that the metric reads."""
    [(name, (table, _))] = metric.tables.items()
    return {field: pl.col(f"{name}.{field}") for field in table.fields}


def missing_cluster(cluster: Column) -> InputError:
    return cluster.error("has rows with no cluster", "drop them", "give each an id of its own")


class RetainedRows:
    """Has the plan keep the columns that the verb reads, so that the frame is scanned only once."""

    def __init__(
        self, request: Request, cluster: Column | None = None, *, counts: bool = False
    ) -> None:
        by = {column.key for column in request.by.values()}
        names = request.select(request.source).collect_schema()
        fields = {name: pl.col(name) for name in names if name not in by}
        self._table = request.plan.add_table(
            Listing(fields, None, pl.DataFrame.clone), StatisticName("retained rows")
        )
        self._plan, self._cluster, self._counts = request.plan, cluster, counts
        self._weight = next(iter(request.models.values())).weight

    def of(self, summary: GroupSummary) -> pl.DataFrame:
        """Takes the kept rows out of a summary, with the GROUP that each belongs to."""
        return Entries.from_lists(summary.frame[self._table]).grouped()

    def used(self, rows: pl.DataFrame, metric: BoundMetric) -> pl.DataFrame:
        """Keeps the rows that `n` counts. COUNTED is false in those of them that weigh 0."""
        used = staged(self._plan, rows.lazy()).filter(metric.rows.used)
        columns = {COUNTED: metric.rows.counted}
        if self._counts and self._weight:
            columns[COPIES] = self._weight.values.cast(pl.Int64)
        return used.select(*rows.columns, **columns).collect(engine="in-memory")

    def sample(self, rows: pl.DataFrame, n_groups: int, *metrics: BoundMetric) -> Sample:
        """Keeps the rows that count for these metrics, and works out what they read from each."""
        first, columns = metrics[0], {WEIGHT: pl.col(WEIGHT), **row_inputs(*metrics)}
        if first.positives is not None:
            columns[POSITIVE] = first.positives
        if first.class_weighting:
            columns[CLASS] = first.rows.truth.values
        if self._cluster:
            columns[CLUSTER] = self._cluster.values
        if self._counts:
            columns |= {COPIES: pl.col(WEIGHT).cast(pl.Int64), WEIGHT: pl.lit(1.0)}
        found = staged(self._plan, self._weight_aside(rows.lazy()))
        found = found.filter(first.rows.counted).select(GROUP, **columns)
        if first.declared.form in ("proportion", "mean"):
            found = found.with_columns(first.value.alias(OF_ROW))
        sample = Sample(found.collect(engine="in-memory"), metrics, n_groups)
        if self._cluster and sample.rows[CLUSTER].has_nulls():
            raise missing_cluster(self._cluster)
        return sample

    def _weight_aside(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Moves the weights to the column WEIGHT, so that metrics read each row unweighted."""
        if self._weight is None:
            return rows.with_columns(pl.lit(1.0).alias(WEIGHT))
        weight = self._weight.values.cast(pl.Float64)
        return rows.with_columns(weight.alias(WEIGHT), (weight > 0).cast(pl.Float64))
