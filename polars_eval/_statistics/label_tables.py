"""Tables for multilabel metrics: the counts of each label, and the ranking of each label."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries, per_group
from polars_eval._statistics.ranking import Ranking, Term
from polars_eval._statistics.ranking_table import RankingTable
from polars_eval._statistics.tables import ReadingsOfResamples, Table
from polars_eval._statistics.units import Units

CELLS = ("tp", "fp", "fn")
_ROW = "_row"
_BATCH_ENTRIES = 1 << 22


@dataclass(frozen=True)
class LabelTable(Table[pl.Expr]):
    """The true positives, false positives and false negatives of every label.

    An entry has a List of labels for each of the CELLS. A reading is an aggregation over the counts
    that `per_label` gives.
    """

    @property
    def compacts(self) -> bool:
        return True

    def compact(self, entries: Entries) -> Entries:
        """Keeps one entry per label and cell, whose Lists for the other two cells are empty."""
        cells = _weight_by_label_and_cell(entries).sort(GROUP, "label", "cell")
        times = {c: (pl.col("cell") == at).cast(pl.UInt32) for at, c in enumerate(CELLS)}
        lists = {cell: pl.col("label").repeat_by(n) for cell, n in times.items()}
        frame = cells.select(GROUP, **lists, **{WEIGHT: WEIGHT})
        return Entries.from_grouped(frame, entries.n_groups)

    def read(self, entries: Entries, readings: Mapping[str, pl.Expr]) -> pl.DataFrame:
        return _read(per_label(entries), readings, entries.n_groups)

    def reweighted(
        self, units: Units, fields: pl.DataFrame, readings: Mapping[str, pl.Expr]
    ) -> ReadingsOfResamples:
        """Returns a function that takes the readings in resamples of the units.

        The Lists are unpacked once. A resample's counts are then a product with a sparse matrix.
        """
        long = _unpacked(fields.with_columns(pl.Series(GROUP, units.part)).with_row_index(_ROW))
        long = long.sort(GROUP, "label", _ROW)
        place = long.select(pl.struct(GROUP, "label").rle_id()).to_series().to_numpy()
        part = long[GROUP].to_numpy()[np.unique(place, return_index=True)[1]]
        row, cell = long[_ROW].to_numpy(), long["cell"].to_numpy()
        adders = {
            name: _units_at_rows(units, row[cell == at]).sum_into(1.0, place[cell == at], len(part))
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
    """The GROUP, `label`, `tp`, `fp` and `fn` of each label that occurs, in label order."""
    sums = {c: (pl.col(WEIGHT) * (pl.col("cell") == at)).sum() for at, c in enumerate(CELLS)}
    return (
        _weight_by_label_and_cell(entries).group_by(GROUP, "label").agg(**sums).sort(GROUP, "label")
    )


def _weight_by_label_and_cell(entries: Entries) -> pl.DataFrame:
    """The total weight of each combination of group, label and cell."""
    return _unpacked(entries.weighted()).group_by(GROUP, "label", "cell").agg(pl.sum(WEIGHT))


def _unpacked(rows: pl.DataFrame) -> pl.DataFrame:
    """Explodes the Lists into a row per `label`, with `cell` as the List's position in CELLS."""
    return pl.concat(
        rows.select(pl.exclude(CELLS), label=name, cell=at).explode("label", empty_as_null=False)
        for at, name in enumerate(CELLS)
    )


def _read(counts: pl.DataFrame, readings: Mapping[str, pl.Expr], n_groups: int) -> pl.DataFrame:
    """Aggregates per-label rows into the readings of each group.

    Every reading is a sum, so it is 0 in a group with no labels.
    """
    sums = per_group(counts.group_by(GROUP).agg(**readings), n_groups)
    return sums.cast(pl.Float64).fill_null(0.0)


@dataclass(frozen=True)
class OverLabels:
    """A reading: the sum over rankings of `of_label`, an expression over the named `terms`."""

    terms: Mapping[str, Term]
    of_label: pl.Expr


