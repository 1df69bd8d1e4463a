"""Tests every segment of one group's rows, and puts the worst first."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats
from polars_eval._formulas.multiple_testing import benjamini_hochberg
from polars_eval._formulas.tolerances import COUNT_ROUNDING, SUMMED_ROUNDING
from polars_eval._inference.influence import value_and_influence
from polars_eval._inference.methods.choice import LARGE
from polars_eval._inference.methods.estimate import NO_SPREAD
from polars_eval._inference.row_kinds import CLASS, OF_ROW, RowKind, needed_rows
from polars_eval._inference.segments.contrasts import (
    LEVEL,
    Contrast,
    contrast_means,
    contrast_proportions,
)
from polars_eval._inference.segments.resampled import ResampledTest
from polars_eval._inference.segments.segmentation import Segmentation
from polars_eval._jobs.notes import join_notes, note
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._metrics.mechanism.declaration import oriented
from polars_eval._statistics.entries import WEIGHT
from polars_eval._statistics.units import CLUSTER, copies_of

_NOTABLE_SHARE = 0.1
COLUMNS = {
    "segment": pl.String,
    "metric": pl.String,
    **dict.fromkeys(("value", "rest_value", "diff", "lower", "upper", "p_adjusted"), pl.Float64),
    "n": pl.Int64,
    "note": pl.String,
}


@dataclass(frozen=True)
class Search:
    """Runs the test that suits one model's metric on every segment, and ranks the segments."""

    name: str
    metric: BoundMetric
    min_rows: int
    seed: int
    method: Literal["auto", "bootstrap"]

    def __call__(
        self, rows: pl.DataFrame, segmentations: Iterable[Segmentation], hint: str | None
    ) -> pl.DataFrame:
        """Returns the result's rows for one group. The `hint` joins the note of every segment."""
        # The scale of weights says nothing, and powers of extreme ones overflow.
        rows = rows.with_columns(pl.col(WEIGHT) / pl.col(WEIGHT).max())
        essential = [need for need in needed_rows([self.metric]) if need.essential]
        kinds = [rows.select(need.where).to_series().to_numpy() for need in essential]
        weight = rows[WEIGHT].to_numpy()
        with np.errstate(divide="ignore", invalid="ignore"):
            test = self._test(rows.drop(CLUSTER, strict=False), kinds)
            if CLUSTER in rows:
                _, influence = value_and_influence(self.metric, rows, np.array([0, rows.height]))
                clusters = rows[CLUSTER].to_numpy().astype(np.int64)
                segmentations = (
                    each.in_clusters(clusters, influence, weight, LEVEL)
                    for each in segmentations
                    if len(each)
                )
            found = [
                _as_frame(segmentation, test(segmentation))
                .hstack(self._shortage(segmentation, essential, kinds, weight))
                .with_columns(unlike=self._other_classes(rows, segmentation))
                for segmentation in segmentations
                if len(segmentation)
            ]
        if not found:
            return pl.DataFrame([], COLUMNS)
        segments = pl.concat(found)
        if CLUSTER in rows and rows[CLUSTER].n_unique() == 1:
            segments = segments.with_columns(too_few=pl.lit("too few clusters to test (1 of 2)"))
        return self._ranked(self._judged(segments, hint))

    @property
    def _least(self) -> int:
        return max(self.min_rows, 2)

    def _test(
        self, rows: pl.DataFrame, kinds: Sequence[Bools]
    ) -> Callable[[Segmentation], Contrast]:
        """Picks the test by the metric's form."""
        if self.metric.declared.form is None:
            is_free = self.method == "auto" and not self.seed and self.metric.has_influence
            linearises = is_free and bool(copies_of(rows).sum() >= LARGE)
            return ResampledTest(
                rows, self.metric, kinds, self._least, self.seed, linearises=linearises
            )
        test = contrast_proportions if self.metric.declared.form == "proportion" else contrast_means
        return partial(
            test,
            rows.with_columns(self.metric.value.alias(OF_ROW)),
            better=self.metric.declared.better,
        )

    def _shortage(
        self,
        segmentation: Segmentation,
        essential: Sequence[RowKind],
        kinds: Sequence[Bools],
        weight: Floats,
    ) -> pl.DataFrame:
        """Gives each segment's `support`, and a reason `too_few` if it cannot be tested.

        The support is its effective number of the scarcest kind of row that the metric needs.
        """
        effective_sizes = np.stack([segmentation.effective_sizes(weight * kind) for kind in kinds])
        counts = np.nan_to_num(effective_sizes + COUNT_ROUNDING, posinf=0.0).astype(np.int64)
        of_least = f"{'' if (weight == 1).all() else 'in effect, '}of {self._least}"
        problems = [
            pl.when(count < self._least).then(
                pl.format(f"too few {need.noun}{side} to test ({{}} {of_least})", count)
            )
            for need, sides in zip(essential, counts, strict=True)
            for side, count in zip(("", " in the rest"), map(pl.Series, sides), strict=True)
        ]
        return pl.select(support=counts[:, 0].min(axis=0), too_few=pl.coalesce(problems))

    def _other_classes(self, rows: pl.DataFrame, segmentation: Segmentation) -> pl.Expr:
        """Gives a reason for each segment that lacks classes of its rest.

        An average over fewer classes differs for that reason alone, so it is not tested.
        """
        if self.metric.class_weighting is None:
            return pl.lit(None, pl.String)
        classes = rows[CLASS].rank("dense").cast(pl.Int64).to_numpy() - 1
        count, share = segmentation.lacking(classes, rows[WEIGHT].to_numpy())
        matters = count > 0 if self.metric.class_weighting == "equal" else share > _NOTABLE_SHARE
        problem = "not tested, since its truth lacks {} of the classes that the rest has"
        return pl.when(pl.Series(matters)).then(pl.format(problem, pl.Series(count)))

    def _judged(self, segments: pl.DataFrame, hint: str | None) -> pl.DataFrame:
        """Adjusts the p-values of the tested segments, and notes why others were not tested."""
        declared = self.metric.declared
        low, high = declared.value_range
        undefined = declared.undefined or "not a finite number"
        problem = pl.coalesce(
            pl.when(pl.col("value").is_null()).then(pl.lit(undefined)),
            pl.when(pl.col("rest_value").is_null()).then(pl.lit(f"{undefined} (the rest)")),
            "too_few",
            "unlike",
        )
        is_flat = pl.col("upper") - pl.col("lower") <= SUMMED_ROUNDING * pl.col("value").abs()
        has_width = problem.is_null() & ~is_flat.fill_null(True)
        p_value = pl.when(is_flat).then(1.0).otherwise("p_value")
        caveat = pl.coalesce(problem, pl.when(~has_width).then(pl.lit(NO_SPREAD)))
        return segments.with_columns(
            pl.when(has_width).then(pl.col("lower", "upper").clip(low - high, high - low)),
            metric=pl.lit(self.name),
            diff=pl.col("value") - pl.col("rest_value"),
            p_adjusted=benjamini_hochberg(pl.when(problem.is_null()).then(p_value)),
            note=note({self.name: join_notes([caveat, pl.lit(hint, pl.String)])}),
        )

    def _ranked(self, segments: pl.DataFrame) -> pl.DataFrame:
        """Sorts significant segments first, then by their gap, so that noise buries none."""
        p, better = pl.col("p_adjusted"), self.metric.declared.better
        lead = oriented(better, pl.col("value")) - oriented(better, pl.col("rest_value"))
        order = [p >= 1 - LEVEL, pl.when(p.is_not_null()).then(lead), -pl.col("support")]
        return segments.sort(order, nulls_last=True, maintain_order=True).select(*COLUMNS)


def _as_frame(segmentation: Segmentation, contrast: Contrast) -> pl.DataFrame:
    value, rest_value = contrast.values
    numbers = {"value": value, "rest_value": rest_value, "p_value": contrast.p_value}
    numbers |= {"lower": contrast.lower, "upper": contrast.upper}
    columns = {"segment": segmentation.names, "n": segmentation.sizes, **numbers}
    return pl.DataFrame(columns, nan_to_null=True)
