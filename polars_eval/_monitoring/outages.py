"""Two failures that show without labels: predictions that are missing, or all the same.

Both rules judge the last period, and assume independent rows. benchmarks/monitoring.py measures
their false alarms.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._formulas.proportions import binomial_lower_tail, score_bounds

Kind: TypeAlias = Literal["missing", "constant", "excused"]

_FEWEST_ROWS = 5  # fewer may be equal, or missing, for any reason; a choice of ours


@dataclass(frozen=True)
class Outage:
    """A failure of one model in the last period.

    Attributes
    ----------
    kind
        "excused" is no alert: the predictions are all the same, which would be improbable but
        for some periods of the reference.
    segment
        The number of the segment, or None for all rows together.
    periods
        The periods from the start of the outage to the last.
    n_rows, n_predicted
        The last period's rows, and those of them that have a prediction.
    reference_share
        The share of the reference's rows that have a prediction.
    """

    kind: Kind
    model: str
    segment: int | None
    periods: list[Any]
    n_rows: int
    n_predicted: int
    reference_share: float


def find_outages(
    model: str, counts: pl.DataFrame, names: pl.Series, alpha: float, *, is_part: bool = False
) -> list[Outage]:
    """Tests the last of the periods `names` at the level `alpha`, for all rows and in each segment.

    `counts` has the numbers of the `segment` and the `period`, and `is_reference`, `value` and
    `count`. A value is a label or a cell of the score grid, and null for a missing prediction. A
    failure of all rows together is not repeated for the segments in which it is no worse.

    `is_part` says that these are parts of the user's periods, such as the days of weeks. Missing
    predictions must then be beyond chance, and outlast any gap in the reference, as on weekends.
    """
    found = list(_outages(model, None, counts, names, alpha, is_part))
    whole = {each.kind for each in found if each.kind != "missing" or not each.n_predicted}
    if counts["segment"].n_unique() > 1:
        for (segment,), own in counts.sort("segment").group_by("segment", maintain_order=True):
            found += [
                e
                for e in _outages(model, segment, own, names, alpha, is_part)
                if e.kind not in whole
            ]
    return found


def _outages(
    model: str,
    segment: int | None,
    counts: pl.DataFrame,
    names: pl.Series,
    alpha: float,
    is_part: bool,
) -> Iterator[Outage]:
    """Applies both rules to the counts of one segment, or of all."""
    values = pl.col("value").drop_nulls()
    periods = counts.group_by("period", "is_reference").agg(
        n_rows=pl.sum("count"),
        n_predicted=pl.col("count").filter(pl.col("value").is_not_null()).sum(),
        only=pl.when(values.n_unique() == 1).then(values.first()),
    )
    reference, later = periods.filter("is_reference"), periods.remove("is_reference").sort("period")
    n_reference, n_with = reference.select(pl.sum("n_rows", "n_predicted")).row(0)
    if not n_with or later["period"].max() != len(names) - 1:
        return
    _, _, n_rows, n_predicted, only = later.row(-1)
    share = n_with / n_reference

    def outage(kind: Kind, holds: pl.Expr) -> Outage:
        lasting = later.filter(holds.cast(pl.Int8).cum_min(reverse=True) == 1)
        span = names[lasting["period"][0] :].to_list()
        return Outage(kind, model, segment, span, int(n_rows), int(n_predicted), share)

    has_stopped = segment is None and not is_part and not n_predicted
    is_low = n_predicted < share / 2 * n_rows
    if has_stopped or (
        is_low and chance_of_so_few(n_predicted, n_rows, share, n_reference) <= alpha
    ):
        has_few = pl.col("n_predicted") < share / 2 * pl.col("n_rows")
        gap = outage("missing", has_few)
        runs = reference.sort("period").select(run=has_few.rle()).unnest("run")
        if not is_part or (runs.filter("value")["len"] < len(gap.periods)).all():
            yield gap
    if only is not None and n_predicted >= _FEWEST_ROWS:
        table, cell = _reference_table(counts, only)
        if chance_of_one_cell(table, cell, n_predicted) <= alpha:
            yield outage("constant", pl.col("only").eq_missing(only))
        elif chance_of_one_cell(table.sum(axis=0, keepdims=True), cell, n_predicted) <= alpha:
            yield outage("excused", pl.col("only").eq_missing(only))


def _reference_table(counts: pl.DataFrame, value: object) -> tuple[Floats, int]:
    """Returns the reference's counts by period and value, and the column of this value."""
    rows = counts.filter("is_reference").drop_nulls("value")
    _, period = np.unique(rows["period"].to_numpy(), return_inverse=True)
    cell = (rows["value"].append(pl.Series([value], dtype=rows["value"].dtype))).rank("dense") - 1
    cells = cell.to_numpy()
    table = np.zeros((period.max() + 1, cells.max() + 1))
    np.add.at(table, (period, cells[:-1]), rows["count"].to_numpy())
    return table, int(cells[-1])


def chance_of_so_few(n_predicted: float, n_rows: float, share: float, n_reference: float) -> float:
    """Returns the p-value of a true share of predictions that is half the reference's `share`.

    It is the binomial tail, with the reference's share taken one standard error lower. If several
    rows have no prediction at all, the reference's whole share is tested instead.
    """
    usual, _ = score_bounds(np.array(share), np.array(n_reference), 1.0)
    limit = usual if not n_predicted and n_rows >= _FEWEST_ROWS else usual / 2
    return float(binomial_lower_tail(np.array(n_predicted), np.array(n_rows - n_predicted), limit))


def chance_of_one_cell(reference: Floats, cell: int, n_rows: float) -> float:
    """Returns the chance that all of `n_rows` rows fall in this cell, or all in one no commoner.

    `reference` has a row of counts for each period, and a column for each cell. A cell's true share
    in a period is taken from a beta distribution, whose variance is that of the reference's share
    plus what its periods vary beyond sampling, by the method of moments. So a quiet day passes if
    the reference has such days.
    """
    from scipy.special import betaln

    sizes, k = reference.sum(axis=1, keepdims=True), len(reference)
    total = sizes.sum()
    share = (reference.sum(axis=0) + 0.5) / (total + 1)
    pearson = ((reference - sizes * share) ** 2 / (sizes * share * (1 - share))).sum(axis=0)
    correlation = (pearson - (k - 1)).clip(0) / max(total - (sizes**2).sum() / total - (k - 1), 1)
    strength = np.maximum(1 / (1 / (total + 2) + correlation * (1 + 1 / k) * (k > 1)) - 1, 1)
    a, b = share * strength, (1 - share) * strength
    return float(np.exp(betaln(a + n_rows, b) - betaln(a, b))[share <= share[cell]].sum())
