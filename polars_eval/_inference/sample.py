"""The rows behind a summary, kept for a second look."""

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
    """The rows that count for one metric, or for two that are compared, in order of GROUP.

    Besides GROUP and the metrics' inputs they have a WEIGHT; a CLUSTER, POSITIVE and CLASS where
    those apply; and, if the first metric is a proportion or a mean, its value OF_ROW. Rows that
    are counts have COPIES, and each copy weighs 1.
    """

    rows: pl.DataFrame
    metrics: Sequence[BoundMetric]
    n_groups: int
    noun: str = "rows"  # what a note calls them

    @cached_property
    def offsets(self) -> Ints:
        return np.searchsorted(self.rows[GROUP].to_numpy(), np.arange(self.n_groups + 1))

    @property
    def weights(self) -> dict[str, pl.Expr]:
        """The WEIGHT of all a row's copies, and the sum of their SQUARES."""
        weight = pl.col(WEIGHT) * copies_in(self.rows)
        return {WEIGHT: weight, SQUARES: weight * pl.col(WEIGHT)}

    def groups(self) -> Iterator[pl.DataFrame]:
        return (self.rows[start:stop] for start, stop in pairwise(self.offsets.tolist()))


def table_fields(metric: BoundMetric) -> dict[str, pl.Expr]:
    """Among a sample's rows, the fields of the metric's one table."""
    [(name, (table, _))] = metric.tables.items()
    return {field: pl.col(f"{name}.{field}") for field in table.fields}


def missing_cluster(cluster: Column) -> InputError:
    return cluster.error("has rows with no cluster", "drop them", "give each an id of its own")


class RetainedRows:
    """Has the plan keep the columns that the request reads, so that one scan is enough."""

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
        return Entries.from_lists(summary.frame[self._table]).grouped()

    def used(self, rows: pl.DataFrame, metric: BoundMetric) -> pl.DataFrame:
        """The rows that `n` counts. Those of the sample are COUNTED; the others weigh 0."""
        used = staged(self._plan, rows.lazy()).filter(metric.rows.used)
        columns = {COUNTED: metric.rows.counted}
        if self._counts and self._weight:
            columns[COPIES] = self._weight.values.cast(pl.Int64)
        return used.select(*rows.columns, **columns).collect(engine="in-memory")

    def sample(self, rows: pl.DataFrame, n_groups: int, *metrics: BoundMetric) -> Sample:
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
        """The metrics then read each row as of weight 1, or 0."""
        if self._weight is None:
            return rows.with_columns(pl.lit(1.0).alias(WEIGHT))
        weight = self._weight.values.cast(pl.Float64)
        return rows.with_columns(weight.alias(WEIGHT), (weight > 0).cast(pl.Float64))
