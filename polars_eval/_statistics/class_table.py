"""The class table: the weight of each (actual, predicted) pair, and each class's four counts."""

from dataclasses import dataclass

import polars as pl

from polars_eval._statistics.entries import GROUP, WEIGHT
from polars_eval._statistics.tables import Tally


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
        return cls(*(pl.col(name).cast(pl.Float64) for name in ("tp", "fp", "fn", "tn")))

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


def class_table(actual: pl.Expr, predicted: pl.Expr, weight: pl.Expr | None) -> Tally:
    """Makes the table that tallies (actual, predicted) pairs. Its readings see `per_class`."""
    labels = {"actual": actual, "predicted": predicted}
    return Tally(labels, weight, per_class, keys=tuple(labels))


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
