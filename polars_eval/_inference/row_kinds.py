"""The kinds of row that a metric needs, and the columns of a sample that tell them apart.

A recall needs positives, for example, and any number of negatives will not make up for them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._statistics.entries import WEIGHT

POSITIVE = "_is_positive"
CLASS = "_class"
OF_ROW = "_of_row"


@dataclass(frozen=True)
class RowKind:
    """A kind of row that a metric needs, such as positives.

    Attributes
    ----------
    noun, where
        What a note calls these rows, and the condition that picks them from a sample.
    essential
        Whether there can be no interval without two of them.
    in_each
        Columns within whose values they are counted apart. The smallest count then stands.
    """

    noun: str
    where: pl.Expr
    essential: bool = True
    in_each: tuple[str, ...] = ()


HAS_WEIGHT = pl.col(WEIGHT) > 0
_RAREST = RowKind("rows of the rarest class", HAS_WEIGHT, essential=False, in_each=(CLASS,))


def needed_rows(metrics: Sequence[BoundMetric], noun: str = "rows") -> list[RowKind]:
    """Lists the kinds of row that one metric needs, or two that are compared."""
    metric, any_row = metrics[0], RowKind(noun, HAS_WEIGHT)
    if metric.declared.form == "proportion":
        own = RowKind(f"{noun} in the denominator", pl.col(OF_ROW).is_not_null())
        of_reference = f"{noun} in the reference's denominator"
        return [own, *(RowKind(of_reference, other.value.is_not_null()) for other in metrics[1:])]
    if metric.positives is None:
        return [any_row, _RAREST] if metric.class_weighting == "equal" else [any_row]
    essential = metric.declared.form is None and metric.declared.family.task != "probability"
    classes = [RowKind("positives", pl.col(POSITIVE), essential)]
    classes += [RowKind("negatives", ~pl.col(POSITIVE), essential)]
    return classes if essential else [any_row, *classes]