@dataclass(frozen=True)
class LabelRankings(Table[OverLabels]):
    """The rankings of multilabel scores: one per label, or one for all labels if `is_pooled`.

    An entry has `scores`, an Array with a score per label, and `actual`, a List of the positions of
    its true labels.
    """

    is_pooled: bool

    def read(self, entries: Entries, readings: Mapping[str, OverLabels]) -> pl.DataFrame:
        pairs, rows, offsets = self._rankings(entries.frame, entries.offsets)
        if entries.weight is not None:
            pairs = pairs.with_columns(pl.Series(WEIGHT, entries.weight[rows()]))
        terms = Ranking.of(Entries(pairs, offsets)).read(_terms(readings))
        return _over_labels(terms, readings, 1, entries.n_groups)

    def reweighted(
        self, units: Units, fields: pl.DataFrame, readings: Mapping[str, OverLabels]
    ) -> ReadingsOfResamples:
        pairs, rows, offsets = self._rankings(fields, units.offsets)
        of_pairs = replace(_units_at_rows(units, rows()), offsets=offsets)
        terms_of = RankingTable({}, None).reweighted(of_pairs, pairs, _terms(readings))
        # A resample has an entry for each positive, and one for the negatives before it.
        at_once = max(1, _BATCH_ENTRIES // int(2 * pairs["positive"].sum() + len(offsets)))

        def read(times: Floats) -> dict[str, Floats]:
            pieces = np.array_split(times, range(at_once, times.shape[1], at_once), axis=1)
            found = [terms_of(np.ascontiguousarray(piece)) for piece in pieces]
            terms = {name: np.concatenate([each[name] for each in found]) for name in found[0]}
            columns = _over_labels(terms, readings, times.shape[1], units.n_parts)
            return {column.name: column.to_numpy() for column in columns}

        return read

    def _rankings(
        self, rows: pl.DataFrame, offsets: Ints
    ) -> tuple[pl.DataFrame, Callable[[], Ints], Ints]:
        """Lays out every (score, positive) pair so that each ranking's pairs are consecutive.

        Returns the pairs, a function that gives the source row of each, and the rankings' offsets.
        Unless they are pooled, rankings are ordered by label and then by group.
        """
        (score, positive), n = matrices(rows), rows.height
        size = score.shape[1]
        if self.is_pooled:
            return pairs_of(score, positive), lambda: np.arange(n).repeat(size), offsets * size
        offsets = np.append(np.add.outer(np.arange(size) * n, offsets[:-1]), size * n)
        return pairs_of(score.T, positive.T), lambda: np.tile(np.arange(n), size), offsets


def _terms(readings: Mapping[str, OverLabels]) -> dict[str, Term]:
    return {name: term for each in readings.values() for name, term in each.terms.items()}


def _over_labels(
    terms: Mapping[str, Floats], readings: Mapping[str, OverLabels], n_resamples: int, n_groups: int
) -> pl.DataFrame:
    """Sums each reading over the labels, giving a row per resample and group.

    The values of `terms` are ordered by resample, then label, then group.
    """
    per_label, size = pl.DataFrame(terms), n_resamples * n_groups
    groups = np.arange(size).reshape(n_resamples, 1, n_groups)
    group = groups.repeat(per_label.height // max(1, size), axis=1).ravel()
    sums = {name: reading.of_label.sum() for name, reading in readings.items()}
    return _read(per_label.with_columns(pl.Series(GROUP, group, pl.UInt32)), sums, size)


def matrices(rows: pl.DataFrame) -> tuple[Floats, Bools]:
    """Two matrices of rows × labels: the `scores`, and whether each label is among the `actual`."""
    scores, actual = rows["scores"], rows["actual"]
    assert isinstance(scores.dtype, pl.Array)
    score = scores.explode(empty_as_null=False).to_numpy().reshape(-1, scores.dtype.size)
    positive = np.zeros(score.shape, dtype=np.bool_)
    row = np.repeat(np.arange(rows.height), actual.list.len().to_numpy())
    # A label that is not known has a null position, which the value checks refuse later.
    positive[row, actual.explode(empty_as_null=False).fill_null(0).to_numpy()] = True
    return score, positive


def pairs_of(score: Floats, positive: Bools) -> pl.DataFrame:
    """Flattens the two matrices into a frame with the columns `score` and `positive`."""
    return pl.DataFrame({"score": score.ravel(), "positive": positive.ravel()})


def _units_at_rows(units: Units, rows: Ints) -> Units:
    """Selects the weight and unit of these rows, which may repeat, for `Units.sum_into`."""
    return replace(units, weight=units.weight[rows], unit=units.unit[rows])
