"""Tables of rows that have several labels each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polars_eval._statistics.entries import GROUP, WEIGHT, Bools, Entries, Floats, Ints, per_group
from polars_eval._statistics.ranking import Ranking, Term
from polars_eval._statistics.ranking_table import RankingTable
from polars_eval._statistics.tables import ReadingsOfTimes, Table
from polars_eval._statistics.units import Units

CELLS = ("tp", "fp", "fn")
_ROW = "_row"


@dataclass(frozen=True)
class LabelTable(Table[pl.Expr]):
    """Entries with a List of labels for each of the CELLS. A reading aggregates `per_label`."""

    @property
    def compacts(self) -> bool:
        return True

    def compact(self, entries: Entries) -> Entries:
        """An entry for each label and cell, whose other lists are empty."""
        cells = _tallied(entries).sort(GROUP, "label", "cell")
        alone = pl.concat_list("label")
        lists = {c: alone.list.head(pl.col("cell") == at) for at, c in enumerate(CELLS)}
        frame = cells.select(GROUP, **lists, **{WEIGHT: WEIGHT})
        return Entries.from_grouped(frame, entries.n_groups)

    def read(self, entries: Entries, readings: Mapping[str, pl.Expr]) -> pl.DataFrame:
        return _read(per_label(entries), readings, entries.n_groups)

    def reweighted(
        self, units: Units, fields: pl.DataFrame, readings: Mapping[str, pl.Expr]
    ) -> ReadingsOfTimes:
        """Unpacks the lists once. A resample's counts are then a product with a sparse matrix."""
        long = _unpacked(fields.with_columns(pl.Series(GROUP, units.part)).with_row_index(_ROW))
        long = long.sort(GROUP, "label", _ROW)
        place = long.select(pl.struct(GROUP, "label").rle_id()).to_series().to_numpy()
        part = long[GROUP].to_numpy()[np.unique(place, return_index=True)[1]]
        row, cell = long[_ROW].to_numpy(), long["cell"].to_numpy()
        adders = {
            name: _of_rows(units, row[cell == at]).adder(1.0, place[cell == at], len(part))
            for at, name in enumerate(CELLS)
        }

        def read(times: Floats) -> dict[str, Floats]:
            n_groups = times.shape[1] * units.n_parts
            group = np.add.outer(np.arange(0, n_groups, units.n_parts), part).ravel()
            counts = pl.DataFrame({name: add(times) for name, add in adders.items()})
            counts = counts.with_columns(pl.Series(GROUP, group, pl.UInt32).set_sorted())
            return {each.name: each.to_numpy() for each in _read(counts, readings, n_groups)}

        return read


def per_label(entries: Entries) -> pl.DataFrame:
    """GROUP, `label`, `tp`, `fp` and `fn` of each label that occurs, in label order."""
    sums = {c: (pl.col(WEIGHT) * (pl.col("cell") == at)).sum() for at, c in enumerate(CELLS)}
    return _tallied(entries).group_by(GROUP, "label").agg(**sums).sort(GROUP, "label")


def _tallied(entries: Entries) -> pl.DataFrame:
    return _unpacked(entries.weighted()).group_by(GROUP, "label", "cell").agg(pl.sum(WEIGHT))


def _unpacked(rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each `label` of each list, whose position in CELLS is `cell`."""
    return pl.concat(
        rows.select(pl.exclude(CELLS), label=name, cell=at).explode("label", empty_as_null=False)
        for at, name in enumerate(CELLS)
    )


def _read(counts: pl.DataFrame, readings: Mapping[str, pl.Expr], n_groups: int) -> pl.DataFrame:
    """Every reading is a sum, so it is 0 in a group with no labels."""
    sums = per_group(counts.group_by(GROUP).agg(**readings), n_groups)
    return sums.cast(pl.Float64).fill_null(0.0)


@dataclass(frozen=True)
class PooledRanking(Table[Term]):
    """One ranking of every pair of row and label, from `scores` and the `actual` positions."""

    def read(self, entries: Entries, readings: Mapping[str, Term]) -> pl.DataFrame:
        pairs, size = pairs_of(entries.frame)
        if entries.weight is not None:
            pairs = pairs.with_columns(pl.Series(WEIGHT, entries.weight.repeat(size)))
        return pl.DataFrame(Ranking.of(Entries(pairs, entries.offsets * size)).read(readings))

    def reweighted(
        self, units: Units, fields: pl.DataFrame, readings: Mapping[str, Term]
    ) -> ReadingsOfTimes:
        pairs, size = pairs_of(fields)
        of_pairs = _of_rows(units, np.arange(fields.height).repeat(size))
        of_pairs = replace(of_pairs, offsets=units.offsets * size)
        return RankingTable({}, None).reweighted(of_pairs, pairs, readings)


def pairs_of(rows: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """The `score` and `positive` of each row's each label, and the number of labels."""
    scores, actual = rows["scores"], rows["actual"]
    assert isinstance(scores.dtype, pl.Array)
    size = scores.dtype.size
    starts = np.repeat(np.arange(rows.height) * size, actual.list.len().to_numpy())
    # A label that is not known has a null position, which the value checks refuse later.
    positive: Bools = np.zeros(rows.height * size, dtype=np.bool_)
    positive[starts + actual.explode(empty_as_null=False).fill_null(0).to_numpy()] = True
    return pl.DataFrame({"score": scores.explode(empty_as_null=False), "positive": positive}), size


def _of_rows(units: Units, rows: Ints) -> Units:
    """For `adder`: these rows, each with its own weight and unit."""
    return replace(units, weight=units.weight[rows], unit=units.unit[rows])
