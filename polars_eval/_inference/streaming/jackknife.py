"""A metric without each bucket in turn, and the standard error that follows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._progress import stop_if_interrupted
from polars_eval._statistics.cell_tables import BucketTable
from polars_eval._statistics.entries import BUCKET, GROUP, N_BUCKETS, per_group
from polars_eval._statistics.summary import GroupSummary

_OWNER, _LEFT_OUT = "_owner", "_left_out"
_BYTES_AT_ONCE = 1 << 25


@dataclass(frozen=True)
class Spread:
    """The jackknife's results, with a row per group. NaN stands for undefined.

    Attributes
    ----------
    value
        The value from all buckets together. For a ranking it is coarser than the reported one.
    error, n_buckets
        The standard error, and the number of buckets that have rows.
    influence
        Each bucket's contribution, scaled so that the squares sum to 1.
    """

    value: Floats
    error: Floats
    n_buckets: Floats
    influence: Floats


class Jackknife:
    """Works out metrics without each bucket in turn.

    `by_bucket` is the summary with BUCKET as a key, and `pooled` its roll-up. `coarse` maps each
    ranking's column to that of the small table that is kept of it for each bucket.
    """

    def __init__(
        self, by_bucket: GroupSummary, pooled: GroupSummary, coarse: Mapping[str, str]
    ) -> None:
        self._by_bucket, self._pooled, self._coarse = by_bucket.checked(), pooled, coarse

    def spread(self, metrics: Sequence[BoundMetric], n_counted: pl.Expr) -> Spread:
        """The standard error of one metric, or of the difference of two.

        With θ₋ᵢ the value without bucket i of n, the variance is (n − 1) / n × Σ(θ₋ᵢ − their
        mean)². `n_counted` is the number of rows that the metrics count.
        """
        first, *second = (self._evaluate(metric.value) for metric in metrics)
        values, rows = first - sum(second), self._evaluate(n_counted)
        with np.errstate(divide="ignore", invalid="ignore"):
            if metrics[0].declared.depends_on_size:  # or the buckets' chance sizes would count
                values = values * rows[:, -1:] / rows
            is_filled = ~(rows[:, :-1] >= rows[:, -1:])
            n = is_filled.sum(axis=1).astype(np.float64) * (rows[:, -1] > 0)
            left_out = np.where(is_filled, values[:, :-1], 0.0)
            influence = ((left_out.sum(axis=1) / n)[:, None] - left_out) * is_filled
            squares = (influence**2).sum(axis=1)
            scaled = influence / np.sqrt(squares)[:, None]
            return Spread(values[:, -1], np.sqrt(squares * (n - 1) / n), n, scaled)

    def count_clusters(self, first_place: pl.Expr) -> pl.Series:
        """Estimates each group's number of clusters, without keeping their ids.

        Each cluster has a random place in its bucket, and `first_place` is the lowest there. The
        more clusters a bucket holds, the lower that is.
        """
        place = pl.col("place").cast(pl.Float64)
        # A rate from the gaps before the first arrivals; an empty bucket is a gap with no arrival.
        rate = place.count() / (place.sum() + N_BUCKETS - place.count())
        rows = self._owned(self._by_bucket.frame.with_columns(place=first_place))
        places = rows.group_by(_OWNER, BUCKET).agg(pl.min("place"))
        counts = places.group_by(pl.col(_OWNER).alias(GROUP)).agg(n=N_BUCKETS * rate)
        return per_group(counts, len(self._pooled))["n"]

    def _owned(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Replaces each row's keys with the number of its group."""
        keys = list(self._pooled.keys)
        owners = self._pooled.frame.with_row_index(_OWNER).select(_OWNER, *keys)
        if not keys:
            return frame.join(owners, how="cross")
        return frame.join(owners, on=keys, nulls_equal=True).drop(keys)

    def _evaluate(self, value: pl.Expr) -> Floats:
        """Evaluates a formula by group and left-out bucket. The last column leaves none out."""
        found = self._left_out.select(value.cast(pl.Float64)).to_series().to_numpy()
        return found.reshape(-1, N_BUCKETS + 1)

    @cached_property
    def _left_out(self) -> pl.DataFrame:
        """The summary's values for each group without each bucket, and then with all of them."""
        summary, plan = self._by_bucket, self._pooled.plan
        frame = self._owned(summary.frame.drop(*self._coarse, *self._coarse.values(), strict=False))
        choices = pl.DataFrame({_LEFT_OUT: np.arange(N_BUCKETS + 1, dtype=np.uint8)})

        def without(some: pl.DataFrame) -> pl.DataFrame:
            stop_if_interrupted()
            kept = frame.join(some, how="cross").filter(pl.col(BUCKET) != pl.col(_LEFT_OUT))
            return replace(summary, frame=kept).roll_up([_OWNER, _LEFT_OUT]).values.drop(GROUP)

        at_once = max(1, _BYTES_AT_ONCE // int(frame.estimated_size() + 1))
        found = pl.concat(without(some) for some in choices.iter_slices(at_once))
        owners = self._pooled.frame.with_row_index(_OWNER).select(_OWNER)
        every = owners.join(choices, how="cross", maintain_order="left_right")
        found = every.join(found, on=every.columns, how="left", maintain_order="left")
        for fine, name in self._coarse.items():
            table = plan.tables[name]
            assert isinstance(table, BucketTable)
            readings = table.leaving_out(self._pooled.entries(name), plan.readings[fine])
            found = found.hstack(pl.DataFrame(readings))
        return found
