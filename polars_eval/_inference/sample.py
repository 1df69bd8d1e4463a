"""The rows behind a summary, kept for a second look."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from polars_eval._inference.cells import CLUSTER
from polars_eval._inference.measure import Measure
from polars_eval._inputs.columns import Column
from polars_eval._reports.request import Request
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries, Ints
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.tables import Listing

POSITIVE = "_is_positive"
CLASS = "_class"
OF_ROW = "_of_row"
COUNTED = "_counted"


@dataclass(frozen=True)
class Sample:
    """The rows that count for one metric, or for two that are compared, in order of GROUP.

    Besides GROUP and the metrics' inputs they have a WEIGHT; a CLUSTER, POSITIVE and CLASS where
    those apply; and, if the first metric is a proportion or a mean, its value OF_ROW.
    """

    rows: pl.DataFrame
    measures: Sequence[Measure]
    n_groups: int

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(name for measure in self.measures for name in measure.inputs))

    @cached_property
    def offsets(self) -> Ints:
        return np.searchsorted(self.rows[GROUP].to_numpy(), np.arange(self.n_groups + 1))

    def groups(self) -> Iterator[pl.DataFrame]:
        return (self.rows[start:stop] for start, stop in pairwise(self.offsets.tolist()))


class Keeper:
    """Has the plan keep the columns that the request reads, so that one scan is enough."""

    def __init__(self, request: Request, plan: Plan, cluster: Column | None = None) -> None:
        by = {column.values.meta.output_name() for column in request.by.values()}
        names = request.select(request.source).collect_schema()
        fields = {name: pl.col(name) for name in names if name not in by}
        self._table = plan.table(Listing(fields, None, pl.DataFrame.clone))
        self._plan, self._cluster = plan, cluster
        self._weight = next(iter(request.models.values())).weight

    def rows(self, summary: pl.DataFrame) -> pl.DataFrame:
        return Entries.from_lists(summary[self._table]).grouped()

    def used(self, rows: pl.DataFrame, measure: Measure) -> pl.DataFrame:
        """The rows that `n` counts. Those of the sample are COUNTED; the others weigh 0."""
        read = measure.bound.rows
        used = self._plan.staged(rows.lazy()).filter(read.used)
        return used.select(*rows.columns, read.counted.alias(COUNTED)).collect(engine="in-memory")

    def sample(self, rows: pl.DataFrame, n_groups: int, *measures: Measure) -> Sample:
        first = measures[0]
        columns = {name: values for m in measures for name, values in m.inputs.items()}
        if first.bound.rows.positives is not None:
            columns[POSITIVE] = first.bound.rows.positives
        if first.class_say:
            columns[CLASS] = first.bound.rows.truth.values
        if self._cluster:
            columns[CLUSTER] = self._cluster.values
        found = self._plan.staged(self._weight_aside(rows.lazy()))
        found = found.filter(first.bound.rows.counted).select(GROUP, WEIGHT, **columns)
        if first.form in ("proportion", "mean"):
            found = found.with_columns(first.of_one_row.alias(OF_ROW))
        sample = Sample(found.collect(engine="in-memory"), measures, n_groups)
        if self._cluster and sample.rows[CLUSTER].has_nulls():
            raise self._cluster.error(
                "has rows with no cluster; drop them, or give each an id of its own."
            )
        return sample

    def _weight_aside(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """The metrics then read each row as of weight 1, or 0."""
        if self._weight is None:
            return rows.with_columns(pl.lit(1.0).alias(WEIGHT))
        weight = self._weight.values.cast(pl.Float64)
        return rows.with_columns(weight.alias(WEIGHT), (weight > 0).cast(pl.Float64))
