"""The class table: the weight of each (actual, predicted) pair, and each class's four counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats, Ints
from polars_eval._formulas.derivatives import central_difference
from polars_eval._statistics.entries import (
    GROUP,
    WEIGHT,
    Entries,
    spread_groups,
)
from polars_eval._statistics.tables import Linearised, Tally

_COUNTS = ("tp", "fp", "fn", "tn")
_ROWS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Counts:
    """The weighted counts of one class against the rest."""

    tp: pl.Expr
    fp: pl.Expr
    fn: pl.Expr
    tn: pl.Expr

    @classmethod
    def columns(cls) -> "Counts":
        """The counts of a frame that has a column for each."""
        return cls(*(pl.col(name).cast(pl.Float64) for name in _COUNTS))

    @property
    def positives(self) -> pl.Expr:
        return self.tp + self.fn

    @property
    def negatives(self) -> pl.Expr:
        return self.fp + self.tn

    @property
    def flagged(self) -> pl.Expr:
        """The weight of the rows that are predicted positive."""
        return self.tp + self.fp

    @property
    def passed(self) -> pl.Expr:
        """The weight of the rows that are predicted negative."""
        return self.fn + self.tn

    @property
    def total(self) -> pl.Expr:
        return self.positives + self.negatives

    def flipped(self) -> "Counts":
        """The counts with the positive and the negative class swapped."""
        return Counts(tp=self.tn, fp=self.fn, fn=self.fp, tn=self.tp)


@dataclass(frozen=True)
class ClassTable(Tally):
    """A tally of (actual, predicted) pairs, whose readings aggregate each class's four counts."""

    def has_slopes(self, readings: Iterable[pl.Expr]) -> bool:
        return True

    def linearised(self, entries: Entries, readings: Mapping[str, pl.Expr]) -> Linearised:
        cells = self.compact(entries)
        classes = per_class(cells.weighted()).with_row_index("class")
        values = {
            each.name: each.cast(pl.Float64).to_numpy() for each in self.read(cells, readings)
        }

        def class_of(side: str) -> Ints:
            rows = entries.grouped().select(GROUP, label=side)
            found = rows.join(classes, on=rows.columns, how="left", maintain_order="left")
            return found["class"].to_numpy()

        def slopes(coefficients: Mapping[str, Floats]) -> Floats:
            """A row adds to one count of every class: to `tn`, unless it involves that class."""
            tp, fp, fn, tn = (_slopes(classes, count, readings, coefficients) for count in _COUNTS)
            actual, predicted = class_of("actual"), class_of("predicted")
            own = np.where(
                actual == predicted, (tp - tn)[actual], (fn - tn)[actual] + (fp - tn)[predicted]
            )
            all_tn = np.bincount(classes[GROUP].to_numpy(), tn, entries.n_groups)
            return own + spread_groups(all_tn.astype(np.float64), entries.offsets)

        return Linearised(values, slopes)


def _slopes(
    classes: pl.DataFrame,
    count: str,
    readings: Mapping[str, pl.Expr],
    coefficients: Mapping[str, Floats],
) -> Floats:
    """The derivative of the readings times their coefficients, by this count of each class."""
    largest = classes[GROUP].rle().struct.field("len").to_numpy().max()

    def evaluate(some: pl.DataFrame, moved_to: Floats) -> Floats:
        """Each of `some` classes gets its own copy of its group, in which only it is moved."""
        moved = some.select(GROUP, moved="class", moved_to=moved_to)
        own = pl.when(pl.col("class") == pl.col("moved")).then("moved_to").otherwise(count)
        copies = moved.join(classes, on=GROUP, maintain_order="left_right")
        found = (
            copies.with_columns(own.alias(count))
            .group_by("moved", maintain_order=True)
            .agg(**readings)
        )
        group = some[GROUP].to_numpy()
        return np.asarray(sum(coefficients[n][group] * found[n].to_numpy() for n in readings))

    return np.concatenate(
        [
            central_difference(partial(evaluate, some), some[count].to_numpy())
            for some in classes.iter_slices(max(1, _ROWS_AT_ONCE // largest))
        ]
    )


def class_table(actual: pl.Expr, predicted: pl.Expr, weight: pl.Expr | None) -> Tally:
    """Makes the table that tallies (actual, predicted) pairs. Its readings see `per_class`."""
    labels = {"actual": actual, "predicted": predicted}
    return ClassTable(labels, weight, per_class, keys=tuple(labels))


def per_class(cells: pl.DataFrame) -> pl.DataFrame:
    """Turns the cells of confusion matrices into one-against-the-rest counts.

    The result has GROUP, `label`, `tp`, `fp`, `fn` and `tn`, with a row for each class that occurs
    in a group, in label order.
    """
    weight, hit = pl.col(WEIGHT), pl.col("actual") == pl.col("predicted")
    as_actual = cells.select(GROUP, label="actual", tp=weight * hit, fp=0.0, fn=weight * ~hit)
    as_predicted = cells.filter(~hit).select(GROUP, label="predicted", tp=0.0, fp=weight, fn=0.0)
    n_cells = cells.group_by(GROUP).agg(all_cells=pl.len(), total=weight.sum())
    others = (pl.col("total") - pl.col("tp") - pl.col("fp") - pl.col("fn")).clip(lower_bound=0.0)
    return (
        pl.concat([as_actual, as_predicted])
        .group_by(GROUP, "label")
        .agg(pl.all().sum(), own_cells=pl.len())
        .join(n_cells, on=GROUP)
        # Exactly 0 if every cell involves the class, or rounding could make a 0/0 metric defined.
        .with_columns(tn=others * (pl.col("own_cells") < pl.col("all_cells")))
        .select(GROUP, "label", "tp", "fp", "fn", "tn")
        .sort(GROUP, "label")
    )
